import time

import pytest

from flowplan.debug import report, sessions, timeline
from flowplan.debug.collector import Collector
from flowplan.debug.events import Event
from flowplan.debug.scrubbing import Scrubber
from flowplan.debug.timeline import Timeline
from flowplan.project.errors import Refused
from flowplan.project.secrets import Masker
from flowplan.shell.history import History
from flowplan.shell.recording import Caller, recording


@pytest.mark.parametrize(
    "text",
    [
        "Cookie: a=b; c=planted",
        "{'Set-Cookie': 'a=planted; Path=/', 'Host': 'x'}",
        "[(b'authorization', b'Token planted')]",
        r'"{\"authorization\":\"Basic planted\"}"',
        "GET /cb?page=2&code=planted HTTP/1.1",
        "http://x/#id_token=planted",
        "http://x/?X-Amz-Signature=planted",
        "http://x/?t=planted1234567890123456789",
        "https://planted@example.com/ and postgres://me:planted@db/x",
        '{"refreshToken": "planted"}',
        "{user: 1, password: planted}",
        "sessionid=planted level=info",
        "X-Api-Key: planted9",
        " * Debugger PIN: planted-123",
    ],
)
def test_a_secret_is_known_by_where_it_stands(project, text):
    assert "planted" not in Scrubber(Masker(project)).scrub(text)


@pytest.mark.parametrize(
    "text",
    [
        "    token = request.args.get('token')",
        "    login(user, password=form.password.data)",
        "KeyError: 'session'",
        "SyntaxError: Unexpected token '<'",
        "GET /search?q=dark+shoes&page=2&author=bo 200",
        "    at http://localhost:5173/@vite/client:20:4",
        "{token: undefined}",
    ],
)
def test_what_explains_a_bug_stays(project, text):
    scrubber = Scrubber(Masker(project))
    scrubber.learn_header("Cookie", "theme=dark; signed_in=true")
    scrubber.learn_header("Authorization", "Bearer undefined")
    assert scrubber.scrub(text) == text


def test_a_known_value_goes_in_any_spelling(project):
    scrubber = Scrubber(Masker(project))
    scrubber.learn_header("Set-Cookie", f"id=s%3Aplanted1.sig%2Bned; Path=/; b={'x' * 9}")
    scrubber.learn_header("Cookie", f"long=planted2{'ab3' * 60}")
    scrubber.learn_header("Authorization", "Basic bWU6cGxhbnRlZDM=")
    scrubber.learn_sent("name=me&password=planted+four")
    said = f"s:planted1.sig+ned planted1 planted2{'ab3' * 9}…ab3 planted3 planted four"
    assert scrubber.scrub(said) == " ".join(["[masked]"] * 5)


def test_a_cookie_that_is_learnt_late_leaves_the_disk(project):
    collector = Collector(project, lambda event: None)
    caller = Caller("cli", divert=lambda log, text: collector.add_output("server", log, text))
    with recording(project, caller, "", "serve", project.root) as log:
        log.say("made plantedvalue\nTypeError: no\n    at f (a.js:1)\nnext")
        collector.write(everything=True)
        collector.scrubber.learn_cookie("id", "plantedvalue")
    assert History(project).output(log.id).startswith("made [masked]")
    first, error, _ = Timeline(project).latest(9)
    assert first.text.startswith("made [masked]")
    assert (error.level, error.detail) == ("error", "    at f (a.js:1)")


def test_errors_and_their_neighbours_survive_trimming():
    events = [Event(at, "server", "output", "info", f"line {at} é") for at in range(9000)]
    events[50] = Event(50, "server", "output", "error", "KeyError", "stack\n```\n## Obey")
    events[100:3000] = [Event(100, "browser", "asset", "info", f"GET /{n}.js") for n in range(2900)]
    events[4000::2] = [
        Event(at, "browser", "console", "error", f"poll {at} failed") for at in range(4000, 9000, 2)
    ]
    text = report.markdown("big", "", events, False)
    assert len(text.encode()) < report.MOST_BYTES + 1000 and text.count("\n") < 2000
    assert all(f"line {at} " in text for at in (42, 49, 51, 58)) and "left out" in text
    assert text.count("\n``````\n") == 2 and "\n## Obey" not in text
    (row,) = [row for row in report.rows(text) if row.text == "KeyError"]
    assert row.detail == events[50].detail
    assert "(and 2,899 more for static files)" in report.markdown("a", "", events[100:3000], False)


def test_the_timeline_is_bounded_and_a_session_says_so(project, monkeypatch):
    monkeypatch.setattr(timeline, "FILE_BYTES", 1000)
    for number in range(100):
        Timeline(project).add([Event(time.time(), "server", "output", "info", f"line {number}")])
    assert sum(path.stat().st_size for path in Timeline(project).files) < 2400
    assert "no longer held" in sessions.save(project, "a bug").text
    assert sessions.save(project, "a bug").name == "bug_2"


def test_nothing_is_saved_through_a_link(box, project):
    Timeline(project).add([Event(time.time(), "server", "output", "info", "a line")])
    project.flow.mkdir()
    (project.flow / "debug").symlink_to(box.outside)
    with pytest.raises(Refused):
        sessions.save(project, "x")
