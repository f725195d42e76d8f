import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hypothesis
import pytest
from hypothesis import strategies as st
from ruamel.yaml import YAML

from flowplan.project.errors import BadInput
from flowplan.project.flowconfig import Flowconfig
from flowplan.project.layout import Project
from flowplan.project.settings import (
    Settings,
    change_settings,
    load_settings,
    parse_settings,
    personal_settings,
)

seeded = hypothesis.settings(max_examples=200, derandomize=True, deadline=None, database=None)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "flow").mkdir()
    return Project(tmp_path, tmp_path, tmp_path / ".git")


def write(project, text):
    project.settings_file.write_bytes(text.encode())


def read(project):
    return project.settings_file.read_bytes().decode()


def change(project, *assignments, unset=(), reset=False, local=False):
    return change_settings(project, list(assignments), list(unset), reset, local)


def test_no_file_gives_the_defaults(project):
    settings = load_settings(project)
    assert (settings.commands, settings.worktree_links, settings.warnings) == ({}, (), ())
    assert (settings.max_parallel, settings.branch, settings.commit) == (4, None, False)


def test_flat_values_survive_json():
    settings = Settings(pr=True, worktree_links=("a",), commands={"test": "make"})
    assert Settings.from_flat(json.loads(json.dumps(settings.flat()))) == settings


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    assert [key for key in Settings().flat() if f"`{key}`" not in manual] == []


@pytest.mark.parametrize(
    ("given", "on"),
    [
        ({"pr": True}, ["commit", "push", "pr"]),
        ({"push": True}, ["commit", "push"]),
        ({"push": True, "pr": False}, ["commit", "push"]),
        ({"pr": True, "push": True, "commit": False}, []),
        ({"pr": True, "push": False, "commit": True}, ["commit"]),
        ({"pr": True, "push": False}, []),
    ],
)
def test_an_unset_step_follows_and_an_explicit_false_wins(given, on):
    settings = Settings(**given)
    assert [key for key in ("commit", "push", "pr") if getattr(settings, key)] == on


@pytest.mark.parametrize(
    "text",
    [
        "commit: true\ncommands.test: make a",
        "\ufeff---\r\nCommit: True  # why\r\n\r\ncommands.test: 'make a' # how\r\n",
        '  commit :  yes \n"commands.test": "make a"\nbranch: ""\nbudget_usd: ~',
        "COMMIT=on\rcommands.test:make\xa0a\r",
        "commands:  # ours\n\ttest: make a\n# note\n\tlint:\ncommit: “true”",
        "commands: {test: make a}\ncommit: true\ncommit: yes",
        "commands.test: >-\n  make\n  a\ncommit: true",
        "commands.test: make\n  a\n commit: true",
    ],
)
def test_a_file_reads_the_same_however_it_is_typed(text):
    assert parse_settings(text, "f") == {"commit": True, "commands.test": "make a"}


@pytest.mark.parametrize(
    "command",
    [
        "true",
        "echo result: ok",
        'grep -q "a #b" f#1',
        '"./my script" --name "x"',
        "[ -f a ] && make",
        "{ a; b; } | c",
        "! grep it's *.py",
        "CI=1 pytest tests/a.py::b",
    ],
)
def test_a_command_is_read_as_a_shell_would_get_it(command):
    assert parse_settings(f"commands.test: {command}  # note", "f") == {"commands.test": command}


