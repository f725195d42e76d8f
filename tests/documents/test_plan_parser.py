import subprocess
import sys

import pytest

from flowplan.documents.plan import Task
from flowplan.documents.plan_parser import MAX_BYTES, parse_plan, read_plan
from flowplan.project.errors import BadInput

PLAN = """\
# Plan: Café billing

## Intent
**Goal**: Bill by use.

## Today vs After
Flat fee, then metered.

## Phases

### Phase 1: Schema
**Complexity**: 3/10
**Dependencies**: None
**Files**: `db/usage.sql`
**Covers**: FR-1, NFR-2

Keep it small.

- [x] Add the table
  - One row a day
  <verify>make schema</verify>
- [ ] (manual) Ask finance

### Phase 2: Meter
- [ ] Count calls
"""


def ids(text):
    return [phase.id for phase in parse_plan(text).phases]


def texts(text):
    return [[task.text for task in phase.tasks] for phase in parse_plan(text).phases]


def problems(text):
    return [(problem.line, problem.severity) for problem in parse_plan(text).problems]


def only_phase(body):
    (phase,) = parse_plan(f"### Phase 1: A\n{body}\n").phases
    return phase


def test_a_whole_plan():
    plan = parse_plan(PLAN)
    first, second = plan.phases
    assert (plan.title, plan.intent) == ("Café billing", "**Goal**: Bill by use.")
    assert plan.change == "Flat fee, then metered."
    assert (first.complexity, first.files) == (3, ("db/usage.sql",))
    assert (first.covers, first.notes) == (("FR-1", "NFR-2"), "Keep it small.")
    assert first.tasks[0] == Task("1.1", "Add the table", True, "make schema", "- One row a day")
    assert (first.line, first.tasks[0].line, first.tasks[1].manual) == (11, 19, True)
    assert (second.complexity, second.depends_on) == (5, ("1",))
    assert not plan.problems


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAN,
        PLAN.replace("\n", "\r\n"),
        PLAN.replace("\n", "\r"),
        PLAN.rstrip(),
        PLAN.replace("é", "e\u0301").replace("the table", "the\u00a0table"),
        PLAN.replace("\n", "  \n"),
        PLAN.replace("\n  ", "\n\t"),
        PLAN.replace("Phase ", "PHASE\u00a0")
        .replace("Depend", "DEPEND")
        .replace("verify", "Verify"),
        "---\ntitle: x\n# Phase 9: a YAML comment\n---\n" + PLAN,
        "".join(f" {row}" for row in PLAN.splitlines(keepends=True)),
    ],
)
def test_the_way_a_file_is_saved_makes_no_difference(text):
    assert parse_plan(text) == parse_plan(PLAN)
    assert not problems(text)


@pytest.mark.parametrize(
    "heading",
    [
        "# Phase 2: Meter calls",
        "#### Phase 2 - Meter calls",
        "## Phase 2 — Meter calls",
        "## Phase 2 Meter calls",
        "## Phase 2：Meter calls",
        "## Phase 2. Meter calls",
        "## PHASE 2: Meter calls ##",
        "## **Phase 2: Meter calls**",
        "## **Phase 2**: Meter calls",
        "## **Phase 2:** Meter calls",
        "## Phase 2: **Meter calls**",
        "## 🚀 Phase 2: Meter calls",
        "## 2️⃣ Phase 2: Meter calls",
        "## 4.2 Phase 2: Meter calls",
        "## Phase 2: Meter calls ✅",
        "## Phase 2: Meter calls [COMPLETED]",
        "## Phase 2: Meter calls ✅ COMPLETE",
        "## Phase 2 ✅: Meter calls",
        "## ~~Phase 2: Meter calls~~ (done)",
        "##Phase 2: Meter calls",
        "    ## Phase 2: Meter calls",
        "Phase 2: Meter calls\n---",
    ],
)
def test_headings(heading):
    (phase,) = parse_plan(f"{heading}\n- [ ] Count\n").phases
    assert (phase.id, phase.title, phase.tasks[0].text) == ("2", "Meter calls", "Count")


