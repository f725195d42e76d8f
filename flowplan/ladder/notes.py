"""What this clone remembers of a feature between stages, beside its documents and journal."""

from typing import Any

from flowplan.executor.run import Run
from flowplan.project.files import read_json, write_json

# request     what the user asked for; it also tells a repeated request from a new one
# chain       autopilot is carrying the feature
# writing     the assignment that is out with an agent, and `question` if that agent is blocked
# publishing  publishing has paused, on `paused_on`; `branches`, `risk` and `declined` hold what was
#             decided, and `sent`, `published`, `settled` and `own_pull` what was done


def read(run: Run) -> dict[str, Any]:
    return read_json(run.folder / "ladder.json")


def update(run: Run, **values: object) -> None:
    with run.lock("ladder"):
        write_json(run.folder / "ladder.json", read(run) | values)
