"""The companions in a terminal, where flowplan carries the talk between person and agent."""

from pathlib import Path

from flowplan.activity.ledger import Work
from flowplan.agents.presence import Presence
from flowplan.executor import ownership
from flowplan.executor.run import Run
from flowplan.ladder import asides, contracts, hindsight
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.driver import Driver
from flowplan.project.secrets import mask
from flowplan.project.settings import load_settings

_WRITE_IT_DOWN = "That is enough. Write the document now."
_YOUR_CHOICE = "Make the safest assumption, write it down, and go on."


class Companion(Driver):
    def __init__(self, driver: Driver) -> None:
        super().__init__(driver.project, driver.screen, yes=driver.yes)
        ownership.refuse_agents(self.project, "start a stage")
        self.result = driver.result
        self.autopilot = (
            not self.screen.person
        )  # So no question is left waiting, as a feature's is.

    def brainstorm(self, idea: str) -> None:
        self._write(asides.brainstorm(self.project, idea, can_ask=bool(self._person)))

    def contract(self, words: list[str], name: str | None, replace: bool, repository: bool) -> None:
        self._write(
            contracts.assign(self.project, words, name, replace=replace, repository=repository)
        )

    def patterns(self, everywhere: bool) -> None:
        self.result["source"], material = hindsight.latest(self.project)
        self.screen.say(f"Learning from {self.result['source']}.")
        self._write(asides.patterns(self.project, material, everywhere=everywhere))

    def teach(self, topic: str, anew: bool, everywhere: bool) -> None:
        course = asides.course(self.project, topic, anew=anew, everywhere=everywhere)
        if isinstance(course, Path):
            self.result |= asides.progress(self.project, course, everywhere)
            self.screen.say(asides.accepted_text(self.result))
        else:
            self._write(course)
        path = self.project.root / self.result["path"]
        while lesson := asides.lesson(self.project, path):
            if self._person:
                self._write(lesson)
            if not (self._person and lesson.written(self.project)):
                self.screen.say("To be taught the next step, run this again at a terminal.")
                break
        self.result["path"] = self.project.show(path)

    def _write(self, assignment: Assignment) -> None:
        if opening := assignment.facts.get("opening"):
            self.screen.say(opening)
        self.write(assignment)

    def _converse(self, run: Run, assignment: Assignment) -> None:
        if not assignment.facts.get("optional") or self._talk(run, assignment):
            super()._converse(run, assignment)

    def _talk(self, run: Run, assignment: Assignment) -> bool:
        """Whether it ended in a document."""
        provider = load_settings(self.project).provider
        agent = Presence(self.project, Work(assignment.feature, assignment.stage), provider)
        prompt, session = assignment.prompt, None
        while True:
            reply = self._turn(run, assignment, agent, prompt, "work", session)
            if reply.text.strip():
                self.screen.say(mask(reply.text, self.project))
            if assignment.written(self.project) or not assignment.facts.get("talk"):
                return assignment.written(self.project)
            with agent.asking(reply.text):
                if not (said := self._listen(assignment)):
                    return False
            assignment.add_answer(reply.text, said)
            prompt, session = (said if reply.session else assignment.prompt), reply.session

    def _listen(self, assignment: Assignment) -> str:
        person = self._person
        assert person
        if said := person.ask("Your answer, or Enter to stop:", []):
            return said
        wanted = assignment.stage == "brainstorm" and person.confirm(f"Write {assignment.output}?")
        return _WRITE_IT_DOWN if wanted else ""

    def _answer(self, run: Run, assignment: Assignment, question: str) -> str:
        person = self._person
        return (person and person.ask(f"The agent asks: {question}", [])) or _YOUR_CHOICE
