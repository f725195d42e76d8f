"""Finds where a change makes the tests ask for less."""

import re
from collections import Counter
from typing import NamedTuple

from flowplan.git.diffs import FileDiff
from flowplan.git.file_kinds import is_test

_TEST = re.compile(
    r"""(?x) \s*(
      (async\s+)?def\s+test | func\s+[Tt]est | (public\s+)?function\s+test
    | [xf]?(it|test|specify|scenario)(\.\w+)*(\s*\(\s*|\s+)["'`]
    | @(Parameterized)?[Tt]est\b | \#\[(\w+::)?test\b | \[(Fact|Theory|Test|TestMethod)\b
    )"""
)
_ASSERTION = re.compile(
    r"""(?x)
    \b(assert\w*|refute\w*|XCTAssert\w*|(ASSERT|EXPECT)_\w+)[\s(.!] | \bAssert\. | \bexpect\s*[({]
    | \.should\b | \bpytest\.(raises|warns)\( | \bt\.(Error|Fatal)f?\( | \brequire\.[A-Z]
    """
)
_EMPTY_ASSERTION = re.compile(r"(?i)assert(true)?[\s(!]+(true|1)\W*$|expect\(true\)|\bor true\W*$")
_SKIP = re.compile(
    r"""(?x) \s*(
      (@|pytestmark\s*=\s*\[?)(pytest\.mark\.|mark\.|unittest\.)?(skip|xfail|expectedFailure)
    | pytest\.(skip|xfail)\( | self\.skipTest\( | raise\s+(unittest\.)?SkipTest
    | (it|test|describe|context|suite|this)\.(skip|only|fixme)\b
    | (x(it|test|describe|context)|f(it|describe))[\s(]+["'`] | (skip|pending)(\s*$|[\s(]+["'])
    | t\.Skip(f|Now)?\( | @(Disabled|Ignore)\b | \#\[ignore | \[(Ignore\b|\w+\(Skip\b)
    | \$this->markTest(Skipped|Incomplete)
    )"""
)
_CONDITION = re.compile(r"(?i)skip_?(if|unless)|\s(if|unless)\s|^\s*(pytest\.skip|self\.|t\.Skip)")
_COMMENT = re.compile(r"\s*(#(?!\[)|//|/?\*)")


class Weakening(NamedTuple):
    path: str
    tests_removed: int
    assertions_removed: int
    skips_added: int


def weakenings(files: list[FileDiff]) -> list[Weakening]:
    """Net losses, file by file: new tests elsewhere excuse nothing, but moved lines are no loss."""
    # Rust keeps unit tests beside the code.
    tests = [file for file in files if is_test(file.path) or file.path.endswith(".rs")]
    sides = [(_code(file.removed), _code([line for _, line in file.added])) for file in tests]
    left: Counter[str] = Counter()
    arrived: Counter[str] = Counter()
    for removed, added in sides:
        left.update(removed - added)
        arrived.update(added - removed)

    found = []
    for file, (removed, added) in zip(tests, sides, strict=True):
        gone, new = removed - added - arrived, added - removed
        skips = new - left
        if file.status == "added":  # A new test may well need a database or a platform.
            skips = Counter({line: n for line, n in skips.items() if not _CONDITION.search(line)})
        loss = Weakening(
            file.path,
            max(0, _count(gone, _TEST) - _count(new, _TEST)),
            max(0, _assertions(gone) - _assertions(new)) if is_test(file.path) else 0,
            max(0, _count(skips, _SKIP) - _count(gone, _SKIP)),
        )
        if any(loss[1:]):
            found.append(loss)
    return found


def _code(lines: list[str]) -> Counter[str]:
    return Counter(line.strip() for line in lines if not _COMMENT.match(line))


def _count(lines: Counter[str], pattern: re.Pattern[str]) -> int:
    return sum(times for line, times in lines.items() if pattern.match(line))


def _assertions(lines: Counter[str]) -> int:
    real = (line for line in lines if _ASSERTION.search(line) and not _EMPTY_ASSERTION.search(line))
    return sum(lines[line] for line in real)
