"""The main conversation's events: where each one moves the ladder on, and where it stops it."""

import os
import re
import shutil

from flowplan.claude_code import board_verbs, dispatch, slash, spend
from flowplan.claude_code.answers import CONTEXT_LIMIT, Answer, Event, Say
from flowplan.claude_code.approval import ASK
from flowplan.claude_code.session import Session
from flowplan.claude_code.steps import Steps
from flowplan.claude_code.wording import with_slash_commands
from flowplan.executor.run import Run
from flowplan.ladder import chain, stages
from flowplan.ladder.assignment import Assignment
from flowplan.project.errors import FlowError, Paused
from flowplan.project.settings import load_settings
from flowplan.project.surprises import explained

_YES = re.compile(
    r"(y|yes|yeah|yep|ok|okay|sure|go|go ahead|go on|do it|continue|proceed)(,? please)?[.!]*", re.I
)
_NOT_A_FEATURE = re.compile(
    r"[/!#<]|.*\?\s*$|\S+(\s+\S+)?$|(what|why|how|where|which|who|when|is|are|does|did|explain|show"
    r"|tell|list|find|run|rename|commit|push|thanks|revert|bump)\b|.{0,40}\btypo\b",
    re.IGNORECASE | re.DOTALL,
)
_IF_FEATURE = (
    "flowplan's autopilot is on. If the user's message asks a question, or for a small edit, just "
    "answer it and ignore the rest of this note. If it asks for a feature, do only this:\n\n"
)
_WAIT = "flowplan needs nothing from you yet. End your turn with at most one short line."
_REMINDERS = 2


def handle(event: Event, session: Session) -> Answer | None:
    name = event["hook_event_name"]
    with session.changing():
        unseen, of_cards = session.data.get("unseen", ""), "job" in session.data
        say = _move_on(event, Steps(session))
        if not session.attended:
            say = _with_unseen(say, unseen, session)
        if "writing" in session.data and "transcript" not in session.data:
            path = event["transcript_path"]
            session.data["transcript"] = [os.path.getsize(path) if os.path.exists(path) else 0]
    if name == "SessionEnd" and not session.data:
        shutil.rmtree(session.folder, ignore_errors=True)
    say = say._replace(user=with_slash_commands(say.user))
    if name == "UserPromptExpansion":
        return say.answer(name)
    return _with_words_for_model(say, session, name, of_cards).answer(name)


def _move_on(event: Event, steps: Steps) -> Say:
    session = steps.session
    try:
        # Esc during a wake-up kills its hook and fires no event; the wake-up just comes again.
        if "busy" in session.data:
            _stop_run(steps)
        session.data["busy"] = True
        session.save()
        _count_spend(event, session)
        return _HANDLERS[event["hook_event_name"]](event, steps)
    except Exception as error:
        if not session.data.get("calls"):
            steps.let_go()
        return Say(str(explained(error)))
    finally:
        session.forget("busy")


def _with_unseen(say: Say, unseen: str, session: Session) -> Say:
    """With no screen, what is said on the way, such as a run's summary, waits for the last word."""
    everything = Say(unseen[-max(CONTEXT_LIMIT - len(say.user), 1) :]).then(say)
    waits = session.is_active and (say.model or not say.user)
    session.data["unseen"] = everything.user if waits else ""
    return everything if say.user and not waits else say


def _with_words_for_model(say: Say, session: Session, event: str, of_cards: bool) -> Say:
    """With no screen, the model's last message is all that anyone sees."""
    if say.model or not say.user or (event == "Stop" and session.attended):
        return say
    seen = "The user has seen it: add one line at most" if session.attended else "Repeat it whole"
    report = say.user
    if of_cards:
        from flowplan.board.view_text import untrusted

        report = untrusted(report)
    return Say(
        say.user, f"flowplan's report follows. {seen}, do nothing else, and stop.\n\n{report}"
    )


def _count_spend(event: Event, session: Session) -> None:
    if (writing := session.data.get("writing")) and "transcript" in session.data:
        if "tentative" not in session.data:
            run = Run(session.project, writing["feature"])
            spend.record(run, event["transcript_path"], session.data["transcript"][0])
    else:
        session.forget("transcript")


def _typed_command(event: Event, steps: Steps) -> Say:
    return slash.run(steps, event["command_name"], event.get("command_args") or "")


def _prompt(event: Event, steps: Steps) -> Say:
    text = event["prompt"].strip()
    if "<task-notification>" in text:
        return _woken(text, steps)
    if text.startswith("/"):
        return Say()
    say = _spoken(text, steps)
    seen = board_verbs.take_seen(steps.session, CONTEXT_LIMIT - len(say.model))
    return Say(model=seen).then(say)


def _spoken(text: str, steps: Steps) -> Say:
    data = steps.data
    offer = steps.session.take_offer()
    if offer and _YES.fullmatch(text):
        return slash.run(steps, offer["command"], offer["feature"])
    if "tentative" in data or (data.keys() & {"run", "approval"} and not data.get("calls")):
        steps.let_go()
    if "writing" in data:
        data["loose"] = True
    if steps.session.is_active or _NOT_A_FEATURE.match(text):
        return Say()
    try:
        return _offer_autopilot(text, steps)
    except FlowError as error:  # Which must not get in the way of a small edit.
        return Say(
            model=f"{_IF_FEATURE}Tell the user this, and stop: {with_slash_commands(str(error))}"
        )


