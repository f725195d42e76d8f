"""Where a phase's work is done: a worktree of the run's own, or the user's checkout."""

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

from flowplan.executor import furnishing
from flowplan.executor.furnishing.finding import holds_packages
from flowplan.executor.furnishing.folders import is_same
from flowplan.executor.ownership import AGENT
from flowplan.executor.run import Run
from flowplan.git import checkout, commits, trees, worktrees
from flowplan.git.repo import Answer, Repo, literal
from flowplan.project.errors import FlowError
from flowplan.project.files import ignored_folder, read_json, write_json
from flowplan.project.secrets import is_env_file
from flowplan.shell.runner import run_command, tail

# Ignored files that tools make and remake. Any other could be something a check leans on.
_REMAKEABLE = re.compile(
    r"(^|/)(__pycache__|node_modules|\.?venv|target|\.tox|\.next|\.hypothesis|\.\w*cache"
    r"|\.flowplan|[^/]*\.(egg-info|pyc|tsbuildinfo))(/|$)"
)
BYTECODE = ":(glob)**/__pycache__/**"


class SetUpFailed(FlowError):
    """The workplace cannot be used, which spends no repair."""


class BrokenByWork(SetUpFailed):
    """`commands.setup` failed on dependencies that the phase itself has changed."""


class Workplace:
    def __init__(self, run: Run, top: Path) -> None:
        self.run = run
        self.top = top
        self.root = top / run.project.prefix
        self.built: str | None = None  # The commit whose ignored build output is here.

    @property
    def env(self) -> dict[str, str]:
        """For agents."""
        found = self._variables()
        first = furnishing.stash_stop(self.run.project.git_common)
        return found | {"PATH": f"{first}{os.pathsep}{found['PATH']}"}

    @property
    def check_env(self) -> dict[str, str]:
        return self._variables() | {"CI": "1"}

    def _variables(self) -> dict[str, str]:
        project = self.run.project
        found = furnishing.environment(project.checkout, self.top, self.root)
        # Should the worktree lose its `.git`, git must not go on up to the user's checkout.
        fence = {"GIT_CEILING_DIRECTORIES": str(self.top.parent)}
        return found | fence | {AGENT: str(project.state)}

    def exists(self) -> bool:
        return True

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

    def undo_hand_edits(self) -> list[str]:
        """Put back what an agent changed in the copies of the user's ignored files."""
        return []

    def drop_strays(self) -> None:
        _delete(self.top, self.strays())
        self.built = None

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
    with_installs = True  # Whether it gets the packages that the run's phases have installed.

    @classmethod
    def create(cls, run: Run) -> "Worktree":
        top = run.scratch("worktrees", f"{run.state.id}-{os.urandom(2).hex()}")
        run.note("worktree", path=str(top))
        worktrees.add(run.repo, top, run.state.base, _list_lock(run))
        return cls(run, top)

    def exists(self) -> bool:
        worktrees.relink(self.run.project.git_common, self.top)
        return worktrees.is_worktree(self.top)

    @property
    def repo(self) -> Repo:
        if not self.exists():
            raise SetUpFailed(f"The worktree {self.top} has gone. Run the command again.")
        return Repo(self.top)

    @cached_property
    def _git_folder(self) -> Path:
        return Path(self.repo.run("rev-parse", "--absolute-git-dir"))

    @property
    def _notes(self) -> dict[str, list[str]]:
        notes = read_json(self._git_folder / "flowplan.json")
        return {"given": [], "set_up_at": []} | notes

    @property
    def _given(self) -> set[str]:
        """What was furnished or set up, and so is nobody's work."""
        return {*self._notes["given"], *self.run.state.ignored, *installed_into(self.run)}

    def enter(self, commit: str) -> None:
        worktrees.make_whole(self.repo)
        self.restore(commit)
        self.drop_strays()
        self._fill_submodules()
        with contextlib.suppress(BrokenByWork):  # Its next check says so, to an agent.
            self._furnish(commit)

    @property
    def has_submodules(self) -> bool:
        return _has_submodules(self.run.project.checkout, self.run.state.base)

    def _fill_submodules(self) -> None:
        if self.has_submodules:
            worktrees.fill_submodules(self.repo, self.run.project.checkout)

    def restore(self, commit: str) -> None:
        # Never `reset`: an agent may have put HEAD on one of the user's branches.
        self.repo.run("checkout", "--quiet", "--force", "--detach", commit)
        _delete(self.top, self._untracked()[0])
        self.root.mkdir(parents=True, exist_ok=True)

    def refresh(self, commit: str) -> None:
        if self._set_up_due(commit) or _layer(self.run).exists() or self._stale_env_files():
            self.share_packages()
            self._furnish(commit)

    def _stale_env_files(self) -> bool:
        return any(
            (original := self.run.project.checkout / path).is_file()
            and not is_same(original, self.top / path)
            for path in self.run.state.ignored
            if is_env_file(Path(path).name)
        )

    def undo_hand_edits(self) -> list[str]:
        run = self.run
        if not self._last_command.exists():
            return []
        # A build cache that was partly put back would be worse than either.
        paths = [
            path
            for path in run.state.ignored
            if holds_packages(self.top / path) or not _REMAKEABLE.search(path)
        ]
        since = self._last_command.stat().st_mtime_ns
        with run.lock("packages"):
            undone = furnishing.undo_hand_edits(
                run.project.checkout, self.top, paths, _layer(run), since
            )
        if not all(is_env_file(Path(path).name) for path in undone):  # Set-up may patch those.
            write_json(self._git_folder / "flowplan.json", self._notes | {"set_up_at": []})
        return undone

    @property
    def _last_command(self) -> Path:
        """Touched when furnishing, set-up or a check ends. Later writes are an agent's."""
        return self._git_folder / "flowplan-ran"

    def _furnish(self, commit: str) -> None:
        run = self.run
        layer = _layer(run) if self.with_installs else self._git_folder / "no-installs"
        furnishing.furnish(run.project.checkout, self.top, run.state.ignored, layer)
        self._last_command.touch()
        if due := self._set_up_due(commit):
            self._set_up(due, commit)

    def _set_up(self, command: str, commit: str) -> None:
        before, limit = set(chain(*self._untracked())), self.run.state.settings["final_timeout"]
        result = run_command(command, self.root, self.check_env, timeout=limit)
        self._hide_packages()
        self._last_command.touch()
        made = {path.rstrip("/") for path in chain(*self._untracked()) if path not in before}
        given = sorted(made.union(self._notes["given"]))
        notes = {"given": given, "set_up_at": [commit] if result.passed else []}
        write_json(self._git_folder / "flowplan.json", notes)
        self.restore(commit)
        if not result.passed:
            own = self._own_dependencies(commit)
            cause = "failed on the changed dependencies" if own else "failed"
            said = f"commands.setup {cause}: {command}\n{tail(result.output, 1500)}"
            raise BrokenByWork(said) if own else SetUpFailed(said)

    def _own_dependencies(self, commit: str) -> bool:
        """Whether this checkpoint, as opposed to the work below it, changes a manifest."""
        merged = self.run.repo.is_ancestor(commit, self.run.state.tip)
        return not merged and bool(install_commands(self.run, self.root, f"{commit}^", commit))

    def _set_up_due(self, commit: str) -> str | None:
        """Set-up runs once in a worktree, and again only if the dependencies have changed."""
        command = self.run.state.command("setup")
        if command and (last := self._notes["set_up_at"]):
            return command if install_commands(self.run, self.root, last[0], commit) else None
        return command

    def _hide_packages(self) -> None:
        """Installed packages are not work, even in a repository that forgets to ignore them."""
        for folder in furnishing.find_packages(self.top):
            if not (self.top / folder).is_symlink():
                ignored_folder(self.top / folder)

    def share_packages(self) -> None:
        with self.run.lock("packages"):
            source, paths = self.run.project.checkout, self.run.state.ignored
            furnishing.keep_installed(source, self.top, paths, _layer(self.run))

    def strays(self) -> list[str]:
        return [path for path in chain(*self._untracked()) if not _REMAKEABLE.search(path)]

    def _untracked(self) -> list[list[str]]:
        """New paths and ignored ones, less what was given and the folders that hold it."""
        given = set(map(Path, self._given))
        holders = {folder for path in given for folder in path.parents}

        def is_other(path: Path) -> bool:
            return path not in holders and given.isdisjoint((path, *path.parents))

        return [[p for p in paths if is_other(Path(p))] for paths in trees.untracked(self.repo)]

    def save(self, base: str) -> str:
        (self._git_folder / "index.lock").unlink(missing_ok=True)  # Left by a killed agent.
        new = self._untracked()[0]
        if any(map(_REMAKEABLE.search, new)):
            self._hide_packages()
        # Generators such as `cargo new` leave a repository with no commit, which git cannot add.
        for nested in (self.top / path for path in new if path.endswith("/")):
            if not Repo(nested).ask("rev-list", "--all", "-1"):
                shutil.rmtree(nested / ".git", ignore_errors=True)
        return trees.stage(self.repo, base, self._not_work())

    def _not_work(self) -> list[str]:
        return [*self.run.frozen, *literal(self._given), BYTECODE]

    def commit(self, base: str, checkpoint: str, message: str) -> Answer:
        repo = self.repo.with_env(**self._variables())
        # Tools such as husky keep their hooks in an ignored folder that only the checkout has.
        own = repo.hooks_folder()
        tracked = own.is_relative_to(self.top) and own.is_dir()
        hooks = () if tracked else ("-c", f"core.hooksPath={self.run.repo.hooks_folder()}")
        limit = self.run.state.settings["final_timeout"]
        for _ in range(2):
            repo.run("update-ref", "--no-deref", "HEAD", base)
            answer = repo.attempt(*hooks, "commit", "-q", "-m", message, hooks=True, timeout=limit)
            # A formatter rewrites files, and then may refuse the commit or leave them out of it.
            if not repo.run("diff", "--name-only", "--ignore-submodules"):
                break
            repo.run("add", "--update")
        # A hook that runs `git add -A` takes in whatever the repository does not ignore.
        if not answer.code and repo.tree_of("HEAD") != repo.tree_of(checkpoint):
            tree = trees.overlay(repo, "HEAD", base, self._not_work())
            clean = commits.make(repo, tree, base, commits.message_of(repo, "HEAD"))
            repo.run("update-ref", "--no-deref", "HEAD", clean)
        return answer

    @contextlib.contextmanager
    def running_check(self, commit: str) -> Iterator[None]:
        yield
        self._last_command.touch()
        self.restore(commit)
        self._fill_submodules()

    def vacate(self) -> None:
        """Save anything that no checkpoint holds, so that the worktree can be reused or removed."""
        filled = self.exists() and (self._git_folder / "index").exists()
        if filled and (head := self.repo.resolve("HEAD")):
            tree = self.save(head)
            if tree != self.repo.tree_of(head):
                left = self.repo.store(tree, head, "Left in a worktree")
                self.run.keep(f"left/{left[:12]}", left)

    def remove(self) -> None:
        self.vacate()
        worktrees.remove(self.run.repo, self.top, _list_lock(self.run))


