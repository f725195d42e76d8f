"""The cost report on transcripts that the real Claude Code wrote, against the model's own count."""

import re
from collections import defaultdict

import pytest

from flowplan.activity.transcripts import store_name
from tests.activity.billing import by_slash_commands, by_the_provider, counted, tokens, vary
from tests.support.model import USAGE


@pytest.mark.parametrize("driver", [by_slash_commands, by_the_provider])
def test_each_stage_and_phase_has_what_the_model_counted(box, model, claude, driver):
    vary(model)
    expected, done = defaultdict(list), 0
    for stage in driver(box, claude):
        for request, used in model.billed[done:]:
            phases = re.findall(r"^# Phase (\S+):", request.text, re.MULTILINE)
            expected["demo", stage, phases[-1] if phases else None].append((request, used))
        done = len(model.billed)
    claude.run(box.root, "A question about something else.")
    expected[None, None, None] = model.billed[done:]

    report = box.json("cost", "--by", "phase")
    found = {(row["feature"], row["stage"], row["phase"]): tokens(row) for row in report["rows"]}
    assert found == {key: counted(billed) for key, billed in expected.items()}
    assert [phase for *_, phase in found if phase] == ["1", "2", "3"]
    assert tokens(report["total"]) == counted(model.billed)
    assert report["total"]["requests"] == len(model.billed)
    rows = "".join(path.read_text() for path in claude.config.rglob("*.jsonl"))
    assert rows.count('"type":"assistant"') >= 2 * len(model.billed)


def test_spend_is_claude_codes_own_and_a_fork_repeats_nothing(box, model, claude):
    deep = box.write(f"{'long name ' * 20}é🙂/file", "").parent
    advice = {"type": "advisor_message", "model": "claude-opus-4-7", **USAGE}
    advice |= {"cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    model.usage = lambda request: (
        USAGE
        | {
            "cache_creation_input_tokens": 900,
            "cache_read_input_tokens": 5000,
            "cache_creation": {"ephemeral_5m_input_tokens": 600, "ephemeral_1h_input_tokens": 300},
            "server_tool_use": {"web_search_requests": 2},
            "inference_geo": "us",
            "iterations": [advice],
        }
    )
    first = claude.run(deep, "Hello.")
    fork = claude.run(deep, "Again.", "--resume", first["session_id"], "--fork-session")

    report = box.json("cost", "--by", "session")
    assert {row["session"]: row["requests"] for row in report["rows"]} == {
        first["session_id"]: 2,
        fork["session_id"]: 2,
    }
    # A fork's tally carries on from the original's.
    assert report["total"]["usd"] == pytest.approx(fork["total_cost_usd"])
    assert list(claude.config.glob(f"projects/{store_name(deep)}-*"))
