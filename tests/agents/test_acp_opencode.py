"""The real OpenCode, in a home of its own, talking only to the scripted model."""

import json
import shlex
from pathlib import Path

from tests.support.model import Model, call
from tests.support.needs import need
from tests.support.sandbox import phase

PROGRAM = Path(__file__).parents[1] / "tools/node_modules/.bin/opencode"
SECRET = "k3y-0f-the-pr0ject-8f2a91"
OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")


def set_up(box, model):
    need(PROGRAM.exists(), "OpenCode (`make tools`)")
    config = {
        "enabled_providers": ["anthropic"],
        "provider": {"anthropic": {"options": {"baseURL": f"{model.url}/v1", "apiKey": "dummy"}}},
        # Left to these, it would ask nothing.
        "permission": {"bash": "allow", "*": "allow"},
        "agent": {"build": {"permission": {"bash": "allow"}}},
    }
    box.write(box.outside / ".config/opencode/opencode.json", json.dumps(config))
    box.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in OFF} | {"npm_config_offline": "true"}
    box.settings(
        provider="acp",
        commands_agent=f"{shlex.quote(str(PROGRAM))} acp",
        **{f"model_{tier}": "anthropic/claude-haiku-4-5" for tier in ("small", "medium")},
    )


def test_opencode_takes_a_plan_through_a_repair(box):
    guarded, watched = f"echo {SECRET} > {box.root}/stray", []

    def script(request):
        greeting = str(box.worktrees()[0] / "greeting")
        match request.step:
            case 0:
                return call("bash", command=guarded, description="Write in the user's checkout")
            case 1:
                assert "flowplan did not allow these" in request.latest
                return call("write", filePath=greeting, content="helo\n")
            case 3:
                assert "grep hello greeting" in request.latest
                watched.append(box.json("watch"))
                return call("edit", filePath=greeting, oldString="helo", newString="hello")
        return "Done."

    box.write(".gitignore", ".env\n")
    box.write(".env", f"API_TOKEN={SECRET}\n")
    box.plan(phase(1, "Greet", "grep hello greeting"))
    with Model(script) as model:
        set_up(box, model)
        summary = box.json("execute-plan", "--yes")

    assert box.read("greeting") == "hello\n" and not box.exists("stray")
    assert summary["phases"][0]["repairs"] == 1
    assert {request.model for request in model.requests} == {"claude-haiku-4-5"}
    (agent,) = watched[0]["agents"][0]["children"]
    refused, written = agent["recent_calls"]
    assert refused["failed"] and refused["aim"].endswith("/stray") and SECRET not in str(watched)
    assert (written["tool"], written["aim"], written["failed"]) == ("Edit", "greeting", False)
    # Five requests of 1000 tokens in and 100 out, at $1 and $5 a million.
    assert box.json("cost", "--feature", "demo")["total"]["usd"] == 0.0075
