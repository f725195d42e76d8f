"""Gathers every kind of capability."""

from collections.abc import Callable

from flowplan.knowledge.capabilities.model import Capability, Names
from flowplan.knowledge.codemap import CodeMap

KINDS = ("feature", "command", "page", "route", "api")


def capabilities(code: CodeMap, counts: Callable[[str], bool], view: str) -> list[Capability]:
    """`view` names the choice of files that count."""
    rows = code.remembered("capabilities", view, lambda: _in_the_code(code, counts))
    found = [Capability._make([*row[:-1], tuple(row[-1])]) for row in rows]
    if code.project.record_file.exists():
        from flowplan.knowledge.capabilities.delivered import delivered

        found += delivered(code)
    return sorted(dict.fromkeys(found), key=_order)


def _in_the_code(code: CodeMap, counts: Callable[[str], bool]) -> list[Capability]:
    """From the files that count. A test that mounts a router must not rename its routes."""
    from flowplan.knowledge.capabilities.api import public_api
    from flowplan.knowledge.capabilities.mounting import declared
    from flowplan.knowledge.capabilities.pages import pages
    from flowplan.knowledge.capabilities.programs import programs

    names = Names(code)
    signs = {path: found for path, found in code.parsed.signs().items() if counts(path)}
    started = [one for one in programs(names, signs) if counts(one.start[0])]
    found = [one.capability() for one in started]
    taken = {one.name for one in started}
    found += (one for one in declared(names, signs, started) if one.name not in taken)
    found += (one for one in pages(names) if counts(one.path))
    found += public_api(names, signs, counts)
    return found


def _order(one: Capability) -> tuple[int, str]:
    """Routes by their paths, and a module's names as it gives them."""
    key = {"api": one.detail, "route": one.name.split(" ", 1)[-1]}.get(one.kind, one.name)
    return KINDS.index(one.kind), key
