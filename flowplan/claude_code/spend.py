"""What conversations have cost, from their transcripts. Hooks are told nothing of that.

The prices are loaded where they are used, since that takes longer than the rest of a hook.
"""

from pathlib import Path

from flowplan.claude_code.typed import Flags
from flowplan.executor.run import Run
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings


def record(run: Run, transcript: str, offset: int = 0) -> None:
    """Count a conversation against the run's budget, if there is one."""
    if load_settings(run.project).budget_usd is None:
        return
    from flowplan.activity import prices, transcripts, usage

    rows = transcripts.Reader(Path(transcript), offset).rows(usage.MARK)
    for key, message in usage.messages(rows).items():
        run.spend(prices.price(message) or 0, key)


def told(project: Project, text: str) -> str:
    """The answer to `/flow cost`, given what was typed after that."""
    from flowplan.activity.cost import report
    from flowplan.activity.cost_text import cost_text

    filters = "since", "until", "feature", "session"
    flags = Flags("flow", switches="all", values=" ".join(["by", *filters])).read(text)
    given = {name: "".join(getattr(flags, name)[-1:]) for name in filters}
    by = [*flags.by, *(word for word in flags.words if word != "by")]
    return cost_text(report(lambda: project, by=by, everywhere=flags.all, **given))
