"""The map, arranged for the eye: capabilities by area, modules as boxes, and their neighbours."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from flowplan.git.shown import Shown
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.inventory import inventory
from flowplan.knowledge.languages import language_of
from flowplan.knowledge.manifests import folder_of
from flowplan.knowledge.map_mermaid import boxes
from flowplan.knowledge.map_report import Report
from flowplan.knowledge.modules import Module
from flowplan.project.layout import Project

_FEW, _SMALLEST_AREA = 8, 3
_MOST_BOXES = 20
_SLIGHT = 0.02  # Of a box's imports. Drawing fewer would string a large project into one chain.
# Names that say where code is kept, and not what it does.
_PLAIN = re.compile(
    r"[_+(\[].*|index|main|mod|lib|src|app|cmd|urls|views?|routes?|routers?|pages?"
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
    """Without the files that a browser may not see. The inventory lists no links."""
    files = inventory(project, deck=False)
    read = {path for path in files if language_of(path) or not path.startswith("flow/")}
    hidden = read - Shown(project).only(read, past=True)
    return CodeMap(project, {path: file for path, file in files.items() if path not in hidden})


def areas(found: list[Report]) -> list[Area]:
    """Capabilities of one kind, the largest area first. Those that belong to none come last."""
    kind = found[0]["kind"]
    if kind == "feature":
        return [Area("", "", sorted(found, key=lambda one: one["detail"], reverse=True))]
    if len(found) <= _FEW:
        return [Area("", "", found)]
    groups: dict[str, list[Report]] = defaultdict(list)
    # A name that only running the code would tell says least.
    for one in sorted(found, key=lambda one: one["name"].startswith(("{", "$"))):
        groups[one["detail" if kind == "api" else "path"]].append(one)
    # An area that is too small joins its folder's.
    for depth in range(max(place.count("/") for place in groups), -1, -1):
        for place in [one for one in groups if one and one.count("/") == depth]:
            if len(groups[place]) < _SMALLEST_AREA:
                groups[folder_of(place)] += groups.pop(place)
    named = [
        Area((place if kind == "api" else _title(place, held)) or "Others", place, held)
        for place, held in groups.items()
    ]
    return sorted(named, key=lambda area: (not area.place, -len(area.members)))


def _title(place: str, held: list[Report]) -> str:
    names = (place.rpartition(".")[0] if place == held[0]["path"] else place).split("/")
    name = next((one for one in reversed(names) if not _PLAIN.fullmatch(one)), names[-1])
    spaced = re.sub(r"[_.-]+|(?<=[a-z])(?=[A-Z])", " ", name).strip()
    return spaced.upper() if spaced in ("api", "cli") else spaced[:1].upper() + spaced[1:]


def sketch(rows: list[Report]) -> Sketch:
    """The most connected boxes, and the imports between them. A cycle loses its weakest."""
    homes, weights, busy = boxes(rows, _MOST_BOXES)
    if len(busy) > _MOST_BOXES:
        homes, weights, busy = boxes(rows, _MOST_BOXES * 2)
    kept: dict[str, list[Report]] = {name: [] for name, _ in busy.most_common(_MOST_BOXES)}
    for row in rows:
        kept.get(homes[row["name"]], []).append(row)
    reaches = {name: {name} for name in kept}
    arrows, sent = [], Counter(source for source, _ in weights.elements())
    for (source, target), count in weights.most_common():
        wanted = source in kept and target in kept and count >= sent[source] * _SLIGHT
        if wanted and source not in reaches[target]:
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
