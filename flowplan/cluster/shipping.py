"""Commits on their way between a coordinator and its workers, under refs of the run's own."""

import re
from collections.abc import Iterable, Mapping

from flowplan.git import remotes
from flowplan.git.outgoing import Outgoing
from flowplan.git.repo import Repo
from flowplan.project.errors import BadInput, Refused
from flowplan.project.layout import Project

_PATIENCE = 600
_PUSH = ("push", "-q", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_FETCH = (
    *("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"),
    *("--no-auto-maintenance", "--no-prune", "--refmap="),
)


class Shipping:
    def __init__(self, project: Project, remote: str) -> None:
        self.project, self.remote = project, remote
        self.repo = Repo(project.checkout)
        url = remotes.push_url(self.repo, remote)
        if not url:
            raise BadInput(
                f"Workers get the code through a git remote, and there is none called {remote}. "
                "Add it, or name another with `flowplan config remote=NAME`."
            )
        self._url = url

    @property
    def queue(self) -> str:
        """The same in every clone, whether it reaches the remote by ssh, https or a path."""
        owner_and_name = re.split("[:/]", self._url.rstrip("/").removesuffix(".git"))[-2:]
        name = "/".join(owner_and_name).rpartition("@")[2].lower()
        return "/".join(["flowplan", name, *self.project.prefix.parts])

    def push(self, refs: Mapping[str, str], known: list[str]) -> None:
        """`known` are commits that the remote has. Whatever lies beyond is searched for secrets."""
        for commit in set(refs.values()) - set(known):
            if found := Outgoing.beyond(self.repo, commit, known).secrets(self.project):
                raise Refused(f"Nothing was pushed, because it holds {found[0]}.")
        self._talk(*_PUSH, "--", self.remote, *(f"+{to}:{ref}" for ref, to in refs.items()))

    def fetch(self, refs: Mapping[str, str]) -> None:
        """Each commit is known by its id, so whoever moves a ref cannot swap the code."""
        if refs and self._lacks(refs.values()):
            self._talk(*_FETCH, "--", self._url, *refs)
            if self._lacks(refs.values()):
                raise Refused(f"Someone has moved {', '.join(refs)} on {self.remote}.")

    def clean(self, run_id: str) -> None:
        refs = self._talk("ls-remote", "--", self._url, ref_of(run_id, "*")).split()[1::2]
        if refs:
            self._talk(*_PUSH, "--", self.remote, *(f":{ref}" for ref in refs))

    def _lacks(self, commits: Iterable[str]) -> bool:
        return self.repo.ask("rev-list", "--quiet", "--no-walk", *commits, "--") is None

    def _talk(self, *args: str) -> str:
        code, out, errors = remotes.in_english(self.repo).attempt(*args, timeout=_PATIENCE)
        if code:
            raise remotes.failure(f"git {args[0]} with {self.remote}", errors, "run this again")
        return out


def ref_of(run_id: str, name: str) -> str:
    return f"refs/flowplan/{run_id}/shipped/{name}"
