import html
import re
import time

import pytest

from flowplan.board import claims, decisions, editing, todo
from flowplan.board.sharing import share
from flowplan.board.store import Store
from flowplan.project.layout import find_project
from flowplan.shell.history import History
from tests.support.browser import serious_faults
from tests.support.sandbox import Sandbox, phase, wait_until

MARKUP = "<img src=x onerror=alert(1)>"
TODO = (
    "---\ndepends: none\n---\n# Refunds\n\n## BOT\n- [ ] Refund it\n  <verify>test -f a</verify>\n"
)


@pytest.fixture
def store(project, client):
    return Store(project)


@pytest.fixture
def post(client):
    def post(action, status=200, **fields):
        answer = client.post(f"/board/{action}", data=fields)
        assert answer.status_code == status, answer.text
        return answer.json().get("error") or answer.json()["message"]

    return post


def columns(client, **query):
    parts = client.get("/board", params=query).text.split('<section class="column"')[1:]
    names = r'<li class="card.*? data-name="(.*?)"'
    found = {re.search(r'data-column="(\w+)', part)[1]: re.findall(names, part) for part in parts}
    return {column: cards for column, cards in found.items() if cards}


def card(store, which):
    return store.read(fetch=False).board.find(which)


def test_a_card_goes_through_every_column(client, post, store):
    assert "No cards yet" in client.get("/board").text
    assert post("create", title="Hash tokens") == "Created #1."
    for to in ("doing", "blocked", "doing", "todo", "review", "todo", "blocked", "todo", "done"):
        assert post("move", card="1", to=to, text="Why") == f"Moved #1 to {to.title()}."
        assert columns(client) == {to: ["#1"]}
    kinds = [event["kind"] for event in store.index.events(card=card(store, "1").id)]
    assert kinds[:5] + kinds[-2:] == [
        *("created", "claimed", "blocked", "unblocked", "unclaimed"),
        *("claimed", "closed"),
    ]


def test_a_refused_move_says_why_and_writes_nothing(box, project, post, store):
    box.plan(phase(1, "Add a"))
    box.write(".flowdeck/asks/TODO.md", "## HUMAN\n- [ ] Which account?\n")
    store.write(editing.create_all, [{"key": key, "title": key} for key in ("theirs", "free")])
    store.write(editing.create, "Later", key="later", blocked_by=["theirs"])
    store.write(decisions.propose, "Use RS256")
    Store(project, "Atlas").write(claims.claim, "theirs")
    store.write(editing.set_limit, 1)
    tip = store.link.branch.tip()
    for which, to, status, why in (
        ("theirs", "todo", 409, "claimed by Atlas"),
        ("theirs", "done", 409, "claimed by Atlas"),
        ("free", "doing", 409, "WIP limit is 1"),
        ("later", "doing", 409, "blocked by #1"),
        ("later", "todo", 409, "waits for #1"),
        ("asks", "todo", 409, "waits for a person"),
        ("4", "done", 403, "is a decision"),
        ("demo", "blocked", 403, "is a feature"),
        ("free", "{0}", 400, "no column"),
        ("nothing", "done", 404, "no card"),
    ):
        assert why in post("move", status, card=which, to=to, text="Why")
    assert "meanwhile" in post("move", 409, card="theirs", to="review", seen="todo")
    assert "cannot be empty" in post("move", 400, card="free", to="blocked")
    assert "someone else must approve" in post("card", 403, card="4", do="approve")
    assert store.link.branch.tip() == tip
    assert post("card", card="4", do="reject", text="Too slow") == "Rejected #4."


def test_columns_are_windowed_and_filtered_and_follow_files_and_leases(
    box, client, store, monkeypatch
):
    cards = [{"key": f"c{n}", "title": f"Card {n}", "priority": f"P{n % 2}"} for n in range(400)]
    store.write(editing.create_all, cards)
    assert len(columns(client)["todo"]) == 15
    slid = columns(client, todo=9999)["todo"]
    assert (len(slid), slid[-1]) == (300, "#400")
    assert columns(client, q="CARD #39", priority="P0") == {
        "todo": ["#39", "#391", "#393", "#395", "#397", "#399"]
    }
    box.plan(phase(1, "Add a"))
    assert columns(client, q="demo") == {"todo": ["feature:demo"]}
    store.write(claims.claim, "1")
    assert columns(client, only="mine") == {"doing": ["#1"]}
    later = time.time() + claims.LEASE + 1
    monkeypatch.setattr("time.time", lambda: later)
    assert columns(client, only="mine") == {"todo": ["#1"]}


