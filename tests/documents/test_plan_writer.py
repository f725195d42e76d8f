from dataclasses import asdict, replace

from hypothesis import given, settings
from hypothesis import strategies as st

from flowplan.documents.plan import Phase, Plan, Task, plan_from_dict
from flowplan.documents.plan_check import report
from flowplan.documents.plan_parser import parse_plan
from flowplan.documents.plan_writer import render_plan, set_ticks

repeatable = settings(derandomize=True, database=None, deadline=None, max_examples=50)
words = st.lists(
    st.sampled_from(["Add", "café", "计费", "a_b", "`<verify>`", "x|y", "(2)", "Phase 9", "tests"]),
    min_size=1,
    max_size=3,
).map(" ".join)
commands = st.text("ab <>&|*_\\'\"#$\n", min_size=1).map(
    lambda text: f"x{text}y".replace(" \n", "")
)
blocks = st.sampled_from(["", "Some text.", "- a\n  - b", "Run:\n\n```\n# c\n- [ ] d\n```"])
fragments = st.sampled_from(
    ["### Phase 1: ", "## Phase 2 ", "# ", "- [ ] ", "<verify>", "</verify>", "```", "`", "<!--"]
    + ["-->", "\n", "\n\n", "\r", "  ", "---", "Dependencies: ", "Complexity: ", "Files: "]
    + ["Covers: ", "Phases 1-", "None", "FR-1", "2"]
)


@st.composite
def plans(draw):
    ids = draw(
        st.lists(st.sampled_from(["0", "1", "2", "2.5", "3a", "B"]), unique=True, min_size=1)
    )
    phases = []
    for at, phase_id in enumerate(ids):
        tasks = tuple(
            Task(
                f"{phase_id}.{number + 1}",
                draw(words),
                draw(st.booleans()),
                draw(st.none() | commands),
                draw(blocks),
                line=1,
            )
            for number in range(draw(st.integers(1, 2)))
        )
        phases.append(
            Phase(
                phase_id,
                draw(words),
                tasks,
                tuple(other for other in ids[:at] if draw(st.booleans())),
                draw(st.integers(0, 10)),
                draw(st.sampled_from([(), ("a b.py", "src/**/__x__.py", "app/(web)/[id].ts")])),
                draw(st.sampled_from([(), ("FR-1", "C-2")])),
                draw(blocks),
            )
        )
    return Plan(draw(words), tuple(phases), draw(blocks), draw(blocks))


@repeatable
@given(plans())
def test_a_rendered_plan_reads_back_the_same(plan):
    read = parse_plan(render_plan(plan))
    assert read == plan == plan_from_dict(asdict(read))
    assert not read.errors


@repeatable
@given(plans(), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["", "\ufeff"]), st.data())
def test_a_tick_changes_one_character(plan, ending, bom, data):
    before = (bom + render_plan(plan).replace("\n", ending)).encode()
    tasks = [task for phase in parse_plan(before.decode()).phases for task in phase.tasks]
    task = data.draw(st.sampled_from(tasks))
    after = set_ticks(before, [task], not task.done)
    assert sum(old != new for old, new in zip(before, after, strict=True)) == 1
    assert [t for phase in parse_plan(after.decode()).phases for t in phase.tasks] == [
        replace(t, done=not t.done) if t is task else t for t in tasks
    ]


@settings(repeatable, max_examples=200)
@given(st.lists(fragments | st.text(max_size=3), max_size=40).map("".join))
def test_any_text_gives_a_plan_or_problems_with_lines(text):
    result = report(parse_plan(text), {"FR-1": ""})
    assert result["phases"] or not result["ok"]
    assert all(1 <= p["line"] <= len(text.splitlines()) + 1 for p in result["problems"])


def test_ticking_every_kind_of_box():
    data = "## Phase 1: A\n1. [~] a\u2028b\n\t* [X] [ ]\n- [] c\n## Phase 2: Prose".encode()
    tasks = [task for phase in parse_plan(data.decode()).phases for task in phase.tasks]
    assert set_ticks(data, tasks, True) == data.replace(b"[~]", b"[x]").replace(b"[]", b"[x]")
    assert set_ticks(data, tasks, False) == data.replace(b"[X]", b"[ ]")


def test_a_phase_of_prose_stays_prose():
    plan = parse_plan("## Phase 1: A\n### Why\nText.\n<verify>make</verify>\n## Phase 2\n")
    assert "[ ]" not in render_plan(plan)
    assert parse_plan(render_plan(plan)) == plan
