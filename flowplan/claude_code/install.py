"""`init` and `uninstall`. A manifest says what init wrote, so nothing else is ever removed."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from flowplan.claude_code import mcp_config, places, status_setting
from flowplan.claude_code.mcp_config import SERVERS, SKILL
from flowplan.claude_code.places import LOCAL_SETTINGS
from flowplan.claude_code.settings_merge import Addition, Json, merge, render
from flowplan.claude_code.wiring import wanted_settings
from flowplan.documents.features import prepare_folder
from flowplan.git.repo import Repo
from flowplan.project.errors import BadInput, FlowError
from flowplan.project.files import read_json, write_atomic, write_json
from flowplan.project.known import set_known
from flowplan.project.layout import Project, find_project
from flowplan.project.locks import locked
from flowplan.project.settings import change_settings, load_settings
from flowplan.project.toolchain import MANIFESTS, find_commands

_FLOWCONFIG = "flow/.flowconfig"
_FLOWCONFIG_START = "# flowplan's settings. `flowplan config` lists and changes them.\n"


@dataclass
class Report:
    """Paths are relative to the project's root."""

    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    left_alone: dict[str, str] = field(default_factory=dict)  # What, and why.
    commands: dict[str, str] = field(default_factory=dict)  # In force now: {"test": "npm test"}.
    hooked: bool = False  # Whether the hooks are in place.
    mcp: bool = False  # Whether .mcp.json starts flowplan's server.


@dataclass
class _Manifest:
    files: dict[str, str] = field(default_factory=dict)  # Each with the digest of what was written.
    folders: list[str] = field(default_factory=list)
    settings: list[Addition] = field(default_factory=list)
    made_settings: bool = False
    excluded: str | None = None  # A line in git's info/exclude.
    server: Json | None = None  # The entry written to .mcp.json.
    around_server: str = ""  # What was made to hold it: "file" or "table".


def project_for_init(cwd: Path) -> Project:
    """The nearest project, unless a folder on the way there has a manifest of its own."""
    project, here = find_project(cwd), cwd.resolve()
    root = folder = project.root
    for part in here.relative_to(root).parts if here.is_relative_to(root) else ():
        if part.startswith(".") or part in ("node_modules", "vendor", "venv"):
            break
        folder /= part
        if any((folder / name).is_file() for name in MANIFESTS):
            root = folder
    return project._replace(root=root)


def install(project: Project, mcp: bool | None = None) -> Report:
    """With `mcp=None`, the MCP server and its skill stay as they are: there, or not."""
    program = places.hook_program()
    wanted = wanted_settings(program)
    with _setting_up(project) as setup:
        setup.place_server(mcp)
        setup.place_files(places.shipped_files() | setup.skill(mcp))
        setup.add_hooks(mcp_config.with_server(wanted, program) if setup.report.mcp else wanted)
        setup.start_flow_folder()
        setup.remove_empty_folders()
        setup.note_known(True)
    return setup.report


def uninstall(project: Project) -> Report:
    with _setting_up(project) as setup:
        setup.place_server(False)
        setup.place_files({})
        with contextlib.suppress(BadInput):  # The next step reports settings that are unreadable.
            status_setting.turn_off(project)
        setup.remove_hooks()
        setup.clear_flow_folder()
        setup.remove_empty_folders()
        setup.manifest.folders.clear()
        setup.note_known(False)
    return setup.report


@contextlib.contextmanager
def _setting_up(project: Project) -> Iterator["_Setup"]:
    # The user's own worktrees share project.state, but each has its own .claude.
    git_dir = Path(Repo(project.root).run("rev-parse", "--absolute-git-dir")).resolve()
    suffix = "" if git_dir == project.git_common else f"-{git_dir.name}"
    path = project.state / f"installed{suffix}.json"
    try:
        with locked(project.state / "install.lock"):
            before = read_json(path)
            manifest = _Manifest(**read_json(path))
            try:
                yield _Setup(project, manifest)
            finally:
                if manifest == _Manifest():
                    path.unlink(missing_ok=True)
                elif asdict(manifest) != before:
                    write_json(path, asdict(manifest))
    except OSError as error:
        raise FlowError(
            f"Cannot change {error.filename or project.root}: {error.strerror}. "
            "Fix that and run the command again."
        ) from None


