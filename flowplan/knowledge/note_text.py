"""The text of a module's note, and which of its lines are a person's.

The stamp holds a fingerprint of each line that the agent wrote. Any other line is a person's, and a
fingerprint with no line left was struck out by one. No model is asked to preserve either.
"""

import difflib
import hashlib
import json
import re
from collections import Counter
from typing import NamedTuple

FORMAT = 1
LONGEST = 1_600  # Bytes of the agent's text.
PEOPLE = "## From the team"
_STAMP = re.compile(r"[ \t]*<!--\s*flowplan-note\b(.*?)-->[ \t]*", re.DOTALL)
_FRONT_MATTER = re.compile(r"---\n.*?\n---\n", re.DOTALL)
_CONFLICT = re.compile(r"^(?:(?:<{7}|\|{7}|>{7}) .*|={7})\n", re.MULTILINE)
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_NOT_PROSE = re.compile(r"\s*(?:#{1,6}\s|```|~~~|[\W_]*$)")
_MOST_STRUCK = 60
_ALIKE = 0.6  # The share of words in common at which two lines make the same point.


class Note(NamedTuple):
    hash: str = ""  # Of the code that it describes. Empty if that is not known.
    learned: tuple[str, ...] = ()  # The agent's lines, as far as people have let them stand.
    kept: str = ""  # What people wrote.
    struck: tuple[str, ...] = ()
    front_matter: str = ""
    format: int = FORMAT


def parse(text: str, module: str) -> Note:
    """Never fails. Whatever the stamp does not account for is a person's."""
    text = re.sub(r"\r\n?", "\n", text).rstrip() + "\n"
    front = found[0] if (found := _FRONT_MATTER.match(text)) else ""
    stamps = [_stamp(inside) for inside in _STAMP.findall(text)]
    body = _STAMP.sub("", text.removeprefix(front))
    if len(stamps) > 1:  # Both sides of a merge. Learning it again settles that.
        body = _CONFLICT.sub("", body)
    unseen = Counter(mark for stamp in stamps for mark in stamp.get("wrote", "").split())
    learned, kept, pinned = [], [], False
    for line in body.split("\n"):
        if line.strip() in (f"# {module}", PEOPLE):
            pinned = line.strip() == PEOPLE  # An agent's line that is moved there is adopted.
        elif not pinned and unseen[mark := _mark(line)] > 0:
            unseen[mark] -= 1
            learned.append(line.strip())
        else:
            kept.append(line)
    struck = [mark for stamp in stamps for mark in stamp.get("struck", "").split()]
    struck += sorted(unseen.keys() - set(map(_mark, learned)))
    formats = [stamp.get("format", "") for stamp in stamps]
    return Note(
        stamps[0].get("hash", "") if len(stamps) == 1 else "",
        tuple(learned),
        re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip("\n").rstrip(),
        tuple(dict.fromkeys(struck))[-_MOST_STRUCK:],
        front,
        max([FORMAT, *(int(number) for number in formats if number.isdecimal())]),
    )


def prose(text: str) -> str:
    return _STAMP.sub("", text)


def points(draft: str) -> list[str]:
    """An agent's text as one line for each point, so that a person's edit is a whole point."""
    found: list[str] = []
    wrapping = False
    draft = _STAMP.sub("", draft.replace("\r\n", "\n"))
    for line in draft.removeprefix(m[0] if (m := _FRONT_MATTER.match(draft)) else "").splitlines():
        words = " ".join(line.replace("<!--", "< !--").split())
        if _NOT_PROSE.match(line):
            wrapping = False
        elif wrapping and not _BULLET.match(line):
            found[-1] += f" {words}"
        else:
            found.append("- " + words[bullet.end() if (bullet := _BULLET.match(words)) else 0 :])
            wrapping = True
    return clip("\n".join(dict.fromkeys(found)), LONGEST).splitlines()


def relearned(old: Note, draft: str, code_hash: str) -> Note:
    """The draft takes the place of the agent's lines, less those that a person has overruled."""
    theirs = [_words(line) for line in old.kept.splitlines()]
    learned = [
        line
        for line in points(draft)
        if _mark(line) not in old.struck
        and not difflib.get_close_matches(_words(line), theirs, 1, _ALIKE)
    ]
    return old._replace(hash=code_hash, learned=tuple(learned))


def write(note: Note, module: str) -> str:
    stamp = {
        "format": FORMAT,
        "hash": note.hash,
        "wrote": " ".join(map(_mark, note.learned)),
        **({"struck": " ".join(note.struck)} if note.struck else {}),
    }
    parts = [
        note.front_matter.rstrip(),
        f"# {module}",
        "\n".join(note.learned),
        note.kept and f"{PEOPLE}\n\n{note.kept}",
        f"<!-- flowplan-note {json.dumps(stamp)} -->",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def clip(text: str, size: int) -> str:
    """At most that many bytes: whole lines, or else the start of the first."""
    if len(data := text.encode(errors="replace")) <= size:
        return data.decode()
    whole = data[: size + 1].rpartition(b"\n")[0]
    return (whole or data[: max(size, 0)]).decode(errors="ignore")


def _stamp(inside: str) -> dict[str, str]:
    try:
        return {key: str(value) for key, value in json.loads(inside).items()}
    except (ValueError, AttributeError):
        return {}


def _plain(line: str) -> str:
    """Less what a formatter changes: spacing, the kind of bullet, and escapes."""
    start = bullet.end() if (bullet := _BULLET.match(line)) else 0
    return " ".join(line[start:].replace("\\", "").split())


def _words(line: str) -> list[str]:
    return re.findall(r"\w+", line.casefold())


def _mark(line: str) -> str:
    return hashlib.sha256(_plain(line).encode(errors="replace")).hexdigest()[:8]
