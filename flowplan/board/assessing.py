"""From an agent's view of a hand of cards to the groups that a turn plays. No I/O.

The agent speaks of cards and items by number. Whatever it says, a card waits for what it states.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from flowplan.board.card import needs
from flowplan.board.chores import Chore, Reading

_Group = tuple[str, ...]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class _Duplicate(_Strict):
    item: str = Field(strict=True)  # As a number, 1.10 would be 1.1.
    of: str = Field(strict=True)
    reason: str = Field(min_length=1)


class _Answer(_Strict):
    duplicates: list[_Duplicate] = []
    combine: list[list[str]] = []
    after: dict[str, list[str]] = {}


@dataclass
class Deal:
    """Which cards are played together, and in what order. Plain values, kept with the run."""

    groups: list[list[str]]  # Cards' ids. Each group is a phase, and follows those that it needs.
    needs: list[list[int]]  # For each group, the indexes of others.
    # For a card, each duplicate item's key, then the card and key of its twin, and the reason.
    twins: dict[str, dict[str, list[str]]] = field(default_factory=dict)


class Unfit(Exception):
    """What the agent must put right."""


def deal(hand: Sequence[Reading], answer: str = "{}") -> Deal:
    """`hand` has each card after those that it states, and otherwise the best first."""
    said = _parse(answer)
    twins = _twins(hand, said.duplicates)
    ids = {str(number): one.card.id for number, one in enumerate(hand, 1)}

    def cards(numbers: Iterable[str]) -> list[str]:
        if unknown := [number for number in numbers if number not in ids]:
            raise Unfit(f"There is no card {unknown[0]!r}. Use the numbers 1 to {len(ids)}.")
        return [ids[number] for number in numbers]

    waits = {one.card.id: set(needs(one.card)) & {*ids.values()} for one in hand}
    for number, earlier in said.after.items():
        waits[cards([number])[0]] |= set(cards(earlier))
    played = [one.card.id for one in hand if len(twins.get(one.card.id, ())) < len(one.chores)]
    group_of: dict[str, _Group] = {card: (card,) for card in ids.values()}
    for together in map(cards, said.combine):
        joined = {member for card in together if card in played for member in group_of[card]}
        group_of |= dict.fromkeys(joined, tuple(card for card in played if card in joined))
    # A card is not done before the twins of its duplicates are, so whoever needs it needs them.
    doing = {card: {card, *(twin[0] for twin in twins.get(card, {}).values())} for card in waits}
    graph: dict[_Group, set[_Group]] = {group_of[card]: set() for card in waits}
    for card, needed in waits.items():
        found = {group_of[other] for need in needed for other in doing[need]}
        graph[group_of[card]] |= found - {group_of[card]}
    order: list[_Group] = []
    while left := [group for group in graph if group not in order]:
        # The hand is ranked, so this is the best card of those whose needs are met.
        if not (group := next((each for each in left if graph[each] <= {*order}), None)):
            stuck = ", ".join(n for n, card in ids.items() if group_of[card] in left)
            raise Unfit(f"Of cards {stuck}, some would wait for each other. Combine or order less.")
        # What a discarded card needed passes to those that needed it.
        graph[group] |= {
            far for near in graph[group] if near[0] not in played for far in graph[near]
        }
        order.append(group)
    order = [group for group in order if group[0] in played]
    indexes = [[at for at, other in enumerate(order) if other in graph[group]] for group in order]
    return Deal(list(map(list, order)), indexes, twins)


def _parse(answer: str) -> _Answer:
    try:
        return _Answer.model_validate_json(answer[answer.find("{") : answer.rfind("}") + 1])
    except ValidationError as error:
        first = error.errors()[0]
        raise Unfit(f"{'.'.join(map(str, first['loc'])) or 'JSON'}: {first['msg']}.") from None


def _twins(hand: Sequence[Reading], found: list[_Duplicate]) -> dict[str, dict[str, list[str]]]:
    items: dict[str, tuple[str, Chore]] = {
        f"{number}.{at}": (one.card.id, chore)
        for number, one in enumerate(hand, 1)
        for at, chore in enumerate(one.chores, 1)
    }
    twins: dict[str, dict[str, list[str]]] = {}
    for one in found:
        if unknown := [name for name in (one.item, one.of) if name not in items]:
            raise Unfit(f"There is no item {unknown[0]!r}. Write them as listed, such as 1.1.")
        (card, chore), (other, kept) = items[one.item], items[one.of]
        if card == other or any(one.of == each.item for each in found):
            raise Unfit(f"{one.item} can only repeat an item that stays, on another card.")
        if chore.verify not in (None, kept.verify):
            raise Unfit(f"{one.item} has a check that {one.of} lacks, so it must stay.")
        twins.setdefault(card, {})[chore.key] = [other, kept.key, one.reason]
    return twins
