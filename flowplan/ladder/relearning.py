"""`learn_auto`: after a run, learning again the notes that have drifted."""

from pathlib import Path

from flowplan.executor import closing
from flowplan.executor.run import Run
from flowplan.git import checkout
from flowplan.git.repo import literal
from flowplan.knowledge import note_prompt
from flowplan.knowledge.module_notes import has_notes, note_path
from flowplan.knowledge.modules import Module
from flowplan.ladder import chain, notes
from flowplan.ladder.driver import Screen
from flowplan.ladder.sweep import Sweep, Unseen
from flowplan.project.setting_keys import AGENT_KEYS
from flowplan.project.settings import load_settings
from flowplan.project.surprises import explained

MOST = 8  # After one run. More than that is a sweep, whose cost the user should see first.


def after_run(run: Run, screen: Screen | None = None) -> str:
    """Returns what to tell the user. The run is delivered, so nothing here may fail it."""
    try:
        return _relearn(run, screen or Unseen()) if _is_due(run) else ""
    except Exception as error:
        return f"The module notes were not learned again: {explained(error)}"


def _is_due(run: Run) -> bool:
    """Once for each run, and only while the checkout is where that run left it."""
    if not (run.history and has_notes(run.project) and load_settings(run.project).learn_auto):
        return False
    state = run.state
    if state.ending != "closed" or not state.here or notes.read(run).get("learned") == state.id:
        return False
    notes.update(run, learned=state.id)
    return run.repo.branch() == state.branch


def _relearn(run: Run, screen: Screen) -> str:
    project, sweep = run.project, Sweep(run.project)
    stale = [module for module in sweep.due if module.name in sweep.notebook.written]
    if not stale:
        return ""
    changed = set(run.state.notices.get("files", []))
    stale.sort(key=lambda module: changed.isdisjoint(_in_checkout(run, module)))
    sweep.due = stale[:MOST]
    if budget := sweep.settings.budget_usd:  # Half of what is left: the review is still to come.
        while sweep.due and note_prompt.estimate(sweep.due)[1] > (budget - run.spent) / 2:
            sweep.due.pop()
    told = []
    if sweep.due:
        chain.require_confirmed(project, False, AGENT_KEYS)
        dirty = set(checkout.uncommitted(run.repo))
        sweep.learn(screen, run)
        _commit(run, [module for module in sweep.due if module.name in sweep.learned], dirty)
    if sweep.learned:
        told.append(f"Learned again: {', '.join(sorted(sweep.learned))}.")
    if left := len(stale) - len(sweep.learned):
        told.append(
            f"{left} module note{' is' if left == 1 else 's are'} stale: "
            "`flowplan learn --sweep` learns them again."
        )
    return "\n".join([*told, *list(sweep.failed.values())[:1], *sweep.stray_lines()])


def _in_checkout(run: Run, module: Module) -> list[str]:
    """Its note and its files, as git names them."""
    return [str(run.project.prefix / path) for path in (note_path(module.name), *module.files)]


def _commit(run: Run, learned: list[Module], dirty: set[str]) -> None:
    """Notes follow committed code, but never take along or describe what the user has not."""
    state = run.state
    paths = [_in_checkout(run, module) for module in learned]
    clean = [Path(note) for note, *files in paths if dirty.isdisjoint([note, *files])]
    if clean and state.commit and load_settings(run.project).share != "local":
        with run.checkout_lock():
            # On top of the user's own commit, it would have that published with the feature.
            if run.repo.resolve("HEAD") == state.top and not checkout.under_way(run.repo):
                message = f"docs: update the module notes\n\nFlowplan: {run.feature}"
                closing.commit_here(run, literal(clean), message)
