"""One `flowplan dev`: start the servers, wait for the app, open it, and end it all together."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from flowplan.debug import addresses, presence
from flowplan.debug.browser import Browser
from flowplan.debug.collector import Collector
from flowplan.debug.events import Event
from flowplan.debug.servers import Server
from flowplan.project.errors import FlowError
from flowplan.project.layout import Project
from flowplan.recipes.jobs import Job
from flowplan.shell import orphans

_TICK = 0.1
_PATIENCE = 15  # Seconds, before saying what is being waited for.


@dataclass
class Dev:
    project: Project
    jobs: list[Job]
    url: str = ""
    browser: Browser | None = None
    lacking: str = ""  # Why there is no browser, unless none was wanted.
    asked_to_stop: bool = False  # For a signal's handler to set, which must take no lock.
    stop: threading.Event = field(default_factory=threading.Event)
    servers: list[Server] = field(default_factory=list)

    def run(self, show: Callable[[Event], None]) -> None:
        """Until it is asked to stop, the browser is closed or the servers end. Raises a failure."""
        collector = Collector(self.project, show)
        for number, job in enumerate(self.jobs, 1):
            name = f"server-{number}" if self.jobs[1:] else "server"
            self.servers.append(Server(job, name, collector, self.stop))
        commands = [collector.scrubber.scrub(job.command) for job in self.jobs]
        with presence.claimed(self.project), ThreadPoolExecutor(1) as pool:
            presence.tell(self.project, commands=commands, lacking=self.lacking)
            for server, command in zip(self.servers, commands, strict=True):
                collector.note(f"Starting {server.name}: {command}")
                server.start()
            if self.lacking:
                collector.note(f"Only the servers are recorded. {self.lacking}", "warning")
            visit = pool.submit(self._visit, collector)
            try:
                while not (self.asked_to_stop or self._servers_ended()):
                    time.sleep(_TICK)
                    collector.write()
                    if visit.done() and (self.browser or visit.exception()):
                        break
            finally:
                self.stop.set()
                for server in self.servers:
                    server.join()
                wait([visit], 5)
                orphans.end_all()
            failures = [server.failure for server in self.servers] + [visit.exception()]
            failure = None if self.asked_to_stop else next(filter(None, failures), None)
            said = str(failure).partition("\n")[0] if isinstance(failure, FlowError) else "Stopped."
            collector.note(said, "error" if failure else "info")
            collector.write(everything=True)
        if failure:
            raise failure

    def _servers_ended(self) -> bool:
        """One that ends well, such as `docker compose up -d`, leaves the rest running."""
        if any(server.failure for server in self.servers):
            return True
        goes_on = self.url and self.browser  # The app may be served by something else.
        return not any(server.is_alive() for server in self.servers) and not goes_on

    def _visit(self, collector: Collector) -> None:
        began, reminded = time.monotonic(), False
        while not (url := next(filter(addresses.answers, self._candidates()), "")):
            if not reminded and time.monotonic() > began + _PATIENCE:
                reminded = True
                awaited = self.url or "a server to print the app's address. Give it with --url"
                collector.note(f"Still waiting for {awaited}.", "warning")
            if self.stop.wait(2 * _TICK):
                return
        collector.scrubber.learn_sent(url)
        collector.note(f"The app is at {url}")
        presence.tell(self.project, url=collector.scrubber.scrub(url))
        if self.browser:
            from flowplan.debug.tabs import browse

            browse(self.browser, url, collector, self.stop)

    def _candidates(self) -> list[str]:
        """Best first. A back end is often up before the front end, so that is given a moment."""
        if self.url:
            return [self.url]
        heard = [
            (address.rank, order, since, address.url)
            for order, server in enumerate(self.servers)
            for address, since in server.addresses.copy().items()
        ]
        silent = any(server.is_alive() and not server.addresses for server in self.servers)
        return [
            url
            for rank, _, since, url in sorted(heard)
            if rank == addresses.FRONT_END
            or time.monotonic() - since > (5 if silent or rank == addresses.MENTIONED else 1)
        ]
