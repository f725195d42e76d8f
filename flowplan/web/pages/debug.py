"""The running app's timeline, and the debug sessions saved from it."""

from starlette.responses import Response

from flowplan.debug import addresses, presence, report, servers, sessions
from flowplan.debug.timeline import Timeline
from flowplan.executor import trust
from flowplan.project.errors import BadInput, Conflict, FlowError
from flowplan.project.layout import Project
from flowplan.project.secrets import mask
from flowplan.project.settings import load_settings
from flowplan.web.launching import launch
from flowplan.web.routing import Done, Section, Visit

section = Section()
_ROWS, _SESSIONS = 200, 50
_BROWSER = {"headless": ["--headless"], "none": ["--no-browser"]}


@section.page("/debug")
def timeline(visit: Visit) -> Response:
    project, words, problems = visit.project, visit.query.get("q", ""), "problems" in visit.query
    running = presence.running(project)
    return visit.show(
        "debug/timeline.html",
        running=running,
        default="" if running else _default_command(project),
        pulled=None if running else _pulled(project),
        events=Timeline(project).latest(_ROWS, words, problems),
        words=words,
        problems=problems,
        since=sessions.recording_since(project),
        sessions=sessions.saved(project, _SESSIONS),
    )


@section.page("/debug/{name}")
def session(visit: Visit) -> Response:
    one = sessions.load(visit.project, visit.path["name"])
    return visit.show("debug/session.html", one=one, events=report.rows(one.text))


@section.action("/debug/dev/start")
def start(visit: Visit) -> Done:
    if presence.running(visit.project):
        raise Conflict("The app is already running.")
    # Its own record must hold no copy of the output, where a late-learnt cookie would stay.
    words = ["dev", "--quiet", *_BROWSER.get(visit.field("browser"), [])]
    if url := visit.field("url").strip():
        words.append(f"--url={addresses.checked_url(url)}")
    if visit.field("trusted") == _pulled(visit.project):  # Only the command that was shown.
        words.append("--yes")
    if command := visit.field("command").strip():
        words += ["--", command]
    launch(visit.project, words, label="flowplan dev")
    return Done("Starting the app.")


@section.action("/debug/dev/stop")
def stop(visit: Visit) -> Done:
    presence.stop(visit.project)
    return Done("Stopped.")


@section.action("/debug/recording/start")
def record(visit: Visit) -> Done:
    sessions.start_recording(visit.project)
    return Done("Recording. Make the bug happen.")


@section.action("/debug/recording/discard")
def discard(visit: Visit) -> Done:
    sessions.discard_recording(visit.project)
    return Done()


@section.action("/debug/recording/save")
def save(visit: Visit) -> Done:
    try:
        minutes = float(typed) if (typed := visit.field("minutes")) else None
    except ValueError:
        raise BadInput("The minutes must be a number above 0.") from None
    one = sessions.save(visit.project, visit.field("name"), minutes, visit.field("note"))
    return Done(f"Saved {one.path}.", go=f"/debug/{one.name}")


@section.action("/debug/{name}/discover")
def discover(visit: Visit) -> Done:
    one = sessions.load(visit.project, visit.path["name"])
    number = launch(visit.project, ["discovery-plan", "--", f"@{one.path}"], feature=one.name)
    return Done("Discovery has started.", go=f"/runs/{number}")


@section.action("/debug/{name}/delete")
def delete(visit: Visit) -> Done:
    sessions.delete(visit.project, visit.path["name"])
    return Done("Deleted.", go="/debug")


def _default_command(project: Project) -> str:
    try:
        return mask("".join(job.command for job in servers.find_jobs(project)), project)
    except FlowError:  # Starting will say what is wrong, and saved sessions must still show.
        return ""


def _pulled(project: Project) -> str | None:
    return trust.unconfirmed(project, load_settings(project)).get("commands.dev")
