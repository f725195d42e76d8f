"""Commits on their way between a coordinator and its workers, under refs of the run's own."""

import re
from collections.abc import Iterable, Mapping

from flowplan.executor.run import Run
from flowplan.git import remotes
from flowplan.git.outgoing import Outgoing
from flowplan.git.repo import Repo, listing
from flowplan.project.errors import BadInput, FlowError, Refused
from flowplan.project.layout import Project

_PATIENCE = 600
_JOIN = ("-c", "user.name=flowplan", "-c", "user.email=flowplan@localhost", "commit-tree")
_LFS_POINTERS = ("-G^oid sha256:[0-9a-f]{64}$", "--text", "--no-textconv", "--diff-filter=d")


class Unfit(Refused):
    """The commits themselves may not travel, so another try would not help."""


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
    def name(self) -> str:
        """The same in every clone, whether it reaches the remote by ssh, https or a path."""
        address = self._url.rstrip("/").removesuffix(".git").replace("/_git/", "/")
        return "/".join(re.split("[:/]", address)[-2:]).rpartition("@")[2].lower()

    def push(self, refs: Mapping[str, str], known: list[str]) -> None:
        """`known` are commits that the remote has. Whatever lies beyond is searched first."""
        for commit in set(refs.values()) - set(known):
            self._require_fit(Outgoing.beyond(self.repo, commit, known))
        self._talk(
            *remotes.BARE_PUSH, "--", self.remote, *(f"{to}:{ref}" for ref, to in refs.items())
        )

    def extend(self, ref: str, was: str | None, commit: str, known: list[str]) -> str:
        """Push one more commit to a ref, and return its tip.

        The ref keeps its earlier commits, since the last heartbeat may name one of those.
        """
        if was:
            parents = ("-p", commit, "-p", was)
            tree = self.repo.tree_of(commit)
            commit = self.repo.run(*_JOIN, "--no-gpg-sign", *parents, tree, stdin="One more turn")
        self.push({ref: commit}, [*known, *filter(None, [was])])
        return commit

    def _require_fit(self, outgoing: Outgoing) -> None:
        if found := outgoing.secrets(self.project):
            raise Unfit(f"Nothing was pushed, because it holds {found[0]}.")
        if (self.project.git_common / "lfs").is_dir():
            span = (outgoing.commit, "--not", *outgoing.had, "--")
            if large := self.repo.paths("log", "--format=", "--name-only", *_LFS_POINTERS, *span):
                raise Unfit(
                    "Nothing was pushed, because workers cannot pass on changes to files in "
                    f"Git LFS ({listing(large, 5)})."
                )

    def fetch(self, refs: Mapping[str, str]) -> None:
        """Each commit is known by its id, so whoever moves a ref cannot swap the code."""
        if refs and self._lacks(refs.values()):
            self._talk(*remotes.BARE_FETCH, "--", self._url, *refs)
            if self._lacks(refs.values()):
                raise Refused(f"Someone has moved {', '.join(refs)} on {self.remote}.")

    def clean(self, run: Run) -> None:
        """Delete the run's refs. Work that no job brought back is first kept in this clone."""
        listed = self._talk("ls-remote", "--", self._url, ref_of(run.state.id, "*")).split()
        if not (refs := dict(zip(listed[1::2], listed[::2], strict=True))):
            return
        here = self.repo.run("rev-list", "--no-walk", "--ignore-missing", *refs.values()).split()
        unseen = {ref: commit for ref, commit in refs.items() if commit not in here}
        self.fetch(unseen)
        for commit in unseen.values():
            run.keep(f"left/{commit[:12]}", commit)
        self._talk(*remotes.BARE_PUSH, "--", self.remote, *(f":{ref}" for ref in refs))

    def _lacks(self, commits: Iterable[str]) -> bool:
        return self.repo.ask("rev-list", "--quiet", "--no-walk", *commits, "--") is None

    def _talk(self, *args: str) -> str:
        code, out, errors = remotes.in_english(self.repo).attempt(*args, timeout=_PATIENCE)
        if not code:
            return out
        error = remotes.failure(f"git {args[0]} with {self.remote}", errors, "run this again")
        if isinstance(error, Refused):
            said = str(error).partition("\n")[0]
            raise Refused(f"{said}\nWorkers need a remote that takes pushes to refs/flowplan/.")
        raise error


def clean_up(run: Run) -> None:
    """Once no job is left that could need them, the refs go."""
    if (cluster := run.state.cluster) and not run.state.jobs:
        try:
            Shipping(run.project, cluster.remote).clean(run)
            run.note("unshipped")
        except FlowError as error:
            run.warn(f"{cluster.remote} still has {ref_of(run.state.id, '*')}. {error}")


def ref_of(run_id: str, name: str) -> str:
    return f"refs/flowplan/{run_id}/shipped/{name}"
