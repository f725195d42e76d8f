"""Learning the project: an agent drafts a note for each module, and flowplan files it."""

import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from flowplan.documents import features
from flowplan.executor import ownership
from flowplan.executor.run import Run
from flowplan.git import trees
from flowplan.knowledge import module_notes, note_prompt, note_text
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.module_notes import Notebook, note_path
from flowplan.knowledge.modules import Module
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.driver import OTHER_WRITES, Driver, Screen
from flowplan.project.errors import Conflict, Exit, FlowError, NotFound, Paused
from flowplan.project.files import read_text
from flowplan.project.layout import Project
from flowplan.project.setting_keys import AGENT_KEYS
from flowplan.project.settings import load_settings
from flowplan.project.surprises import explained
from flowplan.project.templates import render
from flowplan.project.wording import few

STAGE = "module-note"
NAME = "learn.modules"  # No slug has a dot, so this is no feature's.
_FAILURES_IN_A_ROW = 3  # Then the fault is the agent's, and not that of one module.


class Unseen:
    """A screen for work that no one watches."""

    person = None

    def say(self, text: str) -> None:
        pass

    def progress(
        self, title: str, run: Run | None
    ) -> AbstractContextManager[Callable[[str, str], None]]:
        return nullcontext(lambda phase, activity: None)


def listing(project: Project) -> dict[str, Any]:
    notebook = Notebook(project)
    names = notebook.written | {name for name, one in notebook.modules.items() if not one.aside}
    rows = []
    for name in sorted(names):
        note, state = notebook.note(name), notebook.state(name)
        edited = bool(note.kept or note.struck)
        rows.append({"module": name, "path": note_path(name), "state": state, "edited": edited})
    return {"notes": rows, "due": sum(row["state"] in ("missing", "stale") for row in rows)}


def listing_text(report: dict[str, Any], *, slash: bool = False) -> str:
    return render("module_notes", report=report, prefix="/" if slash else "flowplan ")


def in_terminal(driver: Driver, names: Sequence[str], *, dry_run: bool = False) -> None:
    sweep, person = Sweep(driver.project, names), driver.screen.person
    driver.result |= sweep.report()
    driver.screen.say(sweep.offer())
    if dry_run or not sweep.due:
        return
    ownership.refuse_agents(driver.project, "start a sweep")
    if not (driver.yes or (person and person.confirm("Learn them?"))):
        raise Paused("Nothing was learned. To go ahead without being asked, add --yes.")
    driver.confirm_settings(AGENT_KEYS)
    sweep.learn(driver.screen)
    driver.result |= sweep.report()
    driver.screen.say(sweep.outcome())
    driver.code = sweep.code


