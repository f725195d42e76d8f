"""A scripted ACP agent, for what a real one cannot be made to do.

    command = scripted(folder, [shell("make"), say("Done.")], [say("Second prompt.")], loads=False)
    ...
    assert heard(folder, "session/prompt")

Each list of steps answers one prompt, also across runs of the program. Only the standard library
is used, so that it starts quickly.
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path

OPTIONS = ("allow_always", "reject_always", "allow_once", "reject_once")


def scripted(folder, *prompts, name="scripted", loads=True, opened=None, errors=None):
    """The command. `opened` is added to a session's answer; `errors` answer methods, by name."""
    folder.mkdir(exist_ok=True)
    script = {"prompts": prompts, "name": name, "loads": loads}
    script |= {"opened": opened or {}, "errors": errors or {}}
    (folder / "script.json").write_text(json.dumps(script))
    return shlex.join([sys.executable, "-IS", __file__, str(folder)])


def heard(folder, method=None):
    """The parameters of each call to the method; or else the answers to the agent's requests."""
    log = folder / "heard.jsonl"
    messages = map(json.loads, log.read_text().splitlines() if log.exists() else ())
    return [m.get("params", m) for m in messages if m.get("method") == method]


def prompts(folder):
    return [params["prompt"][0]["text"] for params in heard(folder, "session/prompt")]


def update(kind, /, **fields):
    return {"update": {"sessionUpdate": kind, **fields}}


def say(text):
    return update("agent_message_chunk", content={"type": "text", "text": text})


def cost(usd):
    return update("usage_update", used=1, size=9, cost={"amount": usd, "currency": "USD"})


def ask(options=OPTIONS, **call):
    offered = [{"optionId": kind, "kind": kind, "name": kind} for kind in options]
    return {"ask": {"toolCall": {"toolCallId": repr(call), **call}, "options": offered}}


def shell(command, **given):
    return ask(kind="execute", title="Run", rawInput={"command": command, **given})


def run(command):
    """Really, and without a word to the client."""
    return {"run": command}


def _serve(folder):
    script = json.loads((folder / "script.json").read_text())

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    def receive():
        line = sys.stdin.readline() or sys.exit()
        with (folder / "heard.jsonl").open("a") as log:
            log.write(line)
        return json.loads(line)

    def play(steps):
        for step in steps:
            if "run" in step:
                subprocess.run(step["run"], shell=True, stdin=subprocess.DEVNULL)
            elif "update" in step:
                send(method="session/update", params={"sessionId": "s", **step})
            elif "ask" in step:
                params = {"sessionId": "s", **step["ask"]}
                send(
                    id="ask", method=step.get("method", "session/request_permission"), params=params
                )
                while receive().get("id") != "ask":
                    pass
            else:
                return step
        return {"stopReason": "end_turn"}

    while True:
        message = receive()
        method, result = message.get("method"), {}
        if not method or "id" not in message:
            continue
        if error := script["errors"].get(method):
            send(id=message["id"], error=error)
            continue
        if method == "initialize":
            result = {"protocolVersion": 1, "agentInfo": {"name": script["name"], "version": "1"}}
            result["agentCapabilities"] = {"loadSession": script["loads"]}
        elif method in ("session/new", "session/load"):
            play([say("Replayed.")] * (method == "session/load"))
            result = {"sessionId": "s", **script["opened"]}
        elif method == "session/prompt":
            left = script["prompts"][len(prompts(folder)) - 1 :]
            result = play(left[0] if left else [])
        send(id=message["id"], result=result)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
