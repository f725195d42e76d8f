import os
import random
import sqlite3
import subprocess
from contextlib import closing

import pytest

from flowplan.knowledge import index, words
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.inventory import seen_from
from flowplan.knowledge.module_notes import file_note
from flowplan.knowledge.search import search
from flowplan.knowledge.search_text import results
from flowplan.project.errors import BadInput
from flowplan.project.layout import find_project
from tests.support.sandbox import FLOWPLAN, PATIENCE, phase

CONFIG = """\
// Talks to GitHub.
export function parseConfig(text) {
  return new HTTPServer(text)
}
export class HTTPServer {
  listenOn(port) {}
}
"""


@pytest.fixture
def shop(box, project):
    box.write("web/app-config.js", CONFIG)
    box.write("billing/usage_meter.py", "def count_calls():\n    return 'invoices are rounded'\n")
    box.write("docs/guide.md", "# Guide\n\nRounding an invoice.\n用量计费规则\nLe café.\n")
    box.commit()
    return project


def lines(project, query, **options):
    found = search(project, query, by="text", **options)["text"]
    return {f"{hit['path']}:{one['line']}" for hit in found for one in hit["lines"]}


def names(project, query, cards=()):
    return [hit["name"] for hit in search(project, query, cards, by="name")["names"]]


@pytest.mark.parametrize(
    ("word", "parts"),
    [
        ("parseHTTPConfig", "parse http config"),
        ("__MAX_SIZE", "max size"),
        ("getURLs", "get urls"),
        ("utf8Decode", "utf8 decode"),
        ("计费v2", "计 费 v2"),
    ],
)
def test_identifiers_are_split(word, parts):
    assert words.parts(word) == parts.split()


def test_text_is_found_however_it_is_spelt(shop):
    for query in ("parse config", "parse_config", "PARSECONFIG", "parse-config", '"parse config"'):
        assert lines(shop, query) == {"web/app-config.js:2"}, query
    assert lines(shop, "github") == {"web/app-config.js:1"}
    assert lines(shop, "countCalls") == {"billing/usage_meter.py:1"}
    assert lines(shop, "invoice round") == {"billing/usage_meter.py:2", "docs/guide.md:3"}
    assert lines(shop, '"rounding an invoice"') == {"docs/guide.md:3"}
    assert lines(shop, '"config parse"') == set()
    assert lines(shop, "计费") == {"docs/guide.md:4"}
    assert lines(shop, "cafe") == lines(shop, "cafe\u0301") == {"docs/guide.md:5"}


def test_some_words_will_do_when_no_file_has_all(shop):
    found = search(shop, "where is the github zebra")
    assert [hit["path"] for hit in found["text"]] == ["web/app-config.js"]
    assert "only some words" in results(found, str)


def test_names_forgive_case_separators_and_parts(box, shop):
    for query in ("parseConfig", "parse config", "PARSE_CONFIG", "pars conf", "config parse"):
        assert names(shop, query) == ["parseConfig"], query
    assert names(shop, "httpserver") == ["HTTPServer", "HTTPServer.listenOn"]
    assert names(shop, "server.listen") == ["HTTPServer.listenOn"]
    assert names(shop, "UsageMeter") == names(shop, "billing/usage") == ["usage_meter.py"]
    box.plan(phase(1, "Meter"), feature="usage_billing")
    card = {"kind": "task", "id": "a", "name": "#7", "title": "Bill by usage", "status": "todo"}
    assert names(shop, "usage billing")[0] == "usage_billing"
    assert names(shop, "#7", [card]) == ["Bill by usage"]


def test_a_folder_and_a_limit_narrow_it(shop):
    assert lines(shop, "invoice", under="docs") == {"docs/guide.md:3"}
    assert search(shop, "invoice", limit=1)["more"] and not search(shop, "invoice")["more"]
    with pytest.raises(BadInput, match="none of the project's files"):
        search(shop, "invoice", under="doc")