@pytest.mark.parametrize(
    "title", ["Phases", "Phase overview", "Phase a rollout", "After Phase 1", "Phase 1's risks"]
)
def test_headings_that_are_no_phase(title):
    assert ids(f"## {title}\n- [ ] x\n") == []


def test_ids_are_kept_as_typed_in_file_order():
    names = ["Phase 3a", "Phase 0", "Phase 2.5", "Phase B", "Phase IV", "Final Phase"]
    text = "".join(f"## {name}: Work\n" for name in names)
    assert ids(text) == ["3a", "0", "2.5", "B", "IV", "Final"]


def test_a_phase_ends_at_a_heading_of_its_level():
    text = (
        "- [ ] no\n## Phase 1: A\n### Tasks\n- [ ] a\n### Phase 1.1: B\n- [ ] b\n## End\n- [ ] no"
    )
    assert texts(text) == [["a", "b"]]


def test_a_title_that_names_a_phase_is_not_one():
    assert ids("# Phase 7: Billing\n## Phase 1: A\n## Phase 2: B\n") == ["1", "2"]


def test_the_next_phase_typed_a_level_too_deep():
    assert texts("# T\n## Phase 1: A\n- [ ] a\n### Phase 2: B\n- [ ] b\n") == [["a"], ["b"]]


REAL = "## Work\n### Phase 1: A\n- [ ] a\n### Phase 2: B\n- [ ] b\n"


@pytest.mark.parametrize(
    "text",
    [
        REAL + "### Phase 1 Testing\nBy hand.\n",
        REAL + "#### Phase 2: B\n",
        REAL + "## Checklist\n### Phase 1: Ready\n- [ ] x\n### Phase 2: Ready\n- [ ] y\n",
        REAL + "## Before release\n#### Phase 1\n- [ ] x\n#### Phase 2\n- [ ] y\n",
        REAL + "## Phase 1-2 Summary\n",
        "## Outline\n### Phase 1: A\nSoon.\n### Phase 2: B\nLater.\n" + REAL,
        "## Progress\n### Phase 1: A\n- [ ] x\n### Phase 2: B\n- [ ] y\n" + REAL,
    ],
)
def test_a_repeat_is_not_a_new_phase(text):
    assert (texts(text), problems(text)) == ([["a"], ["b"]], [])


def test_two_real_phases_with_one_id():
    assert problems(REAL + "### Phase 2: C\n- [ ] c\n") == [(6, "error")]
    assert problems(REAL + "### Phase 2 Export files\n- [ ] c\n") == [(6, "error")]
    part = "## Part\n### Phase 1: A\n**Complexity**: 2\n"
    assert problems(part * 2) == [(5, "error")]


def test_a_repeat_with_other_work_is_pointed_out():
    assert problems(REAL + "## Mobile\n### Phase 1: Screens\n- [ ] c\n") == [(7, "warning")]


SAMPLE = "### Phase 2: No\n- [ ] no <verify>no</verify>"


@pytest.mark.parametrize(
    "hidden",
    [
        f"```\n{SAMPLE}\n```",
        f"~~~md\n{SAMPLE}\n~~~",
        f"````\n```sh\n{SAMPLE}\n```\n````",
        f"<!--\n{SAMPLE}\n-->",
        "  - ```\n    - [ ] no <verify>no</verify>\n    ```",
        "  Use `<verify>no</verify>` and ``a ` <verify>`` <!-- <verify>no</verify> -->",
    ],
)
def test_fences_spans_and_comments_hide_what_they_hold(hidden):
    text = f"### Phase 1: A\n- [ ] a\n{hidden}\n- [ ] b\n"
    assert (texts(text), problems(text)) == ([["a", "b"]], [])
    assert parse_plan(text).phases[0].tasks[0].verify is None


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("```\ncode\n### Phase 2: B\n", (3, "error")),
        ("```py\ncode\n### Phase 2: B\n```sh\nls\n```\n", (3, "error")),
        ("```\n<verify>make</verify>\n", (3, "error")),
        ("```\n- [ ] b\n", (3, "warning")),
        ("```md\n```sh\nls\n```\n# text\n```\n```\n- [ ] b\n", (7, "warning")),
        ("```md\n```\n# text\n```\n```\n- [ ] b\n", (5, "warning")),
        ("<!-- open\n### Phase 2: B\n<!-- note -->\n", (3, "warning")),
        ("### Phase 2: B\n### Tasks\n- [ ] b\n", (4, "warning")),
        ("- " * 30 + "deep\n### Phase 2: B\n", (3, "error")),
    ],
)
def test_work_that_markdown_hides_is_reported(rest, expected):
    assert problems(f"### Phase 1: A\n- [ ] a\n{rest}") == [expected]


