"""The lasting note of what agents with no transcript said that their turns cost."""

import time

from flowplan.activity.ledger import Work
from flowplan.project import journal
from flowplan.project.layout import Project

FORMAT = 1
_FILE = "activity/reported.jsonl"


def note(project: Project, work: Work, session: str, model: str, usd: float) -> None:
    entry = {"v": FORMAT, "at": time.time(), "session": session, "model": model, "usd": usd}
    journal.append(project.state / _FILE, entry | work._asdict())


def turns(project: Project) -> list[journal.Entry]:
    entries, _ = journal.read_from(project.state / _FILE)
    for entry in entries:
        journal.require_known(entry, FORMAT, project.state / _FILE)
    return entries
