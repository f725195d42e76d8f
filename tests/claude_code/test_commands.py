"""What typed commands cost and carry, in the real Claude Code program."""

import json

import pytest

from flowplan.claude_code import typed
from flowplan.claude_code.wording import with_slash_commands
from tests.support.claude import Claude
from tests.support.model import call
from tests.support.scripted_claude import PHASES
from tests.support.weighing import always_loaded, instruction_bytes

AWKWARD = """say "hi" and it's `touch ran` $(touch ran) {{ 7 * 7 }} ```\nsecond line; touch ran"""


def test_refusals_help_and_settings_cost_no_request(box, model, claude):
    box.plan(*PHASES)
    terminal = claude.terminal(box.root)
    for line, shown in [
        ("/create-plan billing", "flow/discovery/discovery_billing_v<N>.md"),
        ("/flow -undo", "`/flow -status`"),
        ("/execute-plan -help", "--dry-run"),
        ("/flow commit=true commands.test=pytest -q x=1", "commands.test: pytest -q x=1"),
        ("/flow comit=true", "Did you mean commit?"),
        ("/flow status", "Did you mean `/flow -status`?"),
        ("/flow autopilot true", "Did you mean `/flow autopilot=true`?"),
        ("/flow -status demo", "Next: /execute-plan demo"),
        ("/execute-plan --dry-run", "check: grep -q good 2.txt"),
        ("/flow cost by nonsense", "Cannot group by 'nonsense'"),
        ("/flow agents", "No agent has worked"),
        ("/flow -unset commit", "commit: false"),
    ]:
        terminal.type(line)
        terminal.wait_for(shown)
    assert model.requests == []
    assert box.json("config")["commands.test"] == "pytest -q x=1"


def test_with_no_screen_and_no_yes_nothing_starts(box, model, claude):
    box.plan(*PHASES)
    assert "Add --yes" in claude.run(box.root, "/execute-plan")["result"]
    assert model.requests == []


def test_a_description_arrives_intact_and_runs_nothing(box, model, claude):
    claude.run(box.root, f"/discovery-plan {AWKWARD}")
    assert f"as the user gave it:\n``````\n{AWKWARD}\n``````" in model.requests[0].text
    assert not list(box.root.parent.rglob("ran"))


def test_an_ordinary_conversation_hardly_grows(box, model):
    with Claude(model, box.outside) as claude:
        grown = always_loaded(box, claude, lambda: box.run("init"))
    print(f"grown by {grown} bytes")
    assert 0 < grown <= 300


def test_instructions_stay_small(box, model, claude):
    sizes = instruction_bytes(box, claude)
    print(sizes, sum(sizes.values()))
    assert min(sizes.values()) > 1000 and sum(sizes.values()) <= 15_000


def test_a_stage_writes_only_its_document_and_yes_starts_the_next(box, model, claude):
    lead, refused = model.script.lead, []

    def meddling(request):
        refused.extend(result.text for result in request.results if result.failed)
        if request.step == 0:
            model.script.owed = lead(request)
            return [
                call("Write", file_path=str(box.root / "code.py"), content=""),
                call("Bash", command="echo x > code.py"),
            ]
        return model.script.owed if request.step == 1 else lead(request)

    model.script.lead = meddling
    first = claude.run(box.root, "/discovery-plan three files --feature demo")
    assert len(refused) == 2 and not box.exists("code.py")

    model.script.lead = lead
    model.script.documents["Plan"] = "# Plan\n### Phase 1: A\n**Dependencies**: Phase 7\n- [ ] a\n"
    claude.run(box.root, "yes", "--resume", first["session_id"])
    assert box.exists("flow/plans/plan_demo_v1.md")
    assert any("cannot accept" in request.latest for request in model.requests)


def test_a_new_conversation_hears_of_work_in_flight(box, model, claude):
    claude.run(box.root, "/discovery-plan three files --feature demo")
    claude.run(box.root, "Hello there, how are you?")
    assert "demo: next is /create-plan demo" in model.requests[-1].text

    files = {path: path.read_bytes() for path in box.root.glob("flow/**/*") if path.is_file()}
    claude.run(box.root, "/resume-work")
    assert "flow/discovery/discovery_demo_v1.md" in model.requests[-1].text
    assert files == {p: p.read_bytes() for p in box.root.glob("flow/**/*") if p.is_file()}


def test_the_model_cannot_approve_or_launch(box, model, claude):
    box.plan(*PHASES)
    calls = [
        call("Bash", command="flowplan approve demo --yes"),
        call("Bash", command="flowplan execute-plan demo --yes"),
        call("Skill", skill="execute-plan", args="--yes"),
    ]
    model.script.lead = lambda request: "Refused." if request.step else calls
    claude.run(box.root, "Get the plan going.", "--allowedTools=Bash")
    results = model.requests[-1].results
    assert [result.failed for result in results] == [True] * 3
    assert sum("An agent may not" in result.text for result in results) == 2
    assert box.statuses() == dict.fromkeys("123", "pending")


def test_a_teammate_without_flowplan_is_told_how_to_get_it(box, model, claude):
    (box.root / ".claude/settings.local.json").write_text(json.dumps({}))
    claude.run(box.root, "/execute-plan")
    assert "flowplan is not set up in this clone" in model.requests[0].text


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ('"usage-based billing"', ("usage-based billing", None, False)),
        ('--feature pay it\'s "x" --yes', ('it\'s "x"', "pay", True)),
        ("add a --yes flag to rm", ("add a --yes flag to rm", None, False)),
    ],
)
def test_a_request_keeps_its_words(text, read):
    assert typed.request(text) == read


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("a=1 b=2", (["a=1", "b=2"], "")),
        ("autopilot=true add billing", (["autopilot=true"], "add billing")),
        ('commands.test="a && b" pr=true', (["commands.test=a && b", "pr=true"], "")),
        ("commands.test=CI=1 make test pr=true", (["commands.test=CI=1 make test", "pr=true"], "")),
        ("add x=1 to it", ([], "add x=1 to it")),
    ],
)
def test_settings_are_told_from_what_follows(text, read):
    assert typed.assignments(text) == read


@pytest.mark.parametrize(
    ("terminal", "slash"),
    [
        ("`flowplan execute-plan pay --yes`", "`/execute-plan pay --yes`"),
        ("`flowplan config budget_usd=N`", "`/flow budget_usd=N`"),
        ("`flowplan auto pay` or `flowplan undo`", "`/flow pay` or `/flow -undo`"),
        ("`flowplan doctor`; flowplan status", "`flowplan doctor`; flowplan status"),
    ],
)
def test_messages_name_slash_commands(terminal, slash):
    assert with_slash_commands(terminal) == slash
