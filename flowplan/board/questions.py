"""An agent's question on a card, and a person's answer to it. No I/O."""

import re

from flowplan.board import todo

# How `blocked_for` starts when a play set it. Playing again lifts these, and no other.
ASKS, FAILED = "The agent asks: ", "Its play failed: "
FROM_THE_CARD = "On the card, so untrusted:"
_ASKED = "> Asked by the agent."
_OVER = "No longer waited for."
_ADVICE = {True: "Answer below, or tick this; then play again.", False: "Answer with `{}`."}


def ask(text: str, words: str, command: str = "") -> str:
    """With `command`, the card is no place to answer: whoever can edit it is not the user."""
    if any(item.text == words and not _said(text, item, words) for item in _asked(text)):
        return text
    return todo.add_item(
        text, todo.HUMAN, f"{words}\n{_ASKED} {_ADVICE[not command].format(command)}"
    )


def answer_to(text: str, words: str) -> str:
    """What a person has made of a question that was put on the card. Empty if nothing."""
    items = [item for item in todo.parse(text).items if item.section == todo.HUMAN]
    if found := [item for item in items if item.text.startswith(words)]:
        return _said(text, found[-1], words)
    return "The question was reworded or taken off the card. Go by the card as it now stands."


def close_others(text: str, pending: str, answers: dict[str, str]) -> str:
    """Tick the agent's questions that no longer wait, with any answer that was given elsewhere."""
    for item in _asked(text):
        said = _said(text, item, item.text)
        if said or item.text != pending:
            text = todo.tick(text, item.key, note="" if said else answers.get(item.text, _OVER))
    return text


def _asked(text: str) -> list[todo.Item]:
    parsed = todo.parse(text)
    return [item for item in parsed.open(todo.HUMAN) if _ASKED in parsed.details(item)]


def _said(text: str, item: todo.Item, words: str) -> str:
    """The rest of its line, and all that stands between it and the next item or heading."""
    parsed, said = todo.parse(text), [item.text.removeprefix(words)]
    end = next((other.line for other in parsed.items if other.line > item.line), None)
    for line in parsed.lines[item.line + 1 : end]:
        if re.match(r"#{1,6}\s|<!--|---", line):
            break
        said.append(re.sub(rf"{_ASKED}.*?(again|`)\.", "", line).strip().lstrip("> "))
    return "\n".join(filter(None, map(str.strip, said))) or "Yes, or done." * item.done
