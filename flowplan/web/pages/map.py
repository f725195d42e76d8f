"""The map: what the project does, how it is built, and one module."""

from collections import Counter
from functools import partial
from urllib.parse import quote

from starlette.responses import JSONResponse, Response

from flowplan.git.shown import Shown
from flowplan.knowledge import atlas, parsed
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.manifests import within
from flowplan.knowledge.map_report import Report, report_on
from flowplan.knowledge.map_text import TITLES, by_kind
from flowplan.knowledge.module_notes import Notebook, has_notes
from flowplan.project.errors import NotFound
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker
from flowplan.project.wording import counted
from flowplan.web import graphs, linking, notes
from flowplan.web.routing import Section, Visit

section = Section()

_AT_A_GLANCE, _MOST_AREAS, _ROWS = 7, 12, 200


@section.page("/map")
def map_(visit: Visit) -> Response:
    code = atlas.shown_map(visit.project)
    progress = parsed.advance(visit.project, code.files, 0)
    if not progress.ready and "read" not in visit.query:
        return visit.show("map/reading.html", progress=progress)
    if "module" in visit.query:
        return _module(visit, code, visit.query["module"])
    scope = visit.query.get("in", "")
    if scope and not any(within(path, scope) for path in code.files):
        raise NotFound("That folder is not on the map. Open the whole map instead.")
    if visit.query.get("view") == "structure":
        return _structure(visit, report_on(code, scope, structure=True), code)
    return _capabilities(visit, report_on(code, scope))


@section.page("/map/progress")
def read_on(visit: Visit) -> Response:
    """The page asks until all is read, so nothing runs on once it is closed."""
    files = atlas.shown_map(visit.project).files
    return JSONResponse(parsed.advance(visit.project, files, 1)._asdict())


def prepare(project: Project) -> None:
    """What the first view would spend its time on, unless the code has yet to be read."""
    code = atlas.shown_map(project)
    if parsed.advance(project, code.files, 0).ready:
        report_on(code, "")


def _capabilities(visit: Visit, report: Report) -> Response:
    kinds = {kind: atlas.areas(found) for kind, found in by_kind(report).items()}
    values = {"report": report, "titles": TITLES, "address": linking.address}
    show = partial(visit.show, mask=Masker(visit.project).mask, **values)
    if not (kind := visit.query.get("kind")):
        return show("map/does.html", kinds=kinds, glance=_AT_A_GLANCE, most=_MOST_AREAS)
    areas = [one for one in kinds.get(kind, ()) if visit.query.get("area", one.place) == one.place]
    if not areas:
        raise NotFound("The map has nothing of that kind now. Open the whole map instead.")
    title = areas[0].title if "area" in visit.query else ""
    rows = [one for area in areas for one in area.members]
    return show("map/area.html", kind=kind, title=title, **_paged(visit, rows))


def _structure(visit: Visit, report: Report, code: CodeMap) -> Response:
    rows = report.get("modules") or report["files"]
    sketch, states = atlas.sketch(rows), _states(code)
    shared = atlas.common_folder(list(sketch.boxes))

    def node(name: str, held: list[Report]) -> graphs.Node:
        label = "(root)" if name == "." else name.removeprefix(shared)
        if "modules" not in report:
            detail = counted(len(held[0]["definitions"]) if held else 0, "definition")
            return graphs.Node(name, label, detail, link=linking.address(name))
        detail, link = counted(sum(len(row["files"]) for row in held), "file"), "module="
        if [row["name"] for row in held] != [name]:
            detail, link = f"{counted(len(held), 'module')}, {detail}", "view=structure&in="
        stale = any(states.get(row["name"]) == "stale" for row in held)
        return graphs.Node(name, label, detail, "drifted" * stale, f"/map?{link}{quote(name)}")

    nodes = [node(*box) for box in sketch.boxes.items()]
    return visit.show(
        "map/structure.html",
        report=report,
        drawing=graphs.layout(nodes, sketch.arrows, down=True),
        left_out=sketch.left_out,
        users=Counter(name for row in rows for name in row["imports"]),
        largest=max((len(row.get("files", ())) for row in rows), default=0),
        states=states,
        **_paged(visit, rows),
    )


def _module(visit: Visit, code: CodeMap, name: str) -> Response:
    if not (module := code.modules.get(name)):
        raise NotFound("The map has no such module. Pick one from its structure.")
    needs, users = atlas.neighbours(code, module)
    own = set(module.files)
    files = [
        {"path": path, "defined": code.definitions(path), "users": len(code.importers(path))}
        for path in module.files
    ]
    return visit.show(
        "map/module.html",
        module=module,
        needs=needs.most_common(),
        users=users.most_common(),
        offers=[one for one in report_on(code)["capabilities"] if one["path"] in own],
        note=notes.about(Shown(visit.project, documents=True), name),
        address=linking.address,
        mask=Masker(visit.project).mask,
        **_paged(visit, files),
    )


def _states(code: CodeMap) -> dict[str, str]:
    if not has_notes(code.project):
        return {}
    notebook = Notebook(code.project)  # A note's hash covers hidden files too.
    return {name: notebook.state(name) for name in notebook.written}


def _paged(visit: Visit, rows: list[Report]) -> Report:
    shown, page, more = visit.paged(rows, _ROWS)
    return {"rows": shown, "total": len(rows), "page": page, "more": more}
