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
from flowplan.project.errors import FlowError
from flowplan.project.layout import Project

_BRANCH = "flowplan/board"
_ROWS, _LINES, _WIDTH = 3, 20, 160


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
    return Say(model=_in_flight(project)).then(Say(model=_my_cards(project))).answer("SessionStart")


def _in_flight(project: Project) -> str:
    if not (project.state / "features").exists():
        return ""
    from flowplan.ladder.status import headlines

    if not (lines := headlines(project)):
        return ""
    return "\n".join(["flowplan has work in flight (`flowplan resume-work` tells more):", *lines])


def _my_cards(project: Project) -> str:
    """As the board was when last fetched."""
    if not _has_board(project):
        return ""
    from flowplan.board import view_text, views
    from flowplan.board.store import Store

    try:
        store = Store(project)
        found = views.pull(store, store.read(fetch=False).board)
    except FlowError:  # The first board command will say what is wrong.
        return ""
    others: views.Data = {"overdue": [], "stale": [], "decisions": []}
    lines = [line for line in view_text.pull(found | others, _ROWS).splitlines() if line]
    if not lines:
        return ""
    lines = [f"As {found['actor']} {found['persona']}".strip(), *lines[:_LINES]]
    fenced = view_text.untrusted("\n".join(line[:_WIDTH] for line in lines))
    return f"Open work on flowplan's board (`flowplan board pull` tells more).\n{fenced}"


def _has_board(project: Project) -> bool:
    """Found without starting git or loading the board. A .flowdeck card alone is no one's."""
    git = project.git_common
    if (git / "flowplan" / "board").exists():
        return True

    def mentions(name: str, text: str) -> bool:
        return (git / name).is_file() and text.encode() in (git / name).read_bytes()

    # A new clone has fetched a shared board. If it is partial, reading that needs the network.
    fetched = any(git.glob(f"refs/remotes/*/{_BRANCH}")) or mentions("packed-refs", f"/{_BRANCH}\n")
    return fetched and not mentions("config", "partialclonefilter")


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
