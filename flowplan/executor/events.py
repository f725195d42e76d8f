"""How each line of a run's journal changes its state. No I/O.

A fact is true once its line is written. The git objects that a line names are stored first, so a
kill between the two only leaves a step to be repeated.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from flowplan.documents.plan import plan_from_dict
from flowplan.executor.coverage.climb import Climb, Score
from flowplan.executor.state import (
    FINAL,
    Cluster,
    Errand,
    Progress,
    Question,
    Resolution,
    RunState,
    SettledEdits,
    Trouble,
    Turn,
)
from flowplan.project.journal import Entry

FORMAT = 1  # Journals outlive an upgrade: a change to what a line holds needs a migration.


def apply(runs: list[RunState], event: Entry) -> None:
    """`runs` are a feature's runs, oldest first."""
    kind = event["type"]
    if kind == "approved" and event["begins"]:
        runs.append(RunState(**event["begins"], began=event.get("at", 0)))
    if kind == "undone":
        for run in runs:
            if run.id in event["runs"]:
                run.ending = "undone"
    elif "phase" in event:
        # A slow second terminal may speak of a phase that the plan no longer has.
        if progress := runs[-1].progress.get(event["phase"]):
            _PHASE_EVENTS[kind](runs[-1], progress, event)
    else:
        _RUN_EVENTS[kind](runs[-1], event)


def _approved(run: RunState, event: Entry) -> None:
    before, old_phases = run.progress, run.phases
    run.plan = plan_from_dict(event["plan"])
    run.phases = {phase.id: phase for phase in run.plan.phases}
    for name in ("plan_file", "plan_text", "requirements", "inherited", "needs", "order"):
        setattr(run, name, event[name])
    run.settings = event["settings"]
    run.errand = Errand(**event["errand"]) if event.get("errand") else None
    if run.errand and run.errand.goal and not run.climb:
        run.climb = Climb(**run.errand.goal)
    run.revision += 1
    run.ticked_before |= {
        (phase.title, task.text)
        for phase in run.plan.phases
        for task in phase.tasks
        if task.id in event["ticked"]
    }
    run.progress = {}
    for index, phase in enumerate(run.plan.phases):
        progress = Progress(f"{run.revision}-{index}")
        if carried := event["carried"].get(phase.id):
            old = before[carried["from"]]
            if carried["same"] and carried["from"] == phase.id:
                progress = old
            else:
                ids = carried["tasks"]
                progress = _carry(old, progress, ids, same=carried["same"])
                # A finished phase whose text changed, with every task as it was, is worked again.
                if old.outcome == "done" and phase.notes != old_phases[carried["from"]].notes:
                    progress.worked.clear()
        else:
            progress.worked = set(event["ticked"]) & {task.id for task in phase.tasks}
        run.progress[phase.id] = progress
    run.progress[FINAL] = before.get(FINAL) or Progress(FINAL)
    _reopen_final(run)


def _carry(old: Progress, fresh: Progress, ids: dict[str, str], *, same: bool) -> Progress:
    """An edited or renumbered phase keeps its work, and the tasks that it has not changed."""
    worked = {new for new, was in ids.items() if was in old.worked}
    if old.outcome == "done" and not same:
        return replace(fresh, worked=worked, reports=old.reports, weak=old.weak, probed=True)
    outcome = old.outcome if old.outcome != "failed" else None
    blank = replace(_looking_again(old), cleared=set(), spent=Counter(), reopened=True)
    return replace(blank, worked=worked, outcome=outcome)


def _looking_again(old: Progress) -> Progress:
    """Without the turn, trouble or question in hand, which spoke of tasks that have changed."""
    conflict = old.trouble if old.trouble and old.trouble.kind == "conflict" else None
    return replace(old, turn=None, trouble=conflict, question=None, audited=False, job=None)


def _reopen_final(run: RunState) -> None:
    final = run.progress[FINAL]
    fresh = Progress(FINAL, repairs=final.repairs)
    run.progress[FINAL] = fresh if final.outcome == "done" else _looking_again(final)


