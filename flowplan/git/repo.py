"""git's command line, through GitPython's command wrapper.

Its object model is left alone: it skips hooks in linked worktrees, is not thread-safe, and cannot
read SHA-256 or reftable repositories.
"""

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from flowplan.project.errors import BadInput, FlowError

# Inherited from a git hook or alias, these would aim every call at another repository.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_LOCK_PATIENCE = 10
PATHS_ON_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")
# Housekeeping must not set off the user's hooks, reach into submodules or mind line endings.
_QUIET = (
    *("-c", "core.hooksPath=/dev/null", "-c", "submodule.recurse=false"),
    *("-c", "gc.auto=0", "-c", "core.safecrlf=false"),
)
_OURSELVES = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "flowplan"), ("EMAIL", "flowplan@localhost"))
}
_OBJECT_ID = re.compile(r"[0-9a-f]{40,64}")
_TREES: dict[str, str] = {}

for _name in _REDIRECTS:
    os.environ.pop(_name, None)


class GitError(FlowError):
    pass


class Answer(NamedTuple):
    code: int
    out: str
    err: str


class Repo:
    """One working tree."""

    def __init__(self, path: Path, env: Mapping[str, str] | None = None) -> None:
        self.path = path
        self.env = dict(env or {})

    def attempt(
        self, *args: str, stdin: str = "", hooks: bool = False, timeout: float | None = None
    ) -> Answer:
        """Run git and return what happened, waiting out another program's lock."""
        deadline = time.monotonic() + _LOCK_PATIENCE
        while True:
            answer = self._execute(["git", *(() if hooks else _QUIET), *args], stdin, timeout)
            busy = answer.code and ".lock': File exists" in answer.err
            if not busy or time.monotonic() > deadline:
                return answer
            time.sleep(0.05)

    def run(self, *args: str, stdin: str = "") -> str:
        code, out, err = self.attempt(*args, stdin=stdin)
        if code:
            reason = " ".join((err or out).split())[-400:]
            raise GitError(f"git {args[0]} failed: {reason} Fix that and run the command again.")
        return out.removesuffix("\n")

    def ask(self, *args: str) -> str | None:
        """For questions where failure means "there is none"."""
        code, out, _ = self.attempt(*args)
        return None if code else out.removesuffix("\n")

    def paths(self, command: str, *args: str) -> list[str]:
        return [path for path in self.run(command, "-z", *args).split("\0") if path]

    def run_on(self, pathspecs: Iterable[str], *args: str) -> None:
        if listed := "\0".join(pathspecs):
            self.run(*args, *PATHS_ON_STDIN, stdin=listed)

    def with_env(self, **env: str) -> "Repo":
        return Repo(self.path, self.env | env)

    def resolve(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")

    def tree_of(self, commit: str) -> str:
        tree = _TREES.get(commit) or self.run("rev-parse", f"{commit}^{{tree}}")
        if _OBJECT_ID.fullmatch(commit):  # Unlike a name, an id means the same tree for ever.
            _TREES[commit] = tree
        return tree

    def branch(self) -> str | None:
        """None on a detached HEAD."""
        ref = self.ask("symbolic-ref", "-q", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", older, newer) is not None

    def git_path(self, name: str) -> Path:
        return self.path / self.run("rev-parse", "--git-path", name)

    def hooks_folder(self) -> Path:
        answer = self.attempt("rev-parse", "--git-path", "hooks", hooks=True)
        return self.path / answer.out.removesuffix("\n")

    def store(self, tree: str, parent: str | None, message: str) -> str:
        """A commit for flowplan's own use: it needs no identity, signature or hook."""
        parents = ("-p", parent) if parent else ()
        repo = self.with_env(**_OURSELVES)
        commit = repo.run("commit-tree", "--no-gpg-sign", *parents, tree, stdin=message)
        if _OBJECT_ID.fullmatch(tree):
            _TREES[commit] = tree
        return commit

    def compare(self, old: str, new: str, *options: str) -> tuple[str, ...]:
        """diff-tree's fields."""
        fixed = _OBJECT_ID.fullmatch(old) and _OBJECT_ID.fullmatch(new)
        old, new = _TREES.get(old, old), _TREES.get(new, new)
        if fixed and old == new:
            return ()
        return (_compared if fixed else _compared.__wrapped__)(self.path, old, new, options)

    def _execute(self, command: list[str], stdin: str, timeout: float | None) -> Answer:
        import tempfile

        git = _gitpython()
        if not self.path.is_dir():  # GitPython would fall back to the current folder.
            raise GitError(f"{self.path} has gone. Run the command again.")
        with tempfile.TemporaryFile() as given:
            given.write(os.fsencode(stdin))
            given.seek(0)
            # In its own session git outlives a kill, finishes, and leaves no lock file behind.
            started = git.Git(self.path).execute(
                command,
                istream=given,
                as_process=True,
                env={"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **self.env},
                start_new_session=True,
            )
        process = started.proc
        assert process
        try:
            out, err = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)  # With its ssh or http helper.
            return Answer(process.wait() or 1, "", f"No answer in {timeout} s.")
        return Answer(process.returncode, os.fsdecode(out), err.decode(errors="replace"))


@cache
def _gitpython() -> ModuleType:
    if not shutil.which("git"):
        raise BadInput("git is not on PATH. Install git 2.38 or newer.")
    import git

    return git


@lru_cache(64)
def _compared(path: Path, old: str, new: str, options: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(Repo(path).paths("diff-tree", "-r", *options, old, new))


def listing(paths: Iterable[str], most: int = 20) -> str:
    """Paths for a message. A name need not be UTF-8, but a message must."""
    return os.fsencode(", ".join(list(paths)[:most])).decode(errors="backslashreplace")


def literal(paths: Iterable[str | Path]) -> list[str]:
    """Pathspecs that match just these names, however they are spelt."""
    return [f":(literal){path}" for path in paths]
