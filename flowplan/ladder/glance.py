"""Every feature in a line, for lists. A line is worked out again only when its files change."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from flowplan.documents import features, record
from flowplan.documents.features import Document
from flowplan.executor import conflicts, ownership
from flowplan.git.shown import Shown
from flowplan.ladder import notes
from flowplan.ladder.proofs import Standing
from flowplan.ladder.setbacks import setback
from flowplan.project.errors import BadInput
from flowplan.project.journal import Entry
from flowplan.project.layout import Project

T = TypeVar("T")
Waits = Literal["asks", "approval", "conflict", "failed", "stopped"]
State = Waits | Literal["running", "cancelled", "ready", "done", "abandoned"]
_WAITS = get_args(Waits)
_SETTLED_NS = 50_000_000  # A file's clock is coarse: two changes this close may have one time.


class Glance(NamedTuple):
    feature: str
    title: str
    stage: str  # The one that is due, or "done".
    state: State
    says: str
    at: float  # When it last changed.
    here: bool  # This clone has worked on it.
    phases: tuple[int, int] = (0, 0)  # How many of an unfinished run's are done, and of how many.
    driven: bool = False
    titled_by: str = ""  # The document that the title was read from, if any.
    next: str = "done"  # The lowest rung without proof, as `status` gives it.

    @property
    def in_flight(self) -> bool:
        return self.state not in ("done", "abandoned")

    @property
    def needs_person(self) -> bool:
        return self.state in _WAITS


_ASKS = {
    "manual": "A task for you",
    "blocked": "An agent has a question",
    "command": "A command is held",
    "upload": "Uncommitted files would be pushed",
}
_NEXT = {"discovery": "Needs a discovery", "create-plan": "Ready to plan"}
_NEXT |= {"review-code": "Ready for review", "done": "Autopilot has a step left"}
_WRITING = {"discovery": "the discovery", "create-plan": "the plan", "review-code": "the review"}
_known: dict[tuple[Project, object], dict[str, tuple[object, Any]]] = {}
# Two kinds of line are asked for, and the second need not read the journal and the plan again.
_just_read: dict[tuple[Project, str], tuple[object, Standing]] = {}
_working = threading.Lock()  # A second asker waits for the first one's answers.


def everything(project: Project) -> list[Glance]:
    """In flight first, this clone's before the others, then newest first. With open errands."""
    # A driver can die without touching a file.
    lines = each(project, at, lambda line: line.driven)
    return sorted(lines, key=lambda g: (not g.in_flight, not (g.here and g.in_flight), -g.at, g))


def each(
    project: Project,
    work: Callable[[Standing], T | None],
    fleeting: Callable[[T], bool] = lambda _: False,
) -> list[T]:
    """What `work` says of each feature. It is asked again only if that is `fleeting`, or stale."""
    folders = ("archive", *features.FOLDERS.values(), ".rounds.jsonl")
    flow, state = str(project.flow), str(project.state / "features")
    with _working:
        written = _written(project, tuple(stamp(f"{flow}/{name}") for name in folders))
        local = set(os.listdir(state)) if os.path.isdir(state) else set()
        before, now = _known.get((project, work), {}), dict[str, tuple[object, Any]]()
        for name in sorted(written.keys() | local):
            documents, entries, watched = written.get(name) or ([], [], [])
            if name in local:
                watched = [*watched, f"{state}/{name}", f"{state}/{name}/journal.jsonl"]
            key = (documents, entries, [stamp(path) for path in watched])
            was, said = before.get(name, (None, None))
            if was != key or (said and fleeting(said)):
                read, one = _just_read.pop((project, name), (None, None))
                if not one or read != key or was == key:
                    one = Standing(project, name, documents, entries, name not in local)
                    _just_read[project, name] = key, one
                said = work(one)
            now[name] = key, said
        _known[project, work] = now
    return [said for _, said in now.values() if said]


def for_a_browser(project: Project, lines: Sequence[Glance]) -> list[Glance]:
    """With no title that was read from a file that may not be shown."""
    shown = {"", *Shown(project, documents=True).only(line.titled_by for line in lines)}
    return [line if line.titled_by in shown else line._replace(title="") for line in lines]


