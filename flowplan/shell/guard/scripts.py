"""The commands behind a name in package.json or a Makefile."""

import glob
import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from flowplan.shell.guard.arguments import FOLDER_OPTIONS, Arguments
from flowplan.shell.guard.steps import Call, Script
from flowplan.shell.guard.syntax import parse

_LARGEST_FILE = 1_000_000
_MEMBER = "-w --workspace --filter -F"
_INSTALL_SCRIPTS = ("install", "prepare")
_NPM_SHORTHANDS = {"t": "test", "test": "test", "start": "start", "stop": "stop"}


def scripts_run_by(call: Call) -> Iterator[Call | Script]:
    if not call.local:
        return
    if call.program.endswith("make"):
        yield from _make(call)
    elif call.program in ("run-s", "run-p", "npm-run-all"):
        for pattern in Arguments(call.args).operands:
            for name in _scripts(call.cwd):
                if fnmatchcase(name, pattern):
                    yield from _package_script(call.cwd, name, [])
    else:
        yield from _package_manager(call)


def _read(path: str) -> str:
    if not os.path.isfile(path):  # A named pipe would hang the hook.
        return ""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_LARGEST_FILE)
    except OSError:
        return ""


def _package_manager(call: Call) -> Iterator[Call | Script]:
    valued = f"{FOLDER_OPTIONS} {_MEMBER}"
    if call.program == "pnpm":  # There `-w` means the root, and takes no value.
        valued = valued.replace("-w ", "")
    given = Arguments(call.args, valued, in_order=call.program != "npm")
    words = given.operands or ["install"]
    wanted = list(filter(None, given.values(_MEMBER)))
    if call.program == "yarn" and words[0] == "workspace" and len(words) > 2:
        wanted, words = [words[1]], words[2:]
    if "-ws" in call.args or given.has("--workspaces -r --recursive"):
        wanted = wanted or ["*"]
    top = _nearest_package(call.folder(given.value(FOLDER_OPTIONS)))
    if words[0] in ("run", "run-script"):
        words = Arguments(words[1:], valued, in_order=True).operands
    elif words[0] in ("install", "i", "ci"):
        for name in () if "--ignore-scripts" in call.args else _INSTALL_SCRIPTS:
            yield from _package_script(top, name, [])
        return
    elif call.program == "npm":
        words = [_NPM_SHORTHANDS[words[0]], *words[1:]] if words[0] in _NPM_SHORTHANDS else []
    for folder in _members(top, wanted) if wanted else [top]:
        if words and words[0] in _scripts(folder):
            yield from _package_script(folder, words[0], [w for w in words[1:] if w != "--"])
        elif words and call.program != "npm" and words[0] not in ("link", "unlink", "rm", "patch"):
            # The others fall back on an installed program of that name.
            yield Call(words, folder, call.stdin, call.env, call.local)


def _package_script(folder: str, name: str, args: Sequence[str]) -> Iterator[Script]:
    scripts = _scripts(folder)
    for each in (f"pre{name}", name, f"post{name}"):
        if isinstance(line := scripts.get(each), str):
            yield Script(f"{line} {shlex.join(args)}" if each == name else line, folder)


def _manifest(folder: str) -> dict[str, Any]:
    try:
        manifest = json.loads(_read(os.path.join(folder, "package.json")))
    except ValueError:
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _scripts(folder: str) -> dict[str, object]:
    scripts = _manifest(folder).get("scripts")
    return scripts if isinstance(scripts, dict) else {}


def _nearest_package(start: str) -> str:
    folder = os.path.normpath(start)
    while not os.path.isfile(os.path.join(folder, "package.json")):
        if folder == os.path.dirname(folder):
            return start
        folder = os.path.dirname(folder)
    return folder


def _members(top: str, wanted: Sequence[str]) -> Iterator[str]:
    """The workspace's packages whose name or folder is wanted."""
    listed = _manifest(top).get("workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    if not isinstance(listed, list):
        pnpm = _read(os.path.join(top, "pnpm-workspace.yaml"))
        listed = re.findall(r"""^\s*-\s*["']?([^"'\s]+)""", pnpm, re.MULTILINE)
    for pattern in listed:
        for member in sorted(glob.glob(str(pattern), root_dir=top)):
            folder = os.path.join(top, member)
            name = str(_manifest(folder).get("name"))
            names = (os.path.normpath(member), name, name.rpartition("/")[2])
            if any(fnmatchcase(n, os.path.normpath(want)) for n in names for want in wanted):
                yield folder


def _make(call: Call) -> Iterator[Script]:
    given = Arguments(call.args, "-C --directory -f --file")
    if given.has("-n --dry-run --just-print -q"):
        return
    folder = call.folder(given.value("-C --directory"))
    names = given.values("-f --file") or ["GNUmakefile", "makefile", "Makefile"]
    source = next(filter(None, (_read(os.path.join(folder, name)) for name in names)), "")
    variables, rules = _parse_makefile(source)
    variables |= {"MAKE": "make", "CURDIR": folder}
    variables |= dict(word.split("=", 1) for word in given.operands if "=" in word)
    first = [target for target in rules if not target.startswith(".")][:1]
    waiting = [word for word in given.operands if "=" not in word] or first
    while waiting:
        needs, recipe = rules.pop(waiting.pop(), ([], []))
        waiting += needs
        for line in recipe:
            # A line that needs make itself to work it out is left unread, like any program.
            command = _expand(line, variables)
            if command and not parse(command).has_error:
                yield Script(command, folder)


def _parse_makefile(source: str) -> tuple[dict[str, str], dict[str, tuple[list[str], list[str]]]]:
    variables = {"RM": "rm -f"}
    rules: dict[str, tuple[list[str], list[str]]] = {}
    targets: list[str] = []
    for line in source.replace("\\\n", " ").splitlines():
        if line.startswith("\t"):
            for target in targets:
                rules[target][1].append(line)
        elif found := re.match(r"(?:export\s+)?(\w+)\s*[:?]*=\s*([^#]*)", line):
            variables[found[1]] = found[2].strip()
        elif found := re.match(r"([^:=#]+)::?([^;#]*)(?:;(.*))?", line):
            targets = found[1].split()
            for target in targets:
                needs, recipe = rules.setdefault(target, ([], []))
                needs += found[2].split()
                recipe += [found[3]] if found[3] else []
    return variables, rules


def _expand(line: str, variables: dict[str, str]) -> str | None:
    line = line.replace("$$", "\0")
    for _ in range(4):  # Variables may name others.
        line = re.sub(r"\$[({](\w+)[)}]", lambda found: variables.get(found[1], found[0]), line)
        if len(line) > _LARGEST_FILE // 100:
            return None
    return None if "$" in line else line.replace("\0", "$").lstrip("\t @+-")
