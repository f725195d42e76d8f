"""Renews the claims of a card's run for as long as its Claude Code drives it.

Hooks cannot: none fires during an agent's long command, or while a dialog is open.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from flowplan.board import jobs
from flowplan.claude_code.session import Session
from flowplan.executor import ownership
from flowplan.executor.run import Run
from flowplan.project.layout import find_project

_POLL = 2


def keep(session: Session) -> None:
    session.data["keeper"] = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, session.project.root],
        cwd="/",
        env=os.environ | {"CLAUDE_PID": str(session.pid)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ).pid
    session.save()


def _renew_until_ended(root: Path) -> None:
    project = find_project(root)
    while True:
        time.sleep(_POLL)
        if (data := Session(project, "").data).get("keeper") != os.getpid():
            return
        job = jobs.Job(**data["job"])
        if not ownership.is_driven(Run(project, job.feature)):  # Claude Code was killed.
            return
        jobs.renew(project, job)


if __name__ == "__main__":
    _renew_until_ended(Path(sys.argv[1]))
