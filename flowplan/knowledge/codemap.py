"""The code map: definitions and imports, current as of the moment it is opened."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from flowplan.knowledge import cache
from flowplan.knowledge.facts import Definition
from flowplan.knowledge.inventory import File, content_hash, inventory
from flowplan.knowledge.languages import grammar_of
from flowplan.knowledge.manifests import Tree
from flowplan.knowledge.modules import Module, module_of, modules
from flowplan.knowledge.parsed import Parsed
from flowplan.project.layout import Project

if TYPE_CHECKING:
    import networkx


class CodeMap:
    """Opening one takes the inventory. All else is worked out when it is first asked for."""

    def __init__(self, project: Project, files: dict[str, File] | None = None) -> None:
        self.project = project
        self.files = inventory(project) if files is None else files
        self.tree = Tree(project, self.files)
        self._resolvers: dict[str, Any] = {}

    @cached_property
    def modules(self) -> dict[str, Module]:
        return modules(self.files)

    @cached_property
    def parsed(self) -> Parsed:
        return Parsed(self.project, self.files)

    def module_of(self, path: str) -> Module | None:
        return module_of(self.modules, path)

    def definitions(self, path: str) -> list[Definition]:
        return self.parsed.definitions(path)

    def imports(self, path: str) -> list[str]:
        self.parsed.consulted.add(path)
        return self.edges.get(path, [])

    def importers(self, path: str) -> list[str]:
        return self._importers.get(path, [])

    def graph(self) -> "networkx.DiGraph[str]":
        """An edge leads from a file to one that it imports."""
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        graph.add_nodes_from(path for module in self.modules.values() for path in module.files)
        graph.add_edges_from((path, one) for path, found in self.edges.items() for one in found)
        return graph

    def resolver(self, family: str) -> Any:
        if family not in self._resolvers:
            module = import_module(f"flowplan.knowledge.resolving.{family}")
            self._resolvers[family] = module.Resolver(self.tree)
        return self._resolvers[family]

    def resolve(self, path: str, spec: str) -> list[str]:
        """The project's files that an import written in this file names."""
        grammar = grammar_of(path)
        return self.resolver(grammar.family).resolve(path, spec) if grammar else []

    @cached_property
    def edges(self) -> dict[str, list[str]]:
        """A file's edges stand until its imports, a manifest or the set of paths changes."""
        before = cache.load_json(self.project, "edges")
        manifests = before.get("manifests", [])
        if before.get("world") != self._world(manifests):
            before, manifests = {}, []
        known, rows = before.get("rows", {}), {}
        for path, stamp in self.parsed.import_stamps().items():
            if not (row := known.get(path)) or row[0] != stamp:
                specs = self.parsed.imports(path)
                found = {one for spec in specs for one in self.resolve(path, spec)}
                row = [stamp, sorted(found - {path})]
            rows[path] = row
        if rows != known:
            manifests = sorted({*manifests, *self.tree.consulted})
            saved = {"world": self._world(manifests), "manifests": manifests, "rows": rows}
            cache.save_json(self.project, "edges", saved)
        self.tree.consulted.update(manifests)
        return {path: row[1] for path, row in rows.items()}

    def remembered(self, name: str, question: str, work: Callable[[], Any]) -> Any:
        """An answer stands until a file that it rests on, or the set of files, changes."""
        unread = [path for path, file in self.files.items() if file.kind != "text"]
        asked = content_hash("\0".join([question, *unread, "", *self.parsed.with_signs()]).encode())
        before = cache.load_json(self.project, name)
        if before.get("key") == asked + self._world(before.get("consulted", [])):
            return before["answer"]
        self.parsed.consulted.clear()
        answer = work()
        consulted = sorted(self.parsed.consulted | self.tree.consulted)
        saved = {"key": asked + self._world(consulted), "consulted": consulted, "answer": answer}
        cache.save_json(self.project, name, saved)
        return answer

    def _world(self, manifests: list[str]) -> str:
        hashes = [self.files[path].hash for path in manifests if path in self.files]
        paths = [path for path in self.files if not path.endswith("/TODO.md")]  # Cards are no code.
        return content_hash("\0".join([*paths, *hashes]).encode())

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path, targets in self.edges.items():
            for target in targets:
                found[target].append(path)
        return found
