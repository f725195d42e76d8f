"""Whose a path is, and what that means for writing or deleting it."""

import os
from collections.abc import Sequence
from typing import Literal

from flowplan.shell.guard.verdict import PASS, Verdict, ask

Zone = Literal["workplace", "checkout", "protected", "scratch", "outside"]

_SINKS = ("/dev/null", "/dev/zero", "/dev/stdout", "/dev/stderr", "/dev/tty")
_DISKS = ("/dev/sd", "/dev/hd", "/dev/vd", "/dev/xvd", "/dev/nvme", "/dev/mmcblk", "/dev/disk")


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def resolve(path: str, cwd: str, *, follow: bool = True) -> str:
    """Without `follow` a last symlink stands for itself, as it does for `rm`."""
    path = os.path.join(cwd, path).replace("\0", "")
    if path in _SINKS or path.startswith("/dev/fd/"):
        return os.devnull  # These are links to whatever this process has open.
    folder, name = os.path.split(path)
    if follow or name in ("", ".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)


def temp_folder() -> str:
    return os.environ.get("TMPDIR") or "/tmp"


class Territory:
    """An agent's surroundings. The methods take resolved paths."""

    def __init__(
        self, workplace: str, checkout: str, protected: Sequence[str], document: str | None = None
    ) -> None:
        self.workplace = os.path.realpath(workplace)
        self.checkout = os.path.realpath(checkout)
        self.in_place = self.workplace == self.checkout
        self.protected = [os.path.realpath(path) for path in protected]
        self.protected.append(os.path.join(self.workplace, ".git"))
        self.document = resolve(document, self.workplace) if document else None

    def zone(self, path: str) -> Zone:
        at_work = within(path, self.workplace)
        for folder in self.protected:
            if within(path, folder) and not (at_work and within(self.workplace, folder)):
                return "protected"
        if at_work:
            return "workplace"
        if within(path, self.checkout):
            return "checkout"
        return "scratch" if self._is_scratch(path) else "outside"

    def write(self, path: str) -> Verdict:
        if path in (os.devnull, self.document):
            return PASS
        if self.document:
            return self.only_the_document()
        if path.startswith(_DISKS):
            return ask(f"This overwrites the disk {path}")
        return self._trespass(path) or PASS

    def delete(self, path: str) -> Verdict:
        if (verdict := self.write(path)) != PASS:
            return verdict
        for kept in (self.checkout, *self.protected):
            if within(kept, path):
                return Verdict(
                    "deny",
                    f"Removing {path} would take {kept} with it. "
                    f"Remove only what you name inside {self.workplace}.",
                )
        if self.zone(path) == "outside":
            return ask(f"This removes {path}, outside your working folder")
        return PASS

    def only_the_document(self) -> Verdict:
        return Verdict(
            "deny",
            f"This stage may write only {self.document}. "
            "Describe any other change in that document instead of making it.",
        )

    def _trespass(self, path: str) -> Verdict | None:
        zone = self.zone(path)
        if zone == "protected":
            return Verdict(
                "deny",
                f"{path} is kept by flowplan or git, and is not yours to change. "
                f"Work on the project's files in {self.workplace}.",
            )
        if zone == "checkout":
            return Verdict(
                "deny",
                f"{path} is in the user's checkout. Make the change in {self.workplace}; "
                "flowplan delivers it from there.",
            )
        return None

    def _is_scratch(self, path: str) -> bool:
        """Inside a temporary folder, but not beside a project or a home that lives there."""
        lasting = (self.checkout, self.workplace, os.path.realpath(os.path.expanduser("~")))
        for root in map(os.path.realpath, (temp_folder(), "/tmp", "/var/tmp")):
            if path != root and within(path, root):
                name = os.path.relpath(path, root).split(os.sep)[0]
                top = os.path.join(root, name)
                # A name with no letter or digit is a bare wildcard: everybody's files.
                if any(map(str.isalnum, name)) and not any(within(kept, top) for kept in lasting):
                    return True
        return False
