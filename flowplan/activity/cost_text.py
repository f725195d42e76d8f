"""The cost report as a table."""

from pathlib import Path

from flowplan.activity.cost import Row
from flowplan.activity.transcripts import config_folder

COUNTS = {
    "requests": "Requests",
    "input_tokens": "Input",
    "output_tokens": "Output",
    "cache_write_tokens": "Cache write",
    "cache_read_tokens": "Cache read",
}
LIST_PRICES = "These are list prices, also on a subscription."
UNSEEN = (
    "Not counted: compaction and other side requests, the `command` provider,\n"
    "ACP agents that report no cost, and transcripts that Claude Code has cleaned up."
)


def cost_text(report: Row) -> str:
    scope = [_short(report["project"]) if report["project"] else "all projects"]
    scope += [
        f"{key} {report[key]}" for key in ("feature", "session", "since", "until") if report[key]
    ]
    if not report["rows"]:
        where = _short(str(config_folder() / "projects"))
        return f"No usage for {', '.join(scope)} in the transcripts in {where}.\n{UNSEEN}"
    notes = [f"{LIST_PRICES}\n{UNSEEN}"]
    if count := report["total"]["unpriced_requests"]:
        notes.insert(
            0,
            f"Unpriced: {', '.join(report['unpriced_models'])}. The cost leaves out {count:,} "
            f"request{'s' * (count != 1)}.\nUpgrading genai-prices may bring the price.",
        )
    return "\n\n".join([f"Tokens and spend for {', '.join(scope)}", _table(report), *notes])


def _table(report: Row) -> str:
    columns = report["by"]
    lines = [
        [*(name.title() for name in columns), *COUNTS.values(), "Cost"],
        *([*(label(row, name) for name in columns), *figures(row)] for row in report["rows"]),
        ["Total", *[""] * (len(columns) - 1), *figures(report["total"])],
    ]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if at < len(columns) else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        for line in lines
    )


def label(row: Row, column: str) -> str:
    match column, row[column]:
        case "feature", None:
            return "(no feature)"
        case _, None:
            return "-"
        case "project", path:
            return _short(path)
        case "session", session:
            return f"{session[:8]}  {row['first'][:16].replace('T', ' ')}"
    return str(row[column])


def figures(row: Row) -> list[str]:
    if (usd := row["usd"]) is None:
        cost = "unpriced"
    else:
        cost = "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"
        cost += " + unpriced" * bool(row["unpriced_requests"])
    return [*(f"{row[key]:,}" for key in COUNTS), cost]


def _short(path: str) -> str:
    home = Path.home()
    return str("~" / Path(path).relative_to(home)) if Path(path).is_relative_to(home) else path
