"""Notes, and the links between pages."""

from datetime import date

import pytest

from flowplan.documents.brain import Brain, targets
from flowplan.ladder import noting
from flowplan.project.errors import BadInput, NotFound

TOKEN = "ghp_" + "a1B2c3D4e5" * 4


def note(project, text=None, kind=None, title=None, show=None):
    return noting.answer(project, text, kind, title, show)


@pytest.mark.parametrize(
    ("text", "name", "title"),
    [
        ("Idea: Cache prices. They are slow", "ideas/cache_prices", "Cache prices"),
        (
            "meeting with Ana\n- it's  late",
            f"meetings/{date.today()}_meeting_ana",
            "meeting with Ana",
        ),
        ('# Say "no" {{ 7*7 }}\r\n$(x)\r\n', "notes/say_no_7_7", 'Say "no" {{ 7*7 }}'),
        ("../../etc/passwd", "notes/etc_passwd", "../../etc/passwd"),
        ("---\na: b\n---\n请求 重试", "notes/请求_重试", "请求 重试"),
    ],
)
def test_a_note_keeps_its_words(box, project, text, name, title):
    filed = note(project, text)
    assert (filed["name"], filed["title"]) == (name, title)
    assert f"---\n\n{text}".encode() in (box.root / filed["path"]).read_bytes()


def test_a_note_replaces_none_and_holds_no_secret(box, project):
    first, second = note(project, f"{TOKEN} leaked"), note(project, f"{TOKEN} leaked")
    assert first["masked"] and first["path"] != second["path"]
    assert TOKEN[4:].lower() not in (str(first) + box.read(first["path"])).lower()


def test_links_reach_every_kind_of_page_and_backlinks_follow(box, project):
    box.write("flow/brain/modules/shop/cart.md", "\ufeff# shop/cart\r\nSee [[Slow-checkout]].\r\n")
    box.write("flow/contracts/acme_contract.md", "# Contract: Acme Pay\n")
    links = "[[shop/cart|the cart]] [[acme pay#Errors]] [[later]]"
    filed = note(project, f"Slow checkout\n{links}")
    assert [link["paths"] for link in filed["links"]] == [
        ["flow/brain/modules/shop/cart.md"],
        ["flow/contracts/acme_contract.md"],
        [],
    ]
    assert filed["backlinks"] == ["flow/brain/modules/shop/cart.md"]
    assert note(project, "Now it exists", title="Later")["backlinks"] == [filed["path"]]
    assert "Linked from " + filed["path"] in noting.answer_text(note(project, show="[[cart]]"))
    assert len(note(project)["notes"]) == 3 and len(note(project, kind="module")["notes"]) == 1


def test_an_ambiguous_name_is_never_guessed(project):
    note(project, "Retries", "idea"), note(project, "Retries", "insight")
    filed = note(project, "See [[retries]] and [[ideas/retries]]")
    assert [len(link["paths"]) for link in filed["links"]] == [2, 1]
    assert Brain(project).page("insights/retries").backlinks == []
    with pytest.raises(BadInput, match="ideas/retries, insights/retries"):
        note(project, show="retries")
    with pytest.raises(NotFound):
        note(project, show="../../README")


def test_code_holds_no_links():
    assert targets("`[[a]]` [[b]]\n```sh\n[[ -f c ]]\n```\n| [[d\\|e]] | [[b]]") == ["b", "d"]


def test_the_command_files_lists_and_shows(box):
    box.write("minutes.txt", "Minutes\nAgreed [[Pricing]].\n")
    box.run("note", "--kind", "meeting", "--file", "minutes.txt")
    assert "Linked from flow/brain/meetings/" in box.run("note", "Idea:", "pricing")
    assert "Agreed [[Pricing]]." in box.run("note", "--show", "minutes")
    assert "ideas/pricing" in box.run("note")
    assert "not a kind" in box.run("note", "--kind", "../x", "words", code=2)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_front_matter_is_read_with_any_line_end(box, project, end):
    box.write(
        "flow/brain/a.md", "---\ntitle: Retries\nkind: idea\n---\nTwice.\n".replace("\n", end)
    )
    page = Brain(project).page("Retries")
    assert (page.kind, page.text) == ("idea", "Twice.\n")
