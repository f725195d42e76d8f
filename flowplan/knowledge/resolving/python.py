"""Python's imports, without running the project or knowing its `sys.path`."""

import sys
from functools import cache, cached_property

from flowplan.knowledge.manifests import Tree, folder_of, folders_above, under, within
from flowplan.knowledge.modules import aside_folder

_ENDINGS = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")


class Resolver:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._roots: dict[str, tuple[str, ...]] = {}
        self._find = cache(self._module)

    def resolve(self, path: str, spec: str) -> list[str]:
        """The last name of a spec may be a submodule or only something in a module."""
        name = spec.lstrip(".")
        if dots := len(spec) - len(name):
            roots = tuple(folders_above(path))[dots - 1 : dots]
        elif name.partition(".")[0] in sys.stdlib_module_names:
            return []
        else:
            roots = self._roots_for(path)
        outer = name.rpartition(".")[0]
        found = self._find(roots, name) or ((dots or outer) and self._find(roots, outer))
        return [found] if found else []

    def _module(self, roots: tuple[str, ...], name: str) -> str | None:
        for root in roots:
            stem = f"{root}/{name.replace('.', '/')}".rstrip("/")
            for ending in _ENDINGS if name else _ENDINGS[:1]:
                if (found := (stem + ending).lstrip("/")) in self.tree.files:
                    return found
        return None

    def module_name(self, path: str) -> str:
        """As others import it."""
        roots = [root for root in self.source_roots if root.endswith("src") and within(path, root)]
        outermost = next((one for one in self.packages if within(path, one)), folder_of(path))
        inside = path.removeprefix(roots[0] if roots else folder_of(outermost)).lstrip("/")
        return inside.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def _roots_for(self, path: str) -> tuple[str, ...]:
        """Any folder above it that is not a package may be on the path, and then the sources."""
        if (folder := folder_of(path)) not in self._roots:
            own = [above for above in folders_above(path) if not self._is_package(above)]
            self._roots[folder] = tuple(dict.fromkeys([*own, "", *self.source_roots]))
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
        # In a package, `setup.py` is a module like any other.
        projects = ["", *(one for one in map(folder_of, manifests) if not self._is_package(one))]
        roots = [under(one, below) for one in projects for below in ("src", "")]
        roots += map(folder_of, self.packages)
        return [root for root in dict.fromkeys(roots) if not aside_folder(f"{root}/")]
