"""Changes arrive beside the user's own, including those that git has been told to overlook."""

import pytest

from flowplan.git import checkout
from flowplan.git.checkout import InTheWay
from flowplan.git.repo import Repo

LINES = "one\n2\n3\n4\n5\nsix\n"


def prepare(box, script):
    """Returns HEAD, and a commit on top of it that the script makes."""
    box.write("config", LINES)
    box.write("far/file", "far\n")
    box.commit()
    box.shell(["sh", "-c", script])
    box.commit()
    new = box.git("rev-parse", "HEAD")
    box.git("checkout", "-q", "--detach", "HEAD^")
    return box.git("rev-parse", "HEAD"), new


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
@pytest.mark.parametrize("commit", [False, True])
def test_an_edit_that_git_overlooks_survives(box, flag, commit):
    old, new = prepare(box, f"printf '{LINES.replace('six', 'theirs')}' > config")
    box.git("update-index", flag, "config")
    flags = box.git("ls-files", "-v")

    def deliver():
        arguments = (Repo(box.root), old, new, box.outside / "aside")
        checkout.fast_forward(*arguments, "test") if commit else checkout.apply(*arguments)

    box.write("config", LINES.replace("six", "mine"))
    with pytest.raises(InTheWay):
        deliver()
    box.write("config", LINES.replace("one", "mine"))
    deliver()
    assert box.read("config") == "mine\n2\n3\n4\n5\ntheirs\n"
    assert box.git("ls-files", "-v") == flags


def test_a_deletion_that_a_sparse_checkout_cannot_show_is_refused(box):
    old, new = prepare(box, "rm far/file")
    box.git("sparse-checkout", "set", "near")
    with pytest.raises(InTheWay):
        checkout.apply(Repo(box.root), old, new, box.outside / "aside")


@pytest.mark.parametrize("ignored", ["new", "new/file", "new/file/inside"])
def test_an_ignored_file_is_never_overwritten(box, ignored):
    old, new = prepare(box, "mkdir new; echo theirs > new/file; echo more >> README.md")
    box.write(".git/info/exclude", "new\n")
    box.write(ignored, "mine\n")
    with pytest.raises(InTheWay):
        checkout.apply(Repo(box.root), old, new, box.outside / "aside")
    assert (box.read(ignored), box.read("README.md")) == ("mine\n", "A project.\n")
