"""Where Claude Code keeps its transcripts, whose they are, and how they are read."""

import contextlib
import os
import re
import unicodedata
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from flowplan.project import journal
from flowplan.project.errors import BadInput
from flowplan.project.files import read_json
from flowplan.project.journal import Entry
from flowplan.project.layout import Project, find_project

LONGEST_ROW = 64 << 20  # Bytes. A longer one is passed over, so memory stays bounded.
_LONGEST_NAME = 200  # Claude Code cuts a folder's name here, and adds a hash.
_INNER_WORKTREE = re.compile(r"/\.claude/worktrees/[^/]+|/\.flowplan/worktrees/.*")

_started_in: dict[Path, Path] = {}  # Read once for each transcript: `find` is called in a loop.


class Transcript(NamedTuple):
    path: Path
    session: str
    agent: str | None  # None for the main conversation.
    folder: Path  # Where the session was started.

    @property
    def meta(self) -> Entry:
        """A sub-agent's `agentType`, `description`, `toolUseId` and so on. It may come late."""
        return read_json(self.path.with_suffix(".meta.json"))


class Reader:
    """Reads a transcript as it grows. A half-written last line waits for the next call."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path = path
        self.offset = offset

    def rows(self, *marks: bytes) -> Iterator[Entry]:
        """The rows past `offset`. Given `marks`, only lines that hold one of them are parsed."""
        with contextlib.suppress(FileNotFoundError), self.path.open("rb", 1 << 18) as file:
            if self.offset > os.fstat(file.fileno()).st_size:
                self.offset = 0  # It was rewritten.
            file.seek(self.offset)
            while line := file.readline(LONGEST_ROW):
                if not (line.endswith(b"\n") or len(line) == LONGEST_ROW or journal.parse([line])):
                    return
                self.offset += len(line)
                if not marks or any(map(line.__contains__, marks)):
                    yield from journal.parse([line])


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def find(project: Project | None, since: float = 0, also: Container[str] = ()) -> list[Transcript]:
    """The project's transcripts, from its subfolders and worktrees too. With None, everyone's.

    Sessions that have been still `since` that time are left out, unless they are in `also`.
    """
    names = tuple(map(store_name, _checkouts(project))) if project else ""
    found = [
        transcript
        for store in sorted(config_folder().glob("projects/*/"))
        if store.name.startswith(names)
        for session in _sessions(store, since, also)
        for transcript in _of_session(store, session)
    ]
    if project is None:
        return found
    # A name only narrows the search: app/old and app-old share theirs.
    owners = {folder: project_of(folder) for folder in {one.folder for one in found}}
    return [one for one in found if (owner := owners[one.folder]) and owner.state == project.state]


def project_of(folder: Path) -> Project | None:
    """The project that a folder is or was in. For a linked worktree, the main checkout's."""
    try:
        project = find_project(outside_worktree(folder))
    except (BadInput, OSError):
        return None
    main = project.git_common.parent if project.git_common.name == ".git" else project.checkout
    return Project(main / project.prefix, main, project.git_common)


def outside_worktree(folder: Path) -> Path:
    """By its path alone, since agents' worktrees are soon removed."""
    return Path(_INNER_WORKTREE.sub("", str(folder)))


def store_name(folder: Path) -> str:
    """How the name of the folder that holds `folder`'s transcripts begins."""
    # JavaScript counts an emoji as two characters.
    text = re.sub("[\U00010000-\U0010ffff]", "--", unicodedata.normalize("NFC", str(folder)))
    return re.sub("[^a-zA-Z0-9]", "-", text)[:_LONGEST_NAME]


def _checkouts(project: Project) -> set[Path]:
    pointers = project.git_common.glob("worktrees/*/gitdir")
    linked = ((file.parent / file.read_text().strip()).resolve().parent for file in pointers)
    return {project.checkout, project.git_common.parent, *linked}


def _sessions(store: Path, since: float, also: Container[str]) -> list[str]:
    sessions = set()
    for name in os.listdir(store):
        session = name.removesuffix(".jsonl")
        with contextlib.suppress(OSError):  # It has no sub-agents, or is no session at all.
            changed = os.stat(f"{store}/{name}/subagents" if name == session else f"{store}/{name}")
            if changed.st_mtime >= since or session in also:
                sessions.add(session)
    return sorted(sessions)


def _of_session(store: Path, session: str) -> Iterator[Transcript]:
    main = store / f"{session}.jsonl"
    if started := _start(main, store):
        yield Transcript(main, session, None, started)
    for path in sorted((store / session).glob("subagents/**/agent-*.jsonl")):
        if folder := started or _start(path, store):
            yield Transcript(path, session, path.stem.removeprefix("agent-"), folder)


def _start(path: Path, store: Path) -> Path | None:
    """The folder that the store is named for. After `/cd` that is not the first one on record."""
    if path not in _started_in:
        for row in Reader(path).rows(b'wd"'):
            folder = row.get("relocatedCwd") or row.get("cwd")
            if isinstance(folder, str):
                _started_in.setdefault(path, Path(folder))
                if store_name(Path(folder)) == store.name[:_LONGEST_NAME]:
                    _started_in[path] = Path(folder)
                    break
    return _started_in.get(path)
