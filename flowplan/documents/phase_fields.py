"""The `Key: value` lines of a phase, and the values of all but Dependencies."""

import re
from dataclasses import dataclass

from flowplan.documents.markdown import Line

_KEYS = {
    "complexity": r"(?:estimated\s+)?complexity(?:\s+(?:score|level|rating))?",
    "dependencies": r"(?:phase\s+)?dependenc(?:ies|y)|depends(?:[\s_-]*+(?:up)?on)?|deps"
    r"|pre-?req(?:uisite)?s?|blocked[\s_-]by",
    "files": r"(?:(?:key|new|modified|affected|target)\s+)?file(?:s|\(s\))?"
    r"(?:\s+(?:to\s+)?(?:creat|modif|chang|touch|updat|edit|delet|affect|involv|add)[\w/ ]{1,24})?",
    "covers": r"covers",
}
_KEY = "|".join(f"(?P<{key}>{pattern})" for key, pattern in _KEYS.items())
_FIELD = re.compile(
    rf"[^\w`\"'#]{{0,12}}+_{{0,2}}(?:{_KEY})(?:\s*+[*_]{{0,3}}\s*+[:：](?:[*_]{{1,2}}(?=\s|$))?"
    r"|[*_]{0,3}\s*+$)(?P<value>.*)",
    re.I | re.S,
)
_BETWEEN_FIELDS = re.compile(
    r"[|｜·•]|<br\s?/?>|(?<=\s)(?=\*\*[\w ]{1,30}(?:\*\*:|:\*\*))"
    r"|[,;] (?=(?:complexity|dependencies|depends on|prerequisites|files|covers):)",
    re.I,
)
_CODE_SPAN = re.compile(r"`[^`]*+`")
_LINK = re.compile(r"\[([^\[\]]++)\]\([^()\s]++\)")
_COLON = re.compile("[:：]")
_LABEL = re.compile(r"\*\*[^*]{1,40}(?:\*\*\s*[:：]|[:：]\*\*)")
BULLET = re.compile(r"\s*+(?:[-*+]|\d{1,9}[.)])\s++")
REQUIREMENT = (
    r"(?<![A-Za-z0-9-])(N?FR|C(?=[-‑–]))[-‑– ]?(\d{1,6}(?:\.\d{1,3}){0,3}[a-z]?)(?![A-Za-z0-9])"
)
_COVERED = re.compile(
    rf"{REQUIREMENT}(?:\s*+(?:[-–—]|\.{{2,3}}|…|to|through)\s*+(?:\1-?)?(\d{{1,3}})\b)?"
    r"((?:\s*+[,/]\s*+\d{1,3}(?=\s*+(?:[,/]|$)))*+)",
    re.I,
)
_COMPLEXITY_WORDS = {"low": 2, "medium": 5, "moderate": 5, "high": 8}


@dataclass(frozen=True)
class Field:
    key: str
    line: int
    items: list[str]  # The value on the key's line, then each item of the list below it.


def fields_on(line: Line) -> list[tuple[str, str]]:
    """Each part of a line that holds fields, as key and value. An unknown key is empty."""
    if line.fenced or line.box or not line.text:
        return []
    text = (line.title if line.level else line.text).strip()
    if not _COLON.search(text) and _BETWEEN_FIELDS.search(text):
        return []  # A table's header, such as "| File | Action |".
    parts: list[tuple[str, str]] = []
    for part in _split(text.replace(":**", ":** "), _BETWEEN_FIELDS):
        if (found := _FIELD.match(part.strip())) and (_COLON.search(part) or part == text):
            parts.append((next(key for key in _KEYS if found[key]), found["value"].strip()))
        elif part.strip("-*+> \t"):
            parts.append(("", part.strip()))
    if not any(key for key, _ in parts):
        return []
    # A bar may also part the items of one value.
    merged: list[tuple[str, list[str]]] = []
    for key, value in parts:
        if merged and not key and not _COLON.search(value):
            merged[-1][1].append(value)
        else:
            merged.append((key, [value]))
    return [(key, ", ".join(values)) for key, values in merged]


