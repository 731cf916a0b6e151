"""Uvicorn's HTTP, with the limit on a request's headers that its fast parser lacks."""

import json

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 64 * 1024


class BoundedProtocol(HttpToolsProtocol):
    # Bytes since the parser last handed something on. It holds them all in memory.
    _held = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._held += len(data)
        super().data_received(data)
        if self._held > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's address and headers are over the limit of 64 KB.")

    def on_headers_complete(self) -> None:
        self._held = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._held = 0
        super().on_body(body)

    def send_400_response(self, msg: str) -> None:
        """As a problem, which is what the API's schema promises of every refusal."""
        problem = {"type": "about:blank", "title": "Bad Request", "status": 400}
        body = json.dumps(problem | {"detail": msg, "errors": {}}).encode()
        self.transport.write(
            b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/problem+json\r\n"
            b"content-length: %d\r\nconnection: close\r\n\r\n%b" % (len(body), body)
        )
        self.transport.close()
