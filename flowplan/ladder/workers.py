"""The ladder's way into `cluster`, which is loaded only for a run that uses workers."""

from collections.abc import Callable
from importlib.util import find_spec

from flowplan.agents.turn import Person
from flowplan.executor import sending
from flowplan.executor.coordinator import Coordinator
from flowplan.executor.run import Run
from flowplan.project.errors import BadInput
from flowplan.project.layout import Project
from flowplan.project.settings import Settings


def require_library() -> None:
    if not find_spec("temporalio"):
        raise BadInput(
            "Workers need Temporal's library. Install flowplan with its extra, as in "
            "`pip install '.[temporal]'`, or run `flowplan config --unset temporal_address`."
        )


def require_ready(project: Project, settings: Settings) -> None:
    require_library()
    from flowplan.cluster import dispatch

    dispatch.require_ready(project, settings)


def coordinator_for(
    run: Run, person: Person | None, on_activity: Callable[[str, str], None], yes: bool
) -> Coordinator:
    if not sending.is_for_workers(run.state.settings, run.errand):
        recall(run)
        return Coordinator(run, person, on_activity)
    from flowplan.cluster.coordinator import ClusterCoordinator

    return ClusterCoordinator(run, on_activity, yes)


def recall(run: Run) -> None:
    """Workers go on when their coordinator is killed. The caller owns the run."""
    if run.history and run.state.cluster:
        require_library()
        from flowplan.cluster import dispatch

        dispatch.recall_all(run)
