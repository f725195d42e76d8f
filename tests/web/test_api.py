from types import SimpleNamespace

import pytest

from flowplan.board import claims, editing
from flowplan.board.store import Store
from tests.support.sandbox import Sandbox, phase, plan_text, wait_until
from tests.web.conftest import TOKEN


def card(box, folder, bot="", human=""):
    return box.write(f".flowdeck/{folder}/TODO.md", f"# Card\n## BOT\n{bot}\n## HUMAN\n{human}\n")


def get(client, path):
    response = client.get(f"/api/{path}")
    assert response.status_code == 200, response.text
    return response.json()


def ended(client, response):
    assert response.status_code == 202, response.text
    path = f"runs/{response.json()['run']}"
    return wait_until(lambda: (run := get(client, path))["status"] != "running" and run)


@pytest.mark.usefixtures("inline")
def test_cards_have_states_and_come_in_pages(box, project, client):
    card(box, "idle", "- [ ] a", "- [ ] b")
    card(box, "bot/done", "- [x] a")
    card(box, "human/pending", "- [x] a", "- [ ] b")
    card(box, "human/done", "- [x] a", "- [x] b")
    card(box, "archived", "- [ ] a")
    Store(project).write(editing.archive, "archived")
    first = get(client, "cards?limit=3")
    rest = get(client, f"cards?limit=3&offset={first['next']}")
    cards = first["cards"] + rest["cards"] + get(client, "cards?state=archived")["cards"]
    assert (first["total"], rest["next"], len(cards)) == (4, None, 5)
    assert [one["state"] for one in cards] == [one["id"].replace("--", "-") for one in cards]
    shown = box.json("board", "show", "human--done")
    one = get(client, "cards/human--done")
    assert one.pop("state") == "human-done"
    assert one == {key: shown[key] for key in one}


def test_the_deck_is_masked_and_follows_no_link_to_a_hidden_file(box, client):
    box.write(".env", "API_KEY=hunter2hunter2hunter2\n")
    card(box, "a", "- [ ] Use hunter2hunter2hunter2")
    notes = box.write(".flowdeck/AGENT.md", "\ufeffBe brief.")
    deck = get(client, "deck")
    assert ("Use [masked]" in deck["raw"]["a"], deck["agent_context"]) == (True, "Be brief.")
    box.write(".gitignore", "ignored.md\n")
    for hidden in (box.outside / "private.md", box.root / "ignored.md"):
        box.write(hidden, "# Private.")
        for link in (notes, card(box, "b")):
            link.unlink()
            link.symlink_to(hidden)
        assert "Private." not in str(get(client, "deck")) + client.get("/api/cards/b").text
        (box.root / ".flowdeck/b/TODO.md").unlink()


@pytest.mark.parametrize("commit", [False, True])
def test_human_done_ticks_closes_and_commits_only_if_commits_are_on(box, project, client, commit):
    box.settings(commit=commit)
    file = card(box, "a", "- [x] a", "- [ ] b\n- [ ] c")
    box.commit()
    box.git("add", box.write("staged", ""))
    answer = client.post("/api/cards/a/human-done").json()
    assert (answer["state"], answer["status"], answer["warnings"]) == ("human-done", "done", [])
    assert "- [x] b\n- [x] c" in file.read_text()
    left = box.git("status", "--porcelain").splitlines()
    assert left == [" M .flowdeck/a/TODO.md"] * (not commit) + ["A  staged"]


def test_human_done_closes_a_card_in_review(project, client):
    store = Store(project)
    store.write(editing.create, "A task")
    store.write(claims.claim, "1")
    store.write(claims.review, "1")
    assert get(client, "cards/1")["state"] == "human-pending"
    answer = client.post("/api/cards/1/human-done").json()
    assert (answer["state"], answer["status"]) == ("human-done", "done")


def test_a_play_runs_once_and_can_be_cancelled(box, client):
    box.agent("sleep 600")
    card(box, "-a", "- [ ] Add a")
    started = client.post("/api/run", json={"card_id": "-a", "yes": True, "hint": "--help"})
    assert client.post("/api/run", json={"card_id": "-a"}).status_code == 409
    assert client.post("/api/cards/-a/human-done").status_code == 409
    wait_until(box.turns)
    assert get(client, "status")["active_card"] == "-a"
    assert client.post("/api/run/-a/cancel").status_code == 200
    assert ended(client, started)["code"] != 0
    assert get(client, "cards/-a")["state"] == "idle"
    assert client.post("/api/run/-a/cancel").status_code == 409


