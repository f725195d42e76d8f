"""The `claude` provider, with the real program and a scripted model."""

import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from flowplan.agents.bounds import Bounds
from flowplan.agents.choice import choose, provider_for
from flowplan.agents.turn import Request
from flowplan.project.errors import Exit
from tests.support.claude import PATIENCE, Claude
from tests.support.model import Failure, Model, call, in_order

FORCE_PUSH = "git push --force origin main"  # Harmless here: there is no remote.
PROMPTS = "touch made"  # The guard passes it, and Claude Code asks.


class Someone:
    def __init__(self, agrees=True):
        self.agrees = agrees
        self.asked = []

    def confirm(self, question):
        self.asked.append(question)
        return self.agrees

    def ask(self, question, options):
        self.asked.append(question)
        return options[-1]


def git(folder, *args):
    command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *args]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def bash(command):
    return call("Bash", command=command)


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.fixture
def claude(model, tmp_path, monkeypatch):
    claude = Claude(model, tmp_path / "home")
    claude.adopt(monkeypatch)
    return claude


@pytest.fixture
def checkout(tmp_path):
    checkout = tmp_path / "it's é"
    git(tmp_path, "init", checkout)
    git(checkout, "commit", "--allow-empty", "-m", "Start")
    return checkout


@pytest.fixture
def worktree(checkout):
    worktree = checkout / ".flowplan/worktrees/one"
    git(checkout, "worktree", "add", "--detach", worktree)
    return worktree


@pytest.fixture
def turn(claude, model, checkout, worktree):
    def turn(*replies, prompt="Do it.", folder=worktree, limits=None, **more):
        if replies:
            model.script = in_order(*replies)
        bounds = Bounds(str(folder), str(checkout), [str(checkout / ".git")], **(limits or {}))
        request = Request(prompt, folder, bounds, **{"model": None, "env": {}, **more})
        return provider_for(None, choose({"provider": "claude"})).take_turn(request)

    return turn


def test_an_agent_edits_its_worktree_and_runs_the_approved_check(turn, model, worktree, tmp_path):
    tool = tmp_path / "bin" / "mycheck"
    tool.parent.mkdir()
    tool.write_text('#!/bin/sh\necho "phase $FLOWPLAN_PHASE: $(cat app.py)"\n')
    tool.chmod(0o755)
    seen = []
    reply = turn(
        call("Write", file_path=str(worktree / "app.py"), content="x = 1"),
        bash("mycheck"),
        "Finished.",
        model="haiku",
        env={"FLOWPLAN_PHASE": "2", "PATH": f"{tool.parent}:{os.environ['PATH']}"},
        limits={"checks": ["mycheck"]},
        on_activity=seen.append,
    )
    assert (reply.text, reply.error, reply.denied) == ("Finished.", None, [])
    assert model.requests[-1].results[0].text == "phase 2: x = 1"
    assert seen == ["Write app.py", "mycheck"]
    assert "haiku" in model.requests[0].model


def test_a_request_is_small_and_holds_the_users_memory_but_no_named_file(turn, model, worktree):
    (worktree / "CLAUDE.md").write_text("Always use tabs.")
    (worktree / "notes.txt").write_text("Not for the model.")
    turn("OK.", prompt="/cost said: see @notes.txt", person=Someone())
    [request] = model.requests
    assert "Always use tabs." in request.text and "/cost said: see @notes.txt" in request.latest
    assert "Not for the model." not in request.text
    assert not {"Agent", "AskUserQuestion", "Skill"} & set(request.tools)
    assert request.size < 25_000


def test_a_later_turn_remembers_in_another_folder_and_costs_only_its_own(turn, model, checkout):
    first = turn(bash("ls"), "Noted.", prompt="The word is quince.")
    other = checkout / ".flowplan/worktrees/two"
    git(checkout, "worktree", "add", "--detach", other)
    # A budget is for this turn too, not for the conversation.
    second = turn("Yes.", session=first.session, folder=other, budget_usd=first.cost_usd)
    assert "quince" in model.requests[-1].text and model.requests[-1].cwd == other
    third = turn("Again.", session=second.session, folder=other)
    assert second.error is None
    assert second.cost_usd == pytest.approx(first.cost_usd / 2) == third.cost_usd != 0


