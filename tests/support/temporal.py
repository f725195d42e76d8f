"""A real Temporal server on loopback, and real workers in clones of a sandbox.

with Temporal(folder) as server, Farm(box, server.address) as farm:
    farm.hire("a", "b")
    box.run("execute-plan", "--yes")

A worker's agent shares the sandbox's `$OUTSIDE`, and finds its worker's name in `$WORKER`.
"""

import asyncio
import shutil
import socket
import subprocess

from flowplan.project.layout import find_project
from flowplan.project.settings import change_settings
from tests.support.sandbox import FLOWPLAN, PATIENCE, Sandbox, wait_until


def program():
    return shutil.which("temporal")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Temporal:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        command = [
            *(program(), "server", "start-dev", "--headless", "--ip", "127.0.0.1"),
            *("--port", str(self.port), "--db-filename", self.folder / "temporal.db"),
            *("--dynamic-config-value", "frontend.enableServerVersionCheck=false"),
        ]
        env = {"HOME": str(self.folder), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        log = self.folder / "temporal.log"
        with log.open("w") as said:
            self.process = subprocess.Popen(command, env=env, stdout=said, stderr=said)
        _wait_for_words(self.process, log, self.address.partition(":")[2] + "\n")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def history(self, job):
        found = self._ask(job, lambda handle: handle.fetch_history())
        return b"".join(event.SerializeToString() for event in found.events)

    def last_heartbeat(self, job):
        pending = self._ask(job, lambda handle: handle.describe()).raw_description
        return b"".join(one.SerializeToString() for one in pending.pending_activities)

    def has_finished(self, job):
        return self._ask(job, lambda handle: handle.describe()).close_time is not None

    def _ask(self, job, question):
        from temporalio.client import Client

        async def ask():
            return await question((await Client.connect(self.address)).get_workflow_handle(job))

        return asyncio.run(ask())


class Farm:
    """Gives `box` a remote and the server's address. `inside` is a monorepo's project folder."""

    def __init__(self, box, address, inside=""):
        self.box, self.address, self.inside = box, address, inside
        self.remote = box.root.parent / f"{box.root.parent.name}.git"  # Which names the queue.
        self.clones, self.workers, self.started = {}, {}, []
        box.git("init", "-q", "--bare", self.remote)
        box.git("remote", "add", "origin", self.remote)
        box.git("push", "-q", "origin", "main")
        self._point(box)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            with process:
                process.kill()

    def _point(self, box):
        project = find_project(box.root / self.inside)
        change_settings(project, [f"temporal_address={self.address}"], [], False, local=True)

    def clone(self, name):
        if name not in self.clones:
            clone = self.clones[name] = Sandbox(self.remote.parent, name, first_commit=False)
            clone.git("remote", "add", "origin", self.remote.as_uri())
            clone.git("fetch", "-q", "--depth=1", "origin")
            (clone.root / "README.md").unlink()
            clone.git("checkout", "-q", "main")
            clone.env |= {"OUTSIDE": self.box.env["OUTSIDE"], "WORKER": name}
            self._point(clone)
        return self.clones[name]

    def hire(self, *names, slots=1):
        for name in names:
            clone = self.clone(name)
            with self._log(name).open("w") as said:
                self.workers[name] = subprocess.Popen(
                    [FLOWPLAN, "worker", "--name", name, "--slots", str(slots)],
                    cwd=clone.root / self.inside,
                    env=clone.env,
                    stdin=subprocess.DEVNULL,
                    stdout=said,
                    stderr=said,
                )
            self.started.append(self.workers[name])
        for name in names:
            _wait_for_words(self.workers[name], self._log(name), "is taking phases")

    def dismiss(self, name):
        """Stop a worker as a service manager would. Returns all that it said."""
        self.workers[name].terminate()
        assert self.workers[name].wait(PATIENCE) == 0, self._log(name).read_text()
        return self._log(name).read_text()

    def start(self, *args):
        """flowplan in the sandbox. It ends with the farm, at the latest."""
        self.started.append(process := self.box.start(*args))
        return process

    def refs(self):
        """On the remote, besides its branch."""
        listed = self.box.git("for-each-ref", "--format=%(refname)", cwd=self.remote)
        return [ref for ref in listed.split() if ref != "refs/heads/main"]

    def ever_pushed(self):
        """Every object on the remote, whether or not a ref still leads to it."""
        command = ["git", "cat-file", "--batch", "--batch-all-objects"]
        return self.box.shell(command, self.remote, errors="replace").stdout

    def _log(self, name):
        return self.clones[name].outside / "worker.log"


def _wait_for_words(process, log, words):
    wait_until(lambda: words in log.read_text() or process.poll() is not None)
    assert process.poll() is None, log.read_text()
