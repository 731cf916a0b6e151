import asyncio
import io
import json
import logging
import re

import pytest
from django.conf import settings
from django.db import OperationalError
from hypothesis import given
from hypothesis import strategies as st

from integrations import logs
from integrations.sdk import BaseIntegration, tool
from integrations.sdk.scrubbing import Scrubber
from integrations.services import loop, revision
from integrations.services.team import setup
from tests.host import client_for

logger = logging.getLogger("integrations.tested")
SITE = "http://testserver"
TRACED = {"X-Request-ID": "trace-7"}


class Talkative(BaseIntegration):
    TYPE = "talkative"
    NAME = "Talkative"

    @tool(writes=False)
    def plain(self) -> str:
        """Log from a thread."""
        logger.info("plain")
        return ""

    @tool(writes=False)
    async def awaited(self) -> str:
        """Log from the loop, and from the threads that it uses."""
        logger.info("loop")
        await asyncio.to_thread(logger.info, "thread")
        await loop.in_database(logger.info, "database")
        return ""


@pytest.fixture
def lines():
    """Gives what was logged so far, as JSON."""
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(logs.JsonFormatter())
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in handler.stream.getvalue().splitlines()]
    logging.root.removeHandler(handler)


def fail(*arguments):
    raise OperationalError("the database is down")


@pytest.mark.parametrize(
    "path",
    [
        "/login/",
        "/nowhere/",
        "/healthz",
        "/static/tidegate/base.css",
        "/mcp/handbook",
        "/api/v1/data-sets/",
        "/api/v1/data-sets/handbook/tools/",
    ],
)
def test_every_reply_has_an_id(space, path):
    first, second = (space.api.get(SITE + path).headers["X-Request-ID"] for _ in range(2))
    assert first != second
    assert client_for(None).get(SITE + path, headers=TRACED).headers["X-Request-ID"] == "trace-7"


@pytest.mark.parametrize("odd", [b"", b"two words", b'"<b>', b"n" * 129, b"\xe9", b"a\n"])
def test_an_odd_id_is_replaced(odd):
    reply = client_for(None).get("data-sets/x/tools/", headers={b"X-Request-ID": odd})
    assert re.fullmatch("[0-9a-f]{24}", reply.headers["X-Request-ID"])


def test_lines_carry_their_own_id_on_every_thread_and_surface(space, register, lines):
    register(Talkative)
    space.connect("talkative")
    agent, expected = space.agent(), []
    for name, said in [("plain", ["plain"]), ("awaited", ["loop", "thread", "database"])]:
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        for reply in (
            agent.post(f"tools/talkative_{name}/"),
            agent.post(
                f"{SITE}/mcp/handbook",
                json={**call, "params": {"name": f"talkative_{name}"}},
                headers={"Accept": "application/json, text/event-stream"},
            ),
        ):
            expected += [(text, reply.headers["X-Request-ID"]) for text in said]
    logger.info("afterwards")

    found = [(line["message"], line.get("request_id")) for line in lines()]
    assert found == [*expected, ("afterwards", None)]


@pytest.mark.parametrize("path", ["tools/", f"{SITE}/mcp/handbook"])
def test_a_fault_ahead_of_django_is_a_problem(space, monkeypatch, lines, path):
    monkeypatch.setattr(revision, "current", fail)
    reply = space.api.get(path, headers=TRACED)

    assert (reply.json()["status"], reply.headers["X-Request-ID"]) == (500, "trace-7")
    assert "trace-7" in reply.json()["detail"]
    [line] = lines()
    assert line["request_id"] == "trace-7"
    assert line["exception"].endswith("the database is down")


def test_a_failed_page_shows_the_id_and_logs_no_token(transactional_db, monkeypatch, lines):
    link = setup.new_link().replace(settings.PUBLIC_URL, SITE)
    monkeypatch.setattr("django.db.backends.utils.CursorWrapper.execute", fail)
    reply = client_for(None).get(link, headers=TRACED)
    monkeypatch.undo()

    assert reply.status_code == 500
    assert "<code>trace-7</code>" in reply.text
    [line] = lines()
    assert line["message"] == "Answered 500 to GET /setup/<str:token>/"
    assert line["request_id"] == "trace-7"
    assert link.split("/")[-2] not in str(line)


@given(st.text("\"\\\n\té\u2028/'%{}xyz😀", min_size=8))
def test_json_hides_any_secret(tail):
    secret = f"c4{tail}"
    logs.hide_from_logs(_kept_alive := Scrubber([secret]))
    error = ValueError(secret)
    record = logging.makeLogRecord(
        {"msg": "sent %s and %r", "args": (secret, secret), "exc_info": (ValueError, error, None)}
    )

    line = logs.JsonFormatter().format(record)

    assert len(line.splitlines()) == 1
    assert json.loads(line)["message"].count("[redacted]") == 2
    assert json.loads(line)["exception"] == "ValueError: [redacted]"


def test_text_names_the_run():
    formatter = logs.ScrubbingFormatter(settings.LOGGING["formatters"]["text"]["format"])
    record = logging.makeLogRecord({"name": "sync", "msg": "one\ntwo"})
    with logs.during_run(12):
        assert formatter.format(record).endswith(" sync run_id=12: one\n  two")
    assert formatter.format(record).endswith(" sync: one\n  two")
