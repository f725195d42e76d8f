"""The text of a card: BOT and HUMAN checklists. No I/O.

Edits are made by line, so every byte that they are not about stays as it is.
"""

import hashlib
import re
from collections import Counter
from typing import Any, NamedTuple

from flowplan.project.errors import BadInput

BOT, HUMAN, COMMENTS, DISCARDED = "BOT", "HUMAN", "COMMENTS", "DISCARDED"

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*?)[ \t#]*$")
_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)])[ \t]+\[([ xX]?)\](?:[ \t]+(.*))?$")
_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})")
_BARE_FIELD = re.compile(r"(depends|github_issue|github_labels):")


class Item(NamedTuple):
    key: str  # Stays the same while its words do, wherever it moves.
    section: str
    text: str
    done: bool
    line: int
    end: int  # Past its indented lines.


class Todo(NamedTuple):
    lines: list[str]  # With their endings.
    front: range  # The lines of its front matter, without the fences.
    title: str
    sections: dict[str, range]  # From each heading to the end of what stands directly under it.
    items: list[Item]

    def open(self, section: str) -> list[Item]:
        return [item for item in self.items if item.section == section and not item.done]

    def details(self, item: Item) -> str:
        return "".join(self.lines[item.line + 1 : item.end])

    def fields(self) -> dict[str, Any]:
        if not self.front:
            return {}
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        text = "".join(self.lines[self.front.start : self.front.stop]).removeprefix("\ufeff")
        try:
            found = YAML(typ="base").load(text)
        except YAMLError:
            raise BadInput("Its front matter is not YAML. Put odd values in quotes.") from None
        return found if isinstance(found, dict) else {}


def parse(text: str) -> Todo:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    bare = [line.rstrip().removeprefix("\ufeff") for line in lines]
    front, start = _front(bare)
    title, section, part, fence, in_comment = "", "", "", "", False
    sections: dict[str, range] = {}
    items: list[Item] = []
    seen: Counter[tuple[str, str]] = Counter()
    for number, line in enumerate(bare[start:], start):
        hidden = bool(fence) or in_comment
        if marks := _FENCE.match(line):
            fence = "" if fence and marks[1].startswith(fence) else fence or marks[1]
        elif not fence and (in_comment or line.lstrip().startswith("<!--")):
            in_comment = "-->" not in line
        if not hidden and (heading := _HEADING.match(line)):
            name = heading[2].strip("*_: ").upper()
            title = title or (heading[2] if len(heading[1]) == 1 else "")
            if len(heading[1]) <= 2:
                section = part = name
            elif name == COMMENTS:
                part = name
            if part == name:
                sections[part] = range(number, number + 1)
        elif not hidden and (box := _ITEM.match(line)) and box[2]:
            words = " ".join(box[2].split())
            seen[section, words] += 1
            key = hashlib.sha256(f"{section} {words} {seen[section, words]}".encode()).hexdigest()
            items.append(Item(key[:10], section, words, box[1] in ("x", "X"), number, number + 1))
        elif items and line[:1] in (" ", "\t") and not any(bare[items[-1].end : number]):
            items[-1] = items[-1]._replace(end=number + 1)
        if part and line and not (in_comment or line.lstrip().startswith("<!--")):
            sections[part] = range(sections[part].start, number + 1)
    return Todo(lines, front, title, sections, items)


def _front(lines: list[str]) -> tuple[range, int]:
    """The front matter's lines, and where the rest begins."""
    if lines[:1] == ["---"] and "---" in lines[1:]:
        end = lines.index("---", 1)
        return range(1, end), end + 1
    end = next((n for n, line in enumerate(lines) if not _BARE_FIELD.match(line)), len(lines))
    return range(end), end


def tick(text: str, key: str, *, done: bool = True, note: str = "") -> str:
    """Unchanged if the item has gone or was reworded, or is in that state already."""
    todo = parse(text)
    item = next((item for item in todo.items if item.key == key and item.done != done), None)
    if not item:
        return text
    box = "[x]" if done else "[ ]"
    todo.lines[item.line] = re.sub(r"\[[ xX]?\]", box, todo.lines[item.line], count=1)
    return _inserted(todo, item.end, [f"  > {line}".rstrip() for line in note.splitlines()])


def add_item(text: str, section: str, words: str) -> str:
    first, *rest = words.strip().splitlines()
    return _added(text, section, [f"- [ ] {first}", *(f"  {line}".rstrip() for line in rest)])


def add_comment(text: str, words: str) -> str:
    """Quoted, so that nothing in it reads as a heading or an item."""
    return _added(text, COMMENTS, ["", *(f"> {line}".rstrip() for line in words.splitlines())])


def discard(text: str, key: str, reason: str) -> str:
    todo = parse(text)
    if not (item := next((item for item in todo.items if item.key == key), None)):
        return text
    moved = [line.rstrip("\r\n") for line in todo.lines[item.line : item.end]]
    rest = "".join(todo.lines[: item.line] + todo.lines[item.end :])
    return _added(rest, DISCARDED, [*moved, f"  > {' '.join(reason.split())}"])


def _added(text: str, section: str, lines: list[str]) -> str:
    todo = parse(text)
    if section in todo.sections:
        return _inserted(todo, todo.sections[section].stop, lines)
    if section == COMMENTS and HUMAN in todo.sections:
        return _inserted(todo, todo.sections[HUMAN].stop, ["", f"#### {COMMENTS}", *lines])
    heading = [f"## {HUMAN}", "", f"#### {COMMENTS}"] if section == COMMENTS else [f"## {section}"]
    gap = [""] if todo.lines and todo.lines[-1].strip() else []
    return _inserted(todo, len(todo.lines), [*gap, *heading, *lines])


def _inserted(todo: Todo, at: int, lines: list[str]) -> str:
    ending = "\r\n" if todo.lines and todo.lines[0].endswith("\r\n") else "\n"
    before = "".join(todo.lines[:at])
    if lines and before and not before.endswith("\n"):
        before += ending
    return before + "".join(line + ending for line in lines) + "".join(todo.lines[at:])
