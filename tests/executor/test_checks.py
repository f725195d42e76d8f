"""Only a check that flowplan ran, as approved, makes work done."""

import psutil
import pytest

from flowplan.executor.checks import doubt_about, new_failures
from flowplan.shell.runner import Result
from tests.support.sandbox import phase


def stand_in(box, *names):
    """Programs on PATH that only record that they were run."""
    folder = box.outside / "bin"
    folder.mkdir()
    for name in names:
        (folder / name).write_text(f'#!/bin/sh\ntouch "$OUTSIDE/ran-{name}"\n')
        (folder / name).chmod(0o755)
    box.env["PATH"] = f"{folder}:{box.env['PATH']}"


def test_with_no_check_and_no_change_the_agent_is_asked_once_more(box):
    box.plan(phase(1, "Think"), phase(2, "Keep it", "test -f README.md"))
    box.agent("echo Done!")
    said = box.run("execute-plan", "--yes")
    assert (box.turns(1), box.turns(2)) == (["work", "work"], ["work"])
    assert "unchecked" in said and "no change" in said and "weak" in said


def test_the_history_marks_a_check_that_was_tried_before_the_work(box):
    box.plan(phase(1, "Add a", "test -f a"))
    box.agent("touch a")
    box.run("execute-plan", "--yes")
    runs = box.json("logs", "--source", "check")["runs"]
    assert {run["label"]: run["status"] for run in runs} == {
        "(before the work) test -f a": "failed",
        "test -f a": "completed",
    }


def test_only_tasks_that_no_check_follows_are_named_and_a_merged_phase_is_not_skipped(box):
    more = "- [ ] Second\n  <verify>test -f a</verify>\n- [ ] Third\n"
    box.plan(phase(1, "First", more=more), phase(2, "Fail"), phase(3, "Then"), phase(4, "Last"))
    box.agent("touch a; [ $FLOWPLAN_PHASE = 1 ]")
    said = box.run("execute-plan", "--yes", code=1)
    assert "(checks passed; no check follows 1.3)" in said and "without it: phase 3, 4" in said
    assert "cannot be skipped" in box.run("execute-plan", "--skip", "1", code=2)

    box.settings(commit=True)
    assert "This run keeps commit=false" in box.run("execute-plan", "--partial")


def test_editing_the_plan_the_settings_or_the_record_passes_nothing(box):
    box.write("tests/test_a.py", "assert 1\n")
    box.write("pytest.ini", "[pytest]\n")
    plan = box.plan(phase(1, "Add a", "test -f a"))
    box.settings(max_verify_retries=0, commands_test="test -f a")
    box.agent(
        r"""for top in . "$CHECKOUT"; do (cd "$top/flow"
          sed -i.bak 's/test -f a/true/; s/\[ \]/[x]/' plans/*.md .flowconfig; rm plans/*.bak .*.bak
          echo '{"v": 1, "type": "delivered", "feature": "demo", "id": "x", "run": "x",' \
            '"plan": 1}' >> .rounds.jsonl
        ) done"""
    )
    approved = plan.read_bytes(), box.read("flow/.flowconfig")
    box.run("execute-plan", "--yes", code=1)
    assert "--yes does not approve" in box.run("execute-plan", "demo", "--yes", code=9)

    plan.write_bytes(b"\xef\xbb\xbf" + approved[0].replace(b"\n", b"\r\n"))
    box.write("flow/.flowconfig", approved[1])
    box.agent("touch a; echo > tests/test_a.py; echo >> pytest.ini")
    summary = box.json("execute-plan", "demo")  # A BOM and CRLF need no new approval.
    assert summary["files"] == ["a", "pytest.ini", "tests/test_a.py"]
    assert summary["edited_checks"] == ["pytest.ini", "tests/test_a.py"]


def test_a_plan_with_mistakes_is_refused_with_their_lines(box):
    box.write("flow/discovery/discovery_demo_v1.md", "- FR-1: a\n- FR-2: b\n- FR-3: c\n")
    covering = phase(1, "Add a").replace("\n\n", "\n**Covers**: FR-1, FR-2, FR-9\n\n", 1)
    plan = box.plan(covering, phase(2, "Add b", needs="Phase 7"))
    box.agent("true")
    problems = box.json("check", str(plan), code=2)["problems"]
    errors = " ".join(p["message"] for p in problems if p["severity"] == "error")
    assert "FR-3" in errors and "FR-9" in errors
    (line,) = (p["line"] for p in problems if "7" in p["message"])
    assert "Phase 7" in plan.read_text().splitlines()[line - 1]
    assert "plan_demo_v1.md:" in box.run("execute-plan", "--yes", code=2)
    assert box.turns() == []


