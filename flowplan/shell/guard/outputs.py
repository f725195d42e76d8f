"""A guess at what a call prints, for `rm -r $(mktemp -d)`, `find | xargs rm` and `curl | sh`."""

import os

from flowplan.shell.guard.arguments import Arguments, says
from flowplan.shell.guard.paths import Territory, resolve
from flowplan.shell.guard.steps import DOWNLOAD, SOME_FILE, UNKNOWN, Call, is_unknown

_DOWNLOADERS = {"curl", "wget", "fetch", "http", "https", "xh", "aria2c"}
_FILTERS = {"cat", "sort", "uniq", "head", "tail", "tee", "grep", "egrep", "tac"}
# What these print is meant for `eval`, and only sets the shell up.
_SHELL_SETUP = {"pyenv", "rbenv", "nodenv", "fnm", "conda", "mamba", "micromamba", "direnv"}
_SHELL_SETUP |= {"mise", "brew", "opam", "ssh-agent"}
_SETUP_VERBS = ("init", "env", "shell*", "export", "hook", "activate", "-s")


def printed(call: Call, territory: Territory) -> str:
    if call.program in _DOWNLOADERS or DOWNLOAD in call.stdin:
        return DOWNLOAD
    operands = Arguments(call.args).operands
    match call.program:
        case "echo":
            flags = 1 if call.args and call.args[0] in ("-n", "-e", "-ne", "-en") else 0
            return " ".join(call.args[flags:])
        case "printf" if operands:
            form = operands[0].replace("\\n", "\n").replace("\\0", "\n")
            return "".join(form.replace("%s", value) for value in operands[1:] or [""])
        case "pwd":
            return call.cwd
        case "mktemp":
            return _temporary(call)
        case "which" | "command" | "type" if operands:
            return operands[0]
        case "dirname" if operands and not is_unknown(os.path.basename(operands[0])):
            return os.path.dirname(operands[0]) or "."
        case "realpath" | "readlink" if operands and not is_unknown(operands[0]):
            return resolve(operands[0], call.cwd)
        case "basename" | "date" | "seq" | "uuidgen":
            return f"name{SOME_FILE}"
        case "find":
            return "\n".join(found_by(call))
        case "ls":
            return "\n".join(os.path.join(path, SOME_FILE) for path in operands or ["."])
        case "grep" | "rg" if Arguments(call.args).has("-l -L --files --files-with-matches"):
            return "\n".join(os.path.join(path, SOME_FILE) for path in operands[1:] or ["."])
        case "git":
            return _printed_by_git(call, territory)
        case program if program in _SHELL_SETUP and says(call.args, _SETUP_VERBS):
            return ":"
        case program if program in _FILTERS and call.stdin:
            return call.stdin
    return UNKNOWN


def saved_by(download: Call) -> list[str]:
    """The files that a download is kept in."""
    naming = "-O --output-document" if download.program == "wget" else "-o --output"
    given = Arguments(download.args, naming)
    keeps_name = download.program in ("wget", "tee") or given.has("-O --remote-name")
    return given.values(naming) or (given.operands if keeps_name else [])


def found_by(find: Call) -> list[str]:
    """Stand-ins for what `find` finds: one for each starting point."""
    starts = []
    for arg in find.args:
        if arg in ("-H", "-L", "-P"):
            continue
        if arg.startswith(("-", "(", "!")):
            break
        starts.append(arg)
    return [os.path.join(start, SOME_FILE) for start in starts or ["."]]


def _temporary(mktemp: Call) -> str:
    given = Arguments(mktemp.args, "-p --suffix")
    folder = given.value("-p --tmpdir")
    if folder is None and given.operands and not given.has("-t"):
        return given.operands[0]
    return os.path.join(folder or mktemp.env["TMPDIR"], f"tmp.{SOME_FILE}")


def _printed_by_git(call: Call, territory: Territory) -> str:
    if says(call.args, ["ls-files", "diff --name-only", "grep -l"]):
        return SOME_FILE
    if says(call.args, ["rev-parse --git-dir", "rev-parse --git-common-dir"]):
        return os.path.join(territory.checkout, ".git")
    if says(call.args, ["rev-parse --show-toplevel"]):
        zone = territory.zone(resolve(call.folder(Arguments(call.args, "-C").value("-C")), "/"))
        return {"workplace": territory.workplace, "checkout": territory.checkout}.get(zone, UNKNOWN)
    return UNKNOWN
