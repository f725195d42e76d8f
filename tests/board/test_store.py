import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.board_drain import drain
from flowplan.board import claims, editing, formats
from flowplan.board import store as store_module
from flowplan.board.link import REF
from flowplan.board.sharing import share
from flowplan.git.data_branch import DataBranch
from flowplan.project.errors import BadInput, Conflict, Refused, ServiceDown
from tests.support.sandbox import Sandbox

SECRET = "s3cr3t-Of-the-db"


def titles(store):
    return {card.num: card.title for card in store.read().board.live()}


def by_hand(store, path, change):
    branch = store.link.branch
    tip = branch.tip()
    content = change(branch.read(tip, [path]).get(path, b""))
    branch.move(branch.commit(tip, {path: content}, "By hand", "A <a@example.com>"), tip)


def around_push(monkeypatch, before=lambda: None, after=lambda: None):
    """Just the next push. What `after` returns stands for its reply."""
    real = DataBranch.push

    def push(*args):
        monkeypatch.setattr(DataBranch, "push", real)
        before()
        reply = real(*args)
        return after() or reply

    monkeypatch.setattr(DataBranch, "push", push)


def test_two_clones_with_one_identity_never_hold_one_card(pair, monkeypatch):
    here, there = pair
    here.write(editing.create, "First")
    here.write(editing.create, "Second")
    around_push(monkeypatch, before=lambda: there.write(claims.take_next))
    assert here.write(claims.take_next).cards[0].title == "Second"
    with pytest.raises(Conflict, match="from another checkout"):
        here.write(claims.claim, "#1")
    with pytest.raises(Conflict):
        here.write(claims.close, "#1", "Not mine")


def test_clones_drain_a_board_through_kills_and_an_outage(tmp_path):
    workers, _, faults = drain(tmp_path, clones=2, cards=3, kills=0.2, away=0.1, seed=1)
    assert not any(faults.values()), faults
    assert any(worker.acknowledged for worker in workers)


def test_worktrees_share_the_board_but_not_a_seat(box, store, store_in, tmp_path):
    store.write(editing.create_all, [{"key": key, "title": key} for key in "abcd"])
    box.git("worktree", "add", "-q", tmp_path / "tree")
    stores = [store_in(folder) for folder in (box.root, tmp_path / "tree") * 2]
    with ThreadPoolExecutor() as pool:
        taken = list(pool.map(lambda one: one.write(claims.take_next).cards[0], stores))
    assert sorted(card.id for card in taken) == list("abcd")
    assert len({card.claim["seat"] for card in taken}) == 2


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
    queued = here.outbox.path.read_bytes()
    here.read()
    here.outbox.path.write_bytes(queued)  # As a kill just after the push leaves it.
    assert titles(here) == titles(there) == {1: "First", 2: "Meanwhile", 3: "Second"}
    assert [event["to"] for event in there.index.events(naming=True)] == [["sam"]]
    assert not here.outbox.waiting()


def test_a_push_whose_reply_is_lost_counts_once(pair, remote, monkeypatch):
    here, there = pair
    here.write(editing.create_all, [{"key": key, "title": key} for key in "ab"])
    around_push(monkeypatch, after=lambda: ServiceDown("No answer."))
    assert here.write(claims.take_next).cards[0].id == "a"
    assert not there.read().board.cards["b"].claim

    def leave():
        remote.rename(remote.with_name("away"))
        return ServiceDown("No answer.")

    around_push(monkeypatch, after=leave)
    assert here.write(editing.comment, "a", "Once").queued
    remote.with_name("away").rename(remote)
    assert here.read().queued == 0
    assert [event["kind"] for event in here.index.events(card="a")].count("commented") == 1
    around_push(monkeypatch, after=leave)
    with pytest.raises(ServiceDown, match="may have arrived"):
        here.write(claims.take_next)


def test_a_read_gives_up_on_a_silent_remote_and_on_a_writer(box, pair, store_in, monkeypatch):
    pair[0].write(editing.create, "First")
    with pair[0].lock():
        view = store_in(box.root).read(fetch=False)
        assert (len(view.board.cards), view.offline, view.notices) == (1, False, [])
        monkeypatch.setattr(store_module, "READ_PATIENCE", 0.2)
        assert "still writing" in store_in(box.root).read().notices[0]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        box.git("remote", "set-url", "origin", f"git://127.0.0.1:{silent.getsockname()[1]}/x")
        view = store_in(box.root).read()
    assert (len(view.board.cards), view.offline) == (1, True)


def test_a_refused_push_is_reported_and_leaves_nothing(pair, remote):
    hook = remote / "hooks" / "pre-receive"
    hook.write_text("#!/bin/sh\necho Pull requests only >&2\nexit 1\n")
    hook.chmod(0o755)
    with pytest.raises(Refused, match="Pull requests only"):
        pair[0].write(editing.create, "First")
    assert titles(pair[0]) == {}


