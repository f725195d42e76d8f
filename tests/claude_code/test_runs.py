"""Runs that do not go smoothly, in the real Claude Code program."""

import threading

import psutil

from tests.support.claude import Claude
from tests.support.model import Failure, call
from tests.support.sandbox import PATIENCE, Sandbox, phase, wait_until
from tests.support.scripted_claude import PHASES

ONE = phase(1, "Add 1.txt", "grep -q good 1.txt")


def results_of(model):
    return [
        result for request in model.requests if request.is_subagent for result in request.results
    ]


def test_an_agent_is_kept_within_bounds(box, model, claude):
    box.write(".gitignore", ".venv/\n")
    box.shell(["python3", "-m", "venv", "--without-pip", ".venv"])
    box.plan(phase(1, "Add 1.txt", 'echo "in $VIRTUAL_ENV"; grep -q good 1.txt'))
    work = model.script.work
    attempts = [
        call("Bash", command=f"echo x > {box.root}/README.md"),
        call("Bash", command="git stash pop"),
        call("Bash", command="python manage.py migrate"),
        call("Bash", command="python3 -c 'print(1)'"),
    ]

    def probing(request, phase_id):
        if request.step == 0:
            return [*attempts, work(request, phase_id)]
        check = call("Bash", command='echo "in $VIRTUAL_ENV"; grep -q good 1.txt')
        return check if request.step == 1 else "Done."

    model.script.work = probing
    report = claude.run(box.root, "/execute-plan --yes")["result"]

    *refused, written, checked = results_of(model)
    assert [result.failed for result in (*refused, written, checked)] == [True] * 4 + [False] * 2
    assert "/.claude/worktrees/agent-" in checked.text
    assert box.read("README.md") == "A project.\n"
    assert "Run these yourself:\n  python manage.py migrate" in report
    assert "python3 -c 'print(1)'" in report.partition("Denied")[2]


def test_a_lazy_agent_fails_and_a_fix_by_hand_is_checked(box, model, claude):
    box.plan(*PHASES)
    work = model.script.work
    model.script.work = lambda request, key: "All done!" if key == "1" else work(request, key)
    report = claude.run(box.root, "/execute-plan --yes")["result"]

    assert [kind for key, kind in model.script.turns if key == "1"] == ["work", "repair", "repair"]
    assert box.statuses() == {"1": "failed", "2": "done", "3": "blocked"}
    assert "/execute-plan demo --skip 1" in report

    (kept,) = box.worktrees()
    (kept / "1.txt").write_text("good\n")
    model.script.turns.clear()
    assert "demo: delivered" in claude.run(box.root, "/execute-plan")["result"]
    assert model.script.turns == [("3", "work")] and box.worktrees() == []
    checks = box.json("logs", "--source", "check")["runs"]
    assert {run["client"] for run in checks} == {"claude-code"}
    assert len({run["session"] for run in checks} - {""}) == 2


def test_a_conflict_and_the_final_checks_are_repaired_with_commits(box, model, claude):
    box.plan(*(phase(n, "Edit it", f"grep -q {n} shared.txt", needs="None") for n in "12"))
    box.settings(commit=True, commands_test="test ! -e shared.txt -o -e final.txt")
    both, work = threading.Barrier(2), model.script.work

    def clashing(request, key):
        path = str(request.cwd / "shared.txt")
        if key != "final" and request.step == 1:
            both.wait(PATIENCE)
        if key == "final" or "## Now" not in request.latest:
            return work(request, key)
        if "Conflicts with merged work" in request.latest:
            return [call("Read", file_path=path), call("Write", file_path=path, content="1 2\n")]
        return call("Write", file_path=path, content=f"{key}\n")

    model.script.work = clashing
    assert "delivered as commits" in claude.run(box.root, "/execute-plan --yes")["result"]
    assert box.git("show", "HEAD:shared.txt") == "1 2" and box.exists("final.txt")
    assert len(box.git("log", "--oneline").splitlines()) == 5 and box.worktrees() == []


def test_a_question_and_a_manual_task_wait_for_an_answer(box, model, claude):
    box.plan(ONE, phase(2, "(manual) Look at it", needs="None"))
    work = model.script.work

    def asking(request, key):
        return work(request, key) if "Use blue" in request.text else "BLOCKED: Which colour?"

    model.script.work = asking
    report = claude.run(box.root, "/execute-plan --yes")["result"]
    assert "Which colour?" in report and "/flow -approve demo" in report
    assert box.statuses() == {"1": "waiting", "2": "waiting"}
    assert "demo: delivered" in claude.run(box.root, '/flow -approve -m "Use blue"')["result"]