class _Setup:
    def __init__(self, project: Project, manifest: _Manifest) -> None:
        self.project = project
        self.root = project.root
        self.repo = Repo(project.root)
        self.manifest = manifest
        self.report = Report()

    def place_files(self, shipped: dict[str, bytes]) -> None:
        """Make flowplan's files under .claude be these, except where someone has changed one."""
        for name in self._owned(".claude/") - shipped.keys():
            if self._is_as_written(name):
                self._remove(name)
            elif (self.root / name).exists():
                self.report.left_alone[name] = "It has been edited. Delete it if it is not wanted."
            del self.manifest.files[name]
        self.report.removed.sort()
        for name, content in shipped.items():
            path = self.root / name
            if path.is_file() and _digest(path.read_bytes()) == _digest(content):
                if name in self.manifest.files:  # A teammate may have committed the upgrade.
                    self._own(name)
            elif not os.path.lexists(path) or self._is_as_written(name):
                self._write(name, content)
                self._own(name)
            else:
                self.report.left_alone[name] = (
                    "It differs from flowplan's. To replace it, delete it and run `flowplan init`."
                )
            skill = f".claude/skills/{path.stem}/SKILL.md"
            if path.parent.name == "commands" and (self.root / skill).exists():
                self.report.left_alone[skill] = f"It hides /{path.stem}. Rename one of the two."

    def place_server(self, wanted: bool | None) -> None:
        manifest = self.manifest
        try:
            config, text = mcp_config.read(self.root)
        except ValueError as problem:
            if wanted or manifest.server:
                self.report.left_alone[SERVERS] = (
                    f"It cannot be read ({problem}). Mend it, then run the command again."
                )
            return
        present = mcp_config.entry(config)
        self.report.mcp = present is not None
        if present is not None and present != manifest.server:  # A teammate's, or edited.
            if wanted is False or (wanted and present != mcp_config.ENTRY):
                self.report.left_alone[SERVERS] = (
                    "Its flowplan server is not one that `init` wrote in this clone. "
                    "Delete that entry if it is not wanted."
                )
            manifest.server, manifest.around_server = None, ""
            return
        self.report.mcp = self.report.mcp if wanted is None else wanted
        if self.report.mcp and present is None:
            made = "table" if (self.root / SERVERS).exists() else "file"
            manifest.around_server = "" if mcp_config.TABLE in config else made
        changed = mcp_config.placed(config, self.report.mcp, tidy=bool(manifest.around_server))
        if present is not None and not changed and manifest.around_server == "file":
            self._remove(SERVERS)
        elif changed != config:
            self._write(SERVERS, render(changed, like=text))
        manifest.server = mcp_config.entry(changed)
        if not self.report.mcp:
            manifest.around_server = ""

    def skill(self, asked: bool | None) -> dict[str, bytes]:
        """Only --mcp adds it: it costs tokens in every conversation."""
        kept = asked is None and SKILL in self.manifest.files and (self.root / SKILL).exists()
        in_use = self.report.mcp or SERVERS in self.report.left_alone
        if (asked and self.report.mcp) or (kept and in_use):
            return {SKILL: mcp_config.skill()}
        return {}

    def note_known(self, known: bool) -> None:
        try:
            set_known(self.project, known)
        except (OSError, BadInput) as problem:  # A read-only home must not stop the set-up.
            self.report.left_alone["the list of your projects"] = str(problem)

    def add_hooks(self, wanted: Json) -> None:
        if self._is_tracked(LOCAL_SETTINGS):
            self.report.left_alone[LOCAL_SETTINGS] = (
                "It is in git, where this machine's hooks would break teammates' Claude Code. "
                f"Run `git rm --cached {LOCAL_SETTINGS}`, then `flowplan init`."
            )
            return
        self.report.hooked = self._merge_settings(wanted, "init")
        if self.report.hooked and self.repo.ask("check-ignore", LOCAL_SETTINGS) is None:
            name = (self.project.prefix / LOCAL_SETTINGS).as_posix()
            line = "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", name)
            if line not in (lines := self._exclusions()):
                self.manifest.excluded = line
                self._set_exclusions([*lines, line])

    def remove_hooks(self) -> None:
        if not self._merge_settings({}, "uninstall"):
            self.report.hooked = True
            return
        # What the user has since put in a file that git never saw stays out of git.
        adopted = self.manifest.made_settings and (self.root / LOCAL_SETTINGS).exists()
        if self.manifest.excluded and not adopted:
            self._set_exclusions([x for x in self._exclusions() if x != self.manifest.excluded])
        self.manifest.excluded, self.manifest.made_settings = None, False

    def start_flow_folder(self) -> None:
        try:
            settings = load_settings(self.project)
        except BadInput as problem:
            self.report.left_alone[_FLOWCONFIG] = f"{problem} Then run `flowplan init` again."
            return
        found = find_commands(self.root)
        if self._is_tracked(_FLOWCONFIG):
            # A fresh clone has nothing installed yet, which says nothing about the team's needs.
            found.pop("setup", None)
        if not self.project.settings_file.exists():
            self._write(_FLOWCONFIG, _FLOWCONFIG_START)
            self._own(_FLOWCONFIG)
        untouched = self._is_as_written(_FLOWCONFIG)
        if new := [f"commands.{k}={v}" for k, v in found.items() if k not in settings.commands]:
            change_settings(self.project, new, [], False, False)
            self._note_written(_FLOWCONFIG)
        if untouched:
            self._own(_FLOWCONFIG)
        for path in prepare_folder(self.project, settings.share):
            self._note_written(self.project.show(path))
            self._own(self.project.show(path))
        self.report.commands = found | settings.commands
        self.report.commands.pop("agent", None)

    def clear_flow_folder(self) -> None:
        """All or nothing: documents need the files that tell git how to treat them."""
        present = {self.project.show(p) for p in self.project.flow.rglob("*") if not p.is_dir()}
        if all(map(self._is_as_written, present)):
            for name in sorted(present):
                self._remove(name)
        else:
            self.report.left_alone["flow/"] = "It holds your documents or settings."
        for name in self._owned("flow/"):
            del self.manifest.files[name]

    def remove_empty_folders(self) -> None:
        for name in sorted(self.manifest.folders, reverse=True):
            with contextlib.suppress(OSError):
                (self.root / name).rmdir()
                self.manifest.folders.remove(name)

    def _merge_settings(self, wanted: Json, command: str) -> bool:
        path = self.root / LOCAL_SETTINGS
        beneath = list(places.other_settings(self.project).values())
        try:
            settings, text = places.read_settings(path)
            merged = merge(settings, wanted, self.manifest.settings, beneath)
        except ValueError as problem:
            self.report.left_alone[LOCAL_SETTINGS] = (
                f"It cannot be read ({problem}). Mend it, then run `flowplan {command}` again."
            )
            return False
        if path.exists() and not merged.settings and self.manifest.made_settings:
            self._remove(LOCAL_SETTINGS)
        elif merged.settings != settings:
            self.manifest.made_settings |= not path.exists()
            self._write(LOCAL_SETTINGS, render(merged.settings, like=text))
        self.manifest.settings = merged.added
        for key, value in merged.kept.items():
            self.report.left_alone[key] = (
                f"Your value in Claude Code's settings stays; flowplan's is {json.dumps(value)}."
            )
        return True

    def _exclusions(self) -> list[str]:
        path = self.repo.git_path("info/exclude")
        return os.fsdecode(path.read_bytes()).splitlines() if path.exists() else []

    def _set_exclusions(self, lines: list[str]) -> None:
        text = "".join(f"{line}\n" for line in lines)
        write_atomic(self.repo.git_path("info/exclude"), os.fsencode(text))

    def _is_tracked(self, name: str) -> bool:
        return bool(self.repo.ask("ls-files", "--", name))

    def _owned(self, folder: str) -> set[str]:
        return {name for name in self.manifest.files if name.startswith(folder)}

    def _own(self, name: str) -> None:
        self.manifest.files[name] = _digest((self.root / name).read_bytes())

    def _is_as_written(self, name: str) -> bool:
        path = self.root / name
        return path.is_file() and _digest(path.read_bytes()) == self.manifest.files.get(name)

    def _write(self, name: str, content: str | bytes) -> None:
        for folder in map(str, Path(name).parents):
            if not (self.root / folder).exists() and folder not in self.manifest.folders:
                self.manifest.folders.append(folder)
        write_atomic(self.root / name, content)
        self._note_written(name)

    def _note_written(self, name: str) -> None:
        if name not in self.report.written:
            self.report.written.append(name)

    def _remove(self, name: str) -> None:
        (self.root / name).unlink()
        self.report.removed.append(name)


def _digest(content: bytes) -> str:
    """git may check a file out with other line endings, which is no edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