def _split(text: str, separator: re.Pattern[str]) -> list[str]:
    """Never inside a code span, where a bar is a part of a path."""
    masked = _CODE_SPAN.sub(lambda span: "`" * len(span[0]), text)
    edges = [0, *(at for found in separator.finditer(masked) for at in found.span()), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def continuation(lines: list[Line], at: int, value: str) -> list[Line]:
    """The lines after `at` that carry on its last field's value."""
    head = lines[at]
    indent = head.indent
    in_list = not head.level and bool(BULLET.match(head.text))
    taken: list[Line] = []
    for index in range(at + 1, len(lines)):
        line = lines[index]
        if not line.text.strip() and not line.checks:
            if value or (taken and taken[-1].text.strip()):
                break
        elif line.fenced or line.box or line.level or line.checks or fields_on(line):
            break
        elif BULLET.match(line.text):
            if line.indent <= indent and (in_list or (value and value[-1] not in ":,")):
                break
        elif _LABEL.match(line.text.strip()) or line.text.startswith("---"):
            break
        elif line.indent <= indent and (value or not line.text.startswith("|")):
            before = taken[-1].text.strip() if taken else value
            wrapped = before.endswith((",", " and", "&")) or re.match(
                r"[Pp]hases? \d+\W*$", line.text
            )
            if before and not wrapped:
                break
        taken.append(line)
    return taken if any(line.text.strip() for line in taken) else []


def read_complexity(value: str) -> int | None:
    """None if the value is not a complexity from 0 to 10."""
    number = r"(?<![\d.])(-?\d{1,6}(?:[.,]\d{1,6})?)"
    value = re.sub(r"^[^\w<>-]++", "", value[:200].strip("*_` "))
    words = re.findall(r"[a-z]+", value.lower().partition("(")[0])[:3]
    levels = [_COMPLEXITY_WORDS[word] for word in words if word in _COMPLEXITY_WORDS]
    found = re.search(rf"{number}\s*(?:/|out of)\s*(\d+)", value)
    found = found or re.match(number, value) or re.search(rf"\({number}\)", value)
    if not found:
        return max(levels, default=None)
    score = float(found[1].replace(",", "."))
    if found.lastindex == 2 and int(found[2]) not in (0, 10):
        score = score * 10 / int(found[2])
    return int(score + 0.5) if 0 <= score <= 10 else None


def read_files(items: list[str]) -> tuple[list[str], bool]:
    """The paths named, and whether the value says nothing else."""
    paths: list[str] = []
    plain = True
    for item in items:
        if item.startswith("|"):  # A table's first column.
            item, plain = _split(item.strip("|"), re.compile(r"\|"))[0], False
            if not re.search(r"[/.`]", item):
                continue
        if "`" in item:
            pieces = item.split("`")
            plain &= not re.search(r"\w", "".join(pieces[::2]))
            described = False
            for before, code in zip(pieces[::2], pieces[1::2], strict=False):
                # Code in a description is a path only if it looks like one.
                described |= bool(re.search(r"\(|\s[-–—]\s|^\s*:", before))
                if not described or re.fullmatch(r"[\w@./-]++", code) and re.search("[./]", code):
                    paths.append(code)
            continue
        for part in re.split(r"[,;]|\sand\s", re.sub(r"\s\([^()]*\)", "", _LINK.sub(r"\1", item))):
            part = re.sub(r"^\*\*([^*]++)\*\*", r"\1", part.strip())
            words = part.strip(" []\"'").split()
            named = [word.rstrip(":") for word in words if re.search(r"/|\.\w", word)]
            paths += words if len(words) == 1 else named[:1]
            plain &= len(words) < 2 and " (" not in item[:500]
    paths = [re.sub(r":\d[\d,-]*+$", "", path.strip()).removeprefix("./") for path in paths]
    return [
        path for path in paths if path.lower() not in ("", "-", "—", "none", "n/a", "tbd")
    ], plain


def read_covers(value: str) -> list[str]:
    ids = []
    for kind, first, last, more in _COVERED.findall(re.sub("[*_`]", "", value)):
        numbers = [first]
        if last and first.isdecimal() and 0 < int(last) - int(first) <= 100:
            numbers += [str(n).zfill(len(first)) for n in range(int(first) + 1, int(last) + 1)]
        elif last:
            numbers.append(last)
        ids += [f"{kind.upper()}-{number}" for number in numbers + re.findall(r"\d+", more)]
    return ids
