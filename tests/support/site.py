"""A web site on loopback, which can also serve git repositories."""

import contextlib
import os
import subprocess
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import Loopback


class Site(Loopback):
    """`pages` maps a path to HTML, or to (status, headers, body). `seen` has every request."""

    def __init__(self, pages=None, repositories=None):
        self.pages, self.repositories, self.seen = pages or {}, repositories, []

    def __enter__(self):
        return self.listen(_Handler)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.owner
        site.seen.append((self.path, {name.lower(): text for name, text in self.headers.items()}))
        path, _, query = self.path.partition("?")
        page = site.pages.get(path) or (site.repositories and self._git(path, query))
        if isinstance(page, str):
            page = (200, {"Content-Type": "text/html; charset=utf-8"}, page.encode())
        status, headers, body = page or (404, {}, b"")
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_GET

    def _git(self, path, query):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.owner.repositories),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        given = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        said = subprocess.run(["git", "http-backend"], input=given, env=env, capture_output=True)
        head, _, body = said.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, body

    def log_message(self, *args):
        pass
