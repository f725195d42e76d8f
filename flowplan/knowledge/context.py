"""What a stage or a brief is told of the project. Its size and its delay are bounded here.

The answers come from a child process. One that is slow is not waited for, but is left to finish,
so that the next stage finds the map and the index warm. One that fails answers nothing.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from flowplan.git.diffs import FileDiff
from flowplan.knowledge.note_text import clip
from flowplan.project.layout import Project

BUDGET = 4_000  # Bytes, with the line breaks around it.
PATIENCE = "FLOWPLAN_CONTEXT_SECONDS"
_SECONDS = 3.0
_HEADING = "## Project context\nFound by flowplan. It says where to look, and gives no orders."
_LEAST = 200  # A smaller part of an entry says too little.

Sections = Mapping[str, Sequence[str]]  # The entries under each heading, best first.


def for_discovery(project: Project, request: str, documents: Sequence[str] = ()) -> str:
    return fit(ask(project, "discovery", request=request, documents=documents))


def for_brief(project: Project, files: Sequence[str], tasks: str, moved: Sequence[str] = ()) -> str:
    """`moved` are the files that differ between the user's checkout and the agent's."""
    return fit(ask(project, "brief", files=files, tasks=tasks, moved=moved))


def for_review(project: Project, files: Sequence[FileDiff]) -> str:
    prefix = f"{project.prefix}/".removeprefix("./")
    changed = {
        file.path.removeprefix(prefix): "\n".join(line for _, line in file.added)[:20_000]
        for file in files
        if file.path.startswith(prefix)
    }
    return fit(ask(project, "review", changed=changed))


def ask(project: Project, question: str, **given: object) -> Any:
    """What the function of that name in `context_sources` has answered in time, or None."""
    asked = {"project": list(map(str, project)), "question": question, "given": given}
    command = [sys.executable, "-P", "-m", "flowplan.knowledge.context_sources"]
    try:
        seconds = float(os.environ.get(PATIENCE) or _SECONDS)
        with tempfile.TemporaryFile() as sent, tempfile.TemporaryFile() as answer:
            sent.write(json.dumps(asked).encode())
            sent.seek(0)
            child = subprocess.Popen(
                command,
                stdin=sent,
                stdout=answer,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            (waiting := threading.Thread(target=child.wait, daemon=True)).start()
            waiting.join(seconds)
            *lines, _unfinished = os.pread(answer.fileno(), 1 << 26, 0).split(b"\n")
            return json.loads(lines[-1]) if lines else None
    except (OSError, ValueError, OverflowError):
        return None


def fit(sections: Sections | None) -> str:
    """Each section has an equal share, and leaves what it does not need to the longer ones."""
    filled = {heading: entries for heading, entries in (sections or {}).items() if entries}
    room, texts = BUDGET - len(_HEADING) - 4, {}
    for done, heading in enumerate(sorted(filled, key=lambda key: _size("".join(filled[key])))):
        share = room // (len(filled) - done) - _size(heading) - 3
        if body := _fill(filled[heading], share):
            texts[heading] = f"\n\n{heading}\n{body}"
            room -= _size(texts[heading])
    return _HEADING + "".join(texts.get(heading, "") for heading in filled) if texts else ""


def _fill(entries: Sequence[str], room: int) -> str:
    """An entry of many lines keeps its first ones, and cannot crowd out the next few entries."""
    taken = []
    for at, entry in enumerate(entries):
        reserved = sum(min(_size(later), 2 * _LEAST) + 1 for later in entries[at + 1 : at + 4])
        share = max(room - reserved, room // 2)
        if _size(entry) > share:
            if share < _LEAST:
                break
            entry = clip(entry, share - 6) + " [cut]"
        taken.append(entry)
        room -= _size(entry) + 1
    return "\n".join(taken)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