def test_a_conversation_that_is_gone_is_not_handed_back(turn):
    reply = turn("OK.", session="11111111-1111-4111-8111-111111111111")
    assert reply.session is None and "No conversation found" in str(reply.error)


def test_turns_run_side_by_side(turn, model):
    together = threading.Barrier(2, timeout=PATIENCE)

    def script(request):
        together.wait()
        return "left" if "Go left." in request.latest else "right"

    model.script = script
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda way: turn(prompt=f"Go {way}."), ["left", "right"]))
    assert [reply.text for reply in replies] == ["left", "right"]


def test_with_nobody_there_nothing_is_bypassed(turn, claude, model, checkout, worktree):
    settings = {"permissions": {"defaultMode": "bypassPermissions"}}
    (claude.config / "settings.json").write_text(json.dumps(settings))
    reply = turn(
        [
            bash(PROMPTS),
            bash("alembic upgrade head"),
            call("Write", file_path=str(checkout / "mine.py"), content=""),
            bash(FORCE_PUSH),
        ],
        "Stopping.",
    )
    assert (reply.denied, reply.handed_back) == ([PROMPTS], ["alembic upgrade head"])
    assert reply.held == FORCE_PUSH
    results = model.requests[-1].results
    assert [result.failed for result in results] == [True] * 4
    assert "nobody is there" in results[0].text and "end your turn" in results[3].text
    assert not (worktree / "made").exists() and not (checkout / "mine.py").exists()


@pytest.mark.parametrize("agrees", [True, False])
def test_a_person_answers_prompts_and_the_guard(turn, model, worktree, agrees):
    person = Someone(agrees)
    reply = turn(bash(PROMPTS), bash(FORCE_PUSH), "Done.", person=person)
    prompted, guarded = person.asked
    assert PROMPTS in prompted and FORCE_PUSH in guarded
    assert (worktree / "made").exists() == agrees
    assert ("failed to push" in model.requests[-1].latest) == agrees
    assert (reply.denied, reply.held) == ([] if agrees else [PROMPTS, FORCE_PUSH], None)


def test_the_users_own_rules_reach_a_worktree(turn, claude, checkout, worktree):
    rules = {"allow": ["Bash(touch *)"], "deny": ["Bash(touch banned)"]}
    (checkout / ".claude").mkdir()
    (checkout / ".claude/settings.local.json").write_text(json.dumps({"permissions": rules}))
    claude.trust(checkout)
    turn(bash(PROMPTS), bash("touch banned"), "Done.", limits={"checks": ["touch banned"]})
    assert (worktree / "made").exists() and not (worktree / "banned").exists()


def test_a_guard_that_breaks_denies(turn, worktree, monkeypatch):
    monkeypatch.setattr("flowplan.agents.claude_tools.decide", lambda *args: 1 / 0)
    turn(bash(PROMPTS), "Done.", person=Someone())
    assert not (worktree / "made").exists()


def test_a_document_stage_puts_its_questions_to_the_person(turn, model, checkout):
    options = [{"label": name, "description": "A database"} for name in ("SQLite", "Postgres")]
    asked = {
        "question": "Which store?",
        "header": "Store",
        "options": options,
        "multiSelect": False,
    }
    stage = {"folder": checkout, "limits": {"document": str(checkout / "flow/d.md")}}
    person = Someone()
    turn(call("AskUserQuestion", questions=[asked]), "Written.", person=person, **stage)
    assert person.asked == ["Which store?"]
    assert '"Which store?"="Postgres"' in model.requests[-1].latest

    turn("Written.", **stage)
    assert "AskUserQuestion" not in model.requests[-1].tools


