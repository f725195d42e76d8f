"""The project that benchmarks/everything.py works on, and all that it does there."""

import sys

from benchmarks.board_size import BODY, FILL
from benchmarks.cost import write_history
from benchmarks.status import add_history, add_journals
from tests.support.sandbox import Sandbox, phase, plan_text

AGENT = """case $FLOWPLAN_STAGE in
execute-plan) echo 1 > "$FLOWPLAN_FEATURE-$FLOWPLAN_PHASE.txt";;
*) case $FLOWPLAN_OUTPUT in *.json) echo '{}' > "$FLOWPLAN_OUTPUT"; exit;; esac
   cp "$OUTSIDE/$FLOWPLAN_STAGE" "$FLOWPLAN_OUTPUT" || echo '# Notes' > "$FLOWPLAN_OUTPUT";;
esac"""
COVERAGE = "printf 'SF:src/m0/part_0.py\\nDA:1,1\\nend_of_record\\n' > lcov.info"
RECIPE = "  - {{verb: test, name: unit-{}, exec: {{cmd: echo fine}}}}\n"


def _phases(count):
    return [phase(n, f"Add {n}", "ls *.txt", needs="None") for n in range(1, count + 1)]


def project(folder, size):
    """For each unit of size: 20 features, 200 cards, 200 source files, 20 recipes, 2,000 lines each
    of record, journals and transcripts, and 5 phases in a plan to read. Runs have two phases."""
    box = Sandbox(folder)
    box.size = size
    box.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
    add_history(box, 10 * size, 2000 * size)
    record = box.read("flow/.rounds.jsonl")
    box.write("flow/.rounds.jsonl", "")
    add_journals(box, 10 * size, 2000 * size)
    box.write("flow/.rounds.jsonl", record + box.read("flow/.rounds.jsonl"))
    for n in range(200 * size):
        body = "".join(f"\n\ndef export_{n}_{k}(rows):\n    return rows[{k}]\n" for k in range(10))
        box.write(
            f"src/m{n % 5}/part_{n}.py", f"from src.m{n // 2 % 5} import part_{n // 2}\n{body}"
        )
    box.write("tasks.flow", "executables:\n" + "".join(map(RECIPE.format, range(20 * size))))
    box.write("tasks.md", "# Tasks\n" + "".join(_task_group(n) for n in range(1, 5 * size + 1)))
    box.write("api.md", "# API\n" + "GET /rows gives rows.\n" * 100 * size)
    box.plan(*_phases(5 * size), feature="wide")
    for stage, text in {
        "discovery": "# Discovery\n",
        "create-plan": plan_text(*_phases(2)),
        "curriculum": "# Rows\n\n## Step 1: Read\n- [ ] Done\n",
        "module-note": "- It exports rows.\n",
    }.items():
        box.write(box.outside / stage, text)
    box.agent(AGENT)
    box.settings(commands_test="true", commands_coverage=COVERAGE)
    box.shell([sys.executable, "-c", FILL, str(200 * size), BODY], check=True)
    write_history(box, 700 * size)
    box.commit()
    return box


def _task_group(n):
    return f"\n## {n}. Group {n}\n- [ ] {n}.1 Do it\n"


def fill_forge(forge, size):
    """Returns a pull request's address."""
    for n in range(10 * size):
        forge.issues.add_item(forge.issues.add(f"Issue {n}"))
    return forge.add_pull("fix", {f"new_{n}.py": "A = 1\n" for n in range(10 * size)}).url


def _asking(name):
    def pause(box):
        box.plan(phase(1, "(manual) Look at it"), feature=name)
        box.run("execute-plan", name, "--yes", code=9)

    return pause


def _proposals(box):
    for name in ("one", "two"):
        box.names[name] = box.json("board", "propose", f"Idea {name}", "--as", "sam")["id"]


def _work_on_the_branch(box):
    box.git("fetch", "-q")
    box.git("switch", "-q", box.json("board", "show", "card-11")["links"]["branch"])
    box.write("change.txt", "A change.\n")
    box.commit()


