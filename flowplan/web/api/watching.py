"""Which topics other processes have changed.

The kernel reports on the few folders that hold state, so their size costs nothing while they are
still. Worktrees are not among them. What no folder shows, such as a killed process, is polled.
"""

import logging
import os
import re
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path

import watchfiles

from flowplan.activity import processes, transcripts
from flowplan.board import deck, deck_changes
from flowplan.executor import ownership
from flowplan.executor.run import Run
from flowplan.git.repo import Repo
from flowplan.project.errors import FlowError
from flowplan.project.layout import Project
from flowplan.shell.history import History

TOPICS = ("features", "board", "runs", "agents", "knowledge", "settings", "code", "debug")

_STEP_MS = 50  # Changes are reported once this long has passed without another.
_REST = 0.3  # Seconds between two reports, and between two polls.
_WORK = "features board agents"  # A feature is also a card, and its phases are in the agent tree.
# The first that fits a path decides. What reading writes (locks, caches) must fit none.
_FLOW = {
    r"STATE\.md": "",
    r"\.flowconfig|$": "settings knowledge features board",
    r"(discovery|plans|reviewed-code|archive)(/|$)|\.rounds\.jsonl": "features board knowledge",
    r"debug/": "debug knowledge",
    r"": "knowledge",
}
_STATE = {
    r"features/[^/]+/.": _WORK,
    r"history/(\d+\.log|history\.db)$": "runs",
    r"activity/(agents/|ledger)": "agents",
    r"(flowconfig|confirmed\.json)$": "settings features",
    r"debug/.": "debug",
}
_BOARD = {r"(outbox\.jsonl|link\.json)$": "board"}
_REFS = {r"flowplan/board$": "board", r"flowplan($|/board-)": "", r"": "code"}
_PASSING = re.compile(r"(\.lock|/lock|\.tmp)$")

_Batch = set[tuple[watchfiles.Change, str]]
_Changes = Generator[_Batch, None, None]
_log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, project: Project) -> None:
        self.stop = threading.Event()
        self._project, self._deck = project, project.root / deck.FOLDER
        git, stores = project.git_common, transcripts.config_folder().resolve() / "projects"
        own = (transcripts.store_name(folder) for folder in (project.checkout, git.parent))
        self._rules: list[tuple[Path, dict[str, str]]] = [
            (project.flow, _FLOW),
            (self._deck, {"": "board"}),
            (project.state, _STATE),
            (git / "flowplan" / "board", _BOARD),
            (git / "refs", _REFS),
            (git / "reftable", {"": "code board"}),
            (stores, {"|".join(own): "agents"}),
        ]
        self._head = Repo(project.checkout).git_path("HEAD")
        self._owners: list[Run] = []
        self._recording = False
        self._uprooted = False
        self._polled: dict[str, object] = {}
        self._early: _Batch = set()
        self._sizes: dict[str, int] = {}

    def changes(self) -> Iterator[set[str]]:
        """Blocks between them, until `stop` is set. The first is empty, and says it has begun."""
        missed = set[str]()
        while not self.stop.is_set():
            try:
                yield from self._follow(missed)
            except Exception as error:  # A folder went as it was read, or a name is not text.
                _log.debug("Watching afresh after: %s", error)
                missed = set(TOPICS)
                yield set()
                self.stop.wait(1)

    def _follow(self, missed: set[str]) -> Iterator[set[str]]:
        folders, self._polled = self._folders(), self._poll(set(TOPICS))
        files = self._watch(folders)
        try:
            deck_changes.tell(self._project, self._deck)
            yield missed
            due = time.monotonic() + _REST
            while not self.stop.is_set():
                topics = self._topics(files)
                if topics or time.monotonic() > due:
                    if (now := self._folders()) != folders or self._uprooted:
                        self._uprooted = False
                        # The new watch begins before the old one ends, so nothing falls between.
                        with closing(files) as old:
                            files = self._watch(now)
                            topics |= self._topics(old)
                        for folder, _ in folders ^ now:
                            topics |= self._held_in(folder)
                            self._tell_of_cards({str(folder)})
                        folders = now
                    before, self._polled = self._polled, self._poll(topics)
                    for named, value in self._polled.items():
                        topics.update(named.split() if value != before[named] else ())
                    due = time.monotonic() + _REST
                if topics:
                    yield topics
                    self.stop.wait(_REST)
        finally:
            files.close()

    def _folders(self) -> set[tuple[Path, int]]:
        """Those that exist. A switch of branch can put a new folder in an old one's place."""
        found = set()
        for folder, _ in self._rules:
            with suppress(OSError):
                found.add((folder, folder.stat().st_ino))
        return found

    def _watch(self, folders: set[tuple[Path, int]], polling: bool | None = None) -> _Changes:
        files = watchfiles.watch(
            *(folder for folder, _ in folders),
            watch_filter=None,
            debounce=2 * _STEP_MS,
            step=_STEP_MS,
            rust_timeout=1,
            yield_on_timeout=True,
            force_polling=polling,
            ignore_permission_denied=True,
        )
        try:
            self._early = next(files)  # Only now does it watch.
        except (OSError, RuntimeError) as error:
            if polling or isinstance(error, FileNotFoundError):
                raise
            return self._watch(folders, polling=True)  # The system's watches are used up.
        return files

    def _topics(self, files: _Changes) -> set[str]:
        changes, self._early = self._early | next(files), set()
        topics, paths = set[str](), {path for _, path in changes}
        # A watch ends with its folder, and a new folder there may be given the same inode.
        self._uprooted |= any(str(folder) in paths for folder, _ in self._rules)
        self._tell_of_cards(paths)
        for path in filter(self._is_news, paths):
            # A new folder may have been filled before it came to be watched.
            is_new = (watchfiles.Change.added, path) in changes
            topics.update(self._held_in(Path(path)) if is_new else self._named_by(path))
        return topics

    def _tell_of_cards(self, paths: set[str]) -> None:
        top = f"{self._deck}/"
        deck_changes.tell(self._project, *(path for path in paths if f"{path}/".startswith(top)))

    def _is_news(self, path: str) -> bool:
        """A silent command's log is touched every second, as a sign of life."""
        if not path.endswith(".log"):
            return True
        before = self._sizes.pop(path, -1)
        with suppress(OSError):
            self._sizes[path] = os.path.getsize(path)
        return self._sizes.get(path) != before

    def _named_by(self, path: str) -> Iterator[str]:
        for folder, rules in () if _PASSING.search(path) else self._rules:
            if f"{path}/".startswith(top := f"{folder}/"):
                below = path[len(top) :]
                fits = (topics for form, topics in rules.items() if re.match(form, below))
                yield from next(fits, "").split()

    def _held_in(self, folder: Path) -> set[str]:
        """Of a folder that has come or gone."""
        paths = [str(folder)]
        paths += [f"{inner}/{name}" for inner, _, names in os.walk(folder) for name in names]
        return {topic for path in paths for topic in self._named_by(path)}

    def _poll(self, changed: set[str]) -> dict[str, object]:
        project = self._project
        if "features" in changed:
            owned = project.state.glob("features/*/owner.json")
            self._owners = [Run(project, path.parent.name) for path in owned]
        if self._recording or "runs" in changed:
            with suppress(FlowError):  # Looking ends the records whose process has died.
                self._recording = bool(History(project).find(1, status="running"))
        return {
            "code": _stamp(self._head),
            "code board": _stamp(project.git_common / "packed-refs"),
            "agents": processes.running(),
            _WORK: [run.feature for run in self._owners if ownership.is_driven(run)],
        }


def _stamp(path: Path) -> object:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_mtime_ns
    return None
