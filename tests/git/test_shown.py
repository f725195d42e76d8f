import os

import pytest

from flowplan.git.shown import Shown
from flowplan.project.layout import find_project


def shown(box, *paths, below="", past=False, **options):
    return Shown(find_project(box.root / below), **options).only(paths, past=past)


def test_tracked_and_untracked_files_are_shown_whatever_they_are_called(box):
    names = ["a b.py", ":(top)x", "-rf", "*.py", "é/#1?\u202f.md", ".github/ci.yml", ".env.example"]
    for name in names:
        box.write(name, "x")
    assert shown(box, "README.md", *names) == {"README.md", *names}
    assert not shown(box, "readme.md", "missing", "é", "*.md", "")


@pytest.mark.parametrize("past", [False, True])
def test_what_an_ignore_rule_matches_is_hidden_even_if_tracked(box, past):
    box.write(".gitignore", "*.log\n!keep.log\nbuild/\n!build/back.txt\n")
    box.write("src/.gitignore", "local.py\n")
    box.write(".git/info/exclude", "mine.txt\n")
    hidden = ["a.log", "build/out.txt", "build/back.txt", "src/local.py", "mine.txt"]
    hidden += [".env", "src/.env.local", "prod.env"]
    for name in [*hidden, "keep.log"]:
        box.write(name, "x")
    assert shown(box, *hidden, "keep.log", past=past) == {"keep.log"}
    box.git("add", "-f", ".")
    assert shown(box, *hidden, "keep.log", past=past) == {"keep.log"}


def test_a_deleted_file_is_shown_only_in_the_past_and_under_the_same_rules(box):
    box.write(".gitignore", "build/\n")
    assert shown(box, "gone/old.py", "build/old.py", past=True) == {"gone/old.py"}
    (box.root / "README.md").unlink()
    assert not shown(box, "README.md")


@pytest.mark.parametrize("past", [False, True])
def test_no_spelling_reaches_git_or_the_outside(box, past):
    box.write("src/a.py", "x")
    (box.outside / "private").write_text("x")
    spellings = [".git", ".GIT", ".git.", ".git ", "GIT~1", ".g\u200cit", ".git::$INDEX_ALLOCATION"]
    paths = [f"{start}{name}/config" for name in spellings for start in ("", "src/", "src/../")]
    paths += ["../project-outside/private", str(box.outside / "private"), "./README.md"]
    paths += ["src//a.py", "src/a.py/", "README.md\0", "README.md\n", "\udcff"]
    assert not shown(box, *paths, past=past)


def test_a_link_is_shown_only_if_its_target_is(box):
    box.write(".gitignore", "ignored*\n")
    box.write("ignored.txt", "x")
    box.write(".env", "x")
    (box.outside / "private").write_text("x")
    links = {
        "good": "README.md",
        "chain": "good",
        "ignored-link": "README.md",
        "out": box.outside / "private",
        "out-again": "out",
        "to-ignored": "ignored.txt",
        "to-env": ".env",
        "to-git": ".git/config",
        "folder": box.outside,
        "broken": "nowhere",
        "loop": "loop",
    }
    for name, target in links.items():
        (box.root / name).symlink_to(target)
    box.commit()
    os.mkfifo(box.root / "pipe")
    assert shown(box, *links, "folder/private", "pipe") == {"good", "chain"}


def test_a_tracked_folder_that_has_become_a_link_leads_nowhere(box):
    box.write("src/a.py", "x")
    box.commit()
    (box.root / "src").rename(box.outside / "src")
    (box.root / "src").symlink_to(box.outside / "src")
    for past in (False, True):
        assert shown(box, "src/a.py", "README.md", past=past) == {"README.md"}


def test_a_nested_repository_and_a_git_folder_by_another_name_stay_closed(box):
    box.write("nested/a.py", "x")
    box.git("init", "-q", "nested")
    box.git("init", "-q", "--separate-git-dir", box.root / "store")
    assert shown(box, "nested/a.py", "nested", "store/config", "README.md") == {"README.md"}


def test_in_a_monorepo_only_the_project_is_shown_under_the_rules_above_it(box):
    box.write(".gitignore", "*.log\n")
    for name in ("app/flow/.flowconfig", "app/a.py", "app/a.log", "app-two/b.py"):
        box.write(name, "")
    (box.root / "app/near").symlink_to("../app-two/b.py")
    assert shown(box, "a.py", "a.log", "near", "../README.md", below="app") == {"a.py"}


def test_share_local_hides_no_document_but_the_users_own_rules_do(box):
    paths = ["flow/brain/a.md", "flow/brain/a.txt"]
    for name in paths:
        box.write(name, "x")
    box.write("flow/.gitignore", "# share=local\n*\n")
    assert not shown(box, *paths)
    assert shown(box, *paths, documents=True) == {"flow/brain/a.md"}
    box.write("flow/.gitignore", "brain\n")
    assert not shown(box, *paths, documents=True)
