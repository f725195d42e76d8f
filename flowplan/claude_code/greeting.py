"""The start of a conversation, and its restart after a compaction."""

import os
import shlex
import shutil
import sysconfig
from pathlib import Path

from flowplan.claude_code.answers import Answer, Event, Say
from flowplan.claude_code.session import (
    Session,
    drop_marker,
    end_work,
    environments,
    markers,
    processes,
)
from flowplan.project.layout import Project


def session_start(event: Event, session: Session) -> Answer | None:
    project = session.project
    if event.get("agent_id"):
        from flowplan.claude_code import phase_agent

        return Say(model=phase_agent.brief_again(event, session)).answer("SessionStart")
    if event["source"] != "compact":
        _prepare_shell(project)
        _forget_ended(project)
    elif writing := session.data.get("writing"):
        reminder = f"You are writing {writing['output']}: `flowplan next {writing['feature']}`"
        return Say(model=f"{reminder} prints flowplan's instructions again.").answer("SessionStart")
    if not (project.state / "features").exists():
        return None
    from flowplan.ladder.status import headlines

    if not (lines := headlines(project)):
        return None
    text = "\n".join(["flowplan has work in flight (`flowplan resume-work` tells more):", *lines])
    return Say(model=text).answer("SessionStart")


def _prepare_shell(project: Project) -> None:
    """The Bash tool finds flowplan, is known to be an agent, and uses its worktree's packages."""
    if not (path := os.environ.get("CLAUDE_ENV_FILE")):
        return
    scripts = shlex.quote(str(environments(project)))
    with open(path, "a") as file:
        file.write(
            f'export PATH="$PATH":{shlex.quote(sysconfig.get_path("scripts"))}\n'
            f"export FLOWPLAN_AGENT={shlex.quote(str(project.state))}\n"
            '_flowplan="${PWD##*/.claude/worktrees/}"\n'
            f'_flowplan={scripts}/"${{_flowplan%%/*}}.sh"\n'
            'if [ -f "$_flowplan" ]; then . "$_flowplan"; fi\n'
        )


def _forget_ended(project: Project) -> None:
    """A killed Claude Code says no goodbye, and its agents do not come back with `--continue`."""
    for folder in processes(project).glob("[0-9]*"):
        if _has_ended(folder):
            end_work(project, folder)
            drop_marker(markers(project) / folder.name)
            shutil.rmtree(folder, ignore_errors=True)


def _has_ended(folder: Path) -> bool:
    import psutil

    try:  # Process ids are reused, in a container every time.
        return psutil.Process(int(folder.name)).create_time() > folder.stat().st_mtime
    except (psutil.Error, OSError):
        return True
