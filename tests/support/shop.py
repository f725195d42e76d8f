"""A small web app, run as a program. Paying fails in the server, and then in the page."""

import sys
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COOKIE, BEARER, IN_QUERY = "plantedcookievalue", "plantedbearervalue", "plantedqueryvalue"
BY_SCRIPT = "plantedscriptvalue"
PAGE = f"""<!doctype html><title>Shop</title><button onclick="pay()">Pay</button>
<script src="/a.js"></script><script src="/b.js"></script><script src="/c.js"></script>
<script>
document.cookie = "visitor={BY_SCRIPT}";
console.log("<img src=x onerror=alert(1)> signed in with", "{BEARER}", "as {BY_SCRIPT}");
async function pay() {{
  const headers = {{Authorization: "Bearer {BEARER}"}};
  const reply = await fetch("/pay?item=7&access_token={IN_QUERY}", {{method: "POST", headers}});
  document.title = (await reply.json()).receipt.total;
}}
</script>"""


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/":
            return self.answer(200, "text/javascript", "")
        print("Welcome", COOKIE)
        return self.answer(200, "text/html", PAGE)

    def do_POST(self):
        print("Paying for", *self.headers["Cookie"].replace("=", " ").split())
        try:
            self.answer(200, "application/json", {}["price"])
        except KeyError:
            print(traceback.format_exc(), end="", file=sys.stderr)
            self.answer(500, "application/json", f'{{"problem": "no price for {COOKIE}"}}')

    def answer(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Set-Cookie", f"basket={COOKIE}; HttpOnly")
        self.end_headers()
        self.wfile.write(body.encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Shop)
    print(f"Serving on http://127.0.0.1:{server.server_port}")
    server.serve_forever()
