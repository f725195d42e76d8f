"""Runs that stop on a conflict, settled through the page's own form."""

import html
import re

import pytest

from flowplan.executor import conflicts, ownership
from flowplan.executor.run import Run
from flowplan.web.pages import conflicts as pages
from tests.executor.test_merging import after, together
from tests.support.browser import serious_faults
from tests.support.sandbox import phase

LINES = "one\n2\n3\n4\n5\nsix\n"
HERE = "/conflicts/demo"
CHECK = 'cat shared > "$OUTSIDE/checked"; grep -q agent shared'


@pytest.fixture
def launched(inline, monkeypatch):
    """The tests run the command themselves, so as to look at things before it."""
    words = []
    monkeypatch.setattr(pages, "launch", lambda _, typed, **__: words.append(typed))
    return words


def block(box, meanwhile="", *, commit=False, more=()):
    """The agent and the user both change the last line. The user changes the first too."""
    box.write("shared", LINES)
    box.commit()
    box.plan(phase(1, "Edit it", CHECK), *more)
    box.settings(commit=commit, max_verify_retries=0)
    box.agent(
        f"""[ $FLOWPLAN_PHASE = 1 ] || exec touch later
        sed s/six/agent/ shared > s; mv s shared; touch new; cd "$CHECKOUT"
        sed 's/six/<b>user/; s/one/first/' shared > s; mv s shared; {meanwhile}"""
    )
    return box.run("execute-plan", "--yes", code=6)


def form(client):
    """The page's text, and the key of each file on it."""
    page = client.get(HERE)
    assert page.status_code == 200, page.text
    return page.text, re.findall(r'name="shown" value="(\w+)"', page.text)


def send(client, keys, fields, status=200, phase=""):
    answer = client.post(HERE, data={"shown": keys, "phase": phase, **fields})
    assert answer.status_code == status, answer.text
    return answer.text


def typed(key, text):
    return {f"{key}-0": "typed", f"{key}-0-text": text}


def test_edits_in_the_way_are_saved_checked_and_only_then_replaced(
    box, project, client, launched, monkeypatch
):
    assert "flowplan serve" in block(box, "echo staged > README.md; git add README.md")
    index, mine = (box.root / ".git/index").read_bytes(), box.read("shared")
    assert "your changes to shared" in client.get("/workspaces").text
    assert "agent" in client.get("/workspaces/demo?branch=flowplan/demo").text
    page, [key] = form(client)
    assert "&lt;b&gt;user" in page and "<b>user" not in page

    assert "each conflict" in send(client, [key], {}, 400)
    assert "marker" in send(client, [key], typed(key, "a\r\n=======\r\nb"), 400)
    box.write("shared", mine + "more\n")
    assert "changed since" in send(client, [key], typed(key, "agent"), 409)
    box.write("shared", mine)
    with monkeypatch.context() as patch:
        patch.setattr("psutil.Process.environ", lambda _: {ownership.AGENT: str(project.state)})
        assert "agent may not" in send(client, [key], typed(key, "agent"), 403)
    assert launched == [] and conflicts.waiting(Run(project, "demo"))

    send(client, [key], typed(key, "agent\r\nand user"))
    assert box.read("shared") == mine and launched == [["execute-plan", "demo"]]
    assert "no longer waits" in send(client, [key], typed(key, "twice"), 409)
    box.run(*launched[0])

    assert box.read("shared") == "first\n2\n3\n4\n5\nagent\nand user\n" and box.exists("new")
    assert (box.outside / "checked").read_text() == box.read("shared")
    assert (box.root / ".git/index").read_bytes() == index
    box.git("gc", "-q", "--prune=now")
    assert box.git("show", re.search(r"git show ([^<]+)", form(client)[0])[1]) + "\n" == mine
    box.run("undo", "demo")
    assert box.read("shared") == mine


def test_a_choice_that_fails_the_checks_is_not_delivered(box, client, launched):
    block(box)
    _, [key] = form(client)
    send(client, [key], {key: "ours"})
    assert "a check fails on the merged tree" in box.run(*launched[0], code=1)
    assert not box.exists("new")


def test_with_commits_the_features_own_go_on_top_of_the_users(box, client, launched):
    block(box, "git commit -qm Mine shared", commit=True, more=[phase(2, "More", "test -f later")])
    page, [key] = form(client)
    assert "Your commits" in page
    send(client, [key], {f"{key}-0": "both"})
    box.run(*launched[0])

    subjects = box.git("log", "-4", "--format=%s").splitlines()
    assert subjects == ["docs: record demo", "feat: part 2", "feat: part 1", "Mine"]
    assert box.read("shared") == "first\n2\n3\n4\n5\n<b>user\nagent\n"
    assert box.git("show", "HEAD~2:shared") + "\n" == box.read("shared")
    assert (box.outside / "checked").read_text() == box.read("shared")


