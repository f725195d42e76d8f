import asyncio
import json
import re

import pytest
from jsonschema import Draft202012Validator
from mcp import MCPError
from ruamel.yaml import YAML

from flowplan.agents.bounds import Bounds
from flowplan.agents.permissions import READING_TOOLS, decide
from flowplan.mcp.prompts import PROMPTS
from flowplan.mcp.schemas import schema_of
from flowplan.mcp.server import TOOLS
from flowplan.project.known import set_known
from flowplan.project.layout import find_project
from flowplan.project.setting_keys import KEYS
from flowplan.project.templates import render
from tests.cli.test_roles import files_of
from tests.mcp.conftest import RECIPES
from tests.support.sandbox import PATIENCE, Sandbox, phase

RUNNING = {"execute", "run_command", "run_python", "run_executable"}


def test_tools_say_what_they_do_and_the_list_stays_small(ask):
    listed = ask.use(lambda client: client.list_tools()).tools
    assert {tool.name for tool in listed if tool.annotations.read_only_hint} == {*READING_TOOLS}
    on_board = {name for name in TOOLS if name.startswith("board_")}
    assert {tool.name for tool in listed if tool.annotations.open_world_hint} == RUNNING | on_board
    seen_by_model = [[tool.name, tool.description, tool.input_schema] for tool in listed]
    assert len(json.dumps(seen_by_model, separators=(",", ":"))) < 8500


@pytest.mark.parametrize("server", ["flowplan", "flow", "plugin_flowplan_flowplan"])
def test_an_agent_in_a_stage_may_only_read(server):
    bounds = Bounds("/work", "/checkout", [], any_shell=True)
    said = {name: decide(f"mcp__{server}__{name}", {}, "/work", bounds).action for name in TOOLS}
    assert {name for name in TOOLS if said[name] != "deny"} == {*READING_TOOLS}
    assert decide("mcp__airflow__execute", {}, "/work", bounds).action == "default"


def test_reading_tools_answer_and_write_nothing(box, ask):
    box.plan(phase(1, "Add a", "touch ran"), phase(2, "Add b", needs="Phase 9"))
    plan, before = "flow/plans/plan_demo_v1.md", files_of(box)
    expected = {
        "get_info": ({}, '"workspaceRegistered":false,"workspaceSource":"git"'),
        "list_workspaces": ({}, "[]"),
        "get_workspace": ({}, '"max_parallel":4'),
        "list_executables": ({}, "build\ntest unit - Run the unit tests"),
        "get_executable": ({"verb": "test", "name": "unit"}, '"envKey":"WHAT"'),
        "sync_executables": ({}, "Recipes: 2. Problems: 0."),
        "get_schema": ({}, '"executables"'),
        "get_execution_logs": ({}, "[]"),
        "get_status": ({"feature": "demo"}, "pending Phase 1"),
        "check_gate": ({"stage": "review-code"}, '"allowed":false'),
        "check_plan": ({"path": plan}, f"has errors.\n{plan}:"),
        "resume_work": ({}, "Show it"),
        "search_project": ({"query": "demo"}, plan),
        "get_map": ({}, "no code"),
        "board_pull": ({}, "Nothing waits."),
        "board_list": ({}, "feature:demo"),
        "board_search": ({"query": "demo"}, "Found (1)"),
        "board_show": ({"id": "demo"}, "feature:demo"),
        "board_status": ({}, "Todo 1"),
    }
    for tool in READING_TOOLS:
        arguments, words = expected[tool]
        assert words in ask(tool, **arguments)
    caches = {box.root / ".git/flowplan/board", box.root / ".flowplan"}
    after = files_of(box).items()
    assert {path: data for path, data in after if caches.isdisjoint(path.parents)} == before


def test_recipes_are_filtered_and_run(ask):
    assert ask("list_executables", tag="quick") == "test unit - Run the unit tests"
    assert ask("list_executables", verb="deploy") == "None match."
    assert ask("execute", verb="test", name="unit", args=["--what", "a b"]).endswith("testing a b")
    assert ask("execute", verb="test unit").endswith("testing all")
    assert re.fullmatch(r"Run 3 failed \(exit 3, .*\nbroken", ask("execute", True, verb="build"))
    assert "Did you mean `test unit`" in ask("execute", True, verb="test", name="unt")


