"""The acp provider against a scripted agent. test_acp_opencode.py has a real one."""

import signal
from dataclasses import replace

import psutil
import pytest

from flowplan.agents.acp import link
from flowplan.agents.acp.provider import AcpProvider
from flowplan.agents.bounds import Bounds
from flowplan.agents.choice import choose
from flowplan.agents.turn import Request
from flowplan.executor import trust
from flowplan.project.errors import BadInput, Exit
from flowplan.project.setting_keys import AGENT_KEYS
from tests.support.acp_agent import ask, cost, heard, prompts, run, say, scripted, shell, update
from tests.support.sandbox import phase, wait_until

FORCE = "git push --force nowhere main"
MODELS = {
    "configOptions": [
        {
            "id": "m",
            "type": "select",
            "category": "model",
            "currentValue": "a/one",
            "options": [{"group": "a", "options": [{"value": "a/one"}, {"value": "a/two"}]}],
        }
    ]
}


class Rig:
    def __init__(self, top):
        self.log, self.checkout, self.folder = top / "agent", top / "checkout", top / "worktree"
        self.folder.mkdir()
        self.bounds = Bounds(str(self.folder), str(self.checkout), (), checks=["make test"])

    def turn(self, command, **changes):
        request = Request("Go.", self.folder, self.bounds, None, {})
        return AcpProvider(command, "commands.agent").take_turn(replace(request, **changes))

    def play(self, *steps, **script):
        return self.turn(scripted(self.log, steps, **script))

    def answers(self):
        outcomes = [message["result"]["outcome"] for message in heard(self.log)]
        return [outcome.get("optionId", outcome["outcome"]) for outcome in outcomes]


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def edit(*paths, **call):
    return ask(kind="edit", locations=[{"path": str(path)} for path in paths], **call)


