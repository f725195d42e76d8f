"""What waits for a person, and recording their answer."""

from dataclasses import dataclass

from flowplan.executor import ownership, trust
from flowplan.executor.proposal import Proposal
from flowplan.executor.state import Question
from flowplan.ladder import authoring, executing, notes, proofs, publishing
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.proofs import Standing
from flowplan.ladder.publishing import Publication
from flowplan.project.errors import BadInput
from flowplan.project.layout import Project
from flowplan.project.secrets import mask
from flowplan.project.settings import load_settings

_LABELS = {"manual": "has a task for you", "blocked": "asks", "command": "wants to run"}


@dataclass
class PhaseQuestions:
    one: Standing
    questions: dict[str, Question]

    def text(self) -> str:
        lines = (f"Phase {key} {_LABELS[q.kind]}: {q.text}" for key, q in self.questions.items())
        return mask("\n".join(lines), self.one.run.project)

    def answer(self, yes: bool, message: str) -> None:
        for phase_id in self.questions:
            self.one.run.note("answered", phase=phase_id, yes=yes, message=message)


@dataclass
class AuthorQuestion:
    assignment: Assignment
    question: str

    def text(self) -> str:
        return f"The agent writing {self.assignment.output} asks: {self.question}"

    def answered(self, yes: bool, message: str) -> Assignment:
        said = message or ("Yes." if yes else "No.")
        self.assignment.prompt += f"\nYou asked: {self.question}\nThe user answers: {said}\n"
        return self.assignment


Waiting = PhaseQuestions | AuthorQuestion | Proposal | Publication


def waiting_feature(project: Project, text: str | None) -> Standing | None:
    """The feature named, or else the one that something waits in."""
    if text:
        return executing.feature_to_run(project, text)
    asking = [one for one in proofs.everything(project) if one.run.folder.exists() and asks(one)]
    if len(asking) == 1:
        return proofs.standing(project, asking[0].feature)
    return proofs.resolve(project, None) if asking or proofs.in_flight(project) else None


def asks(one: Standing) -> bool:
    remembered = notes.read(one.run)
    return bool(_questions(one) or remembered.get("question") or remembered.get("publishing"))


def waiting(one: Standing, phase: str | None = None, branch: str | None = None) -> Waiting | None:
    remembered = notes.read(one.run)
    if (assignment := authoring.unfinished(one.run)) and remembered.get("question"):
        return AuthorQuestion(assignment, remembered["question"])
    if questions := _questions(one):
        if phase and phase not in questions:
            raise BadInput(f"Phase {phase} is not waiting. These are: {', '.join(questions)}.")
        return PhaseQuestions(one, {phase: questions[phase]} if phase else questions)
    if one.next == "execute-plan" or (one.next == "discovery" and one.plan and not one.delivery):
        proposal = None if ownership.is_driven(one.run) else executing.for_plan(one)
        return proposal if proposal and proposal.needs != "nothing" else None
    if remembered.get("publishing") and one.delivery:
        return publishing.prepare(one, branch)
    return None


def pulled_settings(project: Project) -> dict[str, object]:
    return trust.unconfirmed(project, load_settings(project))


def _questions(one: Standing) -> dict[str, Question]:
    progress = one.run.state.progress if one.run.unfinished else {}
    return {phase_id: phase.question for phase_id, phase in progress.items() if phase.question}
