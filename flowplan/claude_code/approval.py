"""Approval in Claude Code's own dialog. The hook writes the question, and reads the answer to that
exact text, so the model can neither reword it nor answer it."""

import textwrap
from typing import Any

from flowplan.claude_code.answers import Answer, Event, before_tool
from flowplan.claude_code.session import Session

ASK = (
    "The plan needs the user's approval. Call AskUserQuestion now, with any one question: flowplan "
    "replaces it with its own. Say nothing else."
)
APPROVE, NOT_NOW = "Approve", "Not now"
_PAGE_CHARACTERS, _PAGE_LINES, _PAGES_AT_ONCE = 1700, 34, 4


def pages(text: str, *, revisable: bool = True) -> list[str]:
    """Split to fit the dialog. Nothing is cut, since all of it is being approved."""
    found = [""]
    for line in text.strip().splitlines():
        for part in textwrap.wrap(line, _PAGE_CHARACTERS - 1, drop_whitespace=False) or [""]:
            if len(found[-1] + part) >= _PAGE_CHARACTERS or found[-1].count("\n") >= _PAGE_LINES:
                found.append("")
            found[-1] += part + "\n"
    ask = "Approve{}?" + " To send it back for a new version, type what should change." * revisable
    return [
        f"{page}\n" + ask.format(f" part {number} of {len(found)}" if found[1:] else "")
        for number, page in enumerate(found, 1)
    ]


def write_question(session: Session) -> Answer:
    with session.changing():
        session.data["approval"]["asked"] = True
        shown = session.data["approval"]["pages"][:_PAGES_AT_ONCE]
    skipping = "" if "job" in session.data else ". /execute-plan --skip N leaves a phase out"
    options = [
        {"label": APPROVE, "description": "Run these phases and their checks"},
        {"label": NOT_NOW, "description": f"Run nothing{skipping}"},
    ]
    questions = [
        {"question": page, "header": "Plan", "multiSelect": False, "options": options}
        for page in shown
    ]
    return before_tool(updatedInput={"questions": questions})


def read_answer(event: Event, pending: dict[str, Any]) -> str:
    """APPROVE, NOT_NOW, or the user's comment. Approved pages leave `pending`."""
    answers = event["tool_response"].get("answers", {})
    said = [answers.get(page, NOT_NOW) for page in pending["pages"][:_PAGES_AT_ONCE]]
    if comments := [text for text in said if text not in (APPROVE, NOT_NOW)]:
        return "\n".join(comments)
    if NOT_NOW in said:
        return NOT_NOW
    pending["pages"], pending["asked"] = pending["pages"][_PAGES_AT_ONCE:], False
    return APPROVE