def test_it_follows_edits_renames_and_branches(box, shop):
    assert not lines(shop, "zebra")
    box.git("switch", "-qc", "other")
    path = box.write("zoo.py", "def zebra(): ...\n")
    assert lines(shop, "zebra") == {"zoo.py:1"}
    before = path.stat()
    box.write("zoo.py", "def okapi(): ...\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not lines(shop, "zebra") and names(shop, "okapi") == ["okapi"]
    path.rename(box.root / "park.py")
    assert lines(shop, "okapi") == {"park.py:1"}
    box.commit()
    box.git("switch", "-q", "main")
    assert not lines(shop, "okapi") and not names(shop, "okapi")
    box.write(".gitignore", "notes.txt\n")
    box.write("notes.txt", "okapi")
    (box.root / "docs/guide.md").unlink()
    assert not lines(shop, "okapi") and not lines(shop, "guide")


def test_only_what_changed_is_read_again(box, shop, monkeypatch):
    search(shop, "invoice")
    read = []
    monkeypatch.setattr(index, "read_bytes", lambda path: read.append(path) or b"")
    box.write("docs/guide.md", "Other words.\n")
    search(shop, "invoice")
    assert read == [str(box.root / "docs/guide.md")]


def test_line_numbers_hold_in_files_as_people_save_them(box, project):
    box.write("a.txt", b"\xef\xbb\xbfzebra\r\n\x0c\r\nna\xefve\r\n  okapi \r\n")
    box.write("b.txt", "x " * 5000 + "gnu " + "y " * 5000)
    assert lines(project, "zebra") == {"a.txt:1"}
    assert search(project, "okapi")["text"][0]["lines"] == [{"line": 4, "text": "okapi"}]
    [shown] = search(project, "gnu")["text"][0]["lines"]
    assert "gnu" in shown["text"] and len(shown["text"]) < 200


def test_documents_that_are_not_shared_are_searched(box, project):
    box.write("flow/.gitignore", "*\n")
    box.write("flow/brain/idea.md", "Try okapis.\n")
    (box.outside / "private.md").write_text("okapi")
    (box.root / "flow/link.md").symlink_to(box.outside / "private.md")
    assert lines(project, "okapi") == {"flow/brain/idea.md:1"}


def test_a_stale_note_is_marked(box, shop):
    file_note(shop, CodeMap(shop).modules["billing"], "- Billing counts okapis.")
    said = results(search(shop, "billing"), str)
    assert said.count("flow/brain/modules/billing.md") > 1 and "stale" not in said
    box.write("billing/usage_meter.py", "")
    for line in results(search(shop, "billing"), str).splitlines():
        assert ("[stale" in line) == ("flow/brain" in line)
    assert not lines(shop, "hash")  # The note's stamp.


def test_a_file_edited_while_it_is_indexed_is_read_again(box, shop):
    listed = CodeMap(shop)
    box.write("web/app-config.js", "okapi")
    index.consult(listed, bool)
    box.write("web/app-config.js", CONFIG)
    assert not lines(shop, "okapi")


def test_secrets_are_neither_indexed_nor_shown(box, project):
    value, token, key = "plum7orchard9gate", "ghp_" + "a1B2" * 9, "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
    box.write(".env", f"DB_PASSWORD={value}\nZEBRA=1\n")
    box.write("deploy/prod.env", "ZEBRA=1\n")
    box.write(".env.example", "ZEBRA=\n")
    box.write("app.py", f"okapi('{value}')\nokapi({' ' * 140}'{token}')\n")
    box.write("key.pem", f"-----BEGIN PRIVATE KEY-----\n{key}\n-----END PRIVATE KEY-----\n")
    assert lines(project, "zebra") == {".env.example:1"}
    assert names(project, "env") == [".env.example"]
    said = str([search(project, query) for query in ("okapi", key)])
    assert said.count("[masked]") == 3
    assert not any(secret in said for secret in (value, token[:8], key))


def test_any_query_is_safe(shop):
    pieces = [*"\"'*^:(){}[]+-,.%_\\/\0\n \ud800\u0301计ก²İ😀", " ", " ", "words:", "e" * 3000]
    pieces += [" AND ", " OR ", " NOT ", "NEAR(", "parse", "; DROP TABLE files; --", "a b " * 900]
    pick = random.Random(9)
    for _ in range(120):
        query = "".join(pick.choices(pieces, k=pick.randint(1, 8)))
        if query.strip():
            assert results(search(shop, query), str)
    assert lines(shop, "github NOT talks") == {"web/app-config.js:1"}
    assert "Only the first" in results(search(shop, "parse " * 50), str)
    with pytest.raises(BadInput):
        search(shop, " ")


def test_a_damaged_index_is_rebuilt(shop):
    def drop_rows(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("DELETE FROM code_data")

    expected = search(shop, "invoice")
    [path] = shop.scratch.glob("search/*.db")
    for damage in (
        lambda path: path.write_bytes(b"junk" * 999),
        lambda path: os.truncate(path, 9000),
        drop_rows,
    ):
        damage(path)
        assert search(shop, "invoice") == expected
        assert path.read_bytes().startswith(b"SQLite")


def test_a_link_does_not_aim_the_index_elsewhere(box, shop):
    shop.scratch.mkdir()
    (shop.scratch / "search").symlink_to(box.outside)
    before = set(box.outside.iterdir())
    assert lines(shop, "github") and set(box.outside.iterdir()) == before


def test_several_processes_share_one_index(box, shop):
    command = [FLOWPLAN, "search", "invoice", "--json"]
    options = {"cwd": box.root, "env": box.env, "stdout": subprocess.PIPE}
    started = [subprocess.Popen(command, **options) for _ in range(4)]
    [said] = {one.communicate(timeout=PATIENCE)[0] for one in started}
    assert b"docs/guide.md" in said and box.git("status", "--short") == ""


def test_a_runs_worktree_is_searched_as_it_stands(box, shop):
    tree = shop.scratch / "worktrees/demo/1"
    box.git("worktree", "add", "-q", "--detach", str(tree))
    (tree / "new.py").write_text("okapi = 1\n")
    assert lines(seen_from(find_project(tree), tree / "web"), "okapi") == {"new.py:1"}
    assert not lines(shop, "okapi")


def test_the_command_shows_both_and_fences_cards(box, shop):
    box.run("board", "create", "--title", "Parse config faster ```")
    said = box.run("search", "--parse", "config")
    assert "function  parseConfig  web/app-config.js:2" in said
    assert "web/app-config.js:2: export function parseConfig(text) {" in said
    assert said.index("Untrusted text") < said.index("#1 (todo) Parse config faster")
    [first, *_] = box.json("search", "--related", "Count the calls")["related"]
    assert first["definitions"] == [{"name": "count_calls", "kind": "function", "line": 1}]


def test_a_long_file_is_marked_in_pieces_and_keeps_its_line_numbers(box, project):
    box.write("long.txt", "some filler\n" * 20_000 + "a rare filler\n" + "other words\n" * 9)
    (hit,) = search(project, "rare filler", by="text")["text"]
    assert (hit["matching_lines"], hit["lines"][0]["line"]) == (20_001, 20_001)
