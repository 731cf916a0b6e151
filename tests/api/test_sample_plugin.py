import pytest

from integrations.registry import registry
from tests.servers.scripted import Reply

TOKEN = "hurried-plain-token"


@pytest.fixture
def shop(space, register, upstream):
    register("shop_plugin")
    upstream.routes["/products"] = [{"sku": "a1", "name": "Anchor", "price": 40}]
    return {"base_url": f" {upstream.url.upper()}/ ", "api_token": TOKEN}


def test_its_own_objects_are_synced_through_its_own_manager(space, shop, upstream):
    source = space.connect("shop_source", **shop)

    assert space.sync(source)["added"] == 1
    assert space.records()["a1"]["data"] == {"sku": "a1", "name": "Anchor", "price": 40}
    assert upstream.seen[0].query == {"token": TOKEN}
    assert source["config"] == {"base_url": upstream.url}


def test_the_errors_of_its_own_client_are_typed(space, shop, upstream):
    upstream.routes["/products"] = Reply(status=401)

    run = space.sync(space.connect("shop_source", **shop))

    assert (run["status"], run["error_kind"]) == ("failed", "auth")


def test_an_undecorated_action_is_a_tool_that_writes(space, shop):
    space.connect("shop_publisher", **shop)

    [offered] = space.agent().get("resolve/product-publisher/").json()["tools"]

    assert (offered["name"], offered["writes"]) == ("shop_list_for_sale", True)
    assert offered["input_schema"]["required"] == ["sku"]
    assert registry().integrations["shop_source"].tools == {}


def test_a_second_integration_of_the_type_switches_what_resolve_gives(space, shop):
    agent = space.agent()
    space.connect("shop_publisher", **shop)
    assert agent.get("resolve/product-publisher/").json()["integration"] == "shop_publisher"

    board = space.connect("notice_board")
    assert agent.get("resolve/product-publisher/").json()["integration"] == "notice_board"
    everything = agent.get("resolve/product-publisher/?all=true").json()["results"]
    assert [each["integration"] for each in everything] == ["notice_board", "shop_publisher"]

    space.edit(board, status="paused")
    assert agent.get("resolve/product-publisher/").json()["integration"] == "shop_publisher"
