"""Format 1 must open for ever. Add to these files; never change them."""

import json

from flowplan.board import formats, todo
from flowplan.board.card import Card

CARD = """\
---
id: "0123456789ab"
title: "Größe"
num: 1
kind: "decision"
state: "review"
archived: true
author: "Ana"
created: 1700000000.5
updated: 1700000001
priority: "P0"
area: "api"
due: "2024-02-29"
milestone: "v1"
assignee: "sam"
blocked_by: ["pay--ü"]
blocked_for: "A key"
claim: {"op": "o1", "actor": "Sam", "seat": "s", "persona": "", "files": ["a.py"], "since": 1, \
"lease": 1800, "until": 1801}
handoff: {"by": "Ana", "to": "sam", "context": "Half", "questions": ["Why?"], "next_step": "Test"}
reviewer: "kim"
summary: "Fine"
verdict: "approved"
parent: "pay--ü"
links: {"pr": "7"}
settled: ["0123456789"]
---
## BOT
---
"""
BRANCH = {
    "board.json": '{"v": 1, "last": 2, "wip": 3, "wip_each": 1}\n',
    "board.jsonl": '{"op": "o0", "card": "", "at": 1, "actor": "Ana", "kind": "pinged", '
    '"text": "Hi", "to": ["sam"]}\n',
    "cards/32/0123456789ab.md": CARD,
    "cards/32/0123456789ab.jsonl": '{"op": "o1", "card": "0123456789ab", "at": 2, '
    '"actor": "Sam", "kind": "claimed"}\n',
    "cards/6e/pay--%C3%BC.md": '---\nid: "pay--ü"\ntitle: "Pay"\nnum: 2\n'
    'source: ".flowdeck/pay/ü/TODO.md"\n---\n',
}
OUTBOX = (
    '{"v": 1, "op": "o2", "do": "comment", "args": ["0123456789ab", "Queued"], "facts": {}, '
    '"actor": ["Ana", "s", "ana@example.com", ""], "at": 3}\n'
    '{"v": 1, "op": "abcdefabcdef0", "do": "create", "args": ["New"], "facts": {"area": "ui"}, '
    '"actor": ["Ana", "s", "ana@example.com", ""], "at": 4}\n'
)


def test_a_board_in_format_1_opens(store):
    branch = store.link.branch
    files = {path: text.encode() for path, text in BRANCH.items()}
    branch.move(branch.commit(None, files, "Old", "Ana <ana@example.com>"), None)
    store.outbox.path.write_text(OUTBOX)
    view = store.read()
    assert (view.notices, view.queued, view.board.settings["wip"]) == ([], 0, 3)
    written = dict(line.split(": ", 1) for line in CARD.split("---\n")[1].splitlines())
    values = {name: json.loads(text) for name, text in written.items()} | {"updated": 3}
    assert view.board.cards["0123456789ab"] == Card(**values, body="## BOT\n---\n")
    stub = view.board.cards["pay--ü"]  # What a file leaves out has a meaning too.
    assert (stub.kind, stub.state, stub.priority, stub.archived) == ("task", "open", "P2", False)
    assert view.board.find("#3").area == "ui"
    kinds = [event["kind"] for event in store.index.events()]
    assert kinds == ["pinged", "claimed", "commented", "created"]


def test_a_card_is_written_as_it_was_read():
    assert formats.card_bytes(formats.read_card(CARD.encode())).decode() == CARD


def test_an_items_key_is_the_one_that_closed_cards_hold():
    assert todo.parse("## BOT\n- [ ] Do it\n").items[0].key == "9aab0c253e"
