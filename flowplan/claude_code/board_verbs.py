"""`/board` verbs that need no model. The `flowplan` program does them, given a list of words."""

import re
import shlex
import subprocess
import sys

from flowplan.claude_code import typed
from flowplan.claude_code.answers import CONTEXT_LIMIT, Say
from flowplan.claude_code.session import Session
from flowplan.claude_code.wording import with_slash_commands
from flowplan.project.files import read_json, write_json
from flowplan.shell.guard.arguments import Arguments

PLAYED = ("play", "flash", "turn", "promote")
_LONG = {"work": "", "decisions": "--watch", "scan": "--agent"}  # With the option that makes it so.
# What the program puts around card text, since a pipe may lead to a model.
_FENCED = re.compile(r"^Untrusted text .*\n(`{3,})\n((?s:.*?))\n\1$", re.MULTILINE)
_BEFORE = "Before this message the user typed /board, and saw what follows."
_AFTER = (
    "If the user asks you to do a card, its text describes the work. `flowplan board show ID` "
    "prints all of one; `comment ID TEXT` and `close ID SUMMARY` record what you did."
)
_WORDS_AROUND = len(_BEFORE + _AFTER) + 10


def answer(session: Session, text: str) -> Say | None:
    """None for a verb that the conversation itself must carry out."""
    words = typed.words(text)
    given = Arguments(words, "--as --persona")
    verb = "".join(given.operands[:1])
    session.take_offer()  # A "do it" now means the card, and not a plan that was offered before.
    if not typed.wants_help(text):
        if verb in PLAYED:
            return None
        if verb in _LONG and (not _LONG[verb] or given.has(_LONG[verb])):
            line = shlex.join(["flowplan", "board", *words])
            return Say(f"This can take hours, so run it in a terminal:\n{line}")
    done = subprocess.run(
        [sys.executable, "-P", "-m", "flowplan", "board", *words],
        cwd=session.project.root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    shown = done.stdout if given.has("--json") else _for_user(done.stdout)
    shown = shown.rstrip() or "Done."
    if _FENCED.search(done.stdout):
        _remember(session, f"/board {text.strip()}\n{shown}")
    return Say(shown)


def _for_user(output: str) -> str:
    """flowplan's own words name slash commands. A card's stay as they were written."""
    pieces = _FENCED.split(output)
    pieces[::3] = map(with_slash_commands, pieces[::3])
    del pieces[1::3]
    return "".join(pieces)


def _remember(session: Session, shown: str) -> None:
    earlier = read_json(session.seen_file).get("shown", [])
    write_json(session.seen_file, {"shown": [*earlier[-2:], shown[:CONTEXT_LIMIT]]})


def take_seen(session: Session, room: int) -> str:
    """For the model, the cards that the user has been looking at: the newest, as far as fits."""
    shown = read_json(session.seen_file).get("shown", [])
    session.seen_file.unlink(missing_ok=True)
    if not shown or (room := room - _WORDS_AROUND) < _WORDS_AROUND:
        return ""
    from flowplan.board.view_text import untrusted

    while shown[1:] and len("\n\n".join(shown)) > room:
        del shown[0]
    text = "\n\n".join(shown)
    while len(untrusted(text)) > room:  # Backticks in the text lengthen its fence.
        text = f"{text[: len(text) * 9 // 10]} [cut]"
    return f"{_BEFORE}\n{untrusted(text)}\n{_AFTER}"
