"""An HTTP server on a free loopback port, for the length of a `with` block."""

import threading
from http.server import ThreadingHTTPServer


class Loopback:
    """Handlers reach the subclass's instance as `self.server.owner`."""

    def listen(self, handler):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