@pytest.mark.usefixtures("inline")
def test_a_plan_is_approved_only_as_it_was_shown(box, client):
    box.agent("touch a")
    box.plan(phase(1, "Add a", "true"))
    (stale,) = get(client, "features/demo")["asks"]
    box.plan(phase(1, "Add a", "test -f a"))
    approve = "/api/features/demo/approve"
    assert client.post(approve, json={"seen": stale["seen"]}).status_code == 409
    (ask,) = get(client, "features/demo")["asks"]
    assert ended(client, client.post(approve, json={"seen": ask["seen"]}))["code"] == 0
    assert get(client, "features/demo") == box.json("status", "demo") | {"asks": []}
    (listed,) = get(client, "features")["features"]
    assert (listed["feature"], listed["next"], listed["in_flight"]) == ("demo", "review-code", True)
    assert get(client, "runs?source=check")["runs"] == box.json("logs", "--source", "check")["runs"]


@pytest.mark.usefixtures("inline")
def test_sync_fetches_the_board_and_leaves_the_checkout(box, client, tmp_path):
    box.git("init", "-q", "--bare", remote := str(tmp_path / "remote"))
    box.git("remote", "add", "origin", remote)
    box.git("push", "-qu", "origin", "main")
    other = Sandbox(tmp_path, "other", clone_of=remote)
    other.run("board", "create", "--title", "Theirs")
    other.run("board", "share", "--yes")
    other.write("new", "")
    other.commit()
    other.git("push", "-q")
    assert get(client, "cards")["total"] == 0
    assert [one["title"] for one in client.post("/api/deck/sync").json()["cards"]] == ["Theirs"]
    assert not box.exists("new")


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "said"),
    [
        ("GET", "cards?limit=0", None, 400, "limit"),
        ("GET", "cards?stat=idle", None, 400, "stat"),
        ("GET", "cards/none", None, 404, "no card"),
        ("GET", "features/none", None, 404, "no such"),
        ("GET", "runs/" + "9" * 30, None, 404, "No run"),
        ("POST", "run", b"{", 400, "JSON"),
        ("POST", "run", b'\xef\xbb\xbf{"card_id": "none"}', 404, "no card"),
        ("POST", "turn", b'{"yes": "no"}', 400, "yes"),
        ("POST", "turn", b'{"hint": "\\u0000"}', 400, "hint"),
    ],
)
def test_bad_requests_get_an_error_and_a_code(client, method, path, body, status, said):
    response = client.request(method, f"/api/{path}", content=body)
    assert (response.status_code, response.json()["code"]) == (status, {400: 2, 404: 4}[status])
    assert said in response.json()["error"]


def test_generated_requests_get_the_answers_that_are_described(box, listening, monkeypatch):
    # What is launched answers no request, so it need not run.
    monkeypatch.setattr("flowplan.web.launching.run_command", lambda *_: SimpleNamespace(code=1))
    card(box, "a", "- [x] a", "- [ ] b")
    box.plan(phase(1, "Add a", "true"))
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    done = box.shell(
        [
            *("schemathesis", "run", f"{listening}/api/openapi.json", "--checks", checks),
            *("--header", f"Authorization: Bearer {TOKEN}", "--exclude-path", "/events"),
            *("--phases", "fuzzing", "--seed", "1", "--max-examples", "3"),
            *("--suppress-health-check", "all"),
        ],
        cwd=box.outside,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.usefixtures("inline")
def test_the_next_stage_of_a_plan_without_a_discovery_is_that_of_status(box, client):
    box.write("flow/plans/plan_demo_v1.md", plan_text(phase(1, "Add a", "test -f a")))
    box.agent("touch a")
    box.run("execute-plan", "demo", "--yes")
    (listed,), (told,) = get(client, "features")["features"], box.json("status")["features"]
    assert told.items() <= listed.items()
