import subprocess
import sys

import pytest

from flowplan.agents.bounds import Bounds
from flowplan.agents.permissions import decide

CHECKS = ["pytest tests/test_a.py -q", "cd web && npm test", "./report | grep -q ok", "sh"]


@pytest.fixture(scope="module")
def bounds(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("project").resolve()
    worktree = checkout / ".flowplan/worktrees/x"
    (worktree / "web").mkdir(parents=True)
    (worktree / "up").symlink_to(checkout)
    protected = [str(checkout / ".git"), str(checkout / ".flowplan")]
    return Bounds(str(worktree), str(checkout), protected, checks=CHECKS)


def write(path, bounds):
    return decide("Write", {"file_path": path}, bounds.workplace, bounds)


def bash(command, bounds):
    return decide("Bash", {"command": command}, bounds.workplace, bounds).action


@pytest.mark.parametrize(
    ("path", "action"),
    [
        ("src/new.py", "allow"),
        (".gitignore", "allow"),
        (".git", "deny"),
        ("../y/app.py", "deny"),
        ("../../../app.py", "deny"),
        ("up/app.py", "deny"),
        ("up/../../../../app.py", "deny"),
        ("../../../.git/flowplan/approvals", "deny"),
        ("/srv/notes.txt", "default"),
        (None, "deny"),
    ],
)
def test_writing_a_file(bounds, path, action):
    assert write(path, bounds).action == action


@pytest.mark.parametrize("tool", ["Edit", "MultiEdit", "NotebookEdit"])
def test_every_editing_tool_is_kept_out_of_the_checkout(bounds, tool):
    field = "notebook_path" if tool == "NotebookEdit" else "file_path"
    decision = decide(tool, {field: f"{bounds.checkout}/a"}, bounds.workplace, bounds)
    assert decision.action == "deny"
    assert bounds.workplace in decision.reason


def test_in_place_the_checkout_is_open_but_not_what_is_protected(bounds):
    flow = f"{bounds.checkout}/flow"
    bounds = bounds._replace(workplace=bounds.checkout, protected=[*bounds.protected, flow])
    assert write("app.py", bounds).action == "allow"
    assert write("flow/.flowconfig", bounds).action == "deny"
    assert write(".git/config", bounds).action == "deny"


def test_a_stage_writes_only_its_document(bounds):
    document = f"{bounds.checkout}/flow/plans/plan_a_v1.md"
    bounds = bounds._replace(workplace=bounds.checkout, document=document, any_shell=True)
    assert write(document, bounds).action == "allow"
    for other in ("app.py", "/srv/notes.txt"):
        assert write(other, bounds).action == "deny"
        assert document in write(other, bounds).reason
    assert bash("echo x > flow/plans/plan_a_v1.md", bounds) == "allow"
    assert bash("echo x > app.py", bounds) == "deny"


@pytest.mark.parametrize(
    "command",
    [
        "pytest tests/test_a.py -q",
        " pytest tests/test_a.py -q 2>&1 | tail -20\n",
        "pytest tests/test_a.py -q 2>/dev/null | grep -v 'slow test' | head",
        "pytest tests/test_a.py -q; echo exit=$?",
        "cd web && npm test 2>&1 | tail -n 5",
        "npm test",
        "pytest tests/test_a.py -q\ncd web\nnpm test || true",
        'cd "WORKPLACE" && pytest tests/test_a.py -q',
        "./report | grep -q ok && npm test",
    ],
)
def test_approved_checks_run_without_a_prompt(bounds, command):
    assert bash(command.replace("WORKPLACE", bounds.workplace), bounds) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "./other",
        "npm test --watch",
        "npm test && ./other",
        "npm test; ./other",
        "npm test\n./other",
        "npm test\n\\./other",
        "npm test & ./other",
        "npm test &",
        "npm test | ./other",
        "npm test $(./other)",
        "npm test 2>/dev/null --script-shell ./other",
        "npm test > app.py",
        "npm test | tail -5 /etc/passwd",
        "npm test | tail -$(./other)",
        "npm test | sort -o app.py",
        "npm test | grep -r secret",
        'npm test; echo "`./other`"',
        "npm test; echo x > app.py",
        "npm test <<EOF\n$(./other)\nEOF",
        "NODE_OPTIONS=--require=./other npm test",
        "npm() { ./other; }; npm test",
        "echo ./other | sh",
        "./report",
        "cd /srv && npm test",
        "cd up && npm test",
        "cd up/.. && npm test",
        "cd $(./other) && npm test",
        "cd '-' && npm test",
    ],
)
def test_nothing_rides_along_with_a_check(bounds, command):
    assert bash(command, bounds) == "default"


def test_a_check_is_approved_only_in_the_workplace(bounds):
    assert decide("Bash", {"command": "npm test"}, bounds.checkout, bounds).action == "default"


def test_any_shell_allows_what_the_guard_passes(bounds):
    bounds = bounds._replace(any_shell=True)
    commands = ("./other", "git push -f", "psql", "git stash")
    assert [bash(each, bounds) for each in commands] == ["allow", "ask", "hand_back", "deny"]


def test_a_permitted_command_is_allowed_to_the_letter(bounds):
    bounds = bounds._replace(permitted=["npm publish"])
    assert bash("npm publish", bounds) == "allow"
    assert bash("npm publish && git push -f", bounds) == "ask"


def test_unguarded_an_irreversible_command_is_like_any_other(bounds):
    bounds = bounds._replace(guarded=False)
    assert bash("npm publish", bounds) == "default"
    assert bash("npm publish", bounds._replace(any_shell=True)) == "allow"


@pytest.mark.parametrize(("command", "action"), [("git stash", "deny"), ("psql", "hand_back")])
def test_no_approval_lifts_a_denial_or_a_hand_back(bounds, command, action):
    lax = bounds._replace(checks=[command], permitted=[command], any_shell=True, guarded=False)
    assert bash(command, lax) == action


def test_other_tools(bounds):
    def action(tool, **tool_input):
        return decide(tool, tool_input, bounds.workplace, bounds._replace(any_shell=True)).action

    assert action("Read", file_path=f"{bounds.checkout}/app.py") == "default"
    assert action("Monitor", command="git stash") == "deny"
    assert action("mcp__box__exec", command="flowplan approve") == "deny"
    assert action("mcp__box__exec", command="ls") == "default"


@pytest.mark.parametrize(("tool", "needless"), [("Write", "tree_sitter"), ("Bash", "tempfile")])
def test_a_hook_loads_only_what_it_needs(tool, needless):
    code = f"""
import sys
at_start = set(sys.modules)
from flowplan.agents.bounds import Bounds
from flowplan.agents.permissions import decide
decide("{tool}", dict(file_path="a", command="ls"), "/w", Bounds("/w", "/c", []))
print(*set(["{needless}", "dataclasses", "pydantic"]) & (set(sys.modules) - at_start))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