def test_an_edit_writes_only_what_was_retyped_and_never_over_anothers(client, post, store):
    store.write(editing.create, "Title", body="One\r\ntwo\n")
    form = client.get("/board?card=1&edit=1").text
    seen = dict(re.findall(r'name="(seen_\w+)" value="(\w+)"', form))
    store.write(editing.edit, "1", body="Theirs")
    post("edit", card="1", title="Mine", body="One\r\ntwo", **seen)
    assert (card(store, "1").title, card(store, "1").body) == ("Mine", "Theirs")
    assert "changed while you edited" in post("edit", 409, card="1", body="Mine", **seen)


@pytest.mark.usefixtures("inline")
def test_a_files_card_is_ticked_in_place_and_played_only_as_it_was_read(box, client, post, store):
    box.agent("touch a")
    box.write(".flowdeck/pay/TODO.md", TODO + "- [ ] Log it\n")
    box.commit()

    def approved():
        return re.search(r'"approved" value="(\w+)', client.get("/board?card=pay").text)[1]

    stale = approved()
    post(
        "check", card="pay", item=todo.parse(box.read(".flowdeck/pay/TODO.md")).items[1].key, done=1
    )
    assert box.read(".flowdeck/pay/TODO.md") == TODO + "- [x] Log it\n"
    assert "has changed" in post("play", 409, card="pay", approved=stale)
    # The command itself refuses too, so an edit just after the click is not approved.
    assert "changed since" in box.run("board", "play", "pay", "--seen", stale, "--yes", code=6)
    assert box.turns() == []
    post("play", card="pay", approved=approved())
    (run,) = History(store.project).find(source="web")
    wait_until(lambda: History(store.project).get(run.id).status != "running")
    assert box.exists("a") and columns(client) == {"done": ["pay"]}
    title = store.read().board.find("pay").title
    assert re.search(rf"<h1[^>]*>\s*{title}", client.get("/features/card.pay").text)


def test_markup_stays_text_and_secrets_and_ignored_files_stay_out(box, client, post, store):
    box.write(".gitignore", ".env\nprivate.md\n")
    box.write(".env", "API_TOKEN=k9Fq2LmZx81Rt7Vb\n")
    box.write("private.md", "# Nobody's business\n\nMore business\n")
    box.write(".flowdeck/pay/TODO.md", "# Pay\n\nUse k9Fq2LmZx81Rt7Vb\n")
    (box.root / ".flowdeck/link").mkdir()
    (box.root / ".flowdeck/link/TODO.md").symlink_to("../../private.md")
    post("create", title=MARKUP, body=f"{MARKUP}\n- [ ] {MARKUP}", area=MARKUP, assignee=MARKUP)
    post("card", card="1", do="comment", text=MARKUP)
    store.write(editing.link, "1", {"pr": "javascript:alert(1)"})
    store.write(decisions.propose, "Keep it?", parent="link")
    for query in ("card=1", "card=1&edit=1", "card=pay", "card=link", "card=2"):
        page = client.get(f"/board?{query}").text
        assert html.escape(MARKUP) in page and 'id="drawer"' in page
        assert not re.search('<img src=x|href="javascript|k9Fq2|business', page)


def test_a_view_never_asks_the_remote_and_a_sync_does(box, client, post, store, tmp_path):
    box.git("clone", "-q", "--bare", ".", remote := tmp_path / "remote.git")
    box.git("remote", "add", "origin", remote)
    share(store, lambda question: None)
    other = Store(find_project(Sandbox(tmp_path, "other", clone_of=remote).root))
    other.write(editing.create, "Theirs")
    store.link.mark_shared(1.0)
    assert columns(client) == {}
    assert post("sync", routine=1) == ""
    assert columns(client) == {"todo": ["#1"]} and "Synced just now" in client.get("/board").text
    remote.rename(tmp_path / "gone")
    assert "Offline" in post("sync", 409)
    assert "queued" in post("card", card="1", do="comment", text="Later")


