"""How an edited plan differs from the approved one, and which finished work still counts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from flowplan.documents.plan import Phase, Plan, Task


class Difference(NamedTuple):
    text: str
    needs_person: bool  # It changes what runs or what is proven, so `--yes` cannot approve it.


def differences(old: Plan, new: Plan) -> list[Difference]:
    """Ticks, line endings and prose outside the phases and the Intent are no difference."""
    pairs = _pair(old, new)
    found = [Difference("The Intent changed", False)] if old.intent != new.intent else []
    renumbered = {was.id: phase_id for phase_id, was in pairs.items()}
    for phase in new.phases:
        if was := pairs.get(phase.id):
            needs = tuple(renumbered.get(key, f"{key} (gone)") for key in was.depends_on)
            found += _phase_differences(replace(was, depends_on=needs), phase)
        else:
            checks = "".join(f"\n    check: {task.verify}" for task in phase.tasks if task.verify)
            found.append(Difference(f"New phase {phase.id}: {phase.title}{checks}", bool(checks)))
    for phase in old.phases:
        if phase.id not in renumbered:
            found.append(Difference(f"Phase {phase.id} is gone: {phase.title}", True))
    return found


def carried(old: Plan, new: Plan) -> dict[str, dict[str, Any]]:
    """For each phase that was there before: its old id, and the old ids of its unchanged tasks."""
    result = {}
    for phase_id, was in _pair(old, new).items():
        phase, unused = new.phase(phase_id), list(was.tasks)
        tasks = {}
        for task in phase.tasks:
            if twin := next((other for other in unused if _work(other) == _work(task)), None):
                unused.remove(twin)
                tasks[task.id] = twin.id
        result[phase_id] = {"from": was.id, "same": _job(was) == _job(phase), "tasks": tasks}
    return result


def already_delivered(delivered: Plan, new: Plan) -> set[str]:
    """Tasks of a later version that an earlier one has done, word for word."""
    done = {
        (phase.title, _work(task))
        for phase in delivered.phases
        for task in phase.tasks
        if task.done
    }
    return {
        task.id
        for phase in new.phases
        for task in phase.tasks
        if (phase.title, _work(task)) in done
    }


def _work(task: Task) -> tuple[str, str]:
    return task.text, task.details


def _job(phase: Phase) -> tuple[object, ...]:
    return phase.notes, [(_work(task), task.verify) for task in phase.tasks]


def _pair(old: Plan, new: Plan) -> dict[str, Phase]:
    """Phases get renumbered and retitled; match by the surest sign first."""
    signs = (
        lambda phase: (phase.id, phase.title),
        lambda phase: tuple(map(_work, phase.tasks)),
        lambda phase: phase.title,
        lambda phase: phase.id,
    )
    pairs: dict[str, Phase] = {}
    for sign in signs:
        taken = {phase.id for phase in pairs.values()}
        free = {sign(phase): phase for phase in reversed(old.phases) if phase.id not in taken}
        for phase in new.phases:
            if phase.id not in pairs and sign(phase) in free:
                pairs[phase.id] = free.pop(sign(phase))
    return pairs


def _phase_differences(old: Phase, new: Phase) -> Iterator[Difference]:
    name = f"Phase {new.id}"
    if old.id != new.id:
        yield Difference(f"{name} was phase {old.id}", False)
    for field in ("title", "depends_on", "complexity", "files", "covers", "notes"):
        if (was := getattr(old, field)) != (now := getattr(new, field)):
            label = field.replace("_", " ")
            yield Difference(f"{name}: {label} {_show(was)} -> {_show(now)}", False)
    before, after = ([replace(task, id="", done=False) for task in p.tasks] for p in (old, new))
    if before == after:
        return
    old_checks, new_checks = ([task.verify for task in p if task.verify] for p in (before, after))
    manual_lost = sum(task.manual for task in after) < sum(task.manual for task in before)
    grave = old_checks != new_checks or len(after) < len(before) or manual_lost
    lines = [f"\n    - {_show_task(task)}" for task in before if task not in after]
    lines += [f"\n    + {_show_task(task)}" for task in after if task not in before]
    yield Difference(f"{name}: tasks {'changed' if lines else 'reordered'}{''.join(lines)}", grave)


def _show(value: object) -> str:
    return (", ".join(value) or "none") if isinstance(value, tuple) else repr(value)


def _show_task(task: Task) -> str:
    check = f" [check: {task.verify}]" if task.verify else ""
    return " ".join(f"{task.text} {task.details}".split()) + check
