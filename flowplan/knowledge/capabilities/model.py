"""A capability, and the way from a name to the place that defines it."""

from functools import cache
from typing import NamedTuple

from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.facts import Definition, Export, Ref

Place = tuple[str, str]  # A file and a name in it.


class Capability(NamedTuple):
    kind: str  # command, route, page, api or feature
    name: str
    path: str
    line: int
    detail: str = ""  # A handler, the module that offers a name, or the day of a delivery.
    files: tuple[str, ...] = ()  # A feature's code, or the file that offers a name.


class Names:
    def __init__(self, code: CodeMap) -> None:
        self.code = code
        self.exports = cache(code.parsed.exports)
        self._defined = cache(self._definitions)

    def definition(self, place: Place) -> Definition | None:
        return self._defined(place[0]).get(place[1])

    def origin(self, path: str, ref: Ref, seen: tuple[Place, ...] = ()) -> Place | None:
        """Follows a name through every file that only passes it on."""
        spec, name = ref
        if not spec:
            return path, name
        files = self.code.resolve(path, spec)
        if len(files) > 1:  # A Go package.
            files = [one for one in files if name in self._defined(one)]
        if not files or (place := (files[0], name)) in seen:
            return None
        return self._passed_on(place, (*seen, place)) or place

    def _passed_on(self, place: Place, seen: tuple[Place, ...]) -> Place | None:
        file, name = place
        exports = self.exports(file)
        for one in exports:
            if one.name == name and any(one.source):
                return self.origin(file, one.source, seen)
        if name not in self._defined(file):
            for spec in (one.source[0] for one in exports if one.name == "*"):
                if (found := self.origin(file, (spec, name), seen)) and self.definition(found):
                    return found
        return None

    def offered(self, path: str, seen: set[str] | None = None) -> list[tuple[str, Export]]:
        """All that a file exports, each with the file that says so."""
        seen = set() if seen is None else seen
        seen.add(path)
        found = []
        for one in self.exports(path):
            if one.name != "*":
                found.append((path, one))
            else:
                for file in self.code.resolve(path, one.source[0]):
                    found += self.offered(file, seen) if file not in seen else []
        return found

    def _definitions(self, path: str) -> dict[str, Definition]:
        found = self.code.definitions(path)[::-1]
        members = {one.name.rpartition(".")[2]: one for one in found if path.endswith(".go")}
        return members | {one.name: one for one in found}
