"""Approvals and settings are a person's, and commands that only read run nothing."""

from tests.support.sandbox import phase


def files_of(box):
    return {path: path.read_bytes() for path in box.root.rglob("*") if path.is_file()}


def test_agents_and_checks_cannot_answer_for_a_person(box):
    refused = ["approve --yes", "reject --yes", "config commit=true", "execute-plan --yes"]
    refused += ["review-code --dismiss F1", "import tasks.md --feature other", "uninstall"]
    attempt = 'flowplan {} >/dev/null 2>&1; echo $? >> "$OUTSIDE/codes"'
    box.write("check.sh", f"test -f a || exit 1\n{attempt.format('approve --yes')}\n")
    box.plan(phase(1, "Add a", "sh check.sh"), phase(2, "(manual) Look at it", needs="None"))
    box.agent("\n".join(["touch a", *map(attempt.format, refused)]))

    box.run("execute-plan", "--yes", code=9)

    codes = (box.outside / "codes").read_text().split()
    assert set(codes) == {"5"} and len(codes) > len(refused)
    assert box.statuses() == {"1": "done", "2": "waiting"}
    assert "commit" not in box.read("flow/.flowconfig")


def test_reading_runs_no_command_and_writes_nothing(box):
    plan = box.plan(phase(1, "Add a", "sh check.sh"))
    box.write("check.sh", 'touch "$OUTSIDE/ran"; false')
    box.write("flow/discovery/discovery_demo_v1.md", "# D\n## Decisions\n- Use tabs\n")
    box.agent("true")
    names = ("setup", "lint", "build", "test")
    box.settings(max_verify_retries=0, **{f"commands_{n}": 'touch "$OUTSIDE/ran"' for n in names})
    box.run("execute-plan", "--yes", code=1)
    (box.outside / "ran").unlink()
    before, turns = files_of(box), box.turns()

    for args in (["status"], ["gate", "review-code"], ["check", plan], ["next"], ["config"]):
        box.json(*args)
    assert box.json("execute-plan", "--dry-run")["waves"] == [["1"]]
    said = box.run("resume-work")

    assert all(part in said for part in ("Show it", "Use tabs", "failed", "execute-plan demo"))
    assert files_of(box) == before and box.turns() == turns
    assert not (box.outside / "ran").exists()
