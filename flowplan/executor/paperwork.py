"""Keeps the documents under `flow/` in step with a run. Every function here can be repeated."""

from collections.abc import Container
from pathlib import Path

from flowplan.documents import features, record
from flowplan.documents.plan import Plan, Task
from flowplan.documents.plan_parser import parse_plan
from flowplan.documents.plan_writer import set_ticks
from flowplan.executor import revision
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL, RunState
from flowplan.project.files import write_atomic
from flowplan.project.secrets import mask

_last_ticked: dict[tuple[bytes, str, int], dict[str, list[Task]]] = {}


def catch_up(run: Run) -> None:
    """Write whatever a kill may have left unwritten."""
    state = run.state
    with run.lock("paperwork"):
        who = run.repo.ask("config", "user.name")
        note(run, "started", by=who, plan=version_of(state), base=state.start)
        for phase_id in state.phases:
            _record_phase(run, phase_id)
        _tick_finished(run)


def after_phase(run: Run, phase_id: str) -> None:
    if phase_id != FINAL:
        with run.lock("paperwork"):
            _record_phase(run, phase_id)
            if run.state.progress[phase_id].outcome == "done":
                _tick_finished(run)


def note(run: Run, kind: str, key: str = "", **facts: object) -> None:
    state = run.state
    if not state.errand:
        record.note(run.project, run.feature, kind, state.id + key, run=state.id, **facts)


def version_of(state: RunState) -> int | None:
    document = state.plan_file and features.document_at(Path(state.plan_file))
    return document.version if document else None


def checked_tasks(state: RunState, phase_id: str) -> list[Task]:
    """The phase's tasks whose check flowplan has run."""
    progress = state.progress[phase_id]
    failing = (
        progress.trouble.task if progress.trouble and progress.trouble.kind == "check" else None
    )
    return [
        task
        for task in state.phase(phase_id).tasks
        if task.verify and task.verify not in state.unrun
        if progress.outcome == "done" or task.id in progress.cleared or task.id == failing
    ]


def _record_phase(run: Run, phase_id: str) -> None:
    state, progress = run.state, run.state.progress[phase_id]
    if progress.outcome:
        key = f"/{progress.ref}/{progress.outcome}/{progress.turns}"
        checked = bool(checked_tasks(state, phase_id))
        facts = {"checked": checked, "model": progress.model, "repairs": progress.repairs}
        note(run, "phase", key, phase=phase_id, status=progress.outcome, **facts)


def _plan_path(run: Run, state: RunState) -> Path | None:
    path = run.project.root / (state.plan_file or "")
    return path if path.is_file() else None


def _read(data: bytes) -> Plan:
    try:
        return parse_plan(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return Plan("", ())


def _tasks_in(data: bytes, state: RunState) -> dict[str, list[Task]]:
    """For each approved phase, its tasks in a plan that may have been edited since."""
    plan = _read(data)
    phases = {phase.id: phase for phase in plan.phases}
    return {
        was["from"]: [task for task in phases[phase_id].tasks if task.id in was["tasks"]]
        for phase_id, was in revision.carried(state.plan, plan).items()
    }


def _merged(tasks: dict[str, list[Task]], state: RunState) -> list[Task]:
    return [task for key in tasks if state.progress[key].outcome == "done" for task in tasks[key]]


def _tick_finished(run: Run) -> None:
    state = run.state
    if path := _plan_path(run, state):
        data = path.read_bytes()
        # Ticks move no line, so a long plan is not parsed again for every phase.
        tasks = _last_ticked.pop((data, state.id, state.revision), None) or _tasks_in(data, state)
        if (ticked := set_ticks(data, _merged(tasks, state), True)) != data:
            write_atomic(path, ticked)
        _last_ticked.clear()
        _last_ticked[ticked, state.id, state.revision] = tasks


def clear_ticks(run: Run, *, keep_finished: bool, state: RunState | None = None) -> None:
    """Untick what is not done. Tasks that were ticked before the run began stay ticked."""
    state = state or run.state
    if path := _plan_path(run, state):
        finished = _merged(_tasks_in(path.read_bytes(), state), state) if keep_finished else []
        untick(path, state.ticked_before, set(finished))


def untick(path: Path, named: Container[tuple[str, str]] = (), kept: Container[Task] = ()) -> None:
    """Every task, but those `named` by phase title and text, and those `kept`."""
    data = path.read_bytes()
    stale = [
        task
        for phase in _read(data).phases
        for task in phase.tasks
        if task.done and task not in kept and (phase.title, task.text) not in named
    ]
    if stale:
        write_atomic(path, set_ticks(data, stale, False))


def archive(run: Run) -> None:
    """What is archived is the plan that ran. Unapproved edits are kept beside it."""
    state, project = run.state, run.project
    folder, path = project.flow / "archive", project.root / str(state.plan_file)
    if not path.exists():
        if not (folder / path.name).exists():  # A stash or a branch switch took it away.
            write_atomic(path, state.plan_text)
    elif revision.differences(state.plan, _read(path.read_bytes())):
        edited = folder / f"{path.stem}.edited.txt"
        write_atomic(edited, _masked(run, path))
        run.note("noticed", notices={"edited_plan": [project.show(edited)]})
        write_atomic(path, state.plan_text)
    _tick_finished(run)
    for document in features.documents(project, run.feature):
        later = document.kind == "plan" and document.version > (version_of(state) or 0)
        if not (document.archived or document.kind == "review" or later):
            masked = _masked(run, document.path)
            _make_room(folder / document.path.name, masked)
            write_atomic(folder / document.path.name, masked)
            document.path.unlink()


def _masked(run: Run, path: Path) -> bytes:
    text = path.read_bytes().decode(errors="surrogateescape")
    return mask(text, run.project).encode(errors="surrogateescape")


def unarchive(run: Run, version: int | None) -> None:
    discovery = features.newest(run.project, run.feature, "discovery")
    for document in features.documents(run.project, run.feature):
        wanted = document == discovery or (document.kind, document.version) == ("plan", version)
        target = run.project.flow / features.FOLDERS[document.kind] / document.path.name
        if document.archived and wanted and not target.exists():
            target.parent.mkdir(exist_ok=True)
            document.path.rename(target)


def _make_room(target: Path, content: bytes) -> None:
    if target.exists() and (old := target.read_bytes()) != content:
        name = features.fingerprint(old.decode(errors="replace"))
        target.rename(target.with_name(f"{target.stem}.{name}.txt"))
