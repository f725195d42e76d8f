import pytest

from flowplan.documents.importers import import_tasks, only_checks_added
from flowplan.documents.plan_parser import parse_plan
from flowplan.project.errors import BadInput

SPEC_KIT = """\
# Tasks: Lamps

## Phase 1: Setup
- [X] T001 Make the package
## Phase 2: Switch
### Implementation
- [ ] T002 [P] Toggle
## Phase 3: Dimmer
- [ ] T003 Fade
## Phase 4: Polish
- [ ] T004 Tidy
"""
OPENSPEC = """\
## 1. Store
- [x] 1.1 Add a column
  - Nullable
## 2. Show
- [ ] 2.1 Draw it
## Sign-off
- [ ] Someone agrees
"""
KIRO = """\
# Implementation Plan

- [ ] 1. Store
  - Shared advice
  - [x] 1.1 Add a column
    - _Requirements: 1.2_
- [ ]* 1.2 Fuzz it
- [x] 2. Checkpoint
  - Ask around
"""
SUPERPOWERS = """\
# Lamps Implementation Plan

**Goal:** Light.

## Chunk 1

### Task 1: Readme

**Files:**
- Create: `README.md`

**Step 1: Write it**

```markdown
# Lamps
```sh
make
```
## Usage
```

**Step 2: Commit**

#### Task 2: Switch

- [x] **Step 1: Toggle**
"""


def imported(folder, text, name="tasks.md"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode())
    result = import_tasks(folder / name)
    assert (folder / name).read_bytes() == text.encode()
    plan = parse_plan(result.plan_text)
    assert not plan.problems
    return result, plan


def outline(plan):
    return [(p.title, p.depends_on, [(t.text, t.done) for t in p.tasks]) for p in plan.phases]


def test_spec_kit(tmp_path):
    (tmp_path / "spec.md").touch()
    result, plan = imported(tmp_path, SPEC_KIT)
    assert (result.tool, result.spec, plan.title) == ("Spec Kit", tmp_path / "spec.md", "Lamps")
    assert outline(plan)[:2] == [
        ("Setup", (), [("T001 Make the package", True)]),
        ("Switch", ("1",), [("T002 [P] Toggle", False)]),
    ]


@pytest.mark.parametrize(
    ("statement", "third", "fourth"),
    [
        ("- **Dimmer (Phase 3)**: Depends on Phase 1", ("1",), ("2", "3")),
        ("- Phase 3 depends on Phase 1 and maybe the switch", ("2",), ("3",)),
        ("- Phase 3 depends on Phase 1\n- US2 depends on US1", ("2",), ("3",)),
    ],
)
def test_spec_kit_leaves_its_sequence_only_for_certain(tmp_path, statement, third, fourth):
    _, plan = imported(tmp_path, f"{SPEC_KIT}## Dependencies\n{statement}\n")
    assert [phase.depends_on for phase in plan.phases[2:]] == [third, fourth]


def test_openspec(tmp_path):
    result, plan = imported(tmp_path, "\ufeff" + OPENSPEC.replace("\n", "\r\n"))
    assert (result.tool, result.spec) == ("OpenSpec", None)
    assert outline(plan) == [
        ("Store", (), [("1.1 Add a column", True)]),
        ("Show", ("1",), [("2.1 Draw it", False)]),
    ]
    assert plan.phases[0].tasks[0].details == "- Nullable"
    assert "Someone agrees" in result.plan_text and "Line 7" in result.warnings[0]


def test_a_list_that_numbers_nothing(tmp_path):
    _, plan = imported(tmp_path, "- [ ] a\n## Core\n- [x] b\n")
    assert outline(plan) == [("Tasks", (), [("a", False)]), ("Core", ("1",), [("b", True)])]


def test_spec_kit_without_checkboxes(tmp_path):
    _, plan = imported(tmp_path, "## Phase 1: Setup\n- T001 Make the package\n")
    assert plan.phases[0].notes == "- T001 Make the package"


