"""Fuzzes the plan reader with atheris (`pip install atheris`).

Usage: python benchmarks/fuzz_plan.py -max_total_time=600 -timeout=10 CORPUS_FOLDER
"""

import re
import sys
from dataclasses import replace

import atheris

with atheris.instrument_imports(include=["flowplan"]):
    from flowplan.documents.plan_check import mermaid, report, requirements
    from flowplan.documents.plan_parser import parse_plan
    from flowplan.documents.plan_writer import render_plan, set_ticks

# Random bytes seldom spell markdown, so the bytes above ASCII stand for pieces of it.
PIECES = re.split(
    r"\|",
    "\n### Phase 1: |\n### Phase 2 |\n## Phase 3a - |\n# |\n## Final Phase|\n#### Task 1|Tests|"
    "\n- [ ] |\n  - [x] |\n1. [~] |\n- [ ] 1. |\n- [ ]* 1.1 |<verify>|</verify>|\n```|\n~~~|`|"
    "<!--|-->|\n---\n|\n===\n|\n**Dependencies**: |\n**Complexity**: |\n**Files**: |"
    "\n**Covers**: |Phase |Phases 1-|All previous|None|FR-1|/10|\r\n|\ufeff|✅|：|é|İ|ſ|٣|²|"
    "\u2028|\u00a0|\n## Intent\n|\n**Step 1: |&&|\n    |\n- ",
)


def read_one(data: bytes) -> None:
    text = "".join(chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in data)
    plan = parse_plan(text)
    result = report(plan, requirements(text))
    assert plan.phases or not result["ok"]
    last_line = len(text.encode().splitlines()) + 1
    assert all(1 <= problem["line"] <= last_line for problem in result["problems"])
    mermaid(plan)
    parse_plan(render_plan(plan))
    tasks = [task for phase in plan.phases for task in phase.tasks]
    ticked = parse_plan(set_ticks(text.encode(), tasks, True).decode())
    assert ticked.phases == tuple(
        replace(phase, tasks=tuple(replace(task, done=bool(task.line)) for task in phase.tasks))
        for phase in plan.phases
    )


if __name__ == "__main__":
    atheris.Setup(sys.argv, read_one)
    atheris.Fuzz()
