import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from flowplan.recipes import vault

TRICKY = 'a"b\\&c=$HOME #?'


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/slow":
            self.server.released.wait()
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.seen = {"path": self.path, "body": body, "key": self.headers["X-Key"]}
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("ETag", "v1")
        self.end_headers()
        self.wfile.write(
            b"\xff\x1b]0;" if self.path == "/raw" else json.dumps(self.server.seen).encode()
        )

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.released = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("BASE", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.released.set()
        server.shutdown()


@pytest.mark.parametrize(
    "body", ['{"v": "$V", "n": $N, "$ref": 1}', 'toJSON({v: env["V"], n: int("$N"), "$ref": 1})']
)
def test_values_stay_text_in_the_address_and_the_body(kitchen, server, body):
    request = {"method": "POST", "url": "$BASE/x/$V?q=$V", "body": body}
    assert kitchen.spec(request=request, params={"V": TRICKY, "N": "2"}).code == 0
    encoded = "a%22b%5C%26c%3D%24HOME%20%23%3F"
    assert server.seen["path"] == f"/x/{encoded}?q={encoded}"
    assert json.loads(server.seen["body"]) == {"v": TRICKY, "n": 2, "$ref": 1}


def test_a_response_is_transformed_masked_and_saved(kitchen, server, box):
    vault.store("key", "swordfish")
    ran = kitchen.spec(
        request={
            "url": "$BASE/",
            "params": [{"secretRef": "key", "envKey": "K"}],
            "headers": {"X-Key": "$K"},
            "logResponse": True,
            "transformResponse": '[code, headers["ETag"][0], fromJSON(body).key]',
        }
    )
    assert server.seen["key"] == "swordfish" and ran.out == '[200, "v1", "[masked]"]\n'
    kitchen.spec(request={"url": "$BASE/", "responseFile": {"filename": "a/b", "saveAs": "yaml"}})
    assert "path: /\n" in box.read("a/b")
    raw = {"url": "$BASE/raw", "logResponse": True, "responseFile": {"filename": "raw"}}
    assert "\x1b" not in kitchen.spec(request=raw).out
    assert (box.root / "raw").read_bytes() == b"\xff\x1b]0;"


def test_failures(kitchen, server):
    assert "404 Not Found, where 2xx" in kitchen.spec(request={"url": "$BASE/gone"}).error
    assert kitchen.spec(request={"url": "$BASE/gone", "validStatusCodes": [404]}).code == 0
    assert kitchen.spec(request={"url": "$BASE/slow", "timeout": "100ms"}).code == 124
    assert kitchen.spec(request={"url": "$NO_BASE/x"}).code == 2
    split = kitchen.spec(request={"url": "$BASE", "headers": {"A": "$V"}}, params={"V": "a\nB: c"})
    assert "line break" in split.error
