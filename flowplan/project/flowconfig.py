"""The text of a settings file: finding its entries, and changing one without moving the rest.

The file looks like YAML, but people type shell commands into it that YAML rejects (`echo a: b`),
cuts short (`grep "a #b"`) or gives another type (`true`). So it is read by lines, and only quoted
text, blocks and inline collections go to a YAML parser.
"""

import json
import re
from typing import Any, NamedTuple

from flowplan.project.errors import BadInput

Raw = str | list[str] | None

_GROUP = "commands"
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_HEAD = re.compile(r"""\s*+(["']?)(?P<key>[\w$@][\w.@/ -]*+)\1\s*+[:=]""")
# Stricter, to tell a setting from a command's next line, such as `tests/a.py::b` or `CI=1 make`.
_SETTING = re.compile(r"""\s*+(["']?[\w.-]++["']?\s*+:(\s|$)|[a-z_.]++\s*+[:=]\s*+\w++\s*$)""")
_CONFLICT = re.compile(r"(<{7}|={7}|>{7}|\|{7})(\s|$)")
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')"""
# A quote with no partner is an apostrophe, and a `#` between partners is not a comment.
_VALUE = re.compile(rf"(?:\s*+(?:{_QUOTED}|\\.|(?<=\S)#|[^\s#]))*+")
_BLOCK = re.compile(r"[|>][+\d-]{0,2}")
_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN = re.compile(r"[\w./$][^#'\"]*(?<![\s:])")


class Entry(NamedTuple):
    key: str  # As typed, with `commands.` before a nested one.
    start: int  # The entry is lines[start:end].
    end: int
    head: str  # Its first line, up to and including the colon.
    value: str  # The rest of that line, without the comment.
    comment: str
    more: tuple[str, ...] = ()
    nested: bool = False

    def read(self, many: bool = False) -> Raw:
        """The value as text, or as a list if `many`. Raises ValueError if it is malformed."""
        if _BLOCK.fullmatch(self.value):
            return str(_yaml("".join((f"k: {self.value}\n", *self.more)))["k"]).strip()
        pieces = [self.value, *(_split(line)[0] for line in self.more)]
        pieces = [piece for piece in pieces if piece]
        if not self.value and pieces and all(piece.startswith("- ") for piece in pieces):
            return [_scalar(piece[2:].strip()) or "" for piece in pieces]
        if not self.value and pieces and _SETTING.match(pieces[0]):
            raise ValueError("the next setting is indented under this one. Start it at the margin.")
        text = " ".join(pieces)
        if many and text.startswith("["):
            return list(_yaml(text))
        return _scalar(text)


