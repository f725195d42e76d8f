import os

import pytest

from flowplan.board import claims, deck, deck_cache, editing, todo
from flowplan.project.errors import BadInput

OPEN = "## BOT\n- [ ] Do it\n"


@pytest.fixture
def write(box):
    return lambda folder, text=OPEN: box.write(f".flowdeck/{folder}/TODO.md", text)


def found(project):
    return {card.id: card for card in deck.cards(project)[0]}


def test_which_files_are_cards(box, project, write):
    box.write(".flowdeck/.flowdeckignore", "\ufeff# Ours\r\ndist/\r\nold-*\r\n/pay/later\r\n")
    skipped = ["_prints/a", ".other/a", "templates", "pay/dist/a", "old-1", "pay/later", "pay/_x"]
    cards = ["pay", "pay/templates", "later", "a b (ü)", "distant"]
    for folder in (*skipped, *cards, "."):
        write(folder)
    assert set(found(project)) == {folder.replace("/", "--") for folder in cards} | {"flowdeck"}
    assert [name for name in skipped + cards if deck.is_card_folder(project, name)] == cards


def test_columns(project, write):
    write("todo", f"{OPEN}## HUMAN\n- [ ] Why?\n")
    write("blocked", "## BOT\n- [x] Do it\n## HUMAN\n- [ ] Why?\n")
    write("done", "## BOT\n- [x] Do it\n## ACTIONS\n- [ ] Publish\n")
    assert [card.column for card in found(project).values()] == ["blocked", "done", "todo"]


def test_a_card_that_cannot_be_read_is_named_and_spoils_no_other(box, project, write):
    write("good")
    write("latin", "é".encode("latin-1"))
    write("wide", OPEN.encode("utf-16-le"))
    write("new\nline")
    write("hidden", "## BOT\n- [x] Done\n```\n- [ ] More\n")
    write("headless", "BOT:\n- [ ] Do it\n")
    (box.root / ".flowdeck" / "pipe").mkdir()
    os.mkfifo(box.root / ".flowdeck" / "pipe" / "TODO.md")
    cards, problems = deck.cards(project)
    assert [card.id for card in cards if card.column != "blocked"] == ["good"]
    for name in ("latin", "wide", "line", "hidden", "headless", "pipe"):
        assert any(name in problem for problem in problems), name


def test_links_lead_neither_out_nor_to_other_kinds_of_file(box, project, write):
    (box.outside / "TODO.md").write_text(OPEN)
    targets = {"out": box.outside / "TODO.md", "env": box.write(".env", "A=b")}
    for name, target in (targets | {"in": box.write("docs/work.md", OPEN)}).items():
        (path := write(name)).unlink()
        path.symlink_to(target)
    (box.root / ".flowdeck" / "folder").symlink_to(box.outside)
    cards, problems = deck.cards(project)
    assert ([card.id for card in cards], len(problems)) == (["in"], 3)
    with pytest.raises(BadInput, match="out of the checkout"):
        deck.change(project, ".flowdeck/folder/TODO.md", str.upper)


def test_depends_finds_the_nearest_and_says_what_it_cannot(store, write):
    store.write(editing.create, "On the board", key="key")
    for folder in ("api", "pay/api", "far/away/db", "old", "two words"):
        write(folder)
    store.write(editing.archive, "old")
    write("pay/ui", f"depends: api, DB, #1, two words, old ghost\n{OPEN}")
    write("hen", f"depends: egg\n{OPEN}")
    write("egg", f"depends: .flowdeck/hen/TODO.md\n{OPEN}")
    view = store.read()
    wanted = ("pay--api", "far--away--db", "key", "two words", "old")
    assert view.board.cards["pay--ui"].outside.depends == wanted
    archived, unknown, circle = view.notices
    assert "old, which is archived" in archived and "ghost, which is no card" in unknown
    assert "hen → egg" in circle


def test_ids_that_clash_are_reported(store, write):
    store.write(editing.create, "On the board", key="taken")
    for folder in ("a/b", "a--b", "taken"):
        write(folder)
    view = store.read()
    assert view.board.cards["taken"].title == "On the board"
    assert [notice.split()[0] for notice in view.notices] == [
        ".flowdeck/a/b/TODO.md",
        ".flowdeck/taken/TODO.md",
    ]


def test_subprojects_keep_their_cards_apart(box, store_in):
    for name in ("web", "api"):
        box.write(f"{name}/flow/.flowconfig", "")
        box.write(f"{name}/.flowdeck/start/TODO.md", OPEN)
    taken = [store_in(box.root / name).write(claims.take_next).cards[0] for name in ("web", "api")]
    assert [card.id for card in taken] == ["web:start", "api:start"]
    assert store_in(box.root / "web").read().board.find("start").id == "web:start"


def test_the_cache_spares_reading_and_is_never_stale(project, write, monkeypatch):
    monkeypatch.setattr(deck_cache, "SETTLING", -1)
    path = write("a")
    before, status = found(project), path.stat()
    with monkeypatch.context() as patch:
        patch.delattr(todo, "parse")
        assert found(project) == before
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_text(OPEN.replace("[ ]", "[x]"))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert found(project)["a"].column == "done"
    next(project.git_common.glob("flowplan/board/deck-*")).write_bytes(b"\xff")
    assert found(project)["a"].column == "done"


def test_two_saves_within_one_tick_of_the_clock_are_both_seen(project, write, monkeypatch):
    monkeypatch.setattr(deck_cache, "SETTLING", 3600)
    monkeypatch.setattr(deck_cache, "_stamp", lambda status: "alike")
    for title in ("One", "Two"):
        write("a", f"# {title}\n")
        assert found(project)["a"].title == title


def test_an_edit_makes_no_card_younger(box, project, write):
    write("committed")
    box.git("add", "-A")
    box.git("commit", "-qm", "Add a card", "--date=@1000000000")
    os.utime(write("new"), (1_500_000_000, 1_500_000_000))
    ages = {"committed": 1_000_000_000, "new": 1_500_000_000}
    for _ in range(2):
        assert {key: card.created for key, card in found(project).items()} == ages
        for folder in ages:
            write(folder, f"{OPEN}- [ ] More\n")


def test_a_card_is_local_only_until_it_is_pushed(box, project, remote, write):
    sources = [f".flowdeck/{name}/TODO.md" for name in ("ä", "b")]
    write("ä")
    box.commit()
    assert deck.local_only(project, [sources[0], "feature", ""]) == {sources[0]}
    box.git("push", "-q", "origin", "main")
    write("b")
    box.commit()
    assert deck.local_only(project, sources) == {sources[1]}
    box.git("remote", "remove", "origin")
    assert deck.local_only(project, sources) == set()


@pytest.mark.parametrize("moment", ["during the edit", "during the write"])
def test_a_persons_save_is_kept(project, write, monkeypatch, moment):
    path, saves = write("a", f"\ufeff{OPEN}"), [f"\ufeff{OPEN}- [ ] Mine\n"]
    real = deck.write_atomic

    def save(now):
        if now == moment and saves:
            path.write_text(saves.pop())

    def edit(text):
        save("during the edit")
        return todo.tick(text, todo.parse(text).items[0].key)

    monkeypatch.setattr(deck, "write_atomic", lambda *args: save("during the write") or real(*args))
    deck.change(project, ".flowdeck/a/TODO.md", edit)
    assert path.read_text() == "\ufeff## BOT\n- [x] Do it\n- [ ] Mine\n"
