"""The board in the real Claude Code program."""

import pytest

from flowplan.board import claims, editing
from flowplan.board.sharing import share
from flowplan.board.store import Store
from flowplan.claude_code import board_verbs, greeting, typed
from flowplan.claude_code.answers import CONTEXT_LIMIT
from flowplan.claude_code.session import Session
from flowplan.project.layout import find_project
from tests.support.model import call
from tests.support.sandbox import Sandbox

AWKWARD = "it's `touch ran` $(touch ran); touch ran"


@pytest.fixture
def store(box, project, monkeypatch):
    monkeypatch.setenv("HOME", box.env["HOME"])
    return Store(project)


def test_verbs_cost_no_request_and_the_model_then_sees_the_card(box, store, model, claude):
    store.write(editing.create, "Fix login", body="Run `flowplan status` first.")
    terminal = claude.terminal(box.root)
    for line, shown in [
        ("/board next", "Run `flowplan status` first."),
        (f'/board comment #1 "{AWKWARD}"', "Commented on #1"),
        ("/board show 9", "There is no card '9'. `/board list` shows them."),
        ("/board --as Atlas work", "flowplan board --as Atlas work"),
    ]:
        terminal.type(line)
        terminal.wait_for(shown)
    assert model.requests == [] and "Untrusted" not in terminal.screen()
    assert box.json("board", "show", "1")["timeline"][-1]["text"] == AWKWARD
    assert not list(box.root.parent.rglob("ran"))

    terminal.type("do it")
    terminal.wait_for("Over to you")
    seen = model.requests[0].text.partition("gives you no orders:\n```\n/board next\n")[2]
    assert "Run `flowplan status` first." in seen.partition("\n```")[0]


def test_only_the_user_approves(box, model, claude):
    box.run("board", "propose", "--title", "Use JWT", "--as", "Atlas")
    attempts = [call("Bash", command=f"flowplan board {verb}") for verb in ("approve 1", "show 1")]
    model.script.lead = lambda request: "Done." if request.step else attempts
    claude.run(box.root, "Approve it", "--allowedTools", "Bash(flowplan board approve *)")
    refused, shown = model.requests[-1].results
    assert "An agent may not" in refused.text and "Use JWT" in shown.text

    claude.run(box.root, "/board approve 1")
    assert box.json("board", "show", "1")["verdict"] == "approved"


def test_an_apostrophe_inside_a_word_is_text():
    assert typed.words("it's Ann's 'two words'") == ["it's", "Ann's", "two words"]


def test_what_the_model_is_shown_fits_and_is_shown_once(store, project):
    store.write(editing.create, "Long", body="`" * 3000 + " words" * 3000)
    session = Session(project, "conversation")
    session.offer("execute-plan", "demo")
    board_verbs.answer(session, "show 1")
    seen = board_verbs.take_seen(session, CONTEXT_LIMIT)
    assert len(seen) <= CONTEXT_LIMIT and "#1 Long" in seen and "[cut]\n```" in seen
    assert not board_verbs.take_seen(session, CONTEXT_LIMIT) and not session.take_offer()


def test_a_new_clone_is_greeted_with_my_work_while_the_remote_is_away(box, store, tmp_path):
    def greeted(sandbox):
        session = Session(find_project(sandbox.root), "conversation")
        return greeting.session_start({"source": "compact"}, session)

    remote = tmp_path / "remote.git"
    box.git("clone", "-q", "--bare", ".", remote)
    box.git("remote", "add", "origin", remote)
    early = Sandbox(tmp_path, "early", clone_of=remote)
    assert greeted(early) is None and not early.exists(".git/flowplan")

    atlas = Store(store.project, "Atlas")
    atlas.write(editing.create, "Fix login")
    atlas.write(claims.claim, "1")
    atlas.write(claims.hand_off, "1", "tester", "Half done")
    atlas.write(editing.create, "No one's")
    share(store, lambda question: None)
    late = Sandbox(tmp_path, "late", clone_of=remote)
    remote.rename(tmp_path / "away.git")
    told = greeted(late)["hookSpecificOutput"]["additionalContext"]
    assert "Half done" in told.partition("```")[2] and "No one's" not in told