class Sweep(Driver):
    """Making one writes nothing. It takes the missing and stale notes, so a rerun carries on."""

    def __init__(self, project: Project, names: Sequence[str] = ()) -> None:
        super().__init__(project, Unseen())
        self.autopilot = True  # Agents put no questions to anyone.
        self.settings = load_settings(project)
        self.map = CodeMap(project)
        self.notebook = notebook = Notebook(project, self.map.files)
        wanted = {module.name: module for name in names for module in self._named(name)} or {
            name: module
            for name, module in notebook.modules.items()
            if not module.aside or name in notebook.written
        }
        self.due = [one for name, one in wanted.items() if notebook.state(name) != "current"]
        self.current = len(wanted) - len(self.due)
        self.learned: list[str] = []
        self.failed: dict[str, str] = {}
        self.strays: list[str] = []
        self._in_a_row = 0
        self._stopped = False
        self._prompting = threading.Lock()

    def _named(self, typed: str) -> list[Module]:
        """A module, the modules below a folder, or the one that holds a file."""
        root, known = self.project.root, self.notebook.modules
        places = [(base / typed.removeprefix("@")).resolve() for base in (Path.cwd(), root)]
        for name in (str(at.relative_to(root)) for at in places if at.is_relative_to(root)):
            below = [m for key, m in known.items() if key.startswith(f"{name}/") and not m.aside]
            if name in known:
                return [known[name]]
            inside = f"{name}/"
            holders = [
                module
                for module in known.values()
                if any(f"{path}/".startswith(inside) for path in module.files)
            ]
            if holders:
                return below or holders
        raise NotFound(
            f"{typed} is no module, or learn_ignore leaves it out. "
            "`flowplan learn --sweep --dry-run` lists those to learn."
        )

    def report(self) -> dict[str, Any]:
        tokens, usd = note_prompt.estimate(self.due)
        return {
            "modules": [module.name for module in self.due],
            "current": self.current,
            "gone": sorted(n for n in self.notebook.written if self.notebook.state(n) == "gone"),
            "estimate": {"model": note_prompt.MODEL, "tokens": tokens, "usd": round(usd, 4)},
            "learned": sorted(self.learned),
            "failed": self.failed,
            "checkout_changed": self.strays,
        }

    def offer(self) -> str:
        report = self.report()
        return render(
            "sweep",
            r=report,
            names=few(report["modules"], 40),
            gone=few([note_path(name) for name in report["gone"]], 10),
            settings=self.settings,
        )

    def outcome(self) -> str:
        count, left = len(self.learned), len(self.due) - len(self.learned)
        lines = [f"Wrote {count} note{'s' * (count != 1)} under {module_notes.FOLDER}/."]
        by_cause = {cause: name for name, cause in self.failed.items()}
        lines += [f"Not learned, {name}: {cause}" for cause, name in by_cause.items()]
        if left:
            lines.append(f"{left} left. `flowplan learn --sweep` carries on from here.")
        return "\n".join([*lines, *self.stray_lines()])

    def stray_lines(self) -> list[str]:
        return [f"{OTHER_WRITES} {few(self.strays, 10)}"] if self.strays else []

    def learn(self, screen: Screen, payer: Run | None = None) -> None:
        """With no feature to pay for it, each sweep has `budget_usd` to itself."""
        run = Run(self.project, NAME)
        self.require_provider(self.settings)
        if ownership.is_driven(run):
            raise Conflict("Another flowplan is learning the modules. Wait for it to finish.")
        with ownership.owning(run), screen.progress("Learning the modules", None) as show:
            (run.folder / "spend.jsonl").unlink(missing_ok=True)
            features.prepare_folder(self.project, self.settings.share)
            # Only the claude provider is sure to see every write.
            before = self.settings.provider != "claude" and trees.snapshot(run.repo)
            waiting: queue.SimpleQueue[Module] = queue.SimpleQueue()
            for module in self.due:
                waiting.put(module)
            # Daemons, so that Ctrl-C ends the process and the watcher ends the agents.
            threads = [
                threading.Thread(target=self._work, args=[waiting, payer or run, show], daemon=True)
                for _ in self.due[: self.settings.max_parallel]
            ]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
            if before:
                ours = {str(self.project.prefix / note_path(name)) for name in self.learned}
                changes = trees.changes(run.repo, before, trees.snapshot(run.repo))
                self.strays = [change.path for change in changes if change.path not in ours]

    def _work(
        self, waiting: "queue.SimpleQueue[Module]", payer: Run, show: Callable[[str, str], None]
    ) -> None:
        with suppress(queue.Empty):
            while not self._stopped and (module := waiting.get_nowait()):
                show("", f"{len(self.learned)} of {len(self.due)} done; {module.name}")
                try:
                    self._learn_one(module, payer)
                except Exception as caught:
                    error = explained(caught)
                    self.failed[module.name] = " ".join(str(error).split("\n"))
                    self._in_a_row += error.code != Exit.BAD_INPUT
                    self.code = max(self.code, error.code)
                    # Out of quota or signed out, the next module would fare no better.
                    own_fault = error.code in (Exit.FAILED, Exit.BAD_INPUT)
                    self._stopped |= not own_fault or self._in_a_row >= _FAILURES_IN_A_ROW
                else:
                    self.learned.append(module.name)
                    self._in_a_row = 0

    def _learn_one(self, module: Module, payer: Run) -> None:
        """The agent never touches the note itself, so it cannot lose what people wrote there."""
        draft = payer.scratch("notes", f"{features.slug_for(module.name)}_{module.hash[:8]}.md")
        draft.parent.mkdir(exist_ok=True)
        draft.unlink(missing_ok=True)
        output = self.project.show(draft)
        with self._prompting:  # The map is not made for threads.
            # Taken afresh: the user may have worked on while earlier modules were learned.
            module = Notebook(self.project).modules.get(module.name, module)
            old = module_notes.to_replace(self.project, module.name)
            prompt = note_prompt.prompt_for(self.map, module, old, output)
        facts = {"model": note_prompt.MODEL}
        try:
            self._converse(payer, Assignment(STAGE, payer.feature, output, prompt, facts, 0))
            if not note_text.points(text := read_text(draft)):
                raise FlowError("The agent's note says nothing.")
            module_notes.file_note(self.project, module, text)
        finally:
            draft.unlink(missing_ok=True)
