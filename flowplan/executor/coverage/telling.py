"""What the agent and the user are told of a run that raises coverage."""

import re
from typing import Any

from flowplan.executor.coverage.climb import Climb
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL
from flowplan.project.secrets import mask
from flowplan.project.templates import render
from flowplan.shell.runner import CUT, tail


def prompt(run: Run, climb: Climb, phase_id: str, *, with_brief: bool) -> str:
    state = run.state
    return render(
        "coverage/turn",
        c=climb,
        with_brief=with_brief,
        final=phase_id == FINAL,
        progress=state.progress[phase_id],
        trouble=state.progress[phase_id].trouble,
        subfolder=str(run.project.prefix).removeprefix("."),
        lint=state.command("lint"),
        base=state.base[:12],
    )


def figures(run: Run, climb: Climb) -> dict[str, Any]:
    said = run.state.progress["1"].reports
    scores = {"before": climb.before, "after": climb.best}
    return {
        "target": climb.target,
        "paths": climb.paths,
        "command": mask(climb.command, run.project),
        **{name: s and s._asdict() | {"percent": s.percent} for name, s in scores.items()},
        "reached": climb.reached,
        "turns": climb.turns,
        "stopped": climb.stopped or None,
        "problem": mask(climb.problem, run.project) or None,
        "output": tail(mask(climb.output, run.project), 1500),
        "nothing_to_deliver": climb.in_vain,
        "agent_said": mask(_from_a_sentence("".join(said[-1:])), run.project),
        "least_covered": climb.gaps,
    }


def _from_a_sentence(report: str) -> str:
    """A long reply is kept without its start, and so begins in the middle of something."""
    if not report.startswith(CUT):
        return report
    return re.split(r"[.!?]\s+|\n+", report.removeprefix(CUT), maxsplit=1)[-1]
