"""`flowplan dev`."""

import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from flowplan.cli.options import Json
from flowplan.cli.output import printable, show
from flowplan.project.errors import BadInput, NotFound
from flowplan.project.layout import Project, find_project

if TYPE_CHECKING:
    from flowplan.debug.events import Event
    from flowplan.debug.supervising import Dev

app = typer.Typer()


@app.command()
def dev(
    commands: Annotated[
        list[str] | None,
        typer.Argument(metavar="['COMMAND']...", help="One for each server, in quotes."),
    ] = None,
    url: Annotated[str, typer.Option(help="The app's address. Default: what it prints.")] = "",
    browser: Annotated[str, typer.Option(metavar="PATH", help="Chromium or Chrome.")] = "",
    headless: Annotated[bool, typer.Option("--headless", help="Show no window.")] = False,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only the servers.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print none of the app's output.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Trust a pulled commands.dev.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="End the one that is running.")] = False,
    record: Annotated[bool, typer.Option("--record", help="Begin a debug session.")] = False,
    save: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Save the session begun, or else the last 5 minutes."),
    ] = None,
    last: Annotated[float | None, typer.Option(metavar="MINUTES", help="With --save.")] = None,
    note: Annotated[str, typer.Option(help="With --save: what went wrong.")] = "",
    as_json: Json = False,
) -> int:
    """Run the app and its browser, and record both on one clock."""
    from flowplan.debug import presence, sessions

    project = find_project()
    starts = bool(commands or url or browser or headless or no_browser)
    if sum((starts, stop, record, save is not None)) > 1:
        raise BadInput("Give --stop, --record or --save alone, while `flowplan dev` runs.")
    if save is None and (last is not None or note):
        raise BadInput("--last and --note go with --save NAME.")
    if stop:
        presence.stop(project)
        return show(as_json, {"running": False}, lambda: "Stopped.")
    if record:
        sessions.start_recording(project)
        said = "Recording. Make the bug happen, then: flowplan dev --save NAME"
        return show(as_json, {"recording": True}, lambda: said)
    if save is not None:
        one = sessions.save(project, save, last, note)
        said = f"Saved {one.path}. Errors: {one.errors}.\nNext: flowplan discovery-plan @{one.path}"
        return show(
            as_json, {"name": one.name, "path": one.path, "errors": one.errors}, lambda: said
        )
    work = _prepare(project, commands or [], url, yes)
    if not no_browser:
        _add_browser(work, browser, headless)
    return _run(work, quiet, as_json)


def _prepare(project: Project, commands: list[str], url: str, yes: bool) -> "Dev":
    from flowplan.debug import addresses, servers
    from flowplan.debug.supervising import Dev

    if not commands:
        from flowplan.executor.ownership import refuse_agents
        from flowplan.ladder.chain import require_confirmed

        if yes:
            refuse_agents(project, "confirm settings with --yes")
        require_confirmed(project, yes, ("commands.dev",))
    elif commands[1:] and " " not in commands[0] and not commands[0].startswith((".", "/")):
        raise BadInput("Put each server's command in quotes: flowplan dev 'npm run dev'")
    jobs = servers.find_jobs(project, commands)
    if not (jobs or url):
        raise NotFound(servers.NOTHING_TO_START)
    return Dev(project, jobs, url and addresses.checked_url(url))


def _add_browser(work: "Dev", named: str, headless: bool) -> None:
    from flowplan.debug.browser import choose_browser

    try:
        work.browser = choose_browser(work.project, named, headless)
    except NotFound as error:
        if named or headless or not work.jobs:  # The browser was asked for, or is all there is.
            raise
        work.lacking = str(error)


def _run(work: "Dev", quiet: bool, as_json: bool) -> int:
    def echo(event: "Event") -> None:
        telling = event.kind == "output" or event.level == "error"
        if event.kind == "note" or (telling and not quiet):
            stack = "" if event.kind == "request" else event.detail
            lines = [f"{event.clock[:8]} {event.source}  {event.text}", stack]
            with suppress(OSError):  # The terminal has closed.
                said = printable("\n".join(filter(None, lines)))
                print(said, file=sys.stderr if as_json else sys.stdout, flush=True)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda *_: setattr(work, "asked_to_stop", True))
    # Some watchers quit when their input ends, and none may fight another for the keyboard.
    os.dup2(os.pipe()[0], 0)
    work.run(echo)
    said = "To keep what happened: flowplan dev --save NAME"
    return show(as_json, {"runs": [server.record for server in work.servers]}, lambda: said)
