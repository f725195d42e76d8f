"""The board's rules, on drafts in memory."""

from collections import Counter
from contextlib import suppress
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowplan.board import claims, decisions, editing
from flowplan.board.card import FEATURE, Actor, Outside, mentions
from flowplan.board.draft import Draft
from flowplan.project.errors import (
    BadInput,
    Conflict,
    FlowError,
    LimitReached,
    NotFound,
    Refused,
)

ANN = Actor("Ann Lee", "here", "ann@example.com")
TWIN = ANN._replace(seat="elsewhere")
BOT = Actor("Atlas", "here")


@pytest.fixture
def _as_the_tester():
    """These need no repository."""


class Board(Draft):
    def do(self, operation, *args, by=ANN, **facts):
        self.actor, self.op = by, f"{len(self.events):03}{'f' * 29}"
        self.now += 1
        operation(self, *args, **facts)
        return self.events[-1]

    def status(self, which):
        return self.column(self.find(which))


def board_of(count=0):
    board = Board({}, {}, ANN, 1000, lambda op: False)
    for number in range(1, count + 1):
        board.do(editing.create, f"Card {number}")
    return board


def contents(board):
    return deepcopy((board.cards, board.events, board.settings))


@pytest.fixture
def busy():
    """#1 free, #2 Ann's, #3 blocked, #4 done, #5 archived, #6 Ann's proposal, #7 rejected."""
    board = board_of(5)
    board.do(claims.claim, "2", files=["src/auth", "*.md"])
    board.do(editing.block, "3", ["1"])
    board.do(claims.claim, "4")
    board.do(claims.close, "4", "Finished")
    board.do(editing.archive, "5")
    board.do(decisions.propose, "Use JWT")
    board.do(decisions.propose, "Use XML")
    board.do(decisions.decide, "7", False, "No")
    board.include(
        [
            Outside("pay--hook", ".flowdeck/pay/hook/TODO.md", "Hook", "todo", 9e9, (), ("a",)),
            Outside("feature:auth", FEATURE, "auth", "review"),
        ]
    )
    return board


@pytest.mark.parametrize(
    ("by", "operation", "args", "facts", "error"),
    [
        (BOT, claims.claim, ["2"], {}, Conflict),
        (TWIN, claims.claim, ["2"], {"resume": True}, Conflict),
        (ANN, claims.claim, ["2"], {}, Conflict),
        (ANN, claims.claim, ["3"], {}, Conflict),
        (ANN, claims.claim, ["4"], {}, Conflict),
        (ANN, claims.claim, ["5"], {}, Conflict),
        (ANN, claims.claim, ["6"], {}, Refused),
        (ANN, claims.claim, ["auth"], {}, Refused),
        (ANN, claims.claim, ["99"], {}, NotFound),
        (ANN, claims.claim, [""], {}, NotFound),
        (ANN, claims.close, ["1", "Done"], {}, Refused),
        (ANN, claims.close, ["2", " \n"], {}, BadInput),
        (ANN, claims.close, ["2", "Done"], {"token": "another claim"}, Conflict),
        (BOT, claims.close, ["2", "Done"], {}, Conflict),
        (ANN, claims.close, ["4", "Again"], {}, Conflict),
        (BOT, claims.unclaim, ["2"], {}, Conflict),
        (ANN, claims.unclaim, ["1"], {"force": True}, Conflict),
        (BOT, claims.review, ["2"], {}, Conflict),
        (BOT, claims.heartbeat, ["2", 0], {}, Conflict),
        (ANN, claims.reopen, ["1"], {}, Conflict),
        (ANN, claims.hand_off, ["1", "Atlas", "Half"], {}, Refused),
        (ANN, claims.hand_off, ["2", "Atlas", ""], {}, BadInput),
        (BOT, editing.archive, ["2"], {}, Conflict),
        (ANN, editing.block, ["1", ["3"]], {}, BadInput),
        (ANN, editing.block, ["1", ["1"]], {}, BadInput),
        (ANN, editing.block, ["1"], {}, BadInput),
        (ANN, editing.edit, ["1"], {"blocked_by": ["3"], "area": "x"}, BadInput),
        (ANN, editing.edit, ["1"], {"title": " "}, BadInput),
        (ANN, editing.edit, ["1"], {"priority": "P9"}, BadInput),
        (ANN, editing.edit, ["1"], {"due": "2027-02-30"}, BadInput),
        (ANN, editing.edit, ["pay/hook"], {"body": "x"}, BadInput),
        (ANN, editing.edit, ["7"], {"body": "Something else"}, Conflict),
        (ANN, editing.create, ["x" * 301], {}, BadInput),
        (ANN, editing.create, ["New"], {"blocked_by": ["99"]}, NotFound),
        (ANN, editing.comment, ["1", "x" * 70_000], {}, BadInput),
        (ANN, editing.close_sprint, ["v9"], {}, NotFound),
        (ANN, editing.set_limit, [-1], {}, BadInput),
        (ANN, decisions.propose, ["New"], {"parent": "99"}, NotFound),
        (ANN, decisions.decide, ["6", True], {}, Refused),
        (Actor("ann  LEE", "x"), decisions.decide, ["6", True], {}, Refused),
        (BOT, decisions.decide, ["6", False], {}, BadInput),
        (BOT, decisions.decide, ["7", True], {}, Conflict),
        (BOT, decisions.decide, ["1", True], {}, BadInput),
    ],
)
def test_a_refusal_changes_nothing(busy, by, operation, args, facts, error):
    before = contents(busy)
    with pytest.raises(error) as raised:
        busy.do(operation, *args, by=by, **facts)
    assert contents(busy) == before and len(str(raised.value).splitlines()) <= 2