def is_gone(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_requests_pass_through_the_policy_and_the_agent_is_told_why(rig):
    allowed = [edit("a.py"), shell("make test"), shell(["make", "test"]), shell("git diff HEAD~1")]
    refused = [
        edit("a.py", rig.checkout / "a.py"),
        edit("a.py", rawInput={"movePath": str(rig.checkout / "b.py")}),
        shell("touch b", cwd=str(rig.checkout)),
        shell("prisma migrate reset"),
        shell("make other"),
        shell("git diff --output=x"),
        shell("ls ../checkout"),
        edit(),
        ask(kind="execute", title="make test"),
        ask(kind="other", rawInput={"command": "make test"}),
    ]
    reply = rig.turn(scripted(rig.log, [*allowed, *refused], [say("Done.")]))
    assert rig.answers() == ["allow_once"] * len(allowed) + ["reject_once"] * len(refused)
    assert reply.handed_back == ["prisma migrate reset"] and "make other" in reply.denied
    assert "- make other\n  This needs the user's permission" in prompts(rig.log)[1]
    assert (reply.text, reply.error) == ("Done.", None)


def test_nothing_is_allowed_for_good_nor_unread(rig):
    write = {"ask": {"path": "a", "content": ""}, "method": "fs/write_text_file"}
    rig.play(edit("a", options=["allow_always", "reject_always"]), {"ask": {"toolCall": 7}}, write)
    *asked, wrote = heard(rig.log)
    assert [one["result"] for one in asked] == [{"outcome": {"outcome": "cancelled"}}] * 2
    assert wrote["error"]["code"] == -32601


def test_an_irreversible_command_is_held_and_ends_the_turn(rig):
    reply = rig.play(shell(FORCE), edit("a.py"), {"stopReason": "cancelled"})
    assert (reply.held, reply.error) == (FORCE, None)
    assert rig.answers() == ["reject_once", "cancelled"] and heard(rig.log, "session/cancel")


def test_a_person_decides_what_the_policy_leaves_open(rig):
    class Person:
        def confirm(self, question):
            return FORCE in question

    reply = rig.turn(scripted(rig.log, [shell(FORCE), shell("make x")]), person=Person())
    assert rig.answers() == ["allow_once", "reject_once"] and reply.denied == ["make x"]


@pytest.mark.parametrize(
    ("name", "step"),
    [("gemini-cli", ask(kind="execute", title=FORCE)), ("codex-acp", shell(f"'{FORCE}'"))],
)
def test_each_agents_way_of_wording_a_command_is_read(rig, name, step):
    assert rig.play(step, name=name).held == FORCE


@pytest.mark.parametrize(
    ("name", "words"), [("Copilot", "Error: 429"), ("codex-acp", "last status: 429\n\n")]
)
def test_a_failure_that_comes_as_a_message_is_a_failure(rig, name, words):
    assert rig.play(say(words), name=name).error.code == Exit.LIMIT


def test_an_agent_that_skips_the_guard_is_stopped(rig):
    began = update("tool_call", toolCallId="1", kind="execute", rawInput={"command": FORCE})
    reply = rig.play(began, update("tool_call_update", toolCallId="1", status="completed"))
    assert "without asking" in str(reply.error) and FORCE in str(reply.error)


def test_a_conversation_goes_on_and_each_turn_has_its_own_cost(rig):
    command = scripted(rig.log, [cost(0.5)], [say("Two"), say(" parts."), cost(0.75)])
    first = rig.turn(command)
    second = rig.turn(command, session=first.session, prompt="Repair.", whole_prompt="Brief.")
    assert (first.cost_usd, second.cost_usd, second.text) == (0.5, 0.25, "Two parts.")
    assert prompts(rig.log) == ["Go.", "Repair."]


def test_a_conversation_is_not_carried_into_another_folder(rig, tmp_path):
    command = scripted(rig.log)
    rig.turn(command, session=rig.turn(command).session, folder=tmp_path, whole_prompt="Brief.")
    assert prompts(rig.log) == ["Go.", "Brief."] and not heard(rig.log, "session/load")


def test_the_budget_stops_a_turn(rig):
    reply = rig.turn(scripted(rig.log, [cost(2), edit("a.py")]), budget_usd=1)
    assert (reply.error.code, reply.cost_usd, rig.answers()) == (Exit.LIMIT, 2, ["cancelled"])


def test_the_session_is_put_on_the_model_and_in_the_mode_that_asks(rig):
    modes = {"currentModeId": "yolo", "availableModes": [{"id": "yolo"}, {"id": "default"}]}
    rig.turn(scripted(rig.log, opened=MODELS | {"modes": modes}), model="A/Two")
    assert heard(rig.log, "session/set_mode")[0]["modeId"] == "default"
    assert heard(rig.log, "session/set_config_option")[0]["value"] == "a/two"


@pytest.mark.parametrize(("opened", "words"), [(MODELS, "a/one, a/two"), ({}, "no choice")])
def test_a_model_that_is_not_offered_is_refused(rig, opened, words):
    error = rig.turn(scripted(rig.log, opened=opened), model="haiku").error
    assert error.code == Exit.BAD_INPUT and words in str(error) and not prompts(rig.log)


@pytest.mark.parametrize(
    ("method", "code", "message", "expected"),
    [
        ("session/new", -32000, "No.", Exit.NOT_SIGNED_IN),
        ("session/prompt", -32603, "invalid x-api-key", Exit.NOT_SIGNED_IN),
        ("session/prompt", -32003, "No.", Exit.LIMIT),
        ("session/prompt", 429, "Slow down.", Exit.LIMIT),
        ("session/prompt", -32603, "Overloaded", Exit.SERVICE_DOWN),
        ("session/prompt", -32603, "Something else", Exit.FAILED),
    ],
)
def test_errors_have_their_exit_codes(rig, method, code, message, expected):
    error = rig.play(errors={method: {"code": code, "message": message}}).error
    assert error.code == expected and message in str(error)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"stopReason": "refusal"}, "refused"),
        ({"stopReason": "max_tokens"}, "token limit"),
        ({}, "not ACP"),
        (run("sleep 600 & echo Oops >&2; kill $PPID"), "exited with -15: Oops"),
    ],
)
def test_a_turn_that_does_not_finish_says_why(rig, step, words):
    error = rig.play(step).error
    assert error.code == Exit.FAILED and words in str(error)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("no-such-agent", "exited with 127"),
        ("echo Hello", "exited with 0"),
        ("cat", "refused to start"),
        ("sleep 600", "gave no answer"),
    ],
)
def test_a_program_that_is_no_agent_is_named(rig, monkeypatch, command, words):
    if "sleep" in command:
        monkeypatch.setattr(link, "START_SECONDS", 0.1)
    error = rig.turn(command).error
    assert error.code == Exit.BAD_INPUT and f"commands.agent {words}" in str(error)


