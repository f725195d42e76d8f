"""The ladder's driver outside Claude Code: it carries each stage to a provider."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from flowplan.agents.choice import provider_for
from flowplan.agents.turn import Person, Reply, Request
from flowplan.executor import ownership, starting
from flowplan.executor.coordinator import Coordinator
from flowplan.executor.proposal import Proposal
from flowplan.executor.run import Run
from flowplan.executor.summary import summarize, summary_text
from flowplan.git import trees
from flowplan.ladder import (
    answering,
    authoring,
    chain,
    executing,
    notes,
    proofs,
    publishing,
    stages,
    status,
)
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.proofs import Standing
from flowplan.ladder.publishing import Publication
from flowplan.project.errors import Exit, Paused
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings

INLINE_DIFF_BYTES = 60_000


class Screen(Protocol):
    """What the ladder needs of a terminal."""

    @property
    def person(self) -> Person | None: ...

    def say(self, text: str) -> None: ...

    def progress(
        self, title: str, run: Run | None
    ) -> AbstractContextManager[Callable[[str, str], None]]:
        """Shows work while it lasts. Yields a function that takes a phase and its activity."""


class Driver:
    """`result` gathers what the stages report, and `code` is the exit code so far."""

    def __init__(self, project: Project, screen: Screen, *, yes: bool = False) -> None:
        self.project = project
        self.screen = screen
        self.yes = yes
        self.autopilot = False
        self.result: dict[str, Any] = {}
        self.code: int = Exit.OK

    @property
    def _person(self) -> Person | None:
        """Under autopilot, agents put no questions to anyone."""
        return None if self.autopilot else self.screen.person

    def confirm_settings(self, keys: tuple[str, ...] | None = None) -> None:
        try:
            chain.require_confirmed(self.project, self.yes, keys)
        except Paused as pause:
            person = self.screen.person
            if not (person and person.confirm(f"{str(pause).splitlines()[0]}\nUse them?")):
                raise
            chain.require_confirmed(self.project, True, keys)

    def write(self, assignment: Assignment) -> None:
        """Have an agent write a document, until it can be accepted."""
        project, run = self.project, Run(self.project, assignment.feature)
        ownership.refuse_agents(project, "start a stage")
        self.confirm_settings(("provider", "commands.agent"))
        with ownership.owning(run):
            authoring.hand_out(project, assignment)
            before = trees.snapshot(run.repo)
            self._converse(run, assignment)
            self._report_other_writes(run, assignment, before)
            self.result |= (accepted := authoring.accept(project, assignment))
        status.write_state(project)
        self.screen.say(authoring.accepted_text(project, accepted | {"chained": self.autopilot}))

    def _converse(self, run: Run, assignment: Assignment) -> None:
        said, session, tries = "", None, 0
        found = authoring.complaints(self.project, assignment)
        if assignment.written(self.project):  # Before a kill.
            said = authoring.send_back(assignment, found)
        while found:
            if tries > authoring.SECOND_CHANCES:
                raise authoring.give_up(self.project, assignment, found)
            reply = self._turn(run, assignment, said, session)
            session = reply.session
            found = authoring.complaints(self.project, assignment)
            said = authoring.send_back(assignment, found)
            if reply.question and not self.autopilot:
                said, found = self._put_to_person(run, reply.question), ["answer"]
                continue
            if reply.question:
                said = (
                    "No one is here to ask. Make the safest assumption, write it down, and go on."
                )
            tries += 1

    def _put_to_person(self, run: Run, question: str) -> str:
        if person := self.screen.person:
            return f"You asked: {question}\nThe user answers: {person.ask(question, [])}"
        notes.update(run, question=question)
        raise Paused(
            f'The agent asks: {question}\nAnswer with `flowplan approve {run.feature} -m "..."`.'
        )

    def _turn(self, run: Run, assignment: Assignment, said: str, session: str | None) -> Reply:
        settings = load_settings(self.project)
        provider = provider_for(settings.provider, settings.commands.get("agent"))
        env = {
            "FLOWPLAN_STAGE": assignment.stage,
            "FLOWPLAN_FEATURE": assignment.feature,
            "FLOWPLAN_OUTPUT": str(assignment.path(self.project)),
            "FLOWPLAN_TURN": "repair" if said else "work",
            "FLOWPLAN_MODEL": "",
            ownership.AGENT: str(self.project.state),
        }
        with self.screen.progress(f"Writing {assignment.output}", None) as show:
            request = Request(
                said if session else f"{assignment.prompt}\n{said}",
                self.project.root,
                assignment.bounds(self.project),
                None,
                env,
                session,
                self._person,
                run.budget_left(settings.budget_usd),
                lambda activity: show("", activity),
            )
            reply = provider.take_turn(request)
        run.spend(reply.cost_usd)
        if reply.error:
            raise reply.error
        return reply

    def _report_other_writes(self, run: Run, assignment: Assignment, before: str) -> None:
        found = trees.changes(run.repo, before, trees.snapshot(run.repo))
        own = str(self.project.prefix / assignment.output)
        if others := [change.path for change in found if change.path != own]:
            self.result["checkout_changed"] = others
            listed = ", ".join(others[:10])
            self.screen.say(
                f"Also changed meanwhile, by you or the agent, and left as it is: {listed}"
            )

    def execute(
        self, proposal: Proposal, options: starting.Options, approved: bool = False
    ) -> None:
        ownership.refuse_agents(self.project, "start a run")
        run = proposal.run
        with ownership.owning(run):
            settled = proposal if approved else self._approval(proposal)
            if settled:
                provider_for(settled.settings.provider, settled.settings.commands.get("agent"))
                starting.begin(settled, options)
                self._drive(run)

    def _approval(self, proposal: Proposal) -> Proposal | None:
        """The proposal that was approved in the end, if any was."""
        while proposal.needs != "nothing":
            self.screen.say(proposal.text())
            if executing.is_approved(proposal, self.yes or self.autopilot):
                break
            if not (person := self.screen.person):
                self.result |= {"approval": proposal.as_json()}
                raise executing.paused(proposal)
            choices = ["Approve", "Skip a phase", "Send it back with a comment", "Not now"]
            one = proofs.standing(self.project, proposal.run.feature)
            match person.ask("Run these phases and their checks?", choices):
                case "Approve" | "y" | "yes":
                    break
                case "Not now" | "n" | "no" | "":
                    raise Paused(
                        f"Nothing was run. When ready: `flowplan execute-plan {one.feature}`."
                    )
                case "Skip a phase":
                    ids = [phase.id for phase in proposal.plan.phases]
                    chosen = person.ask("Which phase?", [f"Phase {key}" for key in ids])
                    proposal.skip += [key for key in ids if chosen == f"Phase {key}"]
                case said:
                    comment = person.ask("What should change?", []) if said in choices else said
                    self.write(stages.plan(one, comment))
                    if not (
                        revised := executing.for_plan(proofs.standing(self.project, one.feature))
                    ):
                        return None
                    proposal = revised
        return proposal

    def _drive(self, run: Run) -> None:
        status.write_state(self.project)
        while True:
            with self.screen.progress(run.feature, run) as show:
                self.code = Coordinator(run, self._person, show).drive().code
            status.write_state(self.project)
            self.result |= (summary := summarize(run))
            self.screen.say(summary_text(summary))
            if self.code != Exit.PAUSED or not self._ask_now(run):
                return

    def _ask_now(self, run: Run) -> bool:
        waiting = answering.waiting(proofs.standing(self.project, run.feature))
        if not (person := self.screen.person) or not isinstance(waiting, answering.PhaseQuestions):
            return False
        answered = False
        for phase_id, question in waiting.questions.items():
            single = answering.PhaseQuestions(waiting.one, {phase_id: question})
            said = person.ask(single.text(), ["Approve", "Reject", "Later"])
            if said not in ("Later", ""):
                # A person's own words answer a question, but never allow a command or pass a task.
                yes = said == "Approve" or (said != "Reject" and question.kind == "blocked")
                single.answer(yes, "" if said in ("Approve", "Reject") else said)
                answered = True
        return answered

    def after_run(self, feature: str) -> None:
        """Without autopilot, publishing follows execution."""
        one = proofs.standing(self.project, feature)
        if self.code == Exit.OK and publishing.is_due(one):
            self.publish(publishing.prepare(one))
        if self.code == Exit.OK and one.next == "review-code":
            self.screen.say(f"Next: flowplan review-code {feature}")

    def publish(
        self, publication: Publication, approved: bool = False, shown: bool = False
    ) -> None:
        self.result["publication"] = publication.as_json()
        if not shown:
            self.screen.say(publication.text())
        if publication.pauses:
            publishing.pause(publication)
            person = self.screen.person
            if not (approved or (person and person.confirm("Publish it?"))):
                feature = publication.one.feature
                raise Paused(
                    f"Nothing is published yet. Run `flowplan approve {feature} "
                    f"[--branch NAME]`, or `flowplan reject {feature}`."
                )
            publishing.approve(publication)
        self.result["publication"] = published = publishing.publish(publication)
        self.screen.say(publishing.published_text(published))

    def auto(self, one: Standing) -> None:
        self.autopilot = True
        self.result["feature"] = one.feature
        self.confirm_settings()
        with ownership.owning(one.run):
            while self.code == Exit.OK:
                match link := chain.next_link(self.project, one.feature, INLINE_DIFF_BYTES):
                    case Assignment():
                        self.write(link)
                    case Proposal():
                        self.execute(link, starting.Options(unattended=True))
                    case Publication():
                        self.publish(link)
                    case _:
                        status.write_state(self.project)
                        self.result["next"] = "done"
                        return self.screen.say(chain.closing_words(self.project, one.feature))
        return None
