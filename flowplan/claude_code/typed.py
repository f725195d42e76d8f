"""Reads what was typed after a slash command. It comes as JSON, and never meets a shell."""

import argparse
import re
import shlex
from typing import NoReturn

from flowplan.project.errors import BadInput
from flowplan.project.setting_keys import known_key

_HELP = re.compile(r"(\S+\s+)?(--?help|-h)")
_ASSIGNMENT = re.compile(r"([\w.-]+)=")


class Flags(argparse.ArgumentParser):
    def __init__(self, command: str, *, switches: str = "", values: str = "") -> None:
        super().__init__(command, add_help=False, allow_abbrev=False)
        self.add_argument("words", nargs="*")
        for name in switches.split():
            self.add_argument(f"--{name}", *(["-y"] if name == "yes" else []), action="store_true")
        for name in values.split():
            self.add_argument(
                f"--{name}", *(["-m"] if name == "message" else []), action="append", default=[]
            )

    def read(self, text: str) -> argparse.Namespace:
        return self.parse_intermixed_args(words(text))

    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. See /{self.prog} -help.")


def words(text: str) -> list[str]:
    """As a shell would part them, except that the apostrophe of "it's" is no quote."""
    try:
        parts = shlex.split(re.sub(r"(?<=\w)'(?=\w)", "\0", text))
        return [part.replace("\0", "'") for part in parts]
    except ValueError:
        raise BadInput(
            'A quote is not closed. Put text with an apostrophe in "double quotes".'
        ) from None


def wants_help(text: str) -> bool:
    return bool(_HELP.fullmatch(text.strip()))


def verb(text: str) -> tuple[str, str]:
    """A leading `-word`, and the rest."""
    match = re.match(r"\s*--?([a-z]+)\b", text)
    return (match[1], text[match.end() :].strip()) if match else ("", text)


def request(text: str) -> tuple[str, str | None, bool]:
    """The request as typed, and the `--feature SLUG` and `--yes` at its start or end."""
    text, found = text.strip(), {}
    flag = r"--(feature)[ =](\S+)|--(yes)()"
    while match := re.match(rf"(?:{flag})(?:\s+|$)", text) or re.search(rf"\s(?:{flag})$", text):
        found[match[1] or match[3]] = match[2]
        text = (text[: match.start()] + text[match.end() :]).strip()
    return unquoted(text), found.get("feature"), "yes" in found


def unquoted(text: str) -> str:
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1] if quoted and text[0] not in text[1:-1] else text


def prose(
    command: str, text: str, *, switches: str = "", values: str = ""
) -> tuple[str, dict[str, str]]:
    """The words as typed, and the flags before them. A switch may also follow them."""
    text, found = text.strip(), {}
    while (last := re.search(r"\s--([a-z]+)$", text)) and last[1] in switches.split():
        found[last[1]], text = "", text[: last.start()].rstrip()
    while first := re.match(r"--([a-z]+)(?:=|\s+|$)", text):
        name, text = first[1], text[first.end() :]
        value = re.match(r"""("[^"]*"|'[^']*'|\S+)\s*""", text)
        if name in values.split() and value:
            found[name], text = unquoted(value[1]), text[value.end() :]
        elif name in switches.split():
            found[name] = ""
        else:
            fault = "needs a value" if name in values.split() else "is not an option here"
            raise BadInput(f"--{name} {fault}. See /{command} -help.")
    return re.sub(r"^--\s+", "", text), found


def assignments(text: str) -> tuple[list[str], str]:
    """The leading `key=value`s, and what follows them. A command runs up to the next key."""
    found = []
    while match := _ASSIGNMENT.match(text := text.strip()):
        value = text[match.end() :]
        if quoted := re.match(r"""("[^"]*"|'[^']*')(?=\s+[\w.-]+=|\s*$)""", value):
            found.append(match[0] + quoted[1][1:-1])
            end = quoted.end()
        else:
            end = _end_of_value(match[1], value)
            found.append(match[0] + value[:end].strip())
        text = value[end:]
    return found, text


def _end_of_value(key: str, value: str) -> int:
    if not key.startswith("commands."):
        return len(value.split()[0]) if value[:1].strip() else 0
    for later in re.finditer(r"\s([\w.-]+)=", value):
        if known_key(later[1]) == later[1]:
            return later.start()
    return len(value)