# Lines run in this order. `# exit N` is the code that one must give; a function sets the scene.
COMMANDS = (
    *("init", "doctor", "config", "config max_parallel=3", "demo"),
    *("status", "status --json", "status wide", "gate execute-plan wide", "resume-work"),
    *("check flow/plans/plan_wide_v1.md", "next wide", "execute-plan wide --dry-run"),
    *("map", "map --structure", "search export_7_1", "search --related 'export the rows'"),
    "import tasks.md --feature brought",
    lambda box: box.commit(),
    *("discovery-plan 'add rows' --feature rows", "create-plan rows", "execute-plan rows --yes"),
    *("review-code rows", "undo rows --yes", "auto 'add columns' --feature columns --yes"),
    lambda box: box.settings(commit=True) or box.commit() or box.plan(*_phases(2), feature="sent"),
    *("execute-plan sent --yes", "review-code sent", "publish sent --branch sent --yes"),
    "review-pr {pull}",
    _asking("yes"),
    "approve yes --yes",
    _asking("no"),
    *("reject no --yes # exit 1", "cancel no # exit 4", "abandon no --yes"),
    *("brainstorm 'faster exports'", "create-contract api.md --yes", "learn rows"),
    *("learn --list", "learn --sweep --yes", "note Rows are ordered.", "write-tests 50% --yes"),
    *("run", "run test unit-1", "run -- true", "secret remove key", "logs", "logs 1"),
    *("watch --text", "status-line on", "cost", "cost --by feature", "mcp", "schema flowfile"),
    *("serve --port 0", "dev --no-browser --yes true"),
    "worker --yes # exit 2",  # Only its refusal: benchmarks/workers.py times it with a server.
    "uninstall",
)
_CARDS = (
    *("list", "list --json", "show card-1", "search export", "pull", "status", "sync", "log"),
    *("standup", "whoami", "create 'A new card'", "edit card-1 --priority P0 --milestone one"),
    *("assign card-2 sam", "append card-1 More.", "check card-1 2", "comment card-1 Hello."),
    *("block card-3 Waiting.", "unblock card-3", "archive card-3 Old.", "restore card-3"),
    *("claim card-1", "claim card-4", "next", "heartbeat", "unclaim card-4", "claim card-5"),
    *("verify card-5 --yes", "review card-5", "reopen card-5 Again.", "close card-1 Done."),
    *("claim card-6", "handoff card-6 --to sam --context Yours."),
    *("ping sam Hello.", "limit 0", "close-sprint one", "rules", "add src 'Tidy up' --task Sort"),
)
BOARD = (
    *(f"board {line}" for line in _CARDS),
    "board propose 'Use tabs'",
    _proposals,
    *("board decisions", "board approve {one}", "board reject {two} No."),
    lambda box: box.commit(),
    *("board play card-7 --yes", "board flash card-8 --yes"),
    *("board promote card-9 --yes", "board work --count 1 --yes", "board scan --todos --yes"),
    "board turn --yes",
    lambda box: box.commit(),
    *("board gh-import PVT_roadmap", "board gh-sync card-10 --yes", "board branch card-11 --yes"),
    _work_on_the_branch,
    *("board open-pr card-11 --push --yes", "board pr card-11", "board share --yes"),
    *("board comment card-1 Shared.", "board list --all"),
)
SLASH = (
    *("flow -status", "flow cost", "flow agents", "resume-work", "board list", "note A thought."),
    *("discovery-plan add rows --feature rows", "create-plan wide", "execute-plan wide --dry-run"),
    *("review-code done_1", "review-pr", "brainstorm exports", "create-contract api.md"),
    *("learn rows", "write-tests 50%"),
)
_BASH = {"tool_name": "Bash", "tool_input": {"command": "ls src | head"}}
STAGE_EVENTS = (  # Each while a discovery is being written.
    ("SessionStart", {"source": "startup"}),
    ("PreToolUse", _BASH),
    ("PostToolUse", {"tool_name": "AskUserQuestion", "tool_input": {}, "tool_response": {}}),
    ("PostToolBatch", {"tool_calls": []}),
    ("UserPromptSubmit", {"prompt": "How is it going?"}),
    ("Stop", {"stop_hook_active": False}),
    ("StopFailure", {"error": "rate_limit"}),
    ("Interrupt", {}),
    ("SessionEnd", {"reason": "other"}),
)
AGENT_EVENTS = (  # Of a phase's agent, held in mid-turn in the real Claude Code.
    ("PreToolUse", _BASH),
    ("PreToolUse", {"tool_name": "Write", "tool_input": {"file_path": "a.txt"}}),
    ("PermissionRequest", _BASH),
    ("SubagentStop", {"last_assistant_message": "Done.", "agent_transcript_path": ""}),
)
_CARD = {"id": "card-1"}
TOOLS = (
    *((name, {}) for name in ("get_info", "list_workspaces", "get_workspace", "get_schema")),
    *((name, {}) for name in ("list_executables", "sync_executables", "get_status", "get_map")),
    *((f"board_{verb}", {}) for verb in ("pull", "list", "status", "next")),
    ("switch_workspace", {"workspace": "project"}),
    ("get_executable", {"verb": "test", "name": "unit-1"}),
    ("execute", {"verb": "test", "name": "unit-1"}),
    ("write_flowfile", {"path": "more.flow", "content": "executables:\n" + RECIPE.format("x")}),
    ("run_command", {"command": "true"}),
    ("run_python", {"code": "print(1)"}),
    ("run_executable", {"spec": {"exec": {"cmd": "true"}}}),
    ("get_execution_logs", {}),
    ("resume_work", {}),
    ("check_gate", {"stage": "execute-plan", "feature": "wide"}),
    ("check_plan", {"path": "flow/plans/plan_wide_v1.md"}),
    ("search_project", {"query": "export_7_1"}),
    ("board_search", {"query": "export"}),
    ("board_show", _CARD),
    ("board_claim", _CARD),
    ("board_comment", _CARD | {"text": "Hello."}),
    ("board_close", _CARD | {"summary": "Done."}),
)