def _offer_autopilot(text: str, steps: Steps) -> Say:
    if not load_settings(steps.project).autopilot:
        return Say()
    chain.require_confirmed(steps.project, False)
    assignment = stages.discovery(
        stages.feature_for(steps.project, text, None), text, can_ask=False
    )
    assignment.facts["request"] = text
    return Say(model=_IF_FEATURE + steps.write(assignment, tentative=True).model)


def _woken(text: str, steps: Steps) -> Say:
    ended = [call for call in steps.data.get("calls", {}) if call in text]
    if ended and re.search(r"<status>(stopped|killed)</status>", text):
        _stop_run(steps)
    if "run" not in steps.data:
        return Say()
    say = _carry_on(steps, ended)
    return say if any(say) else Say(model=_WAIT)


def _carry_on(steps: Steps, ended: list[str]) -> Say:
    dispatch.calls_ended(steps.session, Run(steps.project, steps.data["run"]), ended)
    return steps.drive()


def _after_tools(event: Event, steps: Steps) -> Say:
    data = steps.data
    if "writing" in data:
        assignment = Assignment(**data["writing"])
        changed = assignment.current_stamp(steps.project) != data.get("judged")
        return steps.judge_document() if assignment.written(steps.project) and changed else Say()
    made = [call["tool_use_id"] for call in event.get("tool_calls", [])]
    ours = [call for call in made if call in data.get("calls", {})]
    # Only without a screen does an Agent call wait for its agent.
    return _carry_on(steps, ours) if ours and not steps.session.attended else Say()


def _dialog(event: Event, steps: Steps) -> Say:
    return steps.dialog_answered(event) if "approval" in steps.data else Say()


def _stop(event: Event, steps: Steps) -> Say:
    """The fallback for whatever the other events missed. Its words are shown, so they are few."""
    data = steps.data
    if "tentative" in data or "approval" in data:
        unasked = "approval" in data and not data["approval"].get("asked")
        if unasked and not event["stop_hook_active"]:
            return Say(model=ASK)
        steps.let_go()
        return Say()
    say = Say()
    if "run" in data:
        say = _run_at_stop(event, steps)
    elif "writing" in data and data["writing"]["facts"].get("optional") and "judged" not in data:
        say = _talk_at_stop(event, steps)
    elif "writing" in data and not _may_be_asking(event, steps):
        if "loose" in data:  # The user has moved on to something else.
            return _ended(event, steps)
        say = steps.judge_document()
    long = "writing" in data and say.model == data["writing"]["prompt"]
    return Say(say.user, steps.pointer()) if long else say


def _talk_at_stop(event: Event, steps: Steps) -> Say:
    """A talk lasts while the model asks, and one turn more, in case the document follows."""
    assignment = Assignment(**steps.data["writing"])
    if assignment.written(steps.project):
        return steps.judge_document()
    just_asked = steps.data.pop("asked", False)
    if _agents_at_work(event):
        return Say()
    if assignment.facts.get("talk"):
        steps.data["asked"] = _asks(event)
        if steps.data["asked"] or just_asked or "loose" not in steps.data:
            return Say()
    return _ended(event, steps)


def _asks(event: Event) -> bool:
    return bool(re.search("[?\uff1f\u061f]", event.get("last_assistant_message") or ""))


def _run_at_stop(event: Event, steps: Steps) -> Say:
    say = _carry_on(steps, [] if _agents_at_work(event) else list(steps.data.get("calls", {})))
    if say.model and "run" in steps.data:
        steps.data["reminders"] = steps.data.get("reminders", 0) + 1
        if steps.data["reminders"] > _REMINDERS:
            feature = steps.data["run"]
            raise FlowError(
                f"The model does not launch the agents. Run /execute-plan {feature} again."
            )
    return say


def _may_be_asking(event: Event, steps: Steps) -> bool:
    """A stage may end its turn on a question to the user, or wait for a helper of its own."""
    there = steps.session.attended and "chain" not in steps.data
    return _agents_at_work(event) or (there and _asks(event) and "judged" not in steps.data)


def _agents_at_work(event: Event) -> bool:
    over = ("completed", "failed", "stopped", "killed")
    tasks = event.get("background_tasks", [])
    return any(task["type"] == "subagent" and task["status"] not in over for task in tasks)


def _stop_run(steps: Steps) -> None:
    steps.session.forget("chain")
    if "run" in steps.data and (run := Run(steps.project, steps.data["run"])).unfinished:
        run.halt(Paused("You stopped the run."))


def _interrupted(event: Event, steps: Steps) -> Say:
    _stop_run(steps)
    if not (steps.data.get("calls") or _is_talking(steps)):
        steps.let_go()
    return Say()


def _is_talking(steps: Steps) -> bool:
    """One turn of a brainstorm or a lesson may be cut short without ending it."""
    return "writing" in steps.data and bool(steps.data["writing"]["facts"].get("talk"))


def _api_failed(event: Event, steps: Steps) -> Say:
    return Say() if steps.data.get("calls") or _is_talking(steps) else _ended(event, steps)


def _conversation_ended(event: Event, steps: Steps) -> Say:
    """After `/clear` or `/resume` the agents work on, and the next conversation hears of them."""
    lives_on = event.get("reason") in ("clear", "resume") and steps.data.get("calls")
    return Say() if lives_on else _ended(event, steps)


def _ended(event: Event, steps: Steps) -> Say:
    steps.let_go()
    return Say()


_HANDLERS = {
    "UserPromptExpansion": _typed_command,
    "UserPromptSubmit": _prompt,
    "PostToolBatch": _after_tools,
    "PostToolUse": _dialog,
    "Stop": _stop,
    "StopFailure": _api_failed,
    "Interrupt": _interrupted,
    "SessionEnd": _conversation_ended,
}
