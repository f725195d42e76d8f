"""Rust's paths, by the convention that ties modules to files, and across a workspace."""

import re

from flowplan.knowledge.manifests import Tree, folder_of, folders_above, strings, under
from flowplan.project.toolchain.reading import table

_OWN_CRATE = re.compile(r"(src/bin|tests|examples|benches)/[^/]+(/main)?\.rs|build\.rs")


class Resolver:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.libraries: dict[str, str] = {}  # Root files by the crate's name.
        self.programs: dict[str, str] = {}
        self._homes = set()
        for manifest in tree.named("Cargo.toml"):
            self._homes.add(folder_of(manifest))
            self._read(manifest)
        self._roots = {*self.libraries.values(), *self.programs.values()}

    def _read(self, manifest: str) -> None:
        data, home = self.tree.data(manifest), folder_of(manifest)
        if not isinstance(package := table(data, "package").get("name"), str):
            return
        library = table(data, "lib")
        if root := self.tree.first(under(home, str(library.get("path", "src/lib.rs")))):
            self.libraries[str(library.get("name", package)).replace("-", "_")] = root
        usual = re.compile(re.escape(under(home, "src/bin")) + r"/([^/]+?)(/main)?\.rs")
        found = {path: match[1] for path in self.tree.files if (match := usual.fullmatch(path))}
        found[under(home, "src/main.rs")] = package
        for one in map(table, data["bin"] if isinstance(data.get("bin"), list) else []):
            found |= {under(home, path): str(one.get("name")) for path in strings(one.get("path"))}
        self.programs |= {name: path for path, name in found.items() if path in self.tree.files}

    def resolve(self, path: str, spec: str) -> list[str]:
        if spec.startswith("./"):
            return [found] if (found := self.tree.first(under(folder_of(path), spec))) else []
        parts = spec.split("::")
        here: str | None = path
        if parts[0] == "crate":
            here = self._root_of(path)
        elif parts[0] == "super":
            here = self._parent(path)
        elif parts[0] != "self":
            here = self._child(path, parts[0]) or self.libraries.get(parts[0])
        for part in parts[1:]:
            if not here or not (
                step := self._parent(here) if part == "super" else self._child(here, part)
            ):
                break
            here = step
        return [here] if here else []

    def _is_root(self, path: str) -> bool:
        home = next((one for one in folders_above(path) if one in self._homes), "")
        own = _OWN_CRATE.fullmatch(path.removeprefix(home).lstrip("/"))
        return path in self._roots or bool(own) or path.rpartition("/")[2] in ("lib.rs", "main.rs")

    def _child(self, path: str, name: str) -> str | None:
        beside = path.endswith("/mod.rs") or self._is_root(path)
        stem = under(folder_of(path) if beside else path.removesuffix(".rs"), name)
        return self.tree.first(f"{stem}.rs", f"{stem}/mod.rs")

    def _parent(self, path: str) -> str | None:
        folder = folder_of(path.removesuffix("/mod.rs"))
        usual = [under(folder, name) for name in ("mod.rs", "lib.rs", "main.rs")]
        named = sorted(root for root in self._roots if folder_of(root) == folder)
        return self.tree.first(f"{folder}.rs", *usual, *named)

    def _root_of(self, path: str) -> str | None:
        here: str | None = path
        while here and not self._is_root(here):
            parent = self._parent(here)
            here = parent if parent != here else None
        return here
