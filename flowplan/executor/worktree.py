"""The default workplace: a worktree of the run's own."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

from flowplan.executor import furnishing
from flowplan.executor.furnishing.finding import holds_packages
from flowplan.executor.furnishing.folders import is_same
from flowplan.executor.installs import install_commands, installed_into, layer_of
from flowplan.executor.run import Run
from flowplan.executor.workplace import BYTECODE, BrokenByWork, SetUpFailed, Workplace
from flowplan.git import checkout, commits, trees, worktrees
from flowplan.git.repo import Answer, Repo, literal
from flowplan.project.files import ignored_folder, read_json, write_json
from flowplan.project.secrets import is_env_file
from flowplan.shell.runner import Result, tail

# Ignored files that tools make and remake. Any other could be something a check leans on.
_REMAKEABLE = re.compile(
    r"(^|/)(__pycache__|node_modules|\.?venv|target|\.tox|\.next|\.hypothesis|\.\w*cache"
    r"|\.flowplan|[^/]*\.(egg-info|pyc|tsbuildinfo))(/|$)"
)


class Worktree(Workplace):
    with_installs = True  # Whether it gets the packages that the run's phases have installed.
    # What `git status` last said. In a large repository asking is slow, so the answer is kept
    # until a command or an agent has had the chance to write.
    _seen: trees.Status | None = None
    _staged: object = None  # The tree that this object last put in the index, and the file's stamp.

    @classmethod
    def create(cls, run: Run) -> "Worktree":
        top = run.scratch("worktrees", f"{run.state.id}-{os.urandom(2).hex()}")
        run.note("worktree", path=str(top))
        (place := cls(run, top)).register()
        return place

    def register(self) -> None:
        worktrees.add(self.run.repo, self.top, self.run.state.base, _list_lock(self.run))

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
        return worktrees.git_folder(self.repo.path)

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
        repo, tree = self.repo, self.run.repo.tree_of(commit)
        self._seen = None
        is_staged = self._staged == self._stamp(tree) and not checkout.begun_in(self._git_folder)
        # Never `reset`: an agent may have put HEAD on one of the user's branches.
        if is_staged:
            repo.run("update-ref", "--no-deref", "HEAD", commit)
        if not is_staged or self._status().edited:
            repo.run("checkout", "--quiet", "--force", "--detach", commit)
            self._seen, self._staged = None, self._stamp(tree)
        self._delete(self._untracked()[0])
        self.root.mkdir(parents=True, exist_ok=True)

    def _stamp(self, tree: str) -> tuple[object, ...]:
        with contextlib.suppress(FileNotFoundError):
            index = (self._git_folder / "index").stat()
            return tree, index.st_ino, index.st_ctime_ns, index.st_size
        return ()

    def refresh(self, commit: str) -> None:
        if self._set_up_due(commit) or layer_of(self.run).exists() or self._stale_env_files():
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
                run.project.checkout, self.top, paths, layer_of(run), since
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
        layer = layer_of(run) if self.with_installs else self._git_folder / "no-installs"
        furnishing.furnish(run.project.checkout, self.top, run.state.ignored, layer)
        self._last_command.touch()
        if due := self._set_up_due(commit):
            self._set_up(due, commit)

    def _set_up(self, command: str, commit: str) -> None:
        before, limit = set(chain(*self._untracked())), self.run.state.settings["final_timeout"]
        result = self.execute(command, limit, "setup")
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
            furnishing.keep_installed(source, self.top, paths, layer_of(self.run))

    def strays(self) -> list[str]:
        return [path for path in chain(*self._untracked()) if not _REMAKEABLE.search(path)]

    def drop_strays(self) -> None:
        self._delete(self.strays())
        self.built = None

    def _delete(self, paths: list[str]) -> None:
        _delete(self.top, paths)
        if paths:
            self._seen = None

    def execute(
        self, command: str, limit: float, source: str, phase_id: str = "", label: str = ""
    ) -> Result:
        try:
            return super().execute(command, limit, source, phase_id, label)
        finally:
            self._seen = None

    def _may_hold_bytecode(self) -> bool:
        seen = self._seen
        return not seen or any("__pycache__" in path for path in seen.new + seen.ignored)

    def _status(self) -> trees.Status:
        self._seen = self._seen or trees.status(self.repo)
        return self._seen

    def _untracked(self) -> list[list[str]]:
        """New paths and ignored ones, less what was given and the folders that hold it."""
        given = set(map(Path, self._given))
        holders = {folder for path in given for folder in path.parents}

        def is_other(path: Path) -> bool:
            return path not in holders and given.isdisjoint((path, *path.parents))

        new, ignored, _ = self._status()
        return [[p for p in paths if is_other(Path(p))] for paths in (new, ignored)]

    def save(self, base: str) -> str:
        (self._git_folder / "index.lock").unlink(missing_ok=True)  # Left by a killed agent.
        self._seen = None
        new = self._untracked()[0]
        if any(map(_REMAKEABLE.search, new)):
            self._hide_packages()
        # Generators such as `cargo new` leave a repository with no commit, which git cannot add.
        for nested in (self.top / path for path in new if path.endswith("/")):
            if not Repo(nested).ask("rev-list", "--all", "-1"):
                shutil.rmtree(nested / ".git", ignore_errors=True)
        tree = trees.stage(self.repo, base, self._not_work())
        self._seen, self._staged = None, self._stamp(tree)
        return tree

    def peek(self, base: str) -> str | None:
        """The tree of the work so far, if the worktree is there. An agent in it notices nothing."""
        if not worktrees.is_worktree(self.top):
            return None
        return trees.snapshot(self.repo, as_in=base, frozen=self._not_work())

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
        if filled and not trees.is_clean(self.repo) and (head := self.repo.resolve("HEAD")):
            tree = self.save(head)
            if tree != self.repo.tree_of(head):
                left = self.repo.store(tree, head, "Left in a worktree")
                self.run.keep(f"left/{left[:12]}", left)

    def remove(self) -> None:
        self.vacate()
        worktrees.remove(self.run.repo, self.top, _list_lock(self.run))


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
        shutil.rmtree(layer_of(run), ignore_errors=True)


def holds_submodule_edits(run: Run, top: Path) -> bool:
    """No ref of the run's can hold those, so their worktree stays."""
    known = str(top) in run.state.notices.get("submodule_edits", [])
    return known and worktrees.is_worktree(top) and bool(worktrees.edited_submodules(Repo(top)))


@cache
def _has_submodules(checkout: Path, base: str) -> bool:
    return bool(worktrees.submodules(Repo(checkout), base))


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
