"""A loopback HTTP server that answers with a function."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    body: bytes

    @cached_property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    """`body` is bytes, or a value to send as JSON."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            # A cancelled client can hang up after its headers. No real server acts on that.
            self.close_connection = True
            return
        received = Received(self.command, self.path, headers, body)
        self.server.received.append(received)
        response = self.server.respond(received)
        if response is None:
            self.close_connection = True
            return
        body = response.body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(response.status)
        defaults = {"content-type": "application/json", "content-length": len(body)}
        for name, value in (defaults | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PATCH = do_PUT = do_DELETE = answer  # noqa: N815

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    """Use it in a `with` block. `respond` returns a `Response`, or None to drop the connection."""

    request_queue_size = 1024

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.received = []
        self.connections = 0
        """Also those that ended in the TLS handshake."""
        self.url = f"http://127.0.0.1:{self.server_port}"

    def secure(self, context):
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_port}"

    def get_request(self):
        self.connections += 1
        return super().get_request()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
