"""The facts of every source file, kept by content hash and decoded only when they are asked for."""

import json
import os
import subprocess
import sys
from bisect import bisect
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from itertools import accumulate
from typing import Any, NamedTuple
from zlib import crc32

from flowplan.knowledge import cache
from flowplan.knowledge.facts import Definition, Export, Facts, Sign
from flowplan.knowledge.inventory import LARGEST, File
from flowplan.knowledge.languages import grammar_of
from flowplan.project.layout import Project

_BYTES_PER_WORKER = 400_000  # Less is parsed in the time that a worker takes to start.
_MOST_WORKERS = 8
_STEP_BYTES = 2 * LARGEST
# -P keeps the project's own files off the worker's import path.
_WORKER = (sys.executable, "-P", "-m", "flowplan.knowledge.parsing.reader")


class Parsed:
    def __init__(self, project: Project, files: Mapping[str, File]) -> None:
        known, wanted, stale = _backlog(project, files)
        if stale:
            known |= _parse(str(project.root), stale)
        self._rows = {file.path: known[file.path] for file in wanted}
        self.consulted: set[str] = set()  # The files whose facts were asked for.
        self.fresh = len(stale)  # How many files had to be parsed.
        if stale or len(known) != len(wanted):
            _save(project, self._rows)

    def import_stamps(self) -> dict[str, int]:
        """For every parsed file, a number that changes when its imports do."""
        return {path: crc32(row.split("\t", 3)[2].encode()) for path, row in self._rows.items()}

    def definitions(self, path: str) -> list[Definition]:
        return [Definition(*one) for one in self._field(path, "definitions")]

    def imports(self, path: str) -> list[str]:
        return self._field(path, "imports")

    def exports(self, path: str) -> list[Export]:
        return [Export(name, line, tuple(ref)) for name, line, ref in self._field(path, "exports")]

    def signs(self) -> dict[str, list[Sign]]:
        """Of the few files that have any."""
        return {
            path: [
                Sign(role, name, line, tuple(owner), tuple(target), *rest)
                for role, name, line, owner, target, *rest in self._field(path, "signs")
            ]
            for path in self.with_signs()
        }

    def with_signs(self) -> list[str]:
        return [path for path, row in self._rows.items() if not row.endswith("\t[]")]

    def _field(self, path: str, name: str) -> list[Any]:
        self.consulted.add(path)
        row = self._rows.get(path)
        return list(json.loads(row.split("\t")[1 + Facts._fields.index(name)])) if row else []


class Progress(NamedTuple):
    done: int  # Files.
    total: int
    ready: bool  # What is left takes no time worth showing.


def advance(project: Project, files: Mapping[str, File], steps: int) -> Progress:
    """Parse a share of what `Parsed` would, for a caller that shows how far it has come."""
    known, wanted, stale = _backlog(project, files)
    sizes = list(accumulate(file.size for file in stale))
    count = bisect(sizes, steps * _STEP_BYTES)
    # Where nothing can be kept, no step would bring the end nearer.
    stuck = count > 0 and not _save(project, known | _parse(str(project.root), stale[:count]))
    left = sum(file.size for file in stale[count:])
    return Progress(len(wanted) - len(stale) + count, len(wanted), stuck or left <= _STEP_BYTES)


def _backlog(
    project: Project, files: Mapping[str, File]
) -> tuple[dict[str, str], list[File], list[File]]:
    """The rows that are kept, the files that need one, and those that lack a current one."""
    known = _split(cache.load(project, "facts").decode())
    wanted = [file for path, file in files.items() if file.kind == "text" and grammar_of(path)]
    stale = [file for file in wanted if not known.get(file.path, "").startswith(file.hash)]
    return known, wanted, stale


def _save(project: Project, rows: Mapping[str, str]) -> bool:
    body = "".join(f"{path}\0{row}\0" for path, row in rows.items())
    return cache.save(project, "facts", body.encode())


def _split(rows: str) -> dict[str, str]:
    parts = rows.split("\0")
    return dict(zip(parts[:-1:2], parts[1::2], strict=False))


def _parse(root: str, files: list[File]) -> dict[str, str]:
    """In processes, as tree-sitter holds the GIL; new ones, as our caller may have threads."""
    from flowplan.knowledge.parsing.reader import rows

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    worth = sum(file.size for file in files) // _BYTES_PER_WORKER
    count = max(1, min(cores or 1, worth, _MOST_WORKERS, len(files)))
    paths = [file.path for file in sorted(files, key=lambda file: -file.size)]
    with ExitStack() as stack:
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        workers = []
        for _ in range(1, count):
            worker = subprocess.Popen([*_WORKER, root], stdin=pipe, stdout=pipe, stderr=nowhere)
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        for share, worker in enumerate(workers, 1):
            assert worker.stdin
            with suppress(BrokenPipeError), worker.stdin:
                worker.stdin.write("\0".join(paths[share::count]).encode())
        found = _split("".join(rows(root, paths[::count])))
        for worker in workers:
            assert worker.stdout
            output = worker.stdout.read()
            found |= _split(output.decode()) if worker.wait() == 0 else {}
    # What a worker that died left undone.
    return found | _split("".join(rows(root, [path for path in paths if path not in found])))