def test_a_card_is_found_by_number_prefix_id_folder_or_path(busy):
    first = busy.find("#1")
    assert busy.find("1") is busy.find(first.id) is busy.find(first.id[:4]) is first
    for text in ("pay--hook", "pay/hook/", "./.flowdeck/pay/hook/TODO.md", "pay"):
        assert busy.find(text).title == "Hook"
    busy.do(editing.create, "Pay", key="payroll")
    with pytest.raises(BadInput, match="fits 2 cards"):
        busy.find("pay")


def test_next_goes_by_priority_then_age_and_passes_over_what_is_not_free(busy):
    busy.do(editing.create, "Urgent", priority="urgent")
    busy.do(editing.create, "For Atlas", priority="0", assignee="atlas")
    busy.do(editing.create, "Newer")
    taken = []
    with pytest.raises(NotFound):
        while True:
            taken.append(busy.find(busy.do(claims.take_next)["card"]).title)
    assert taken == ["Urgent", "Card 1", "Newer", "Hook"]
    assert busy.find(busy.do(claims.take_next, by=BOT)["card"]).title == "For Atlas"


@pytest.mark.parametrize(
    ("path", "overlaps"),
    [("src/auth/a.py", 1), ("./src/", 1), ("README.md", 1), (".", 2), ("src/authors.py", 0)],
)
def test_overlapping_files_warn_and_do_not_refuse(busy, path, overlaps):
    busy.do(claims.claim, "1", files=[path], by=BOT)
    assert (len(busy.warnings), busy.status("1")) == (overlaps, "doing")


def test_a_lease_lapses_unless_renewed_and_the_loser_cannot_close():
    board = board_of(1)
    board.do(claims.claim, "1", lease=60)
    board.now += 50
    board.do(claims.heartbeat, "1", claims.RENEWAL)
    board.now += 50
    assert board.status("1") == "doing"
    board.now += 50
    assert board.status("1") == "todo"
    assert board.do(claims.take_next, by=BOT)["to"] == ["ann-lee"]
    with pytest.raises(Conflict):
        board.do(claims.close, "1", "Mine")
    assert board.do(claims.unclaim, "1", force=True)["to"] == ["atlas"]


def test_wip_limits_hold_for_the_board_and_for_each_actor():
    board = board_of(4)
    board.do(editing.set_limit, 2)
    board.do(editing.set_limit, 1, each=True)
    board.do(claims.take_next)
    with pytest.raises(LimitReached, match="You have 1"):
        board.do(claims.take_next, by=TWIN)
    board.do(claims.take_next, by=BOT)
    with pytest.raises(LimitReached, match="The board has 2"):
        board.do(claims.take_next, by=Actor("Nova", "x"))
    board.do(claims.review, "1")
    assert board.do(claims.take_next)["kind"] == "claimed"


