"""Listening on this machine only."""

import os
import re
import secrets
import socket
import threading
from collections.abc import Callable
from urllib.parse import quote

import uvicorn

from flowplan.project.errors import BadInput, Conflict
from flowplan.project.layout import Project
from flowplan.web import warming
from flowplan.web.access import ADDRESS
from flowplan.web.app import create_app

TOKEN = "FLOWPLAN_API_TOKEN"


def serve(project: Project, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. `announce` is given the link, once it will be answered."""
    token = os.environ.pop(TOKEN, "").strip() or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[!-~]+", token):
        raise BadInput(f"{TOKEN} must fit in a header. Use ASCII characters, and no spaces.")
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise Conflict(
            f"Port {port} cannot be used: {reason}. Choose another with --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    config = uvicorn.Config(
        create_app(project, token),
        log_level="critical",  # An access log would hold the token.
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=1,
    )
    threading.Thread(target=warming.everything, args=[project], daemon=True).start()
    announce(f"http://{ADDRESS}:{listener.getsockname()[1]}/?token={quote(token, safe='')}")
    uvicorn.Server(config).run([listener])
