"""Long work runs as the same `flowplan` command that a user would type, on record."""

import shlex
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future

from flowplan.executor.ownership import refuse_agents
from flowplan.project.layout import Project
from flowplan.shell.recording import Caller, recording
from flowplan.shell.runner import run_command

SOURCE = "web"


def launch(project: Project, words: Sequence[str], *, label: str = "", feature: str = "") -> int:
    """The record's id. Put users' text after `--`, or join it to its option with `=`.

    The command ends with the workbench, as it would with its terminal, and is as resumable.
    """
    refuse_agents(project, "start work from the workbench")
    caller = Caller(SOURCE, client="", session="", feature=feature)
    typed = shlex.join(["flowplan", *words])
    command = "exec " + shlex.join([sys.executable, "-P", "-m", "flowplan", *words])
    begun: Future[int] = Future()

    def work() -> None:
        try:
            with recording(project, caller, label, typed, project.root) as log:
                begun.set_result(log.id)
                log.code = run_command(log, command, project.root, {}).code
        except Exception as error:  # Once there is a record, it tells of the failure.
            if not begun.done():
                begun.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return begun.result()
