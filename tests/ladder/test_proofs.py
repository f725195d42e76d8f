"""The gate, the next stage, and what counts as in flight."""

from flowplan.ladder import proofs
from flowplan.project.layout import find_project
from tests.support.sandbox import phase, plan_text

ONE = phase(1, "Add a", "test -f a")
AGENT = 'if [ -n "$FLOWPLAN_OUTPUT" ]; then echo "# Fine" > "$FLOWPLAN_OUTPUT"; else touch a; fi'


def standing(box, feature):
    return proofs.standing(find_project(box.root), feature)


def flying(box):
    return [one.feature for one in proofs.in_flight(find_project(box.root))]


def test_the_gate_names_what_it_looked_for_and_how_strong_that_is(box):
    box.write("flow/discovery/discovery_user_auth_v1.md", "")
    assert box.json("gate", "create-plan", "auth", code=5) == {
        "allowed": False,
        "looked_for": "flow/discovery/discovery_auth_v<N>.md",
        "strength": "presence",
    }
    assert box.json("gate", "create-plan", "user_auth")["allowed"]
    assert box.json("gate", "discovery", "auth")["allowed"]
    box.write("flow/plans/plan_user_auth_v1.md", "# A plan with no phase\n")
    assert box.json("gate", "execute-plan", code=5)["strength"] == "content"
    assert "has no phases" in box.run("execute-plan", code=5)
    assert ".rounds.jsonl" in box.run("review-code", "user_auth", code=5)


def test_the_newest_version_counts_wherever_it_is_kept(box):
    box.write("flow/archive/discovery_demo_v1.md", "")
    box.write("flow/plans/plan_demo_v9.md", "No phases.")
    assert standing(box, "demo").next == "create-plan"
    box.write("flow/plans/plan_demo_v10.md", plan_text(ONE))
    assert standing(box, "demo").next == "execute-plan"
    assert "plan_demo_v10.md" in box.run("execute-plan", "@flow/plans/plan_demo_v9.md", code=2)


def test_a_feature_is_in_flight_until_it_is_reviewed_or_abandoned(box):
    box.agent(AGENT)
    box.plan(ONE, feature="api")
    box.write("flow/plans/plan_api_v2_v1.md", plan_text(ONE))  # By hand, with no discovery.
    assert standing(box, "api_v2").next == "discovery"

    box.run("execute-plan", "api_v2", "--yes")
    assert "review_api_v2.md" in box.run("review-code")  # This clone's own comes first.

    assert flying(box) == ["api"] and not standing(box, "api").proof("review-code").found
    box.run("abandon")
    assert flying(box) == []


def test_a_plan_flow_folder_works_as_it_stands(box):
    box.write("flow/.flowconfig", '# Managed by /flow\n\nautopilot: false\nbranch: ""\nbrain: on\n')
    for name in ("tasklist.md", "ledger.md", "brain/index.md", "plans/.gitkeep"):
        box.write(f"flow/{name}", "Notes\n")
    box.write("flow/archive/plan_old_v1.md", plan_text(ONE))
    box.write("flow/discovery/discovery_alerts_v1.md", "# Discovery\n- **FR-1**: Alert\n")
    box.write(
        "flow/plans/plan_alerts_v1.md",
        "# Plan: Alerts\n\n## Phases\n\n### Phase 1: Types\n\n**Scope**: Types\n"
        "**Complexity**: 2/10\n\n- [x] Add types\n\n**Build Verification**: Run `make`\n\n"
        "### Phase 2: Tests (Final)\n\n**Complexity**: 4/10\n\n- [ ] Test it\n\n## Key Changes\n",
    )
    box.agent(AGENT)
    assert flying(box) == ["alerts"]

    said = box.run("execute-plan", "--yes")

    assert box.turns() == [("2", "work")] and said.count("brain") == 1
    assert box.exists("flow/archive/plan_alerts_v1.md") and box.exists("flow/ledger.md")
