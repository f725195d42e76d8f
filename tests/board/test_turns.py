import json

import pytest

from flowplan.board import assessing, chores, editing
from flowplan.board.card import Card
from flowplan.project.errors import Conflict, FlowError, Paused
from tests.board.table import MAKER


def assessor(box, *answers, more=""):
    """Gives the answers one after the other."""
    for number, answer in enumerate(answers, 1):
        (box.outside / f"answer{number}").write_text(json.dumps(answer))
    box.agent(
        'case $FLOWPLAN_STAGE in assess) cp "$OUTSIDE/answer$(grep -c assess "$OUTSIDE/turns")" '
        f'"$FLOWPLAN_OUTPUT"; exit;; esac\n{more}\n{MAKER}'
    )


def test_a_turn_discards_combines_orders_and_ends_with_the_docs(player, box, store):
    store.write(editing.create, "Make a", priority="P0")
    store.write(editing.create, "Again", body="## BOT\n- [ ] Make a too\n", priority="P0")
    player.card("b", "Make b <verify>test -f b</verify>")
    player.card("c", "Make c", "Make a as well")
    player.card("d", "Make d <verify>test -f b -a -f d</verify>", above="depends: b\n")
    box.settings(commit=True)
    twins = [{"item": item, "of": "1.1", "reason": "The same."} for item in ("2.1", "4.2")]
    assessor(box, {"after": {"3": [5]}}, {"duplicates": twins, "combine": [[1, 4]]})
    box.commit()
    with pytest.raises(Paused):
        player("turn")
    assert "would wait for each other" in box.prompt("assess")
    assert set(player.columns().values()) == {"todo", "blocked"}

    result = player("turn", yes=True, serial=True)
    assert [phase["title"] for phase in result["phases"]] == [
        "Make a + C",
        "B",
        "D",
        "Update the docs",
    ]
    assert len(box.turns("assess")) == 2 and box.turns()[-1] == ("4", "work")
    assert set(player.columns().values()) == {"done"}
    assert "## DISCARDED\n- [ ] Make a as well\n  > Duplicate of #1: The same.\n" in box.read(
        ".flowdeck/c/TODO.md"
    )
    assert "## DISCARDED\n- [ ] Make a too" in player.find("2").body
    assert not box.git("status", "--porcelain")


def test_a_card_that_fails_or_waits_does_not_lose_the_others(player, box):
    for name in "abc":
        player.card(name, f"Make {name}")
    assessor(box, {}, more="case $FLOWPLAN_PHASE in 2) exit 1;; 3) echo BLOCKED: Why?; exit;; esac")
    player("turn", code=1)
    assert box.exists("a") and player.columns() == {"A": "done", "B": "blocked", "C": "blocked"}
    with pytest.raises(Conflict, match="board turn"):
        player("play", "b")

    box.agent(MAKER)
    box.write(".flowdeck/c/TODO.md", box.read(".flowdeck/c/TODO.md") + "  > Because.\n")
    assert player("turn")["delivered"]
    assert set(player.columns().values()) == {"done"} and box.turns(1) == ["work"]
    assert "Because." in box.prompt(3) and box.exists("b")


def test_one_card_is_not_assessed_and_a_bad_assessor_is_given_up_on(player, box):
    player.card("a", "Make a")
    player("turn")
    assert not box.turns("assess") and box.exists("a")
    player.card("b", "Make b")
    player.card("c", "Make c")
    assessor(box, *[{"combine": [[1, 9]]}] * 3)
    with pytest.raises(FlowError, match="There is no card '9'"):
        player("turn")


def hand(*cards):
    """Each is its id, and then the ids that it states."""
    body = "## BOT\n- [ ] One\n"
    return [chores.read(Card(ids[0], "", blocked_by=list(ids[1:])), body) for ids in cards]


def test_whoever_needed_a_discarded_card_needs_its_twin_and_what_it_needed():
    answer = {"duplicates": [{"item": "3.1", "of": "2.1", "reason": "Same."}], "after": {}}
    dealt = assessing.deal(hand("a", "b", "ca", "dc"), f"```json\n{json.dumps(answer)}\n```")
    assert (dealt.groups, dealt.needs) == ([["a"], ["b"], ["d"]], [[], [], [0, 1]])


@pytest.mark.parametrize(
    "answer",
    [
        "Sure!",
        '{"order": [1]}',
        '{"combine": [[1, 3]]}',
        '{"duplicates": [{"item": "1.1", "of": "1.1", "reason": "x"}]}',
        '{"duplicates": [{"item": "1.2", "of": "2.1", "reason": "x"}]}',
        '{"duplicates": [{"item": "1.1", "of": "2.1", "reason": "x"},'
        ' {"item": "2.1", "of": "1.1", "reason": "x"}]}',
    ],
)
def test_an_unfit_assessment_is_refused(answer):
    with pytest.raises(assessing.Unfit):
        assessing.deal(hand("a", "ba", "cb"), answer)
