"""The commits that a push would send: whose they are, and what they hold."""

import os
import re
from dataclasses import dataclass

from flowplan.git import trees
from flowplan.git.diffs import parse_diff
from flowplan.git.repo import Repo
from flowplan.project.layout import Project
from flowplan.project.secrets import find_secrets


@dataclass(frozen=True)
class Outgoing:
    repo: Repo
    commit: str
    had: list[str]  # Where its history meets what the remote has.

    @classmethod
    def beyond(cls, repo: Repo, commit: str, tips: list[str]) -> "Outgoing":
        unwanted = "".join(f"^{tip}\n" for tip in tips)
        listed = repo.run("rev-list", "--boundary", commit, "--stdin", stdin=unwanted).split()
        had = [line[1:] for line in listed if line.startswith("-")] if listed else [commit]
        return cls(repo, commit, had)

    def others(self, feature: str) -> list[str]:
        """Those that flowplan did not make for the feature, newest first."""
        entries = self._log("--format=%h %s%n%B", "-z").split("\0")
        return [
            entry.partition("\n")[0] for entry in entries if entry and not _is_of(feature, entry)
        ]

    def secrets(self, project: Project) -> list[str]:
        """In any commit: what a later one removes is still in the history."""
        mark = os.urandom(16).hex()  # A file can hold any fixed separator, NUL too.
        # --text, or a file that an attribute calls binary would not be read.
        patches = ("-p", "--cc", "--root", "--text", *trees.PLAIN_DIFF)
        parts = self._log(f"--format={mark}%h{mark}%B{mark}", *patches).split(mark)[1:]
        texts = []
        for name, message, patch in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            texts += [
                (f"{file.path} (commit {name})", "\n".join(line for _, line in file.added))
                for file in parse_diff(patch)
            ]
            texts.append((f"the message (commit {name})", message))
        return _secrets_in(texts, project)

    def base(self, start: str, trunk: str | None) -> str:
        """What to compare with, so as to see the whole feature and all that goes along with it."""
        oldest = self.repo.ask("merge-base", "--octopus", start, *self.had) or start
        fork = trunk and self.repo.ask("merge-base", trunk, self.commit)
        # After a rebase, the trunk's own changes lie between the two.
        return fork if fork and self.repo.is_ancestor(oldest, fork) else oldest

    def _log(self, *options: str) -> str:
        return self.repo.run(
            "log", "--no-show-signature", *options, self.commit, "--not", *self.had, "--"
        )


def _secrets_in(texts: list[tuple[str, str]], project: Project) -> list[str]:
    """Narrowed down by halves, since each search reads the project's env files again."""
    kinds = find_secrets("\n\n".join(text for _, text in texts), project)
    if not kinds or len(texts) <= 1:
        return [f"{kind} in {texts[0][0]}" for kind in kinds]
    half = len(texts) // 2
    return _secrets_in(texts[:half], project) + _secrets_in(texts[half:], project)


def _is_of(feature: str, message: str) -> bool:
    """Told by the message, which outlasts a rebase."""
    starts = "Flowplan: |docs: (record|review|reopen) |fix: pass the final checks of "
    return bool(re.search(rf"^({starts}){re.escape(feature)}(,|$)", message, re.MULTILINE))