@pytest.mark.parametrize(
    "line",
    [
        "- [ ] Do",
        "* [ ] Do",
        "+ [ ] Do",
        "1. [ ] Do",
        "      - [ ] Do",
        "-  [ ]  Do ",
        "- [] Do",
        "- [~] Do",
        "- [-] Do",
    ],
)
def test_open_tasks(line):
    assert only_phase(line).tasks == (Task("1.1", "Do"),)


def test_done_tasks_and_lookalikes():
    tasks = only_phase("- [x] a\n  - [X] b\n- [x](http://link)\n- [P] no").tasks
    assert [(task.text, task.done) for task in tasks] == [("a", True), ("b", True)]


def test_what_follows_a_task_reaches_the_agent():
    phase = only_phase("- [ ] a\n\nRun it:\n\n```\n# one\n```\n\n---\n#### Hints\nBe brief.")
    assert phase.tasks[0].details == "Run it:\n\n```\n# one\n```"
    assert phase.notes == "#### Hints\nBe brief."


def test_a_phase_of_prose_is_one_piece_of_work():
    phase = only_phase("Rename it.\n\n<verify>make</verify>")
    assert (phase.tasks, phase.notes) == ((Task("1.1", "A", verify="make"),), "Rename it.")
    assert phase.tasks[0].line == 0


@pytest.mark.parametrize(
    "command",
    [
        "a <in >out 2>&1 && b",
        "ls *.py **/__x__ \\* &amp;",
        "echo `date` | grep '<verify>'",
        "a <!-- b",
    ],
)
@pytest.mark.parametrize(
    "place",
    ["- [ ] a {}", "- [ ] a\n  {}", "- [ ] a\n  - b\n    - c\n\n{}", "- [ ] a\n  - Verify: {}"],
)
def test_a_check_comes_through_byte_for_byte(place, command):
    (task,) = only_phase(place.format(f"<verify>{command}</verify>")).tasks
    assert (task.text, task.verify) == ("a", command)


@pytest.mark.parametrize(
    ("written", "command"),
    [
        ("  <verify>\n    a &&\n      b\n  </verify>", "a &&\n  b"),
        ("  <verify>a \\\n    b</verify>", "a \\\n  b"),
        ("<verify>\n# why\n\na\n</verify>", "# why\n\na"),
        ("  <verify>\n  ```sh\n  a\n  ```\n  </verify>", "a"),
        ("  <verify>`a`</verify>", "a"),
        ("  <verify>a</verify> <verify>b</verify>\n  <verify>c</verify>", "a && b && c"),
    ],
)
def test_checks_over_several_lines(written, command):
    first, second = only_phase(f"- [ ] x\n{written}\n- [ ] y").tasks
    assert (first.verify, first.details, second.verify) == (command, "", None)


def test_a_check_under_no_task_runs_last():
    text = "### Phase 1: A\n<verify>b</verify>\n- [ ] x\n- [ ] y <verify>a</verify>\n"
    assert [task.verify for task in parse_plan(text).phases[0].tasks] == [None, "a && b"]
    assert problems(text) == [(2, "warning")]


