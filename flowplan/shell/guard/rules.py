"""The verdicts on one step."""

import re
from collections.abc import Iterator

from flowplan.shell.guard.arguments import Arguments
from flowplan.shell.guard.effects import effects, matches, on_path
from flowplan.shell.guard.git_rules import git_verdicts
from flowplan.shell.guard.paths import Territory
from flowplan.shell.guard.steps import (
    DOWNLOAD,
    RUNS_DOWNLOAD,
    Call,
    Doubt,
    Redirect,
    Step,
    is_unknown,
)
from flowplan.shell.guard.tables import DATABASE, IRREVERSIBLE, listed
from flowplan.shell.guard.verdict import Verdict, ask
from flowplan.shell.guard.wrappers import inline_code

# These approve something, start a stage, or write to the checkout from wherever they are run.
_FOR_PEOPLE = (
    "approve reject execute-plan auto publish abandon undo init uninstall import "
    "discovery-plan create-plan review-code write-tests secret "
    "brainstorm create-contract learn"
)
# The board's verbs that only read or remark. The rest start runs, approve, publish, write to the
# checkout, or would let an agent call its own card done.
_BOARD_FOR_AGENTS = (
    "list show search pull status sync log standup decisions whoami "
    "comment create propose ping heartbeat verify"
)


def verdicts(step: Step, territory: Territory) -> Iterator[Verdict]:
    if isinstance(step, Doubt):
        yield ask(step.cause)
    elif isinstance(step, Redirect):
        yield from on_path("write", step.path, step.cwd, territory)
    else:
        yield from _on_program(step)
        if step.program == "git":
            yield from git_verdicts(step, territory)
        for effect, path in effects(step) if step.local else ():
            yield from on_path(effect, path, step.cwd, territory)


def _on_program(call: Call) -> Iterator[Verdict]:
    if DOWNLOAD in call.program:
        yield ask(RUNS_DOWNLOAD.cause)
    elif is_unknown(call.program):
        yield ask(f"There is no telling which program `{call}` runs")
    if any(map(_borrows_approval, (call, *_matching(call)))):
        yield Verdict(
            "deny",
            f"`{call}` is for the user to run, not for an agent. If you need a decision, "
            "end your reply with a line that starts with BLOCKED: and ask for it.",
        )
    if listed(call, DATABASE):
        yield Verdict(
            "hand_back",
            f"`{call}` touches a database, so it is left for the user to run. "
            "Carry on without it, and do not reach the database another way.",
        )
    for harm, table in IRREVERSIBLE.items():
        if listed(call, table):
            yield ask(f"`{call}` {harm}")


def _matching(call: Call) -> Iterator[Call]:
    """The calls that a wildcard in the program's name stands for."""
    for path in matches(call.argv[0], call.cwd):
        yield Call([path, *call.args], call.cwd, call.stdin, call.env, call.local)


def _borrows_approval(call: Call) -> bool:
    if call.program == "flowplan-hook":
        return True
    if call.program == "claude":  # A slash command in its prompt would count as typed.
        return any(
            re.match(r"/(flowplan:)?(execute-plan|flow|board|write-tests|learn)\b", arg)
            for arg in call.args
        )
    if "flowplan" in (code := inline_code(call)):
        on_board = re.findall(r"""flowplan['", ]+board['", ]+(\w[\w-]*)""", code)
        if not set(on_board) <= set(_BOARD_FOR_AGENTS.split()):
            return True
        return bool(re.search(r"""['" ](approve|reject|execute-plan)['" ]|flowplan-hook""", code))
    if call.program != "flowplan":
        return False
    given = Arguments(call.args, "--as --persona")
    if not given.operands or call.args[1:] in (["--help"], ["-help"]):
        return False
    verb, *rest = given.operands
    if verb == "board" and rest and call.args[2:] not in (["--help"], ["-help"]):
        return rest[0] not in _BOARD_FOR_AGENTS.split() or given.has("--sync-md")
    if verb == "note":  # It writes to the checkout, unless it only shows or lists.
        return call.args[1:] not in ([], ["--json"]) and call.args[1] != "--show"
    if verb == "config":
        return given.has("--unset --reset") or any("=" in arg or is_unknown(arg) for arg in rest)
    return is_unknown(verb) or verb in _FOR_PEOPLE.split()
