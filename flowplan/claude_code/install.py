"""`init` and `uninstall`. Each step changes one of the things that tie a project to flowplan."""

import contextlib
import json
import os
import re
from pathlib import Path

from flowplan.claude_code import mcp_config, places, status_setting
from flowplan.claude_code.mcp_config import SERVERS, SKILL
from flowplan.claude_code.owned_files import OwnedFiles, Report
from flowplan.claude_code.places import LOCAL_SETTINGS
from flowplan.claude_code.settings_merge import Json, merge, render
from flowplan.claude_code.wiring import wanted_settings
from flowplan.documents.features import prepare_folder
from flowplan.project.errors import BadInput
from flowplan.project.files import write_atomic
from flowplan.project.known import set_known
from flowplan.project.layout import Project, find_project
from flowplan.project.settings import change_settings, load_settings
from flowplan.project.toolchain.finding import MANIFESTS, find_commands

_FLOWCONFIG = "flow/.flowconfig"
_FLOWCONFIG_START = "# flowplan's settings. `flowplan config` lists and changes them.\n"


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
    with _Setup.changing(project) as setup:
        setup.place_server(mcp)
        setup.place_files(places.shipped_files() | setup.skill(mcp))
        setup.add_hooks(mcp_config.with_server(wanted, program) if setup.report.mcp else wanted)
        setup.start_flow_folder()
        setup.remove_empty_folders()
        setup.note_known(True)
    return setup.report


def uninstall(project: Project) -> Report:
    with _Setup.changing(project) as setup:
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


class _Setup(OwnedFiles):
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
