"""The map, arranged for the eye: capabilities by area, modules as boxes, and their neighbours."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from flowplan.git.shown import Shown
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.inventory import inventory
from flowplan.knowledge.languages import language_of
from flowplan.knowledge.map_mermaid import boxes
from flowplan.knowledge.map_report import Report
from flowplan.knowledge.map_text import by_place
from flowplan.knowledge.modules import Module
from flowplan.project.layout import Project

_FEW, _MOST_AREAS = 6, 24
_MOST_BOXES = 20
# Names that say where code is kept, and not what it does.
_PLAIN = re.compile(
    r"[_+(\[].*|index|main|mod|lib|src|app|cli|cmd|api|urls|views?|routes?|routers?|pages?"
    r"|commands?|management|controllers?|handlers?|internal"
)


class Area(NamedTuple):
    title: str
    place: str
    members: list[Report]


class Sketch(NamedTuple):
    boxes: dict[str, list[Report]]  # The rows that each stands for.
    arrows: list[tuple[str, str]]
    left_out: int  # Boxes.


def shown_map(project: Project) -> CodeMap:
    """Without the source files that a browser may not see. The inventory lists no links."""
    files = inventory(project)
    source = {path for path in files if language_of(path)}
    hidden = source - Shown(project).only(source, past=True)
    return CodeMap(project, {path: file for path, file in files.items() if path not in hidden})


def areas(found: list[Report]) -> list[Area]:
    """Capabilities of one kind, the largest area first. Those that stand alone share the last."""
    if found[0]["kind"] == "feature":
        return [Area("", "", sorted(found, key=lambda one: one["detail"], reverse=True))]
    groups = by_place(found, _MOST_AREAS)
    if len(found) <= _FEW and len(groups) > 1:
        return [Area("", "", found)]
    alone = [held[0] for held in groups.values() if len(held) == 1]
    if len(alone) < 2:
        alone = []
    named = [
        Area(place if found[0]["kind"] == "api" else _title(place, held), place, held)
        for place, held in groups.items()
        if len(held) > 1 or not alone
    ]
    rest = [Area("Others" if named else "", "", alone)] if alone else []
    return sorted(named, key=lambda area: -len(area.members)) + rest


def _title(place: str, held: list[Report]) -> str:
    names = (place.rpartition(".")[0] if place == held[0]["path"] else place).split("/")
    name = next((one for one in reversed(names) if not _PLAIN.fullmatch(one)), names[-1])
    spaced = re.sub(r"[_.-]+|(?<=[a-z])(?=[A-Z])", " ", name).strip()
    return spaced[:1].upper() + spaced[1:]


def sketch(rows: list[Report]) -> Sketch:
    """The most connected boxes, and the imports between them. A cycle loses its weakest."""
    homes, weights, busy = boxes(rows, _MOST_BOXES)
    if len(busy) > _MOST_BOXES:
        homes, weights, busy = boxes(rows, _MOST_BOXES * 2)
    kept: dict[str, list[Report]] = {name: [] for name, _ in busy.most_common(_MOST_BOXES)}
    for row in rows:
        kept.get(homes[row["name"]], []).append(row)
    reaches = {name: {name} for name in kept}
    arrows = []
    for (source, target), _ in weights.most_common():
        if source in kept and target in kept and source not in reaches[target]:
            arrows.append((source, target))
            for reached in reaches.values():
                reached |= reaches[target] if source in reached else set()
    return Sketch(dict(sorted(kept.items())), arrows, len(busy) - len(kept))


def neighbours(code: CodeMap, module: Module) -> tuple[Counter[str], Counter[str]]:
    """The modules that it imports and those that import it, each with a count of imports."""
    home: dict[str, str] = defaultdict(lambda: module.name)
    home |= {path: one.name for one in code.modules.values() for path in one.files}
    needs, users = (
        Counter(home[one] for path in module.files for one in linked(path))
        for linked in (code.imports, code.importers)
    )
    del needs[module.name], users[module.name]
    return needs, users


def common_folder(names: list[str]) -> str:
    """What nearly all of the names begin with, which a drawing need not repeat."""
    found = Counter(name[: at.end()] for name in names for at in re.finditer("/", name))
    return max((start for start, n in found.items() if n > len(names) * 0.6), key=len, default="")
