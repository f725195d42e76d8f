"""The shared record, as merges, kills and other people's clocks leave it."""

import json
import time

from flowplan.documents import record
from flowplan.project.layout import Project


def test_lines_count_once_and_in_order_whatever_else_the_file_holds(tmp_path):
    project = Project(tmp_path, tmp_path, tmp_path / ".git")
    ahead = {"v": 1, "feature": "demo", "type": "delivered", "id": "d", "at": time.time() + 3600}
    lines = [ahead, ahead, ahead | {"id": "e", "at": "noon"}, ahead | {"feature": ["demo"]}]
    torn = '{"v": 1, "feature": "demo", "type": "undone", "id": "undone/a", "a'
    project.flow.mkdir()
    project.record_file.write_text("\n".join([*map(json.dumps, lines), "<<<<<<< demo", torn]))

    record.note(project, "demo", "undone", "a")
    record.note(project, "demo", "undone", "a")
    record.note(project, "other", "undone", "a")

    assert [entry["type"] for entry in record.history(project, "demo")] == ["delivered", "undone"]
    assert len(record.history(project, "other")) == 1
    assert len(project.record_file.read_text().splitlines()) == 8


def test_a_long_record_is_searched_whole_however_its_lines_are_spaced(tmp_path):
    project = Project(tmp_path, tmp_path, tmp_path / ".git")
    entries = [
        {"feature": "demo", "type": "phase" if at % 3 else "reviewed", "id": str(at), "at": at}
        for at in range(5000)
    ]
    lines = [json.dumps(e, separators=(",", ":") if e["at"] % 2 else None) for e in entries]
    project.flow.mkdir()
    project.record_file.write_text("\n".join(lines))

    assert record.history(project, "demo") == entries
    assert record.milestones(project) == {"demo": entries[::3]}
