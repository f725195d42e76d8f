"""What the pages and the API can do to a feature. Each long step is a `flowplan` command.

None of them passes --yes. An approval quotes the digest of what was shown, and the command that
acts on it compares that with what it is about to do.
"""

import time

from flowplan.executor import ownership
from flowplan.executor.run import Run
from flowplan.git.shown import Shown
from flowplan.ladder import answering, asks, executing, notes, proofs, stages
from flowplan.ladder.proofs import Standing
from flowplan.project.errors import BadInput, Conflict, NotFound, Refused
from flowplan.project.layout import Project
from flowplan.shell.history import History
from flowplan.web.launching import launch

MODES = {"discovery": "discovery-plan", "plan": "create-plan", "auto": "auto"}
_STARTING = 15  # Seconds.
_LONGEST_TEXT = 20_000  # Characters. It travels as an argument, and systems limit those.


def find(project: Project, name: str) -> Standing:
    """Its documents may all be shown, since any part of its page may quote them."""
    one = proofs.standing(project, name)
    plain = name.strip(".") and "/" not in name and name.isprintable() and len(name.encode()) < 200
    if not (plain and (one.documents or one.worked_on_here)):
        raise NotFound("There is no such feature. Features lists them all.")
    paths = {project.show(document.path) for document in one.documents}
    if hidden := paths - Shown(project, documents=True).only(paths):
        raise Refused(
            f"{min(hidden)} is ignored by git or leads out of the project, so it is not shown.\n"
            "To keep flow/ out of git, set share=local in place of an ignore rule."
        )
    return one


def start(
    project: Project, request: str, *, feature: str = "", mode: str = "discovery"
) -> tuple[str, int]:
    if mode not in MODES:
        raise BadInput(f"{mode!r} is no way to start. Use one of: {', '.join(MODES)}.")
    if not (request := _bounded(request.strip())):
        raise BadInput("Say what you want, as in: export reports as CSV.")
    one = stages.feature_for(project, request, feature.strip() or None)
    # Autopilot would run a plan that is there already, unseen.
    if one.documents or ownership.is_driven(one.run):
        raise Conflict(f"{one.feature} exists. Open it, or give this one another name.")
    ownership.refuse_agents(project, "start a stage")
    notes.update(one.run, request=request, chain=False)  # So it has a page from the first moment.
    return one.feature, _begin(one, mode, request)


def _begin(one: Standing, mode: str, request: str) -> int:
    words = [MODES[mode], f"--feature={one.feature}", "--", request]
    return launch(
        one.project, words, label=f"flowplan {words[0]} {one.feature}", feature=one.feature
    )


def resume(project: Project, feature: str) -> int:
    """Start the next stage, or carry on with what was stopped."""
    one = find(project, feature)
    if ownership.is_driven(one.run):
        raise Conflict(f"{feature} is being worked on already.")
    if asks.asks(one):
        raise Conflict(f"{feature} waits for an answer. Approve or reject that first.")
    if not (command := next_command(one)):
        raise Conflict(f"{feature} has nothing to carry on with.")
    if command == "discovery-plan":
        remembered = notes.read(one.run)
        quick = (remembered.get("writing") or {}).get("facts", {}).get("quick")
        return _begin(one, "plan" if quick else "discovery", remembered["request"])
    return run(project, command, feature)


def next_command(one: Standing) -> str | None:
    if one.chained:
        return "auto"
    if one.run.unfinished:
        return "execute-plan"
    if one.due == "discovery":
        return "discovery-plan" if notes.read(one.run).get("request") else None
    return proofs.COMMANDS.get(one.due)


def approve(
    project: Project,
    feature: str,
    seen: str,
    *,
    message: str = "",
    phase: str = "",
    branch: str = "",
) -> int:
    return _answer(project, "approve", feature, seen, message=message, phase=phase, branch=branch)


def reject(project: Project, feature: str, seen: str, *, message: str = "", phase: str = "") -> int:
    """With a message, a plan goes back for its next version."""
    return _answer(project, "reject", feature, seen, message=message, phase=phase)


def _answer(project: Project, verb: str, feature: str, seen: str, **options: str) -> int:
    # The command decides. Looking here as well lets the caller hear of a change at once.
    if not (waiting := asks.asks(find(project, feature))):
        raise Conflict(f"{feature} is not waiting for an answer any more.")
    if not (ask := next((ask for ask in waiting if ask.seen == seen), None)):
        raise Conflict(answering.CHANGED)
    if options["phase"] not in ("", ask.phase):
        raise BadInput(f"That digest is not of phase {options['phase']}. Leave the phase out.")
    if ask.kind == "publish" and verb == "approve":
        options["branch"] = options["branch"].strip() or ask.facts["branch"]  # The one shown.
    return run(project, verb, feature, **options | {"seen": seen, "phase": ask.phase})


def cancel(project: Project, feature: str) -> str:
    # A command that was only just launched has yet to take the feature on.
    history, run = History(project), Run(project, feature)
    deadline = time.monotonic() + _STARTING
    while time.monotonic() < deadline and history.find(1, status="running", feature=feature):
        if ownership.is_driven(run):
            break
        time.sleep(0.05)
    return str(executing.cancel(find(project, feature))["message"])


def run(project: Project, command: str, feature: str, *more: str, **options: str) -> int:
    """`flowplan COMMAND FEATURE`, with the options that have a value."""
    given = [f"--{name}={_bounded(text.strip())}" for name, text in options.items() if text.strip()]
    words = [*command.split(), *given, "--", feature, *more]
    return launch(project, words, label=f"flowplan {command} {feature}", feature=feature)


def _bounded(text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        raise BadInput(f"That is over {_LONGEST_TEXT:,} characters. Point at a file: @spec.md.")
    return text