def _resumed(run: RunState, event: Entry) -> None:
    run.settings, run.ignored = event["settings"], event["ignored"]
    run.unattended, run.halt = event["unattended"], None
    # In place, what has finished cannot be told from what a failed phase left in the same files.
    run.partial = event["partial"] and not run.in_place
    for phase_id, progress in run.progress.items():
        progress.active = False
        if progress.question and progress.question.kind == "upload":
            progress.question = None  # It is asked again if the run still goes to workers.
        if phase_id in event["skip"] and progress.outcome != "done":
            progress.outcome, progress.question = "skipped", None
        elif progress.outcome == "failed" and (phase_id == FINAL or not run.partial):
            progress.tier += not progress.blameless
            progress.outcome, progress.reason, progress.reopened = None, "", True
            progress.spent = Counter()
            if not progress.turn:
                progress.trouble = None  # Look again first: a person may have fixed it.
        # An edit reopens a phase too. A run for coverage takes advice from the start.
        if event["hint"] and (progress.reopened or run.climb) and not progress.outcome:
            progress.remarks.append(event["hint"])


def _halted(run: RunState, event: Entry) -> None:
    run.halt = run.halt or (event["code"], event["message"])


def _replayed(run: RunState, event: Entry) -> None:
    run.base, run.tip, run.delivering = event["base"], event["tip"], False
    run.start = run.start if run.deliveries else run.base
    run.settled_edits = None
    _reopen_final(run)


def _unblocked(run: RunState, event: Entry) -> None:
    if not run.blocked or event["was"] != {"base": run.base, "tip": run.tip}:
        return  # A driver came first.
    run.resolutions.append(Resolution(None, event["paths"], event["saved"]))
    run.halt, run.head, run.seen = None, event["head"], event["seen"]
    if "tip" in event:
        _replayed(run, event)
        return
    run.settled_edits = SettledEdits(event["seen"], event["files"], event["checkpoint"])
    _reopen_final(run)
    final = run.progress[FINAL]  # Which checks it, and commits it through the user's hooks.
    final.base, final.chosen = run.tip, event["paths"]
    _move(final, event)


def _merged_by_hand(run: RunState, event: Entry) -> None:
    run.deliveries.append((run.base, run.tip))
    run.base = run.tip = event["tip"]
    run.start, run.head, run.branch = event["start"], event["head"], event["branch"]
    run.settled_edits = None
    _reopen_final(run)


def _delivered(run: RunState, event: Entry) -> None:
    run.deliveries.append((run.base, run.tip))
    run.delivered = all(run.finished(phase_id) for phase_id in run.phases)
    run.base, run.top, run.delivering = run.tip, run.tip, False
    run.settled_edits = None


def _ended(run: RunState, event: Entry) -> None:
    run.ending = event["type"]


def _kept(run: RunState, event: Entry) -> None:
    run.kept_on, run.delivering = (event["branch"], event["commit"]), False
    run.kept_from = run.head if run.head and run.here and not run.commit else run.start


def _documented(run: RunState, event: Entry) -> None:
    run.top = event["commit"]


def _delivering(run: RunState, event: Entry) -> None:
    run.delivering = True


def _claimed(run: RunState, progress: Progress, event: Entry) -> None:
    progress.active = True


def _released(run: RunState, progress: Progress, event: Entry) -> None:
    progress.active = False


def _entered(run: RunState, progress: Progress, event: Entry) -> None:
    progress.worktree, progress.editable = event["worktree"], progress.turn is not None
    progress.weak |= set(event["weak"])
    progress.probed, progress.job = True, None
    if not progress.checkpoint:
        _move(progress, event)


def _left(run: RunState, progress: Progress, event: Entry) -> None:
    progress.worktree, progress.editable = None, False


def _move(progress: Progress, event: Entry) -> None:
    progress.checkpoint, progress.tree = event["checkpoint"], event["tree"]
    progress.base, progress.commit = event.get("base", progress.base), None


def _turn(run: RunState, progress: Progress, event: Entry) -> None:
    if not progress.turn:  # Giving an interrupted turn again costs nothing.
        progress.turn = Turn(event["kind"], tuple(event["tasks"]), event["spends"])
        progress.repairs += event["kind"] == "repair"
        progress.spent.update([event["spends"]] if event["spends"] else [])
    progress.model, progress.editable, progress.reopened = event["model"], True, False
    progress.turns += 1


