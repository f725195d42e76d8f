"""Programs that start other programs, and how to find what they start."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from flowplan.shell.guard.arguments import FOLDER_OPTIONS, Arguments, after
from flowplan.shell.guard.outputs import found_by
from flowplan.shell.guard.steps import DOWNLOAD, RUNS_DOWNLOAD, UNKNOWN, Call, Doubt, Script

Started = Iterator[Call | Script | Doubt]

_UV = (
    "--with -w --with-editable --with-requirements --python -p --project --directory --package "
    "--extra --group --only-group --env-file --from --index"
)
_CONDA = "-n --name -p --cwd"
_NPX = "-p --package -c --call -w --workspace"
_CONTAINER = (
    "-e --env --env-file -u --user -w --workdir -v --volume -p --publish --name --network "
    "--entrypoint --platform --mount -l --label"
)

# program: {subcommand: (its options that take a value, its operands before the command)}
_PREFIXES: dict[str, dict[str, tuple[str, int]]] = {
    "sudo": {"": ("-u -g -h -p -D -R -T -U --user --group --chdir", 0)},
    "doas": {"": ("-u", 0)},
    "env": {"": ("-u --unset -C --chdir -S --split-string", 0)},
    "command": {"": ("", 0)},
    "builtin": {"": ("", 0)},
    "exec": {"": ("-a", 0)},
    "time": {"": ("-f -o --format --output", 0)},
    "timeout": {"": ("-k -s --kill-after --signal", 1)},
    "nice": {"": ("-n --adjustment", 0)},
    "ionice": {"": ("-c -n", 0)},
    "nohup": {"": ("", 0)},
    "setsid": {"": ("", 0)},
    "stdbuf": {"": ("-i -o -e", 0)},
    "flock": {"": ("-w -E --timeout", 1)},
    "busybox": {"": ("", 0)},
    "xvfb-run": {"": ("-n -s -e -f", 0)},
    "cross-env": {"": ("", 0)},
    "corepack": {"": ("", 0)},
    "dotenv": {"run": ("", 0), "": ("-e -v -f", 0)},
    "dotenvx": {"run": ("-f -e", 0)},
    "doppler": {"run": ("-p -c", 0)},
    "direnv": {"exec": ("", 1)},
    "npx": {"": (_NPX, 0)},
    "pnpx": {"": (_NPX, 0)},
    "bunx": {"": (_NPX, 0)},
    "npm": {"exec": (_NPX, 0), "x": (_NPX, 0)},
    "pnpm": {"exec": ("", 0), "dlx": (_NPX, 0)},
    "yarn": {"exec": ("", 0), "dlx": (_NPX, 0)},
    "bun": {"x": (_NPX, 0)},
    "uv": {"run": (_UV, 0), "tool run": (_UV, 0)},
    "uvx": {"": (_UV, 0)},
    "pipx": {"run": ("--spec --python", 0)},
    "poetry": {"run": ("", 0)},
    "pipenv": {"run": ("", 0)},
    "pdm": {"run": ("-p", 0)},
    "hatch": {"run": ("", 0)},
    "rye": {"run": ("", 0)},
    "pixi": {"run": ("-e --environment", 0)},
    "conda": {"run": (_CONDA, 0)},
    "mamba": {"run": (_CONDA, 0)},
    "micromamba": {"run": (_CONDA, 0)},
    "coverage": {"run": ("--source --rcfile --include --omit", 0)},
    "bundle": {"exec": ("", 0)},
    "composer": {"exec": ("", 0)},
    "spring": {"": ("", 0)},
    "flowplan": {"run": ("--param --label", 0)},
}
# The same, for those whose command runs in a container or on another machine.
_REMOTE_PREFIXES: dict[str, dict[str, tuple[str, int]]] = {
    "docker": dict.fromkeys(("exec", "run", "compose exec", "compose run"), (_CONTAINER, 1)),
    "podman": dict.fromkeys(("exec", "run"), (_CONTAINER, 1)),
    "docker-compose": dict.fromkeys(("exec", "run"), (_CONTAINER, 1)),
    "kubectl": {"exec": ("-n --namespace -c --container", 1)},
    "heroku": {"run": ("-a --app", 0)},
}
_AS_TEXT = {"env": "-S --split-string", "flock": "-c"}  # Options whose value is a command line.
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"}
# interpreter: (options that give the program as text, other options that take a value)
_INTERPRETERS = {
    "python": ("-c", "-m -W -X"),
    "node": ("-e -p --eval --print", "-r --require --import --loader"),
    "tsx": ("-e", ""),
    "ts-node": ("-e", "-r"),
    "ruby": ("-e", "-I -r"),
    "perl": ("-e -E", "-I -M"),
    "php": ("-r", "-d"),
}
_TASK_RUNNERS = {"npm", "pnpm", "yarn", "bun", "make", "gmake", "run-s", "run-p", "npm-run-all"}


def started_by(call: Call) -> Started:
    if call.program in _SHELLS:
        yield from _shell(call)
    elif call.program in _INTERPRETERS:
        yield from _interpreter(call)
    elif call.program in _SPECIAL:
        yield from _SPECIAL[call.program](call)
    elif prefixed := list(_prefixed(call)):
        yield from prefixed
    elif call.program in _TASK_RUNNERS:
        from flowplan.shell.guard.scripts import scripts_run_by

        yield from scripts_run_by(call)


def inline_code(call: Call) -> str:
    """The program that an interpreter gets as an argument or on its standard input."""
    if call.program not in _INTERPRETERS:
        return ""
    given = _interpreter_arguments(call)
    if code := given.values(_INTERPRETERS[call.program][0]):
        return "\n".join(code)
    return call.stdin if given.operands[:1] in ([], ["-"]) and not given.has("-m") else ""


def _run(argv: Sequence[str], by: Call, folder: str | None = None, local: bool = True) -> Started:
    settings = list(takewhile(lambda word: re.match(r"\w+=|--?$", word), argv))
    env = {**by.env, **dict(word.split("=", 1) for word in settings if "=" in word)}
    if argv := argv[len(settings) :]:
        yield Call(argv, by.folder(folder), by.stdin, env, by.local and local)


def _prefixed(call: Call) -> Started:
    remote = call.program in _REMOTE_PREFIXES
    forms = (_REMOTE_PREFIXES if remote else _PREFIXES).get(call.program, {})
    for subcommand, (valued, skipped) in forms.items():
        if (position := after(call.args, subcommand)) is None:
            continue
        given = Arguments(call.args[position:], valued, in_order=True)
        if call.program == "command" and given.has("-v -V"):
            return
        if call.program == "flowplan" and "--" not in call.args:
            return  # The operands name a recipe, whose commands are judged when it starts.
        argv = given.operands[skipped:]
        if call.program == "flowplan" and len(argv) == 1:
            argv = ["sh", "-c", *argv]
        if remote or skipped:  # Options may follow the container's name or the lock file, too.
            given = Arguments(argv, f"{valued} -c", in_order=True)
            argv = given.operands
        leading = Arguments(call.args[:position], FOLDER_OPTIONS)
        folder = given.value(FOLDER_OPTIONS) or leading.value(FOLDER_OPTIONS)
        as_text = "-c --call" if valued == _NPX else _AS_TEXT.get(call.program, "")
        if line := given.value(as_text):
            yield Script(" ".join([line, *argv]), call.folder(folder))
        else:
            yield from _run(argv, call, folder, local=not remote)
        return


def _shell(call: Call) -> Started:
    given = Arguments(call.args, "-o -O --rcfile", in_order=True)
    if given.has("-n --version"):
        return
    if given.has("-c"):
        yield Script("".join(given.operands[:1]), call.cwd, given.operands[1:])
    elif given.has("-s") or given.operands[:1] in ([], ["-"], ["/dev/stdin"]):
        yield Script(call.stdin, call.cwd, ["sh", *given.operands])
    else:
        yield from _script_file(given.operands, call)


def _script_file(argv: Sequence[str], by: Call) -> Started:
    """What is in the file is not read, but its name may be known, as `manage.py` is."""
    if argv and UNKNOWN not in argv[0]:
        own = re.search(r"\bflowplan/(__main__|cli/\w+|claude_code/\w+)\.py$", argv[0])
        yield from _run([_entry_point(own[0]) if own else argv[0], *argv[1:]], by)


def _entry_point(module: str) -> str:
    package = re.split(r"[./]", module)[0]
    return "flowplan-hook" if package == "flowplan" and "claude_code" in module else package


def _source(call: Call) -> Started:
    if call.args[:1] == ["/dev/stdin"]:
        yield Script(call.stdin, call.cwd)
    else:
        yield from _script_file(call.args, call)


def _interpreter_arguments(call: Call) -> Arguments:
    args = call.args
    if "-m" in args and call.program == "python":  # What follows the module is the module's own.
        end = args.index("-m") + 2
        args = [*args[:end], "--", *args[end:]]
    return Arguments(args, " ".join(_INTERPRETERS[call.program]), in_order=True)


def _interpreter(call: Call) -> Started:
    given = _interpreter_arguments(call)
    if code := inline_code(call):
        if DOWNLOAD in code:
            yield RUNS_DOWNLOAD
    elif call.program == "python" and (module := given.value("-m")):
        yield from _script_file([_entry_point(module), *given.operands], call)
    else:
        yield from _script_file(given.operands, call)


def _xargs(call: Call) -> Started:
    valued = "-I -n -P -L -d -a -E -s --max-args --max-procs --delimiter --arg-file"
    given = Arguments(call.args, valued, in_order=True)
    items = call.stdin if call.stdin and not given.has("-a --arg-file") else UNKNOWN
    if given.has("-I -i --replace"):
        mark = given.value("-I --replace") or "{}"
        for item in items.splitlines():
            yield from _run([word.replace(mark, item) for word in given.operands], call)
    else:
        yield from _run([*(given.operands or ["echo"]), *items.split()], call)


def _find(call: Call) -> Started:
    for position, arg in enumerate(call.args):
        if arg in ("-exec", "-execdir", "-ok", "-okdir"):
            argv = list(takewhile(lambda word: word not in (";", "+"), call.args[position + 1 :]))
            for found in found_by(call):
                yield from _run([word.replace("{}", found) for word in argv], call)


def _ssh(call: Call) -> Started:
    operands = Arguments(call.args, "-i -p -o -l -F -J -L -R -D", in_order=True).operands
    yield Script(" ".join(operands[1:]) or call.stdin, os.sep, local=False)


def _su(call: Call) -> Started:
    for line in Arguments(call.args, "-c --command").values("-c --command"):
        yield Script(line, call.cwd)


def _watch(call: Call) -> Started:
    yield Script(" ".join(Arguments(call.args, "-n --interval", in_order=True).operands), call.cwd)


def _concurrently(call: Call) -> Started:
    for line in Arguments(call.args, "-n --names -c --prefix-colors -p --prefix -s").operands:
        yield Script(re.sub(r"^(npm|pnpm|yarn|bun):", r"\1 run ", line), call.cwd)


def _flowplan(call: Call) -> Started:
    given = Arguments(call.args, "--as --persona --cmd")
    if given.operands[:2] == ["board", "verify"]:
        yield from (Script(line, call.cwd) for line in given.values("--cmd"))
    else:
        yield from _prefixed(call)


_SPECIAL = {
    "flowplan": _flowplan,
    "source": _source,
    ".": _source,
    "xargs": _xargs,
    "find": _find,
    "ssh": _ssh,
    "su": _su,
    "script": _su,
    "watch": _watch,
    "concurrently": _concurrently,
}
