"""Reports, the rule for stopping, what may change, and finding the command."""

import json

import pytest

from flowplan.executor.coverage import allowed, reports
from flowplan.executor.coverage.climb import MAX_TURNS, Climb, Score
from flowplan.git.diffs import FileDiff
from flowplan.git.trees import Change
from flowplan.project.toolchain.finding import find_coverage

LCOV = "TN:\nSF:src/a.js\nFN:1,f\nDA:1,3,abc\nDA:2,0\nBRDA:2,0,0,-\nLF:2\nLH:2\nend_of_record\n"
COBERTURA = """<?xml version="1.0" ?><!DOCTYPE coverage SYSTEM "coverage-04.dtd">
<coverage line-rate="1"><sources><source>/top/lib</source><source>/top/src</source></sources>
<class filename="a.js"><methods><method><lines><line number="9" hits="1"/></lines></method>
</methods><lines><line number="1" hits="0"/><line number="2" hits="0"/></lines></class>
<class filename="a.js"><lines><line number="1" hits="1e3"/></lines></class></coverage>"""


@pytest.mark.parametrize(
    "text",
    [
        LCOV,
        "\ufeff" + LCOV.replace("\n", "\r\n"),
        LCOV.replace("SF:", "SF:/top/"),
        LCOV.replace("SF:", "SF:/app/"),
        LCOV + LCOV.replace("SF:", "SF:/top/copy/").replace("2,0\n", "2,1\n"),
        COBERTURA,
        "\ufeff" + COBERTURA,
    ],
)
def test_reading_a_report(text):
    entries = reports.parse(text.encode())
    located = [(reports.locate(e, ["/top"], "/top", {"src/a.js"}), e) for e in entries]
    assert reports.merged(located) == {"src/a.js": {1: True, 2: False}}


def test_a_report_that_is_cut_short():
    with pytest.raises(ValueError, match="cut short"):
        reports.parse(LCOV.removesuffix("end_of_record\n").encode())


def test_only_the_bases_lines_count():
    base = {"a": {1: True, 2: False, 5: False, 6: True, 7: False}, "b": {1: True}}
    scored = reports.against(base, {"a": {1: True, 3: True, 6: True}, "c": {1: True}})
    assert reports.count(scored) == (2, 6)
    assert reports.gaps(scored) == [("a", 3, 5, ["2-5", "7"]), ("b", 1, 1, ["1"])]


def test_a_near_miss_is_a_miss():
    climb = Climb(80, [], "", best=Score(7999, 10_000))
    assert (climb.reached, climb.needed, climb.best.percent) == (False, 1, 79.9)
    assert Climb(57.7, [], "", best=Score(577, 1000)).reached
    assert not climb.reason_to_stop(False, 2)
    climb.turns = MAX_TURNS
    assert "at most" in climb.reason_to_stop(False, 2)


def test_what_may_change():
    def stays(path, status="M"):
        return allowed.may_stay(Change(path, status, "", ""))

    tests = "tests/conftest.py tests/data/a.json src/a.test.ts src/__mocks__/fs.js a_test.go"
    others = (
        "src/a.ts .coveragerc pyproject.toml setup.cfg package.json jest.config.js .c8rc.json "
        "vitest.config.ts .nycrc tests/.coveragerc tests/pytest.ini tests/vitest.config.mts "
        "tests/package.json tests/.coverage tests/coverage.xml tests/.gitignore coverage.py"
    )
    assert all(map(stays, tests.split())) and not any(map(stays, others.split()))
    assert not stays("tests/test_a.py", "D")


def test_an_existing_test_file_may_grow_and_import_more():
    added = [(1, "import { a, b } from './x';"), (9, "  [1, 2],"), (10, "it('b', () => b());")]
    grown = FileDiff("a.test.js", added=added, removed=["import { a } from './x';", "[1, 2]"])
    assert list(allowed.weakened([grown])) == []
    grown.added.append((11, "it.only('c', () => {});"))
    assert list(allowed.weakened([grown]))


@pytest.mark.parametrize("added", [(2, "    return"), (9, "def test_a():")])
def test_an_added_line_may_not_disable_a_test(added):
    old = [(1, "def test_a():"), (3, "    assert a()")]
    assert list(allowed.weakened([FileDiff("test_a.py", added=[added], context=old)]))
    new = [(9, "def test_b():"), (10, "    return")]
    assert not list(allowed.weakened([FileDiff("test_a.py", added=new, context=old)]))


def test_the_users_test_command_is_built_on(box):
    assert "-m pytest -m 'not slow' &&" in find_coverage(box.root, "pytest -m 'not slow'")
    assert find_coverage(box.root, "pytest | tee log") == ""


def package(test, *tools):
    listed = {"scripts": {"test": test}, "devDependencies": dict.fromkeys(tools, "*")}
    return {"package.json": json.dumps(listed), "src/a.js": ""}


@pytest.mark.parametrize(
    ("files", "part"),
    [
        ({"requirements.txt": "pytest\npytest-cov", "src/a.py": ""}, "pytest -q --cov=src --cov-"),
        ({"pytest.ini": ""}, "coverage run -p --source=. -m pytest -q &&"),
        ({"pytest.ini": "", ".coveragerc": "[run]\nsource = a"}, "coverage run -p -m pytest"),
        ({"manage.py": ""}, "--source=. manage.py test"),
        (package("jest -i", "jest"), "jest -i --coverage"),
        (package("jest --watch", "jest"), "jest --coverage"),
        (package("vitest", "vitest"), "vitest run --coverage.enabled"),
        (package("mocha", "c8"), "--include='src/**' npm test"),
        (package("nyc mocha", "nyc"), "--include='src/**' mocha"),
        ({"Cargo.toml": ""}, "cargo llvm-cov"),
    ],
)
def test_finding_the_command(box, files, part):
    for name, text in files.items():
        box.write(name, text)
    assert part in find_coverage(box.root)