def _saved(run: RunState, progress: Progress, event: Entry) -> None:
    _move(progress, event)
    progress.audited, progress.undone = False, event.get("undone", "")


def _turn_ended(run: RunState, progress: Progress, event: Entry) -> None:
    _saved(run, progress, event)
    if progress.turn and progress.turn.kind == "work":
        progress.worked.update(progress.turn.tasks)
    progress.turn, progress.trouble, progress.editable = None, None, False
    progress.reports += [event["report"]] if event["report"] else []
    if climb := run.climb:
        climb.judged, climb.dropped = False, ""
        climb.turns += not climb.stopped
        climb.idle += 1


def _baseline(run: RunState, progress: Progress, event: Entry) -> None:
    assert run.climb
    run.climb.before = Score(*event["score"])


def _put_back(run: RunState, progress: Progress, event: Entry) -> None:
    assert run.climb
    _move(progress, event)
    run.climb.dropped = event["files"]


def _measured(run: RunState, progress: Progress, event: Entry) -> None:
    climb, score = run.climb, Score(*event["score"])
    assert climb
    climb.judged = True
    if climb.stopped and climb.reached and not replace(climb, best=score).reached:
        climb.stopped = "it was, but not on the tree that passed the final checks"
    for passed in (run.passed, progress.passed):  # Going back to an earlier tree measures it anew.
        passed -= {result for result in passed if result[0] == climb.command}
    if climb.stopped or climb.rises(score):
        climb.best, climb.best_commit, climb.gaps = score, event["commit"], event["gaps"]
        climb.idle = 0


def _settled(run: RunState, progress: Progress, event: Entry) -> None:
    climb = run.climb
    assert climb
    climb.stopped, climb.in_vain = event["why"], climb.best in (None, climb.before)
    if progress.trouble:
        climb.problem, climb.output = progress.trouble.summary, progress.trouble.output
    _move(progress, event)
    (task,) = run.phase(event["phase"]).tasks
    progress.trouble, progress.worked, progress.cleared = None, {task.id}, {task.id}
    run.passed.add((climb.command, event["tree"]))
    if climb.in_vain:
        progress.outcome, progress.active = "skipped", False


def _checked(run: RunState, progress: Progress, event: Entry) -> None:
    result = (event["command"], event["tree"])
    progress.cleared.add(event["task"])
    if event["result"] == "handed_back":
        run.handed_back[event["command"]] = None
        run.unrun.add(event["command"])
    if event["result"] == "known":
        run.known_failures[result] = event.get("doubt", "")
    elif event["result"] == "passed" and event["clean"]:
        run.passed.add(result)
    if event["phase"] != FINAL:
        run.passed_beside[event["command"]] = event.get("strays", "")
    progress.passed.add(result)


def _trouble(run: RunState, progress: Progress, event: Entry) -> None:
    progress.trouble = Trouble(**event["trouble"])


def _audited(run: RunState, progress: Progress, event: Entry) -> None:
    progress.audited, progress.conflicts = True, []


def _took_in(run: RunState, progress: Progress, event: Entry) -> None:
    progress.before_taking_in = str(progress.base), str(progress.checkpoint)
    _move(progress, event)
    progress.conflicts = event["conflicts"]
    progress.trouble = event["trouble"] and Trouble(**event["trouble"])


def _resolved(run: RunState, progress: Progress, event: Entry) -> None:
    if not progress.stuck_in_conflict or event["was"] != {"checkpoint": progress.checkpoint}:
        return  # A driver came first.
    run.resolutions.append(Resolution(event["phase"], event["paths"], event["saved"]))
    _move(progress, event)
    progress.chosen, progress.conflicts = progress.chosen + event["paths"], []
    progress.outcome, progress.reason, progress.turn, progress.trouble = None, "", None, None
    progress.audited = progress.editable = False  # Its worktree still has the markers.


def _committed(run: RunState, progress: Progress, event: Entry) -> None:
    _move(progress, event)
    progress.commit = event["checkpoint"]


