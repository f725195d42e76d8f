"""A run's idle worktrees. Making and removing one is slow, so it is done while agents work."""

import contextlib
import queue
import threading
from collections.abc import Callable

from flowplan.executor import rules
from flowplan.executor.run import Run
from flowplan.executor.workplace import Workplace
from flowplan.executor.worktree import Worktree
from flowplan.project.errors import FlowError


class Spares:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._idle: queue.SimpleQueue[Workplace] = queue.SimpleQueue()
        self._coming: queue.SimpleQueue[threading.Thread] = queue.SimpleQueue()
        self._chore: threading.Thread | None = None
        self._can_make = True

    def put(self, place: Workplace) -> None:
        self._idle.put(place)

    def take(self) -> Workplace:
        with contextlib.suppress(queue.Empty):
            if self._idle.empty():
                self._coming.get_nowait().join()  # One that is half made is the sooner.
            return self._idle.get_nowait()
        return Worktree.create(self.run)

    def tend(self) -> None:
        """Start making or removing one, if the phases still to come call for that."""
        if self._chore and self._chore.is_alive():
            return
        with self.run.reading:
            least, most = rules.spares_wanted(self.run.state)
        with contextlib.suppress(queue.Empty):
            if self._idle.qsize() < least and self._can_make:
                self._coming = queue.SimpleQueue()
                self._coming.put(self._start(self._make))
            elif self._idle.qsize() > most and isinstance(old := self._idle.get_nowait(), Worktree):
                self._start(old.remove)

    def settle(self) -> None:
        if self._chore:
            self._chore.join()

    def _start(self, chore: Callable[[], None]) -> threading.Thread:
        def attempt() -> None:
            try:
                chore()
            except (FlowError, OSError):  # The phase that needs one will meet it, and say so.
                self._can_make = False

        self._chore = threading.Thread(target=attempt, name="spares", daemon=True)
        self._chore.start()
        return self._chore

    def _make(self) -> None:
        place = Worktree.create(self.run)
        place.enter(self.run.state.tip)
        self.put(place)
