"""Where a phase's work is done: a worktree of the run's own, or the user's checkout."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from flowplan.executor import furnishing
from flowplan.executor.ownership import AGENT
from flowplan.executor.run import Run
from flowplan.git import checkout, trees, worktrees
from flowplan.git.repo import Answer, Repo, literal
from flowplan.project.errors import FlowError
from flowplan.project.files import read_json, write_json
from flowplan.shell.runner import run_command, tail

# Ignored files that tools make and remake. Any other could be something a check leans on.
_REMAKEABLE = re.compile(
    r"(^|/)(__pycache__|node_modules|\.?venv|target|\.tox|\.next|\.hypothesis|\.\w*cache"
    r"|[^/]*\.(egg-info|pyc|tsbuildinfo))(/|$)"
)
_BYTECODE = ":(glob)**/__pycache__/**"


class SetUpFailed(FlowError):
    pass


class Workplace:
    def __init__(self, run: Run, top: Path) -> None:
        self.run = run
        self.top = top
        self.root = top / run.project.prefix

    @property
    def env(self) -> dict[str, str]:
        project = self.run.project
        found = furnishing.environment(project.checkout, self.top, self.root)
        return found | {AGENT: str(project.state)}

    @property
    def repo(self) -> Repo:
        return Repo(self.top)

    def enter(self, commit: str) -> None:
        """Get ready to work on this commit."""

    def restore(self, commit: str) -> None:
        """Drop whatever is not in this commit."""

    def refresh(self, commit: str) -> None:
        """Catch up with packages that other phases installed, or that the manifests now name."""

    def strays(self) -> list[str]:
        """Ignored files that will not be delivered, and so must not be what makes a check pass."""
        return []

    def drop_strays(self) -> None:
        _delete(self.top, self.strays())

    def share_packages(self) -> None:
        """Let later phases see what was installed here."""

    def save(self, base: str) -> str:
        """The tree of the work so far."""
        raise NotImplementedError

    def commit(self, base: str, checkpoint: str, message: str) -> Answer:
        """Commit the checkpoint onto `base` through the user's hooks. HEAD is the result."""
        raise NotImplementedError

    def running_check(self, commit: str) -> contextlib.AbstractContextManager[None]:
        """What a check writes is not part of the work."""
        raise NotImplementedError


class Worktree(Workplace):
    @classmethod
    def create(cls, run: Run) -> "Worktree":
        top = run.scratch("worktrees", f"{run.state.id}-{os.urandom(2).hex()}")
        run.note("worktree", path=str(top))
        worktrees.add(run.repo, top, run.state.base, _list_lock(run))
        return cls(run, top)

    @property
    def repo(self) -> Repo:
        if not worktrees.is_worktree(self.top):
            raise SetUpFailed(f"The worktree {self.top} has gone. Run the command again.")
        return Repo(self.top)

    @cached_property
    def _git_folder(self) -> Path:
        return Path(self.repo.run("rev-parse", "--absolute-git-dir"))

    @property
    def _notes(self) -> dict[str, list[str]]:
        notes = read_json(self._git_folder / "flowplan.json")
        return {"given": [], "set_up_at": []} | notes

    def enter(self, commit: str) -> None:
        self.restore(commit)
        self.drop_strays()
        self.root.mkdir(parents=True, exist_ok=True)
        worktrees.fill_submodules(self.repo, self.run.project.checkout)
        self._furnish(commit)

    def restore(self, commit: str) -> None:
        # Never `reset`: an agent may have put HEAD on one of the user's branches.
        self.repo.run("checkout", "--quiet", "--force", "--detach", commit)
        _delete(self.top, self._untracked("--exclude-standard"))

    def refresh(self, commit: str) -> None:
        if self._set_up_due(commit) or self._layer.exists():
            self.share_packages()
            self._furnish(commit)

    def _furnish(self, commit: str) -> None:
        state, notes = self.run.state, self._notes
        before = set(self._untracked())
        furnishing.furnish(self.run.project.checkout, self.top, state.ignored, self._layer)
        if due := self._set_up_due(commit):
            timeout = state.settings["final_timeout"]
            result = run_command(due, self.root, self.env | {"CI": "1"}, timeout=timeout)
            if not result.passed:
                self.restore(commit)
                raise SetUpFailed(f"commands.setup failed: {due}\n{tail(result.output, 1500)}")
            notes["set_up_at"] = [commit]
        added = set(self._untracked()) - before
        notes["given"] = sorted({*notes["given"], *state.ignored, *added})
        write_json(self._git_folder / "flowplan.json", notes)
        if due:
            self.restore(commit)

    def _set_up_due(self, commit: str) -> str | None:
        """Set-up runs once in a worktree, and again only if the dependencies have changed."""
        command = self.run.state.command("setup")
        if command and (last := self._notes["set_up_at"]):
            return command if install_commands(self.run, self.root, last[0], commit) else None
        return command

    @property
    def _layer(self) -> Path:
        return self.run.scratch("packages", self.run.state.id)

    def share_packages(self) -> None:
        with self.run.lock("packages"):
            source, paths = self.run.project.checkout, self.run.state.ignored
            furnishing.keep_installed(source, self.top, paths, self._layer)

    def strays(self) -> list[str]:
        return [path for path in self._untracked() if not _REMAKEABLE.search(path)]

    def _untracked(self, *options: str) -> list[str]:
        given = [Path(path) for path in self._notes["given"]]
        found = self.repo.paths("ls-files", "-o", "--directory", "--no-empty-directory", *options)
        return [
            path
            for path in found
            if not any(Path(path).is_relative_to(own) or own.is_relative_to(path) for own in given)
        ]

    def save(self, base: str) -> str:
        (self._git_folder / "index.lock").unlink(missing_ok=True)  # Left by a killed agent.
        given = literal(self._notes["given"])
        return trees.stage(self.repo, base, [*self.run.frozen, *given, _BYTECODE])

    def commit(self, base: str, checkpoint: str, message: str) -> Answer:
        repo = self.repo.with_env(**self.env)
        # Tools such as husky keep their hooks in an ignored folder that only the checkout has.
        hooks = f"core.hooksPath={self.run.repo.git_path('hooks')}"
        tracked = (
            repo.git_path("hooks").is_relative_to(self.top) and repo.git_path("hooks").is_dir()
        )
        command = [*(() if tracked else ("-c", hooks)), "commit", "-q", "-m", message]
        repo.run("update-ref", "--no-deref", "HEAD", base)
        answer = repo.attempt(*command, hooks=True)
        # A formatter rewrites files, and then may refuse the commit or leave them out of it.
        if repo.run("diff", "--name-only", "--ignore-submodules"):
            repo.run("add", "--update")
            repo.run("update-ref", "--no-deref", "HEAD", base)
            answer = repo.attempt(*command, hooks=True)
        return answer

    @contextlib.contextmanager
    def running_check(self, commit: str) -> Iterator[None]:
        yield
        self.restore(commit)
        worktrees.fill_submodules(self.repo, self.run.project.checkout)

    def vacate(self) -> None:
        """Save anything that no checkpoint holds, so that the worktree can be reused or removed."""
        if not worktrees.is_worktree(self.top) or not (head := self.repo.resolve("HEAD")):
            return
        if (self._git_folder / "index").exists() and self.repo.run("status", "--porcelain"):
            left = self.repo.store(self.save(head), head, "Left in a worktree")
            self.run.keep(f"left/{left[:12]}", left)

    def remove(self) -> None:
        self.vacate()
        worktrees.remove(self.run.repo, self.top, _list_lock(self.run))


