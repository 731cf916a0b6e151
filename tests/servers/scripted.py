"""A loopback HTTP server whose replies each test decides."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Seen:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


@dataclass
class Reply:
    """`body` is JSON data, bytes, or an iterator of bytes. Status 0 drops the connection."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):

        # The standard handler folds leading slashes, which a test may want to see.
        path, _, query = self.requestline.split()[1].partition("?")
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.command, path, dict(parse_qsl(query)), headers, body)
        self.server.seen.append(seen)
        reply = self.server.routes.get(path, Reply({"error": "no such route"}, 404))
        reply = reply(seen) if callable(reply) else reply
        with suppress(ConnectionError):
            self.send(reply if isinstance(reply, Reply) else Reply(reply))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def send(self, reply):
        if reply.status == 0:
            self.close_connection = True
            return
        body, headers = reply.body, dict(reply.headers)
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
            headers.setdefault("Content-Type", "application/json")
        if isinstance(body, bytes):
            headers.setdefault("Content-Length", len(body))
            body = [body]
        else:
            headers["Connection"] = "close"
        self.send_response(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in body if self.command != "HEAD" else ():
            self.wfile.write(chunk)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        pass


@contextmanager
def scripted_server(tls=None):
    """Has `url`, `seen`, and `routes`: a path's Reply, its JSON, or a function of the request."""
    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.routes, server.seen = {}, []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
