"""Running Apprise, in a process of its own each time.

Apprise opens its own sockets, logs parts of URLs, waits as long as a server keeps talking, and
takes memory. Apart, each socket is put to the address rule, and the rest ends with the process.
"""

import json
import os
import subprocess
import sys
import threading
from typing import Any, NamedTuple

from django.conf import settings

from ...models import Channel
from ...sdk.addresses import Reach
from ..refusals import Invalid
from ..storage import vault

SECONDS = 30
AT_ONCE = 4

_slots = threading.Semaphore(AT_ONCE)


class Message(NamedTuple):
    title: str
    body: str


def check(url: str, allowed: Reach) -> tuple[str, Reach]:
    """The name of the URL's service, and how far it needs to reach. Nothing is sent."""
    answer = _ask(url, allowed, None)
    if "error" in answer:
        raise Invalid.field("url", answer["error"])
    return answer["service"], Reach.PUBLIC if answer["is_public"] else allowed


def send(channel: Channel, message: Message) -> str:
    """Why it failed, or nothing."""
    try:
        url = vault.decrypt(channel, "url")
    except vault.Unreadable:
        return "The URL cannot be decrypted with the current key. Enter it again."
    return str(_ask(url, Reach(channel.reach), message).get("error", ""))


def _ask(url: str, reach: Reach, message: Message | None) -> dict[str, Any]:
    listed = [str(network) for network in settings.ALLOWED_NETWORKS]
    order = {"url": url, "reach": reach, "listed": listed, "message": message, "seconds": SECONDS}
    try:
        with _slots:
            ended = subprocess.run(
                [sys.executable, "-P", "-m", f"{__name__}_process"],
                input=json.dumps(order).encode(),
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=_environment(),
                timeout=SECONDS,
                check=True,
            )
    except subprocess.TimeoutExpired:
        return {"error": "The server did not answer in time."}
    except subprocess.CalledProcessError as error:
        return {"error": f"The process that sends messages ended with status {error.returncode}."}
    return dict(json.loads(ended.stdout))


def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TIDEGATE_")}
    # A proxy would hide the real address, and .netrc would lend this machine's passwords.
    return kept | {"no_proxy": "*", "NETRC": os.devnull, "PYTHONPATH": os.pathsep.join(sys.path)}
