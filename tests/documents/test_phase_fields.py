import pytest

from flowplan.documents.plan_parser import parse_plan

BEFORE = "".join(f"### Phase {n}: Part {'ABCDE'[n]}\n" for n in range(5))


def read(body):
    """The last of six phases, whose body starts on line 7, and the problems' severities."""
    plan = parse_plan(f"{BEFORE}### Phase 5: Last\n{body}\n")
    return plan.phases[-1], [problem.severity for problem in plan.problems]


@pytest.mark.parametrize(
    "body",
    [
        "**Dependencies**: Phase 1",
        "**Dependencies:** Phase 1",
        "**Dependencies:**Phase 1",
        "- **Dependencies**: Phase 1",
        "dependencies: phase 1",
        "_Depends on_: **Phase 1**",
        "depends_on: [1]",
        "**Prerequisites** : Phase 1",
        "**Complexity**: 4/10 | **Dependencies**: Phase 1 | **Owner**: Kim",
        "**Complexity**: 4/10  **Dependencies**: Phase 1",
        "**Dependencies**:\n- Phase 1",
        "**Dependencies**:\n\n  1. Phase 1\n\n- Phase 2 is unrelated",
        "- **Dependencies**:\n  - Phase 1\n- Phase 2 is unrelated",
        "#### Dependencies\n\nPhase 1",
        "- [ ] a\n\n**Dependencies**: Phase 1",
    ],
)
def test_ways_to_write_a_field(body):
    phase, problems = read(body)
    assert (phase.depends_on, problems) == (("1",), [])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Phase 1, Phase 3", "13"),
        ("Phases 1 and 3", "13"),
        ("Phases 0, 1, and 3", "013"),
        ("Phase 1 & 2 complete", "12"),
        ("Phase 1 | Phase 2", "12"),
        ("Phases 1-3", "123"),
        ("Phase 0 – Phase 2, 4", "0124"),
        ("Phases 1 through 3 merged", "123"),
        ("[1, 2]", "12"),
        ("1, 3", "13"),
        ("Phase 01", "1"),
        ("All previous", "01234"),
        ("All prior phases", "01234"),
        ("Previous phase", "4"),
        ("None", ""),
        ("N/A", ""),
        ("[]", ""),
        ("—", ""),
        ("None (Phase 0 runs first)", ""),
        ("None - can run in parallel with Phase 2", ""),
        ("None, but needs Phase 1", "1"),
        ("Phase 2 (needs its 3 endpoints)", "2"),
        ("Phase 2 - needs its 3 endpoints", "2"),
        ("Phase 2 (parallel with Phase 3)", "2"),
        ("Phase 2; independent of Phase 3", "2"),
        ("Phase 2 (and Phase 0 for the types)", "02"),
        ("Phase 1 (schema), 3 (routes)", "13"),
        ("Phase 1, 40 fixtures", "1"),
        ("Schema (Phase 1), routes (Phase 3)", "13"),
        ("Part B", "1"),
        ("Phase 1, S3", "1"),
        ("Phase 1 parallel runner and Phase 3", "13"),
        ("Phase 1; cannot start before Phase 3", "13"),
        ("Phase 1, not Phase 3", "1"),
        ("Phase 1, Task 2.3", "12"),
        ("Phase 1,\nPhase 2", "12"),
        ("\n- Phase 1 (schema)\n- Phase 3", "13"),
    ],
)
def test_dependencies(value, expected):
    phase, problems = read(f"**Dependencies**: {value}")
    assert ("".join(phase.depends_on), problems) == (expected, [])


@pytest.mark.parametrize(
    "value",
    [
        "requests, pydantic 2",
        "",
        "TBD",
        "T001, T002",
        "No new libraries",
        "None of the old code",
        "Can run in parallel with Phase 2",
        "\n- None\n- A running database",
        "3 new packages",
    ],
)
def test_prose_never_makes_a_phase_independent(value):
    phase, problems = read(f"**Dependencies**: {value}")
    assert (phase.depends_on, problems) == (("4",), ["warning"])


@pytest.mark.parametrize("value", ["Phase 9", "Phase 1, Phase 2b", "Phases 1-9", "[7]", "Phse 1"])
def test_a_mistyped_dependency_is_an_error_on_its_line(value):
    plan = parse_plan(f"{BEFORE}### Phase 5: Last\n**Dependencies**: {value}\n")
    assert [problem.line for problem in plan.errors] == [7]
    assert "4" in plan.phases[-1].depends_on


@pytest.mark.parametrize(
    "body",
    [
        "- [ ] a\n  - Dependencies: none",
        "- [ ] a\nDependencies: none\n- [ ] b\nDependencies: none",
        "#### Task 5.1\n**Dependencies**: None\n- [ ] a",
    ],
)
def test_a_tasks_dependencies_do_not_free_its_phase(body):
    assert read(body)[0].depends_on == ("4",)


def test_a_number_stands_for_its_lettered_phases():
    plan = parse_plan("## Phase 2a: A\n## Phase 2b: B\n## Phase 3: C\nDepends on: Phase 2\n")
    assert plan.phases[2].depends_on == ("2a", "2b")


@pytest.mark.parametrize("needed", ["1", "2"])
def test_a_cycle_is_an_error(needed):
    (error,) = parse_plan(f"## Phase 1: A\nDepends on: Phase {needed}\n## Phase 2: B\n").errors
    assert (error.line, "cycle" in error.message) == (2, True)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("4/10", 4),
        ("4", 4),
        ("0", 0),
        ("7.5/10", 8),
        ("6.5", 7),
        ("High (9/10)", 9),
        ("3/10 (about 2/3 of a day)", 3),
        ("Low", 2),
        ("medium", 5),
        ("**High**", 8),
        ("Low (3 files)", 2),
        ("4/5", 8),
    ],
)
def test_complexity(value, expected):
    phase, problems = read(f"**Complexity**: {value}")
    assert (phase.complexity, problems) == (expected, [])


@pytest.mark.parametrize("value", ["11/10", "-1", "40", "X/10", ""])
def test_a_complexity_out_of_range(value):
    phase, problems = read(f"**Complexity**: {value}")
    assert (phase.complexity, problems) == (5, ["warning"])


@pytest.mark.parametrize(
    "body",
    [
        "**Files**: `a/b.py`, `__c__.py`",
        "Files: a/b.py, ./__c__.py",
        "**Files**: `a/b.py` (adds `run`), `__c__.py`",
        "**Files**: a/b.py (new) and __c__.py",
        "**Files:**\n- Create: `a/b.py`\n- Modify: `__c__.py:10-20` - call `run`",
        "**Files to create**: `a/b.py`\n**Files to modify**: `__c__.py`",
        "#### Files\n| File | Action |\n|---|---|\n| `a/b.py` | New |\n| `__c__.py` | Edit |",
    ],
)
def test_files(body):
    assert read(body)[0].files == ("a/b.py", "__c__.py")


def test_a_field_that_says_more_than_its_value_stays_in_the_notes():
    body = "**Files**: `a.py` (delete it)"
    assert read(f"**Complexity**: 2\n{body}")[0].notes == body


@pytest.mark.parametrize(
    "value", ["FR-1, FR-2, FR-3, C-1", "FR-1 to FR-3; c-1", "FR-1..3, `C-1`", "[FR1], FR-2, 3, C-1"]
)
def test_covers(value):
    assert read(f"**Covers**: {value}")[0].covers == ("FR-1", "FR-2", "FR-3", "C-1")
