"""Integrations written in ways that the sdk's examples do not show."""

import asyncio
import functools
import itertools
import sys
import threading
from typing import Annotated, Literal

import pytest
from langchain_core.tools import StructuredTool, Tool, ToolException
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    Json,
    SecretStr,
    create_model,
)

from integrations.models import Connection
from integrations.sdk import (
    BaseIntegration,
    BaseToolProvidingIntegration,
    RequiredFieldsModel,
    tool,
)
from integrations.services.connecting.stored import values_of
from tests.plugins import TOKEN, Remote

pytestmark = pytest.mark.database

HERE, THERE = "http://127.0.0.1:1", "http://127.0.0.1:2"


class Server(BaseModel):
    url: HttpUrl


@pytest.fixture
def odd(space, register):
    """Connects an integration with these settings and tools."""

    def connect(config, fields=None, base=RequiredFieldsModel, **tools):
        model = create_model("Config", __base__=base, **fields or {"base_url": str})
        members = {"TYPE": "odd", "NAME": "Odd", "CONFIGURATION_ARGS": model, **tools}
        assert register(type("Odd", (BaseIntegration,), members)).faults == []
        return space.connect("odd", **config)

    return connect


def approved(space, name, **arguments):
    call = space.agent().post(f"tools/odd_{name}/", json=arguments).json()
    return space.decide(call, "approve").json()


@pytest.mark.parametrize(
    ("field", "shape"),
    [
        (HttpUrl | Literal["cloud"], lambda url: url),
        (str, lambda url: url),
        (list[Server], lambda url: [{"url": url}]),
        (dict[str, HttpUrl], lambda url: {"main": url}),
    ],
)
def test_an_address_of_any_shape_guards_the_secrets(space, odd, field, shape):
    config = {"where": shape(HERE), "api_token": TOKEN}
    connection = odd(config, {"where": field, "api_token": str})

    assert "enter this again" in space.verify(connection, config={"where": shape(THERE)}).text
    with_password = {**config, "where": shape("http://u:hunter2@127.0.0.1:1")}
    assert "password out of" in space.edit(connection, config=with_password).text


def test_an_alias_hides_neither_an_address_nor_a_check(space, odd):
    class ByName(RequiredFieldsModel):
        model_config = ConfigDict(populate_by_name=True)

    fields = {"smtp_host": (str, Field(alias="server")), "api_token": str}
    connection = odd({"server": "127.0.0.1:1", "api_token": TOKEN}, fields, ByName)

    assert "enter this again" in space.edit(connection, config={"server": "127.0.0.1:2"}).text
    assert "no such field" in space.edit(connection, config={"smtp_host": "127.0.0.1:2"}).text


def test_validators_that_transform_are_applied_once(space, odd):
    path = Annotated[str, AfterValidator(lambda text: f"{text}/api")]
    fields = {"path": path, "extra": Json[dict], "tags": set[str], "note": (str, "")}
    show = tool(writes=False)(
        lambda self: [self.CONFIGURATION_ARGS.path, self.CONFIGURATION_ARGS.extra]
    )
    connection = odd({"path": "v1", "extra": '{"a": 1}', "tags": list("cadb")}, fields, show=show)

    space.edit(connection, config={**connection["config"], "note": "edited"})

    assert space.api.post("tools/odd_show/").json()["result"] == ["v1/api", {"a": 1}]
    assert values_of(Connection.objects.get())["tags"] == list("abcd")


def test_a_waiting_call_is_pinned_to_a_connection_strings_server_but_not_its_password(space, odd):
    connection = odd(
        {"dsn": "db://u:one@127.0.0.1:1/a"}, {"dsn": str}, drop=tool(writes=True)(lambda self: 1)
    )
    call = space.agent().post("tools/odd_drop/").json()

    for dsn, status in [
        ("db://u:two@127.0.0.1:1/a", "pending"),
        ("db://u:two@127.0.0.1:1/b", "expired"),
    ]:
        space.edit(connection, config={"dsn": dsn})
        assert space.api.get(f"calls/{call['id']}/").json()["status"] == status


@pytest.mark.parametrize(
    "body",
    [
        lambda self: self.http.post("/ok").json()["missing"],
        lambda self: (self.http.post("/ok"), self.http.get("/gone")),
        lambda self: self.http.post("/ok"),
    ],
)
def test_a_write_that_fails_after_it_was_accepted_is_unknown(space, odd, upstream, body):
    upstream.routes["/ok"] = {}
    odd({"base_url": upstream.url}, act=tool(writes=True)(body))

    assert approved(space, "act")["status"] == "unknown"