def test_with_commits_only_the_choice_is_committed_and_staged_text_is_left(box, client, launched):
    block(box, "git add shared", commit=True)
    page, keys = form(client)
    assert "git restore --staged" in page and not keys

    box.git("restore", "--staged", "shared")
    _, [key] = form(client)
    send(client, [key], {f"{key}-0": "both"})
    box.run(*launched[0])

    assert box.read("shared") == "first\n2\n3\n4\n5\n<b>user\nagent\n"
    assert box.git("show", "HEAD:shared") == "one\n2\n3\n4\n5\n<b>user\nagent"
    assert (box.outside / "checked").read_text().endswith("user\nagent\n")
    assert box.git("status", "--porcelain", "shared", "new") == " M shared"
    assert "fix: settle the conflicts of demo" in box.git("log", "--format=%s")


def test_a_switched_branch_gets_its_command_and_a_secret_survives_an_edit(box, client, launched):
    secret = "token = ghp_" + "a1B2" * 9
    assert "flowplan serve" not in block(box, f"git checkout -qb other; echo {secret} >> shared")
    page, keys = form(client)
    assert "<code>git checkout main</code>" in page and not keys

    box.git("checkout", "-q", "main")
    page, [key] = form(client)
    assert "ghp_" not in page
    assert "which secret" in send(client, [key], typed(key, "key = [masked]"), 400)
    draft = html.unescape(re.search(rf'id="text-{key}-0"[^>]*>\n([^<]*)', page)[1])
    send(client, [key], typed(key, draft))
    box.run(*launched[0])
    assert box.read("shared").endswith(f"<b>user\n{secret}\nagent\n")


def test_a_phase_that_its_agent_could_not_merge(box, project, client, launched, monkeypatch):
    box.write("shared", LINES)
    box.write("old", "old\n")
    box.commit()
    box.plan(phase(1, "Task 1", needs="None"), phase(2, "Task 2", CHECK, needs="None"))
    box.agent(
        together(2)
        + f"""case $FLOWPLAN_PHASE-$FLOWPLAN_TURN in
        1-work) sed s/six/first/ shared > s; mv s shared; echo 1 > both; echo 1 >> old;;
        2-work) sed s/six/agent/ shared > s; mv s shared; echo 2 > both; rm old
                {after(1)};;
        2-conflict) echo 12 > both;;
        esac"""
    )
    assert "flowplan serve" in box.run("execute-plan", "--yes", code=1)
    [worktree] = box.worktrees()
    index = box.root / ".git/worktrees" / worktree.name / "index"
    before = index.read_bytes()
    (worktree / "by_hand").write_text("typed in the worktree\n")
    assert "typed in the worktree" in client.get("/workspaces/demo?phase=2").text
    assert index.read_bytes() == before

    page, [old, shared] = form(client)  # The agent did settle `both`.
    assert "Phase 2" in page and "No such file" in page
    choices = {old: "ours", f"{shared}-0": "both"}
    file = Run(project, "demo").folder / "journal.jsonl"
    journal = file.read_bytes()
    [resumed] = re.findall(rb'.*"resumed".*\n', journal)
    with monkeypatch.context() as patch:  # A driver takes the run up at the last moment.
        patch.setattr(Run, "keep", lambda *_: file.write_bytes(journal + resumed))
        assert "taken up again" in send(client, [old, shared], choices, 409, "2")
    assert "no longer waits" in send(client, [old, shared], choices, 409, "2")
    file.write_bytes(journal)

    turns = box.turns()
    send(client, [old, shared], choices, phase="2")
    box.run(*launched[0])
    assert box.read("shared").endswith("5\nagent\nfirst\n") and box.turns() == turns
    assert (box.outside / "checked").read_text() == box.read("shared")
    assert box.read("both") == "12\n" and box.exists("by_hand") and not box.exists("old")
    assert "No work outside your checkout" in client.get("/workspaces").text


def test_addresses_that_name_nothing(client):
    for path in ("/conflicts/none", "/workspaces/none", "/workspaces/none?branch=main"):
        assert client.get(path).status_code == 404
    assert client.post("/conflicts/%2E%2E/continue").status_code in (400, 404)


def test_in_a_browser_a_conflict_is_settled_and_the_run_delivers(box, page):
    from playwright.sync_api import expect

    block(box)
    page.goto("/workspaces")
    assert serious_faults(page) == []
    page.get_by_role("link", name="Settle").click()
    page.get_by_label("Write my own").check()
    text = page.get_by_label("Your text for conflict 1")
    text.fill("agent\nand me")
    assert serious_faults(page) == []

    box.write("shared", box.read("shared").replace("user", "user again"))
    page.get_by_role("button", name="Check and continue").click()
    expect(page.locator("#drafts textarea")).to_have_value("agent\nand me")
    expect(page.locator(".version.ours")).to_contain_text("user again")
    expect(page.locator("#left")).to_have_text("1 left to choose")

    page.get_by_label("Write my own").check()
    text.fill("agent\n=======\nand me")
    page.get_by_role("button", name="Check and continue").click()
    expect(page.locator("#toasts")).to_contain_text("marker")
    page.reload()
    expect(text).to_have_value("agent\n=======\nand me")
    text.fill("agent\nand me")
    page.get_by_role("button", name="Check and continue").click()

    expect(page.get_by_role("heading", name="Delivered")).to_be_visible()
    expect(page.locator("#settled")).to_contain_text("refs/flowplan/")
    expect(page.locator("#drafts")).to_be_hidden()
    assert box.read("shared") == "first\n2\n3\n4\n5\nagent\nand me\n" and box.exists("new")