def test_one_offs(box, ask):
    box.write("sub dir/a", "")
    assert ask("run_command", command="pwd; cat", dir="sub dir").endswith(f"{box.root}/sub dir")
    assert "never" not in ask("run_command", True, commands=["false", "echo nev''er"]).split("\n")
    meet = ["touch a; until [ -e b ]; do sleep .02; done", "until [ -e a ]; do :; done; touch b"]
    ask("run_command", commands=meet, mode="parallel", timeout=PATIENCE)
    assert "time limit" in ask("run_command", True, command="sleep 100", timeout=1)
    assert "line 2" in ask("run_python", True, code="print('$HOME')\n1 / 0")
    spec = {"serial": {"execs": [{"cmd": "echo one"}, {"ref": "test unit"}]}}
    for form in (spec, json.dumps(spec)):
        assert re.search(r"one\n.*\ntesting all", ask("run_executable", spec=form))


def test_a_step_for_a_person_is_not_passed(box, ask):
    steps = [{"cmd": "true", "reviewRequired": True}, {"cmd": "touch went"}]
    assert "person must review" in ask("run_executable", True, spec={"serial": {"execs": steps}})
    assert not box.exists("went")


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("run_command", {"command": "touch ran", "cwd": "sub"}, "cwd: Extra"),
        ("run_command", {"command": "touch ran", "dir": "gone"}, "not a folder"),
        ("run_command", {"command": "touch ran", "workspace": "gone"}, "No workspace"),
        ("run_command", {"command": "touch ran", "commands": ["ls"]}, "not both"),
        ("run_command", {"command": None}, "empty"),
        ("run_executable", {"spec": "{a: ["}, "not valid YAML"),
        ("execute", {}, "verb: Field required"),
        ("get_execution_logs", {"status": "fine"}, "not a status"),
        ("get_execution_logs", {"id": 10**30}, "No run has"),
        ("get_status", {"feature": "gone"}, "no feature"),
        ("check_plan", {"path": "gone.md"}, "does not exist"),
        ("check_plan", {"path": "a\0.md"}, "NUL"),
        ("get_schema", {"name": "plan"}, "flowfile, workspace, settings"),
    ],
)
def test_bad_input_is_a_short_error_and_runs_nothing(box, ask, tool, arguments, words):
    said = ask(tool, True, **arguments)
    assert words in said and said.count("\n") < 2 and not box.exists("ran")


def test_long_output_is_cut_and_can_be_read_whole(ask):
    said = ask("run_command", command="seq 9000")
    assert len(said) < 5500 and "\n1\n2\n" in said and "\n9000\n" in said
    assert said.endswith("get_execution_logs id=1]")
    whole, offset = "", 0
    while offset is not None:
        page = ask("get_execution_logs", id=1, offset=offset).split("\n", 2)[2]
        page, _, more = page.partition("\n[")
        whole, offset = whole + page, int(more[:-1].partition("=")[2]) if more else None
    assert whole.split() == [str(number) for number in range(1, 9001)]
    assert ask("get_execution_logs", id=1, offset=-5).endswith("seq 9000\n9000\n")
    assert "KeyError" in ask("run_command", True, command="seq 5000; echo KeyError; seq 5000; ! :")
    assert ask("run_command", command=r"printf '\e[1m1%%\r99%%\r\nok\xff'").endswith(
        "\n99%\nok\ufffd"
    )


def test_secrets_reach_the_command_and_not_the_model(box, ask):
    secret = "plum-tree-4471-walrus"
    box.write(".env", f"API_TOKEN={secret}\n")
    box.write("more.flow", f"executables: [{{verb: deploy, exec: {{cmd: 'x {secret}'}}}}]")
    said = ask("run_command", command='echo "$API_TOKEN ${#API_TOKEN}"', label=secret)
    assert said.endswith(f" {len(secret)}")
    said += ask("get_execution_logs") + ask("get_executable", verb="deploy")
    assert secret not in said + ask("execute", True, verb=secret)


def test_logs_are_filtered_and_mine_is_this_connections(connect):
    first, second = connect("cursor"), connect("zed")
    first("run_command", command="echo a", label="first")
    second("run_command", True, command="false", label="second")

    def labels(**filters):
        return [row["label"] for row in first.json("get_execution_logs", **filters)]

    assert labels() == labels(source="mcp") == ["second", "first"]
    assert labels(mine=True) == labels(client="Cursor") == labels(status="completed") == ["first"]
    assert labels(session=second.json("get_info")["session"]) == labels(limit=1) == ["second"]


def test_calls_do_not_wait_for_one_another(ask):
    async def crowd(client):
        meet = "touch here-{}; until [ $(ls here-* | wc -l) = 6 ]; do sleep .05; done"
        calls = ({"command": meet.format(number), "timeout": PATIENCE} for number in range(6))
        return await asyncio.gather(*(client.call_tool("run_command", one) for one in calls))

    assert not any(result.is_error for result in ask.use(crowd))


