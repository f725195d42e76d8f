"""The terminal's driver for cards. The ladder's own commands, given a card's run, end up here.

Every ladder command loads this, so the rest of the board is imported only where a card needs it.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from flowplan.documents import features
from flowplan.executor import ownership
from flowplan.executor.starting import Options
from flowplan.ladder import proofs, workers
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.proofs import Standing
from flowplan.ladder.publication import Publication
from flowplan.ladder.terminal import Ladder
from flowplan.project.errors import Paused

if TYPE_CHECKING:
    from flowplan.board.steps import Ended, Job, Offer, Promotion

_LOOK_AT_LEASE = 30


class Table(Ladder):
    def play(self, job: Job) -> None:
        from flowplan.board.steps import Promotion

        ownership.refuse_agents(self.project, f"{job.verb} a card")
        if isinstance(step := self.carry(job), Promotion):
            self.result["card"] = job.card
            self.screen.say(f"{step.name} is now the feature {step.feature}.")
            self.discover(step.request, step.feature)
        elif job.verb in ("play", "turn"):
            self.after_run(job.feature)

    def carry(self, job: Job, *, approving: bool = False) -> Ended | Promotion:
        from flowplan.board import jobs
        from flowplan.board.steps import Ended, Promotion

        with ownership.owning(jobs.run_of(self.project, job)):
            try:
                while not isinstance(step := jobs.next_step(self.project, job), Ended | Promotion):
                    if isinstance(step, Assignment):
                        self._write_unasked(step)
                    else:
                        self._take(job, step, approving)
            finally:
                jobs.let_go(self.project, job)
        if isinstance(step, Ended):
            self.code = step.code
            self.result |= step.result
            self.screen.say(step.text)
        return step

    def _write_unasked(self, assignment: Assignment) -> None:
        """Its questions belong in the document."""
        was, self.autopilot = self.autopilot, True
        result = dict(self.result)
        self.write(assignment)
        self.autopilot, self.result = was, result

    def _take(self, job: Job, offer: Offer, approving: bool) -> None:
        from flowplan.board import jobs

        proposal, settings = offer.proposal, offer.proposal.settings
        if approving and not offer.approved:
            self.screen.say(proposal.text())
            person = self.screen.person
            if not (self.yes or (person and person.confirm("Approve this?"))):
                raise Paused("Nothing was answered. To approve without being asked, add --yes.")
        elif not offer.approved:
            self._approval(proposal)
            job.skip = proposal.skip
        elif proposal.to_send is not None:  # No approval has said so.
            self.screen.say(f"For workers, HEAD and the work are pushed to {settings.remote}.")
        self.require_agents(settings)
        workers.make_way(proposal)
        jobs.begin(self.project, job, proposal)
        with self._renewing(job):
            self._drive(proposal.run)

    @contextmanager
    def _renewing(self, job: Job) -> Iterator[None]:
        from flowplan.board import jobs

        ended = threading.Event()

        def renew() -> None:
            while not ended.wait(_LOOK_AT_LEASE):
                jobs.renew(self.project, job)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def publish(
        self, publication: Publication, approved: bool = False, shown: bool = False
    ) -> None:
        from flowplan.board import jobs

        super().publish(publication, approved, shown)
        jobs.published(self.project, publication.one.feature, self.result["publication"])

    def _job_of(self, text: str | None) -> Job | None:
        if not (text and features.is_errand(text)):
            return None
        from flowplan.board import jobs

        return jobs.of_run(self.project, text)

    def run_plan(self, text: str | None, options: Options, skip: list[str], dry_run: bool) -> None:
        if dry_run or not (job := self._job_of(text)):
            return super().run_plan(text, options, skip, dry_run)
        job.hint, job.skip = options.hint, skip
        return self.play(job)

    def answer(
        self,
        text: str | None,
        yes: bool,
        message: str,
        phase: str | None,
        branch: str | None,
        seen: str | None = None,
    ) -> None:
        job = self._job_of(text) if yes and seen is None else None
        if not job or proofs.standing(self.project, str(text)).asks:
            return super().answer(text, yes, message, phase, branch, seen)
        ownership.refuse_agents(self.project, "approve or reject")
        job.hint = message
        self.carry(job, approving=True)
        return self.after_run(job.feature)

    def _resume(self, one: Standing, options: Options) -> None:
        if job := self._job_of(one.feature):
            self.carry(job)
        else:
            super()._resume(one, options)

    def abandon(self, text: str | None) -> None:
        from flowplan.board import jobs

        super().abandon(text)
        jobs.taken_back(self.project, self.result["feature"], undone=False)

    def undo(self, text: str | None) -> None:
        from flowplan.board import jobs

        super().undo(text)
        jobs.taken_back(self.project, self.result["feature"], undone=True)
