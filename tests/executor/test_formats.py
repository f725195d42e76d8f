"""What a release stored opens in every later one. The files in `format_1/` never change."""

from pathlib import Path

STORED = Path(__file__).parent / "format_1"


def test_a_stopped_run_in_format_1_opens_and_a_later_format_is_refused(box):
    box.write("flow/.rounds.jsonl", (STORED / "rounds.jsonl").read_text())
    lines = (STORED / "journal.jsonl").read_text()
    journal = box.write(".git/flowplan/features/demo/journal.jsonl", lines)
    assert box.statuses() == {"1": "done", "2": "failed", "3": "waiting", "4": "blocked"}

    journal.write_text(lines + '{"v": 2, "type": "something_new"}\n')
    assert "newer flowplan" in box.run("status", "demo", code=2)
