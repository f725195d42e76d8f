"""Who is calling, and which workspace they mean."""

import contextlib
import os
import threading
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path

from flowplan.activity.transcripts import config_folder
from flowplan.project.errors import BadInput, NotFound, Refused
from flowplan.project.files import read_json
from flowplan.project.known import known_projects
from flowplan.project.layout import Project, find_project
from flowplan.project.secrets import Masker
from flowplan.recipes.leaves import Stop
from flowplan.recipes.workspace import Workspace, find_workspace
from flowplan.shell.recording import SESSION, Caller

PIN = "FLOW_WORKSPACE"
CLAUDE_CODE = "claude-code"  # As it names itself.


@dataclass
class Connection:
    started_in: Path = field(default_factory=Path.cwd)
    switched_to: Path | None = None
    pin: str = field(default_factory=lambda: os.environ.get(PIN, ""))
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    closing: threading.Event = field(default_factory=threading.Event)

    def call(self, client: str) -> "Call":
        # Another client may have inherited the variable from a Claude Code that started it.
        session = _conversation() if client == CLAUDE_CODE else ""
        caller = Caller("mcp", client, session or self.id, stop=Stop(self.closing))
        return Call(self, caller, self.switched_to or self.started_in)

    def named(self, name: str) -> Path:
        """A project that `init` has seen, or the one that the server started in."""
        roots = {project.root for project in known_projects()}
        with contextlib.suppress(BadInput):
            roots.add(find_project(self.started_in).root)
        found = sorted(str(root) for root in roots if name in (root.name, str(root)))
        if len(found) > 1:
            raise BadInput(f"{name} could be {' or '.join(found)}. Give its path.")
        if not found:
            raise NotFound(
                f"No workspace is called {name}. `list_workspaces` has those that `flowplan init` "
                "has seen; for another, give `dir`."
            )
        return Path(found[0])

    def pinned(self) -> Path:
        folder = self.started_in / os.path.expanduser(self.pin)
        return folder if "/" in self.pin or self.pin == "." else self.named(self.pin)


@dataclass
class Call:
    connection: Connection
    caller: Caller
    active: Path  # As it was when the call came, whatever is switched while it runs.
    visited: set[Path] = field(default_factory=set)

    def folder(self, dir: str = "", workspace: str = "") -> Path:
        base = self.connection.named(workspace) if workspace else self.active
        if self.connection.pin:
            pinned = self.connection.pinned().resolve()
            if workspace and base != pinned:
                raise Refused(f"{PIN} pins this server to {pinned}. Leave the workspace out.")
            base = pinned
        if not (folder := base / os.path.expanduser(dir)).is_dir():
            raise NotFound(f"{base / dir} is not a folder. Check `dir`.")
        self.visited |= {base, folder}
        return folder.resolve()

    def workspace(self, dir: str = "", name: str = "") -> Workspace:
        here = self.folder(dir, name)
        return replace(find_workspace(self.folder() if self.connection.pin else here), here=here)

    def project(self, dir: str = "", workspace: str = "") -> Project:
        return find_project(self.folder(dir, workspace))

    def masked(self, answer: object) -> object:
        """Without the secrets of any project that the call has looked at."""
        projects = set()
        for folder in self.visited:
            with contextlib.suppress(BadInput):
                projects.add(find_project(folder))
        for project in projects:
            answer = Masker(project).mask_all(answer)
        return answer


def _conversation() -> str:
    """`/clear` starts a new conversation and keeps this server, whose variable is then stale."""
    current = read_json(config_folder() / "sessions" / f"{os.getppid()}.json")
    return str(current.get("sessionId") or os.environ.get(SESSION, ""))
