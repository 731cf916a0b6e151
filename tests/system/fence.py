"""Loaded as a plug-in, this stops a server from connecting to or looking up anything else.

FENCE_PORT is the one port on loopback that it may reach.
"""

import os
import sys

BREACH = "The fence stopped"


def _check(event, arguments):
    if event == "socket.getaddrinfo":
        target, is_allowed = arguments[0], arguments[0] in ("127.0.0.1", "localhost")
    elif event in ("socket.connect", "socket.sendto"):
        target = arguments[1]
        is_allowed = target == ("127.0.0.1", int(os.environ["FENCE_PORT"]))
    else:
        return
    if not is_allowed:
        print(BREACH, event, ascii(target), flush=True)
        raise PermissionError(BREACH)


if "FENCE_PORT" in os.environ:
    sys.addaudithook(_check)
