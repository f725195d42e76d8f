"""Go imports a package, and so every file of it."""

import re
from collections import defaultdict

from flowplan.knowledge.manifests import Tree, folder_of, under, within


class Resolver:
    def __init__(self, tree: Tree) -> None:
        self.modules: dict[str, str] = {}  # Their folders by name.
        for manifest in tree.named("go.mod"):
            if name := re.search(r'^\s*module\s+"?([^\s"]+)', tree.text(manifest), re.MULTILINE):
                self.modules.setdefault(name[1], folder_of(manifest))
        self._packages: dict[str, list[str]] = defaultdict(list)
        for path in tree.files:
            if path.endswith(".go") and not path.endswith("_test.go"):
                self._packages[folder_of(path)].append(path)

    def resolve(self, path: str, spec: str) -> list[str]:
        if spec.startswith("."):
            return self._packages.get(under(folder_of(path), spec), [])
        if not (
            name := max((one for one in self.modules if within(spec, one)), key=len, default="")
        ):
            return []
        return self._packages.get(under(self.modules[name], spec[len(name) + 1 :]), [])

    def package_name(self, path: str) -> str:
        """As others import it."""
        homes = [(folder, name) for name, folder in self.modules.items() if within(path, folder)]
        home, name = max(homes, default=("", ""))
        return under(name, folder_of(path).removeprefix(home).lstrip("/"))
