"""A JSON API on loopback whose pages are rendered beforehand, so that it costs almost nothing.

Usage: items_api.py PORT RECORDS FOLDER
"""

import json
import random
import socket
import sys
from datetime import UTC, datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

PAGE_SIZE = 500
RECORD_BYTES = 1024
VOCABULARY = 30_000
START = datetime(2026, 1, 1, tzinfo=UTC)


@cache
def corpus():
    """Made-up words, as unevenly frequent as real ones, which decides what an index costs."""
    chance = random.Random(0)
    syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
    words = ["".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(VOCABULARY)]
    weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    return " ".join(chance.choices(words, cum_weights=weights, k=1_000_000))


def marker(number):
    """A word that only this record has."""
    return f"q{number:07d}q"


def item(number):
    made = {
        "id": f"item-{number}",
        "title": f"Record {marker(number)}",
        "url": f"https://example.com/items/{number}",
        "updated_at": (START + timedelta(seconds=number)).isoformat(),
        "text": "",
    }
    start = number * 7919 % (len(corpus()) - RECORD_BYTES)
    return made | {"text": corpus()[start : start + RECORD_BYTES - len(json.dumps(made))]}


def render(records, folder):
    for start in range(0, records, PAGE_SIZE):
        end = min(start + PAGE_SIZE, records)
        items = [item(number) for number in range(start, end)]
        page = {"items": items, "next": str(end) if end < records else None}
        (folder / f"{start}.json").write_text(json.dumps(page))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        [start] = parse_qs(urlsplit(self.path).query).get("after", ["0"])
        path = self.server.folder / f"{int(start)}.json"
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", path.stat().st_size)
        self.end_headers()
        with path.open("rb") as page:
            self.connection.sendfile(page)

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    port, records, folder = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
    render(records, folder)
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.folder = folder
        server.serve_forever()
