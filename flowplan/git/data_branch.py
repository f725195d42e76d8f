"""Data that lives on a remote's branch: read and written by plumbing alone.

The copy here is no branch, so `git push --all` cannot publish it, no checkout can be standing on
it when it moves, and it is in the way of no branch's name.
"""

import os
import time
from collections.abc import Iterable, Mapping
from functools import cached_property

from flowplan.git import remotes
from flowplan.git.repo import Answer, Repo
from flowplan.project.errors import FlowError, NotSignedIn, ServiceDown

_ALL_HISTORY = 2**31 - 1


class DataBranch:
    def __init__(self, repo: Repo, name: str, remote: str, ref: str) -> None:
        self.repo = repo
        self.name = name
        self.remote = remote
        self.ref = ref
        self._theirs = f"refs/heads/{name}"
        self._fetched = f"{ref}-fetched"  # Apart from the user's own fetches, which it would race.

    def tip(self) -> str | None:
        return self.repo.resolve(self.ref)

    def known(self) -> str | None:
        """The remote's tip, as this clone last heard of it."""
        refs = (self._fetched, f"refs/remotes/{self.remote}/{self.name}")
        listed = self.repo.run("for-each-ref", "--format=%(refname) %(objectname)", *refs)
        tips = dict(line.rsplit(" ", 1) for line in listed.split("\n") if line)
        return tips.get(refs[0]) or tips.get(refs[1])

    def move(self, new: str, old: str | None) -> bool:
        """False if the copy is no longer at `old`."""
        return not self.repo.attempt("update-ref", self.ref, new, old or "").code

    def changed(self, old: str | None, new: str) -> list[str]:
        if old:
            return self.repo.paths("diff-tree", "-r", "--name-only", "--no-renames", old, new)
        return self.repo.paths("ls-tree", "-r", "--full-tree", "--name-only", new)

    def read(self, commit: str | None, paths: Iterable[str]) -> dict[str, bytes]:
        """Those of the files that exist."""
        wanted = [path for path in paths if "\n" not in path]
        if not (commit and wanted):
            return {}
        question = "".join(f"{commit}:{path}\n" for path in wanted)
        answer = os.fsencode(
            self.repo.run("cat-file", "--batch", "--buffer", stdin=question) + "\n"
        )
        found, at = {}, 0
        for path in wanted:
            start = answer.index(b"\n", at) + 1
            size = answer[at:start].split()[-1]
            at = start
            if size.isdigit():
                found[path] = answer[start : start + int(size)]
                at += int(size) + 1
        return found

    def commit(
        self, parent: str | None, files: Mapping[str, bytes], message: str, author: str
    ) -> str:
        """A commit that changes these files, which no ref has yet. `author` is `A <a@b>`."""

        def data(content: bytes) -> bytes:
            return b"data %d\n%s\n" % (len(content), content)

        draft = f"{self.ref}-draft"  # fast-import needs a name, and writes none that ends reset.
        head = f"commit {draft}\nmark :1\ncommitter {author} {int(time.time())} +0000\n"
        script = [head.encode(), data(message.encode()), f"from {parent}\n".encode() * bool(parent)]
        script += [f"M 644 inline {path}\n".encode() + data(text) for path, text in files.items()]
        script.append(f"\nget-mark :1\nreset {draft}\n\ndone\n".encode())
        return self.repo.run(
            "fast-import", "--quiet", "--done", stdin=os.fsdecode(b"".join(script))
        )

    @property
    def has_remote(self) -> bool:
        return "url" in self._config

    @property
    def is_partial(self) -> bool:
        """Whether git's own fetches leave the files out, to get them one by one later."""
        return self._config.get("promisor") == "true"

    def exists(self, seconds: float) -> bool:
        """Whether the remote has the branch. Asking tells it nothing of this clone."""
        code, listed, errors = self._ask(seconds, "ls-remote", "--", self._source, self._theirs)
        if code:
            raise self._offline(errors)
        return self._theirs in listed.split()

    def fetch(self, seconds: float, *, whole: bool = False) -> str | None:
        """The remote's tip, if any. `whole` makes up for a shallow or partial clone."""
        options = [*remotes.BARE_FETCH, "--no-filter"]
        if whole and self.is_partial:
            options.append("--refetch")
        if whole and self.repo.run("rev-parse", "--is-shallow-repository") == "true":
            options.append(f"--depth={_ALL_HISTORY}")
        command = (*options, "--", self._source, f"+{self._theirs}:{self._fetched}")
        code, _, errors = self._ask(seconds, *command)
        if "but expected" in errors:  # A killed command's fetch has just finished.
            code, _, errors = self._ask(seconds, *command)
        if "couldn't find remote ref" in errors:
            self.repo.run("update-ref", "-d", self._fetched)
            return None
        if code:
            raise self._offline(errors)
        return self.repo.resolve(self._fetched)

    def push(self, commit: str, onto: str | None, seconds: float) -> FlowError | None:
        """Only if the remote is still at `onto`, which `commit` must descend from.

        A plain push would also undo someone's deleting the branch, or taking its last commits off.
        A failure says nothing of whether it arrived: fetch to find out.
        """
        lease = f"--force-with-lease={self._theirs}:{onto or ''}"
        target = ("--", self.remote, f"{commit}:{self._theirs}")
        code, _, errors = self._ask(seconds, *remotes.BARE_PUSH, lease, *target)
        return self._failure("Pushing", errors) if code else None

    @cached_property
    def _config(self) -> dict[str, str]:
        listed = self.repo.ask("config", "-z", "--get-regexp", r"^remote\.") or ""
        pairs = (entry.partition("\n") for entry in listed.split("\0"))
        prefix = f"remote.{self.remote}."
        return {key.removeprefix(prefix): text for key, _, text in pairs if key.startswith(prefix)}

    @property
    def _source(self) -> str:
        """Read from where pushes go, or they would seem never to arrive."""
        return self._config.get("pushurl", self.remote)

    def _ask(self, seconds: float, *command: str) -> Answer:
        return remotes.in_english(self.repo).attempt(*command, timeout=seconds)

    def _offline(self, errors: str) -> FlowError:
        failure = self._failure("Fetching", errors)
        return failure if isinstance(failure, NotSignedIn) else ServiceDown(str(failure))

    def _failure(self, doing: str, errors: str) -> FlowError:
        return remotes.failure(f"{doing} {self.remote}/{self.name}", errors, "run this again")