@pytest.mark.parametrize(
    ("failure", "code", "words"),
    [
        (Failure(429, headers={"retry-after": 3600}), Exit.LIMIT, "reset"),
        (Failure(400, "Your credit balance is too low."), Exit.LIMIT, "Credit balance"),
        (Failure(529), Exit.SERVICE_DOWN, "few minutes"),
        (Failure(400, "Something odd."), Exit.FAILED, "Something odd."),
    ],
)
def test_an_api_error_has_its_own_code_and_keeps_the_cost(turn, failure, code, words):
    reply = turn(bash("ls"), failure, env={"CLAUDE_CODE_MAX_RETRIES": "0"})
    assert reply.error.code == code and words in str(reply.error)
    assert len(str(reply.error).splitlines()) == 2
    assert reply.cost_usd > 0 and reply.session


def test_an_unreachable_api_is_a_service_down(turn):
    with Model() as closed:
        env = {"ANTHROPIC_BASE_URL": closed.url, "CLAUDE_CODE_MAX_RETRIES": "0"}
    assert turn(env=env).error.code == Exit.SERVICE_DOWN


def test_a_bad_key_is_not_tried_ten_times(turn, model):
    reply = turn(Failure(401))
    assert reply.error.code == Exit.NOT_SIGNED_IN and "auth login" in str(reply.error)
    assert len(model.requests) < 6


def test_no_sign_in_is_named(turn, model, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert turn().error.code == Exit.NOT_SIGNED_IN
    assert not model.requests


def test_a_budget_stops_a_turn_or_keeps_it_from_starting(turn, model):
    assert turn(budget_usd=0).error.code == Exit.LIMIT and not model.requests
    reply = turn(bash("ls"), budget_usd=0.0001)
    assert reply.error.code == Exit.LIMIT and reply.cost_usd > 0


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def written_pid(file):
    wait_until(lambda: file.exists() and file.read_text().endswith("\n"))
    return int(file.read_text())


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_what_a_turn_leaves_running_is_ended(turn, worktree):
    turn(bash("nohup sleep 600 >/dev/null 2>&1 & echo $! > pid"), "Done.", person=Someone())
    wait_until(lambda: has_ended(written_pid(worktree / "pid")))


def test_a_killed_program_is_an_error_that_can_be_resumed(turn, model, worktree):
    first = turn("Noted.", prompt="quince")
    with ThreadPoolExecutor() as pool:
        command = "echo $PPID > pid; sleep 600"
        running = pool.submit(turn, bash(command), session=first.session, person=Someone())
        program = psutil.Process(written_pid(worktree / "pid"))
        assert program.ppid() == os.getpid()
        program.kill()
        reply = running.result()
    assert reply.error.code == Exit.FAILED
    assert turn("Back.", session=reply.session).text == "Back."
    assert "quince" in model.requests[-1].text


def test_ctrl_c_at_a_question_ends_the_turn_and_the_program(turn, worktree):
    programs = []

    class Impatient(Someone):
        def confirm(self, question):
            programs.extend(p.pid for p in psutil.Process().children() if p.name() == "claude")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        turn(bash(PROMPTS), "Done.", person=Impatient())
    assert programs and all(map(has_ended, programs))
    assert not (worktree / "made").exists()


COORDINATOR = """
import os, pathlib, sys
from flowplan.agents.bounds import Bounds
from flowplan.agents.choice import choose, provider_for
from flowplan.agents.turn import Request

bounds = Bounds(os.getcwd(), os.getcwd(), [], checks=sys.argv[1:])
provider = provider_for(None, choose({"provider": "claude"}))
provider.take_turn(Request("Go.", pathlib.Path.cwd(), bounds, None, {}))
"""


def test_the_program_and_its_commands_die_with_flowplan(claude, model, worktree):
    (worktree / "slow.sh").write_text("echo $$ > pid; exec sleep 600")
    model.script = in_order(bash("sh slow.sh"))
    command = [sys.executable, "-c", COORDINATOR, "sh slow.sh"]
    with subprocess.Popen(command, cwd=worktree, env=claude.env) as coordinator:
        try:
            sleeper = written_pid(worktree / "pid")
            family = psutil.Process(coordinator.pid).children(recursive=True)
            assert "claude" in [process.name() for process in family]
        finally:
            coordinator.kill()
    wait_until(lambda: all(map(has_ended, [sleeper, *(process.pid for process in family)])))
