"""The cost report: tokens and spend, filtered and added up."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import Any

from flowplan.activity import usage
from flowplan.activity.cost_charges import Charge, charges
from flowplan.project.errors import BadInput
from flowplan.project.layout import Project

Row = dict[str, Any]

_COLUMNS: dict[str, Callable[[Charge], str | None]] = {
    "month": lambda charge: _day(charge)[:7],
    "day": lambda charge: _day(charge),
    "project": lambda charge: charge.project,
    "session": lambda charge: charge.session,
    "feature": lambda charge: charge.work and charge.work.feature,
    "stage": lambda charge: charge.work and charge.work.stage,
    "phase": lambda charge: (charge.work and charge.work.phase) or None,
    "model": lambda charge: charge.message.model,
}
# Phase 1 of one feature is not phase 1 of another.
_WITHIN = {"phase": ("feature", "stage")}


def report(
    here: Callable[[], Project],
    *,
    by: Sequence[str] = (),
    everywhere: bool = False,
    since: str = "",
    until: str = "",
    feature: str = "",
    session: str = "",
) -> Row:
    """`here` is asked only if the report is of one project."""
    default = "phase" if feature else "project" if everywhere else "day"
    asked = " ".join(by).lower().replace(",", " ").split() or [default]
    everywhere = everywhere or "project" in asked
    columns = _columns(asked, everywhere)
    first, last = _date(since, "--since"), _date(until, "--until")
    if first and last and first > last:
        raise BadInput(f"--since {first} is after --until {last}. Swap them.")
    project = None if everywhere else here()
    chosen = [
        charge
        for charge in charges(project)
        if (not first or _day(charge) >= first)
        and (not last or _day(charge) <= last)
        and (not feature or (charge.work and charge.work.feature == feature))
        and charge.session.startswith(session)
    ]
    unpriced = {
        charge.message.model + " (fast)" * (charge.message.speed == "fast")
        for charge in chosen
        if charge.usd is None
    }
    return {
        "project": project and str(project.root),
        "since": first,
        "until": last,
        "feature": feature or None,
        "session": session or None,
        "by": columns,
        "rows": _rows(chosen, columns),
        "total": _sum(chosen),
        "unpriced_models": sorted(unpriced),
    }


def _columns(asked: list[str], everywhere: bool) -> list[str]:
    if unknown := [name for name in asked if name not in _COLUMNS]:
        raise BadInput(f"Cannot group by {unknown[0]!r}. Choose from {', '.join(_COLUMNS)}.")
    wanted = {*asked, *(outer for name in asked for outer in _WITHIN.get(name, ()))}
    if everywhere and wanted & {"feature", "session"}:
        wanted.add("project")
    return [name for name in _COLUMNS if name in wanted]


def _date(text: str, option: str) -> str | None:
    if not (text := text.strip().lower()):
        return None
    try:
        # The last day, "1d", is today.
        if days := re.fullmatch(r"([1-9]\d*)d", {"today": "1d", "yesterday": "2d"}.get(text, text)):
            return str(date.today() - timedelta(int(days[1]) - 1))
        return str(date.fromisoformat(text))
    except (ValueError, OverflowError):
        raise BadInput(
            f"{option} {text!r} is not a date. Write 2026-03-31, today, yesterday or 7d."
        ) from None


def _day(charge: Charge) -> str:
    return str(date.fromtimestamp(charge.message.at))


def _rows(chosen: Iterable[Charge], columns: list[str]) -> list[Row]:
    """In order of time if there is a date or a stage among the columns, else the dearest first."""
    groups = defaultdict(list)
    readers = [_COLUMNS[name] for name in columns]
    for charge in chosen:
        groups[tuple([read(charge) for read in readers])].append(charge)
    rows: list[Row] = [
        dict(zip(columns, key, strict=True)) | _sum(group) for key, group in groups.items()
    ]
    rows.sort(key=lambda row: -(row["usd"] or 0))
    if "stage" in columns:
        _order_as_worked(rows)
    rows.sort(key=lambda row: row.get("day") or row.get("month") or "")
    return rows


def _order_as_worked(rows: list[Row]) -> None:
    """Features and their stages as they began. Phases may begin together, so they go by number."""
    began: dict[tuple[str | None, ...], int] = {}

    def place(row: Row) -> tuple[object, ...]:
        path = row.get("project"), row.get("feature"), row["stage"]
        order = [began.setdefault(path[:depth], len(began)) for depth in (1, 2, 3)]
        phase = row.get("phase") or ""
        number = [int(part) for part in re.findall(r"\d+", phase)]
        return row["stage"] is None, order, bool(phase), not number, number, phase

    rows.sort(key=lambda row: datetime.fromisoformat(row["first"]))
    rows.sort(key=place)


def _sum(group: list[Charge]) -> Row:
    """`usd` is of the requests that have a price, and None if none of them has."""
    tokens = usage.add_up(charge.message.tokens for charge in group)
    priced = [charge.usd for charge in group if charge.usd is not None]
    times = [charge.message.at for charge in group]
    return {
        "requests": len(group),
        **{f"{kind}_tokens": count for kind, count in tokens._asdict().items()},
        "total_tokens": tokens.total,
        "usd": round(sum(priced, 0.0), 8) if priced or not group else None,
        "unpriced_requests": len(group) - len(priced),
        "first": _local(min(times)) if times else None,
        "last": _local(max(times)) if times else None,
    }


def _local(at: float) -> str:
    return datetime.fromtimestamp(at).astimezone().isoformat(timespec="milliseconds")
