"""Channels, with the real Apprise against loopback servers."""

import json
import socket
import threading
from email import message_from_bytes, policy
from ipaddress import ip_network

import pytest
from aiosmtpd.controller import Controller

from integrations.models import Channel, Event, Notice
from integrations.sdk import IntegrationError
from integrations.sdk.addresses import AddressRule, Reach
from integrations.services.operations import channels, courier, courier_process
from integrations.services.refusals import Forbidden, Invalid
from tests.servers.processes import free_port
from tests.servers.scripted import Reply
from tests.web.client import Browser

SECRET = "c4nary-hook-token"
KINDS = Notice.Kind.values
PAGE = "settings/notifications/"


@pytest.fixture
def url(upstream):
    upstream.routes[f"/{SECRET}"] = {}
    return f"json://127.0.0.1:{upstream.server_port}/{SECRET}"


@pytest.fixture
def mailbox():
    class Mailbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(envelope)
            return "250 OK"

    box = Mailbox()
    server = Controller(box, hostname="127.0.0.1", port=free_port(), ready_timeout=30)
    server.start()
    box.url = f"mailto://127.0.0.1:{server.port}?from=gate@example.com&to=ops@example.com"
    yield box
    server.stop()


def test_a_channel_is_added_tested_edited_and_deleted_and_its_url_never_shows(
    space, upstream, url, capfd
):
    browser = Browser(space.user)
    assert "No channels" in browser.get(PAGE).text
    shown = [browser.post(PAGE, {"name": "Ops", "url": url}).text]
    assert "Choose at least one" in shown[0]
    form = {"name": "Ops", "url": f" {url}?+Authorization=Bearer%20abc ", "kinds": KINDS}
    assert browser.post(PAGE, form).status_code == 302
    at = f"{PAGE}{Channel.objects.get().pk}/"

    browser.post(f"{at}edit/", {"name": "On call", "url": "", "kinds": ["sync"]})
    assert "Succeeded" in browser.htmx(f"{at}test/").text
    [seen] = upstream.seen
    assert seen.headers["authorization"] == "Bearer abc"
    assert json.loads(seen.body)["title"] == "Handbook: a test from Tidegate"
    assert json.loads(seen.body)["message"].endswith(f"/data-sets/handbook/{PAGE}")

    upstream.routes[f"/{SECRET}"] = Reply({"error": SECRET}, 403)
    shown += [browser.htmx(f"{at}test/").text, browser.get(PAGE).text]
    assert "HTTP 403" in shown[-1]
    shown += [browser.get(f"{at}edit/").text, list(Channel.objects.values())]
    browser.post(f"{at}delete/")
    events = Event.objects.filter(action__startswith="channel").order_by("pk")
    assert [each.subject for each in events] == ["Ops", "On call", "On call"]
    assert not Channel.objects.exists()
    assert SECRET not in str([shown, list(events.values()), capfd.readouterr()])


def test_the_same_over_rest(space, upstream, url):
    replies = []

    def ask(method, path="", status=200, **body):
        replies.append(reply := space.api.request(method, f"channels/{path}", json=body))
        assert reply.status_code == status, reply.text
        return reply.content and reply.json()

    for kinds in ([], ["recovery"], ["weather"]):
        assert "kinds" in str(ask("POST", status=400, name="Ops", url=url, kinds=kinds)["errors"])
    added = ask("POST", status=201, name="Ops", url=url)
    assert (added["service"], added["kinds"], added["tried_at"]) == ("Webhook", KINDS, None)
    at = f"{added['id']}/"

    changed = ask("PATCH", at, kinds=["test", "sync", "sync"], url="")
    assert changed == added | {"kinds": ["sync", "test"]}
    assert "url" in ask("PATCH", at, 400, name="Lost", url=f"syslog://{SECRET}")["errors"]
    assert ask("GET")["results"] == [ask("GET", at)] == [changed]
    upstream.routes[f"/{SECRET}"] = Reply({"error": SECRET}, 403)
    assert "HTTP 403" in ask("POST", f"{at}test/")["error"]
    assert [seen.path for seen in upstream.seen] == [f"/{SECRET}"]

    ask("DELETE", at, 204)
    ask("GET", at, 404)
    assert not any(SECRET in reply.text for reply in replies)


def test_mail_is_plain_text_and_names_add_no_header(space, mailbox):
    channel = channels.create(space.access, "<b>Ops</b>", mailbox.url, KINDS)
    channel.data_set.name = "Bücher\r\nBcc: eve@example.com"
    assert channels.send_test(space.access, channel) == ""
    [envelope] = mailbox
    mail = message_from_bytes(envelope.content, policy=policy.default)
    assert envelope.rcpt_tos == ["ops@example.com"]
    assert mail["Subject"] == "Bücher Bcc: eve\uff20example.com: a test from Tidegate"
    assert (mail["Bcc"], mail.get_content_type()) == (None, "text/plain")
    assert "The channel \u2039b\u203aOps\u2039/b\u203a works." in mail.get_content()


