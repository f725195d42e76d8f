import pytest

from flowplan.board import claims, editing
from flowplan.board.sharing import share
from flowplan.project.errors import BadInput, Conflict, Refused, ServiceDown
from tests.board.test_store import around_push, titles

BRANCH = "flowplan/board"


def agree(question):
    pass


def decline(question):
    raise Refused(question)


def test_nothing_leaves_before_share(box, remote, store):
    store.write(editing.create, "Private")
    box.git("push", "-q", "--all", "origin")
    with pytest.raises(Refused, match="1 card,"):
        share(store, decline)
    store.write(editing.comment, "#1", "Still private")
    assert "flowplan" not in box.git("for-each-ref", cwd=remote)
    assert not store.read().shared


@pytest.mark.parametrize(
    "options",
    [["--depth=1"], ["--depth=1", "--no-single-branch"], ["--filter=blob:none"]],
    ids=["single branch", "shallow", "partial"],
)
def test_any_clone_joins_by_itself(box, remote, store, store_in, tmp_path, options):
    store.write(editing.create, "First")
    share(store, agree)
    store.write(editing.create, "Second")
    box.git("config", "uploadpack.allowFilter", "true", cwd=remote)
    box.git("clone", "-q", *options, remote.as_uri(), tmp_path / "other")
    other = store_in(tmp_path / "other")
    other.write(editing.create, "Third")
    for title in ("Fourth", "Fifth"):
        store.write(editing.create, title)
    box.git("fetch", "-q", *options[:1], "origin", BRANCH, cwd=tmp_path / "other")
    view = other.read()
    assert (view.notices, len(view.board.cards)) == ([], 5)


def test_a_clone_made_before_share_joins(store, clone, store_in):
    early = store_in(clone("early").root)
    assert not early.read().shared
    share(store, agree)
    early.write(editing.create, "First")
    assert titles(store) == {1: "First"}


def test_a_clone_that_knows_of_a_board_starts_no_rival_offline(pair, remote, clone, store_in):
    pair[0].write(editing.create, "First")
    late = store_in(clone("late").root)
    away = remote.rename(remote.with_name("away"))
    assert late.write(editing.create, "Second").queued
    with pytest.raises(ServiceDown):
        late.write(claims.take_next)
    away.rename(remote)
    assert titles(late) == titles(pair[0]) == {1: "First", 2: "Second"}


def test_two_first_shares_at_once_are_merged(box, store, clone, store_in, monkeypatch):
    box.write(".flowdeck/both/TODO.md", "# Both\n## BOT\n- [ ] Do it\n")
    box.commit()
    box.git("push", "-q", "origin", "main")
    other = store_in(clone("other").root, "Sam")
    other.write(editing.create, "Theirs")
    other.write(claims.claim, "both")
    store.write(editing.create, "Mine")
    store.write(editing.comment, "#1", "Said before")
    store.write(editing.edit, "both", priority="P0")
    store.write(claims.claim, "both")
    store.write(editing.set_limit, 5)
    around_push(monkeypatch, before=lambda: share(other, agree))
    assert share(store, agree).notices == ["Sam has both, so your claim has ended."]
    assert titles(store) == titles(other) == {1: "Theirs", 0: "Both", 2: "Mine"}
    board = other.read().board
    both = board.cards["both"]
    assert (both.claim["actor"], both.priority, board.settings["wip"]) == ("Sam", "P0", 5)
    assert other.index.events(card=board.find("#2").id)[-1]["text"] == "Said before"


def test_a_local_board_is_not_published_by_someone_elses_share(box, store, clone, store_in):
    store.write(editing.create, "Private")
    other = store_in(clone("other").root)
    share(other, agree)
    box.git("fetch", "-q")
    assert "merges them" in store.write(editing.create, "Also").board.warnings[0]
    assert titles(other) == {}


def test_what_was_taken_off_the_board_does_not_come_back(box, pair, remote, monkeypatch):
    here = pair[0]
    here.write(editing.create, "Kept")
    here.write(editing.create, "Regretted")
    rewind = ("update-ref", f"refs/heads/{BRANCH}", f"{BRANCH}~")
    around_push(monkeypatch, before=lambda: box.git(*rewind, cwd=remote))
    with pytest.raises(Conflict, match="rewritten"):
        here.write(editing.create, "Meanwhile")
    assert "rewritten" in here.read().notices[0]
    with pytest.raises(Refused, match="rewritten"):
        share(here, decline)
    share(here, agree)
    here.write(editing.create, "Later")
    assert titles(here) == titles(pair[1]) == {1: "Kept", 2: "Later"}
    assert box.git("for-each-ref", "refs/flowplan/boards")


def test_a_deleted_board_comes_back_only_when_asked(box, pair, remote):
    here = pair[0]
    here.write(editing.create, "First")
    box.git("branch", "-D", BRANCH, cwd=remote)
    with pytest.raises(Conflict, match="deleted"):
        here.write(editing.comment, "#1", "Hello")
    assert titles(here) == {1: "First"}
    share(here, agree)
    assert titles(pair[1]) == {1: "First"}


def test_a_checkout_of_the_branch_is_left_alone(box, pair):
    box.git("switch", "-qc", BRANCH, f"origin/{BRANCH}")
    head = box.git("rev-parse", "HEAD")
    pair[0].write(editing.create, "First")
    assert (box.git("rev-parse", "HEAD"), box.git("status", "--porcelain")) == (head, "")


def test_other_branches_in_the_way(box, remote, store, store_in):
    box.git("branch", "flowplan")
    store.write(editing.create, "First")
    box.git("push", "-q", "origin", "flowplan")
    with pytest.raises(Conflict, match="board_branch=NAME"):
        share(store, agree)
    box.settings(board_branch="main")
    with pytest.raises(BadInput, match="not a board"):
        share(store_in(box.root), agree)
    box.settings(board_branch="cards")
    share(store_in(box.root), agree)
    box.settings(board_branch="elsewhere")  # Once shared, no setting redirects it.
    store_in(box.root).write(editing.create, "Second")
    assert box.git("rev-list", "--count", "cards", cwd=remote) == "2"


def test_the_board_is_read_from_where_it_is_pushed(box, remote, store_in, tmp_path):
    box.git("init", "-q", "--bare", tmp_path / "fork.git")
    box.git("remote", "set-url", "--push", "origin", tmp_path / "fork.git")
    store = store_in(box.root)
    share(store, agree)
    store.write(editing.create, "First")
    assert store.read().notices == []
