"""The history of commands."""

import codecs
import time
from typing import TYPE_CHECKING, Annotated

import typer

from flowplan.cli.options import Json
from flowplan.cli.output import printable, show, warn
from flowplan.project.errors import BadInput, NotFound
from flowplan.project.layout import find_project

if TYPE_CHECKING:
    from flowplan.shell.history import History, Record

app = typer.Typer()

_LABEL_WIDTH = 70


def _filter(help: str) -> object:
    return typer.Option(metavar="NAME", help=help)


@app.command()
def logs(
    which: Annotated[
        str | None, typer.Argument(metavar="ID", help="Show this run's output; or `last`.")
    ] = None,
    status: Annotated[str | None, _filter("running, completed, failed or interrupted.")] = None,
    source: Annotated[str | None, _filter("cli, mcp, check, final, setup or agent.")] = None,
    session: Annotated[str | None, _filter("One conversation's runs.")] = None,
    client: Annotated[str | None, _filter("Such as claude-code or cursor.")] = None,
    feature: Annotated[str | None, _filter("One feature's checks and agents.")] = None,
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=1, max=10**9, help="How many to list.")
    ] = 20,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Print output until the run ends.")
    ] = False,
    as_json: Json = False,
) -> int:
    """List the commands that flowplan has run, or show one's output."""
    from flowplan.shell.history import History

    history = History(find_project())
    filters = {"status": status, "source": source, "session": session, "client": client}
    filters["feature"] = feature
    if which is None and not follow:
        found = history.find(limit, **filters)
        return show(as_json, {"runs": [record.facts() for record in found]}, lambda: _table(found))
    if which not in (None, "last"):
        if not (which := which.removeprefix("#")).isdecimal():
            raise BadInput(f"{which!r} is not a run's id. `flowplan logs` lists them.")
        return _show_one(history, int(which), follow, as_json)
    running = history.find(1, **filters | {"status": status or "running"}) if not which else []
    if not (found := running or history.find(1, **filters)):
        raise NotFound("No run matches. `flowplan logs` lists them.")
    return _show_one(history, found[0].id, follow, as_json)


def _show_one(history: "History", number: int, follow: bool, as_json: bool) -> int:
    pieces = codecs.iterdecode(history.read(number, follow=follow), "utf-8", "replace")
    if as_json:
        output = "".join(pieces)
        return show(True, history.get(number).facts() | {"output": output}, str)
    record = history.get(number)
    about = {"in": record.folder, "by": _origin(record), "session": record.session}
    lines = [f"{name} {value}" for name, value in about.items() if value]
    warn("\n".join([f"$ {record.command}", ", ".join(lines)]))
    for piece in pieces:
        # A progress bar redraws its line; here each state gets its own.
        print(printable(piece.replace("\r\n", "\n").replace("\r", "\n")), end="", flush=True)
    record = history.get(number)
    warn(f"[{_outcome(record)}, {_duration(record)}]")
    return 0


def _table(records: "list[Record]") -> str:
    if not records:
        return "No runs match. `flowplan run` and every check leave a record here."
    rows = [("ID", "STARTED", "STATUS", "TOOK", "ORIGIN", "RUN")]
    for record in records:
        label = " ".join(record.label.split())
        label = label if len(label) <= _LABEL_WIDTH else f"{label[: _LABEL_WIDTH - 1]}…"
        started = time.strftime("%m-%d %H:%M:%S", time.localtime(record.started))
        rows.append(
            (str(record.id), started, _outcome(record), _duration(record), _origin(record), label)
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _outcome(record: "Record") -> str:
    return f"failed ({record.code})" if record.status == "failed" and record.code else record.status


def _duration(record: "Record") -> str:
    seconds = record.elapsed
    return f"{seconds:.1f}s" if seconds < 60 else f"{seconds // 60:.0f}m{int(seconds % 60):02}s"


def _origin(record: "Record") -> str:
    work = "/".join(filter(None, (record.feature, record.phase)))
    return " ".join(filter(None, (record.source, work or record.client)))