@pytest.mark.parametrize(
    "value", ["a, b/c/", "[a, 'b/c']", "\n  - a # x\n  - ./b/c", "\n- a\n- b/c"]
)
def test_lists(value):
    assert parse_settings(f"Worktree-Links: {value}", "f") == {"worktree_links": ["a", "b/c"]}


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("comit: true", "Did you mean commit?"),
        ("psuh: true", "Did you mean push?"),
        ("commands.tests: make", "Did you mean commands.test?"),
        ("test: make", "Did you mean commands.test?"),
        ("commit: maybe", "true or false"),
        ("max_verify_retries: 6", "0 to 5"),
        ("max_parallel: true", "1 to 500"),
        ("verify_timeout: inf", "seconds"),
        ("budget_usd: 1,5", "7.50"),
        ("branch: --upload-pack=x", "a branch name"),
        ("branch: +main", "a branch name"),
        ("remote: -o", "a remote's name"),
        ("worktree_start: branch:-f", "branch:NAME"),
        ("remote_branch_pattern: feature/{tiket}", "{ticket}"),
        ("worktree_links: ../secrets", "inside the project"),
        ("provider: gemini", "claude, acp or command"),
        ("temporal_address: https://host", "host:port"),
        ("autopilot: false", "another value on line 1"),
        ("<<<<<<< HEAD", "merge conflict"),
        ('commands.test: "make', "never closed"),
        ("commands.test:\n  - a\n  - b", "&&"),
        ("commands.test:\n  commit: true", "margin"),
        ("commit true", "key: value"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_the_fix(line, advice):
    with pytest.raises(BadInput, match=f"^f, line 2: .*{re.escape(advice)}"):
        parse_settings(f"autopilot: true\n{line}\n", "f")


def test_another_encoding_is_refused(project):
    project.settings_file.write_text("commit: true", "utf-16")
    with pytest.raises(BadInput, match="UTF-8"):
        load_settings(project)


def test_other_tools_keys_earn_one_warning_without_values(project):
    write(project, "remote_url: private\nchat:\n  commit: true\ncommands.format: private\n")
    settings = load_settings(project)
    [warning] = settings.warnings
    assert "remote_url, chat, commands.format" in warning and "private" not in warning
    assert not settings.commit


def test_personal_settings_lie_over_shared_ones(project):
    change(project, "pr=true", "max_parallel=2")
    assert change(project, "commit=no", local=True) == {"commit": False}
    settings = load_settings(project)
    assert (settings.pr, settings.max_parallel) == (False, 2)
    assert personal_settings(project) == {"commit": False}
    assert "commit" not in read(project)


def test_a_change_keeps_the_rest_of_the_file(project):
    write(
        project, "# ours\r\nCommit: no  # why\r\ncommands:\r\n    test: a\r\npr: no\r\nother: [1]"
    )
    change(project, "commit=yes", "commands.test=b", "commands.lint=c", "branch=1.0", unset=["pr"])
    assert read(project) == (
        "# ours\r\nCommit: true  # why\r\ncommands:\r\n    test: b\r\n    lint: c\r\n"
        "other: [1]\r\nbranch: '1.0'\r\n"
    )


def test_reset_leaves_comments_and_other_tools_keys(project):
    write(project, "# ours\ncommit: maybe\ncomit: true\nother: 1\nworktree_links:\n  - a\n")
    change(project, reset=True)
    assert read(project) == "# ours\nother: 1\n"


@pytest.mark.parametrize(
    "bad", ["comit=true", "other=1", "pr", "pr=maybe", "push=no", "temporal_address=x"]
)
def test_one_bad_assignment_writes_nothing(project, bad):
    with pytest.raises(BadInput):
        change(project, "push=yes", bad)
    assert not project.settings_file.exists()


def test_a_broken_file_can_be_mended_but_not_built_upon(project):
    write(project, "commit: maybe\ncomit: true\npr: yes\npr: no\n")
    with pytest.raises(BadInput, match="line 1"):
        change(project, "autopilot=true")
    change(project, "commit=true")
    change(project, unset=["comit"])
    change(project, "pr=")
    assert read(project) == "commit: true\n"


@pytest.mark.parametrize("secret", ["gh" + "p_" + "a1B2" * 9, "from-the-env-file"])
def test_a_credential_may_only_be_set_locally(project, secret):
    (project.root / ".env").write_text("API_KEY=from-the-env-file\n")
    with pytest.raises(BadInput, match="--local") as refusal:
        change(project, f"commands.setup=login {secret}")
    assert secret not in str(refusal.value) and not project.settings_file.exists()
    change(project, f"commands.setup=login {secret}", local=True)
    assert load_settings(project).commands == {"setup": f"login {secret}"}


def test_changes_made_at_once_are_all_kept(project):
    keys = [key for key, value in Settings().flat().items() if isinstance(value, bool)]
    with ThreadPoolExecutor(len(keys)) as pool:
        list(pool.map(lambda key: change(project, f"{key}=true"), keys))
    assert parse_settings(read(project), "f") == dict.fromkeys(keys, True)


@seeded
@hypothesis.given(st.text("a1 :#'\"\\\n\t|>-[{~é\xa0\x85\u2028“”").map(str.strip).filter(bool))
def test_any_command_that_is_written_reads_back_here_and_as_yaml(command):
    config = Flowconfig("", "f")
    config.add("commands.test", command)
    assert parse_settings(config.text, "f") == {"commands.test": command}
    assert YAML(typ="safe", pure=True).load(config.text) == {"commands.test": command}


@seeded
@hypothesis.given(
    st.lists(
        st.sampled_from(["commands", "commands.test:", "worktree_links:", *":\n \"'\\#|-[]{},a&*!"])
    ).map("".join)
)
def test_any_text_gives_settings_or_a_line(text):
    try:
        parse_settings(text, "f")
    except BadInput as refusal:
        assert str(refusal).startswith("f, line ")
