"""Which of the project's files may be shown to a browser. `Shown.only` alone decides."""

import os
import re
from collections.abc import Iterable

from flowplan.git.listing import listing_files
from flowplan.git.repo import GitError, Repo, literal
from flowplan.project.layout import Project
from flowplan.project.secrets import is_env_file

# What some file system takes for `.git`: any case, dots and spaces after it, or its short name.
_DOT_GIT = re.compile(r"(\.git|git~\d+)[. ]*(:.*)?", re.IGNORECASE)
_UNSEEN = re.compile(r"[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")  # HFS+ passes over them.
_NO_TEXT = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_MOST_NAMED = 200


class Shown:
    """Paths are from the project's root. Make one for each question, since files change.

    `share=local` has git ignore all of flow/. With `documents`, that rule hides no Markdown.
    """

    def __init__(self, project: Project, *, documents: bool = False) -> None:
        self.project, self._documents = project, documents
        self._root = f"{project.root}/"
        self._linked = {"": False}

    def listed(self, *narrowing: str) -> list[str]:
        """Candidates for `only`, in order. The arguments are those of `git ls-files`."""
        with listing_files(self.project.root, *narrowing) as paths:
            return list(dict.fromkeys(paths()))

    def only(self, paths: Iterable[str], *, past: bool = False) -> set[str]:
        """The files that git lists and no ignore rule matches, even if they are tracked.

        A link counts only if its target does too. With `past` the paths are those of a commit,
        and need not be on disk.
        """
        targets = {path: path if past else self._target(path) for path in paths if self._fit(path)}
        asked = {name for pair in targets.items() if self._fit(pair[1]) for name in pair}
        rules = self._ignore_rules(asked)
        passed = asked - rules.keys()
        if not past and passed:
            # git walks only the folders that can hold these.
            few = len(passed) <= _MOST_NAMED
            passed.intersection_update(self.listed("--", *literal(passed) * few))
        if self._documents:
            ours = (str(self.project.prefix / "flow/.gitignore"), "*")
            passed |= {p for p, rule in rules.items() if rule == ours and p.endswith(".md")}
        return {path for path, target in targets.items() if {path, target} <= passed}

    def _ignore_rules(self, paths: set[str]) -> dict[str, tuple[str, str]]:
        """For each path that is ignored, the file with the rule and the rule."""
        if not paths:
            return {}
        given = "".join(f"./{path}\0" for path in paths)  # So that a colon starts no magic.
        command = ("-c", "core.fsmonitor=false", "check-ignore", "--no-index", "-vz", "--stdin")
        code, out, err = Repo(self.project.root).attempt(*command, stdin=given)
        if code > 1:
            raise GitError(f"git check-ignore failed: {err.strip()} Fix that and try again.")
        fields = out.split("\0")
        rows = zip(fields[0::4], fields[2::4], fields[3::4], strict=False)
        return {path[2:]: (file, rule) for file, rule, path in rows if not rule.startswith("!")}

    def _fit(self, path: str) -> bool:
        parts = _UNSEEN.sub("", path).split("/")
        return (
            not _NO_TEXT.search(path)
            and not {"", ".", ".."}.intersection(parts)
            and not any(map(_DOT_GIT.fullmatch, parts))
            and not f"{self._root}{path}/".startswith(f"{self.project.git_common}/")
            and not is_secret(path)
            and not self._behind_link(path.rpartition("/")[0])
        )

    def _behind_link(self, folder: str) -> bool:
        """git still lists the files of a folder that has become a link."""
        at = ""
        for part in folder.split("/") if folder else ():
            at = f"{at}/{part}" if at else part
            if at not in self._linked:
                self._linked[at] = os.path.islink(self._root + at)
            if self._linked[at]:
                return True
        return False

    def _target(self, path: str) -> str:
        """The regular file that reading the path would open. Outside, it is an absolute path."""
        place = self._root + path
        if not os.path.isfile(place):
            return ""
        return os.path.realpath(place).removeprefix(self._root) if os.path.islink(place) else path


def is_secret(path: str) -> bool:
    name = path.rpartition("/")[2]
    return is_env_file(name) or (name.endswith(".env") and is_env_file(f".env.{name}"))
