"""Gives routes and commands their whole names, by following where their owners are mounted."""

from collections import defaultdict
from collections.abc import Iterator

from flowplan.knowledge.capabilities.model import Capability, Names, Place
from flowplan.knowledge.capabilities.programs import Program
from flowplan.knowledge.facts import Sign, joined
from flowplan.knowledge.languages import language_of
from flowplan.knowledge.manifests import folder_of, under, within

_KINDS = ("route", "page", "command")
_MOST_WAYS = 8  # To one owner. Routers that are each mounted twice would double at every level.


def declared(
    names: Names, signs: dict[str, list[Sign]], programs: list[Program]
) -> Iterator[Capability]:
    owned = [
        (path, sign, names.origin(path, sign.owner) or (path, sign.owner[1]))
        for path, found in signs.items()
        for sign in found
        if sign.role not in ("program", "listed")
    ]
    mounts = _Mounts(names, owned, programs)
    for path, sign, owner in (one for one in owned if one[1].role in _KINDS):
        for root, parts in mounts.ways(owner, ()):
            if sign.role == "command":
                name = _command(root[0], [*parts, sign.name], programs)
            else:
                name = f"{sign.verb} {_url([*parts, sign.name])}".strip()
            yield Capability(sign.role, name, path, sign.line, sign.handler)


def _url(parts: list[str]) -> str:
    whole = ""
    for part in parts:
        whole = joined(whole, part)
    return whole if whole.startswith(("/", "{", "${", "*")) else f"/{whole}"


def _command(path: str, words: list[str], programs: list[Program]) -> str:
    """With the program's name in front, where it is clear which program that is."""
    name = " ".join(filter(None, words))
    near = [one for one in programs if one.home is not None and within(path, one.home)]
    near = [one for one in near if _family(one.start[0]) == _family(path)]
    home = max((one.home or "" for one in near), key=len, default="")
    near = [one for one in near if one.home == home]
    if len(near) > 1:
        namesakes = [one for one in near if one.name == home.rpartition("/")[2]]
        near = [one for one in near if one.start[0] == path] or namesakes
    if len(near) != 1 or f"{name} ".startswith(f"{near[0].name} "):
        return name
    return f"{near[0].name} {name}"


def _family(path: str) -> str:
    return (language_of(path) or "javascript").replace("typescript", "javascript")


class _Mounts:
    def __init__(
        self, names: Names, owned: list[tuple[str, Sign, Place]], programs: list[Program]
    ) -> None:
        self._bases = {owner: sign.name for _, sign, owner in owned if sign.role == "base"}
        self._bases |= {one.start: one.name for one in programs if one.start in self._bases}
        self._parents: dict[Place, list[tuple[Place, Sign]]] = defaultdict(list)
        self._ways: dict[Place, list[tuple[Place, list[str]]]] = {}
        self._owners: dict[str, dict[str, None]] = defaultdict(dict)
        for _, _, (path, name) in owned:
            self._owners[path][name] = None
        mounts = [
            (owner, sign, target)
            for path, sign, owner in owned
            if any(sign.target) and (target := names.origin(path, sign.target))
        ]
        self._inner = {target for owner, _, target in mounts if owner[0] == target[0]}
        for owner, sign, target in mounts:
            for one in self._meant(target, sign):
                self._parents[one] += [(owner, sign)] if one != owner else []
        for path, found in self._owners.items():
            for name in found if path.endswith(".py") else ():
                # What no code mounts is loaded by name, by the group in its package.
                owner, group = (path, name), (under(folder_of(path), "__init__.py"), name)
                if group != owner and group in self._bases and not self._parents[owner]:
                    self._parents[owner].append((group, Sign("mount", "", 0)))

    def _meant(self, target: Place, sign: Sign) -> list[Place]:
        """The owner of that name, or else the outermost ones of that function or that file."""
        path, name = target
        if name in self._owners[path]:
            return [target]
        outer = [(path, one) for one in self._owners[path] if (path, one) not in self._inner]
        whole_file = sign.target[0] and sign.name and not path.endswith((".go", ".rs"))
        return [one for one in outer if whole_file or one[1].startswith(f"{name}.")]

    def ways(self, owner: Place, below: tuple[Place, ...]) -> list[tuple[Place, list[str]]]:
        """Each outermost owner that this one hangs from, with the prefixes on the way down."""
        if owner not in self._ways:
            base = self._bases.get(owner, "")
            found = [
                (root, [*parts, sign.name, "" if sign.role == "remount" else base])
                for parent, sign in self._parents[owner]
                if parent not in below
                for root, parts in self.ways(parent, (*below, owner))
            ]
            self._ways[owner] = found[:_MOST_WAYS] or [(owner, [base])]
        return self._ways[owner]
