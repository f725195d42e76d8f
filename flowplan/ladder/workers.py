"""The ladder's way into `cluster`, which is loaded only for a run that uses workers."""

from collections.abc import Callable
from importlib.util import find_spec

from flowplan.agents.turn import Person
from flowplan.executor import sending
from flowplan.executor.coordinator import Coordinator
from flowplan.executor.proposal import Proposal
from flowplan.executor.run import Run
from flowplan.project.errors import BadInput, FlowError
from flowplan.project.layout import Project
from flowplan.project.settings import Settings


def require_library() -> None:
    if not find_spec("temporalio"):
        raise BadInput(
            "Workers need Temporal's library. Install flowplan with its extra, as in "
            "`pip install '.[temporal]'`, or unset temporal_address."
        )


def require_ready(project: Project, settings: Settings) -> None:
    require_library()
    from flowplan.cluster import dispatch

    dispatch.require_ready(project, settings)


def coordinator_for(
    run: Run, person: Person | None, on_activity: Callable[[str, str], None], yes: bool
) -> Coordinator:
    if not sending.is_for_workers(run.state.settings, run.errand):
        return Coordinator(run, person, on_activity)
    from flowplan.cluster.coordinator import ClusterCoordinator

    return ClusterCoordinator(run, on_activity, yes)


def make_way(proposal: Proposal) -> None:
    """Before a run begins. Jobs that are still out go on only if nothing has changed for them."""
    run, settings = proposal.run, proposal.settings
    if not (run.history and run.state.cluster):
        return
    changed = proposal.fresh or proposal.differences or proposal.skip
    if not changed and sending.is_for_workers(settings.flat(), proposal.errand):
        from flowplan.cluster import dispatch

        if dispatch.cluster_for(run.project, settings) == run.state.cluster:
            return
    take_over(run)


def are_at_work(run: Run) -> bool:
    """Workers go on when their coordinator is killed."""
    return bool(run.history and run.state.jobs)


def recall(run: Run) -> None:
    """Stop the workers, keep their work, and clean the remote. The caller owns the run."""
    if not (cluster := run.history and run.state.cluster):
        return
    if run.state.jobs:
        require_library()
        from flowplan.cluster.dispatch import Dispatch

        Dispatch(run, cluster).close()
    from flowplan.cluster.shipping import clean_up

    clean_up(run)


def take_over(run: Run) -> str:
    """`recall`, which a server that has gone for good must not hold up. Returns any warning."""
    try:
        recall(run)
    except FlowError as error:
        for job in list(run.state.jobs):
            run.note("returned", job=job, worker="", events=[])
        run.warn(
            warning := "Workers could not be recalled, so stop any that still run. Whatever they "
            f"had pushed is kept in {run.ref('left/')}. {str(error).splitlines()[0]}"
        )
        recall(run)
        return warning
    return ""
