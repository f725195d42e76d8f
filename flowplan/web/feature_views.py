"""What the Features pages and the Inbox both show of a feature."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from flowplan.executor.state import FINAL
from flowplan.executor.summary import rows_of
from flowplan.ladder import asks, glance, status, workers
from flowplan.ladder.glance import Glance
from flowplan.ladder.proofs import Standing
from flowplan.project.errors import Exit, FlowError, NotFound
from flowplan.project.secrets import mask
from flowplan.shell.history import History, Record
from flowplan.web import feature_actions, graphs, launching
from flowplan.web.markdown import markdown

_CANCELLED = 128  # And above: the codes of a command that a signal ended.
_CHECK = re.compile(
    r"^ *(`{3,}|~{3,}).*?^ *\1|`[^`\n]*`|<verify>(?P<command>.{1,5000}?)</verify>",
    re.M | re.S | re.I,
)
_FIELD = re.compile(r"(?<=\S)\r?\n(?=\*\*[\w ]+(?:\*\*:|:\*\*))")
_MARKED = re.compile(r'<a href="#verify">(<code>.*?</code>)</a>')


def situation(one: Standing) -> dict[str, Any]:
    """How it stands, what it asks, and what can be done about it."""
    line = glance.at(one) or _ended(one)
    launched = History(one.project).find(1, source=launching.SOURCE, feature=one.feature)
    # Between a click and the command's first trace, the same buttons must not be offered again.
    starting = any(record.status == "running" for record in launched) and not line.driven
    waiting, note, command = [], None, None
    try:
        note = status.note(one)
        if not starting and (line.needs_person or line.state == "cancelled"):
            waiting = [] if one.plan_fault else asks.asks(one)
        if not (starting or line.driven or waiting or one.plan_fault) and line.in_flight:
            command = feature_actions.next_command(one)
    except FlowError as error:
        note = mask(str(error), one.project)
    title = mask(line.title or (one.run.state.plan.title if one.run.history else ""), one.project)
    heading = title if one.is_for_board and title else one.feature  # `card.ID` names nothing.
    return {
        "line": line._replace(state="running", says="Starting") if starting else line,
        "asks": [(ask, phase_graph(ask.facts.get("phases", ()))) for ask in waiting],
        "heading": heading,
        "title": title if title != heading else "",
        "note": note,
        "failed": [
            mask(f"{row['title'] or row['id']}: {row['reason']}", one.project)
            for row in (rows_of(one.run, one.run.state) if one.run.unfinished else ())
            if row["status"] == "failed"
        ],
        "command": command,
        "workers_at_work": workers.are_at_work(one.run),
        "failure": launched and _failure(one, line, launched[0], asking=bool(waiting)),
    }


def _ended(one: Standing) -> Glance:
    """A run for the board has no line once it is over."""
    if not one.run.history:
        raise NotFound("There is no such feature. Features lists them all.")
    run = one.run.state
    delivered = run.ending == "closed"
    says = "Done" if delivered else str(run.ending).capitalize()
    return Glance(
        one.feature, "", "done", "done" if delivered else "abandoned", says, run.began, True
    )


def _failure(one: Standing, line: Glance, record: Record, asking: bool) -> dict[str, Any] | None:
    """Why the last command from here ended badly, unless the feature has moved on or says so."""
    if not 0 < (record.code or 0) < _CANCELLED or line.driven:
        return None
    told_by_the_run = one.run.unfinished and line.at > record.started and line.state != "stopped"
    if told_by_the_run or line.at > record.started + record.elapsed:
        return None
    if record.code == Exit.PAUSED and asking:
        return None
    last = History(one.project).output(record.id).strip().rpartition("\n\n")[2].splitlines()
    said = [text for text in last if not text.endswith(" ...")][-6:]  # Less the progress lines.
    return {"record": record, "reason": "\n".join(said)}


def phase_graph(phases: Sequence[dict[str, Any]], link: str = "") -> graphs.Graph | None:
    """`link` lacks only a phase's id."""
    nodes = []
    for phase in phases:
        key, state = phase["id"], phase.get("status") or phase["outcome"] or ""
        name = phase["title"] if key == FINAL else f"{key}. {phase['title']}"
        count = len(phase["tasks"])
        size = f"{count} {'check' if key == FINAL else 'task'}{'s' * (count != 1)}"
        detail = " · ".join(filter(None, [state, phase.get("model") or size]))
        nodes.append(
            graphs.Node(key, name, detail, state, link and f"{link}{quote(key)}#phase-{quote(key)}")
        )
    edges = [(before, phase["id"]) for phase in phases for before in phase["needs"]]
    return graphs.layout(nodes, edges) if len(nodes) > 1 else None


def document(text: str) -> Markup:
    """Markdown, with each <verify> set apart and each `**Field**:` on a line of its own."""

    def as_link(found: re.Match[str]) -> str:
        if not found["command"]:
            return found[0]
        command = "␤".join(line.strip() for line in found["command"].strip().splitlines())
        ticks = "`" * (1 + max(map(len, re.findall("`+", command)), default=0))
        return f" [{ticks} {command} {ticks}](#verify)"

    html = markdown(_FIELD.sub("  \n", _CHECK.sub(as_link, text)))
    return Markup(
        _MARKED.sub(lambda m: '<span class="verify">' + m[1].replace("␤", "\n") + "</span>", html)
    )
