"""What each terminal command asks of the driver."""

from collections.abc import Callable
from pathlib import Path

from flowplan.documents import plan_check
from flowplan.documents.plan_parser import read_plan
from flowplan.executor import ownership
from flowplan.executor.proposal import Proposal, requirements_of
from flowplan.executor.starting import Options
from flowplan.ladder import (
    answering,
    authoring,
    chain,
    executing,
    proofs,
    publishing,
    review,
    stages,
    status,
    workers,
    writing_tests,
)
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.driver import INLINE_DIFF_BYTES, Driver
from flowplan.ladder.proofs import Standing
from flowplan.ladder.publication import Publication
from flowplan.project.errors import Exit, NotFound, Paused
from flowplan.project.settings import load_settings


class Ladder(Driver):
    def discover(self, request: str, feature: str | None) -> None:
        one = stages.feature_for(self.project, request, feature)
        if load_settings(self.project).autopilot:
            return self._chain_from(stages.discovery(one, request, can_ask=False), request)
        person = self.screen.person
        self.write(stages.discovery(one, request, can_ask=bool(person)), name_next=not person)
        if person and person.confirm("Write the plan now?"):
            self.plan(one.feature, None)
        elif person:
            self.screen.say(f"Next: flowplan create-plan {one.feature}")
        return None

    def plan(self, text: str, feature: str | None) -> None:
        assignment = stages.first_for_plan(self.project, text, feature)
        if load_settings(self.project).autopilot:
            self._chain_from(assignment, text)
        else:
            self.write(assignment)

    def _chain_from(self, first: Assignment, request: str) -> None:
        ownership.refuse_agents(self.project, "start autopilot")
        self.confirm_settings()
        self.autopilot, one = True, proofs.standing(self.project, first.feature)
        if not chain.is_under_way(one, request):
            chain.take_on(self.project, first, request)
            self.write(first, then_plan=first.stage == "discovery")
        self.auto(one)

    def import_plan(self, file: Path, feature: str, add_checks: bool) -> None:
        ownership.refuse_agents(self.project, "import a plan")
        path, warnings = stages.import_plan(self.project, file, feature)
        one = proofs.standing(self.project, feature)
        report = plan_check.report(read_plan(path), requirements_of(one.run))
        shown = self.project.show(path)
        self.result |= {"stage": "create-plan", "feature": feature, "path": shown, "plan": report}
        self.result["warnings"] = warnings
        if warnings:
            self.screen.say("\n".join(f"Warning: {file}: {warning}" for warning in warnings))
        if add_checks:
            self.write(stages.add_checks(one, path))
        else:
            status.write_state(self.project)
            self.screen.say(authoring.accepted_text(self.project, self.result))

    def run_plan(self, text: str | None, options: Options, skip: list[str], dry_run: bool) -> None:
        one = executing.feature_to_run(self.project, text)
        if not (proposal := executing.for_plan(one, skip)):
            self.result |= status.of_feature(one) | {"delivered": True}
            self.screen.say(executing.already_delivered(one))
            if ownership.was_killed(one.run) and not dry_run:
                with ownership.owning(one.run):
                    workers.take_over(one.run)
                    status.write_state(self.project)
        elif dry_run:
            self.result |= proposal.as_json()
            self.screen.say(proposal.text())
        else:
            self.execute(proposal, options)
        if not dry_run:
            self.after_run(one.feature)

    def review(self, target: str, scope: str | None) -> None:
        changes = review.choose(self.project, target, scope)
        self.write(review.assign(self.project, changes, INLINE_DIFF_BYTES))

    def review_pull(self, url: str, comment: bool) -> None:
        from flowplan.ladder import pull_review

        self.write(pull_review.assign(self.project, url, comment, INLINE_DIFF_BYTES))

    def fix(self, words: list[str], seen: str | None = None) -> None:
        target, ids = review.split_ids(words)
        one = review.with_review(self.project, target)
        if findings := review.pick(one, ids):
            proposal, approved = executing.for_fixes(one, findings)
            self.execute(proposal, Options(), self._is_as_seen(proposal, seen) or approved)
            self.after_run(one.feature)
        else:
            self.result |= {"feature": one.feature, "findings": []}
            self.screen.say(f"The review of {one.feature} has no open findings.")

    def write_tests(self, words: list[str], here: Path, hint: str) -> None:
        proposal = writing_tests.propose_tests(self.project, words, here)
        self.execute(proposal, Options(hint=hint))
        self.after_run(proposal.run.feature)

    def dismiss(self, words: list[str]) -> None:
        ownership.refuse_agents(self.project, "dismiss a finding")
        dismissed = review.dismiss(self.project, words)
        self.result["dismissed"] = [finding.id for finding in dismissed]
        self.screen.say("\n".join(f"Dismissed {finding}" for finding in dismissed))

    def start_auto(self, text: str, feature: str | None) -> None:
        ownership.refuse_agents(self.project, "start autopilot")
        self.auto(chain.start(self.project, text, feature))

    def publish_feature(
        self, text: str | None, branch: str | None, seen: str | None = None
    ) -> None:
        ownership.refuse_agents(self.project, "publish")
        publication = publishing.prepare(proofs.last_delivered(self.project, text), branch)
        self.publish(publication, approved=self._is_as_seen(publication, seen) or self.yes)

    def _is_as_seen(self, asked: answering.Waiting, seen: str | None) -> bool:
        """Whether a person has said yes to this elsewhere. If they saw something else, it stops."""
        if seen is not None:
            answering.require_seen(asked, seen)
        return seen is not None

    def cancel(self, text: str | None) -> None:
        self._report(executing.cancel(executing.being_worked_on(self.project, text)))

    def serve_as_worker(self, name: str, slots: int, say: Callable[[str], None]) -> None:
        ownership.refuse_agents(self.project, "start a worker")
        workers.require_library()
        self.confirm_settings(("temporal_address", "remote"))
        from flowplan.cluster import worker

        worker.serve(self.project, name, slots, say)

    def abandon(self, text: str | None) -> None:
        ownership.refuse_agents(self.project, "abandon a run")
        self._report(executing.abandon(executing.feature_to_run(self.project, text)))

    def undo(self, text: str | None) -> None:
        ownership.refuse_agents(self.project, "undo a delivery")
        self._report(executing.undo(proofs.last_delivered(self.project, text)))

    def _report(self, result: dict[str, object]) -> None:
        self.result |= result
        status.write_state(self.project)
        self.screen.say(str(result["message"]))

    def answer(
        self,
        text: str | None,
        yes: bool,
        message: str,
        phase: str | None,
        branch: str | None,
        seen: str | None = None,
    ) -> None:
        """Show what waits, record the answer, and carry on from there."""
        ownership.refuse_agents(self.project, "approve or reject")
        one = answering.waiting_feature(self.project, text)
        waiting = one and answering.waiting(one, phase, branch)
        if not (one and waiting):
            if seen is not None or not (yes and answering.pulled_settings(self.project)):
                raise NotFound("Nothing is waiting for an answer. See `flowplan status`.")
            self.confirm_settings()
            self.screen.say("The settings are confirmed for this clone.")
            return self._carry_on(one) if one else None
        self.screen.say(waiting.text())
        person, verb = self.screen.person, "approve" if yes else "reject"
        given = self._is_as_seen(waiting, seen) or self.yes
        if not (given or (person and person.confirm(f"{verb.capitalize()} this?"))):
            raise Paused(f"Nothing was answered. To {verb} without being asked, add --yes.")
        self.yes = False  # It answered this question, and no later one.
        self.autopilot = one.chained
        self.result |= {"feature": one.feature, "approved": yes}
        return self._answered(one, waiting, yes, message)

    def _answered(self, one: Standing, waiting: answering.Waiting, yes: bool, message: str) -> None:
        options = Options(unattended=self.autopilot)
        match waiting:
            case answering.PhaseQuestions():
                goes_on = waiting.answer(yes, message)
                if ownership.is_driven(one.run):
                    return self.screen.say("Answered. The run that is under way will pick it up.")
                if not goes_on:
                    self.code = Exit.FAILED
                    return self.sum_up(one.run)
                self._resume(one, options)
            case answering.AuthorQuestion():
                self.write(waiting.answered(yes, message))
            case Proposal() if yes:
                waiting.was_read = True
                self.execute(waiting, Options(hint=message, unattended=self.autopilot), True)
            case Proposal() if message:
                self.autopilot = False  # The new version is the user's to approve.
                return self.write(stages.plan(one, message))
            case Proposal():
                return self.screen.say(
                    f'Nothing was run. For a new version: `flowplan reject {one.feature} -m "..."`.'
                )
            case Publication() if yes:
                self.publish(waiting, approved=True, shown=True)
            case Publication():
                publishing.decline(one)
                return self.screen.say(f"Not published. Later: `flowplan publish {one.feature}`.")
        return self._carry_on(one)

    def _resume(self, one: Standing, options: Options) -> None:
        if proposal := executing.for_plan(one):
            self.execute(proposal, options)

    def _carry_on(self, one: Standing) -> None:
        return self.auto(one) if one.chained else self.after_run(one.feature)
