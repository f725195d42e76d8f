"""Keeps the documents under `flow/` in step with a run. Every function here can be repeated."""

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


def _plan_path(run: Run) -> Path | None:
    path = run.project.root / (run.state.plan_file or "")
    return path if run.state.plan_file and path.is_file() else None


def _read(data: bytes) -> Plan:
    return parse_plan(data.decode("utf-8-sig", errors="replace"))


def _finished_tasks(state: RunState, plan: Plan) -> list[Task]:
    """The tasks of `plan`, which may have been edited since, that the run has merged."""
    return [
        task
        for phase_id, was in revision.carried(state.plan, plan).items()
        if state.progress[was["from"]].outcome == "done"
        for task in plan.phase(phase_id).tasks
        if task.id in was["tasks"]
    ]


def _tick_finished(run: Run) -> None:
    if path := _plan_path(run):
        data = path.read_bytes()
        if due := [task for task in _finished_tasks(run.state, _read(data)) if not task.done]:
            write_atomic(path, set_ticks(data, due, True))


def clear_ticks(run: Run, *, keep_finished: bool, state: RunState | None = None) -> None:
    """Untick what is not done. Tasks that were ticked before the run began stay ticked."""
    state = state or run.state
    path = run.project.root / (state.plan_file or "")
    if not path.is_file():
        return
    data = path.read_bytes()
    plan = _read(data)
    finished = _finished_tasks(state, plan) if keep_finished else []
    tasks = [task for phase in plan.phases for task in phase.tasks if task.done]
    stale = [t for t in tasks if t not in finished and t.text not in state.ticked_before]
    if stale:
        write_atomic(path, set_ticks(data, stale, False))


def archive(run: Run) -> None:
    """What is archived is the plan that ran. Unapproved edits are kept beside it."""
    state, project = run.state, run.project
    folder = project.flow / "archive"
    if (path := _plan_path(run)) and revision.differences(state.plan, _read(path.read_bytes())):
        edited = folder / f"{path.stem}.edited.txt"
        write_atomic(edited, path.read_bytes())
        run.note("noticed", notices={"edited_plan": [project.show(edited)]})
        write_atomic(path, state.plan_text)
    _tick_finished(run)
    for document in features.documents(project, run.feature):
        later = document.kind == "plan" and document.version > (version_of(state) or 0)
        if not (document.archived or document.kind == "review" or later):
            text = document.path.read_bytes().decode(errors="surrogateescape")
            masked = mask(text, project).encode(errors="surrogateescape")
            _make_room(folder / document.path.name, masked)
            write_atomic(folder / document.path.name, masked)
            document.path.unlink()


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