def test_a_card_waits_until_its_blockers_end(busy):
    busy.do(claims.claim, "1")
    busy.do(claims.review, "1", reviewer="Atlas")
    assert (busy.status("1"), busy.status("3")) == ("review", "blocked")
    busy.do(claims.close, "1", "Looks right", by=BOT)
    assert busy.status("3") == "todo"
    busy.do(claims.reopen, "1")
    assert (busy.status("1"), busy.status("3")) == ("todo", "blocked")
    busy.do(claims.claim, "3", along=[busy.find("1").id])
    busy.do(editing.edit, "3", blocked_by=[])
    assert busy.status("3") == "doing"


def test_a_proposal_holds_its_card_until_someone_else_decides(busy):
    busy.do(decisions.propose, "Rewrite it", parent="2", by=BOT)
    assert busy.status("2") == "blocked"
    assert busy.do(decisions.decide, "8", True)["to"] == ["atlas"]
    assert busy.status("2") == "doing"
    assert [card.title for card in decisions.pending(busy)] == ["Use JWT"]


def test_a_new_item_in_a_file_reopens_its_card(busy):
    busy.do(claims.claim, "pay/hook")
    busy.do(claims.close, "pay/hook", "Done, on a branch")
    assert busy.status("pay/hook") == "done"
    busy.include([busy.find("pay/hook").outside._replace(open_items=("a", "b"))])
    assert busy.status("pay/hook") == "todo"


def test_a_promoted_card_follows_its_feature(busy):
    busy.do(editing.link, "1", {FEATURE: "auth"})
    for column, waiting in [("todo", "blocked"), ("done", "todo")]:
        busy.include([Outside("feature:auth", FEATURE, "auth", column)])
        assert (busy.status("1"), busy.status("3")) == (column, waiting)
        assert busy.find("1") not in claims.available(busy)
    del busy.cards["feature:auth"]
    assert busy.status("1") == "doing"
    busy.do(claims.reopen, "1")
    assert busy.find("1") in claims.available(busy)


@pytest.mark.parametrize(("following", "left"), [("", "v1"), ("v2", "v2")])
def test_closing_a_sprint_carries_the_unfinished_forward(busy, following, left):
    for which in ("1", "4"):
        busy.do(editing.edit, which, milestone="v1")
    assert busy.do(editing.close_sprint, "v1", following)["text"] == "v1: 1 of 2 done"
    assert (busy.find("1").milestone, busy.find("4").milestone) == (left, "")


def test_mentions_are_read_as_people_type_them():
    text = "(@to:Ann-Lee), @to:bob@example.com. me@to:no @to:ann-lee!"
    assert mentions(text) == ["ann-lee", "bob@example.com"]
    assert all(map(ANN.is_named, ["ann", "@Ann-Lee", "ann@example.com"])) and not ANN.is_named("")


CARD = st.sampled_from("1234")
STEPS = st.one_of(
    st.tuples(st.just(claims.take_next)),
    st.tuples(st.sampled_from([claims.claim, claims.unclaim, claims.review, claims.reopen]), CARD),
    st.tuples(st.sampled_from([editing.archive, editing.restore, editing.unblock]), CARD),
    st.tuples(st.just(claims.close), CARD, st.just("Done")),
    st.tuples(st.just(claims.hand_off), CARD, st.just("Atlas"), st.just("Half")),
    st.tuples(st.just(editing.block), CARD, st.lists(CARD, max_size=2)),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(st.lists(st.tuples(st.sampled_from([ANN, TWIN, BOT]), STEPS), min_size=15, max_size=40))
def test_no_order_of_operations_takes_a_card_from_its_holder(steps):
    board = board_of(4)
    for actor, step in steps:
        before = contents(board)
        try:
            board.do(*step, by=actor)
        except FlowError:
            assert contents(board) == before
        for key, was in before[0].items():
            card = board.cards[key]
            if was.claim and not was.is_claimed_by(actor):
                assert card.claim == was.claim
            assert not card.claim or (card.state == "open" and not card.archived)
    assert Counter(card.num for card in board.cards.values()) == Counter([1, 2, 3, 4])
    # No circle was made, so everything can still be finished.
    for card in board.live():
        with suppress(Conflict):
            board.do(claims.unclaim, card.id, force=True)
        board.do(editing.edit, card.id, assignee="")
        if card.state == "review":
            board.do(claims.close, card.id, "Done")
    while claims.available(board):
        board.do(claims.close, board.do(claims.take_next)["card"], "Done")
    assert {board.column(card) for card in board.live()} <= {"done"}
