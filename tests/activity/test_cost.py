"""Finding transcripts, reading them, and the report, on transcripts written here."""

import json
import os
import time
from datetime import UTC, datetime

import pytest

from flowplan.activity import ledger, transcripts
from flowplan.activity.cost import report
from flowplan.activity.cost_text import cost_text
from flowplan.activity.transcripts import Reader, store_name
from flowplan.claude_code import spend
from flowplan.project.errors import BadInput
from flowplan.project.layout import find_project
from tests.support.sandbox import Sandbox

NOON = "2026-06-01T12:00:00.000Z"


def row(key, output=100, *, model="claude-haiku-4-5", at=NOON, **more):
    message = {"id": key, "model": model, "usage": {"input_tokens": 1000, "output_tokens": output}}
    return {"type": "assistant", "timestamp": at, "message": message, **more}


@pytest.fixture
def write(box, monkeypatch):
    """Adds rows to the transcript of a session that was started in `folder`."""
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(box.outside / "claude"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(box.outside / "cache"))

    def write(name, *rows, folder=box.root):
        path = box.outside / "claude/projects" / store_name(folder) / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        common = {"cwd": str(folder), "sessionId": name.partition("/")[0]}
        with path.open("a") as file:
            for one in rows:
                file.write(one if isinstance(one, str) else json.dumps(common | one) + "\n")
        return path

    return write


@pytest.fixture
def cost(box):
    return lambda *by, **options: report(lambda: find_project(box.root), by=by, **options)


def column(found, value="requests"):
    return {one[found["by"][-1]]: one[value] for one in found["rows"]}


def test_a_project_has_its_subfolders_and_worktrees_but_not_its_neighbours(box, write, cost):
    linked = box.root.parent / "elsewhere"
    box.git("worktree", "add", "-q", linked)
    neighbour = Sandbox(box.root.parent, "project-src").root  # Stored with project/src.
    nested = Sandbox(box.root.parent, "project/vendor").root
    inside = ("", "src", ".flowplan/worktrees/demo/1", ".claude/worktrees/mine")
    ours = [linked, *(box.root / name for name in inside)]
    gone = box.root.parent / "project-gone"
    for number, folder in enumerate([*ours, neighbour, nested, gone / inside[2]]):
        write(f"s{number}", row(f"m{number}"), folder=folder)
    write("s1/subagents/workflows/w/agent-a", row("deep"))
    write("lost/subagents/agent-b", row("orphan"))

    assert cost()["total"]["requests"] == 7
    assert report(lambda: find_project(linked))["total"]["requests"] == 7
    assert column(cost("project")) == {
        str(box.root): 7,
        **{str(folder): 1 for folder in (neighbour, nested, gone)},
    }


def test_a_session_that_moved_belongs_where_it_went(box, write, cost):
    write("s", row("m", cwd="/gone"), {"type": "relocated", "relocatedCwd": str(box.root)})
    assert cost()["total"]["requests"] == 1


def test_a_half_written_row_waits_and_an_endless_one_is_passed_over(write, monkeypatch):
    monkeypatch.setattr(transcripts, "LONGEST_ROW", 50)
    reader = Reader(write("s", '{"n": 1}\n', "x" * 170 + "\n", '{"n": 2}\r\n{"n"'))
    assert list(reader.rows()) == [{"n": 1}, {"n": 2}]
    write("s", ": 3}")
    assert list(reader.rows()) == [{"n": 3}]
    reader.path.write_text('{"n": 4}\n')
    assert list(reader.rows()) == [{"n": 4}]


def test_a_message_counts_once_for_the_session_that_asked(box, write, cost):
    write("original", row("m1", 1), row("m1", 250), row("m1", 0))
    copy = row("m1", 1, requestSessionId="original")
    write("a-fork", copy, row("m2"))
    write("original/subagents/agent-a", row("m1", 250), row("m3", 7))
    other = Sandbox(box.root.parent, "other").root
    write("far-fork", copy, row("m4", 5), folder=other)
    work = ledger.Work("demo", "execute-plan", "1")
    ledger.note(find_project(box.root), work, session="original", agent="a")

    assert column(cost("session"), "output_tokens") == {"original": 257, "a-fork": 100}
    assert column(cost(feature="demo"), "output_tokens") == {"1": 7}
    assert report(lambda: find_project(other))["total"]["output_tokens"] == 5
    assert column(cost(everywhere=True), "output_tokens") == {str(box.root): 357, str(other): 5}


