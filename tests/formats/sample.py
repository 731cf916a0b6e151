"""A small installation with something of everything."""

from urllib.parse import parse_qsl, urlsplit

from django.contrib.auth.models import Group

from integrations.services.storage import vault
from tests.formats.plugins import Library

NOWHERE = "http://127.0.0.1:1"  # No request is made.
HOOK = "json://127.0.0.1:1/hook-token"


def fill(space):
    """Gives what only its people would know, as JSON data."""
    library = space.connect("library", api_token="library-töken")
    space.sync(library)
    Library.withdrawn = ["gone"]
    try:
        assert space.sync(library, full=True)["deleted"] == 1
    finally:
        Library.withdrawn = ()
    logbook = space.connect("logbook", api_token="logbook-töken")
    space.sync(space.connect("lamp", url=NOWHERE, token="lamp-token"))
    office = space.connect("office", base_url=NOWHERE, client_id="app", client_secret="app-secret")
    sign_in = space.api.post(f"connections/{office['id']}/oauth/start/").json()["url"]
    # The highest ids now belong to rows that are gone.
    removed = space.connect("library", "Removed", api_token="removed-token")
    space.sync(removed)
    space.api.delete(f"connections/{removed['id']}/").raise_for_status()

    channel = space.access.data_set.channels.create(name="Wache", kinds=["sync"])
    channel.encrypted_url = vault.encrypt(HOOK, channel, "url")
    channel.save()

    viewer = space.member("viewer")
    viewer.user.groups.add(Group.objects.create(name="Wärter"))
    agent = space.agent(None, "Lotse")
    space.grant(agent, connection=library["id"]).raise_for_status()
    policies = {"note": "ask", "read": "allow", "burn": "deny"}
    space.grant(agent, connection=logbook["id"], tools=policies).raise_for_status()
    written = agent.post("tools/logbook_note/", json={"text": "Ebbe"}).json()
    assert space.decide(written, "approve").json()["status"] == "succeeded"
    waiting = agent.post("tools/logbook_note/", json={"text": "Flut über Süd"}).json()
    assert waiting["status"] == "pending"
    return {
        "keys": {"admin": space.key, "viewer": viewer.key, "agent": agent.key},
        "library": library["id"],
        "removed": removed["id"],
        "written": written["id"],
        "waiting": waiting["id"],
        "channel": channel.pk,
        "state": dict(parse_qsl(urlsplit(sign_in).query))["state"],
    }