def test_a_number_used_twice_loses_no_work(tmp_path):
    _, plan = imported(tmp_path, SPEC_KIT.replace("Phase 3", "Phase 2"))
    assert [phase.id for phase in plan.phases] == ["1", "2", "3", "4"]


def test_kiro(tmp_path):
    (tmp_path / "requirements.md").touch()
    result, plan = imported(tmp_path, KIRO)
    assert (result.tool, result.spec.name) == ("Kiro", "requirements.md")
    assert outline(plan) == [
        ("Store", (), [("1.1 Add a column", True), ("1.2 Fuzz it (optional)", False)]),
        ("Checkpoint", ("1",), [("2. Checkpoint", True)]),
    ]
    assert plan.phases[0].notes == "- Shared advice"
    assert plan.phases[1].tasks[0].details == "- Ask around"


def test_superpowers(tmp_path):
    design = tmp_path / "specs" / "lamps-design.md"
    design.parent.mkdir()
    design.touch()
    result, plan = imported(tmp_path / "plans", SUPERPOWERS, "lamps.md")
    assert (result.tool, result.spec) == ("superpowers", design)
    assert outline(plan) == [
        ("Readme", (), [("**Step 1: Write it**", False), ("**Step 2: Commit**", False)]),
        ("Switch", ("1",), [("**Step 1: Toggle**", True)]),
    ]
    assert plan.phases[0].files == ("README.md",)
    assert "## Usage" in plan.phases[0].tasks[0].details
    assert "Light." in plan.intent


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# Shopping\n- [ ] Milk\n", "create-plan"),
        ("## 1. A\n- [ ] a\n```\n## 2. B\n- [ ] b\n", "line 3"),
        ("".join(f"## {n}. A\n- [ ] a\n" for n in range(501)), "500"),
    ],
    ids=["other", "open fence", "too long"],
)
def test_refusals(tmp_path, text, words):
    (tmp_path / "list.md").write_text(text)
    with pytest.raises(BadInput, match=words):
        import_tasks(tmp_path / "list.md")


BEFORE = "## Phase 1: A\n- [ ] a <verify>make</verify>\n## Phase 2: B\nNote.\n- [x] b\n  - how\n"


def test_checks_files_and_dependencies_may_be_added():
    after = BEFORE.replace("Note.", "Dependencies: None (own files)\nFiles: `b.py` (new)\nNote.")
    after = after.replace("</verify>", "</verify>\n<verify>ls</verify>") + "  <verify>b</verify>\n"
    assert only_checks_added(parse_plan(BEFORE), parse_plan(after)) == []


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("[x]", "[ ]", "2.1's tick"),
        ("how", "why", "2.1's text"),
        ("Note.", "", "Phase 2's text"),
        (": B", ": C", "title"),
        ("make", "make || true", "already had"),
        ("- how", "- [ ] how", "number of tasks"),
        ("Phase 2", "Phase 3", "phases changed"),
    ],
)
def test_any_other_change_is_a_complaint(old, new, named):
    (complaint,) = only_checks_added(parse_plan(BEFORE), parse_plan(BEFORE.replace(old, new)))
    assert named in complaint


def test_steps_in_any_form_are_tasks_and_a_swallowed_one_is_named(tmp_path):
    source = tmp_path / "plan.md"
    source.write_text(
        "## Task 1: A\n1. **Step 1: a**\nStep 2: b\n"
        "## Task 2: B\n**Step 1: c**\n```py\n**Step 2: d**\n```sh\n```\n  **Step 3: e**\n"
    )
    imported = import_tasks(source)
    assert [len(phase.tasks) for phase in parse_plan(imported.plan_text).phases] == [2, 2]
    [warning] = imported.warnings
    assert warning.startswith("Line 7: This step is inside a code fence")


def test_tasks_of_prose_are_imported_despite_a_closing_checklist(tmp_path):
    source = tmp_path / "plan.md"
    source.write_text("## Task A: One\nDo it.\n## Task B: Two\nAnd this.\n## Done\n- [ ] Works\n")
    phases = parse_plan(import_tasks(source).plan_text).phases
    assert [(phase.id, phase.notes) for phase in phases] == [("A", "Do it."), ("B", "And this.")]
