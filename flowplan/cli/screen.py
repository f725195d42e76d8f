"""The terminal, as the ladder sees it: live progress, and a person to ask."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from flowplan.agents.turn import Person
from flowplan.cli.output import printable, warn
from flowplan.executor import rules
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL, Turn

if TYPE_CHECKING:  # Only a terminal needs rich.
    from rich.console import RenderableType
    from rich.live import Live
    from rich.spinner import Spinner

_COLOURS = {"done": "green", "failed": "red", "waiting": "yellow", "running": "cyan"}
_ROWS = 20


class Terminal:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._asking = threading.Lock()
        self._live: Live | None = None

    @property
    def person(self) -> Person | None:
        return self if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else None

    def say(self, text: str) -> None:
        stream = sys.stderr if self._as_json else sys.stdout
        print(printable(text).rstrip() + "\n", file=stream, flush=True)

    def confirm(self, question: str) -> bool:
        return self._read(f"{question} [y/N] ").lower() in ("y", "yes")

    def ask(self, question: str, options: list[str]) -> str:
        listed = "".join(f"\n  {number}. {option}" for number, option in enumerate(options, 1))
        said = self._read(f"{question}{listed}\n> ")
        return (
            options[int(said) - 1] if said.isdecimal() and 0 < int(said) <= len(options) else said
        )

    def _read(self, prompt: str) -> str:
        with self._asking:
            if live := self._live:
                live.stop()
            print(printable(prompt), end="", file=sys.stderr, flush=True)
            said = sys.stdin.readline().strip()
            print(file=sys.stderr)
            if live:
                live.start()
        return said

    @contextmanager
    def progress(self, title: str, run: Run | None) -> Iterator[Callable[[str, str], None]]:
        view = _View(title, run)
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live
            from rich.spinner import Spinner

            console, table = Console(stderr=True), partial(view.table, Spinner("dots"))
            try:
                with Live(console=console, get_renderable=table, transient=True) as self._live:
                    yield view.activity.__setitem__
            finally:
                self._live = None
            return
        ended = threading.Event()
        (logger := threading.Thread(target=view.log_until, args=(ended,), daemon=True)).start()
        try:
            yield view.activity.__setitem__
        finally:
            ended.set()
            logger.join()  # Or its last line could follow the summary.


class _View:
    def __init__(self, title: str, run: Run | None) -> None:
        self.title = title
        self.run = run
        self.activity: dict[str, str] = {}
        self.began = time.monotonic()

    def _rows(self, with_tools: bool = False) -> list[tuple[str, str, str]]:
        """Each phase's status, name, and what it is doing."""
        if not self.run:
            return []
        with self.run.reading:
            state, rows = self.run.state, []
            for key, status in rules.statuses(state, alive=True).items():
                name = "Final checks" if key == FINAL else state.phases[key].heading
                doing = self._doing(key, with_tools).strip() if status == "running" else ""
                rows.append((status, printable(name), printable(doing)))
        return rows

    def _doing(self, key: str, with_tools: bool) -> str:
        assert self.run
        progress = self.run.state.progress[key]
        if where := progress.whereabouts:
            return f"{where} {self.activity.get(key, '') if with_tools else ''}"
        if not progress.worktree:
            return "setting up"
        match self.run.next_for(key):
            case Turn(kind, tasks):
                tool = self.activity.get(key, "") if with_tools else ""
                return f"{kind} on {' '.join(tasks)} ({progress.model or 'default model'}) {tool}"
            case rules.Check(command=command):
                return f"check: {command.splitlines()[0]}"
        return "merging"

    def table(self, spinner: "Spinner") -> "RenderableType":
        from rich.table import Table
        from rich.text import Text

        minutes, seconds = divmod(int(time.monotonic() - self.began), 60)
        heading = f"{self.title}  {minutes}:{seconds:02}  {self.activity.get('', '')}"
        spinner.update(text=Text(printable(heading), no_wrap=True))
        table = Table.grid()
        table.add_row(spinner)
        rows = self._rows(with_tools=True)
        if len(rows) > _ROWS:
            rows = sorted(rows, key=lambda row: row[0] in ("done", "pending"))[:_ROWS]
        for status, name, doing in rows:
            parts = [
                (f"  {status:8}", _COLOURS.get(status, "dim")),
                (name, ""),
                (f"  {doing}", "dim"),
            ]
            table.add_row(Text.assemble(*parts, no_wrap=True, overflow="ellipsis"))
        return table

    def log_until(self, ended: threading.Event) -> None:
        """With no terminal to redraw, a line for each change."""
        warn(f"{self.title} ...")
        last: dict[str, str] = {}
        while not ended.wait(0.5):
            for status, name, doing in self._rows():
                if status != "pending" and last.get(name) != (now := doing or status):
                    last[name] = now
                    warn(f"  {name}: {now}")
