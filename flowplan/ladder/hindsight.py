"""What `learn` looks back on in a terminal, where it has no conversation of its own."""

import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flowplan.activity import transcripts
from flowplan.git.repo import Repo
from flowplan.project.errors import NotFound
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker

_MOST, _MOST_EACH = 60_000, 2_000  # Characters in all, and of one message.
_COMMITS = 5


def latest(project: Project) -> tuple[str, str]:
    """What it is, in words for the user, and its text."""
    masker = Masker(project)
    own = [one.path for one in transcripts.find(project) if one.agent is None]
    for path in sorted(own, key=lambda path: path.stat().st_mtime, reverse=True):
        if text := _conversation(path, masker):
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(path.stat().st_mtime))
            return f"this project's latest Claude Code conversation, of {when}", text
    # Cut only after masking: half a secret is no longer recognised.
    plain = ("--no-ext-diff", "--no-textconv", "--no-color")
    outside_flow = ("--", ".", ":(exclude)flow", ":(exclude)*.lock", ":(exclude)*-lock.*")
    log = Repo(project.root).ask(
        "log", f"-{_COMMITS}", "-p", "--format=%n%B", *plain, *outside_flow
    )
    if not log:
        raise NotFound(
            "This project has no conversation or commit to learn from. "
            "To be taught something, run `flowplan learn TOPIC`."
        )
    text = masker.mask(log[: 2 * _MOST])[:_MOST].encode(errors="replace").decode()
    return f"the last {_COMMITS} commits, since this project has no Claude Code conversation", text


def _conversation(path: Path, masker: Masker) -> str:
    """Its end. Empty if the model never spoke, or if it was one of flowplan's own agents."""
    said: deque[str] = deque(maxlen=1_000)
    answered = False
    for row in transcripts.Reader(path).rows(b'"message"'):
        if row.get("entrypoint") == "sdk-py":
            return ""
        if row.get("type") in ("user", "assistant") and not row.get("isMeta"):
            answered |= row["type"] == "assistant" and row["message"].get("model") != "<synthetic>"
            said.extend(text[: 10 * _MOST_EACH] for text in _said(row))
    text = "\n\n".join(masker.mask(each)[:_MOST_EACH] for each in said)
    return text[-_MOST:].encode(errors="replace").decode() if answered else ""


def _said(row: dict[str, Any]) -> Iterator[str]:
    content = row["message"].get("content") or []
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        match block:
            case {"type": "text", "text": text}:
                yield f"{row['type'].capitalize()}: {text}"
            case {"type": "tool_use", "name": name, "input": dict(given)}:
                aims = (given.get(key) for key in ("command", "file_path", "new_string"))
                yield " ".join([f"{name}:", *map(str, filter(None, aims))])
            case {"type": "tool_result", "is_error": True, "content": output}:
                yield f"It failed: {output}"