class Flowconfig:
    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._lines: list[str] = _LINE.findall(text.removeprefix("\ufeff"))
        first_break = re.search(r"\r\n|\r|\n", text)
        self._newline = first_break[0] if first_break else "\n"
        for number, line in enumerate(self._lines):
            if _CONFLICT.match(line):
                raise self._error(number, "a merge conflict is unresolved. Keep one side of it.")
        self._unfold_inline_group()

    @property
    def text(self) -> str:
        return "".join(self._lines)

    def entries(self) -> list[Entry]:
        return [entry for entry in self._scan() if not _is_group(entry) or entry.value]

    def replace(self, entry: Entry, value: object) -> None:
        line = f"{entry.head[:-1].rstrip()}: {_render(value)}{entry.comment}"
        self._lines[entry.start : entry.end] = [line + self._newline]

    def remove(self, entry: Entry) -> None:
        comment = entry.comment.strip()
        self._lines[entry.start : entry.end] = [comment + self._newline] if comment else []

    def add(self, key: str, value: object) -> None:
        if self._lines and not self._lines[-1].endswith(("\n", "\r")):
            self._lines[-1] += self._newline
        at = len(self._lines)
        group = [entry for entry in self._scan() if entry.nested or _is_group(entry)]
        if group and key.startswith(f"{_GROUP}."):
            last = group[-1]
            indent = last.head[: _indent(last.head)] + ("" if last.nested else "  ")
            at, key = last.end, indent + key.removeprefix(f"{_GROUP}.")
        self._lines.insert(at, f"{key}: {_render(value)}{self._newline}")

    def _scan(self) -> list[Entry]:
        entries: list[Entry] = []
        group_indent = None
        at = 0
        while at < len(self._lines):
            line = self._lines[at]
            if _is_filler(line):
                at += 1
                continue
            head = _HEAD.match(line)
            if not head:
                raise self._error(at, "this is not a setting. Write `key: value` or `# comment`.")
            if group_indent is not None and _indent(line) <= group_indent:
                group_indent = None
            nested = group_indent is not None
            key = (f"{_GROUP}." if nested else "") + head["key"].strip()
            entry = Entry(key, at, at + 1, head[0], *_split(line[head.end() :]), nested=nested)
            if _is_group(entry) and not entry.value:
                group_indent = _indent(line)
            else:
                end = self._end_of(entry)
                entry = entry._replace(end=end, more=tuple(self._lines[at + 1 : end]))
            entries.append(entry)
            at = entry.end
        return entries

    def _end_of(self, entry: Entry) -> int:
        """Where a value that may run over several lines stops."""
        end = entry.end
        opened = not entry.value or entry.value[0] in "|>{"
        for at in range(entry.end, len(self._lines)):
            line = self._lines[at]
            if _is_filler(line):
                continue
            deeper = _indent(line) > _indent(entry.head)
            if opened:
                belongs = deeper or line.lstrip().startswith(("- ", "}"))
            else:  # An indented `key: value` here is a setting with stray spaces before it.
                belongs = line.lstrip().startswith("]") or deeper and not _SETTING.match(line)
            if not belongs:
                break
            end = at + 1
        return end

    def _unfold_inline_group(self) -> None:
        """Turn `commands: {test: x}` into the nested form, so that each has a line to change."""
        for entry in reversed(self._scan()):
            if _is_group(entry) and entry.value.startswith("{"):
                try:
                    commands = _yaml("".join((entry.value, "\n", *entry.more)))
                except ValueError:
                    raise self._error(entry.start, "give each command its own line.") from None
                indent = " " * (_indent(entry.head) + 2)
                lines = [entry.head + entry.comment]
                lines += [f"{indent}{key}: {_render(text)}" for key, text in commands.items()]
                self._lines[entry.start : entry.end] = [line + self._newline for line in lines]

    def _error(self, index: int, problem: str) -> BadInput:
        return BadInput(f"{self._name}, line {index + 1}: {problem}")


def _is_group(entry: Entry) -> bool:
    return entry.key.lower() == _GROUP


def _is_filler(line: str) -> bool:
    return line.strip() in ("", "---", "...", "{}") or line.lstrip().startswith("#")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _split(rest: str) -> tuple[str, str]:
    """A value and its trailing comment."""
    value = _VALUE.match(rest)
    assert value
    return value[0].strip(), rest[value.end() :].rstrip()


def _scalar(text: str) -> str | None:
    if re.fullmatch(_QUOTED, text):
        return str(_yaml(text)) if "\\" in text or "''" in text[1:-1] else text[1:-1]
    if re.fullmatch(r"“[^“”]*”|‘[^‘’]*’", text):
        return text[1:-1]
    if text.startswith(("'", '"')) and text.count(text[0]) == 1:
        raise ValueError("its quote is never closed. Close it.")
    # No-break spaces come with text pasted from a web page, and a shell does not split on them.
    return None if text in _NULLS else text.replace("\xa0", " ")


def _yaml(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="base", pure=True).load(text)
    except (YAMLError, RecursionError):
        raise ValueError(
            "it is not valid YAML. Check its brackets, and put backslashes in 'single quotes'."
        ) from None


def _render(value: object) -> str:
    """Text that this module and a YAML parser both read back as `value`."""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if not value.isprintable():
        quoted = json.dumps(value, ensure_ascii=False)
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in quoted)
    typed = re.fullmatch(r"true|false|yes|no|on|off|null|[\d.][\w.:+-]*", value, re.IGNORECASE)
    if _PLAIN.fullmatch(value) and ": " not in value and not typed:
        return value
    return "'" + value.replace("'", "''") + "'"
