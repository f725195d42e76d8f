import json

import pytest

from flowplan.documents.plan_check import check_plan, mermaid, report, requirements
from flowplan.documents.plan_parser import parse_plan


def messages(text, known=None):
    return [(p.severity, p.message) for p in check_plan(parse_plan(text), known)]


@pytest.mark.parametrize(
    "text",
    [
        "FR-1: Count calls",
        "- FR-1 Count calls",
        "- [FR-1]: Count calls",
        "- **[FR-1]**: Count calls",
        "- **FR-1:** Count calls",
        "- **FR-1: Count calls**",
        "1. **FR1** — Count\n   calls\n2. Other",
        "- [ ] fr-1. Count calls",
        "| FR-1 | Count calls |\n| x | y |",
        "### FR-1: Count calls\n## Next",
        "### FR-1\n\nCount calls\n\nMore.",
        "- FR-1: Count calls\n\n| FR-1 | Phase 2 |",
    ],
)
def test_requirements_as_people_write_them(text):
    assert requirements(text) == {"FR-1": "Count calls"}


def test_a_requirement_keeps_what_is_indented_under_it():
    table = "  | Command | Prints |\n  |---|---|\n  | `list` | rows |"
    text = f"- FR-1: It has\n  these commands:\n\n{table}\n\nOther prose.\n- FR-2: b\n  - c\n"
    assert requirements(text) == {"FR-1": f"It has these commands:\n{table}", "FR-2": "b\n  - c"}


def test_a_mention_is_not_a_requirement():
    text = "- NFR-2: Fast\n- C-1: No FR-7\n\nFR-8 was dropped.\n\n- COR-PC-1: x\n```\nFR-9: x\n```"
    assert list(requirements(text)) == ["NFR-2", "C-1"]


def test_unknown_and_uncovered_requirements_are_named():
    known = dict.fromkeys(["FR-1", "FR-002", "FR-3", "NFR-1"], "")
    unknown, uncovered = messages("## Phase 1: A\nCovers: FR-1, FR-2, FR-9\n", known)
    assert unknown[0] == uncovered[0] == "error"
    assert "FR-9" in unknown[1] and "FR-3" in uncovered[1]


def test_coverage_needs_covers_and_a_discovery():
    assert not messages("## Phase 1: A\n", {"FR-1": ""})
    assert not messages("## Phase 1: A\nCovers: FR-1\n", None)


def test_a_requirement_covers_its_parts():
    assert not messages("## Phase 1: A\nCovers: FR-1\n", {"FR-1.1": "", "FR-1.2": ""})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("## Phase 1: Tests\n## Phase 2: Docs\n", "is not last"),
        ("## Phase 1: A\nDepends on: 2\n## Phase 2: Tests\nDepends on: None\n", "do not run last"),
        (
            "## Phase 1: A\nFiles: a.py\n## Phase 2: B\nDeps: None\nFiles: ./a.py\n",
            "both list a.py",
        ),
        ("## Phase 1: A\n- [ ] x <verify>true</verify> <verify>make</verify>\n", "cannot fail"),
    ],
)
def test_warnings(text, words):
    ((severity, message),) = messages(text)
    assert severity == "warning" and words in message


def test_one_file_in_different_waves_is_fine():
    assert not messages("## Phase 1: A\nFiles: a.py\n## Phase 2: B\nFiles: a.py\n")


def test_the_report():
    text = (
        "## Phase 1: A\n- [x] a <verify>make</verify>\n## Phase 2: B\nDeps: None\n## Phase 3: Tests"
    )
    result = json.loads(json.dumps(report(parse_plan(text), None)))
    first, prose, tests = result.pop("phases")
    assert first["tasks"] == [{"id": "1.1", "text": "a", "done": True, "verify": "make"}]
    assert (prose["tasks"], tests["depends_on"]) == ([], ["2"])
    assert result == {
        "ok": True,
        "waves": [["1", "2"], ["3"]],
        "critical_path": ["1", "3"],
        "speedup": 1.5,
        "problems": [],
    }


def test_a_cycle_has_no_waves():
    result = report(parse_plan("## Phase 1: A\nDeps: 2\n## Phase 2: B\n"), None)
    assert (result["ok"], result["waves"]) == (False, [])


def test_titles_stay_text_in_a_drawing():
    plan = parse_plan('## Phase 1: a"] --> <b>\n## Phase 2: B\nDeps: None\n## Phase 3: Tests\n')
    assert mermaid(plan).splitlines() == [
        "flowchart TD",
        '    p1["Phase 1: a#34;#93; --#62; #60;b#62;"]',
        '    p2["Phase 2: B"]',
        '    p3["Phase 3: Tests"]',
        "    p2 --> p3",
        "    p1 -.-> p3",
    ]
