"""What waits for a person, and recording their answer."""

from dataclasses import dataclass, replace

from flowplan.documents.features import fingerprint
from flowplan.executor import ownership, paperwork, trust
from flowplan.executor.proposal import Proposal
from flowplan.executor.state import Question
from flowplan.ladder import authoring, executing, notes, proofs, publishing
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.proofs import Standing
from flowplan.ladder.publication import Publication
from flowplan.project.errors import BadInput, Conflict
from flowplan.project.layout import Project
from flowplan.project.secrets import mask
from flowplan.project.settings import load_settings

CHANGED = "This has changed since it was shown, so nothing was answered. Look at it again."
_LABELS = {"manual": "has a task for you", "blocked": "asks", "command": "wants to run"}
_LABELS["upload"] = "needs leave to push"


@dataclass
class PhaseQuestions:
    one: Standing
    questions: dict[str, Question]

    def text(self) -> str:
        lines = []
        for key, question in self.questions.items():
            lines.append(f"Phase {key} {_LABELS[question.kind]}: {question.text}")
            if question.kind == "manual" and (folder := self.one.run.state.progress[key].worktree):
                lines.append(f"  Its work is in {folder}")
        return mask("\n".join(lines), self.one.run.project)

    def answer(self, yes: bool, message: str) -> bool:
        """False if that failed a phase. Resuming would then only ask the same again."""
        run = self.one.run
        for phase_id, question in self.questions.items():
            run.note("answered", phase=phase_id, question=question.text, yes=yes, message=message)
            paperwork.after_phase(run, phase_id)
        return all(run.state.progress[key].outcome != "failed" for key in self.questions)


@dataclass
class AuthorQuestion:
    assignment: Assignment
    question: str

    def text(self) -> str:
        return f"The agent writing {self.assignment.output} asks: {self.question}"

    def answered(self, yes: bool, message: str) -> Assignment:
        verdict = "No. " if not yes else "" if message else "Yes."
        self.assignment.add_answer(self.question, verdict + message)
        self.assignment.stamp = None  # What it wrote before the answer is not the last word.
        return self.assignment


Waiting = PhaseQuestions | AuthorQuestion | Proposal | Publication


def digest(asked: Waiting | dict[str, object]) -> str:
    """Names what a person is shown, so that their answer cannot be taken for anything else."""
    match asked:
        case Proposal():  # A round of fixes has no text, only a plan.
            return fingerprint(asked.digest() + repr(asked.plan))
        case Publication():
            return asked.digest()
        case PhaseQuestions():
            state = asked.one.run.state
            asking = [(key, q, state.progress[key].turns) for key, q in asked.questions.items()]
            return fingerprint(repr((state.id, asking)))
    return fingerprint(asked.text() if isinstance(asked, AuthorQuestion) else repr(asked))


def require_seen(asked: Waiting | dict[str, object], seen: str) -> None:
    if digest(asked) == seen:
        return
    if isinstance(asked, Publication) and notes.read(asked.one.run).get("publishing"):
        publishing.pause(replace(asked, asked_for=None))  # So that it is shown as it now stands.
    raise Conflict(CHANGED)


def waiting_feature(project: Project, text: str | None) -> Standing | None:
    """The feature named, or else the one that something waits in."""
    if text:
        return executing.feature_to_run(project, text)
    asking = [one for one in proofs.everything(project) if one.asks]
    if not (asking or any(one.worked_on_here for one in proofs.in_flight(project))):
        asking = [one for one in proofs.errands(project) if one.asks]
        if len(asking) > 1:
            names = ", ".join(one.feature for one in asking[:20])
            raise BadInput(f"Several of the board's runs wait: {names}. Name one.")
    if len(asking) == 1:
        return proofs.standing(project, asking[0].feature)
    return proofs.resolve(project, None) if asking or proofs.in_flight(project) else None


def waiting(one: Standing, phase: str | None = None, branch: str | None = None) -> Waiting | None:
    remembered = notes.read(one.run)
    if (assignment := authoring.unfinished(one.run)) and remembered.get("question"):
        return AuthorQuestion(assignment, remembered["question"])
    if questions := one.questions:
        if phase and phase not in questions:
            raise BadInput(f"Phase {phase} is not waiting. These are: {', '.join(questions)}.")
        return PhaseQuestions(one, {phase: questions[phase]} if phase else questions)
    by_hand = one.next == "discovery" and one.plan and not one.delivery
    if (one.next == "execute-plan" and not one.is_for_board) or by_hand:
        proposal = None if ownership.is_driven(one.run) else executing.for_plan(one)
        return proposal if proposal and proposal.needs != "nothing" else None
    if remembered.get("publishing") and (one.delivery or one.is_errand):
        return publishing.prepare(one, branch)
    return None


def pulled_settings(project: Project) -> dict[str, object]:
    return trust.unconfirmed(project, load_settings(project))


def confirm_pulled(project: Project, seen: str) -> None:
    ownership.refuse_agents(project, "confirm settings")
    require_seen(pulled := pulled_settings(project), seen)
    trust.confirm(project, pulled)
