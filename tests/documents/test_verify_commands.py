import subprocess

import pytest

from flowplan.documents.verify_commands import join_checks, weakness

PASSING = [
    "false || true",
    "false; true",
    "true # why",
    "false\ntrue",
    "true;",
    "cd /",
    "exit 0",
    "exec true",
    "MARK=1",
    "export MARK=1",
    "true &",
    "cat <<END\nx\nEND",
    "! false",
]


def passes(folder, *commands):
    done = subprocess.run(
        ["sh", "-c", join_checks(list(commands))], cwd=folder, capture_output=True
    )
    return done.returncode == 0


@pytest.mark.parametrize("command", PASSING)
def test_each_joined_check_must_pass_and_none_disturbs_the_next(tmp_path, command):
    (tmp_path / "here").touch()
    assert passes(tmp_path, command, 'test -f here -a -z "$MARK"')
    assert not passes(tmp_path, command, "false")
    assert not passes(tmp_path, "false", command)


def test_broken_checks_do_not_mend_each_other(tmp_path):
    assert not passes(tmp_path, 'echo "a', 'false b"')
    assert not passes(tmp_path, "true ||", "false")


def test_simple_commands_are_joined_plainly():
    commands = ["a 2>&1 | b", 'python -c "x; y # z"', "CI=1 c && d", "cd web && e"]
    assert join_checks(commands) == " && ".join(commands)
    assert join_checks(["a; b"]) == "a; b"


@pytest.mark.parametrize(
    "command",
    [
        "true",
        ":",
        "exit 0",
        "echo",
        'echo "all tests pass"',
        "make || true",
        "make; echo ok",
        "make &",
    ],
)
def test_checks_that_cannot_fail(command):
    assert "cannot fail" in weakness(command)


@pytest.mark.parametrize(
    "command",
    [
        "Run the app and look",
        "tests pass",
        "make sure it works",
        "Page loads",
        "the user's name shows",
    ],
)
def test_prose(command):
    assert "prose" in weakness(command)


def test_a_pasted_no_break_space():
    assert "no-break" in weakness("make\u00a0test")


def test_lines_whose_failure_is_ignored():
    assert "last command" in weakness("ruff check\npytest")


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q",
        "make test",
        "make && echo ok",
        "echo hi | grep hi",
        "test -f a || exit 1",
        "set -e\na\nb",
        "cd web; npm test",
        "a &&\n  b",
        "grep should notes.txt",
        "Rscript check.R",
        "if a; then b; else false; fi",
    ],
)
def test_sound_checks(command):
    assert weakness(command) is None
