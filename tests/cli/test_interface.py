"""What scripts rely on: JSON shapes, exit codes, help, and the ways to name a feature."""

import json
import signal
import subprocess
import sys

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from flowplan.cli.app import app
from tests.support.sandbox import FLOWPLAN, phase, plan_text, wait_until

ONE = phase(1, "Add a", "test -f 1.txt")


ROOT = get_command(app)
VERBS = [f"board {verb}" for verb in ROOT.get_command(None, "board").list_commands(None)]


@pytest.mark.parametrize("command", ["", *ROOT.list_commands(None), *VERBS])
def test_every_command_has_help_and_json(command):
    short, long = (CliRunner().invoke(app, [*command.split(), h]) for h in ("-help", "--help"))
    assert short.exit_code == 0 and short.output == long.output
    assert "Usage:" in short.output and ("--json" in short.output or not command)


def test_errors_are_one_json_document_or_two_lines(box):
    for args, code in [
        (["statsu"], 2),
        (["status", "--nope"], 2),
        (["gate", "deploy", "demo"], 2),
        (["discovery-plan"], 2),
        (["config", "comit=true"], 2),
        (["check", "nothing.md"], 4),
        (["status", "nothing"], 4),
        (["execute-plan"], 4),
        (["approve"], 4),
        (["execute-plan", "nothing"], 5),
    ]:
        answer = box.json(*args, code=code)
        assert answer["code"] == code and len(answer["error"].splitlines()) <= 2, args
    assert "plan_nothing_v<N>.md" in answer["looked_for"]
    done = box.shell([FLOWPLAN, "status"], cwd=box.outside)
    assert (done.returncode, done.stdout) == (2, "") and "git init" in done.stderr
    assert "Usage:" in box.run("status", "-help")
    assert not box.exists("flow")


def test_an_interrupted_command_still_prints_one_json_document(box):
    box.plan(ONE)
    box.agent("sleep 600")
    with subprocess.Popen(
        [FLOWPLAN, "execute-plan", "--yes", "--json"],
        cwd=box.root,
        env=box.env,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Ignored in some CIs.
    ) as process:
        wait_until(box.turns)
        process.send_signal(signal.SIGINT)
        assert json.load(process.stdout)["code"] == process.wait() == 130


def test_a_feature_is_a_slug_a_path_or_the_one_in_flight(box):
    box.plan(ONE, feature="auth")
    for name in (["auth"], ["flow/plans/plan_auth_v1.md"], ["@flow/plans/plan_auth_v1.md"], []):
        status = box.json("status", *name)
        assert (status["feature"], status["next"]) == ("auth", "execute-plan")
        assert [(row["id"], row["status"]) for row in status["phases"]] == [("1", "pending")]
    assert box.json("status", "plan_auth_v1.md", cwd=box.root / "flow/plans")["feature"] == "auth"
    box.write("docs/plan_auth.md", plan_text(ONE))
    assert "flowplan import" in box.run("status", "docs/plan_auth.md", code=2)

    box.plan(ONE, feature="billing")
    assert "auth, billing" in box.run("execute-plan", code=2)
    assert [row["feature"] for row in box.json("status")["features"]] == ["auth", "billing"]


def test_check_reports_phases_waves_and_problems(box):
    more = "  <verify>test -s a</verify>"
    box.plan(
        phase(1, "Add a", "test -f a", more=more),
        phase(2, "Add b", needs="None"),
        phase(3, "Test", "pytest", needs="Phase 1", title="Tests"),
    )
    report = box.json("check", "@flow/plans/plan_demo_v1.md")
    assert report["ok"] and report["waves"] == [["1", "2"], ["3"]]
    first, second, last = report["phases"]
    assert first["tasks"] == [
        {"id": "1.1", "text": "Add a", "done": False, "verify": "test -f a && test -s a"}
    ]
    assert (second["complexity"], second["files"], second["tasks"][0]["verify"]) == (5, [], None)
    assert (last["title"], last["depends_on"]) == ("Tests", ["1"])
    assert box.run("check", "flow/plans/plan_demo_v1.md", "--mermaid").startswith("flowchart")

    box.write("flow/discovery/discovery_demo_v1.md", "- FR-1: a\n- FR-2: b\n- FR-3: c\n")
    box.plan(phase(1, "Add a", "test -f a", needs="None\n**Covers**: FR-1, FR-2, FR-9"))
    said = box.run("check", "flow/plans/plan_demo_v1.md", code=2)
    assert "FR-3" in said and "FR-9" in said


def test_unreadable_and_oversized_plans_are_refused_by_name(box):
    box.agent("true")
    path = box.plan(ONE)
    many = plan_text(*(phase(n, "Work") for n in range(1, 502)))
    for content, why, code in [
        (plan_text(ONE).encode("utf-16"), "UTF-8", 2),
        (many.encode(), "limit of 500", 5),
        (plan_text(ONE).encode() + b"x" * 2**21, "limit", 2),
    ]:
        path.write_bytes(content)
        report = box.json("check", path, code=2)
        assert not report["ok"] and why in report["problems"][0]["message"]
        assert why in box.run("execute-plan", "--yes", code=code)
    box.write("flow/.flowconfig", "branch: café\n".encode("latin-1"))
    assert "UTF-8" in box.run("config", code=2)
    assert box.turns() == []


def test_status_loads_none_of_the_heavy_libraries(box):
    box.plan(ONE)
    done = box.shell([sys.executable, "-X", "importtime", FLOWPLAN, "status", "--json"])
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert json.loads(done.stdout)["feature"] == "demo"
    assert not loaded & {"networkx", "git", "jinja2", "rich", "ruamel.yaml", "httpx"}
    assert "flowplan.board" not in loaded


def test_arguments_are_taken_as_people_type_them(box):
    box.write("tasks.md", "## 1. Schema\n- [ ] 1.1 Add it\n")
    box.run("import", "@tasks.md", "--feature", "demo")
    assert box.json("execute-plan", "--dry-run", "--skip", "Phase 1")["skip"] == {"1": []}
    assert "not UTF-8" in box.run("auto", "add a café".encode("latin-1"), code=2)


def test_one_unreadable_plan_hides_no_other_feature(box):
    box.plan(phase(1, "Add a"), feature="good")
    box.plan(phase(1, "Add b"), feature="bad").write_bytes("# Café".encode("latin-1"))
    said = box.run("resume-work")
    assert "not UTF-8" in said and "flowplan execute-plan good" in said


def test_commands_load_only_what_they_use(box):
    box.plan(phase(1, "Add a", "test -f a"))
    box.env["PYTHONPROFILEIMPORTTIME"] = "1"
    for words, unused in (("status demo", "pydantic"), ("execute-plan --dry-run", "board.store")):
        imports = box.shell([FLOWPLAN, *words.split()], check=True).stderr
        assert "flowplan.ladder.proofs" in imports and unused not in imports
