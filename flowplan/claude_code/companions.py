"""`/brainstorm`, `/create-contract` and `/learn`."""

from pathlib import Path
from typing import Any

from flowplan.claude_code import typed
from flowplan.claude_code.answers import Say
from flowplan.claude_code.steps import Steps
from flowplan.documents import features
from flowplan.ladder import asides
from flowplan.ladder.assignment import Assignment
from flowplan.project.errors import Conflict, FlowError

_AFTER = {
    "brainstorm": "Sum the brainstorm up in three lines, and stop. Start no discovery and no code.",
    "create-contract": "Sum the contract up in three lines, with its open questions, and stop.",
    "learn": "Name the patterns that you wrote down, a line each, and stop.",
}


def run(steps: Steps, command: str, text: str) -> Say:
    """A refusal leaves the conversation in the middle of whatever it was doing."""
    try:
        if command == "learn" and text.strip() == "--list":
            from flowplan.ladder import sweep

            return Say(sweep.listing_text(sweep.listing(steps.project), slash=True))
        _require_free(steps)
        if command == "learn" and "--sweep" in text.split():
            return _sweep(steps, text)
        work = _COMMANDS[command](steps, text)
    except FlowError as error:
        return Say(str(error))
    steps.let_go()
    return _start(steps, work) if isinstance(work, Assignment) else carry_on(steps, work)


def _require_free(steps: Steps) -> None:
    if steps.data.get("calls"):
        steps.require_idle()
    if (work := steps.session.work) and not features.is_aside(work[0]):
        raise Conflict(
            f"This conversation is in the middle of {work[0]}. "
            "Answer what it asked first, or use another conversation."
        )


def _start(steps: Steps, assignment: Assignment) -> Say:
    return Say(assignment.facts.get("opening", "")).then(steps.write(assignment))


def carry_on(steps: Steps, result: dict[str, Any]) -> Say:
    """After a document is accepted: a curriculum goes on to its next step."""
    told = Say(asides.accepted_text(result, slash=True))
    if "steps" not in result:
        return told.then(Say(model=_AFTER[result["stage"]]))
    lesson = asides.lesson(steps.project, steps.project.root / result["path"])
    return told.then(_start(steps, lesson)) if lesson and steps.session.attended else told


def _sweep(steps: Steps, text: str) -> Say:
    from flowplan.claude_code import sweeping

    flags = typed.Flags("learn", switches="sweep yes dry-run").read(text)
    steps.let_go()
    return sweeping.run(steps, flags.words, yes=flags.yes, dry_run=flags.dry_run)


def _brainstorm(steps: Steps, text: str) -> Assignment:
    idea, _ = typed.prose("brainstorm", text)
    return asides.brainstorm(steps.project, typed.unquoted(idea), can_ask=steps.session.attended)


def _contract(steps: Steps, text: str) -> Assignment:
    from flowplan.ladder import contracts

    flags = typed.Flags("create-contract", switches="replace repo", values="name").read(text)
    name = "".join(flags.name[-1:])
    return contracts.assign(
        steps.project, flags.words, name, replace=flags.replace, repository=flags.repo
    )


def _learn(steps: Steps, text: str) -> Assignment | dict[str, Any]:
    topic, flags = typed.prose("learn", text, switches="global new")
    everywhere = "global" in flags
    if not topic:
        return asides.patterns(steps.project, everywhere=everywhere)
    course = asides.course(
        steps.project, typed.unquoted(topic), anew="new" in flags, everywhere=everywhere
    )
    return (
        asides.progress(steps.project, course, everywhere) if isinstance(course, Path) else course
    )


_COMMANDS = {"brainstorm": _brainstorm, "create-contract": _contract, "learn": _learn}
