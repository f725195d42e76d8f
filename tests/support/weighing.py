"""The bytes that reach the model in the real Claude Code program."""

import json

CONTEXT = "hook_additional_context"


def always_loaded(box, claude, install):
    """How much a conversation's first request grows when `install` has run."""

    def first_request():
        claude.run(box.root, "Hello there, how are you?")
        return claude.model.requests[-1].size

    box.write(".git/info/exclude", "*\n")  # The git status is part of a request.
    before = first_request()
    install()
    return first_request() - before


def instruction_bytes(box, claude):
    """What flowplan says for each stage of a three-phase feature, and for its longest brief."""
    sizes = {}
    for stage, line in [
        ("discovery", "/discovery-plan three files --feature demo"),
        ("plan", "/create-plan"),
        ("execute", "/execute-plan --yes"),
        ("review", "/review-code"),
    ]:
        session = claude.run(box.root, line)["session_id"]
        (transcript,) = claude.config.glob(f"projects/*/{session}.jsonl")
        added = [json.loads(row).get("attachment", {}) for row in transcript.open()]
        said = [text for one in added if one.get("type") == CONTEXT for text in one["content"]]
        body = box.read(f".claude/commands/{line.split()[0][1:]}.md")
        sizes[stage] = len("".join([body, *said]).encode())
    prompts = [path.read_text().partition("\n")[0] for path in claude.config.rglob("agent-*.jsonl")]
    brief = max((json.loads(row)["message"]["content"] for row in prompts), key=len)
    sizes["brief"] = len(brief.encode()) + len(box.read(".claude/agents/flowplan-phase.md"))
    return sizes
