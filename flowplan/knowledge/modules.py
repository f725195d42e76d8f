"""Groups source files into modules: folders large enough to deserve a note of their own."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from flowplan.knowledge.inventory import File
from flowplan.knowledge.languages import language_of

ROOT = "."
_ASIDE_FOLDER = re.compile(
    r"""(?:^|/)(?:
        (?:\w+[_-])?tests? | __\w+__ | e2e | cypress | test-?data | (?:test[_-]?)?fixtures?
        | _?examples? | samples | benchmarks? | benches | fuzz | playgrounds? | docs_src
    )(?=/)""",
    re.VERBOSE,
)
_ASIDE_TOP = ("docs/", "doc/", "demo/", "demos/", "spec/", "bench/")
_FEW_FILES, _SMALL, _LARGE = 3, 8_000, 32_000


class Module(NamedTuple):
    name: str  # Its folder, or "." for the root.
    files: tuple[str, ...]
    hash: str
    size: int
    aside: bool  # Tests, fixtures, examples and the like.


def aside_folder(path: str) -> str | None:
    """The outermost folder of tests, fixtures or examples that holds a path."""
    if path.startswith(_ASIDE_TOP):
        return path.partition("/")[0]
    # Below a Java source root, folders spell a package, such as com/example.
    found = _ASIDE_FOLDER.search(path.partition("src/main/")[0])
    return path[: found.end()] if found else None


def modules(files: Mapping[str, File]) -> dict[str, Module]:
    """By name, in order. Every source file that a person wrote is in exactly one."""
    held: dict[str, list[File]] = defaultdict(list)
    for path, file in files.items():
        if file.kind == "text" and language_of(path):
            held[aside_folder(path) or path.rpartition("/")[0] or ROOT].append(file)
    for depth in range(max((name.count("/") for name in held), default=0), 0, -1):
        for name in [name for name in held if name.count("/") == depth]:
            if _tiny(held[name]) and not aside_folder(f"{name}/"):
                held[name.rpartition("/")[0]] += held.pop(name)
    return {module.name: module for module in sorted(_module(*item) for item in held.items())}


def module_of(found: Mapping[str, Module], path: str) -> Module | None:
    """The nearest module that holds a path, which need not exist yet."""
    while path and path not in found:
        path = path.rpartition("/")[0]
    return found.get(path or ROOT)


def _tiny(files: list[File]) -> bool:
    return sum(file.size for file in files) < (_LARGE if len(files) < _FEW_FILES else _SMALL)


def _module(name: str, files: list[File]) -> Module:
    files.sort()
    content = "\0".join(f"{file.path}\0{file.hash}" for file in files)
    return Module(
        name,
        tuple(file.path for file in files),
        hashlib.sha256(content.encode()).hexdigest()[:16],
        sum(file.size for file in files),
        bool(aside_folder(f"{name}/")),
    )
