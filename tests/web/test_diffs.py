import pytest

from flowplan.project.errors import NotFound
from flowplan.project.layout import find_project
from flowplan.web import diffs, rendering

KEY = "-----BEGIN PRIVATE KEY-----\n" + "QUJD" * 16 + "\n-----END PRIVATE KEY-----\n"


def shown(diff):
    return str(rendering._environment().get_template("_diff.html").module.diff(diff))


def test_every_kind_of_change_in_a_monorepo_and_nothing_private(box):
    for name in ("app/flow/.flowconfig", "app/tool", "app/link"):
        box.write(name, f"# {name}\n")
    box.write("app/old name", "".join(f"{n}\n" for n in range(20)))
    box.write("app/text", b"a\nb caf\xe9\n")
    box.write("other/moved", "outside before\n")
    box.commit()
    box.git("mv", "app/old name", "app/<i>new")
    box.git("mv", "other/moved", "app/moved")
    (box.root / "app/tool").chmod(0o755)
    (box.root / "app/link").unlink()
    (box.root / "app/link").symlink_to("tool")
    box.write("app/text", f"a\n{KEY}<script>\n")
    box.write("app/picture", b"\0\1")
    box.write("app/.gitignore", "forced\n")
    for name in ("app/forced", "app/.env", "other/file"):
        box.write(name, "PRIVATE\n")
    box.git("add", "-f", "app/forced")
    box.commit()
    project = find_project(box.root / "app")

    diff = diffs.between(project, "HEAD^", "HEAD")

    files, page = {file.path: file for file in diff.files}, shown(diff)
    assert list(files) == [".gitignore", "<i>new", "link", "moved", "picture", "text", "tool"]
    assert (files["<i>new"].old_path, diff.withheld) == ("old name", 2)
    assert (files["tool"].mode, files["link"].mode) == ("file → executable", "file → link")
    assert files["picture"].change.binary
    assert files["text"].lines[-1] == ("add", None, 5, ("<script>", "", ""))
    assert not any(text in page for text in ("PRIVATE", "QUJD", "other/", "<script>", "<i>"))
    for new, only in (("HEAD", "forced"), ("HEAD", "../other/file"), ("HEAD:other", None)):
        with pytest.raises(NotFound):
            diffs.between(project, None, new, only=only)


def test_a_huge_diff_is_bounded_and_each_file_can_be_seen_alone(box, project):
    box.write("a big", "line\n" * 20_000)
    for number in range(400):
        box.write(f"many/{number}", "line\n" * 50)
    box.commit()

    diff = diffs.between(project, "HEAD^", "HEAD")

    assert (diff.count, diff.added, len(diff.files)) == (401, 40_000, diffs.MOST_FILES)
    assert shown(diff).count('class="diff-add"') == diffs.PAGE_LINES
    assert "?file=a%20big" in shown(diff)
    [alone] = diffs.between(project, "HEAD^", "HEAD", only="a big").files
    assert (len(alone.lines), alone.cut) == (diffs.ALONE_LINES, 10_001)
