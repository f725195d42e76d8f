"""Java's names, by the convention that a class's path ends with its package."""

import os
from collections import defaultdict

from flowplan.knowledge.manifests import Tree, folder_of


class Resolver:
    def __init__(self, tree: Tree) -> None:
        self._classes: dict[str, list[str]] = defaultdict(list)
        for path in tree.files:
            if path.endswith(".java"):
                self._classes[path.rpartition("/")[2].removesuffix(".java")].append(path)

    def resolve(self, path: str, spec: str) -> list[str]:
        parts = spec.split(".")
        if len(parts) == 1:  # In the package without a name.
            return [one for one in self._classes.get(spec, ()) if folder_of(one) == folder_of(path)]
        for length in range(len(parts), 1, -1):  # The rest may be a nested class or a member.
            if same_name := self._classes.get(parts[length - 1]):
                ending = f"/{'/'.join(parts[:length])}.java"
                if found := [one for one in same_name if f"/{one}".endswith(ending)]:
                    return [max(found, key=lambda one: len(os.path.commonprefix([one, path])))]
        return []