def test_secrets_reach_neither_the_branch_nor_the_queue(box, pair, remote, store_in):
    here = pair[0]
    here.write(editing.create, "Before there was a secret", key="a")
    box.write(".env", f"DB_PASSWORD={SECRET}\n")
    box.write(".flowdeck/db/TODO.md", f"# Change {SECRET}\n## BOT\n- [ ] Do it\n")
    here.write(claims.claim, "db")
    here.write(editing.rewrite, "a", lambda body: SECRET, "appended", "")
    assert box.git("log", "-p", "flowplan/board", cwd=remote).count("[masked]") == 2
    remote.rename(remote.with_name("away"))
    assert here.write(editing.comment, "a", f"Try {SECRET}").queued
    assert not any(SECRET.encode() in path.read_bytes() for path in here.folder.iterdir())


def test_a_teammates_text_is_not_masked_by_my_env_file(box, pair):
    pair[1].write(editing.create, "See shop.example.org", body="At shop.example.org\n")
    box.write(".env", "HOST=shop.example.org\n")
    card = pair[0].write(claims.take_next).cards[0]
    assert (card.title, card.body) == ("See shop.example.org", "At shop.example.org\n")


def test_a_killed_gits_lock_files_are_cleared(box, pair):
    pair[1].write(editing.create, "First")
    for ref in (REF, f"{REF}-fetched"):
        os.utime(box.write(f".git/{ref}.lock", ""), (0, 0))
    assert titles(pair[0]) == {1: "First"}


def test_what_a_later_flowplan_added_is_kept(store):
    store.write(editing.create, "First", key="a")
    store.write(claims.claim, "a")
    path = formats.card_path("a")
    by_hand(store, path, lambda old: old.replace(b"claim: {", b'size: [3]\nclaim: {"host": "h", '))
    by_hand(store, formats.SETTINGS, lambda old: old.replace(b"{", b'{"name": "Ours", '))
    store.write(editing.comment, "a", "Still here")
    files = store.link.branch.read(REF, [path, formats.SETTINGS])
    assert b"size: [3]\n" in files[path] and b'"host": "h"' in files[path]
    assert json.loads(files[formats.SETTINGS])["name"] == "Ours"
    by_hand(store, formats.SETTINGS, lambda old: b'{"v": 2}')
    for attempt in (store.read, lambda: store.write(editing.create, "Second")):
        with pytest.raises(BadInput, match="newer flowplan"):
            attempt()


def test_a_queued_write_that_cannot_be_applied_stays_whole(pair):
    here = pair[0]
    cards = [{"key": "a", "title": "A"}, {"key": "b", "title": "B", "blocked_by": ["gone"]}]
    entry = {"v": 1, "actor": here.actor, "at": 1, "args": [cards], "facts": {}}
    lines = [entry | {"op": "1", "do": "create_all"}, entry | {"op": "2", "do": "teleport"}]
    here.outbox.path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    here.write(editing.create, "Other")
    view = here.read()
    assert (len(view.board.cards), view.queued, len(view.notices)) == (1, 2, 2)


@pytest.mark.parametrize("damage", [b"\xff", b"", b'---\nid: "a"\ntitle: "A"\ndue: "soon"\n---\n'])
def test_a_damaged_card_is_named_and_never_overwritten(store, damage):
    store.write(editing.create_all, [{"key": key, "title": key} for key in "ab"])
    by_hand(store, formats.card_path("a"), lambda old: damage)
    by_hand(store, formats.timeline_path("b"), lambda old: old + b"<<<<<<< HEAD")
    with pytest.raises(Conflict, match="damaged"):
        store.write(editing.create, "Again", key="a")
    store.write(editing.comment, "b", "Fine")
    view = store.read()
    assert (list(view.board.cards), len(view.notices)) == (["b"], 2)
    assert [event["kind"] for event in store.index.events(card="b")] == ["created", "commented"]


def test_a_damaged_cache_is_made_again(store):
    store.write(editing.create, "First")
    for damage in (lambda old: b"junk" * 999, lambda old: old.replace(b'"title"', b"'title'")):
        store.read()
        store.index.path.write_bytes(damage(store.index.path.read_bytes()))
        assert len(store.index.events()) == 1
        assert titles(store) == {1: "First"}


def test_reading_no_board_starts_none(box, store):
    assert not store.read().board.cards
    assert {path.name for path in store.folder.iterdir()} == {"clone.json", "lock"}
    assert "flowplan" not in box.git("for-each-ref")


def test_sha256_with_no_commit_no_identity_and_any_text(tmp_path, box, store_in):
    (box.outside / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    for name, bare in (("new", []), ("new.git", ["--bare"])):
        box.git("init", "-q", "--object-format=sha256", *bare, tmp_path / name)
    box.git("remote", "add", "origin", tmp_path / "new.git", cwd=tmp_path / "new")
    store, body = store_in(tmp_path / "new", "Zoë"), "---\r\n日本語\u2028\n---\n\n"
    store.write(editing.create, "Größe 🙂", key='ü/"x"', body=body)
    share(store, lambda question: None)
    store.write(claims.take_next)
    other = Sandbox(tmp_path, "other", clone_of=tmp_path / "new.git")
    card = store_in(other.root).read().board.cards['ü/"x"']
    assert (card.title, card.body, card.claim["actor"]) == ("Größe 🙂", body, "Zoë")
    with pytest.raises(BadInput, match="UTF-8"):
        store.write(editing.create, "\ud800")
