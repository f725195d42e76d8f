import re

import pytest

from flowplan.web.highlighting import highlighted

MARKUP = "<img src=x onerror=alert(1)>"
SECRET = "ghp_" + "a1B2" * 9


def test_a_file_is_coloured_masked_and_stays_text(box, client):
    box.write(f"src/{MARKUP}#.py", f'def f():\r\n    return "{MARKUP}"\r\nkey = "{SECRET}"\r\n')
    folder = client.get("/code/src").text
    html = client.get(re.search(r'class="file" href="(.*?)"', folder)[1]).text
    assert re.search(r'id="L1">.*<span class="c-keyword">def</span>', html)
    assert re.search(r'id="L3">.*\[masked\]', html)
    assert "&lt;img" in html and MARKUP not in html + folder and SECRET not in html


@pytest.mark.parametrize("name", ["a.py", "a.md", "a.html", "Makefile", "a.unknown"])
def test_colouring_keeps_every_line_in_its_place(name):
    lines = ["", 'x = """a', "b\x0c\u2028c", '"""', "", "d\re", ""]
    found = [
        re.sub("<.*?>", "", str(line)).replace("&#34;", '"') for line in highlighted(name, lines)
    ]
    assert found == [line.replace("\r", "␍") for line in lines]


def test_what_cannot_be_read_is_named(box, client):
    for name, content, said in [("a", b"\0", "binary"), ("b", "x" * 1_000_001, "over 1 MB")]:
        box.write(name, content)
        assert said in client.get(f"/code/{name}").text


def test_markdown_is_rendered_on_request_with_its_links_working(box, client):
    box.write("docs/a.md", "# Set up\n\n[b](../src/b.py#L2) [c](c%20d.md#Two) [top](#set-up)\n")
    assert 'id="L3"' in client.get("/code/docs/a.md").text
    html = client.get("/code/docs/a.md?view=rendered").text
    for wanted in ("/code/src/b.py#L2", "/code/docs/c%20d.md?view=rendered#h-two", "#h-set-up"):
        assert f'href="{wanted}"' in html
    assert 'id="h-set-up"' in html


def test_no_page_reveals_a_hidden_file(box, client):
    box.write(".gitignore", "private/\n")
    box.write("private/vault.py", "def hidden_words(): pass\n")
    box.write("prod.env", "hidden_words\n")
    box.write("open.py", "import private.vault\n")
    (box.root / "link").symlink_to("private/vault.py")
    box.git("add", "-f", "private")
    box.commit()
    head = box.git("rev-parse", "HEAD")
    blob = box.git("rev-parse", "HEAD:private/vault.py")
    refused = ["/code/private", "/code/private/vault.py", "/code/link", "/code/prod.env"]
    refused += ["/code/.git/config", "/code/%2e%2e/project-outside/.gitconfig", "/code//etc/passwd"]
    refused += ["/history?path=private/vault.py", "/history?path=../x", "/map?module=private"]
    refused += [f"/history/{name}" for name in (blob, "HEAD", f"{head}:prod.env", "--all")]
    refused += [f"/history/{head}?file=private/vault.py", "/knowledge/private/vault.py"]
    assert {client.get(address).status_code for address in refused} == {404}
    assert "private" not in client.get("/code").text
    for address in (f"/history/{head}", "/map?view=structure", "/search?q=hidden", "/knowledge"):
        answer = client.get(address)
        assert answer.status_code == 200 and "_words" not in answer.text


def test_history_lists_commits_and_narrows_to_a_path(box, client):
    box.write("a.txt", "first words\n")
    box.write("b.txt", "second words\n")
    box.commit(f"Add {MARKUP}\n\nWith {SECRET}.")
    assert "Work by hand" in client.get("/history").text
    listing = client.get("/history?path=a.txt").text
    assert "Work by hand" not in listing
    html = client.get(re.search(r'href="(/history/.*?)"', listing)[1]).text
    assert "first words" in html and "second words" not in html
    assert MARKUP not in listing + html and SECRET not in html
    assert "A project." in client.get(f"/history/{box.git('rev-parse', 'HEAD~')[:8]}").text


def test_a_repository_without_commits_has_an_empty_history(box, client):
    box.git("checkout", "-q", "--orphan", "new")
    assert "No commits yet" in client.get("/history").text
