"""The ladder's driver outside Claude Code: it carries each stage to a provider."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import Any, Protocol

from flowplan.activity.ledger import Work
from flowplan.agents.choice import Choice, choose, provider_for
from flowplan.agents.presence import Presence
from flowplan.agents.turn import Person, Reply, Request
from flowplan.executor import ownership, sending, starting
from flowplan.executor.proposal import Proposal
from flowplan.executor.run import Run
from flowplan.executor.state import Errand
from flowplan.executor.summary import summarize, summary_text
from flowplan.git import trees
from flowplan.ladder import (
    answering,
    asking,
    authoring,
    chain,
    executing,
    notes,
    proofs,
    publishing,
    stages,
    status,
    workers,
)
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.proofs import Standing
from flowplan.ladder.publication import Publication
from flowplan.project.errors import Conflict, Exit, Paused
from flowplan.project.layout import Project
from flowplan.project.setting_keys import AGENT_KEYS
from flowplan.project.settings import Settings, load_settings

INLINE_DIFF_BYTES = 60_000
OTHER_WRITES = "Also changed meanwhile, by you or the agent, and left as it is:"
_ASSUME = "No one is here to ask. Make the safest assumption, write it down, and go on."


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

    def write(
        self, assignment: Assignment, *, name_next: bool = True, then_plan: bool = False
    ) -> None:
        """Have an agent write a document, until it can be accepted."""
        project, run = self.project, Run(self.project, assignment.feature)
        ownership.refuse_agents(project, "start a stage")
        self.confirm_settings(AGENT_KEYS)
        with ownership.owning(run):
            authoring.hand_out(project, assignment)
            # Only the claude provider is sure to see every write.
            before = self._choice(assignment).provider != "claude" and trees.snapshot(run.repo)
            try:
                self._converse(run, assignment)
            except BaseException:
                authoring.leave(project, assignment)
                raise
            finally:
                if before:
                    self._report_other_writes(run, assignment, before)
            self.result |= (accepted := authoring.accept(project, assignment))
        status.write_state(project)
        then_plan |= bool(assignment.facts.get("quick"))
        chained = self.autopilot or then_plan or not name_next
        if told := authoring.accepted_text(project, accepted | {"chained": chained}):
            self.screen.say(told)
        if then_plan:
            self.write(stages.plan(proofs.standing(project, assignment.feature)))

    def _choice(self, assignment: Assignment) -> Choice:
        settings = load_settings(self.project).flat()
        return choose(settings, assignment.stage, assignment.facts.get("model"))

    def _converse(self, run: Run, assignment: Assignment) -> None:
        session, tries, answer = None, 0, ""
        work = Work(assignment.feature, assignment.stage)
        agent = Presence(self.project, work, self._choice(assignment).provider)
        while (found := authoring.complaints(self.project, assignment)) or answer:
            if tries > authoring.SECOND_CHANCES:
                if found:
                    raise authoring.give_up(self.project, assignment, found)
                return
            repair = not answer and (tries or assignment.written(self.project))
            complaint = authoring.send_back(assignment, found) if repair else ""
            prompt = (answer or complaint) if session else f"{assignment.prompt}\n{complaint}"
            kind = "repair" if repair else "work"
            reply = self._turn(run, assignment, agent, prompt, kind, session)
            session, answer = reply.session, ""
            if question := reply.question:
                with agent.asking(question):
                    said = self._answer(run, assignment, question)
                answer = assignment.add_answer(question, said)
            tries += self.autopilot or not question  # A person's answer spends no chance.

    def _answer(self, run: Run, assignment: Assignment, question: str) -> str:
        if self.autopilot:
            return _ASSUME
        text, person = f"The agent asks: {question}", self.screen.person
        if said := person and asking.in_own_words(person, text):
            return said
        notes.update(run, writing=asdict(assignment), question=question)
        self.result |= {"feature": run.feature, "question": question}
        raise Paused(f'{text}\nAnswer with `flowplan approve {run.feature} -m "..."`.')

    def _turn(
        self,
        run: Run,
        assignment: Assignment,
        agent: Presence,
        prompt: str,
        kind: str,
        session: str | None,
    ) -> Reply:
        settings, choice = load_settings(self.project), self._choice(assignment)
        provider = provider_for(self.project, choice)
        env = {
            "FLOWPLAN_STAGE": assignment.stage,
            "FLOWPLAN_FEATURE": assignment.feature,
            "FLOWPLAN_OUTPUT": str(assignment.path(self.project)),
            "FLOWPLAN_TURN": kind,
            "FLOWPLAN_MODEL": choice.model or "",
            **ownership.agent_env(self.project, settings.temporal_address),
        }
        with self.screen.progress(f"Writing {assignment.output}", None) as show:
            request = Request(
                prompt,
                self.project.root,
                assignment.bounds(self.project),
                choice.model,
                env,
                session,
                self._person,
                run.budget_left(settings.budget_usd),
                lambda activity: show("", activity),
                whole_prompt=f"{assignment.prompt}\n{prompt}" if session else "",
            )
            reply = agent.take_turn(provider, request)
        run.spend(reply.cost_usd)
        if reply.error:
            raise reply.error
        return reply

    def _report_other_writes(self, run: Run, assignment: Assignment, before: str) -> None:
        found = trees.changes(run.repo, before, trees.snapshot(run.repo))
        if others := [c.path for c in found if not assignment.expects(self.project, c.path)]:
            self.result["checkout_changed"] = others
            self.screen.say(f"{OTHER_WRITES} {', '.join(others[:10])}")

    def execute(
        self, proposal: Proposal, options: starting.Options, approved: bool = False
    ) -> None:
        ownership.refuse_agents(self.project, "start a run")
        run = proposal.run
        with ownership.owning(run):
            if proposal.stale:
                raise Conflict(f"{run.feature} has moved on meanwhile. Run the command again.")
            self.require_agents(proposal.settings, proposal.errand)
            if settled := proposal if approved else self._approval(proposal):
                workers.make_way(settled)
                starting.begin(settled, options)
                self._drive(run)
                self.sum_up(run)

    def require_agents(self, settings: Settings, errand: Errand | None = None) -> None:
        """For a run's phases."""
        if not sending.is_for_workers(settings.flat(), errand):
            return self.require_provider(settings)
        self.confirm_settings(("temporal_address",))  # Before an API key is sent there.
        return workers.require_ready(self.project, settings)

    def require_provider(self, settings: Settings) -> None:
        provider_for(self.project, choose(settings.flat()))

    def _approval(self, proposal: Proposal) -> Proposal | None:
        """The proposal that was approved in the end, if any was."""
        feature = proposal.run.feature
        while proposal.needs != "nothing":
            self.screen.say(proposal.text())
            if executing.is_approved(proposal, self.yes or self.autopilot):
                break
            if not (person := self.screen.person):
                self.result |= {"feature": feature, "approval": proposal.as_json()}
                raise executing.paused(proposal)
            match asking.about_plan(person, proposal):
                case asking.APPROVE:
                    proposal.was_read = True
                    break
                case asking.SKIP:
                    proposal.skip += asking.phase_to_skip(person, proposal)
                case asking.SEND_BACK:
                    if comment := person.ask("What should change?", []):
                        one = proofs.standing(self.project, feature)
                        self.write(stages.plan(one, comment), name_next=False)
                        if not (
                            revised := executing.for_plan(proofs.standing(self.project, feature))
                        ):
                            return None
                        proposal = revised
                case _:
                    raise Paused("Nothing was run. When you are ready, run the same command.")
        return proposal

    def _drive(self, run: Run) -> None:
        status.write_state(self.project)
        while True:
            with self.screen.progress(f"Running {run.feature}", run) as show:
                self.code = workers.coordinator_for(run, self._person, show, self.yes).drive().code
            if self.code != Exit.PAUSED or not self._ask_now(run):
                return

    def sum_up(self, run: Run) -> None:
        status.write_state(self.project)
        self.result |= (summary := summarize(run) | {"code": self.code})
        self.screen.say(summary_text(summary))

    def _ask_now(self, run: Run) -> bool:
        """Whether someone at the terminal answered any of the waiting phases."""
        if not (person := self.screen.person):
            return False
        one, answered = proofs.standing(self.project, run.feature), False
        waiting = one.questions
        for question in dict.fromkeys(waiting.values()):  # Several phases may ask the same.
            same = {key: asked for key, asked in waiting.items() if asked == question}
            single = answering.PhaseQuestions(one, same)
            if answer := asking.about_phase(person, single.text(), question):
                single.answer(*answer)
                answered = True
        return answered

    def _relearn(self, feature: str) -> None:
        from flowplan.ladder import relearning  # It is built on this class.

        if told := relearning.after_run(Run(self.project, feature), self.screen):
            self.result["module_notes"] = told
            self.screen.say(told)

    def after_run(self, feature: str) -> None:
        """Without autopilot, publishing follows execution."""
        self._relearn(feature)
        one = proofs.standing(self.project, feature)
        if self.code == Exit.OK and publishing.is_due(one):
            self.publish(publishing.prepare(one))
        if self.code == Exit.OK and one.awaits_review:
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
                        self._relearn(one.feature)
                    case Publication():
                        self.publish(link)
                    case _:
                        status.write_state(self.project)
                        self.result["next"] = "done"
                        return self.screen.say(chain.closing_words(self.project, one.feature))
        return None