class Checkout(Workplace):
    """With `thread_worktrees=false`. Nothing here is ever reset or cleaned."""

    def __init__(self, run: Run) -> None:
        super().__init__(run, run.project.checkout)

    @property
    def _written_by_checks(self) -> list[str]:
        return self.run.state.notices.get("written_by_checks", [])

    def save(self, base: str) -> str:
        frozen = [*self.run.frozen, *literal(self._written_by_checks), _BYTECODE]
        return trees.snapshot(self.repo, as_in=base, frozen=frozen)

    def commit(self, base: str, checkpoint: str, message: str) -> Answer:
        changed = {change.path for change in trees.changes(self.repo, base, checkpoint)}
        answer = Answer(0, "", "")
        for _ in range(2):  # Once more, for a hook that reformats files.
            if paths := [path for path in checkout.uncommitted(self.repo) if path in changed]:
                answer = checkout.commit_paths(self.repo, paths, message)
        return answer

    @contextlib.contextmanager
    def running_check(self, commit: str) -> Iterator[None]:
        before = self.save(commit)
        yield
        found = trees.changes(self.repo, before, self.save(commit))
        if new := [change.path for change in found if change.status == "A"]:
            self.run.note("noticed", notices={"written_by_checks": self._written_by_checks + new})


def workplace_at(run: Run, top: str) -> Workplace:
    return Checkout(run) if run.state.in_place else Worktree(run, Path(top))


def sweep(run: Run, *, ending: bool = False) -> None:
    """Remove the run's worktrees, except those that hold an unfinished phase."""
    state = run.state
    in_use = {
        progress.worktree
        for progress in state.progress.values()
        if not ending and progress.outcome != "skipped"
    }
    registered = set(worktrees.listed(run.repo))
    for top in map(Path, set(state.worktrees) - in_use):
        if (top in registered or top.exists()) and not holds_submodule_edits(run, top):
            Worktree(run, top).remove()
    if ending:
        shutil.rmtree(run.scratch("packages", state.id), ignore_errors=True)


def holds_submodule_edits(run: Run, top: Path) -> bool:
    """No ref of the run's can hold those, so their worktree stays."""
    known = str(top) in run.state.notices.get("submodule_edits", [])
    return known and worktrees.is_worktree(top) and bool(worktrees.edited_submodules(Repo(top)))


def install_commands(run: Run, root: Path, old: str, new: str) -> list[str]:
    prefix = run.project.prefix
    changed = [os.path.relpath(change.path, prefix) for change in trees.changes(run.repo, old, new)]
    return furnishing.install_commands(root, changed)


def _list_lock(run: Run) -> Path:
    return run.project.git_common / "flowplan" / "worktrees.lock"


def _delete(top: Path, paths: list[str]) -> None:
    for path in (top / name for name in paths):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
