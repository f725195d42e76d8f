"""Which files the common programs write or delete."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from flowplan.shell.guard.arguments import FOLDER_OPTIONS, Arguments
from flowplan.shell.guard.outputs import found_by
from flowplan.shell.guard.paths import Territory, resolve, within
from flowplan.shell.guard.steps import SOME_FILE, Call, is_unknown, shown
from flowplan.shell.guard.tables import listed
from flowplan.shell.guard.verdict import Verdict, ask

# "create" makes a folder unless it is there; "link" replaces a name, not what it points to.
Effect = Literal["write", "create", "link", "delete"]
Effects = Iterator[tuple[Effect, str]]

_MOST_MATCHES = 1000

# program: (what it does to each operand, its options that take a value, operands to skip)
_ON_OPERANDS: dict[str, tuple[Effect, str, int]] = {
    "rm": ("delete", "", 0),
    "rmdir": ("delete", "", 0),
    "unlink": ("delete", "", 0),
    "rimraf": ("delete", "", 0),
    "shred": ("delete", "-n -s", 0),
    "truncate": ("write", "-s -r --size --reference", 0),
    "touch": ("write", "-d -r -t --date --reference", 0),
    "tee": ("write", "", 0),
    "sponge": ("write", "", 0),
    "mkfifo": ("write", "-m", 0),
    "mkdir": ("create", "-m --mode", 0),
    "chown": ("write", "", 1),
    "chgrp": ("write", "", 1),
}
# program: its options that name a file or folder to write
_OUTPUT_OPTIONS = {
    "curl": "-o --output --output-dir",
    "wget": "-O -P --output-document --directory-prefix",
    "sort": "-o --output",
    "git": "--output",
    **dict.fromkeys(("cc", "gcc", "g++", "clang", "go", "rustc", "pandoc"), "-o"),
}
# These change the project in the folder they run in, in the notation of `tables`.
_INSTALLERS = {
    **dict.fromkeys(
        ("npm", "pnpm", "yarn", "bun"), "install, i, ci, add, remove, uninstall, update"
    ),
    **dict.fromkeys(("uv", "poetry", "pdm"), "add, remove, sync, lock, install, update"),
    "cargo": "add, remove, update, fix, clean, fmt, !--check",
    "go": "get, mod tidy, fmt, generate",
    "bundle": "install, add, update",
}
# These rewrite their operands, or else the folder they run in.
_FORMATTERS = {
    "ruff": "format, --fix, !--check, !--diff",
    **dict.fromkeys(("black", "isort", "rustfmt"), "*, !--check, !--check-only, !--diff"),
    **dict.fromkeys(("prettier", "biome", "gofmt"), "--write, -w"),
    "eslint": "--fix",
}


def on_path(effect: Effect, path: str, cwd: str, territory: Territory) -> Iterator[Verdict]:
    whole = path if is_unknown(path[:1]) else os.path.join(cwd, path)
    if is_unknown(whole[:1]):
        if territory.document:
            yield territory.only_the_document()
        elif effect == "delete":
            yield ask(f"This removes a path that is only known when it runs ({shown(path)})")
        return
    for match in (whole, *matches(path, cwd)):
        target = resolve(match, cwd, follow=effect in ("write", "create"))
        if effect == "create" and within(territory.document or territory.workplace, target):
            continue
        yield territory.delete(target) if effect == "delete" else territory.write(target)


def matches(path: str, cwd: str) -> list[str]:
    if not any(wildcard in path for wildcard in "*?["):
        return []
    return list(islice(glob.iglob(path, root_dir=cwd), _MOST_MATCHES))


def effects(call: Call) -> Effects:
    if call.program in _ON_OPERANDS:
        effect, valued, skipped = _ON_OPERANDS[call.program]
        yield from ((effect, path) for path in Arguments(call.args, valued).operands[skipped:])
    if options := _OUTPUT_OPTIONS.get(call.program):
        paths = Arguments(call.args, options).values(options)
        yield from (("write", path) for path in paths if path != "-")
    if listed(call, _INSTALLERS):
        options = f"{FOLDER_OPTIONS} --project"
        yield "write", Arguments(call.args, options).value(options) or "."
    if listed(call, _FORMATTERS):
        operands = Arguments(call.args, "--config -c --ignore-path").operands
        paths = [path for path in operands if path not in ("format", "check")]
        yield from (("write", path) for path in paths or ["."])
    if call.program in _SPECIAL:
        yield from _SPECIAL[call.program](call)


def _copy(call: Call) -> Effects:
    valued = {"install": "-m -o -g", "rsync": "-e --exclude --include --filter"}.get(call.program)
    target_option = "" if call.program in ("rsync", "scp") else "-t --target-directory"
    given = Arguments(call.args, f"{valued or ''} {target_option}")
    sources = given.operands
    if call.program == "install" and given.has("-d"):
        yield from (("create", path) for path in sources)
        return
    if (target := given.value(target_option)) is None:
        if len(sources) < 2:
            return
        *sources, target = sources
    if call.program == "mv" or given.has("--remove-source-files"):
        yield from (("delete", path) for path in sources)
    if call.program in ("rsync", "scp") and re.match(r"[^/]+:", target):
        return
    if any(name.startswith("--delete") for name, _ in given.options):
        yield "delete", os.path.join(target, SOME_FILE)
    replaces_name = call.program in ("mv", "ln")
    if os.path.isdir(call.folder(target)) and not (replaces_name and given.has("-n -T")):
        targets = [os.path.join(target, os.path.basename(path)) for path in sources]
    else:
        targets = [target]
    yield from (("link" if replaces_name else "write", path) for path in targets)


def _edit_in_place(call: Call) -> Effects:
    script = "-e -f --expression --file" if call.program == "sed" else "-e -E"
    # What is glued to `-i` is a suffix for backups, not more options.
    args = [re.sub(r"^(-[a-zA-Z0]*?i)\W.*", r"\1", arg) for arg in call.args if arg]
    given = Arguments(args, f"{script} -M -I")
    if given.has("-i --in-place"):
        yield from (("write", path) for path in given.operands[0 if given.has(script) else 1 :])


def _chmod(call: Call) -> Effects:
    operands = Arguments(call.args).operands
    mode_is_option = any(re.fullmatch(r"-[rwx]+", arg) for arg in call.args)
    yield from (("write", path) for path in operands[0 if mode_is_option else 1 :])


def _dd(call: Call) -> Effects:
    yield from (("write", arg[3:]) for arg in call.args if arg.startswith("of="))


def _find(call: Call) -> Effects:
    if "-delete" in call.args:
        yield from (("delete", path) for path in found_by(call))


def _tar(call: Call) -> Effects:
    args = [f"-{call.args[0]}", *call.args[1:]] if "".join(call.args[:1]).isalpha() else call.args
    given = Arguments(args, "-f --file -C --directory")
    if given.has("-x --extract") and not given.has("-O --to-stdout"):
        yield "write", given.value("-C --directory") or "."
    elif given.has("-c -r -u --create") and (file := given.value("-f --file")) and file != "-":
        yield "write", file


def _unzip(call: Call) -> Effects:
    given = Arguments(call.args, "-d")
    if not given.has("-l -t -p -v"):
        yield "write", given.value("-d") or "."


def _compress(call: Call) -> Effects:
    given = Arguments(call.args)
    if not given.has("-c -t -l --stdout"):
        yield from (("write", path) for path in given.operands)


def _patch(call: Call) -> Effects:
    given = Arguments(call.args, "-d --directory -i --input -p -o")
    if not given.has("--dry-run"):
        yield "write", os.path.join(given.value("-d --directory") or ".", *given.operands[:1])


_SPECIAL = {
    **dict.fromkeys(("cp", "mv", "ln", "install", "rsync", "scp"), _copy),
    **dict.fromkeys(("sed", "perl"), _edit_in_place),
    **dict.fromkeys(("gzip", "gunzip", "bzip2", "xz"), _compress),
    "chmod": _chmod,
    "dd": _dd,
    "find": _find,
    "tar": _tar,
    "unzip": _unzip,
    "patch": _patch,
}