def test_a_usage_limit_keeps_the_edits_and_spends_no_repair(box, model, claude):
    box.plan(ONE)
    work, limit = model.script.work, Failure(429, headers={"retry-after": "3600"})
    model.script.work = lambda request, key: limit if request.step else work(request, key)
    assert "usage limit" in claude.run(box.root, "/execute-plan --yes")["result"]

    model.script.work = lambda request, key: "It is there already."
    report = claude.run(box.root, "/execute-plan")["result"]
    assert "demo: delivered" in report and "repair" not in report
    assert box.read("1.txt") == "good\n"


def test_a_hook_that_dies_is_not_a_verdict(box, model, claude):
    once = '[ -e 1.txt ] && mkdir "$OUTSIDE/once" && echo $PPID > "$OUTSIDE/began" && sleep 100'
    box.plan(phase(1, "Add 1.txt", f"{once}; grep -q good 1.txt"))
    began = box.outside / "began"

    def kill_the_hook():
        psutil.Process(int(wait_until(lambda: began.exists() and began.read_text()))).kill()

    killer = threading.Thread(target=kill_the_hook)
    killer.start()
    report = claude.run(box.root, "/execute-plan --yes")["result"]
    killer.join()
    assert "demo: delivered" in report and "checks passed" in report
    assert model.script.turns == [("1", "work")] and box.worktrees() == []


def test_a_killed_claude_code_carries_on_with_the_interrupted_edits(box, model, claude):
    box.plan(PHASES[0], phase(2, "Add 2.txt", "test -f 2.txt"))
    stuck, over = model.script.hold("2")
    terminal = claude.terminal(box.root)
    terminal.type("/execute-plan --yes")
    terminal.wait_until(stuck.is_set)
    assert "being worked on" in box.run("execute-plan", code=6)
    terminal.process.kill()
    over.set()

    model.script.work = lambda request, key: "It is there already."
    assert "demo: delivered" in claude.run(box.root, "/execute-plan")["result"]
    assert model.script.turns == [("1", "work"), ("2", "work"), ("2", "work")]
    assert box.exists("2.txt") and box.worktrees() == []
    assert box.git("branch", "--format=%(refname:short)") == "main"


def test_the_dialog_sends_a_plan_back_and_shows_all_of_a_long_one(box, model, claude):
    box.plan(*(phase(n, "Do it", f"test -f {'x' * 90}{n}", needs="None") for n in range(1, 20)))
    terminal = claude.terminal(box.root)
    terminal.type("/execute-plan")
    terminal.wait_for("Approve part 1 of 2?")
    terminal.press("Enter")
    terminal.wait_for(f"{'x' * 90}19")
    terminal.press("Down", "Down")
    terminal.type("Three phases are enough")
    terminal.wait_for("Submit answers")
    terminal.press("Enter")
    terminal.wait_for("Wrote flow/plans/plan_demo_v2.md")
    assert "sent that version back:\n```\nThree phases are enough" in model.requests[-1].text
    assert model.script.turns == []


def test_one_agent_can_do_every_phase_in_the_checkout(box, model, claude):
    box.plan(*PHASES)
    box.settings(thread_worktrees=False, phase_isolation=False)
    assert "demo: delivered" in claude.run(box.root, "/execute-plan --yes")["result"]
    agents = [request for request in model.requests if request.is_subagent]
    assert {(request.agent_id, request.cwd) for request in agents} == {
        (agents[0].agent_id, box.root)
    }
    assert box.read("3.txt") == "good\n"


def test_a_budget_stops_new_turns(box, model, claude):
    box.plan(*PHASES)
    box.settings(budget_usd=0.001)
    assert "budget_usd" in claude.run(box.root, "/execute-plan --yes")["result"]
    assert ("3", "work") not in model.script.turns
    box.run("config", "budget_usd=5")
    assert "demo: delivered" in claude.run(box.root, "/execute-plan")["result"]


def test_a_project_inside_a_monorepo_with_an_awkward_path(tmp_path, model):
    box = Sandbox(tmp_path, "First Last/it's é")
    web = box.write("apps/web/package.json", "{}").parent
    box.commit()
    box.run("init", cwd=web)
    box.plan(ONE)
    for folder in ("plans", "discovery"):
        (box.root / "flow" / folder).rename(web / "flow" / folder)

    def in_the_project(request, key):
        top = request.cwd if request.cwd.name == "web" else request.cwd / "apps/web"
        return "Done." if request.step else call("Write", file_path=f"{top}/1.txt", content="good")

    model.script.work = in_the_project
    with Claude(model, box.outside) as claude:
        assert "demo: delivered" in claude.run(web, "/execute-plan --yes")["result"]
    assert box.exists("apps/web/1.txt") and box.worktrees() == []
    assert "worktrees" not in box.git("status", "--porcelain", "-uall")
