"""Drives a run from the main conversation, whose model only launches the agents it is told to."""

import re
from pathlib import Path

from flowplan.claude_code.answers import Answer, Event, before_tool, deny
from flowplan.claude_code.phase_agent import ENDED, act_for, mark_of
from flowplan.claude_code.session import Session, environments
from flowplan.claude_code.wiring import AGENT
from flowplan.executor import finishing, paperwork, rules
from flowplan.executor.in_place import Checkout
from flowplan.executor.phase_work import PhaseWork
from flowplan.executor.run import Run
from flowplan.executor.state import Turn
from flowplan.executor.worktree import Worktree
from flowplan.project.errors import FlowError
from flowplan.project.files import ignored_folder, read_json, write_json
from flowplan.project.templates import render
from flowplan.shell import orphans

_RELAUNCHES = 2


def advance(session: Session, run: Run) -> rules.Start | rules.Wait | rules.Stop:
    """Do all that needs no agent. The phases of a `Start` each need one now."""
    act_for(run)
    while True:
        # An agent that has its verdict keeps its worktree until Claude Code has seen it end.
        step = run.next() if session.data.get("calls") else finishing.next_work(run)
        if not isinstance(step, rules.Start):
            return (
                step
                if isinstance(step, rules.Stop) and not session.data.get("calls")
                else rules.Wait()
            )
        if all(_needs_agent(PhaseWork(run, phase_id)) for phase_id in step.phases):
            return step


def _needs_agent(work: PhaseWork) -> bool:
    run = work.run
    place = work.recover()
    if isinstance(run.next_for(work.id), Turn):
        return work.can_afford()
    if not work.progress.outcome:
        work.note("claimed")
        place = Checkout(run) if run.state.in_place else place or Worktree.create(run)
        if work.enter(place) and work.advance(place):
            work.note("released")
    paperwork.after_phase(run, work.id)
    return False


def instructions(run: Run, phases: tuple[str, ...], attended: bool) -> str:
    ignored_folder(run.project.checkout / ".claude" / "worktrees")
    return render("dispatch", agent=AGENT, phases=phases, attended=attended)


def launch(event: Event, session: Session) -> Answer:
    """Turn the model's bare Agent call into a phase's brief, model and worktree."""
    given = event["tool_input"]
    with session.changing():
        if "run" not in session.data or event.get("agent_id"):
            return deny("No approved run needs an agent. The user starts one with /execute-plan.")
        run = Run(session.project, session.data["run"])
        step = advance(session, run) if session.data.get("calls") else run.next()
        asked = re.search(r"phase\s+([\w.]*\w)", str(given.get("prompt")), re.IGNORECASE)
        ready = step.phases if isinstance(step, rules.Start) else ()
        phase_id = next((key for key in ready if not asked or key == asked[1]), None)
        if phase_id is None or not isinstance(turn := run.next_for(phase_id), Turn):
            return deny(
                "That phase is not ready. Launch only what flowplan names, and end your turn."
            )
        work = PhaseWork(run, phase_id)
        work.note("claimed")
        call = {
            "subagent_type": AGENT,
            "description": f"Phase {phase_id}: {run.state.phase(phase_id).title}"[:80],
            "prompt": work.begin_turn(turn, with_brief=True),
            "model": work.progress.model,
            "isolation": None if run.state.in_place else "worktree",
            "run_in_background": None if session.attended else False,
        }
        session.data.setdefault("calls", {})[event["tool_use_id"]] = phase_id
        session.forget("reminders")
    return before_tool(
        updatedInput={key: value for key, value in call.items() if value is not None}
    )


def calls_ended(session: Session, run: Run, ended: list[str]) -> None:
    """Whatever Claude Code says of an agent, with no verdict in the journal it was interrupted."""
    act_for(run)
    calls = session.data.setdefault("calls", {})
    for path in session.folder.glob("agents/*.json"):
        agent = read_json(path)
        if agent.get("call") in calls:
            calls[agent["call"]] = agent["phase"]  # Without phase isolation, it moves on.
        if agent.get("call") in ended:
            write_json(path, ENDED)
            _clear_up(run, f"agent-{path.stem}", agent["top"])
    for call in ended:
        paperwork.after_phase(run, calls.pop(call))
    strikes = session.data.setdefault("strikes", {})
    for phase_id, progress in run.state.progress.items():
        moving_on = calls and not run.state.settings["phase_isolation"]
        if progress.active and phase_id not in calls.values() and not moving_on:
            run.note("released", phase=phase_id)
            strikes[phase_id] = strikes.get(phase_id, 0) + 1
            if strikes[phase_id] > _RELAUNCHES:
                run.halt(FlowError(f"Phase {phase_id} keeps being interrupted before its verdict."))


def _clear_up(run: Run, name: str, top: str) -> None:
    orphans.end_marked(mark_of(name))
    (environments(run.project) / f"{name}.sh").unlink(missing_ok=True)
    in_use = any(progress.worktree == top for progress in run.state.progress.values())
    if not (in_use or run.state.in_place):
        Worktree(run, Path(top)).remove()