def test_work_keeps_its_closing_replies_but_not_the_next_prompts(box, write, cost):
    def prompt(key, origin):
        return {"type": "user", "promptId": key, "turnOrigin": origin}

    late = "2026-06-01T12:05:00Z"
    write("s", prompt("p1", "human"), row("work", 1), row("closing", 10, at=late))
    write("s", prompt("p2", "task_notification"), row("woken", 100, at=late))
    write("s", prompt("p3", "human"), row("chat", 1000, at=late))
    noon = datetime.fromisoformat(NOON).timestamp()
    for work, since in ((ledger.Work("demo", "discovery"), noon - 1), (None, noon + 1)):
        ledger.note(find_project(box.root), work, session="s", since=since)
    assert column(cost("feature"), "output_tokens") == {"demo": 111, None: 1000}


def test_still_sessions_can_be_left_out(box, write):
    for name in ("still", "named", "delegating"):
        os.utime(write(name, row(name)), (1, 1))
    write("delegating/subagents/agent-a", row("m"))
    found = transcripts.find(find_project(box.root), since=2, also={"named"})
    assert [one.path.stem for one in found] == ["delegating", "agent-a", "named"]


def test_torn_and_foreign_lines_are_skipped(write, cost):
    write(
        "s",
        '{"type": "assistant", "message": {"usage": {"inp\n["usage"]\n\x00\x00"usage"\n',
        {"type": "assistant", "message": "usage"},
        {"type": "assistant", "message": {"id": "x", "model": "m", "usage": None}},
        row("notice", model="<synthetic>"),
        row("user") | {"type": "user"},
        row("undated", at="soon"),
        row("wordy", "many"),
        row("good"),
    )
    assert cost()["total"]["total_tokens"] == 1100


def test_an_unknown_model_is_unpriced_and_the_total_says_so(write, cost):
    write("s", row("m1", 200_000), row("m2", model="claude-next"))
    found = cost("model")
    assert column(found, "usd") == {"claude-haiku-4-5": 1.001, "claude-next": None}
    assert (found["total"]["unpriced_requests"], found["total"]["input_tokens"]) == (1, 2000)
    text = cost_text(found)
    assert "$1.00 + unpriced" in text and "Unpriced: claude-next" in text and "$0.00" not in text


def test_days_are_local(write, cost, monkeypatch):
    write("s", row("m1", at="2026-06-01T18:14:00Z"), row("m2", at="2026-06-01T18:16:00Z"))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "NPT-5:45")
        time.tzset()
        found = [cost(), cost(since="2026-06-02"), cost(until="20260601"), cost("month")]
    time.tzset()
    assert [column(one) for one in found] == [
        {"2026-06-01": 1, "2026-06-02": 1},
        {"2026-06-02": 1},
        {"2026-06-01": 1},
        {"2026-06": 2},
    ]


def test_the_cache_follows_the_transcripts_and_may_be_damaged(box, write, cost):
    path = write("s", row("m1"))
    assert cost() == cost()
    write("s", row("m2"))
    assert cost()["total"]["requests"] == 2
    (cache,) = (box.outside / "cache/flowplan").iterdir()
    cache.write_text("Not a database. " * 100)
    assert cost()["total"]["requests"] == 2
    path.unlink()
    assert cost_text(cost()).startswith("No usage")


def test_what_is_typed_after_flow_cost(box, write):
    write("s", row("old"), row("new", model="claude-opus-4-5", at=datetime.now(UTC).isoformat()))
    text = spend.told(find_project(box.root), "by model --since 7d")
    assert "claude-opus-4-5" in text and "haiku" not in text


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("--by colour", "Cannot group by 'colour'"),
        ("--since 31/03/2026", "is not a date"),
        ("--since 99999999999d", "is not a date"),
        ("--since today --until 2020-01-01", "is after"),
    ],
)
def test_bad_options_are_named(box, typed, said):
    with pytest.raises(BadInput, match=said):
        spend.told(find_project(box.root), typed)