def test_moving_cards_in_a_browser(box, page):
    from playwright.sync_api import expect

    def tile(column, title):
        return page.locator(f"#column-{column} .card", has_text=title)

    page.goto("/board")
    page.get_by_role("button", name="New card").click()
    page.keyboard.type("Hash tokens\n")
    tile("todo", "Hash").drag_to(page.locator("#column-doing"))
    expect(page.locator("#toasts")).to_contain_text("Moved #1 to Doing.")

    page.evaluate("window.stayed = true")
    box.run("board", "create", "Rotate keys", "--blocked-by", "1")
    tile("blocked", "Rotate").drag_to(page.locator("#column-doing"))
    expect(page.locator("#toasts")).to_contain_text("#2 is blocked by #1")
    expect(tile("blocked", "Rotate")).to_be_visible()

    page.get_by_role("button", name="Move #1").focus()
    for key in ("Enter", "ArrowRight", "ArrowRight", "ArrowRight", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("Replaced MD5\n")
    expect(tile("todo", "Rotate")).to_be_visible()
    expect(tile("done", "Hash").get_by_role("button")).to_be_focused()
    assert box.json("board", "show", "1")["summary"] == "Replaced MD5"

    tile("todo", "Rotate").click()
    page.get_by_label("Comment", exact=True).fill("Half a thou")
    page.locator("#drawer-title").click()
    box.run("board", "append", "2", "Write the script")
    page.get_by_role("checkbox", name="Write the script").click()
    expect(page.get_by_role("checkbox", name="Write the script")).to_be_checked()
    page.get_by_role("button", name="Comment").click()
    expect(page.locator(".timeline")).to_contain_text("Half a thou")
    assert serious_faults(page) == []
    page.keyboard.press("Escape")
    expect(page.locator("#drawer")).to_have_count(0)

    tile("done", "Hash").hover()
    page.mouse.down()
    page.locator("#column-todo").hover()
    with page.expect_response("**/board"):
        box.run("board", "create", "Made during the drag")
    page.locator("#column-todo h2").hover()
    expect(tile("todo", "during")).to_have_count(0)
    page.mouse.up()
    expect(tile("todo", "during")).to_be_visible()
    expect(page.locator("#toasts")).to_contain_text("Moved #1 to Todo.")
    assert page.evaluate("window.stayed")


def test_a_large_deck_is_searched_again_once_the_watcher_has_seen_a_change(
    box, client, monkeypatch
):
    monkeypatch.setattr("flowplan.board.overview.LARGE_DECK", 1)
    box.write(".flowdeck/pay/TODO.md", "## BOT\n- [ ] Refund it\n")
    assert columns(client) == {"todo": ["pay"]}
    box.write(".flowdeck/pay/TODO.md", "## BOT\n- [x] Refund it\n")
    wait_until(lambda: columns(client) == {"done": ["pay"]})
    assert ".flowdeck/pay" in client.get("/search?q=refund").text
    box.write(".flowdeck/pay/TODO.md", "## BOT\n- [x] Charge it\n")
    wait_until(lambda: ".flowdeck/pay" in client.get("/search?q=charge").text)
    box.write(".flowdeck/ship/TODO.md", "## BOT\n- [ ] Send it\n")
    wait_until(lambda: columns(client) == {"todo": ["ship"], "done": ["pay"]})
    (box.root / ".flowdeck/pay").rename(box.root / ".flowdeck/lock")
    wait_until(lambda: columns(client) == {"todo": ["ship"], "done": ["lock"]})


def test_a_feature_in_blocked_says_why(box, client):
    box.plan(phase(1, "Add a", "test -f a"))
    box.agent("exit 1")
    box.run("execute-plan", "--yes", code=1)
    assert columns(client) == {"blocked": ["feature:demo"]}
    assert "Phase 1 failed" in client.get("/board").text
    assert "Phase 1 failed" in box.run("board", "show", "feature:demo")