class Checkout(Workplace):
    """With `thread_worktrees=false`. Nothing here is ever reset or cleaned."""

    def __init__(self, run: Run) -> None:
        super().__init__(run, run.project.checkout)

    @property
    def _not_work(self) -> list[str]:
        return self.run.state.notices.get("not_work", [])

    def enter(self, commit: str) -> None:
        if (branch := self.run.state.branch) != self.repo.branch():
            back = shlex.quote(branch or str(self.run.state.head))
            raise SetUpFailed(f"The checkout has switched branch. Run `git checkout {back}` first.")

    def save(self, base: str) -> str:
        run = self.run
        others = literal([*run.state.ignored, *self._not_work])
        return trees.snapshot(self.repo, as_in=base, frozen=[*run.frozen, *others, BYTECODE])

    def commit(self, base: str, checkpoint: str, message: str) -> Answer:
        self.enter(checkpoint)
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
            self.run.note("noticed", notices={"not_work": self._not_work + new})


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
        shutil.rmtree(_layer(run), ignore_errors=True)


def holds_submodule_edits(run: Run, top: Path) -> bool:
    """No ref of the run's can hold those, so their worktree stays."""
    known = str(top) in run.state.notices.get("submodule_edits", [])
    return known and worktrees.is_worktree(top) and bool(worktrees.edited_submodules(Repo(top)))


