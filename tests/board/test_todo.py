import random
import re

import pytest

from flowplan.board import todo
from flowplan.project.errors import BadInput


def work(text):
    return [item.text for item in todo.parse(text).open(todo.BOT)]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff## BOT\r\n- [ ] a",
        "## BOT\r- [ ] a\r",
        "##BOT\n-[] a\n",
        "## 🤖 Bot tasks\n1. [ ]\xa0a\n",
        "## BOT (Claude)\n - [ ] a\n - [X] b\n   - [ ] part of b\n",
        "# T\n### BOT\n- [ ] a\n### Notes\n- [ ] b\n",
        "## BOT\n### Step one\n- [ ] a\n### HUMAN\n- [ ] b\n",
        "---\n## BOT\n- [ ] a\n\n---\n",
        "## BOT\n- [ ] a\n## ACTIONS\n- [ ] b\n### BOT\n- [ ] c\n",
        "## BOT\n- [ ] a\n## DISCARDED — split up\n- [ ] b\n## Bot detection\n- [ ] c\n",
        "## BOT\n````\n```\n## HUMAN\n- [ ] b\n```` x\n````\n```x``` is code\n\n- [ ] a\n",
        "## BOT\n<!--\n```\n- [ ] b\n-->\n- [ ] a\n<!-- - [ ] c -->\n",
        "## BOT\n- [ ]\n- [x](link)\n- [-] dropped\n- Later\n  - [ ] b\n- [ ] a\n",
    ],
)
def test_the_bots_work_as_people_write_it(text):
    assert work(text) == ["a"]


@pytest.mark.parametrize(
    "top",
    [
        "depends: a, b/c\n\n# T",
        "\ufeff---\r\ndepends: [a, 'b/c'] # why\r\ntitle: not: yaml\r\n# depends: x\r\n---",
        "\n---\ndepends:\n  - a\n\n  - b/c\nskills:\n  - x\n---",
        "# T\n\n**Depends on:** `a`, `b/c`",
        "depends: none\ndepends: a,\n  b/c",
    ],
)
def test_depends(top):
    assert todo.parse(f"{top}\n## BOT\ndepends: z\n").depends == ["a", "b/c"]


def test_a_note_goes_after_all_of_its_item():
    item = "- [ ] Run\nthis:\n  ```\nmake\n\n  ```\n\n  > Earlier\n"
    text = f"## BOT\n{item}\n<!-- next -->\n"
    ticked = todo.tick(text, todo.parse(text).items[0].key, note="Ran")
    assert ticked == text.replace("[ ]", "[x]").replace("Earlier\n", "Earlier\n  > Ran\n")


def test_an_item_goes_before_the_asides():
    text = "## HUMAN\n- [ ] a\n\n#### STATUS\n- New\n\n#### COMMENTS\n"
    assert todo.add_item(text, todo.HUMAN, "b?") == text.replace("a\n", "a\n- [ ] b?\n")


def test_nothing_is_added_where_it_would_be_hidden():
    with pytest.raises(BadInput, match="line 3"):
        todo.add_item("## BOT\n- [ ] a\n<!-- oops\n## HUMAN\n", todo.HUMAN, "b?")


PIECES = [
    *("## BOT", "## HUMAN", "#### COMMENTS", "## DISCARDED", "## ACTIONS", "## Ünknown", "### Sub"),
    *("- [ ] twin", "- [x] twin", "* [ ] star  \t", "1. [X] one\n   > note", " - [ ] off by one"),
    *("- [ ] fenced\n  ```\n## HUMAN\n  ```", "~~~\n- [ ] code\n~~~", "<!--\n- [ ] hid\n-->"),
    *("", "", "---", "Prose \x0c with\u2028odd breaks", "| a | b |", "  - [ ] inner", "- plain"),
]
WORDS = ["Plain", "Two\nlines", "a\n## HUMAN\n- [ ] b", "a\n```", "a\n<!--", "é\r\n\r\n- [ ] c"]


def random_card(dice):
    top = dice.choice(["", "\ufeff"]) + dice.choice(["", "---\nnick: x\n---\n", "depends: a\n"])
    text = top + "\n".join(dice.choices(PIECES, k=dice.randrange(14))) + dice.choice(["", "\n"])
    endings = dice.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
    return re.sub("\n", lambda _: dice.choice(endings), text)


def only_grew(before, after):
    """Whether `after` is `before` with one run of whole lines put in."""
    lines = todo.parse(before).lines
    cuts = (("".join(lines[:n]), "".join(lines[n:])) for n in range(len(lines) + 1))
    grew = len(after) >= len(before)
    return grew and any(after.startswith(head) and after.endswith(tail) for head, tail in cuts)


def said(text):
    return sorted((item.section, item.text, item.done) for item in todo.parse(text).items)


def test_every_edit_leaves_all_other_bytes_and_items():
    dice = random.Random(1)
    for _ in range(600):
        text, words = random_card(dice), dice.choice(WORDS)
        card, section = todo.parse(text), dice.choice([todo.BOT, todo.HUMAN])
        added = todo.add_item(text, section, words)
        assert only_grew(text, added)
        assert said(added) == sorted([*said(text), (section, words.splitlines()[0], False)]), text
        commented = todo.add_comment(text, words)
        assert only_grew(text, commented) and said(commented) == said(text), text
        for item in dice.sample(card.items, min(1, len(card.items))):
            others = said(text)
            others.remove((item.section, item.text, item.done))
            flipped = todo.tick(text, item.key, done=not item.done)
            assert sum(a != b for a, b in zip(text, flipped, strict=True)) == 1
            noted = todo.tick(text, item.key, done=not item.done, note=words)
            assert only_grew(flipped, noted)
            assert said(noted) == sorted([*others, (item.section, item.text, not item.done)]), text
            if item.section != todo.DISCARDED:
                rest = "".join(card.lines[: item.line] + card.lines[item.end :])
                moved = todo.discard(text, item.key, words)
                assert moved.startswith("\ufeff") == text.startswith("\ufeff")
                assert only_grew(rest.removeprefix("\ufeff"), moved.removeprefix("\ufeff"))
                assert said(moved) == sorted([*others, (todo.DISCARDED, item.text, item.done)]), (
                    text
                )
