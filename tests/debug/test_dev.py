import json
import signal
import socket

import psutil
import pytest

from flowplan.debug import presence, servers
from flowplan.debug.addresses import address_in, checked_url
from flowplan.project.errors import BadInput
from flowplan.shell.history import History
from tests.support import shop
from tests.support.sandbox import PATIENCE, wait_until

SHOP = f"python3 {shop.__file__}"


def are_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_no_server_outlives_it(box, project, number, code):
    with box.start("dev", f"{SHOP} 0 & cat", "true") as dev:
        wait_until(lambda: (presence.running(project) or {}).get("url"))
        children = psutil.Process(dev.pid).children(recursive=True)
        assert "cat" in [child.name() for child in children]  # Its input has not ended.
        if not code:
            assert "already running" in box.run("dev", "true", code=6)
        dev.send_signal(number)
        assert dev.wait(PATIENCE) == code
        assert code or "Only the servers are recorded" in dev.stdout.read()
    wait_until(lambda: are_gone(children))
    assert not presence.running(project)
    statuses = sorted(record.status for record in History(project).find())
    assert statuses == ["completed", "interrupted"]


def test_a_port_in_use_ends_the_rest_and_the_session_reaches_discovery(box):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        failed = box.json("dev", "sleep 999", f"{SHOP} {taken.getsockname()[1]}", code=1)
    assert "Its port is in use" in failed["error"]
    path = box.json("dev", "--save", "no start")["path"]
    box.agent(
        f'cp {path} "$OUTSIDE/read"; mkdir -p flow/discovery\n'
        "printf '# Discovery\\n\\n## Requirements\\n- **FR-1**: It starts.\\n'"
        " > flow/discovery/discovery_no_start_v1.md"
    )
    box.run("discovery-plan", f"@{path}")
    assert f"Read {path}" in box.prompt("discovery", box.turns()[0][1])
    assert "error   server-2 output: OSError" in (box.outside / "read").read_text()


def test_which_command_starts_the_app(box, project, monkeypatch):
    def found(*typed):
        return [job.command for job in servers.find_jobs(project, typed)]

    monkeypatch.chdir(box.root)
    assert found() == []
    box.write("package.json", '{"scripts":\n{"dev": vite}}')
    with pytest.raises(BadInput, match="package.json:2: "):
        found()
    box.write("package.json", json.dumps({"scripts": {"start": "node .", "dev": "vite"}}))
    box.write("pnpm-lock.yaml", "")
    assert found() == ["pnpm run dev"]
    box.write("tasks.flow", "executables:\n- {verb: start, name: dev, exec: {cmd: serve}}")
    assert found() == ["flowplan run start dev"]
    box.settings(commands_dev="flask run")
    assert found() == ["flask run"]
    assert found("a b", "c d") == ["a b", "c d"]


@pytest.mark.parametrize(
    ("line", "url"),
    [
        ("  ➜  Local:   http://localhost:5173/", "http://localhost:5173/"),
        ("Uvicorn running on http://0.0.0.0:8000 (Press CTRL+C)", "http://localhost:8000/"),
        ("Serving HTTP on :: port 8000 (http://[::]:8000/) ...", "http://localhost:8000/"),
        ("Starting development server at http://127.0.0.1:8000/.", "http://127.0.0.1:8000/"),
        ("Example app listening on port 3000", "http://localhost:3000/"),
        ("2027/01/04 10:20:30 listening on :8080", "http://localhost:8080/"),
        ("Server started at 10:20:30", None),
        ("Debugger listening on ws://127.0.0.1:9229/abc", None),
        ("Connected to http://localhost:9200", None),
        ("See https://localhost.example.com/docs", None),
    ],
)
def test_the_address_in_a_line(line, url):
    assert getattr(address_in(line), "url", None) == url


def test_a_typed_address():
    assert {checked_url(text) for text in ("3000", " localhost:3000")} == {"http://localhost:3000"}
    for text in ("file:///etc/hosts", "javascript:alert(1)", "http://", "99999"):
        with pytest.raises(BadInput):
            checked_url(text)
