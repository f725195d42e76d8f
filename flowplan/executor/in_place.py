"""The user's own checkout as a workplace."""

import contextlib
import shlex
from collections.abc import Iterator

from flowplan.executor.run import Run
from flowplan.executor.workplace import BYTECODE, SetUpFailed, Workplace
from flowplan.git import checkout, trees
from flowplan.git.repo import Answer, literal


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
