"""Names the failures in a test runner's or a linter's output.

A name holds nothing that differs between two runs of the same code in two folders, and no line
number, so that comparing two sets of names shows what a change broke.
"""

import re
from collections import Counter
from collections.abc import Iterator

from flowplan.shell.recording import plain

_FOLDERS = re.compile(r"""(?<![\w.@/-])(?:file://)?/(?:[^\s/"'`]+/)+""")
_LONGEST_LINE = 1000

# Lines that name a failing test all by themselves.
_TEST_LINES = (
    r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): (?P<name>\w+ \([\w.]+\).*)",  # unittest
    r" FAIL  (?P<name>.+?)(?: \[ .+ \])?",  # Vitest
    r"\s*not ok \d+ - (?!.* # (?:TODO|SKIP))(?P<name>.+)",  # node --test, as TAP
    r"\s*✖ (?P<name>.+) \([\d.]+ms\)",  # node --test, as spec
    r"test (?P<name>.+?)(?: \(line \d+\))?(?: - should panic| - compile)? \.\.\. FAILED",  # cargo
    r"(?P<name>\S.*?)(?: \(line \d+\))? --- FAILED",  # cargo test -q
)
_FILE = r"(?P<file>[^\s:(][^:(]*\.\w+)"
_FINDING_LINES = (
    rf"(?:vet: )?{_FILE}:\d+:\d+(?::| -) (?P<message>.+)",  # ruff, go, gcc, tsc --pretty
    rf"{_FILE}:\d+: (?P<message>error: .+)",  # mypy
    rf"{_FILE}\(\d+,\d+\): (?P<message>error .+)",  # tsc
    rf"(?P<message>Would reformat): {_FILE}",  # black, ruff format
)


def stopped_early(output: str) -> bool:
    """Whether pytest gave up before its last test, as with `-x` or an import error."""
    return any(re.match(r"!+ (Interrupted: |stopping after )", line) for line in _lines(output))


def new_lines(output: str, before: str) -> list[str]:
    """For output that names no failures: lines that differ in more than numbers and folders."""

    def shape(line: str) -> str:
        return re.sub(r"\d+", "0", _gist(line))

    def by_shape(lines: Counter[str]) -> Counter[str]:
        return Counter(map(shape, lines.elements()))

    now, then = Counter(_lines(output)), Counter(_lines(before))
    extra = by_shape(now) - by_shape(then)
    return [line[:200] for line in now - then if line and extra[shape(line)]]


def _lines(output: str) -> list[str]:
    return [line[:_LONGEST_LINE].rstrip() for line in plain(output).splitlines()]


def failure_names(output: str) -> frozenset[str]:
    lines = _lines(output)
    tests = [*_pytest(lines), *_jest(lines), *_go(lines)]
    tests += [found["name"] for found in _matches(_TEST_LINES, lines)]
    # One file can have the same finding twice, and a third is still news.
    findings = Counter(
        f"{_portable(file.removeprefix('./'))}: {_gist(message)}"
        for file, message in (*_one_line(lines), *_pointed_at(lines), *_eslint(lines))
        if not message.startswith(("note:", "warning"))
    )
    numbered = (
        name if nth == 1 else f"{name} (#{nth})"
        for name, count in findings.items()
        for nth in range(1, count + 1)
    )
    return frozenset((*map(_portable, tests), *numbered))


def _matches(patterns: tuple[str, ...], lines: list[str]) -> Iterator[re.Match[str]]:
    for pattern in patterns:
        yield from filter(None, map(re.compile(pattern).fullmatch, lines))


def _portable(name: str) -> str:
    """Nothing says where the project starts in an absolute path, so only its last name is kept."""
    if re.fullmatch(r"/.*\.\w+", name):
        return name.rpartition("/")[2]
    return _FOLDERS.sub("", name)


def _gist(message: str) -> str:
    message = re.sub(r"\b(lines?) \d+|(\.\w+):\d+(?::\d+)?", r"\1\2", message)
    message = re.sub(r"\(\d+ > (\d+)\)", r"(> \1)", message)  # A long line stays one when edited.
    return " ".join(_FOLDERS.sub("", message).replace("[*]", "").split())


def _pytest(lines: list[str]) -> list[str]:
    """From the short summary; if that is switched off, from the headings of the reports."""
    summarised: list[str] = []
    headed: list[str] = []
    verbose: list[str] = []
    section = ""
    for line in lines:
        if found := re.fullmatch(r"=+ (.+?) =+", line):
            section = found[1]
        elif section == "short test summary info":
            outcome = r"(?:FAILED|ERROR|SUBFAILED(?:\[.*?\])? ?(?:\(.*?\))?)"
            if found := re.fullmatch(rf"{outcome} (\S.*?(?:\[.*?\])?)(?: - .*)?", line):
                summarised.append(found[1])
        elif section in ("FAILURES", "ERRORS"):
            if found := re.fullmatch(r"_+ (?:ERROR (?:collecting|at \w+ of) )?([^_ ].*?) _+", line):
                headed.append(found[1])
        elif found := re.fullmatch(r"(\S+\.\w+::.+) (?:FAILED|ERROR)(?: +\[.*\])?", line):
            verbose.append(found[1])
    return summarised or headed or verbose


def _jest(lines: list[str]) -> Iterator[str]:
    file = None
    for line in lines:
        if found := re.fullmatch(r" ?(PASS|FAIL) +(?:\./)?(.+?)(?: \([\d.]+ m?s.*\))?", line):
            file = found[2] if found[1] == "FAIL" else None
        elif file and line.startswith("  ● ") and line != "  ● Console":
            yield f"{file} › {line[4:]}"


def _go(lines: list[str]) -> Iterator[str]:
    """Go names a package after its tests. One that fails with none did not build, or crashed."""
    tests = []
    for line in lines:
        if found := re.fullmatch(r"\s*--- FAIL: (\S+).*", line):
            tests.append(found[1])
        elif found := re.fullmatch(r"FAIL\t(\S+)(?: (\[.+\])|\t.*)?", line):
            yield from (f"{found[1]} {test}" for test in tests or [found[2] or "[crashed]"])
            tests = []
    yield from tests


def _one_line(lines: list[str]) -> Iterator[tuple[str, str]]:
    return ((found["file"], found["message"]) for found in _matches(_FINDING_LINES, lines))


def _pointed_at(lines: list[str]) -> Iterator[tuple[str, str]]:
    """ruff and rustc: the message, and under it an arrow to the place."""
    for message, line in zip(lines, lines[1:], strict=False):
        if found := re.fullmatch(r"\s*--> (.+?):\d+:\d+", line):
            yield found[1], message


def _eslint(lines: list[str]) -> Iterator[tuple[str, str]]:
    file = ""
    for line in lines:
        if found := re.fullmatch(r"\s+\d+:\d+ +error +(.+)", line):
            yield file, found[1]
        elif line[:1].strip():
            file = line
