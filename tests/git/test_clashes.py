"""Every kind of conflict, from git's merge to the tree that a choice gives."""

import os

import pytest

from flowplan.git import clashes, hunks
from flowplan.git.clashes import Typed
from flowplan.git.hunks import Hunk
from flowplan.git.repo import Repo
from flowplan.project.errors import BadInput

FILE, PROGRAM, LINK = "100644", "100755", "120000"
GAP = "".join(f"line {n}\n" for n in range(8))


@pytest.fixture
def repo(box):
    return Repo(box.root)


def tree(repo, files):
    """Each file is its text, or its mode and its text."""
    lines = ""
    for path, file in files.items():
        mode, text = file if isinstance(file, tuple) else (FILE, file)
        lines += f"{mode} {repo.run('hash-object', '-w', '--stdin', stdin=text)}\t{path}\n"
    spare = repo.with_env(GIT_INDEX_FILE=str(repo.path / ".git" / os.urandom(4).hex()))
    spare.run("update-index", "--index-info", stdin=lines)
    return spare.run("write-tree")


def merge(repo, *sides):
    return clashes.find(repo, *(tree(repo, files) for files in sides))


def settled(repo, texts, choice):
    found = merge(repo, *({"f": text} for text in texts))
    result = clashes.settle(repo, found, lambda _: choice)
    return repo.attempt("cat-file", "blob", f"{result}:f").out


def test_each_hunk_has_its_own_choice_and_clean_changes_stay(repo):
    texts = [GAP.join(parts) for parts in (["a\n"] * 4, ["m\n"] * 3 + ["a\n"], ["t\n"] * 4)]
    assert settled(repo, texts, ["ours", "both", Typed("x")]) == GAP.join(
        ["m\n", "m\nt\n", "x\n", "t\n"]
    )
    with pytest.raises(BadInput, match="each conflict in f"):
        settled(repo, texts, ["ours"])


@pytest.mark.parametrize(
    ("shape", "choice", "expected"),
    [
        ("top\r\n{}\r\n", [Typed("x\ny")], "top\r\nx\r\ny\r\n"),
        ("top\n{}\n", [Typed("x\r\ny\r\n")], "top\nx\ny\n"),
        ("\ufeff{}\r\nend", [Typed("x")], "\ufeffx\r\nend"),
        ("\ufeff{}\r\nend", Typed("x\r\ny\r\n"), "\ufeffx\r\ny"),
        ("\ufeff{}\n", ["both"], "\ufeffmine\ntheirs\n"),
        ("top\r\n{}", ["theirs"], "top\r\ntheirs"),
        ("top\n{}", ["both"], "top\nmine\ntheirs"),
        ("top\r\n{}", ["both"], "top\r\nmine\r\ntheirs"),
        ("top\n{}", [Typed("x\n")], "top\nx"),
        ("a\r\nb\nc\n{}\n", Typed("a\nb\nc\nx"), "a\r\nb\nc\nx\n"),
        ("top\n{}\n", [Typed("")], "top\n"),
        ("caf\udce9\n{}\n", ["theirs"], "caf\udce9\ntheirs\n"),
        ("Title 7\n=======\n{}\n", Typed("Title 7\n=======\nx"), "Title 7\n=======\nx\n"),
        ("<<<<<<< a\n{}\n>>>>>>> b\n", ["theirs"], "<<<<<<< a\ntheirs\n>>>>>>> b\n"),
    ],
)
def test_a_file_keeps_its_endings_its_bom_and_its_bytes(repo, shape, choice, expected):
    assert settled(repo, map(shape.format, ("base", "mine", "theirs")), choice) == expected


@pytest.mark.parametrize(
    ("shape", "typed", "said"),
    [
        ("{}\n", "<<<<<<< Your edits\r\nx", "marker <<<<<<<"),
        ("{}\n", "x\r\n=======\r\ny", "marker ======="),
        ("caf\udce9 {}\n", "x", "not plain UTF-8"),
        ("\0{}", "x", "Choose a side"),
    ],
)
def test_text_that_would_spoil_a_file_is_refused(repo, shape, typed, said):
    with pytest.raises(BadInput, match=said):
        settled(repo, map(shape.format, ("base", "mine", "theirs")), Typed(typed))


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        ({"f": "\0a"}, {"f": "\0b"}, {"f": "\0c"}),
        ({"f": "a\n"}, {"f": "b\n"}, {}),
        ({}, {"f": "b\n"}, {"f": "c\n"}),
        ({}, {"f": (PROGRAM, "b\n")}, {"f": "b\n"}),
        ({"f": (LINK, "a")}, {"f": (LINK, "b")}, {"f": (LINK, "c")}),
        ({"f": "a\n"}, {"f": (LINK, "b")}, {"f": "c\n"}),
        ({}, {"f": "b\n"}, {"f/inner": "c\n"}),
        ({"f": f"a\n{GAP}"}, {"g": f"b\n{GAP}"}, {"h": f"c\n{GAP}"}),
    ],
    ids=["binary", "deleted", "added", "mode", "links", "link", "folder", "renamed"],
)
def test_either_whole_side_can_be_taken(repo, base, ours, theirs):
    found = merge(repo, base, ours, theirs)
    assert found.files
    for side, files in (("ours", ours), ("theirs", theirs)):
        assert clashes.settle(repo, found, lambda _, side=side: side) == tree(repo, files)


def test_both_sides_of_nearby_hunks_repeat_nothing_between_them(repo):
    texts = [f"{word}\nshared\n{word}\n" for word in "amt"]
    assert settled(repo, texts, ["both", "both"]) == "m\nt\nshared\nm\nt\n"


def test_work_on_a_marked_file_is_kept(repo):
    found = merge(repo, *({"f": f"{word}\n{GAP}{word}\n"} for word in "amt"))
    now = tree(repo, {"f": f"mended\n{GAP}<<<<<<< x\nm\n=======\nt\n>>>>>>> y\n"})
    left = clashes.still_open(repo, found, now, ["f"])
    assert clashes.settle(repo, left, lambda _: ["ours"]) == tree(repo, {"f": f"mended\n{GAP}m\n"})


def test_a_mode_that_one_side_changed_survives_a_choice_of_text(repo):
    found = merge(repo, {"f": "a\n"}, {"f": "b\n"}, {"f": (PROGRAM, "c\n")})
    assert clashes.settle(repo, found, lambda _: ["ours"]) == tree(repo, {"f": (PROGRAM, "b\n")})


def test_markers_that_were_half_removed_are_not_guessed_at():
    sides = Hunk("a\n", "b\n")
    whole = "<<<<<<< x\na\n||||||| o\nc\n=======\nb\n>>>>>>> y\n"
    assert hunks.parse(whole, sides) == [sides]
    for broken in ("<<<<<<< x\na\n=======\nb\n", "a\n=======\nb\n", "a\n>>>>>>> y\n"):
        assert hunks.parse(whole + broken, sides) is None