def install_commands(run: Run, root: Path, old: str, new: str) -> list[str]:
    prefix = run.project.prefix
    changed = [os.path.relpath(change.path, prefix) for change in trees.changes(run.repo, old, new)]
    return furnishing.install_commands(root, changed)


def delivery_installs(run: Run) -> list[str]:
    """What the user runs to get the packages that the checks had."""
    state = run.state
    listed = install_commands(run, run.project.root, state.start, state.tip)
    return listed or ([] if state.command("setup") else furnishing.unlisted_installs(_layer(run)))


def installed_into(run: Run) -> list[str]:
    """The folders of packages that the run's phases have changed."""
    return furnishing.Layer(_layer(run)).folders()


def warn(run: Run, text: str) -> None:
    """Add a line to the summary."""
    with run.lock("warnings"):
        if text not in (known := run.state.notices.get("warnings", [])):
            run.note("noticed", notices={"warnings": [*known, text]})


@cache
def _has_submodules(checkout: Path, base: str) -> bool:
    return bool(worktrees.submodules(Repo(checkout), base))


def _layer(run: Run) -> Path:
    return run.scratch("packages", run.state.id)


def _list_lock(run: Run) -> Path:
    return run.project.git_common / "flowplan" / "worktrees.lock"


def _delete(top: Path, paths: list[str]) -> None:
    for path in (top / name for name in paths):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # Python would import an emptied folder.
            os.removedirs(path.parent)
