"""Whatever an agent does in its worktree, work is delivered or reported, and never dropped."""

import os

import pytest

from flowplan.documents.plan import Phase, Task
from flowplan.executor import audit
from tests.support.sandbox import Sandbox, phase


def test_a_deletion_merges_only_if_the_plan_names_it(box):
    box.write("old.txt", "old\n")
    box.plan(phase(1, "Add a helper"), phase(2, "Remove `old.txt`"))
    box.agent(
        """case $FLOWPLAN_PHASE-$FLOWPLAN_TURN in
        1-work) echo help > helper.py;;
        2-work) rm helper.py old.txt;;
        2-repair) echo help > helper.py;;
        esac"""
    )
    summary = box.json("execute-plan", "--yes")
    assert "without the plan saying so: helper.py." in box.prompt(2, "repair")
    assert box.exists("helper.py") and not box.exists("old.txt")
    assert summary["deleted"] == ["old.txt"]


@pytest.mark.parametrize(
    ("text", "verify", "path", "named"),
    [
        ("Drop util.py.", None, "src/util.py", True),
        ("Drop `./old/`", None, "old/a.py", True),
        ("Drop .github/workflows", None, ".github/workflows/ci.yml", True),
        ("Drop the *.snap files", None, "tests/a.snap", True),
        ("Tidy", "test ! -e src/a.py", "src/a.py", True),
        ("Add `b/__init__.py`", None, "a/__init__.py", False),
        ("Add a.py.bak", None, "a.py", False),
        ("Tidy", "pytest tests/", "tests/test_a.py", False),
        ("Build ./... in .././", None, "a.go", False),
    ],
)
def test_what_counts_as_naming_a_file(text, verify, path, named):
    assert audit.names(Phase("1", "Part", (Task("1.1", text, False, verify),)), path) == named


def test_cleaning_up_saves_our_worktrees_and_leaves_the_users_alone(box):
    box.git("config", "status.showUntrackedFiles", "no")
    theirs = box.outside / "theirs"
    box.git("worktree", "add", "-q", "-b", "mine", str(theirs))
    (theirs / "draft").write_text("draft\n")
    box.plan(phase(1, "Add a", "false"))
    box.settings(max_verify_retries=0)
    box.agent("touch a")
    box.run("execute-plan", "--yes", code=1)
    (ours,) = set(box.worktrees()) - {theirs}
    (ours / "by-hand").write_text("precious\n")

    refs = box.json("abandon")["refs"]

    assert box.worktrees() == [theirs] and (theirs / "draft").exists()
    assert "precious" in box.git("grep", "precious", *refs)


def test_an_agent_may_do_its_worst_with_git(box):
    box.write(".gitignore", "local.cfg\n.env\n*.gen\n")
    box.commit()
    box.write(".env", "A=1\n")
    box.write("local.cfg", "mine\n")
    box.write("README.md", "Stashed.\n")
    box.git("stash")
    stash, head = box.git("stash", "list"), box.git("rev-parse", "HEAD")
    box.settings(worktree_links="local.cfg")
    tasks = "".join(f"- [ ] Step\n  <verify>test -f {n}</verify>\n" for n in "2345")
    box.plan(phase(1, "Write `table.gen`", "test -f 1", more=tasks))
    box.agent(
        """case $FLOWPLAN_TASKS in
        1.1) touch 1 table.gen; git add -A; git commit -qm mine; git checkout -qb side
             git stash pop 2> "$OUTSIDE/stash"; git -C . stash drop;;
        1.2) touch 2; git update-index --assume-unchanged README.md; echo Hidden. > README.md;;
        1.3) touch 3; rm .git; git commit -q --allow-empty -m astray;;
        1.4) touch 4; rm .git; git init -q; git init -q crate; echo x > crate/lib.rs;;
        1.5) touch 5; echo '*.gen' > .gitignore; git add -A
             mkdir -p __pycache__ node_modules/pad; touch __pycache__/a.pyc node_modules/pad/a.js;;
        esac; true"""
    )

    summary = box.json("execute-plan", "--yes")

    assert summary["files"] == [".gitignore", *"12345", "README.md", "crate/lib.rs"]
    assert box.read("README.md") == "Hidden.\n"
    assert (box.git("stash", "list"), box.git("rev-parse", "HEAD")) == (stash, head)
    assert "denied" in (box.outside / "stash").read_text()
    assert "table.gen" in summary["warnings"][0]
    assert box.worktrees() == []


def test_an_agent_that_resets_to_a_branch_cannot_take_the_users_edits_away(box):
    box.write("README.md", "Uncommitted.\n")
    box.write(os.fsdecode(b"draft\xe9"), "mine\n")
    box.plan(phase(1, "Add a", "test -f a"))
    box.agent("git reset -q --hard main; touch a")
    said = box.run("execute-plan", "--yes", code=1)
    assert "reverted without the plan saying so: README.md, draft" in said
    assert box.read("README.md") == "Uncommitted.\n"


