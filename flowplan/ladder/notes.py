"""What this clone remembers of a feature between stages, beside its documents and journal."""

from typing import Any

from flowplan.executor.run import Run
from flowplan.project.files import read_json, write_json

# request     what the user asked for, kept until a discovery holds it
# chain       autopilot is carrying the feature
# writing     the assignment that is out with an agent, and `question` if that agent is blocked
# publishing  publishing has paused; `branch`, `risk` and `published` hold what was decided and done


def read(run: Run) -> dict[str, Any]:
    return read_json(run.folder / "ladder.json")


def update(run: Run, **values: object) -> None:
    with run.lock("ladder"):
        write_json(run.folder / "ladder.json", read(run) | values)
