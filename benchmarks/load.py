"""Putting load on servers in interleaved rounds, and checking every answer."""

import asyncio
import json
import re
import statistics
import time
from dataclasses import dataclass, field

import aiohttp
import uvloop

CALLERS = 32
ROUNDS = 7
ROUND_SECONDS = 1.5
MODERN, LEGACY = "2026-07-28", "2025-11-25"
NUMBERED = re.compile(rb"Anchor no\. (\d+)")
# Both protocols can report a failure with the status 200, and quote the upstream in it.
FAILURE = re.compile(rb'"isError": ?true|"error": ?\{')


@dataclass
class Request:
    url: str
    body: dict | None = None
    headers: dict = field(default_factory=dict)
    expected: bytes = b"Anchor"

    def __post_init__(self):
        self.method = "GET" if self.body is None else "POST"
        self.data = None if self.body is None else json.dumps(self.body).encode()
        self.numbers = set()

    def session(self):
        headers = self.headers | {"Content-Type": "application/json"}
        return aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=0))

    async def send(self, session):
        """How long the right answer took."""
        started = time.perf_counter()
        async with session.request(self.method, self.url, data=self.data) as response:
            reply = await response.read()
        seconds = time.perf_counter() - started
        self.check(response.status, reply)
        return seconds

    def check(self, status, reply):
        is_right = status == 200 and self.expected in reply and not FAILURE.search(reply)
        assert is_right, (status, reply[:500])
        if self.method == "POST":
            number = NUMBERED.search(reply)[1]
            assert number not in self.numbers, ("The upstream was not asked", reply[:500])
            self.numbers.add(number)


@dataclass
class Result:
    rate: float
    p99_ms: float


def mcp_call(url, tool, arguments, headers=None, revision=MODERN):
    params = {"name": tool, "arguments": arguments}
    own = {"MCP-Protocol-Version": revision, "Accept": "application/json, text/event-stream"}
    if revision == MODERN:
        own |= {"Mcp-Method": "tools/call", "Mcp-Name": tool}
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": revision,
            "io.modelcontextprotocol/clientInfo": {"name": "benchmark", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        }
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return Request(url, body, own | (headers or {}))


def compare(work):
    """By name, the medians of the rounds. A first round only warms up."""
    rounds = [
        {name: uvloop.run(one_round(request)) for name, request in work.items()}
        for _ in range(ROUNDS + 1)
    ][1:]
    return {
        name: Result(
            statistics.median(each[name].rate for each in rounds),
            statistics.median(each[name].p99_ms for each in rounds),
        )
        for name in work
    }


async def one_round(request, seconds=ROUND_SECONDS):
    waits, started = [], time.perf_counter()

    async def caller(session):
        while time.perf_counter() - started < seconds:
            waits.append(await request.send(session))

    async with request.session() as session:
        await asyncio.gather(*(caller(session) for _ in range(CALLERS)))
        rate = len(waits) / (time.perf_counter() - started)
    return Result(rate, statistics.quantiles(waits, n=100, method="inclusive")[98] * 1000)


def burst(request, calls):
    """Seconds until all of so many calls, sent at once, are answered."""

    async def send_all():
        async with request.session() as session:
            started = time.perf_counter()
            await asyncio.gather(*(request.send(session) for _ in range(calls)))
            return time.perf_counter() - started

    return uvloop.run(send_all())