def test_workspaces_are_switched_for_one_connection(box, ask, other, connect, tmp_path):
    assert ask.json("list_workspaces") == [{"name": "other", "root": str(other.root)}]
    assert ask("run_command", command="pwd", workspace="other").endswith(str(other.root))
    assert f"dir={other.root}]" in ask("run_command", command="seq 9000", dir="../other")
    ask("switch_workspace", workspace="other")
    assert ask.json("get_info")["workspaceRegistered"] and len(ask.json("get_execution_logs")) == 2
    assert connect().json("get_info")["root"] == str(box.root)
    ask("switch_workspace", workspace="project")
    assert "test unit" in ask("list_executables")
    set_known(find_project(Sandbox(tmp_path / "twin", "other").root), True)
    assert "Give its path" in ask("switch_workspace", True, workspace="other")


def test_a_worktree_needs_no_registering(box, ask, tmp_path):
    box.commit()
    box.git("worktree", "add", "-q", tree := tmp_path / "tree")
    (tree / "tasks.flow").write_text(RECIPES.replace("testing", "elsewhere"))
    assert ask("execute", verb="test unit", dir=str(tree)).endswith("elsewhere all")
    assert len(ask.json("get_execution_logs", mine=True)) == 1


def test_a_pinned_workspace_holds_for_every_call(box, other, connect, monkeypatch):
    monkeypatch.setenv("FLOW_WORKSPACE", "other")
    ask = connect()
    assert ask.json("get_info", dir=str(box.root))["root"] == str(other.root)
    assert "pins" in ask("switch_workspace", True, workspace="project")


def test_a_server_started_outside_any_project_can_be_pointed_at_one(other, connect, monkeypatch):
    monkeypatch.chdir(other.outside)
    ask = connect()
    assert ask.json("get_info")["workspace"] is None
    ask("switch_workspace", workspace=str(other.root))
    assert ask.json("get_info")["workspace"] == "other"


def test_only_a_sound_flow_file_inside_the_workspace_is_written(box, ask):
    (box.root / "link").symlink_to(box.outside)
    (box.root / "readme.flow").symlink_to("README.md")
    before = files_of(box)
    for path in ("../a.flow", "link/a.flow", "readme.flow", "flow/.flowconfig", ".git/a.flow"):
        ask("write_flowfile", True, path=path, content=RECIPES, overwrite=True)
    assert "exists" in ask("write_flowfile", True, path="tasks.flow", content="executables: []")
    ask("write_flowfile", True, path="a.flow", content="executables: [{verb: a}]")
    assert files_of(box) == before and not list(box.root.parent.rglob("a.flow"))
    ask("write_flowfile", path="a/b.flow", content="executables: [{verb: go, exec: {cmd: pwd}}]")
    assert ask("execute", verb="go").endswith(f"{box.root}/a")


def test_prompts_carry_the_users_words_and_name_only_real_tools(ask):
    texts = [render("mcp/skill")]
    for prompt in ask.use(lambda client: client.list_prompts()).prompts:
        given = {argument.name: "{{ 7*7 }}" for argument in prompt.arguments}
        answer = ask.use(lambda client: client.get_prompt(prompt.name, given))  # noqa: B023
        texts.append(answer.messages[0].content.text)
        assert "{{ 7*7 }}" in texts[-1]
    assert len(texts) == len(PROMPTS) + 1
    assert set(re.findall(r"`([a-z]+_[a-z_]+)`", "".join(texts))) <= TOOLS.keys()

    async def without_its_argument(client):
        with pytest.raises(MCPError, match="needs `purpose`"):
            await client.get_prompt("generate_executable")

    ask.use(without_its_argument)


def test_claude_codes_model_is_pointed_at_the_words_that_were_not_passed_on(connect):
    def asking(client):
        return client.get_prompt("generate_executable", {"purpose": "deploy"})

    told, plain = (
        connect(name).use(asking).messages[0].content.text for name in ("claude-code", "zed")
    )
    assert told.startswith(plain) and "in full" in told.removeprefix(plain)


def test_the_prompts_example_is_a_flow_file_that_the_schema_accepts(ask):
    example = render("mcp/_recipes").split("```")[1].removeprefix("yaml")
    assert "\n" not in ask("write_flowfile", path="example.flow", content=example)
    Draft202012Validator(schema_of("flowfile")).validate(YAML().load(example))


def test_the_settings_schema_has_the_files_keys_and_limits(box):
    schema = box.json("schema", "settings")
    Draft202012Validator.check_schema(schema)
    accepts = Draft202012Validator(schema).is_valid
    assert tuple(schema["properties"]) == KEYS
    assert accepts({"commands.test": "make", "worktree_links": "a, b", "another_tools": 1})
    assert not accepts({"max_verify_retries": 6}) and not accepts({"verify_timeout": 0})