@pytest.mark.parametrize(
    ("line", "severity"),
    [
        ("<verify>a\n- [ ] y <verify>b</verify>", "error"),
        ("a</verify>", "error"),
        ("<verify>a<verify>", "error"),
        ('<verify cmd="a"/>', "error"),
        ("<verify></verify>", "warning"),
        ("`<verify>a</verify>`", "warning"),
        ("## End <verify>a</verify>", "warning"),
    ],
)
def test_no_check_is_lost_silently(line, severity):
    assert problems(f"### Phase 1: A\n- [ ] x\n{line}\n") == [(3, severity)]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("", "### Phase 1"),
        ("## 1. Setup\n- [ ] 1.1 Install\n", "flowplan import"),
        ("- [ ] 1. Setup\n  - [ ] 1.1 Install\n", "flowplan import"),
        ("### Task 1: Setup\n**Step 1: Install**\n", "flowplan import"),
        ("# Discovery: Billing\n### Phase 1: Sketch\nMaybe.\n", "create-plan"),
        ("### Phase 1: A".encode("utf-16-le").decode(), "UTF-8"),
        ("".join(f"## Phase {n}: A\n" for n in range(501)), "limit of 500"),
        ("x" * (MAX_BYTES + 1), "2 MB"),
    ],
    ids=range(8),
)
def test_what_is_no_plan_names_the_next_step(text, advice):
    plan = parse_plan(text)
    assert not plan.phases
    assert advice in plan.errors[0].message


def test_files_that_cannot_be_read(tmp_path):
    path = tmp_path / "plan.md"
    for data, reason in ((PLAN.encode("cp1252"), "not UTF-8"), (b"x" * (MAX_BYTES + 1), "limit")):
        path.write_bytes(data)
        with pytest.raises(BadInput, match=reason):
            read_plan(path)


def test_reading_a_plan_does_not_load_networkx():
    code = (
        "import sys; from flowplan.documents import plan_parser, waves;"
        "assert 'markdown_it' not in sys.modules;"
        "waves.dependencies(plan_parser.parse_plan('## Phase 1: Tests'));"
        "assert 'networkx' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "heading",
    [
        "ℹ️ Phase 2: X",
        "[WIP] Phase 2: X",
        '<a name="two"></a>Phase 2: X',
        "`Phase 2`: X",
        "Phase 2 [COMPLETED]: X",
        "Phase 2: X **[COMPLETED]**",
    ],
)
def test_decoration_hides_no_phase_and_is_no_part_of_its_title(heading):
    plan = parse_plan(f"### Phase 1: A\n- [ ] a\n### {heading}\n- [ ] b\n")
    assert [phase.heading for phase in plan.phases] == ["Phase 1: A", "Phase 2: X"]


@pytest.mark.parametrize("line", ["**Phase 2: X**", "### Phse 2: X", "### (New) Phase 2 - X"])
def test_what_is_nearly_a_phase_heading_is_pointed_out(line):
    [problem] = parse_plan(f"### Phase 1: A\n- [ ] a\n\n{line}\n- [ ] b\n").problems
    assert (problem.line, problem.severity) == (4, "warning")
    assert "### Phase 2: Title" in problem.message


@pytest.mark.parametrize(
    ("task", "verify"),
    [
        ("Use `a\n  b` <verify>make</verify> and `c`", "make"),
        ("Parse `a\n  b <verify>sample</verify>` too\n  <verify>make</verify>", "make"),
        ("Parse `<verify>\n  tags` too\n  <verify>make</verify>", "make"),
        ("A `stray\n  <verify>make</verify>\n  and another` one", "make"),
        ("A `stray\n  one <verify>test -d `pwd`</verify>", "test -d `pwd`"),
        ('Run\n  <verify>python -c "\nif x:\n    y\n"</verify>', 'python -c "\nif x:\n    y\n"'),
    ],
)
def test_a_check_is_read_right_across_lines(task, verify):
    plan = parse_plan(f"### Phase 1: A\n- [ ] {task}\n")
    assert (plan.phases[0].tasks[0].verify, plan.errors) == (verify, [])


@pytest.mark.parametrize(
    "fields",
    [
        "**Complexity**: 🟢 3 | **Depends on**: Phase 1 | **Files**: `a|b.py`, `c.py`",
        "Complexity: 3, Dependencies: None, Phase 1, Files: `a|b.py`, `c.py`",
        "**Complexity**: 3<br>**Dependencies**: Phase 1\n**Files**:\n- `a|b.py`\n- [c.py](../c.py)",
    ],
)
def test_fields_part_only_outside_code_spans(fields):
    last = parse_plan(f"### Phase 1\n### Phase 2\n### Phase 3\n{fields}\n").phases[-1]
    assert (last.complexity, last.depends_on, last.files) == (3, ("1",), ("a|b.py", "c.py"))
