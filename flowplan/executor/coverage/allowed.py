"""What counts as source, and what an agent that writes tests may change. No I/O."""

import re
from collections import Counter
from collections.abc import Iterator

from flowplan.git.diffs import FileDiff
from flowplan.git.file_kinds import is_check_config, is_test
from flowplan.git.trees import Change
from flowplan.git.weakened_tests import weakenings

REPORT = re.compile(r"(?i)(^|/)(lcov[^/]*\.info|[^/]*\.lcov|[^/]*(coverage|cobertura)[^/]*\.xml)$")
# What coverage tools leave behind, and what else would steer them or the test runner.
_TOOLS_OWN = re.compile(
    r"(^|/)(\.coverage[^/]*|htmlcov|lcov-report|\.nyc_output|coverage-\w+\.json|clover\.xml"
    r"|coverage/tmp|[^/]*\.(profraw|pth)|\.c8rc[^/]*|\.git(ignore|attributes))(/|$)"
)
_SUPPORT = re.compile(r"(^|/)(__(fixtures|mocks|snapshots)__|test[_-]?(fixtures|helpers|utils))/")
_IMPORT = re.compile(r"(import|from|use)\b|(const|let|var)\b.*\brequire\(|\}\s*from\b")
_PYTHON_TEST = re.compile(r"(async )?def (test\w*)")
_RETURN = re.compile(r"(\s+)return;?\s*$")
# A test has no business with the measurement, or with which tests run and how they end.
_MEDDLING = re.compile(
    r"""(?x) \b(?:import|from)\s+coverage\b | \bCoverageData\b | \bsettrace\b | \bsys\.monitoring\b
    | \b__coverage__\b | \bNODE_V8_COVERAGE\b | \bCOVERAGE_[A-Z]+\b | \blcov\b | \bend_of_record\b
    | \bcoverage\.xml\b | \bcobertura\b | \bcollect_ignore | \bpytest_(?:ignore_collect
      |collection_modifyitems|runtest_makereport|sessionfinish)\b"""
)


def is_test_code(path: str) -> bool:
    return is_test(path) or bool(_SUPPORT.search(path))


def is_source(path: str) -> bool:
    return not (is_test_code(path) or is_check_config(path))


def may_stay(change: Change) -> bool:
    path = change.path
    config = is_check_config(path) and path.rpartition("/")[2] != "conftest.py"
    barred = config or REPORT.search(path) or _TOOLS_OWN.search(path)
    return change.status in "AM" and is_test_code(path) and not barred


def weakened(files: list[FileDiff]) -> Iterator[str]:
    """Existing tests may only grow: a count of assertions would miss one that asks for less."""
    losses = {loss.path: loss for loss in weakenings(files)}
    for file in files:
        lost = _code(file.removed) - _code([line for _, line in file.added])
        if lost := Counter({line: n for line, n in lost.items() if not _IMPORT.match(line)}):
            yield f"{file.path}: existing lines are changed or gone, such as: {next(iter(lost))}"
        elif file.binary and file.status == "modified":
            yield f"{file.path}: an existing fixture is changed"
        elif file.path in losses:
            yield f"{file.path}: tests are skipped, singled out or commented out"
        elif line := next(_disabling(file), None):
            yield f"{file.path}: an existing test no longer runs to its end, because of: {line}"


def _disabling(file: FileDiff) -> Iterator[str]:
    """New lines that replace an old test of the same name, or return ahead of its old lines."""
    old = dict(file.context)
    names = {match[2] for line in old.values() if (match := _PYTHON_TEST.match(line))}
    for number, line in file.added:
        if (match := _PYTHON_TEST.match(line)) and match[2] in names:
            yield line
        if (match := _RETURN.match(line)) and old.get(number + 1, "").startswith(match[1]):
            yield line.strip()


def _code(lines: list[str]) -> Counter[str]:
    return Counter(filter(None, (line.strip().rstrip(",") for line in lines)))


def meddling(files: list[FileDiff]) -> dict[str, str]:
    """Each suspect word in the new lines, and a file that has it."""
    return {
        word: file.path
        for file in files
        for _, line in file.added
        if not line.lstrip().startswith(("#", "//"))
        for word in _MEDDLING.findall(line)
    }
