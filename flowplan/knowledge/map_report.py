"""The map's two views as data: what the project does, and how it is built."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flowplan.git.file_kinds import is_test
from flowplan.knowledge.capabilities.finding import capabilities
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.languages import language_of
from flowplan.knowledge.manifests import under, within
from flowplan.knowledge.modules import aside_folder
from flowplan.project.errors import NotFound
from flowplan.project.layout import Project

Report = dict[str, Any]


def report(
    project: Project, path: str = "", *, structure: bool = False, everything: bool = False
) -> Report:
    """A path is taken from the current folder or, if nothing is there, from the project's root."""
    code = CodeMap(project)
    return report_on(code, _scope(code, path), structure=structure, everything=everything)


def report_on(
    code: CodeMap, scope: str = "", *, structure: bool = False, everything: bool = False
) -> Report:
    project = code.project
    inside = [one for one in code.files if within(one, scope)] if scope else code.files
    languages = Counter(language_of(one) for one in inside if code.files[one].kind == "text")
    del languages[None]
    head = {
        "project": project.root.name,
        "path": scope,
        "languages": dict(languages.most_common()),
        "imports": sum(len(found) for one, found in code.edges.items() if within(one, scope)),
    }

    def counts(one: str) -> bool:
        """Tests and examples are left out unless they are what was asked for."""
        if everything or not (aside := aside_folder(one) or (is_test(one) and one)):
            return True
        return within(scope, aside) and within(one, scope)

    if structure or scope in code.files:
        head |= _structure(code, scope, counts)
    if not structure:
        found = capabilities(code, counts, f"{project.root.name} {everything} {scope}")
        found = [one for one in found if any(within(p, scope) for p in (one.path, *one.files))]
        head["capabilities"] = [one._asdict() for one in found]
    return head


def _scope(code: CodeMap, typed: str) -> str:
    if not typed:
        return ""
    root = code.project.root
    for base in (Path.cwd(), root):
        for name in (typed, typed.removeprefix("@")):
            scope = under("", os.path.relpath(os.path.realpath(base / name), root))
            if any(within(path, scope) for path in code.files):
                return scope
    raise NotFound(
        f"{typed} is not on the map. Name a file or folder here that git does not ignore."
    )


def _structure(code: CodeMap, scope: str, counts: Callable[[str], bool]) -> Report:
    """Modules or, where the scope lies within one, files."""
    home = {path: one.name for one in code.modules.values() for path in one.files}
    paths = [path for path in home if within(path, scope) and counts(path)]
    if scope in code.files or len({home[path] for path in paths}) < 2:
        paths = [scope] if scope in code.files else sorted(paths)
        files = [
            {
                "name": path,
                "definitions": [one._asdict() for one in code.definitions(path)],
                "imports": dict.fromkeys(code.imports(path), 1),
                "importers": code.importers(path),
            }
            for path in paths
        ]
        return {"files": files, "cycles": _cycles(files)}
    rows: dict[str, Report] = {}
    for path in paths:
        name = home[path]
        row = rows.setdefault(
            name, {"name": name, "files": [], "definitions": 0, "imports": Counter()}
        )
        row["files"].append(path)
        row["definitions"] += len(code.definitions(path))
        row["imports"].update(
            home[one] for one in code.imports(path) if home.get(one, name) != name
        )
    modules = [row | {"imports": dict(row["imports"].most_common())} for row in rows.values()]
    used = Counter(one for path in paths for one in code.imports(path) if within(one, scope))
    return {
        "modules": modules,
        "cycles": _cycles(modules),
        "most_imported": dict(used.most_common(10)),
    }


def _cycles(rows: list[Report]) -> list[list[str]]:
    """The groups whose members all reach each other by imports."""
    if len(rows) < 2:
        return []
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    graph.add_edges_from((row["name"], one) for row in rows for one in row["imports"])
    groups = networkx.strongly_connected_components(graph)
    return sorted(sorted(group) for group in groups if len(group) > 1)
