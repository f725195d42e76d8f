import pytest

from flowplan.board import claims, editing
from flowplan.project.errors import Conflict, ServiceDown


def titles(store):
    return {card.num: card.title for card in store.read().board.live()}


def test_two_clones_with_one_identity_never_hold_one_card(pair):
    here, there = pair
    here.write(editing.create, "Only one")
    assert there.write(claims.take_next).cards[0].title == "Only one"
    with pytest.raises(Conflict, match="from another checkout"):
        here.write(claims.claim, "#1")
    with pytest.raises(Conflict):
        here.write(claims.close, "#1", "Not mine")


def test_offline_a_comment_queues_and_a_claim_is_refused(pair, remote):
    here, there = pair
    here.write(editing.create, "First")
    away = remote.rename(remote.with_name("away"))
    assert here.write(editing.comment, "#1", "Later, @to:sam").queued
    assert here.write(editing.create, "Second").cards[0].num == 0
    with pytest.raises(ServiceDown):
        here.write(claims.claim, "#1")
    view = here.read()
    assert (view.offline, view.queued, len(view.board.cards)) == (True, 2, 2)
    away.rename(remote)
    there.write(editing.create, "Meanwhile")
    assert titles(here) == titles(there) == {1: "First", 2: "Meanwhile", 3: "Second"}
    assert [event["to"] for event in there.index.events(naming=True)] == [["sam"]]
