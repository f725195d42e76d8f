"""`/learn --sweep`. Cheap agents of its own write the notes, so the conversation does not grow."""

import shlex
from collections.abc import Sequence

from flowplan.claude_code.answers import Say
from flowplan.claude_code.steps import Steps
from flowplan.ladder import chain
from flowplan.ladder.sweep import Sweep, Unseen
from flowplan.project.setting_keys import AGENT_KEYS


def run(steps: Steps, names: Sequence[str], *, yes: bool = False, dry_run: bool = False) -> Say:
    sweep = Sweep(steps.project, names)
    told = Say(sweep.offer())
    if dry_run or not sweep.due:
        return told
    if not yes:
        agreed = shlex.join(["--sweep", "--yes", *names])
        # A plain "yes" answers for the cost, and not for settings that were never shown.
        chain.require_confirmed(steps.project, False, AGENT_KEYS)
        steps.session.offer("learn", agreed)
        return told.then(Say(f"To go ahead, say yes, or type /learn {agreed}"))
    chain.require_confirmed(steps.project, True, AGENT_KEYS)
    sweep.learn(Unseen())
    return told.then(Say(sweep.outcome()))
