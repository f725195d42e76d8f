"""The text of a card: BOT and HUMAN checklists. No I/O.

Edits are made by line, so every byte that they are not about stays as it is.
"""

import hashlib
import re
from collections import Counter
from typing import Any, NamedTuple
from unicodedata import normalize

from flowplan.documents.markdown import CHECKBOX, DONE_MARKS
from flowplan.project.errors import BadInput

BOT, HUMAN, COMMENTS, DISCARDED = "BOT", "HUMAN", "COMMENTS", "DISCARDED"

_SECTIONS = (BOT, HUMAN, DISCARDED, "ACTIONS")
_ASIDES = (COMMENTS, "STATUS")  # Within a section, and no place for its next item.
_NAMES = "|".join(_SECTIONS + _ASIDES)
_HEADING = re.compile(rf" {{0,3}}(#{{1,6}})(?:\s+|(?=(?:{_NAMES})$))(.*)")
_KNOWN_NAME = re.compile(rf"[\W_]*+({_NAMES})(?: TASKS)?(?:[\W_]*+$|[*_]*+(?::| [-–—(]))")
_BULLET = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s")
_BREAK = re.compile(r"[-*_][-*_ ]{2,}$|[<|]")  # A rule, HTML or a table.
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_BARE_FIELD = re.compile(r"(depends|github_issue|github_labels):")
_DEPENDS = re.compile(r"\**depends(?:[ _-]on)?\** *:\**(.*)", re.IGNORECASE)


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
    depends: list[str]  # As they are written.
    unclosed: int | None  # The line of a fence or comment that hides all the rest.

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
    lines = re.findall(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+", text)
    bare = [line.removeprefix("\ufeff").rstrip().expandtabs(4) for line in lines]
    front, start = _front(bare)
    blocks, unclosed = _blocks(bare, start)
    title, section, part, level = "", "", "", 1
    sections: dict[str, range] = {}
    items: list[Item] = []
    seen: Counter[tuple[str, str]] = Counter()
    preamble = bare[front.start : front.stop]
    bullet: int | None = None  # The indent of the list entry that is being read.
    in_item = False
    for number, end in blocks:
        line = bare[number]
        words = line.lstrip()
        indent = len(line) - len(words)
        box = CHECKBOX.match(line)
        if heading := _HEADING.match(line):
            depth, written = len(heading[1]), re.sub(r" #+$", "", heading[2]).strip()
            name = known[1] if (known := _KNOWN_NAME.match(written.upper())) else written.upper()
            title = title or (written if depth == 1 and written not in _SECTIONS else "")
            # Deeper down, a name may take work away from the bot, but never give it any.
            named = name in _SECTIONS and (section == BOT or (level == 1 and not items))
            if depth <= max(level, 2) or named:
                section, part, level = name, name, depth
            elif name in _ASIDES:
                part = name
            if part == name:
                sections[part] = range(number, end)
            bullet, in_item = None, False
        elif bullet is not None and indent >= bullet + (2 if box else 1):
            pass  # It is part of that entry.
        elif (box or _BULLET.match(words)) and indent < 4:
            said = normalize("NFC", " ".join(line[box.end() :].split())) if box else ""
            bullet, in_item = indent // 2 * 2, False  # One stray space is no indent.
            if box and said and (not box["mark"] or box["mark"] in DONE_MARKS):
                seen[section, said] += 1
                key = hashlib.sha256(f"{section} {said} {seen[section, said]}".encode()).hexdigest()
                items.append(Item(key[:10], section, said, bool(box["mark"]), number, end))
                in_item = True
        elif not (in_item and _runs_on(words, bare[number - 1])):
            bullet, in_item = None, False
        if in_item:
            items[-1] = items[-1]._replace(end=end)
        if part and (in_item or not words.startswith("<!--")):
            sections[part] = range(sections[part].start, end)
        if level == 1 and not items:
            preamble.append(line)
    return Todo(lines, front, title, sections, items, _depends(preamble), unclosed)


def _runs_on(words: str, before: str) -> bool:
    """Whether an unindented line is the rest of the one above."""
    breaks = _FENCE.match(words) or (_BREAK.match(words) and not words.startswith("<verify"))
    return bool(before) and not breaks


def _blocks(lines: list[str], start: int) -> tuple[list[tuple[int, int]], int | None]:
    """Where each line that has text starts and ends. A whole fence or comment counts as one."""
    found: list[tuple[int, int]] = []
    at = start
    while at < len(lines):
        words, last = lines[at].lstrip(), at
        if fence := _FENCE.match(words):
            closing = re.compile(rf"\s*{fence[0]}{fence[0][0]}*$")
            last = next((n for n in range(at + 1, len(lines)) if closing.match(lines[n])), -1)
        elif words.startswith("<!--"):
            last = next((n for n in range(at, len(lines)) if "-->" in lines[n]), -1)
        if last < 0:
            return [*found, (at, len(lines))], at
        if words:
            found.append((at, last + 1))
        at = last + 1
    return found, None


def _front(lines: list[str]) -> tuple[range, int]:
    """The front matter's lines, and where the rest begins."""
    top = next((n for n, line in enumerate(lines) if line), 0)
    if lines[top : top + 1] == ["---"] and "---" in lines[top + 1 :]:
        end = lines.index("---", top + 1)
        # Or else they are two rules, with some of the card between them.
        headings = (line for line in lines[top:end] if line.startswith("##"))
        if not any(map(_KNOWN_NAME.match, headings)) and not any(map(CHECKBOX.match, lines[:end])):
            return range(top + 1, end), end + 1
    end = next((n for n in range(top, len(lines)) if not _BARE_FIELD.match(lines[n])), len(lines))
    return (range(top, end), end) if end > top else (range(0), 0)


def _depends(lines: list[str]) -> list[str]:
    """By line, so that it counts without fences, and whatever is wrong with the other fields."""
    values, goes_on = [], False
    for line in lines:
        line = re.sub(r"(^|\s)#(?!\d).*", "", line)
        if field := _DEPENDS.match(line):
            values.append(field[1])
            goes_on = field[1].strip() in ("", "|", ">") or field[1].endswith((",", "["))
        elif goes_on and line.startswith((" ", "- ")):
            values.append(line.strip().removeprefix("- "))
        elif line:
            goes_on = False
    names = (name.strip(" []'\"`|>") for name in re.split("[,;]", ",".join(values)))
    return [name for name in names if name.lower() not in ("", "-", "~", "none", "null", "n/a")]


def tick(text: str, key: str, *, done: bool = True, note: str = "") -> str:
    """Unchanged if the item has gone or was reworded, or is in that state already."""
    todo = parse(text)
    item = next((item for item in todo.items if item.key == key and item.done != done), None)
    if not item:
        return text
    line = todo.lines[item.line]
    opening = line.index("[")
    mark = "x" if done else " "
    todo.lines[item.line] = f"{line[:opening]}[{mark}{line[line.index(']', opening) :]}"
    margin = " " * (len(line) - len(line.lstrip(" ")) + 2)
    return _inserted(todo, item.end, [f"{margin}> {said}".rstrip() for said in note.splitlines()])


def add_item(text: str, section: str, words: str) -> str:
    if not words.strip():
        raise BadInput("An item cannot be empty. Give it some words.")
    first, *rest = words.strip().splitlines()
    # Quoted, if they could be read as a heading, or hide what follows them.
    risky = any(line.lstrip().startswith(("#", "```", "~~~", "<!--")) for line in rest)
    more = (f"  {'> ' * risky}{line}".rstrip() for line in rest)
    return _added(text, section, [f"- [ ] {first}", *more])


def add_comment(text: str, words: str) -> str:
    """Quoted, so that nothing in it reads as a heading or an item."""
    return _added(text, COMMENTS, ["", *(f"> {line}".rstrip() for line in words.splitlines())])


def discard(text: str, key: str, reason: str) -> str:
    todo = parse(text)
    item = next((item for item in todo.items if item.key == key), None)
    if not item or item.section == DISCARDED:
        return text
    _require_shown(todo, item.end)
    moved = [line.rstrip("\r\n") for line in todo.lines[item.line : item.end]]
    moved[0] = moved[0].lstrip("\ufeff ")
    rest = "".join(todo.lines[: item.line] + todo.lines[item.end :])
    bom = "\ufeff" if item.line == 0 and text.startswith("\ufeff") else ""
    return _added(bom + rest, DISCARDED, [*moved, f"  > {' '.join(reason.split())}"])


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
    first = todo.lines[0] if todo.lines else ""
    ending = first[len(first.rstrip("\r\n")) :] or "\n"
    before = "".join(todo.lines[:at])
    if lines:
        _require_shown(todo, at)
        before += ending if before and not before.endswith(("\n", "\r")) else ""
    return before + "".join(line + ending for line in lines) + "".join(todo.lines[at:])


def _require_shown(todo: Todo, at: int) -> None:
    if todo.unclosed is not None and at > todo.unclosed:
        raise BadInput(unclosed_notice(todo.unclosed))


def unclosed_notice(line: int) -> str:
    return f"The fence or comment on line {line + 1} hides the rest of the card. Close it."
