"""Python's imports, without running the project or knowing its `sys.path`."""

import sys
from functools import cached_property

from flowplan.knowledge.manifests import Tree, folder_of, folders_above, under, within
from flowplan.knowledge.modules import aside_folder


class Resolver:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._roots: dict[str, list[str]] = {}

    def resolve(self, path: str, spec: str) -> list[str]:
        """The last name of a spec may be a submodule or only something in a module."""
        name = spec.lstrip(".")
        parts = name.split(".") if name else []
        if dots := len(spec) - len(name):
            roots = list(folders_above(path))[dots - 1 : dots]
        elif not parts or parts[0] in sys.stdlib_module_names:
            return []
        else:
            roots = self._roots_for(path)
        for module in (parts, parts[:-1]) if dots or len(parts) > 1 else (parts,):
            for root in roots:
                stem = "/".join([root, *module] if root else module)
                endings = ("/__init__.py", ".py", "/__init__.pyi", ".pyi") if module else ()
                for ending in endings or ("/__init__.py",):
                    if (found := (stem + ending).lstrip("/")) in self.tree.files:
                        return [found]
        return []

    def module_name(self, path: str) -> str:
        """As others import it."""
        roots = [root for root in self.source_roots if root.endswith("src") and within(path, root)]
        outermost = next((one for one in self.packages if within(path, one)), folder_of(path))
        inside = path.removeprefix(roots[0] if roots else folder_of(outermost)).lstrip("/")
        return inside.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def _roots_for(self, path: str) -> list[str]:
        """Any folder above it that is not a package may be on the path, and then the sources."""
        if (folder := folder_of(path)) not in self._roots:
            own = [above for above in folders_above(path) if not self._is_package(above)]
            self._roots[folder] = list(dict.fromkeys([*own, "", *self.source_roots]))
        return self._roots[folder]

    def _is_package(self, folder: str) -> bool:
        return f"{folder}/__init__.py" in self.tree.files

    @cached_property
    def packages(self) -> list[str]:
        """The folders of the outermost packages."""
        found = [folder_of(path) for path in self.tree.named("__init__.py")]
        return [one for one in found if one and not any(map(self._is_package, folders_above(one)))]

    @cached_property
    def source_roots(self) -> list[str]:
        manifests = self.tree.named("pyproject.toml") + self.tree.named("setup.py")
        projects = ["", *map(folder_of, manifests)]
        roots = [under(one, below) for one in projects for below in ("src", "")]
        roots += map(folder_of, self.packages)
        return [root for root in dict.fromkeys(roots) if not aside_folder(f"{root}/")]
