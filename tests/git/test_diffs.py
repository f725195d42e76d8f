import os
import subprocess

import pytest

from flowplan.git.diffs import parse_diff


@pytest.fixture
def git(tmp_path):
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def run(*args):
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *args]
        return os.fsdecode(
            subprocess.run(command, cwd=tmp_path, env=env, capture_output=True).stdout
        )

    run("init", "-b", "main")
    return run


@pytest.fixture
def commit(tmp_path, git):
    def make(files, message="change"):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(os.fsencode(content))
        git("add", "-A")
        git("commit", "-m", message)

    return make


@pytest.mark.parametrize("options", [[], ["--binary"], ["-U0"]])
def test_every_status_and_each_files_own_text(git, commit, options):
    long = "".join(f"line {n}\n" for n in range(1, 31))
    commit({"edit": long, "gone": "bye\n", "old": "a\nb\nc\nd\n", "blob": "\0a"})
    edited = long.replace("line 2\n", "two\nmore\n").replace("line 30", "last")
    commit(
        {"edit": edited, "gone": None, "old": None, "new": "a\nb\nc\nd\n", "blob": "\0b", "x": ""}
    )
    patch = git("diff", *options, "HEAD~")
    files = parse_diff(patch)
    assert [(f.path, f.old_path, f.status, f.binary) for f in files] == [
        ("blob", "blob", "modified", True),
        ("edit", "edit", "modified", False),
        ("gone", "gone", "deleted", False),
        ("new", "old", "renamed", False),
        ("x", "x", "added", False),
    ]
    assert files[1].added == [(2, "two"), (3, "more"), (31, "last")]
    assert files[1].removed == ["line 2", "line 30"]
    assert "".join(f.text for f in files) == patch


@pytest.mark.parametrize(
    "setting",
    [
        "core.quotepath=true",
        "core.quotepath=false",
        "diff.noprefix=true",
        "diff.mnemonicPrefix=true",
    ],
)
def test_awkward_paths(git, commit, setting):
    names = ["a b/c b/d.txt", "café.py", 'qu"ote é', "tab\there", "back\\slash", "b/x", "new\nline"]
    commit({"seed": "x"})
    commit({name: f"{len(name)}\n" for name in names})
    files = parse_diff(git("-c", setting, "diff", "HEAD~"))
    assert sorted(f.path for f in files) == sorted(names)


def test_a_rename_between_a_quoted_and_a_plain_path(git, commit):
    commit({"old name": "same\n"})
    commit({"old name": None, "dir/né w": "same\n"})
    [file] = parse_diff(git("diff", "HEAD~"))
    assert (file.old_path, file.path) == ("old name", "dir/né w")


def test_content_that_looks_like_headers(git, commit):
    lines = ["++ b/other", "diff --git a/x b/x", "@@ -1 +1 @@", "\\ No newline", "a\fb\rc\r", "end"]
    commit({"f": "-- a/other\nno newline"})
    commit({"f": "\n".join(lines)})
    [file] = parse_diff(git("diff", "HEAD~"))
    assert file.added == list(enumerate(lines, 1))
    assert file.removed == ["-- a/other", "no newline"]


@pytest.mark.parametrize("options", [[], ["--format=%B"], ["--stat"]])
def test_a_log_leaves_commit_messages_out(git, commit, options):
    commit({"f": "one\n"}, "+ not a line\n\n- nor this")
    commit({"f": "two\n"})
    newer, older = parse_diff(git("log", "-p", *options))
    assert (newer.added, newer.removed, older.added) == ([(1, "two")], ["one"], [(1, "one")])
    assert newer.text.endswith("+two\n")


def test_a_merge_adds_only_what_no_parent_had(git, commit):
    commit({"f": "top\nbase\n"})
    git("switch", "-c", "side")
    commit({"f": "top\nside\n"})
    git("switch", "main")
    commit({"f": "top\nmain\n"})
    git("merge", "side")
    commit({"f": "top\nside\nresolved\n"})
    merge, *others = parse_diff(git("log", "-p", "--cc"))
    assert (merge.path, merge.added, len(others)) == ("f", [(3, "resolved")], 3)


def test_empty_and_cut_patches():
    assert parse_diff("") == []
    cut = "diff --git a/f b/f\n@@ -1,9 +1,9 @@\n\n+x\ndiff --git a/g b/g\nold mode 100644\n"
    assert [(f.path, f.added) for f in parse_diff(cut)] == [("f", [(2, "x")]), ("g", [])]
