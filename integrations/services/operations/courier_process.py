"""The process that `courier` starts: it reads one order as JSON, and prints the answer.

No text of Apprise's or of the other server's gets out, because it can quote the URL.
"""

import json
import logging
import re
import resource
import signal
import smtplib
import socket
import ssl
import sys
from ipaddress import ip_network
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyFormat
from apprise.plugins import url_to_dict

from ...sdk import IntegrationError
from ...sdk.addresses import AddressRule, Reach, is_public

MAX_MEMORY = 512 * 2**20

# Apprise has many more, some of which act on this machine.
SERVICES = {
    "E-mail": ("mailto", "mailtos"),
    "Webhook": ("json", "jsons"),
    "ntfy": ("ntfy", "ntfys"),
    "Gotify": ("gotify", "gotifys"),
    "Mattermost": ("mmost", "mmosts"),
    "Microsoft Teams": ("workflow", "workflows"),
    "Slack": ("slack",),
    "Discord": ("discord",),
    "Google Chat": ("gchat",),
    "Telegram": ("tgram",),
    "Pushover": ("pover",),
}
# These have no server in their URL: what stands in its place is a token.
_HOSTED = ("Slack", "Discord", "Google Chat", "Telegram", "Pushover")
# Left out are those that read files, fetch addresses, follow redirects or weaken TLS.
OPTIONS = (
    *("api-version", "auth", "bcc", "cc", "channel", "from", "key", "method", "mode", "name"),
    *("pass", "priority", "reply", "sig", "smtp", "sp", "sv", "thread", "to", "token", "topic"),
    "user",
)
_ADDRESS = "The channel's address"
_UNREADABLE = "This URL is incomplete or mistyped. Compare it with the examples."
_EXPLANATIONS: dict[type[BaseException], str] = {
    ssl.SSLCertVerificationError: "The server's certificate is not trusted.",
    ssl.SSLError: "TLS could not be set up. Check the scheme and the port.",
    socket.gaierror: "The server's name was not found.",
    ConnectionRefusedError: "The server refused the connection. Check the host and the port.",
    TimeoutError: "The server did not answer in time.",
    smtplib.SMTPAuthenticationError: "The mail server refused the user name or the password.",
    smtplib.SMTPSenderRefused: "The mail server refused the sender.",
    smtplib.SMTPRecipientsRefused: "The mail server refused a recipient.",
}


class _Listener(logging.Handler):
    """Apprise answers only true or false, but logs while it handles the exception."""

    reason = "The message was not accepted. Check the URL."

    def emit(self, record: logging.LogRecord) -> None:
        if status := re.search(r"error=(\d{3})\d*\.$", record.getMessage()):
            advice = "Redirects are not followed." if status[1][0] == "3" else "Check the URL."
            self.reason = f"The server answered with HTTP {status[1]}. {advice}"
        error = sys.exception()
        while error:
            if isinstance(error, IntegrationError):
                self.reason = error.message
            known = (text for kind, text in _EXPLANATIONS.items() if isinstance(error, kind))
            self.reason, error = next(known, self.reason), error.__context__


def _load(url: str) -> tuple[str, Any]:
    parts = url_to_dict(url) or {}  # type: ignore[no-untyped-call]
    scheme = parts.get("schema") or url.partition("://")[0].lower()
    service = next((name for name, schemes in SERVICES.items() if scheme in schemes), None)
    if scheme in ("http", "https"):
        raise _refusal("For a webhook, write jsons:// for https://, or json:// for http://.")
    if service is None:
        known = ", ".join(f"{each}://" for schemes in SERVICES.values() for each in schemes)
        raise _refusal(f"Start the URL with one of {known}.")
    if not parts:
        raise _refusal(_UNREADABLE)
    # A sign starts a header or a parameter that is passed on as it is.
    if any(name not in OPTIONS and name[:1] not in "+-:" for name in parts["qsd"]):
        raise _refusal(f"The URL has an option other than {', '.join(OPTIONS)}.")
    asset = AppriseAsset(
        app_id="Tidegate",
        app_desc="Tidegate",
        image_url_mask="",
        image_url_logo="",
        http_redirects=False,
        allow_templates=False,
    )
    plugin = Apprise.instantiate(parts | {"rto": 10, "cto": 5}, asset)
    if plugin is None or not 0 <= (plugin.port or 0) < 2**16:
        raise _refusal(_UNREADABLE)
    return service, plugin


def _check(url: str, rule: AddressRule) -> dict[str, Any]:
    service, plugin = _load(url)
    host = None if service in _HOSTED else getattr(plugin, "smtp_host", plugin.host)
    try:
        found = socket.getaddrinfo(host.strip("[]"), None) if host else []
    except OSError:
        found = []  # It may exist later, and sending checks again.
    ips = [str(each[4][0]) for each in found]
    for ip in ips:
        rule.check(_ADDRESS, ip)
    return {"service": service, "is_public": not host or (bool(ips) and all(map(is_public, ips)))}


def _send(url: str, rule: AddressRule, title: str, body: str) -> dict[str, Any]:
    def guard(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect":
            rule.check(_ADDRESS, arguments[1][0])

    sys.addaudithook(guard)
    _, plugin = _load(url)
    logging.getLogger("apprise").addHandler(listener := _Listener())
    if not plugin.notify(body=body, title=title, body_format=NotifyFormat.TEXT):
        raise _refusal(listener.reason)
    return {}


def _refusal(message: str) -> IntegrationError:
    return IntegrationError("config", message)


def main() -> None:
    order = json.load(sys.stdin)
    signal.alarm(order["seconds"])  # It must end even if its parent has died.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    rule = AddressRule(Reach(order["reach"]), [_ADDRESS], map(ip_network, order["listed"]))
    url, message = order["url"], order["message"]
    try:
        answer = _send(url, rule, *message) if message else _check(url, rule)
    except IntegrationError as error:
        answer = {"error": error.message}
    except Exception as error:
        answer = {"error": f"Apprise failed with {type(error).__name__}. Check the URL."}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
