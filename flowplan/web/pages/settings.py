"""Settings, changed as `flowplan config` changes them."""

from starlette.responses import Response

from flowplan.ladder.configuring import configure
from flowplan.project import setting_rows
from flowplan.project.errors import BadInput
from flowplan.project.secrets import MASK
from flowplan.project.settings import load_settings
from flowplan.web.routing import Done, Section, Visit

section = Section()


@section.page("/settings")
def settings(visit: Visit) -> Response:
    groups, warnings = setting_rows.groups(visit.project), load_settings(visit.project).warnings
    return visit.show("settings/all.html", groups=groups, warnings=warnings)


@section.action("/settings/{key}")
def change(visit: Visit) -> Done:
    key, value = visit.path["key"], visit.field("value")
    # A field starts empty where its value holds a secret, so neither of these may be saved.
    if not value.strip() or MASK in value:
        raise BadInput(f"Type the whole value of {key}, or unset it. Nothing was changed.")
    return _configured(visit, f"Saved {key}.", [f"{key}={value}"], [])


@section.action("/settings/{key}/unset")
def unset(visit: Visit) -> Done:
    return _configured(visit, f"Unset {visit.path['key']}.", [], [visit.path["key"]])


def _configured(visit: Visit, said: str, assignments: list[str], unset: list[str]) -> Done:
    if (scope := visit.field("scope")) not in ("shared", "local"):
        raise BadInput("Say whom it is for: scope is shared or local.")
    now, _ = configure(visit.project, assignments, unset, False, scope == "local")
    return Done(" ".join([said, *now.warnings]))
