"""Noticing that the hosts of one installation disagree on a setting.

Each keeps a PostgreSQL connection whose name holds a short digest of these settings. Nothing is
stored, so a value may change whenever all hosts change it.
"""

import hashlib
import logging
import socket
import threading
import time

from django.conf import settings
from django.db import Error, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from project import embedded_broker

logger = logging.getLogger(__name__)

LOOK_SECONDS = 10
_PREFIX = "tidegate-host"
_UNUSED = "-"
_HARM = {
    "SECRET_KEY": "People would be signed out whenever they reach another host.",
    "PUBLIC_URL": "Links and OAuth callbacks depend on which host makes them.",
    "BROKER_URL": "The embedded broker reaches only the processes of one data folder.",
    "ALLOWED_NETWORKS": "A connection may work on one host and be refused on another.",
    "INTEGRATION_PLUGINS": "A connection may work on one host and be unavailable on another.",
}


class Host:
    """This process, as the others see it from now on."""

    def __init__(self, *, signs_sessions: bool) -> None:
        # Hosts may well know one Redis by different names.
        broker = embedded_broker.is_used() and (socket.gethostname(), settings.CELERY_BROKER_URL)
        self._digests = {
            "SECRET_KEY": _digest(settings.SECRET_KEY) if signs_sessions else _UNUSED,
            "PUBLIC_URL": _digest(settings.PUBLIC_URL),
            "BROKER_URL": _digest(broker),
            "ALLOWED_NETWORKS": _digest(sorted(map(str, settings.ALLOWED_NETWORKS))),
            "INTEGRATION_PLUGINS": _digest(sorted(settings.CATALOG_INTEGRATION_PLUGINS)),
        }
        self._database: BaseDatabaseWrapper = connections.create_connection("default")
        self._database.inc_thread_sharing()

    def others(self) -> list[dict[str, str]]:
        """Their digests. A host that lost power leaves its connection behind, but silent."""
        if connection.vendor != "postgresql":
            return []
        name = " ".join([_PREFIX, *self._digests.values()])
        with self._database.cursor() as cursor:
            cursor.execute("SELECT set_config('application_name', %s, false)", [name])
            cursor.execute(
                "SELECT application_name FROM pg_stat_activity WHERE datname = current_database() "
                "AND pid != pg_backend_pid() AND starts_with(application_name, %s) "
                "AND state_change > now() - make_interval(secs => %s)",
                [_PREFIX, 3 * LOOK_SECONDS],
            )
            return [dict(zip(self._digests, row[0].split()[1:], strict=False)) for row in cursor]

    def disagreements(self) -> dict[str, str]:
        """What to say, by setting."""
        return {
            name: f"Another running host has a different TIDEGATE_{name}. {_HARM[name]} "
            "Give every host the same value."
            for other in self.others()
            for name, theirs in other.items()
            if theirs != self._digests[name] and _UNUSED not in (theirs, self._digests[name])
        }

    def keep_looking(self) -> None:
        if connection.vendor == "postgresql":
            threading.Thread(target=self._look, name="hosts", daemon=True).start()

    def _look(self) -> None:
        said: set[str] = set()
        while True:
            try:
                found = set(self.disagreements().values())
                for message in sorted(found - said):
                    logger.warning(message)
                said = found
            except Error:
                self._database.close()
            time.sleep(LOOK_SECONDS)


def _digest(value: object) -> str:
    # PostgreSQL cuts a connection's name at 63 characters.
    return hashlib.sha256(repr(value).encode()).hexdigest()[:6]
