"""A branch that holds data and is never checked out: read and written by plumbing alone."""

import os
import time
from collections.abc import Iterable, Mapping

from flowplan.git import remotes
from flowplan.git.repo import Repo
from flowplan.project.errors import FlowError, NotSignedIn, ServiceDown

_DRAFT = "refs/flowplan/draft"  # fast-import needs a ref to write to.
_PUSH_PATIENCE = 60


class DataBranch:
    def __init__(self, repo: Repo, name: str, remote: str) -> None:
        self.repo = repo
        self.name = name
        self.remote = remote
        self.ref = f"refs/heads/{name}"
        self.tracking = f"refs/remotes/{remote}/{name}"

    def tip(self) -> str | None:
        return self.repo.resolve(self.ref)

    def move(self, new: str, old: str | None) -> bool:
        """False if the branch is no longer at `old`."""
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
        """A commit that changes these files, which no branch has yet. `author` is `A <a@b>`."""

        def data(content: bytes) -> bytes:
            return b"data %d\n%s\n" % (len(content), content)

        head = f"commit {_DRAFT}\nmark :1\ncommitter {author} {int(time.time())} +0000\n"
        script = [head.encode(), data(message.encode()), f"from {parent}\n".encode() * bool(parent)]
        script += [f"M 644 inline {path}\n".encode() + data(text) for path, text in files.items()]
        script.append(b"\nget-mark :1\ndone\n")
        options = ("--quiet", "--force", "--done")
        return self.repo.run("fast-import", *options, stdin=os.fsdecode(b"".join(script)))

    def fetch(self, seconds: float) -> str | None:
        """The remote's tip, or None if it has no such branch."""
        quiet = ("-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        source = ("--no-auto-maintenance", "--", self.remote, f"+{self.ref}:{self.tracking}")
        english = remotes.in_english(self.repo)
        code, _, errors = english.attempt("fetch", *quiet, *source, timeout=seconds)
        if "couldn't find remote ref" in errors:
            return None
        if code:
            failure = self._failure("Fetching", errors)
            raise failure if isinstance(failure, NotSignedIn) else ServiceDown(str(failure))
        return self.repo.resolve(self.tracking)

    def push(self, commit: str) -> FlowError | None:
        """Never by force. A failure says nothing of whether it arrived: fetch to find out."""
        plain = ("-q", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        target = ("--", self.remote, f"{commit}:{self.ref}")
        english = remotes.in_english(self.repo)
        code, _, errors = english.attempt("push", *plain, *target, timeout=_PUSH_PATIENCE)
        return self._failure("Pushing", errors) if code else None

    def _failure(self, doing: str, errors: str) -> FlowError:
        return remotes.failure(f"{doing} {self.remote}/{self.name}", errors, "run this again")