def test_ntfy_gets_its_topic_and_token(space, upstream):
    upstream.routes["/"] = {}
    url = f"ntfy://127.0.0.1:{upstream.server_port}/alerts?mode=private&token=tk_abc"
    assert channels.send_test(space.access, channels.create(space.access, "N", url, KINDS)) == ""
    assert json.loads(upstream.seen[0].body)["topic"] == "alerts"
    assert upstream.seen[0].headers["authorization"] == "Bearer tk_abc"


def test_no_redirect_proxy_or_netrc_is_used(space, upstream, url, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password mine")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", upstream.url)
    monkeypatch.setenv("no_proxy", "")
    upstream.routes[f"/{SECRET}"] = Reply(status=307, headers={"Location": "/elsewhere"})
    channel = channels.create(space.access, "Ops", url, KINDS)
    assert "Redirects are not followed" in channels.send_test(space.access, channel)
    assert [seen.path for seen in upstream.seen] == [f"/{SECRET}"]
    assert "authorization" not in upstream.seen[0].headers


def test_the_address_rule_holds_on_saving_and_on_connecting(
    space, upstream, url, mailbox, settings
):
    admin = space.member("admin").access
    with pytest.raises(Invalid, match="private or loopback"):
        channels.create(admin, "Ops", url, KINDS)
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.0/8")]
    hook, mail = (channels.create(admin, "Ops", each, KINDS) for each in (url, mailbox.url))
    assert channels.send_test(admin, hook) == ""
    settings.ALLOWED_NETWORKS = []
    assert "private or loopback" in channels.send_test(admin, hook)
    assert "private or loopback" in channels.send_test(admin, mail)
    assert (len(upstream.seen), len(mailbox)) == (1, 0)


def test_a_server_that_is_down_or_never_finishes_is_named_as_such(
    space, upstream, url, monkeypatch
):
    channel = channels.create(space.access, "Ops", f"json://127.0.0.1:{free_port()}", KINDS)
    assert "refused the connection" in channels.send_test(space.access, channel)

    def drip():
        while not done.wait(0.1):
            yield b" "

    done = threading.Event()
    upstream.routes[f"/{SECRET}"] = Reply(drip())
    channels.update(space.access, channel, url=url)
    monkeypatch.setattr(courier, "SECONDS", 3)
    assert "in time" in channels.send_test(space.access, Channel.objects.get())
    done.set()


def test_only_an_admin_manages_channels(space, url):
    operator = space.member("operator")
    with pytest.raises(Forbidden):
        channels.create(operator.access, "Ops", url, KINDS)
    assert Browser(operator.user).get(PAGE).status_code == 403


@pytest.fixture
def judge(monkeypatch):
    """The decision on saving, in this process, where every name has the address given."""

    def check(url, ip="127.0.0.1"):
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", (ip, 0))])
        return courier_process._check(url, AddressRule(Reach.PRIVATE))

    return check


@pytest.mark.parametrize(
    ("url", "service", "is_hosted"),
    [
        ("mailtos://me:p%40ss@smtp.example.com?from=a@example.com&to=b@example.com", "E-mail", 0),
        ("https://hooks.slack.com/services/T0000/B0000/TOKEN", "Slack", 1),
        ("slack://xoxb-1234-1234-abcd/#ops", "Slack", 1),
        ("ntfys://ntfy.example.com/TOPIC?token=TOKEN", "ntfy", 0),
        ("ntfy://TOPIC", "ntfy", 1),
        ("JSONS://example.com/hook?+Authorization=Bearer%20TOKEN", "Webhook", 0),
        ("https://discord.com/api/webhooks/1234/abcd", "Discord", 1),
        ("gchat://space/key/token", "Google Chat", 1),
        ("gotifys://example.com/token", "Gotify", 0),
        ("mmosts://example.com/token", "Mattermost", 0),
        ("workflows://example.com/workflow/signature", "Microsoft Teams", 0),
        ("pover://user@token", "Pushover", 1),
        ("tgram://123456789:abcdefg/12345", "Telegram", 1),
    ],
)
def test_the_documented_urls_are_understood(judge, url, service, is_hosted):
    assert judge(url) == {"service": service, "is_public": is_hosted}


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("syslog://", "Start the URL with"),
        ("dbus://", "Start the URL with"),
        ("ops@example.com", "Start the URL with"),
        ("https://example.com/hook", "write jsons://"),
        ("json://", "incomplete"),
        ("slack://x", "incomplete"),
        ("json://example.com:99999/hook", "mistyped"),
        ("json://example.com?redirect=yes", "an option other"),
        ("json://example.com?method=put&VERIFY=no", "an option other"),
        ("json://example.com?%76erify=no", "an option other"),
        ("slack://T0/B0/TOKEN?template=notes.json", "an option other"),
        ("https://hooks.slack.com/services/T0/B0/TOKEN?template=notes.json", "an option other"),
        ("mailto://me:pw@example.com?pgpprv=key.asc", "an option other"),
    ],
)
def test_local_schemes_and_unsafe_options_are_refused(judge, url, reason):
    with pytest.raises(IntegrationError, match=reason):
        judge(url)


@pytest.mark.parametrize("url", ["json://example.com", "mailto://me:pw@example.com?smtp=mx.test"])
def test_not_even_a_superuser_saves_a_link_local_host(judge, url):
    with pytest.raises(IntegrationError, match="link-local"):
        judge(url, "fe80::1")
