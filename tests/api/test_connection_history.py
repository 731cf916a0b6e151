from integrations.models import Connection, Event, Run
from tests.plugins import Remote, scripted_source


def events():
    rows = Event.objects.filter(action__startswith="connection.").order_by("pk")
    return [(row.action.removeprefix("connection."), row.details) for row in rows]


def test_each_change_is_recorded_once_and_without_secrets(space, register, upstream):
    register(Remote)
    made = space.connect("remote", "Wiki", base_url=upstream.url, api_token="canary-first")
    config = {"note": "was canary-first", "api_token": "canary-second", "headers": {"K": "canary"}}
    for change in (
        {"name": "Docs", "config": config, "max_calls": 8},
        {"name": "Docs", "config": {}, "status": "active"},
        {"status": "paused"},
        {"status": "paused"},
        {"status": "active"},
    ):
        assert space.edit(made, **change).status_code == 200
    space.api.delete(f"connections/{made['id']}/")

    assert [action for action, _ in events()] == [
        "created",
        "changed",
        "paused",
        "resumed",
        "deleted",
    ]
    assert events()[1][1]["changes"] == {
        "name": {"before": "Wiki", "after": "Docs"},
        "max_calls": {"before": 256, "after": 8},
        "config.note": {"before": "", "after": "was [redacted]"},
        "config.api_token": "changed",
        "config.headers.K": "changed",
    }


def test_max_calls_is_bounded_and_restarts_nothing(space, register):
    register(scripted_source())
    made = space.api.post("connections/", json={"integration": "scripted", "max_calls": 1}).json()
    before = Connection.objects.get().version, list(Run.objects.values_list("pk", "status"))
    assert made["max_calls"] == 1
    for wrong in (0, 1001, 10**30, "many"):
        assert "max_calls" in space.edit(made, max_calls=wrong).json()["errors"]
    assert space.edit(made, **made | {"max_calls": 1000}).json()["max_calls"] == 1000
    assert (
        Connection.objects.get().version,
        list(Run.objects.values_list("pk", "status")),
    ) == before
