"""What a run that has come to rest means for each of its cards. No I/O but the masker's."""

import contextlib
import re
from dataclasses import dataclass, field

from flowplan.board import questions, quoting, todo
from flowplan.board.card_plans import Facts
from flowplan.executor import paperwork, rules
from flowplan.executor.state import FINAL, RunState
from flowplan.executor.summary import final_checks
from flowplan.project.errors import BadInput
from flowplan.project.secrets import Masker

_NOTE_CHARACTERS = 240
_NOTE = re.compile(r"^\W*(?:task\s+)?(\d+\.\d+)\b[\s:*`)–—-]*(\S.*?)`?$", re.M | re.I)
_NOT_DONE = re.compile(r"\W*NOT DONE\W*")


@dataclass
class Verdict:
    file: str
    ticks: dict[str, str] = field(default_factory=dict)  # An item's key, and its note.
    discards: dict[str, str] = field(default_factory=dict)
    over: bool = False  # Some of its work is delivered, and this run will deliver no more.
    question: str = ""
    answer_with: str = ""  # A command, if the card is no place to answer.
    answers: dict[str, str] = field(default_factory=dict)
    failure: str = ""

    @property
    def settled(self) -> list[str]:
        return [*self.ticks, *self.discards]

    @property
    def blocked_for(self) -> str:
        if self.question:
            return questions.ASKS + self.question
        return self.failure and questions.FAILED + self.failure

    @property
    def summary(self) -> str:
        return " ".join(dict.fromkeys([*self.ticks.values(), *self.discards.values()]))[:2000]

    def applied(self, text: str) -> str:
        """Replayed by key on the text as it now stands, so a person's edits are all kept."""
        for key, note in self.ticks.items():
            text = todo.tick(text, key, note=note)
        text = questions.close_others(text, self.question, self.answers)
        with contextlib.suppress(BadInput):  # An unclosed fence hides the place. The board says it.
            for key, reason in self.discards.items():
                text = todo.discard(text, key, reason)
            text = questions.ask(text, self.question, self.answer_with) if self.question else text
        return text

    def withdrawn(self, text: str) -> str:
        """Without its ticks and their notes."""
        parsed = todo.parse(text)
        ours = {
            number
            for item in parsed.items
            for number in range(item.line, item.end)
            if parsed.lines[number].strip() == f"> {self.ticks.get(item.key)}"
        }
        text = "".join(row for number, row in enumerate(parsed.lines) if number not in ours)
        for key in self.ticks:
            text = todo.tick(text, key, done=False)
        return text


def judge(state: RunState, feature: str, card_id: str, masker: Masker) -> Verdict:
    facts = Facts.of(state)
    played, twins = facts.cards[card_id], list(facts.twins(card_id))
    verdict = Verdict(played.file)
    for key, task in played.tasks.items():
        if is_delivered(state, task):
            done, note = _note(state, task, masker)
            if done:
                verdict.ticks[key] = note
            else:
                verdict.failure = f"an item was not done: {note}"
    for key, task, other, reason in twins:
        if is_delivered(state, task) and _note(state, task, masker)[0]:
            verdict.discards[key] = line(f"Duplicate of {other}: {reason}", masker)
    tasks = [*played.tasks.values(), *(task for _, task, _, _ in twins)]
    delivered = [task for task in tasks if is_delivered(state, task)]
    verdict.over = bool(delivered) and all(
        task in delivered or state.progress[_phase(task)].outcome == "skipped" for task in tasks
    )
    if played.phase:
        _notice_stop(verdict, state, played.phase, feature, masker)
    return verdict


def is_delivered(state: RunState, task: str) -> bool:
    whole = state.deliveries and state.base == state.tip and state.progress[FINAL].outcome == "done"
    return bool(whole) and state.progress[_phase(task)].outcome == "done"


def line(words: str, masker: Masker, room: int = _NOTE_CHARACTERS) -> str:
    # Masked first: a secret that is cut would not be recognised.
    return quoting.one_line(masker.mask(words), room)


def asked(question: str, masker: Masker) -> str:
    """A question as it stands on the card."""
    return line(question, masker, 1000)


def _phase(task: str) -> str:
    return task.partition(".")[0]


def _notice_stop(
    verdict: Verdict, state: RunState, phase_id: str, feature: str, masker: Masker
) -> None:
    own, final = state.progress[phase_id], state.progress[FINAL]
    for remark in (*own.remarks, *final.remarks):
        if found := re.fullmatch(r"Asked: (.*?)\n(Answer: .*)", remark, re.S):
            said = re.sub(rf"Approved\. {questions.FROM_THE_CARD}|```+", "", found[2])
            verdict.answers[asked(found[1], masker)] = line(said, masker)
    progress = final if own.outcome == "done" and not verdict.over else own
    if progress.outcome == "failed":
        verdict.failure = line(progress.reason, masker)
    elif progress.question:
        verdict.question = asked(progress.question.text, masker)
        if progress.question.kind != "blocked":
            verdict.answer_with = f"flowplan approve {feature}"


def _note(state: RunState, task: str, masker: Masker) -> tuple[bool, str]:
    """Whether the task counts as done, and what to write under it."""
    phase_id = _phase(task)
    progress, checked = state.progress[phase_id], paperwork.checked_tasks(state, phase_id)
    turn = next(t for t in rules.turns_of(state.phase(phase_id)) if task in [one.id for one in t])
    lines = _NOTE.findall("\n".join(progress.reports))
    own = [words for task_id, words in lines if task_id == task]
    # A repair's reply says less of the work than the first that did it.
    said = next((words for words in own if not _NOT_DONE.match(words)), "")
    if own and _NOT_DONE.match(own[-1]):
        return False, line(_NOT_DONE.sub("", own[-1], 1), masker)
    if not lines and progress.reports:
        said = progress.reports[0].strip().partition("\n\n")[0]
    if turn[-1] in checked:
        proof = "check passed" + ", as it did before" * (turn[-1].verify in progress.weak)
    elif not progress.changed:  # Nothing shows that it is done, so a person must say.
        return False, f"No file changed. {line(said, masker)}".strip()
    else:
        passed = [name for name, result in final_checks(state).items() if result == "passed"]
        proof = "unchecked" + (f"; {', '.join(passed)} passed" if passed else "")
    proof += "" if progress.changed else "; no file changed"
    return True, f"{line(said, masker) or 'Done.'} ({proof})"
