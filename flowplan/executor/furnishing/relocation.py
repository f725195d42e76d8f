"""Re-aiming what installers record as absolute paths, so that a copy leads to its own tree.

Left alone, a copied `pip` would install into the original, and a copied editable install would
import the original's sources.
"""

import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

# Files that can name their own location: scripts, and what makes an install editable.
_NAMES_PATHS = re.compile(
    r"bin/[^/]+|lib/[^/]+/site-packages/([^/]+\.(pth|py|egg-link)|[^/]+/direct_url\.json)"
    r"|(.*/)?\.bin/[^/]+|\.modules\.yaml|\.pnpm-workspace-state[^/]*"
)
_PYTHON_HEADER = re.compile(
    rb"#!/(?!usr/bin/env )[^\n]*/(?P<name>(?:python|pypy)[\w.]*)(?P<flags> -[^\n]*)?\n"
    rb"|#!/bin/sh\n'''exec' [^\n]*/(?P<name2>(?:python|pypy)[\w.]*)[^\n]*\n' '''[^\n]*\n"
)
_LONGEST_SHEBANG = 127
_LARGEST_SCRIPT = 1_000_000


class Relocation:
    """For one folder that goes from `source` in the tree `old` to `target` in the tree `new`."""

    def __init__(self, old: Path, new: Path, source: Path, target: Path) -> None:
        self._old, self._new, self._source, self._target = old, new, source, target
        moves = {old: new, source: target}
        self._paths = PathSwap(moves | dict.fromkeys(_activated_as(source), target))

    @staticmethod
    def may_change(name: str) -> bool:
        return bool(_NAMES_PATHS.fullmatch(name))

    def content(self, name: str, file: Path) -> bytes | None:
        """What the copy of this file should hold, or None if it needs no change."""
        if not self.may_change(name) or file.stat().st_size > _LARGEST_SCRIPT:
            return None
        before = file.read_bytes()
        if b"\0" in before:
            return None
        after = self._paths.apply(before)
        if name.startswith("bin/"):
            after = run_by(self._target, after) or after
        return None if after == before else after

    def link(self, name: str, text: str) -> str:
        """Where the copy of this symlink should point."""
        aim = Path(os.path.normpath(os.path.join(self._source, os.path.dirname(name), text)))
        if aim.is_relative_to(self._source):
            return str(self._target / aim.relative_to(self._source)) if text[0] == "/" else text
        aim = aim.parent.resolve() / aim.name
        # An interpreter kept inside the checkout has no twin in the worktree.
        if name.startswith("bin/python") or not aim.is_relative_to(self._old):
            return text if text[0] == "/" else str(aim)
        twin = self._new / aim.relative_to(self._old)
        return os.path.relpath(twin, (self._target / name).parent)


class PathSwap:
    """Replaces whole leading paths in text, however they are quoted."""

    def __init__(self, moves: Mapping[Path, Path]) -> None:
        self._swaps: dict[bytes, bytes] = {}
        for old, new in moves.items():
            for before, after in zip(_spellings(old), _spellings(new), strict=True):
                self._swaps.setdefault(before, after)
        longest_first = b"|".join(map(re.escape, sorted(self._swaps, key=len, reverse=True)))
        self._pattern = re.compile(rb"(?<![\w.-])(?:%b)(?=[/\"':;)\r\n]|\Z)" % longest_first)

    def apply(self, text: bytes) -> bytes:
        return self._pattern.sub(lambda found: self._swaps[found[0]], text)


def run_by(venv: Path, script: bytes) -> bytes | None:
    """The script with the venv's interpreter in its header; None unless it is a Python script."""
    header = _PYTHON_HEADER.match(script)
    if not header:
        return None
    python = str(venv / "bin" / os.fsdecode(header["name"] or header["name2"]))
    flags = os.fsdecode(header["flags"] or b"")
    line = f"#!{python}{flags}\n"
    if re.search(r"\s", python) or len(os.fsencode(line)) > _LONGEST_SHEBANG:
        # The kernel cannot read such a line. This is a command to sh and a string to Python.
        line = f"#!/bin/sh\n'''exec' {shlex.quote(python)}{flags} \"$0\" \"$@\"\n' '''\n"
    return os.fsencode(line) + script[header.end() :]


def _spellings(path: Path) -> list[bytes]:
    plain = os.fsencode(path)
    quoted = [plain.replace(b"'", escape) for escape in (b"'\"'\"'", b"'\\''", b"\\'")]
    return [plain, *quoted, quote(plain).encode()]


def _activated_as(venv: Path) -> list[Path]:
    """The venv's own idea of where it is, which differs if it was moved or made through a link."""
    with suppress(OSError, ValueError):
        script = os.fsdecode((venv / "bin/activate").read_bytes())
        values = re.findall(r"""^\s*(?:export )?VIRTUAL_ENV=(["']?/.*)""", script, re.MULTILINE)
        return [Path(shlex.split(value)[0]) for value in values]
    return []
