"""A TLS front on loopback for a server that has none. It demands a client certificate."""

import asyncio
import contextlib
import ssl
import subprocess
import threading


def make_certificates(folder):
    """ca.pem, and server and client with a .pem and a .key each."""
    new = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-days", "2"]
    signed = [
        *("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"),
        *("-addext", "subjectAltName=IP:127.0.0.1"),
    ]
    signing = ["-addext", "keyUsage=keyCertSign"]  # Python 3.13 trusts no authority without it.
    for name in ("ca", "server", "client"):
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command = new + files + (signing if name == "ca" else signed)
        subprocess.run(command, cwd=folder, check=True, capture_output=True)


class Front:
    def __init__(self, folder, port):
        self.behind = port
        self.heard = []  # For each connection: the certificate's name, and what was sent.
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
        context.load_cert_chain(folder / "server.pem", folder / "server.key")
        context.verify_mode = ssl.CERT_REQUIRED
        context.set_alpn_protocols(["h2"])
        self._runner = asyncio.Runner()
        self._loop = self._runner.get_loop()
        self._server = self._runner.run(
            asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=context)
        )
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def close(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._server.close()
            self._runner.close()

    async def _serve(self, reader, writer):
        subject = dict(part[0] for part in writer.get_extra_info("peercert")["subject"])
        self.heard.append((subject["commonName"], sent := bytearray()))
        replies, requests = await asyncio.open_connection("127.0.0.1", self.behind)
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.gather(_copy(reader, requests, sent), _copy(replies, writer, bytearray()))


async def _copy(reader, writer, kept):
    try:
        with contextlib.suppress(OSError):
            while chunk := await reader.read(1 << 16):
                kept += chunk
                writer.write(chunk)
    finally:
        writer.transport.abort()


def holds_header_value(sent, value):
    """HTTP/2 compresses headers. These ten letters have the codes 0 to 9, of five bits each."""
    wanted = "".join(f"{'012aceiost'.index(letter):05b}" for letter in value)
    return wanted in "".join(f"{byte:08b}" for byte in sent)
