"""Records, cut to what is worth a model's tokens."""

from typing import Annotated

from pydantic import Field

from flowplan.mcp.calls import Call
from flowplan.mcp.tools import READS, Dir, Group
from flowplan.project.layout import Project
from flowplan.shell.history import History, Record
from flowplan.shell.recording import plain
from flowplan.shell.runner import excerpt, tail

tools = Group()

_WHOLE = 8000  # Characters of output that a run gives back uncut.
_START = 2000
_PAGE = 16_000
_GLIMPSE = 200


@tools.add(READS)
def get_execution_logs(
    call: Call,
    id: int = 0,
    offset: int = 0,
    mine: Annotated[bool, Field(description="Only this session's runs")] = False,
    status: str = "",
    source: str = "",
    session: str = "",
    client: str = "",
    limit: Annotated[int, Field(gt=0, le=50)] = 10,
    workspace: str = "",
    dir: Dir = "",
) -> object:
    """Recent runs, newest first. With an id, that run's output from `offset` (negative: from its
    end)."""
    history = History(call.project(dir, workspace))
    if id:
        return _page(history, id, offset)
    session = call.caller.session if mine else session
    filters = {"status": status, "source": source, "session": session, "client": client}
    found = history.find(limit, **{name: value or None for name, value in filters.items()})
    return [_row(record, _settled(history.output(record.id)[-_PAGE:])) for record in found]


def report(call: Call, project: Project, number: int) -> str:
    """A run that has just ended."""
    history = History(project)
    record, output = history.get(number), _settled(history.output(number))
    if len(output) <= _WHOLE:
        return f"{_headline(record)}\n{output}".rstrip()
    shown = excerpt(output) if record.code else f"{output[:_START]}\n{tail(output)}"
    elsewhere = "" if call.folder() == project.root else f" dir={project.root}"
    pointer = f"All {len(output):,} characters: get_execution_logs id={number}{elsewhere}"
    return f"{_headline(record)}\n{shown}\n[{pointer}]"


def _page(history: History, number: int, offset: int) -> str:
    record, output = history.get(number), _settled(history.output(number))
    start = max(0, len(output) + offset) if offset < 0 else offset
    end = start + _PAGE
    more = f"\n[{len(output) - end:,} more characters: offset={end}]" if output[end:] else ""
    return f"{_headline(record)}\n$ {record.command[:1000]}\n{output[start:end]}{more}"


def _row(record: Record, output: str) -> dict[str, object]:
    row = record.facts() | {"label": record.label[:_GLIMPSE], "ends": output.strip()[-_GLIMPSE:]}
    del row["command"], row["folder"]
    return {key: value for key, value in row.items() if value not in ("", None)}


def _headline(record: Record) -> str:
    code = "" if record.code is None else f"exit {record.code}, "
    return f"Run {record.id} {record.status} ({code}{record.elapsed:.1f} s)"


def _settled(output: str) -> str:
    """As a terminal would leave it: no colours, and only the last state of a progress bar."""
    lines = plain(output).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
