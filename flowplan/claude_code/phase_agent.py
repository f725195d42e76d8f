"""A native sub-agent that works on a phase: its first tool call, and the end of each turn."""

import os
import shlex
import threading
import time
from pathlib import Path
from typing import Any

from flowplan.activity import ledger
from flowplan.agents.turn import Reply
from flowplan.claude_code import spend
from flowplan.claude_code.answers import Answer, Event
from flowplan.claude_code.session import Session, environments
from flowplan.claude_code.wiring import AGENT
from flowplan.executor import ownership, paperwork, rules
from flowplan.executor.briefs import prompt_for
from flowplan.executor.phase_work import PhaseWork, workplace_at
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL
from flowplan.executor.workplace import Workplace
from flowplan.project import journal
from flowplan.project.errors import FlowError, LimitReached, NotSignedIn, ServiceDown
from flowplan.project.files import ignored_folder, read_json, write_atomic, write_json
from flowplan.project.locks import locked
from flowplan.project.surprises import explained
from flowplan.shell import orphans

Agent = dict[str, Any]
ENDED = {"over": "This phase has ended."}
_API_ERRORS: dict[str, FlowError] = {
    "rate_limit": LimitReached("Claude's usage limit is reached. Wait for it to reset."),
    "billing_error": LimitReached("Claude's credit is used up. Add some."),
    "authentication_failed": NotSignedIn("Claude Code is not signed in. Run /login."),
}


def act_for(run: Run) -> None:
    """A hook outlives a killed Claude Code, and must not go on working for it."""
    ownership.act_for(run)
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def adopt(event: Event, session: Session) -> Agent:
    """Once for each agent, before it can touch anything: put its worktree where the phase is."""
    path = session.agent_file(event["agent_id"])
    with locked(path.with_suffix(".lock")):
        if not (agent := read_json(path)):
            agent = _adopted(event, session)
            write_json(path, agent)
    return agent


def _adopted(event: Event, session: Session) -> Agent:
    name = f"agent-{event['agent_id']}"
    calls = session.data.get("calls", {})
    # After `/clear`, the agent's record is with the conversation that launched it.
    records = Path(event["transcript_path"]).parent.glob(f"*/subagents/{name}.meta.json")
    launches = (read_json(record).get("toolUseId") for record in records)
    call = next((launch for launch in launches if launch in calls), None)
    if not call:
        return {"over": "flowplan did not start this agent."}
    run, cwd = Run(session.project, session.data["run"]), Path(event["cwd"]).resolve()
    act_for(run)
    top = next((folder for folder in (cwd, *cwd.parents) if folder.name == name), None)
    if top:
        ignored_folder(top.parent)
        run.note("worktree", path=str(top))
    elif not run.state.in_place:
        return {"over": "This agent has no worktree of its own."}
    work, place = PhaseWork(run, calls[call]), workplace_at(run, str(top))
    _note_work(event, work)
    if not work.enter(place):
        return {"over": "The worktree could not be set up."}
    if top:
        _write_environment(session, place, name)
    return _at_work(work, place, call)


def _note_work(event: Event, work: PhaseWork) -> None:
    job = ledger.Work(work.run.feature, "execute-plan", work.id)
    ledger.note(work.run.project, job, session=event["session_id"], agent=event["agent_id"])


def _at_work(work: PhaseWork, place: Workplace, call: str) -> Agent:
    where = {"feature": work.run.feature, "phase": work.id, "top": str(place.top), "call": call}
    return where | {"bounds": work.bounds(place)}


def mark_of(name: str) -> str:
    """On whatever the agent's shell commands leave running."""
    return f"{os.environ[orphans.OWNER]}/{name}/"


def _write_environment(session: Session, place: Workplace, name: str) -> None:
    env = place.env | {orphans.MARK: mark_of(name)}
    lines = "".join(f"export {key}={shlex.quote(value)}\n" for key, value in env.items())
    write_atomic(environments(session.project) / f"{name}.sh", lines)


def stopped(event: Event, session: Session) -> Answer | None:
    """Check the turn, and send the agent back with the next one if there is one."""
    if "run" not in session.data:
        return None
    run = Run(session.project, session.data["run"])
    if event["hook_event_name"] == "StopFailure":
        if event.get("agent_type") == AGENT:
            said = f"Claude's API failed ({event.get('error')}). Check its status and your network."
            run.halt(_API_ERRORS.get(str(event.get("error"))) or ServiceDown(said))
        return None
    agent = adopt(event, session)
    if "over" in agent:
        return None
    act_for(run)
    work, place = PhaseWork(run, agent["phase"]), workplace_at(run, agent["top"])
    prompt = None
    try:
        spend.record(run, event["agent_transcript_path"])
        work.end_turn(place, _reply(event, session))
        work, prompt = _next_prompt(work, place)
        if work.id != agent["phase"]:
            _note_work(event, work)
    except Exception as error:  # Claude Code would report the agent as completed.
        run.halt(explained(error))
    agent = _at_work(work, place, agent["call"]) | ({} if prompt else ENDED)
    write_json(session.agent_file(event["agent_id"]), agent)
    return {"decision": "block", "reason": prompt} if prompt else None


def _next_prompt(work: PhaseWork, place: Workplace) -> tuple[PhaseWork, str | None]:
    run, with_brief = work.run, False
    while not (turn := work.advance(place)):
        paperwork.after_phase(run, work.id)
        step = run.next()
        if run.state.settings["phase_isolation"] or work.progress.outcome != "done":
            return work, None
        if not isinstance(step, rules.Start) or step.phases == (FINAL,):
            return work, None
        # Without phase isolation, the same agent goes on to the next phase.
        work, with_brief = PhaseWork(run, step.phases[0]), True
        work.note("claimed")
        work.recover()
        if not work.progress.outcome:
            work.enter(place)
    return work, work.begin_turn(turn, with_brief=with_brief)


def _reply(event: Event, session: Session) -> Reply:
    path = session.refusals_file(event["agent_id"])
    entries, _ = journal.read_from(path)
    path.unlink(missing_ok=True)

    def of(kind: str) -> list[str]:
        return [entry["what"] for entry in entries if entry["kind"] == kind]

    return Reply(
        event.get("last_assistant_message") or "",
        handed_back=of("handed_back"),
        denied=of("denied"),
        held=next(iter(of("held")), None),
    )


def brief_again(event: Event, session: Session) -> str:
    """A compaction may have dropped the brief."""
    agent = read_json(session.agent_file(event["agent_id"]))
    if not agent or "over" in agent:
        return ""
    run = Run(session.project, agent["feature"])
    turn = run.state.progress[agent["phase"]].turn
    return prompt_for(run, agent["phase"], turn, with_brief=True) if turn else ""
