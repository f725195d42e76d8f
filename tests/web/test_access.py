import socket

import httpx2
import psutil
import pytest
from starlette.testclient import TestClient

from flowplan.web.markdown import markdown
from tests.support.sandbox import phase
from tests.web.conftest import TOKEN


@pytest.fixture
def stranger(client):
    del client.headers["Authorization"]
    return client


def test_only_health_answers_without_the_token(stranger):
    assert stranger.get("/api/health").status_code == 200
    paths = ["/static/app.js", "/api/events", "/api/openapi.json", "/api/health/", "/nowhere"]
    for route in stranger.app.app.routes:
        for one in getattr(route, "routes", None) or [route]:
            paths.append(one.path if one is route else route.path + one.path)
    assert len(paths) > 40
    for path in set(paths) - {"/api/health"}:
        for method in ("GET", "POST"):
            assert stranger.request(method, path).status_code == 401, path


@pytest.mark.parametrize("given", ["Bearer", "Bearer wrong", f"Basic {TOKEN}", f"Bearer {TOKEN}x"])
def test_a_wrong_token_is_refused(stranger, given):
    assert stranger.get("/runs", headers={"Authorization": given}).status_code == 401
    assert stranger.get("/runs", params={"token": "é"}).status_code == 401


def test_the_link_lets_a_browser_read_but_its_cookie_changes_nothing(stranger):
    landed = stranger.get("/", params={"token": TOKEN}, follow_redirects=False)
    assert TOKEN not in landed.headers["set-cookie"]
    assert stranger.get("/runs").status_code == 200
    assert stranger.post("/api/turn").status_code == 401
    assert stranger.post("/api/turn", params={"token": TOKEN}).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com:7331"},
        {"Host": "127.0.0.1.example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "no-cors"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(client, headers):
    for method, path in (("GET", "/runs"), ("GET", "/api/health"), ("POST", "/api/turn")):
        assert client.request(method, path, headers=headers).status_code == 403


def test_a_tunnel_from_another_port_is_answered(client):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.get("/runs", headers=headers).status_code == 200


def test_it_listens_on_loopback_with_a_token_of_its_own(box):
    with box.start("serve", "--port", "0") as server:
        try:
            link = server.stdout.readline().split()[-1]
            (listener,) = psutil.Process(server.pid).net_connections()
            assert listener.laddr.ip == "127.0.0.1"
            assert httpx2.get(link.partition("?")[0], trust_env=False).status_code == 401
            assert httpx2.get(link, trust_env=False).headers["location"].startswith("/map?token=")
        finally:
            server.terminate()


def test_a_port_in_use_is_named(box):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"Port {port} cannot be used" in box.run("serve", "--port", port, code=6)


def test_markdown_runs_and_loads_nothing():
    html = markdown(
        "# <b>Title</b>\n<script>go()</script>\n\n[a](javascript:go()) ![b](http://example.com/b.png)"
        "\n\n- [x] <img src=x onerror=go()>\n- [ ]\n-\n\n|a|\n|-:|\n|1|"
    )
    for markup in ("<b>", "<script", "<img", 'href="javascript', "style="):
        assert markup not in html
    assert "<h2>&lt;b&gt;Title" in html
    assert 'aria-label="ticked"' in html


def test_agents_and_checks_do_not_inherit_the_token(box):
    box.env["FLOWPLAN_API_TOKEN"] = TOKEN
    box.env["TEMPORAL_API_KEY"] = "the project's own"
    box.plan(phase(1, "Add a", 'test -f a && test -z "$FLOWPLAN_API_TOKEN"'))
    box.agent('echo "[$FLOWPLAN_API_TOKEN$TEMPORAL_API_KEY]" > a')
    box.run("execute-plan", "--yes")
    assert box.read("a") == "[the project's own]\n"


def test_a_fault_of_ours_has_the_headers_and_the_cookie(client, monkeypatch):
    monkeypatch.setattr("flowplan.ladder.glance.everything", lambda _: 1 / 0)
    visitor = TestClient(client.app, base_url=str(client.base_url), raise_server_exceptions=False)
    response = visitor.get(f"/features?token={TOKEN}")
    assert response.status_code == 500
    assert {"content-security-policy", "set-cookie"} <= set(response.headers)