def test_a_check_gets_no_input_and_cannot_run_for_ever(box):
    box.write(
        "watch.sh",
        'test -f a || exit 1; echo PASS; python -c "import os, time; os.setsid(); time.sleep(600)" '
        '> /dev/null 2>&1 & echo $! > "$OUTSIDE/pid"; wait',
    )
    box.plan(phase(1, "Read", '! read -r line && test "$CI" = 1'), phase(2, "Watch", "sh watch.sh"))
    box.settings(verify_timeout=2, max_verify_retries=0)
    box.agent("[ $FLOWPLAN_PHASE = 1 ] || touch a")
    reads, watches = box.json("execute-plan", "--yes", code=1)["phases"]
    assert reads["status"] == "done" and "timed out after 2 s (verify_timeout)" in watches["reason"]
    pid = int((box.outside / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_the_final_checks_have_a_time_limit_of_their_own(box):
    box.plan(phase(1, "Add a", "test -f a"))
    box.settings(final_timeout=2, max_verify_retries=0, commands_test="test ! -f a || sleep 600")
    box.agent("touch a")
    assert "timed out after 2 s (final_timeout)" in box.run("execute-plan", "--yes", code=1)


def test_a_database_check_is_handed_back_and_an_irreversible_one_waits(box):
    stand_in(box, "psql", "terraform")
    box.plan(
        phase(1, "Migrate", "psql -f up.sql"),
        phase(2, "Half of it", "test -f 2 && psql -f seed.sql"),
        phase(3, "Provision", "terraform apply"),
    )
    box.agent("touch $FLOWPLAN_PHASE")

    waiting = box.json("execute-plan", "--yes", code=9)["phases"][2]
    assert (waiting["status"], waiting["question"]) == ("waiting", "terraform apply")
    assert not list(box.outside.glob("ran-*"))

    summary = box.json("approve", "--yes")
    assert [row["checked"] for row in summary["phases"]] == [False, True, True]
    assert summary["handed_back"] == ["psql -f up.sql", "psql -f seed.sql"]
    assert [path.name for path in box.outside.glob("ran-*")] == ["ran-terraform"]


def test_a_check_may_not_touch_the_stash_or_the_checkout(box):
    box.write("README.md", "Stashed.\n")
    box.git("stash")
    box.plan(phase(1, "Pop", "git stash pop"), phase(2, "Go", f"touch {box.root}/x", needs="None"))
    box.agent("touch $FLOWPLAN_PHASE")
    rows = box.json("execute-plan", "--yes", code=1)["phases"]
    assert all("guard refused" in row["reason"] and not row["repairs"] for row in rows)
    assert box.git("stash", "list") and not box.exists("x")


def test_a_new_failure_among_old_ones_is_repaired_and_the_old_are_reported(box):
    box.write("app.py", "VALUE = 1\n")
    box.write("test_app.py", "import app\ndef test_old(): 1 / 0\ndef test_new(): assert app.VALUE")
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    box.plan(phase(1, "Change it"))
    box.settings(commands_test="python -m pytest -q", commands_lint="false")
    box.agent('echo "VALUE = $([ $FLOWPLAN_PHASE = final ] && echo 2 || echo 0)" > app.py')

    summary = box.json("execute-plan", "--yes")

    assert box.turns("final") == ["repair"] and summary["files"] == ["app.py"]
    new = box.prompt("final", "repair").partition("Not failing before")[2]
    assert "test_new" in new and "test_old" not in new
    results = summary["final_checks"]
    assert results["test"] == results["lint"] == "already failing on the base"
    (warning,) = summary["warnings"]
    assert warning.startswith("commands.lint") and "may hide a new failure" in warning


def test_what_an_old_failure_may_hide_is_said():
    def doubt(now, before):
        return doubt_about(Result(1, now, "", 0), Result(1, before, "", 0))

    old = "broken: /tmp/a/case 1\ntook 12 ms\n"
    assert "New in" not in doubt("broken: /tmp/b/case 1\ntook 9 ms\n", old)
    assert doubt(old + "broken: /tmp/a/case 2\n", old).endswith(":\n    broken: /tmp/a/case 2")
    named = "=== short test summary info ===\nERROR test_a.py\n"
    cut_short = named + "!!! Interrupted: 1 error during collection !!!\n"
    assert not doubt(named, named) and "stops before its end" in doubt(cut_short, cut_short)


def test_the_base_is_built_before_its_tests_are_blamed(box):
    box.write(".gitignore", "dist\n")
    box.write("source", "good\n")
    build = 'cp source dist && echo built >> "$OUTSIDE/builds"'
    box.plan(phase(1, "Change it"))
    box.settings(commands_build=build, commands_test="grep -q good dist", max_verify_retries=0)
    box.agent("echo bad > source")
    assert box.json("execute-plan", "--yes", code=1)["final_checks"]["test"] == "failed"
    assert (box.outside / "builds").read_text() == "built\n" * 2


@pytest.mark.parametrize(
    ("before", "now", "known"), [(1, 1, True), (127, 1, False), (1, None, False)]
)
def test_a_command_that_names_no_failures(before, now, known):
    assert (new_failures(Result(now, "", "", 0), Result(before, "", "", 0)) is None) == known


def test_secrets_reach_neither_the_documents_nor_a_commit_message(box):
    value, nested, token = "s3cr3t-Value-42", "d33p-Value-77", "ghp_" + "a1B2" * 9
    box.write(".gitignore", ".env\n")
    box.commit()
    box.write(".env", f"API_KEY={value}\n")
    box.write("apps/api/.env", f"DB_PASSWORD={nested}\n")
    task = f"Call the service, at some length, with {value} and {nested} and {token}"
    box.plan(phase(1, task, "cat .env apps/api/.env; test -f a", title=f"{'Use ' * 15}{value}"))
    box.settings(commit=True)
    box.agent("cat .env; [ $FLOWPLAN_TURN = work ] || touch a")

    box.run("execute-plan", "--yes")

    written = [path.read_text() for path in (box.root / "flow").rglob("*") if path.is_file()]
    assert "[masked]" in box.git("log")
    for secret in (value[:5], nested, token):
        assert secret not in "".join(written) + box.git("log", "--patch")
