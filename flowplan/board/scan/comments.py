"""TODO and FIXME comments in tracked source. A lexer tells comments from strings and prose."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from flowplan.board import quoting
from flowplan.board.scan.problems import Problem, words
from flowplan.git.diffs import FileDiff
from flowplan.git.file_kinds import is_generated
from flowplan.git.repo import GitError, Repo
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker, is_env_file
from flowplan.project.templates import render

MOST_BYTES = 1_000_000
_TELLING = 5  # With fewer words than this, the same comment elsewhere is about something else.
_MOST_LINES = 8
_TITLE = 100

_NOT_SOURCE = re.compile(
    r"\.(md|mdx|markdown|rst|txt|adoc|org|diff|patch|pot?)$(?<!CMakeLists\.txt)"
    r"|(^|/)(\.flowdeck|\.claude|\w*test[_-]?data|\w*fixtures?_*)/",
    re.IGNORECASE,
)
_ATTRIBUTES = ("linguist-generated", "linguist-vendored", "linguist-documentation")
# Endings, and the programs of `#!` lines, that Pygments does not know or takes for another's.
_SAME_AS = {
    **dict.fromkeys((".mts", ".cts"), ".ts"),
    **dict.fromkeys((".cjs", "node"), ".js"),
    **dict.fromkeys((".svelte", ".astro"), ".html"),
    ".h": ".cpp",
    "python": ".py",
    "ruby": ".rb",
    "perl": ".pm",
}
_DECORATION = re.compile(r"^[\s#/*;!<{(%'=-]+|\s*(\*+/|-->|[#-]\}|\*\))\s*$")
_MARK = re.compile(
    r"""(?: ^[\[@\\]?(?P<opening>TODO|FIXME)\b(?!\.\w|['/]|-\w*[a-z])\]?
          | ^@(?P<tag>(?i:todo|fixme))\b
          | (?:^|\#\s)(?P<lower>(?i:todo|fixme))(?=(\(.*?\))?:)
          | (?:[.,;:!?\#)-]|//|@ts-[\w-]+)\s+(?P<later>TODO|FIXME)(?=(\(.*?\))?:) )
        \s*(\(.*?\))?[\s:!.,–—-]*(?P<text>.*)""",
    re.VERBOSE,
)
# What ends a comment: a blank line, a word to a linter, or code that was commented out.
_NO_PROSE = re.compile(
    r"^($|@|eslint-|prettier-|noqa|pylint:|type:|nolint|import .* from )"
    r"|[{};]$|^[\w.\"]+(\(.*\)|,)$"
)
_ABOUT_THEM = re.compile(
    r"(TODO|FIXME),? (comments?|items?|lists?|cards?|markers?|and|or|is|are|FIXME)\b"
)


class Remark(NamedTuple):
    mark: str
    text: str
    line: int
    code: str  # The line of code that it is about.

    @property
    def sentence(self) -> str:
        return re.split(r"(?<!\b[a-z]\.[a-z])(?<!\betc)(?<!\bvs)[.?!]\s", self.text)[0].rstrip(".")


def problems(project: Project, masker: Masker) -> tuple[list[Problem], list[str]]:
    """Copies of one comment are one problem. Also returns what could not be read."""
    places: dict[tuple[str, str], list[tuple[str, Remark]]] = defaultdict(list)
    unread = []
    for path in _candidates(project):
        if (file := project.checkout / path).stat().st_size > MOST_BYTES:
            unread.append(f"{path} is over {MOST_BYTES:,} bytes, and was not read.")
            continue
        for remark in remarks(path, file.read_text("utf-8-sig", "replace")):
            what = words(remark.sentence)[:25]
            spot = "" if len(what) >= _TELLING else "".join(remark.code.split())
            places[" ".join(what), spot].append((path, remark))
    return [_problem(*key, found, masker) for key, found in places.items()], unread


def _problem(what: str, spot: str, found: list[tuple[str, Remark]], masker: Masker) -> Problem:
    path, remark = found[0]
    remark = remark._replace(text=masker.mask(remark.text))
    said = quoting.one_line(remark.sentence, _TITLE)
    where = f"{remark.mark} in {quoting.one_line(PurePosixPath(path).name, _TITLE)}"
    alone = re.sub(r"^[a-z](?=[a-z']* )", lambda letter: letter[0].upper(), said)
    title = alone if what and not spot else f"{where}: {said}".strip(": ")
    body = render(
        "scan_comment",
        mark=remark.mark,
        quote=quoting.quoted(f"{remark.mark}: {remark.text}".strip(": ")),
        places=[quoting.one_line(f"{path}:{one.line}") for path, one in found],
    )
    return Problem("todo", what, spot, path, title, "P2" if remark.mark == "FIXME" else "P3", body)


def remarks(path: str, source: str) -> Iterator[Remark]:
    lines = source.split("\n")
    lexer = _lexer(path, lines[0])
    if not lexer or is_generated(FileDiff(path, added=list(enumerate(lines, 1)))):
        return
    comments, code = _split(lexer, source)
    for number, comment in comments.items():
        if (found := _MARK.search(comment)) and not _ABOUT_THEM.match(comment):
            said = [found["text"]]
            for following in range(number + 1, number + _MOST_LINES):
                more = comments.get(following, "")
                if (
                    _NO_PROSE.search(more)
                    or _MARK.search(more)
                    or {number, following} & code.keys()
                ):
                    break
                said.append(more)
            mark = found["opening"] or found["tag"] or found["lower"] or found["later"]
            below = (code[n] for n in range(number, len(lines) + 1) if n in code)
            yield Remark(mark.upper(), " ".join(said).strip(), number, next(below, ""))


def _split(lexer: Any, source: str) -> tuple[dict[int, str], dict[int, str]]:
    """By line number: the comments without their signs, and the code."""
    from pygments.token import Comment  # type: ignore[import-untyped]

    comments: dict[int, str] = defaultdict(str)
    code: dict[int, str] = defaultdict(str)
    number = 1
    for kind, text in lexer.get_tokens(source):
        is_comment = kind in Comment and kind not in (Comment.Preproc, Comment.PreprocFile)
        for offset, part in enumerate(text.split("\n")):
            (comments if is_comment else code)[number + offset] += part
        number += text.count("\n")
    bare = {n: _DECORATION.sub("", text[:1000]).strip() for n, text in comments.items()}
    return bare, {n: text for n, text in code.items() if text.strip()}


def _lexer(path: str, first_line: str) -> Any:
    name = PurePosixPath(path)
    program = re.match(r"#!\S*/(?:env (?:-\S+ )?)?([a-z]+)", first_line)
    suffix = _SAME_AS.get(name.suffix) or name.suffix
    by_suffix = suffix not in ("", ".txt") and _lexer_for(f"file{suffix}")
    by_program = program and _lexer_for(f"file{_SAME_AS.get(program[1], '.sh')}")
    return by_suffix or by_program or _lexer_for(name.name) or _lexer_for(name.stem)


@cache
def _lexer_for(file_name: str) -> Any:
    from pygments.lexers import find_lexer_class_for_filename  # type: ignore[import-untyped]

    found = find_lexer_class_for_filename(file_name)
    return found and found(stripnl=False)


def _candidates(project: Project) -> list[str]:
    """Tracked files that have the word, from the top of the checkout."""
    repo = Repo(project.checkout)
    options = ("-I", "-l", "-z", "-i", "-F", "--no-color", "-e", "todo", "-e", "fixme")
    code, listed, errors = repo.attempt("grep", *options, "--", f":(literal){project.prefix}")
    if code > 1:
        raise GitError(f"git grep failed: {errors.strip()[-300:]} Fix that and scan again.")
    paths = [
        path
        for path in dict.fromkeys(listed.split("\0")[:-1])
        if not (_NOT_SOURCE.search(path) or is_env_file(Path(path).name))
        if (project.checkout / path).is_file() and not (project.checkout / path).is_symlink()
    ]
    asked = "".join(f"{path}\0" for path in paths)
    told = repo.run("check-attr", "-z", "--stdin", *_ATTRIBUTES, stdin=asked).split("\0")
    values = zip(told[::3], told[2::3], strict=False)
    theirs = {path for path, value in values if value in ("set", "true")}
    return [path for path in paths if path not in theirs]