def test_lazy_and_endless_results_are_worked_out_off_the_loop(space, odd, upstream):
    threads = set()

    def lazy(self):
        return {"items": (threads.add(threading.current_thread().name) for _ in "ab")}

    async def lazy_async(self):
        return lazy(self)

    tools = {"lazy": lazy, "lazy_async": lazy_async, "endless": lambda self: itertools.count()}
    odd({"base_url": HERE}, **{name: tool(writes=False)(body) for name, body in tools.items()})

    calls = [space.api.post(f"tools/odd_{name}/").json() for name in tools]

    assert [call["truncated"] for call in calls] == [False, False, True]
    assert {name.partition("_")[0] for name in threads} == {"integration"}


def test_an_async_tool_that_exits_or_cancels_itself_gives_data(space, odd):
    async def cancels(self):
        (task := asyncio.create_task(asyncio.sleep(9))).cancel()
        await task

    async def exits(self):
        sys.exit(1)

    odd({"base_url": HERE}, cancels=tool(writes=True)(cancels), exits=tool(writes=False)(exits))

    assert approved(space, "cancels")["status"] == "unknown"
    assert space.api.post("tools/odd_exits/").json()["error"]["kind"] == "internal"


def test_arguments_that_cannot_be_shown_as_they_are(space, odd):
    def act(
        self, password: SecretStr, n=0, late: Annotated[int, AfterValidator(lambda v: v > None)] = 0
    ) -> NotImported:  # noqa: F821
        return password.get_secret_value() == "typed-password"

    odd({"base_url": HERE}, act=tool(writes=True)(act))

    call = approved(space, "act", password="typed-password")
    assert (call["arguments"], call["result"]) == ({"password": "[redacted]"}, True)
    for body in (b'{"password": "p", "n": 1e999}', b'{"password": "p", "late": 1}'):
        assert space.api.post("tools/odd_act/", content=body).status_code == 400


type Pin = SecretStr
type MaybePin = Pin | None


def test_a_secret_argument_behind_a_type_alias_is_not_logged(space, odd):
    def act(self, pin: Pin, spare: MaybePin | None, old: list[Pin]):
        return pin.get_secret_value() == "1234"

    odd({"base_url": HERE}, act=tool(writes=True)(act))

    call = approved(space, "act", pin="1234", spare="2345", old=["3456"])
    assert call["arguments"] == {"pin": "[redacted]", "spare": "[redacted]", "old": ["[redacted]"]}
    assert call["result"] is True


class Badge(BaseModel):
    user: str
    pin: SecretStr
    deputies: list[Badge] = []


def test_a_secret_inside_a_model_is_not_logged_but_the_rest_is(space, odd):
    def act(self, badge: Badge, pair: tuple[str, SecretStr], by_door: dict[str, Badge]):
        return badge.deputies[0].pin.get_secret_value() == "2345"

    odd({"base_url": HERE}, act=tool(writes=True)(act))
    deputy, shown = {"user": "b", "pin": "2345"}, {"user": "b", "pin": "[redacted]"}

    badge = {"user": "a", "pin": "1234", "deputies": [deputy]}
    call = approved(space, "act", badge=badge, pair=["c", "3456"], by_door={"east": deputy})

    assert call["arguments"] == {
        "badge": {"user": "a", "pin": "[redacted]", "deputies": [shown]},
        "pair": ["c", "[redacted]"],
        "by_door": {"east": shown},
    }
    assert call["result"] is True


def test_langchain_tools_of_one_text_or_with_handled_errors(space, register):
    def refuses(count: int):
        raise ToolException("Upstream refused.")

    class Toolkit(BaseToolProvidingIntegration):
        TYPE, NAME = "odd", "Odd"

        async def get_tools(self):
            handled = StructuredTool.from_function(
                refuses, description="No.", handle_tool_error=True
            )
            return [handled, Tool(name="shout", func=lambda text: text.upper(), description="")]

    register(Toolkit)
    space.connect("odd")

    assert approved(space, "shout", tool_input="ahoy")["result"] == "AHOY"
    assert approved(space, "refuses", count=1)["error"]["message"] == "Upstream refused."


def test_mistakes_in_a_module_are_reported_and_stop_nothing_else(register, tmp_path, monkeypatch):
    header = "from integrations.sdk import *\n"
    (tmp_path / "forgetful.py").write_text(f"{header}class A(BaseIntegration): NAME = 'A'")
    (tmp_path / "quitter.py").write_text("raise SystemExit('Install foo.')")
    monkeypatch.syspath_prepend(tmp_path)
    cached = functools.cache(tool(writes=False)(lambda self: 1))

    found = register("forgetful", "quitter", type("B", (Remote,), {"TYPE": "b", "get": cached}))

    assert "TYPE must be" in found.faults[0] and "an ordinary method" in found.faults[1]
    assert "Install foo." in found.unavailable["quitter"]
