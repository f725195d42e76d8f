"""The project's files as a resolver sees them: which exist, and what the manifests say."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from flowplan.knowledge.inventory import File, read
from flowplan.project.layout import Project
from flowplan.project.toolchain.reading import table

_STRING = r'("(?:[^"\\]|\\.)*")'


class Tree:
    def __init__(self, project: Project, files: Mapping[str, File]) -> None:
        self.project = project
        self.files = files
        self.consulted: set[str] = set()  # What was worked out from them is stale when they are.
        self._data: dict[str, dict[str, Any]] = {}

    def named(self, name: str) -> list[str]:
        """The files of this name, in any folder, except those that came with a dependency."""
        return [path for path in self._by_name[name] if self.files[path].kind == "text"]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.files:
            found[path.rpartition("/")[2]].append(path)
        return found

    def first(self, *paths: str) -> str | None:
        return next((path for path in paths if path in self.files), None)

    def text(self, path: str) -> str:
        self.consulted.add(path)
        listed = path in self.files and self.files[path].kind != "huge"
        return read(self.project, path) if listed else ""

    def data(self, path: str) -> dict[str, Any]:
        """A TOML or JSON file. One that is half written says nothing."""
        if path not in self._data:
            try:
                self._data[path] = table(_decoded(path, self.text(path)))
            except (ValueError, RecursionError):
                self._data[path] = {}
        return self._data[path]

    def line_of(self, path: str, word: str) -> int:
        text = self.text(path)
        return text.count("\n", 0, max(0, text.find(word))) + 1


def _decoded(path: str, text: str) -> Any:
    if path.endswith(".toml"):
        import tomllib

        return tomllib.loads(text)
    try:
        return json.loads(text)
    except ValueError:  # tsconfig allows comments and trailing commas.
        for extra in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):
            text = re.sub(f"{_STRING}|{extra}", lambda found: found[1] or "", text, flags=re.DOTALL)
        return json.loads(text)


def strings(value: Any) -> list[str]:
    """Every string in a value, however it is nested."""
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        return [found for member in members for found in strings(member)]
    return [value] if isinstance(value, str) else []


def folder_of(path: str) -> str:
    """Empty for the root."""
    return path.rpartition("/")[0]


def folders_above(path: str) -> Iterator[str]:
    """Nearest first, and last the root."""
    while path:
        path = folder_of(path)
        yield path


def under(folder: str, *parts: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, *parts))
    return "" if path == "." else path


def within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")
