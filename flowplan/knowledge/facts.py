"""What can be learnt from one file alone. A `spec` is an import as that file writes it."""

from typing import NamedTuple

Ref = tuple[str, str]  # A spec, empty for this file, and a name there.
NOBODY: Ref = ("", "")


class Definition(NamedTuple):
    name: str  # A member's is `Owner.member`.
    kind: str
    line: int


class Export(NamedTuple):
    name: str  # `*` for all that the spec exports.
    line: int
    source: Ref = NOBODY  # Where it comes from, if it is only passed on.


class Sign(NamedTuple):
    """A route, page or command that is declared on an owner, such as a router or a group.

    Other roles say where an owner hangs. A `base` is the owner's own prefix. A `mount` hangs the
    target on the owner under a prefix, and a `remount` also drops the target's base. A `program`
    is a main function, and `listed` says that the exports were listed on purpose.
    """

    role: str
    name: str
    line: int
    owner: Ref = NOBODY
    target: Ref = NOBODY
    verb: str = ""
    handler: str = ""


class Facts(NamedTuple):
    definitions: list[Definition]
    imports: list[str]
    exports: list[Export]
    signs: list[Sign]


def joined(prefix: str, path: str) -> str:
    """Two parts of a URL's path."""
    return f"{prefix.rstrip('/')}/{path.lstrip('/')}" if prefix and path else prefix or path
