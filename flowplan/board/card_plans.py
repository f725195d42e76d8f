"""The plan of a run that plays cards. It is built in code, and exists only in the run's journal."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from flowplan.board import chores, deck, views
from flowplan.board.assessing import Deal
from flowplan.board.card import Card
from flowplan.board.chores import Reading
from flowplan.board.store import Store
from flowplan.documents import features
from flowplan.documents.plan import Phase, Plan, Task
from flowplan.executor.proposal import changed_settings
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL_COMMANDS, RunState
from flowplan.project.files import read_text
from flowplan.project.settings import Settings
from flowplan.project.templates import render

TURN = f"{features.CARDS}turn"
_REMARKS, _NOTES_BYTES = 10, 100_000
_DOCS = (
    "Bring the project's docs up to date with the work that has merged, and add to "
    f"{deck.NOTES}, if there is one, only what later agents must know. "
    "Change no code. If nothing is out of date, say so."
)


@dataclass
class Played:
    """A card as its run took it."""

    file: str
    name: str
    asked_for: str
    phase: str = ""  # None of its own, if every item is a duplicate.
    tasks: dict[str, str] = field(default_factory=dict)  # An item's key, and its task's id.

    @classmethod
    def of(cls, one: Reading, phase_id: str = "") -> "Played":
        return cls(one.card.file, one.card.name, one.asked_for, phase_id)


@dataclass
class Facts:
    """What leads from a run back to its cards."""

    deal: Deal
    cards: dict[str, Played]
    serial: bool = False

    @classmethod
    def of(cls, state: RunState) -> "Facts":
        kept: dict[str, Any] = state.errand.facts if state.errand else {}
        cards = {key: Played(**one) for key, one in kept["cards"].items()}
        return cls(Deal(**kept["deal"]), cards, kept["serial"])

    def twins(self, card_id: str) -> Iterator[tuple[str, str, str, str]]:
        """Each duplicate's key, the task and the card that do its work, and the reason."""
        for key, (other, twin, reason) in self.deal.twins.get(card_id, {}).items():
            if task := self.cards[other].tasks.get(twin):
                yield key, task, self.cards[other].name, reason

    def as_data(self) -> dict[str, Any]:
        return asdict(self)


def run_name(card: Card) -> str:
    plain = features.is_slug(card.id)
    own = f"{features.slug_for(card.id)}-{features.fingerprint(card.id)[:6]}"
    return features.CARD + (card.id if plain else own)


def reading_of(store: Store, card: Card) -> Reading:
    return chores.read(card, views.text_of(store, card))


def shown(store: Store, one: Reading) -> str:
    """The card for a model, with what people have said of it."""
    events = store.index.events(card=one.card.id)
    said = [
        e for e in events if e["kind"] in ("commented", "reopened", "handed_off") and "text" in e
    ]
    remarks = [f"{event['actor']}: {event['text'][:2000]}" for event in said[-_REMARKS:]]
    title = "" if one.card.file else f"# {one.card.title}"
    return "\n\n".join(filter(None, [title, one.context, *remarks]))


def whole(store: Store, card: Card) -> str:
    """With its open items."""
    one = reading_of(store, card)
    return render("board/whole", card=shown(store, one), chores=one.chores)


def guidance(store: Store) -> str:
    path = store.project.root / deck.NOTES
    notes = read_text(path, _NOTES_BYTES).strip() if path.is_file() else ""
    return render("board/guidance", notes=notes, persona=store.actor.persona).strip()


def build(store: Store, run: Run, facts: Facts, readings: dict[str, Reading]) -> Plan:
    """Fills `facts.cards` in. A phase that is finished or waits stays as it was approved."""
    deal, phases = facts.deal, []
    for at, group in enumerate(deal.groups):
        phase_id = str(at + 1)
        hand = [readings[key] for key in group if key in readings]
        if run.unfinished and (_stays(run.state, phase_id) or not _open(deal, hand)):
            phases.append(run.state.phase(phase_id))
            continue
        tasks: list[Task] = []
        for one in hand:
            played = facts.cards[one.card.id] = Played.of(one, phase_id)
            for chore in _open(deal, [one]):
                played.tasks[chore.key] = task_id = f"{phase_id}.{len(tasks) + 1}"
                tasks.append(Task(task_id, chore.text, verify=chore.verify, details=chore.details))
        title = " + ".join(one.card.title for one in hand)
        notes = render("board/card", cards=[shown(store, one) for one in hand]).strip()
        needed = tuple(str(other + 1) for other in deal.needs[at])
        phases.append(Phase(phase_id, title, tuple(tasks), needed, notes=notes))
    for key in deal.twins.keys() - facts.cards.keys():
        facts.cards[key] = Played.of(readings[key])
    if run.feature != TURN:
        return Plan(phases[0].title, tuple(phases), guidance(store))
    last, ids = str(len(phases) + 1), tuple(phase.id for phase in phases)
    notes = render("board/docs", phases=phases).strip()
    docs = Phase(last, "Update the docs", (Task(f"{last}.1", _DOCS),), ids, 4, notes=notes)
    return Plan("A turn of the board", (*phases, docs), guidance(store))


def _stays(state: RunState, phase_id: str) -> bool:
    return state.finished(phase_id) or bool(state.progress[phase_id].question)


def _open(deal: Deal, hand: Sequence[Reading]) -> list[chores.Chore]:
    return [c for one in hand for c in one.chores if c.key not in deal.twins.get(one.card.id, {})]


def asking_approves(run: Run, settings: Settings, checks: set[str | None]) -> bool:
    """True if it runs no command but those that the user has set, or approved for this run."""
    known = {None, *map(settings.commands.get, FINAL_COMMANDS)}
    if run.unfinished:
        known |= {task.verify for phase in run.state.plan.phases for task in phase.tasks}
    return checks <= known and not (run.unfinished and changed_settings(run, settings))
