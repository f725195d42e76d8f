"""Running a card's tests. The board gets the result; the output stays in this clone's history."""

from pathlib import Path

from flowplan.board import editing, views
from flowplan.board.store import Store
from flowplan.executor.ownership import refuse_agents
from flowplan.git.repo import Repo
from flowplan.ladder.chain import require_confirmed
from flowplan.project.errors import BadInput, FlowError
from flowplan.project.settings import load_settings
from flowplan.recipes import jobs, running
from flowplan.recipes.workspace import find_workspace
from flowplan.shell.recording import Caller


def verify(store: Store, which: str, command: str, caller: Caller, *, yes: bool) -> views.Data:
    """Without `command`, it is `commands.test`, which `yes` confirms if it came through git."""
    project, folder = store.project, Path.cwd()
    card, settings = store.read().board.find(which), load_settings(project)
    repo = Repo(folder)  # In a run's worktree, that is what is tested.
    if not command.strip():
        if not (command := str(settings.flat()["commands.test"] or "")):
            raise BadInput("Nothing to run. Give --cmd, or `flowplan config commands.test=...`.")
        if yes:
            refuse_agents(project, "confirm a setting")
        require_confirmed(project, yes, ("commands.test",))
        folder = Path(repo.run("rev-parse", "--show-toplevel")) / project.prefix
    commit, edited = repo.resolve("HEAD") or "", bool(repo.ask("status", "--porcelain"))
    job = jobs.for_commands(find_workspace(folder), [command], label=f"verify {card.name}")
    ran = running.run(job, caller, timeout=settings.final_timeout)

    facts = {"passed": ran.code == 0, "code": ran.code, "commit": commit}
    result = "passed" if ran.code == 0 else f"failed ({ran.code})"
    place = f" at {commit[:8]}" * bool(commit) + " with uncommitted changes" * edited
    try:
        text = f"{result}{place}: {command}"
        outcome = store.write(editing.remark, card.id, "verified", text=text, **facts)
    except FlowError as error:
        error.facts |= {"passed": ran.code == 0, "run": ran.id}
        raise
    return views.written(store, outcome) | facts | {"run": ran.id}