def test_junk_is_skipped_and_nothing_outlives_the_turn(rig):
    junk = run(r"""printf 'Update available!\n\377\n[1]\n{"level": 3}\n'""")
    stray = run("setsid sleep 600 & echo $! > pid")
    reply = rig.play(junk, update("news"), update("tool_call"), stray, say("Done."))
    assert (reply.text, reply.error) == ("Done.", None)
    wait_until(lambda: is_gone(rig.folder / "pid"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_agent_dies_with_flowplan(box, number):
    pid = box.outside / "pid"
    busy = run(f"echo $$ > {pid}.new; mv {pid}.new {pid}; exec sleep 600")
    box.settings(provider="acp", commands_agent=scripted(box.outside / "agent", [busy]))
    with box.start("discovery-plan", "a thing") as flowplan:
        wait_until(pid.exists)
        flowplan.send_signal(number)
        assert "Traceback" not in flowplan.communicate()[0]
    wait_until(lambda: is_gone(pid))


def test_an_agent_that_cannot_reopen_a_conversation_leaves_none(rig):
    assert rig.play(loads=False).session is None


def test_an_agent_that_has_lost_the_brief_gets_it_with_the_repair(box):
    gone = {"session/load": {"code": -32002, "message": "Gone"}}
    log = box.outside / "agent"
    command = scripted(log, [run("touch a")], [run("touch b")], errors=gone)
    box.settings(provider="acp", commands_agent=command)
    box.plan(phase(1, "Add b", "test -f b"))
    box.run("execute-plan", "--yes")
    work, repair = prompts(log)
    assert all("You are doing one part of the plan" in prompt for prompt in (work, repair))
    assert "`test -f b` exited with 1" in repair


def test_another_agent_reviews_and_its_other_writes_are_reported(box):
    log = box.outside / "reviewer"
    box.agent("touch a")
    box.plan(phase(1, "Add a", "test -f a"))
    box.run("execute-plan", "--yes")
    reviewer = scripted(log, [run("touch stray")], opened=MODELS)
    box.settings(review_provider="acp", commands_review_agent=reviewer, review_model="a/two")
    said = box.run("review-code", "demo", code=1)  # It never writes the review.
    assert "left as it is: stray" in said and box.turns() == [("1", "work")]
    assert heard(log, "session/set_config_option")[0]["value"] == "a/two"


def test_the_choice_of_model_and_reviewer():
    old = {"provider": "claude"}  # As in the journal of a run from before these settings.
    acp = {"provider": "acp", "commands.agent": "x", "model_large": "big"}
    assert choose(old, tier="haiku").model == "haiku"
    assert [choose(acp, tier=tier).model for tier in ("haiku", "opus", None)] == [None, "big", None]
    assert choose(acp | {"review_model": "m"}, "review-pr") == ("acp", "commands.agent", "x", "m")
    assert choose(acp | {"review_provider": "command"}, "review-code").command is None
    assert choose(acp | {"review_provider": "claude"}, "create-plan").provider == "acp"
    with pytest.raises(BadInput, match="review_provider=acp"):
        choose(old | {"commands.review_agent": "x"}, "review-code")
    assert all(map(trust.is_powerful, AGENT_KEYS))
