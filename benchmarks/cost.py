"""`flowplan cost` beside the scripted model's own count and ccusage, then on a large history.

    npm install --prefix /tmp/ccusage ccusage@20.0.24
    python -m benchmarks.cost --ccusage /tmp/ccusage/node_modules/.bin/ccusage [--messages 100000]

It exits 1 if any count of tokens differs.
"""

import argparse
import json
import random
import resource
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.timing import cpu_seconds
from flowplan.activity.transcripts import store_name
from tests.activity.billing import by_slash_commands, by_the_provider, counted, tokens, vary
from tests.support.claude import Claude
from tests.support.model import Model
from tests.support.sandbox import FLOWPLAN, Sandbox
from tests.support.scripted_claude import Obedient

THEIR_NAMES = ("inputTokens", "outputTokens", "cacheCreationTokens", "cacheReadTokens")
DAILY = ("claude", "daily", "--offline", "--json", "--mode", "calculate")
# The defaults may be newer than ccusage's offline prices.
OLDER_MODELS = {
    "ANTHROPIC_MODEL": "claude-opus-4-7",
    "ANTHROPIC_DEFAULT_SONNET_MODEL": "claude-sonnet-4-6",
}


def line(label, counts, usd=None):
    cost = "" if usd is None else f"{usd:14.6f}"
    print(f"  {label:12}" + "".join(f"{count:16,}" for count in counts) + cost)


def side_by_side(box, ccusage, own=None):
    ours = box.json("cost", "--by", "model")
    counts = [list(tokens(ours["total"]).values())]
    line("flowplan", counts[0], ours["total"]["usd"])
    if own:
        counts.append(list(own.values()))
        line("the model", counts[-1])
    if ccusage:
        theirs = json.loads(box.shell([ccusage, *DAILY]).stdout)["totals"]
        counts.append([theirs[name] for name in THEIR_NAMES])
        line("ccusage", counts[-1], theirs["totalCost"])
    print(f"  {ours['total']['requests']:,} requests to", *(row["model"] for row in ours["rows"]))
    return all(one == counts[0] for one in counts)


def on_real_transcripts(folder, driver, models, ccusage):
    print(f"{driver.__name__}, {'older' if models else 'default'} models")
    box = Sandbox(folder)
    box.run("init")
    with Model(Obedient()) as model, Claude(model, box.outside) as claude:
        vary(model)
        claude.env |= models
        box.env |= claude.env | {"PATH": box.env["PATH"]}
        list(driver(box, claude))
        agree = side_by_side(box, ccusage, counted(model.billed))
    rows = (json.loads(row) for path in claude.config.rglob("*.jsonl") for row in path.open())
    tallies = {row["sessionId"]: row["totalCostUSD"] for row in rows if "totalCostUSD" in row}
    print(f"  Claude Code's own tally: {sum(tallies.values()):.6f}")
    return agree


def write_history(box, messages):
    """200 messages to a session over 90 days, each with two rows and a tool's result: 10 KB."""
    chance = random.Random(1)
    store = box.outside / ".claude/projects" / store_name(box.root)
    store.mkdir(parents=True)
    code = 'def name(self):\n    return {"key": "value"}\n'
    for number in range(messages):
        session = f"{number // 200:08}-0000-4000-8000-000000000000"
        at = datetime(2026, 6, 1, tzinfo=UTC) + timedelta(days=90 * number / messages)
        common = {"cwd": str(box.root), "sessionId": session, "version": "2.1.358"}
        common["timestamp"] = at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        message = {
            "id": f"msg_{number}",
            "model": chance.choice(["claude-opus-4-7", "claude-sonnet-4-6", "claude-haiku-4-5"]),
            "content": [{"type": "text", "text": code * 20}],
            "usage": {
                "input_tokens": chance.randrange(50),
                "output_tokens": chance.randrange(2000),
                "cache_creation_input_tokens": chance.randrange(5000),
                "cache_read_input_tokens": chance.randrange(190_000),
            },
        }
        reply = common | {"type": "assistant", "requestId": f"req_{number}", "message": message}
        result = common | {"type": "user", "message": {"content": code * 140}}
        with (store / f"{session}.jsonl").open("a") as file:
            for row in (reply, reply, result):
                file.write(json.dumps(row, separators=(",", ":")) + "\n")
    return sum(path.stat().st_size for path in store.iterdir())


def on_a_large_history(folder, messages, ccusage):
    box = Sandbox(folder)
    commands = {"first": [FLOWPLAN, "cost"], "cached": [FLOWPLAN, "cost"]}
    commands |= {"ccusage": [ccusage, *DAILY]} if ccusage else {}
    print(f"No history: {cpu_seconds(box, commands['first']):.2f} s of CPU")
    print(f"{write_history(box, messages) / 1e9:.2f} GB of generated transcripts")
    for label, command in commands.items():
        print(f"  {label:12}{cpu_seconds(box, command):.2f} s of CPU")
        if label == "first":
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
            print(f"  {'':12}{peak / (1 << 20 if sys.platform == 'darwin' else 1 << 10):.0f} MB")
    return side_by_side(box, ccusage)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ccusage", help="The program. Without it, that comparison is left out.")
    parser.add_argument("--messages", type=int, default=100_000)
    options = parser.parse_args()
    print(f"{'':14}{'input':>16}{'output':>16}{'cache write':>16}{'cache read':>16}{'dollars':>14}")
    with tempfile.TemporaryDirectory(prefix="cost-") as name:
        folder = Path(name).resolve()
        # First, so that the peak of memory is flowplan's own.
        agreed = [on_a_large_history(folder / "large", options.messages, options.ccusage)]
        for driver in (by_slash_commands, by_the_provider):
            for models in ({}, OLDER_MODELS):
                here = folder / str(len(agreed))
                agreed.append(on_real_transcripts(here, driver, models, options.ccusage))
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
