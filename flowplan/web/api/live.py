"""Fills the feed for as long as the server runs."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

from starlette.applications import Starlette

from flowplan.project.layout import Project
from flowplan.web import warming
from flowplan.web.api.feed import Feed
from flowplan.web.api.reporting import Runs, States
from flowplan.web.api.watching import Watcher

_log = logging.getLogger(__name__)


class _Reporter:
    """Looks again after a change of its topics. Each has a task, so a slow one delays no other."""

    def __init__(self, begin: Callable[[], Runs | States], *topics: str) -> None:
        self._topics = set(topics)
        self._due = asyncio.Event()
        self._ready = asyncio.Event()  # It knows how things stood.
        self._wanted = False
        self._begin = begin
        self._changed: set[str] = set()

    async def start(self) -> None:
        if not self._wanted:
            self._wanted = True
            self._due.set()
        await self._ready.wait()

    def hear(self, topics: set[str]) -> None:
        if self._wanted and topics & self._topics:
            self._changed |= topics
            self._due.set()

    async def report(self, feed: Feed) -> None:
        source = None
        while await self._due.wait():
            self._due.clear()
            changed, self._changed = self._changed, set()
            try:
                if source is None:
                    source = await asyncio.to_thread(self._begin)
                else:
                    for event in await asyncio.to_thread(list, source.events(changed)):
                        feed.publish(*event)
            except Exception as error:  # Broken settings, say. The next change may mend them.
                _log.debug("Cannot report: %s", error)
            self._ready.set()


class Live:
    def __init__(self, project: Project) -> None:
        self.feed = Feed()
        self.watcher = Watcher(project)
        self.watching = asyncio.Event()
        self.runs = _Reporter(lambda: Runs(project), "runs")
        # It reads every card, so it begins with the first client that asks for `state:change`.
        self.states = _Reporter(lambda: States(project), "board", "features", "runs")

    def changed(self, topics: set[str]) -> None:
        self.watching.set()
        if topics:
            self.feed.publish("change", {"topics": sorted(topics)})
        self.runs.hear(topics)
        self.states.hear(topics)


@asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[None]:
    live = app.state.live = Live(app.state.project)
    loop = asyncio.get_running_loop()

    def watch() -> None:
        for topics in live.watcher.changes():
            if topics & {"board", "features"}:  # Once for all the pages that are about to ask.
                warming.board(app.state.project)
            loop.call_soon_threadsafe(live.changed, topics)

    tasks = [asyncio.create_task(one.report(live.feed)) for one in (live.runs, live.states)]
    with ThreadPoolExecutor(1, "watcher") as thread:
        try:
            thread.submit(watch)
            await live.watching.wait()
            await live.runs.start()
            yield
        finally:
            live.watcher.stop.set()
            for task in tasks:
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task