def _merged(run: RunState, progress: Progress, event: Entry) -> None:
    progress.changed, run.tip = event["tip"] != run.tip, event["tip"]
    if event["phase"] != FINAL:
        _reopen_final(run)
    progress.outcome, progress.active, progress.worktree = "done", False, None


def _failed(run: RunState, progress: Progress, event: Entry) -> None:
    progress.outcome, progress.reason = "failed", event["reason"]
    progress.blameless = event["blameless"]
    progress.active, progress.editable = False, True


def _asked(run: RunState, progress: Progress, event: Entry) -> None:
    progress.question = Question(**event["question"])
    progress.active, progress.editable = False, True


def _answered(run: RunState, progress: Progress, event: Entry) -> None:
    question = progress.question
    if question is None or event.get("question", question.text) != question.text:
        return  # Someone else answered first.
    progress.question = None
    yes, message = event["yes"], event["message"]
    if question.kind in ("command", "upload") and yes:
        run.permitted.append(question.text)
    if question.kind == "manual" and yes:
        progress.worked.add(str(question.task))
    if question.kind == "upload":
        if not yes:
            progress.outcome, progress.blameless = "failed", True
            progress.reason = "Your files stay here. Unset temporal_address to work here too."
    elif question.task is None or (yes and message):
        said = f"{'Approved' if yes else 'Rejected'}. {message}".strip()
        progress.remarks.append(f"Asked: {question.text}\nAnswer: {said}")
    elif question.kind == "manual" and message:
        summary = f"A person tried task {question.task} and rejected the result"
        progress.trouble = Trouble("rejected", "rejected", summary, message, question.task)
    elif not yes:
        progress.outcome, progress.blameless = "failed", True
        progress.reason = f"A person rejected this: {question.text}"


def _sent(run: RunState, progress: Progress, event: Entry) -> None:
    progress.job, progress.worker = event["job"], ""
    run.jobs.append(event["job"])
    run.cluster = Cluster(*event["cluster"])


def _placed(run: RunState, progress: Progress, event: Entry) -> None:
    progress.worker = event["worker"]


def _returned(run: RunState, event: Entry) -> None:
    """A worker's own lines, which count all together or not at all."""
    run.jobs.remove(event["job"])
    if phase_id := run.phase_of(event["job"]):
        for told in event["events"]:
            apply([run], told)
        progress = run.progress[phase_id]
        progress.job, progress.worker = None, event["worker"]
        _left(run, progress, event)


def _unshipped(run: RunState, event: Entry) -> None:
    run.cluster = None


def _refusals(run: RunState, event: Entry) -> None:
    run.handed_back |= dict.fromkeys(event["handed_back"])
    run.denied |= dict.fromkeys(event["denied"])


_RUN_EVENTS: dict[str, Callable[[RunState, Entry], None]] = {
    "approved": _approved,
    "resumed": _resumed,
    "halted": _halted,
    "worktree": lambda run, event: run.worktrees.append(event["path"]),
    "refusals": _refusals,
    "returned": _returned,
    "unshipped": _unshipped,
    "noticed": lambda run, event: run.notices.update(event["notices"]),
    "replayed": _replayed,
    "merged_by_hand": _merged_by_hand,
    "unblocked": _unblocked,
    "kept": _kept,
    "delivering": _delivering,
    "delivered": _delivered,
    "documented": _documented,
    "closed": _ended,
    "abandoned": _ended,
}
_PHASE_EVENTS: dict[str, Callable[[RunState, Progress, Entry], None]] = {
    "claimed": _claimed,
    "released": _released,
    "sent": _sent,
    "placed": _placed,
    "entered": _entered,
    "left": _left,
    "turn": _turn,
    "saved": _saved,
    "turn_ended": _turn_ended,
    "checked": _checked,
    "baseline": _baseline,
    "put_back": _put_back,
    "measured": _measured,
    "settled": _settled,
    "trouble": _trouble,
    "audited": _audited,
    "took_in": _took_in,
    "resolved": _resolved,
    "committed": _committed,
    "merged": _merged,
    "failed": _failed,
    "asked": _asked,
    "answered": _answered,
}