def stamp(path: str) -> tuple[int, int] | None:
    """Differs whenever the file, or the folder's list of names, may have changed."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    now = time.time_ns()
    return now if abs(now - found.st_mtime_ns) < _SETTLED_NS else found.st_mtime_ns, found.st_size


@lru_cache(4)
def _written(
    project: Project, _stamps: object
) -> dict[str, tuple[list[Document], list[Entry], list[str]]]:
    """Each feature's documents and milestones, and the files whose text its line rests on."""
    documents, entries = defaultdict(list), record.milestones(project)
    for document in features.documents(project):
        documents[document.feature].append(document)
    return {
        name: (
            own,
            entries[name],
            [str(d.path) for d in own if d.kind == "plan" and not d.archived],
        )
        for name, own in documents.items()
    }


def at(one: Standing) -> Glance | None:
    """None if there is no such feature, nor anything to say of a run by that name."""
    here = one.worked_on_here
    remembered = notes.read(one.run) if here else {}
    driven = here and ownership.is_driven(one.run)
    unfinished = here and one.run.unfinished
    if one.is_errand or not (features.is_slug(one.feature) or one.exists):
        if not (unfinished or one.asks):
            return None
    elif not (one.exists or remembered.get("writing") or remembered.get("request")):
        return None
    title, source, phases = "", "", (0, 0)
    try:
        state, says = _state(one, remembered, driven)
        stage, lowest = one.due, one.next
        stage = "create-plan" if state == "failed" and one.plan_fault else stage
        if unfinished:
            run = one.run.state
            title, phases = run.plan.title, (sum(map(run.finished, run.phases)), len(run.phases))
        elif (document := one.newest("plan")) and state != "done" and one.plan:
            title, source = one.plan.title, one.project.show(document.path)
    except BadInput as error:
        stage = lowest = "create-plan"
        state, says = "failed", str(error)
    paths = [d.path for d in one.documents[-3:]] + [one.run.folder / "journal.jsonl"] * here
    times = [path.stat().st_mtime for path in paths if path.exists()]
    times = [one.entries[-1]["at"]] if one.entries and state == "done" else times
    last = max(times, default=0) or (one.run.folder.stat().st_mtime if here else 0)
    title = title or str(remembered.get("request") or "")[:200]
    return Glance(
        one.feature, title, stage, state, says, last, here, phases, driven, source, lowest
    )


def _state(one: Standing, remembered: Entry, driven: bool) -> tuple[State, str]:
    writing = _WRITING.get((remembered.get("writing") or {}).get("stage", ""))
    if questions := list(one.questions.values()):
        return "asks", _ASKS[questions[0].kind] if len(questions) == 1 else "Several phases wait"
    if driven:
        return "running", f"Writing {writing}" if writing else "Running"
    if one.asks:
        return "asks", _ASKS["blocked"] if remembered.get("question") else "Publishing is paused"
    if one.worked_on_here and one.run.unfinished:
        return _why_stopped(one)
    if one.entries and one.entries[-1]["type"] == "abandoned":
        return "abandoned", "Abandoned"
    if one.exists and not one.in_flight:
        return "done", "Done"
    if one.plan_fault:
        return "failed", "The plan has an error"
    if one.next == "execute-plan" or (one.next == "discovery" and one.plan and not one.delivery):
        return "approval", "A plan to approve"
    if writing and ownership.was_cancelled(one.run):
        return "cancelled", "Cancelled"
    return ("stopped", f"Stopped at {writing}") if writing else ("ready", _NEXT[one.due])


def _why_stopped(one: Standing) -> tuple[State, str]:
    if stuck := conflicts.waiting(one.run):
        return "conflict", "A conflict to settle" if stuck[0].phase else "Delivery is blocked"
    if ownership.was_cancelled(one.run):
        return "cancelled", "Cancelled"
    wrong = setback(one.run.state)
    return ("failed", wrong) if wrong else ("stopped", "Stopped before its end")
