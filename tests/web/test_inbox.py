import re

from flowplan.board import claims, decisions, editing, inbox
from flowplan.board.store import Store
from flowplan.project.layout import find_project
from tests.support.sandbox import Sandbox


def form_on(client, address="/inbox"):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', client.get(address).text))


def test_the_boards_questions_are_answered_in_place(box, project, client):
    assert client.get("/inbox/count").text == ""
    assert "Nothing waits" in client.get("/inbox").text
    agent = Store(project, "robin")
    (decision,) = agent.write(decisions.propose, "Use <b>Postgres</b>").cards
    agent.write(editing.create_all, [{"title": key, "key": key} for key in ("tidy", "unbegun")])
    agent.write(claims.claim, "tidy")
    agent.write(claims.review, "tidy")
    box.write(".flowdeck/keys/TODO.md", "# Keys\n\n## HUMAN\n- [ ] Which region?\n")
    assert [item.kind for item in inbox.items(project)] == ["decision", "human", "review"]
    assert client.get("/inbox/count").text == "3"
    assert "<b>" not in client.get("/inbox").text

    stale = form_on(client) | {"verdict": "approve"}
    agent.write(editing.rewrite, decision.id, lambda body: "And drop the old tables.", "edited", "")
    assert client.post("/inbox/verdict", data=stale).status_code == 409
    assert client.post("/inbox/verdict", data=form_on(client) | {"verdict": "approve"}).is_success
    assert client.post("/inbox/tick", data=form_on(client) | {"message": "Oslo"}).is_success
    assert "Oslo" in box.read(".flowdeck/keys/TODO.md")
    assert client.post("/inbox/verdict", data=form_on(client) | {"verdict": "approve"}).is_success
    assert client.get("/inbox/count").text == ""


def test_pulled_settings_are_confirmed_only_as_shown(box, tmp_path, client):
    box.settings(commands_test="make test", commands_lint="make lint")
    box.commit()
    clone = Sandbox(tmp_path, "clone", clone_of=str(box.root))
    client.app.app.state.project = find_project(clone.root)
    assert "make test" in client.get("/inbox").text
    stale = form_on(client)
    box.settings(commands_test="make other")
    box.commit()
    clone.git("pull", "-q")
    assert client.post("/inbox/settings", data=stale).status_code == 409
    assert client.post("/inbox/settings", data=form_on(client)).is_success
    assert client.get("/inbox/count").text == ""


def test_a_card_that_links_to_an_ignored_file_is_quoted_nowhere(box, client):
    box.write(".gitignore", "notes.md\n")
    text = "---\ndepends: Private\n---\n# Private\n## HUMAN\n- [ ] Private\n"
    (box.root / ".flowdeck/link").mkdir(parents=True)
    (box.root / ".flowdeck/link/TODO.md").symlink_to(box.write(".flowdeck/notes.md", text))
    assert "is a link" in client.get("/inbox").text
    for address in ("/inbox", "/board?card=link", "/search?q=priv", "/api/cards", "/api/deck"):
        assert "Private" not in client.get(address).text.replace("</mark>", ""), address
    assert "Private" not in client.post("/api/deck/sync").text
    assert client.post("/api/run", json={"card_id": "link"}).status_code == 403
    assert client.post("/api/cards/link/human-done").status_code == 403
    assert box.read(".flowdeck/notes.md") == text
