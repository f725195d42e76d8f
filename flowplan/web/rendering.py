"""HTML from `html/`, with every value escaped."""

import time
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from urllib.parse import quote

import jinja2

from flowplan.web.markdown import markdown


def render(template: str, values: Mapping[str, object]) -> str:
    return compiled(template).render(values)


def compiled(template: str) -> jinja2.Template:
    return _environment().get_template(template)


def templates() -> list[str]:
    return _environment().list_templates()


def ago(moment: float | str | datetime) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    then = moment.timestamp() if isinstance(moment, datetime) else moment
    minutes = int(time.time() - then) // 60
    if minutes >= 30 * 24 * 60:
        return time.strftime("%-d %b %Y", time.localtime(then))
    for size, unit in ((24 * 60, "d"), (60, "h"), (1, "min")):
        if minutes >= size:
            return f"{minutes // size} {unit} ago"
    return "just now"


def lasted(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes = int(seconds) // 60
    if minutes < 60:
        return f"{minutes} min {int(seconds) % 60} s"
    return f"{minutes // 60} h {minutes % 60} min"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("flowplan.web", "html"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "markdown": markdown,
        "ago": ago,
        "lasted": lasted,
        "usd": lambda amount: f"${amount:,.2f}",
        "segment": lambda text: quote(str(text), safe="", errors="surrogateescape"),
    }
    return environment
