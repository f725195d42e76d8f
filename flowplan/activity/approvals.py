"""Which agents a dialog in Claude Code is holding up. No I/O.

Claude Code says that it waits, but not for whom, and no event tells of the answer. The transcripts
give the calls that have no result yet, and the ones that are seen to be running are ruled out.
"""

import re
from collections.abc import Mapping, Sequence

from flowplan.activity.processes import Claude, Shell
from flowplan.activity.trail import Call

# Over in a moment, or asking by nature: if one of these is open, it is held up.
_BRIEF = ("Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "AskUserQuestion", "ExitPlanMode")
_LONG = ("Agent", "Task", "TaskOutput")  # Open for as long as another agent works.
_DIALOG_DELAY = 5  # Seconds from a call to its dialog, at most.


def held_up(
    claude: Claude, open_calls: Mapping[str, Sequence[Call]], shells: Sequence[Shell]
) -> dict[str, Call]:
    """By agent, out of all the agents of one Claude Code."""
    if claude.status != "waiting":
        return {}
    calls = sorted(
        ((agent, call) for agent, calls in open_calls.items() for call in calls),
        key=lambda pair: pair[1].started,
    )
    running = _running([call for _, call in calls if call.tool == "Bash"], shells)
    # An agent's later calls are only queued behind the one that runs.
    working = {agent for agent, call in calls if any(call is other for other in running)}
    unseen = [(agent, call) for agent, call in calls if agent not in working]
    sure = [(agent, call) for agent, call in unseen if call.tool in ("Bash", *_BRIEF)]
    # A web or MCP call looks the same running and waiting, so it is named only if none else is.
    doubtful = [(agent, call) for agent, call in unseen if call.tool not in _LONG]
    fresh = [pair for pair in doubtful if pair[1].started > claude.since - _DIALOG_DELAY]
    asks_leave = claude.waiting_for.startswith("permission")
    return dict(reversed(sure or (asks_leave and (fresh or doubtful[-1:])) or []))


def _running(calls: list[Call], shells: Sequence[Shell]) -> list[Call]:
    """Claude Code wraps and requotes a command, so it is known by its words, in order."""
    free, found = [(shell.started, _words(shell.command)) for shell in shells], []
    # The longest first, or `npm test` would claim the shell of `npm test -- cart`. Among equals
    # the oldest, since dialogs are answered in turn.
    for call in sorted(calls, key=lambda call: -len(call.aim)):
        words = _words(call.aim)
        for shell in sorted(free):
            if shell[0] >= call.started and _within(words, shell[1]):
                free.remove(shell)
                found.append(call)
                break
    return found


def _words(command: str) -> list[str]:
    return re.findall(r"\w+", command)


def _within(words: list[str], others: list[str]) -> bool:
    rest = iter(others)
    return all(word in rest for word in words)
