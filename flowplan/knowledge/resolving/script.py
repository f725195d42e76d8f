"""JavaScript's and TypeScript's imports: relative, through tsconfig, and between workspaces."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from flowplan.knowledge.manifests import Tree, folder_of, folders_above, strings, under
from flowplan.knowledge.modules import aside_folder
from flowplan.project.toolchain.reading import table

_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts", ".vue", ".json")
_COMPILED = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
_BUILT = re.compile(r"^(\./)?(dist|build|lib|out|esm|cjs)/((esm?|cjs|types|prod|dev|src)/)*")
_CONFIGS = ("tsconfig.json", "jsconfig.json")
# Frameworks keep these in a tsconfig that they generate and git ignores.
_IMPLIED = {"@sveltejs/kit": {"$lib": "src/lib", "$lib/*": "src/lib/*"}} | {
    "nuxt": {f"{sign}/*": ["app/*", "*"] for sign in ("~", "@", "~~", "@@")}
}


class Aliases(NamedTuple):
    base: str | None = None
    paths: dict[str, Any] | None = None
    home: str = ""  # The folder of the file that gave the paths.


class Resolver:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._aliases: dict[str, list[Aliases]] = {}
        self._homes: dict[str, str] = {}
        self._found: dict[tuple[str, str], list[str]] = {}

    def resolve(self, path: str, spec: str) -> list[str]:
        if (folder := folder_of(path)) not in self._homes:
            self._homes[folder] = folder_of(self._nearest(path, *_CONFIGS, "package.json") or "")
        # A name that is not relative means the same everywhere below one manifest.
        key = folder if spec.startswith(".") else self._homes[folder], spec
        if key not in self._found:
            found = next(filter(None, self._candidates(path, spec.partition("?")[0])), None)
            self._found[key] = [found] if found else []
        return self._found[key]

    def _candidates(self, path: str, spec: str) -> Iterator[str | None]:
        if spec.partition("/")[0] in (".", ".."):
            target = under(folder_of(path), spec)
            yield self.file(target, only_folder=spec.endswith(("/", ".")))
            yield self.entry(target, ".")
            return
        for base, paths, home in self._aliases_for(path):
            for target in _mapped(paths or {}, spec):
                yield self.file(under(home if base is None else base, target))
            if base is not None:
                yield self.file(under(base, spec))
        if manifest := self._nearest(path, "package.json"):
            mappings = [table(self.tree.data(manifest), "imports")]
            mappings += [_IMPLIED[name] for name in _IMPLIED if name in self.needs(manifest)]
            for target in (target for one in mappings for target in _mapped(one, spec)):
                yield self.source(folder_of(manifest), target)
        name, inside = self._package_of(spec)
        if name in self.packages:
            yield self.entry(self.packages[name], inside)

    def file(self, stem: str, only_folder: bool = False) -> str | None:
        files, bare = self.tree.files, _COMPILED.sub("", stem)
        if stem in files:
            return stem
        stems = [] if only_folder else [stem, bare]  # `./a.js` may be written for `a.ts`.
        for one in (*stems, under(stem, "index")):
            for ending in _ENDINGS:
                if one + ending in files:
                    return one + ending
        return None

    def source(self, folder: str, target: str) -> str | None:
        """The file that a manifest names or, if that is built, the one it is built from."""
        bare = _COMPILED.sub("", _BUILT.sub("", target))
        places = (under(folder, "src", bare), under(folder, target), under(folder, bare))
        if not _BUILT.match(target):
            places = (places[1], places[0], places[2])
        return next(filter(None, map(self.file, places)), None)

    def entry(self, folder: str, inside: str) -> str | None:
        """What importing a package, or the path `./inside` it, leads to."""
        if (manifest := under(folder, "package.json")) not in self.tree.files:
            return None
        targets = _mapped(self.exports(manifest), inside)
        if inside == ".":
            data = self.tree.data(manifest)
            targets += strings([data.get(key) for key in ("source", "module", "main", "types")])
        return next(filter(None, (self.source(folder, one) for one in [*targets, inside])), None)

    def exports(self, manifest: str) -> dict[str, Any]:
        value = self.tree.data(manifest).get("exports")
        return table(value) if any(key.startswith(".") for key in table(value)) else {".": value}

    def needs(self, manifest: str) -> dict[str, Any]:
        data = self.tree.data(manifest)
        return table(data, "dependencies") | table(data, "devDependencies")

    @cached_property
    def packages(self) -> dict[str, str]:
        """Their folders by name. A fixture that borrows a name gives way to the real package."""
        manifests = sorted(self.tree.named("package.json"), key=lambda one: not aside_folder(one))
        names = ((self.tree.data(one).get("name"), folder_of(one)) for one in manifests)
        return {name: folder for name, folder in names if isinstance(name, str)}

    def _package_of(self, spec: str) -> tuple[str, str]:
        parts, length = spec.split("/"), 2 if spec.startswith("@") else 1
        return "/".join(parts[:length]), "/".join([".", *parts[length:]])

    def _nearest(self, path: str, *names: str) -> str | None:
        places = (f"{one}/{name}".lstrip("/") for one in folders_above(path) for name in names)
        return self.tree.first(*places)

    def _aliases_for(self, path: str) -> list[Aliases]:
        if (folder := folder_of(path)) not in self._aliases:
            configs = [config] if (config := self._nearest(path, *_CONFIGS)) else []
            # Vite's tsconfig only points at the ones that hold the options.
            for one in strings(self.tree.data(config).get("references")) if config else ():
                configs.append(under(folder_of(configs[0]), one))
            self._aliases[folder] = [self._inherited(one, ()) for one in configs]
        return self._aliases[folder]

    def _inherited(self, config: str, seen: tuple[str, ...]) -> Aliases:
        found, folder = Aliases(), folder_of(config)
        if config in seen or config not in self.tree.files:
            return found
        data = self.tree.data(config)
        for spec in strings(data.get("extends")):
            name, inside = self._package_of(spec)
            stem = (
                under(self.packages[name], inside) if name in self.packages else under(folder, spec)
            )
            if parent := self.tree.first(stem, f"{stem}.json", under(stem, _CONFIGS[0])):
                found = _overlaid(found, self._inherited(parent, (*seen, config)))
        options = table(data, "compilerOptions")
        base = next((under(folder, one) for one in strings(options.get("baseUrl"))), None)
        paths = table(options, "paths") if "paths" in options else None
        return _overlaid(found, Aliases(base, paths, folder))


def _overlaid(old: Aliases, new: Aliases) -> Aliases:
    kept = old if new.paths is None else new
    return kept._replace(base=old.base if new.base is None else new.base)


def _mapped(patterns: dict[str, Any], spec: str) -> list[str]:
    """The targets of the exact key, or else of the pattern with the longest start."""
    if spec in patterns:
        return strings(patterns[spec])
    for pattern in sorted(patterns, key=lambda key: -key.find("*")):
        start, star, end = pattern.partition("*")
        if star and spec.startswith(start) and spec[len(start) :].endswith(end):
            middle = spec[len(start) : len(spec) - len(end)]
            return [target.replace("*", middle) for target in strings(patterns[pattern])]
    return []
