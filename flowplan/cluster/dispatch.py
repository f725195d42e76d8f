"""A run's jobs as its journal knows them: sending one, taking it back in, and recalling all."""

import os
import threading
from functools import cache, cached_property
from typing import Any

from flowplan.cluster import connection, parcels
from flowplan.cluster.jobs import Jobs
from flowplan.cluster.parcels import Job, Report
from flowplan.cluster.shipping import Shipping, Unfit, ref_of
from flowplan.executor.run import Run
from flowplan.executor.state import Cluster
from flowplan.git import remotes
from flowplan.project.errors import BadInput, FlowError, Refused
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker, find_secrets
from flowplan.project.settings import Settings

jobs_at = cache(Jobs)


def cluster_for(project: Project, settings: Settings) -> Cluster:
    shipping = Shipping(project, settings.remote)
    parts = (settings.temporal_queue or f"flowplan/{shipping.name}", *project.prefix.parts)
    queue = f"{'/'.join(parts)}@{parcels.dialect()}"
    namespace = connection.temporals_settings().get("namespace", "default")
    return Cluster(str(settings.temporal_address), queue, settings.remote, namespace)


def require_ready(project: Project, settings: Settings) -> None:
    if not settings.thread_worktrees:
        raise BadInput("Workers cannot work in your checkout. Set thread_worktrees=true.")
    jobs_at(cluster_for(project, settings)).require_worker()


class Dispatch:
    def __init__(self, run: Run, cluster: Cluster) -> None:
        self.run, self.cluster = run, cluster
        self.jobs = jobs_at(cluster)
        self.shipping = Shipping(run.project, cluster.remote)
        self._sending, self._taking = threading.Lock(), threading.Lock()
        self.closed = threading.Event()  # The process is ending, and must send nothing more.
        self._pushed: set[str] = set()

    def send(self, phase_id: str) -> None:
        run = self.run
        with run.reading:
            state, commits = run.state, parcels.commits_for(run.state, phase_id)
            share = self._without_secrets(parcels.packed(state, phase_id), phase_id)
        job_id = f"{state.id}-{state.progress[phase_id].ref}-{os.urandom(3).hex()}"
        with self._sending:
            if self.closed.is_set():
                return
            # First, so that whoever comes after a kill knows of the job and the refs.
            run.note("sent", phase=phase_id, job=job_id, cluster=self.cluster)
            try:
                refs = self._push(commits)
            except FlowError:
                self.take_in(job_id, Report())
                raise
            timeout = state.settings["worker_timeout"]
            self.jobs.start(Job(job_id, run.feature, phase_id, share, refs, run.spent, timeout))

    def _without_secrets(self, share: dict[str, Any], phase_id: str) -> Any:
        project, state = self.run.project, self.run.state
        masker = Masker(project)

        def cleaned(value: Any) -> Any:
            """As for a push: a plan may well name the host or database that `.env` names."""
            if isinstance(value, dict):
                return {key: cleaned(item) for key, item in value.items()}
            if isinstance(value, list):
                return list(map(cleaned, value))
            masked = masker.mask_all(value)
            return masked if masked != value and find_secrets(value, project) else value

        commands = [task.verify for task in state.phase(phase_id).tasks]
        for command in [*commands, state.command("agent"), state.command("setup")]:
            if (masked := cleaned(command)) != command:
                raise Refused(
                    f"`{masked}` holds a secret, and workers are sent none. "
                    "Have it read the secret from the environment."
                )
        return cleaned(share) | {"progress": masker.mask_all(share["progress"])}

    def _push(self, commits: set[str]) -> dict[str, str]:
        refs = {ref_of(self.run.state.id, commit): commit for commit in commits}
        if new := {ref: commit for ref, commit in refs.items() if commit not in self._pushed}:
            try:
                self.shipping.push(new, [*self._on_branches, *self._pushed])
            except Unfit as refusal:
                raise Refused(
                    f"{refusal}\nUnset temporal_address to carry on here, or put that right "
                    f"and start again after `flowplan abandon {self.run.feature}`."
                ) from None
            self._pushed.update(new.values())
        return refs

    @cached_property
    def _on_branches(self) -> list[str]:
        return list(remotes.survey(self.run.repo, self.cluster.remote).heads.values())

    def take_in(self, job_id: str, report: Report) -> None:
        run = self.run
        phase_id = run.state.phase_of(job_id)
        if phase_id:
            self.shipping.fetch(report.refs)
        with self._taking:
            if job_id not in run.state.jobs:
                return
            events = [_placed(event, report.worker) for event in parcels.told(report.events)]
            checkpoints = [event["checkpoint"] for event in events if "checkpoint" in event]
            if phase_id and checkpoints:
                run.keep(f"phase-{run.state.progress[phase_id].ref}", checkpoints[-1])
            run.spend(report.spent, job_id)
            for warning in report.warnings:
                run.warn(warning)
            run.note("returned", job=job_id, worker=report.worker, events=events)

    def close(self) -> None:
        """Stop whatever workers still do for the run, and keep their work."""
        self.closed.set()
        with self._sending:
            job_ids = list(self.run.state.jobs)
        for job_id, report in zip(job_ids, self.jobs.cancel(job_ids), strict=True):
            self.take_in(job_id, report)


def _placed(event: dict[str, Any], worker: str) -> dict[str, Any]:
    """A missing sign-in or a spent quota is that machine's."""
    if event["type"] == "halted":
        return event | {"message": f"On worker {worker}: {event['message']}"}
    return event