def test_what_an_agent_does_to_the_checkout_is_reported_and_left(box):
    box.git("checkout", "-qb", "unpushed")
    box.write("committed", "here\n")
    box.commit()
    box.write("uncommitted", "here\n")
    box.write("__pycache__/a.pyc", "old")
    box.plan(phase(1, "Add the answer", "cat committed uncommitted a"))
    box.agent(
        'touch a; cd "$CHECKOUT"; echo new > __pycache__/a.pyc; echo astray > README.md; '
        "git commit -qam Astray"
    )
    summary = box.json("execute-plan", "--yes")
    assert "Add the answer" in box.prompt(1)
    assert summary["checkout_changed"] == ["README.md"]
    assert box.read("README.md") == "astray\n" and box.exists("a")
    assert box.git("log", "-1", "--format=%s") == "Astray"


def test_a_commit_in_the_checkout_is_reported_though_it_changes_no_file(box):
    box.write("README.md", "Not ready.\n")
    box.plan(phase(1, "Add a"))
    box.agent('touch a; git -C "$CHECKOUT" commit -qam Astray')
    summary = box.json("execute-plan", "--yes")
    assert summary["checkout_changed"] == [f"commit {box.git('rev-parse', 'HEAD')[:7]}"]


def test_submodules_are_there_and_an_edit_inside_one_never_vanishes(box, tmp_path):
    library = Sandbox(tmp_path, "library")
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "lib")
    box.commit()
    box.git("clone", "-q", str(library.root), "vendored")
    box.plan(
        phase(1, "Use them", "cat lib/README.md vendored/README.md a"),
        phase(2, "Edit one", needs="None"),
        phase(3, "Edit the other", needs="None"),
    )
    box.agent("case $FLOWPLAN_PHASE in 1) touch a;; 2) touch lib/x;; 3) touch vendored/x;; esac")

    used, *edited = box.json("execute-plan", "--yes", code=1)["phases"]

    assert used["status"] == "done"
    for row, folder in zip(edited, ("lib", "vendored"), strict=True):
        assert "submodule" in row["reason"] and f"({folder})" in row["reason"]
        assert os.path.exists(f"{row['worktree']}/{folder}/x")


@pytest.mark.parametrize("commit", [False, True])
def test_every_kind_of_file_arrives(tmp_path, commit):
    box = Sandbox(tmp_path, "First Last/it's é")
    box.git("config", "core.autocrlf", "true")
    box.git("config", "core.safecrlf", "true")
    box.write("README.md", "A project.\r\n")
    for name in ("was_file", "was_folder/a", "run.sh", "was_plain"):
        box.write(name, f"{name}\r\n")
    box.commit()
    box.settings(commit=commit)
    box.plan(phase(1, "Swap `was_file` and `was_folder`", "test -f was_file/a"))
    box.agent(
        r"""rm -r was_file was_folder was_plain; mkdir was_file; echo 1 > was_file/a
        echo 2 > was_folder; chmod +x run.sh; ln -s run.sh was_plain; printf '\0\377\n' > blob
        touch '中 文' $'latin\351' $'two\nlines' ':(top)*' ./-rf; printf 'More.\r\n' >> README.md"""
    )

    box.run("execute-plan", "--yes")

    names = {"中 文", os.fsdecode(b"latin\xe9"), "two\nlines", ":(top)*", "-rf"}
    assert names <= set(os.listdir(box.root))
    assert (box.read("was_file/a"), box.read("was_folder")) == ("1\n", "2\n")
    assert (box.root / "README.md").read_bytes() == b"A project.\r\nMore.\r\n"
    assert (box.root / "blob").read_bytes() == b"\0\xff\n"
    assert os.readlink(box.root / "was_plain") == "run.sh"
    assert os.access(box.root / "run.sh", os.X_OK)
    assert bool(box.git("status", "--porcelain", "--", ":!flow")) != commit


def test_work_outside_a_sparse_checkout_is_checked_and_delivered(box):
    box.write("near/a", "a\n")
    box.write("far/b", "b\n")
    box.commit()
    box.git("sparse-checkout", "set", "near")
    box.plan(phase(1, "Reach far", "grep more far/b && test -f new/c"))
    box.settings(commit=True)
    box.agent("echo more >> far/b; mkdir new; touch new/c")
    summary = box.json("execute-plan", "--yes")
    assert summary["files"] == ["far/b", "new/c"] and summary["warnings"] == []
    assert box.git("show", "HEAD:far/b") == "b\nmore"
    assert box.git("sparse-checkout", "list") == "near"
    assert box.git("status", "--porcelain") == "?? flow/.flowconfig"
