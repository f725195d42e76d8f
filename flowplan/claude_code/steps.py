"""The ladder's driver inside Claude Code. Each step returns what to tell the user and the model."""

import time
from dataclasses import asdict
from typing import Any

from flowplan.claude_code import approval, dispatch
from flowplan.claude_code.answers import CONTEXT_LIMIT, Event, Say
from flowplan.claude_code.session import Session
from flowplan.documents import features
from flowplan.executor import ownership, rules, starting
from flowplan.executor.proposal import Proposal
from flowplan.executor.run import Run
from flowplan.executor.summary import summarize, summary_text
from flowplan.ladder import (
    authoring,
    chain,
    executing,
    notes,
    proofs,
    publishing,
    review,
    stages,
    status,
    workers,
    writing_tests,
)
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.publication import Publication
from flowplan.project.errors import Conflict, Exit, FlowError, Paused

INLINE_DIFF_BYTES = 4_000
_NOT_APPROVED = "The user did not approve, so nothing runs. Say so, and stop."
_AFTER = {
    "discovery": "Sum the discovery up briefly, ask whether to write the plan now, and stop.",
    "create-plan": "Walk the user through the change briefly: today, after, and the waves. "
    "Ask whether to run the plan, and stop. Do not start the work yourself.",
}


class Steps:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.project = session.project

    @property
    def data(self) -> dict[str, Any]:
        return self.session.data

    def require_idle(self) -> None:
        if self.data.get("calls"):
            raise Conflict(
                f"Agents are still working on {self.data['run']}. Wait for them, or press "
                "Ctrl-X Ctrl-K twice to stop them; their work is kept."
            )
        self.let_go()

    def let_go(self) -> None:
        """This conversation is no longer in the middle of anything."""
        if "job" in self.data:
            from flowplan.claude_code import playing  # Only a card's run loads the board.

            playing.let_go(self)
        elif feature := self.data.get("run"):
            ownership.release(Run(self.project, feature))
        if writing := self.data.get("writing"):
            authoring.leave(self.project, Assignment(**writing))
        self.session.take_offer()
        self.session.forget(*self.data.keys() - {"busy"})

    def write(self, assignment: Assignment, *, tentative: bool = False) -> Say:
        if not tentative:
            authoring.hand_out(self.project, assignment)
        self.session.forget("tries", "loose", "judged", "asked")
        self.data.update(
            writing=asdict(assignment),
            bounds=assignment.bounds(self.project),
            tentative=tentative and time.time(),
        )
        if assignment.written(self.project):  # Before a kill.
            return self.judge_document()
        if len(assignment.prompt) > CONTEXT_LIMIT and not tentative:
            return Say(model=self.pointer())
        return Say(model=assignment.prompt)

    def pointer(self) -> str:
        return f"Run `flowplan next {self.data['writing']['feature']}` and do what it prints."

    def judge_document(self) -> Say:
        assignment = Assignment(**self.data["writing"])
        if since := self.data.pop("tentative", 0):
            self.session.note_work(since)
            chain.start(self.project, assignment.facts["request"], assignment.feature)
            self.data["chain"] = assignment.feature
        if found := authoring.complaints(self.project, assignment):
            self.data["tries"] = self.data.get("tries", 0) + 1
            if self.data["tries"] > authoring.SECOND_CHANCES:
                raise authoring.give_up(self.project, assignment, found)
            self.data["judged"] = assignment.current_stamp(self.project)
            return Say(model=authoring.send_back(assignment, found))
        result = authoring.accept(self.project, assignment)
        self.session.forget("writing", "bounds", "tries", "loose", "judged", "asked")
        if features.is_aside(assignment.feature):
            from flowplan.claude_code import companions

            return companions.carry_on(self, result)
        if "job" in self.data:
            return self._carry_job_on()
        status.write_state(self.project)
        chained = "chain" in self.data or bool(assignment.facts.get("quick"))
        told = authoring.accepted_text(self.project, result | {"chained": chained}, slash=True)
        if "chain" in self.data:
            return Say(told).then(self.follow_chain())
        if chained:
            return Say(told).then(
                self.write(stages.plan(proofs.standing(self.project, assignment.feature)))
            )
        if assignment.stage in _AFTER:
            following = "create-plan" if assignment.stage == "discovery" else "execute-plan"
            self.session.offer(following, assignment.feature)
        return Say(
            told, _AFTER.get(assignment.stage, "Sum the review up in a few lines, and stop.")
        )

    def execute(self, wanted: dict[str, Any], *, yes: bool = False, approved: bool = False) -> Say:
        """`wanted` is enough to make the proposal again, once the dialog has been answered."""
        proposal, known = self._proposal(wanted)
        if proposal is None:
            one = proofs.standing(self.project, wanted["feature"])
            return Say(executing.already_delivered(one)).then(self._after_run(one.feature))
        if approved or known or executing.is_approved(proposal, yes):
            return self._begin(proposal, wanted)
        return self.ask_approval(proposal, wanted)

    def ask_approval(self, proposal: Proposal, wanted: dict[str, Any]) -> Say:
        if not self.session.attended:
            raise Paused(f"{proposal.text()}\n{executing.paused(proposal, slash=True)}")
        pages = approval.pages(proposal.text(), revisable=not proposal.errand)
        self.data["approval"] = {"wanted": wanted, "digest": proposal.digest(), "pages": pages}
        return Say(model=approval.ASK)

    def _proposal(self, wanted: dict[str, Any]) -> tuple[Proposal | None, bool]:
        if "tests" in wanted:
            root = self.project.root
            return writing_tests.propose_tests(self.project, wanted["tests"], root), False
        one = proofs.standing(self.project, wanted["feature"])
        if "fix" in wanted:
            return executing.for_fixes(one, review.pick(one, wanted["fix"]))
        return executing.for_plan(one, wanted.get("skip", [])), False

    def dialog_answered(self, event: Event) -> Say:
        pending = self.data["approval"]
        said, wanted = approval.read_answer(event, pending), pending["wanted"]
        if said == approval.APPROVE and pending["pages"]:
            return Say(model=approval.ASK)
        self.session.forget("approval")
        if "job" in self.data:
            if said == approval.APPROVE:
                return self._carry_job_on(pending["digest"])
            self.let_go()
            return Say(model=_NOT_APPROVED)
        if said == approval.APPROVE:
            proposal, _ = self._proposal(wanted)
            same = proposal is not None and proposal.digest() == pending["digest"]
            return self.execute(wanted, approved=same)
        self.session.forget("chain")
        if said == approval.NOT_NOW or wanted.keys() & {"fix", "tests"}:
            return Say(model=_NOT_APPROVED)
        return self.write(stages.plan(proofs.standing(self.project, wanted["feature"]), said))

    def _begin(self, proposal: Proposal, wanted: dict[str, Any]) -> Say:
        ownership.claim(proposal.run, self.session.pid)
        self.data["run"] = proposal.run.feature
        if proposal.stale:
            raise Conflict(f"{proposal.run.feature} has moved on. Type the command again.")
        options = starting.Options(
            wanted.get("partial", False), wanted.get("hint", ""), "chain" in self.data
        )
        workers.take_over(proposal.run)
        starting.begin(proposal, options)
        self.session.save()
        return self.drive()

    def drive(self) -> Say:
        run = Run(self.project, self.data["run"])
        step = dispatch.advance(self.session, run)
        if isinstance(step, rules.Wait):
            return Say()
        if isinstance(step, rules.Start):
            status.write_state(self.project)
            return Say(model=dispatch.instructions(run, step.phases, self.session.attended))
        self.session.forget("run", "calls", "strikes", "reminders")
        if "job" in self.data:
            return self._carry_job_on()
        ownership.release(run)
        status.write_state(self.project)
        told = Say(summary_text(summarize(run), slash=True))
        if step.code != Exit.OK:
            self.session.forget("chain")
            return told
        return self.after(told, run.feature)

    def _carry_job_on(self, seen: str = "") -> Say:
        from flowplan.claude_code import playing

        return playing.carry_on(self, seen=seen)

    def after(self, told: Say, feature: str) -> Say:
        from flowplan.ladder import relearning  # Few hooks end a run.

        told = told.then(Say(relearning.after_run(Run(self.project, feature))))
        try:
            return told.then(
                self.follow_chain() if "chain" in self.data else self._after_run(feature)
            )
        except FlowError as error:  # The run's summary still stands.
            self.let_go()
            return told.then(Say(str(error)))

    def _after_run(self, feature: str) -> Say:
        one = proofs.standing(self.project, feature)
        told = self.publish(publishing.prepare(one)) if publishing.is_due(one) else Say()
        if not one.awaits_review:
            return told
        if not notes.read(one.run).get("publishing"):
            self.session.offer("review-code", feature)
        return told.then(Say(f"Next: /review-code {feature}"))

    def publish(self, publication: Publication, *, approved: bool = False) -> Say:
        shown, feature = publication.text(), publication.one.feature
        if publication.pauses and not approved:
            publishing.pause(publication)
            self.session.forget("chain")
            answers = f"/flow -approve {feature} [--branch NAME], or /flow -reject {feature}"
            return Say(f"{shown}Nothing is published yet. Answer with {answers}.")
        if publication.pauses:
            publishing.approve(publication)
        result = publishing.publish(publication)
        if publication.one.is_errand:
            from flowplan.board import jobs

            jobs.published(self.project, feature, result)
        return Say(shown + publishing.published_text(result))

    def follow_chain(self) -> Say:
        feature = self.data["chain"]
        match link := chain.next_link(self.project, feature, INLINE_DIFF_BYTES):
            case Assignment():
                return self.write(link)
            case Proposal() if executing.is_approved(link, True):
                return self._begin(link, {})
            case Proposal():
                return self.execute({"feature": feature})
            case Publication():
                told = self.publish(link)
                return told.then(self.follow_chain()) if "chain" in self.data else told
        self.session.forget("chain")
        return Say(chain.closing_words(self.project, feature))
