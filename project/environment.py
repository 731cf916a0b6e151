"""Reading the TIDEGATE_ variables, with a message that names the one that is wrong."""

import os
from collections.abc import Callable
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

MIN_KEY_LENGTH = 32
# Without these, a thread would wait for a PostgreSQL host that vanished for up to two hours.
_NOTICING_SILENCE = {
    "connect_timeout": 10,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}


def read[Value](name: str, parse: Callable[[str], Value], default: str = "") -> Value:
    try:
        return parse(os.environ.get(f"TIDEGATE_{name}", "").strip() or default)
    except (ValueError, OSError) as error:
        raise ImproperlyConfigured(f"TIDEGATE_{name} cannot be used: {error}") from None


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def networks(text: str) -> list[IPv4Network | IPv6Network]:
    return [ip_network(item, strict=False) for item in items(text)]


def keys(text: str) -> list[str]:
    if any(len(key) < MIN_KEY_LENGTH for key in items(text)):
        raise ValueError(f"each key needs at least {MIN_KEY_LENGTH} random characters.")
    return items(text)


def private_folder(text: str) -> Path:
    folder = Path(text).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def origin(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
        raise ValueError("give a scheme and host with no path, like https://tidegate.example.com.")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def log_format(text: str) -> str:
    if text.lower() not in ("text", "json"):
        raise ValueError("give text or json.")
    return text.lower()


def broker(text: str) -> str:
    # Celery takes anything that it does not recognise for the address of an AMQP server.
    if urlsplit(text).scheme not in ("redis", "rediss", "sqla+sqlite"):
        raise ValueError("it must start with redis:// or rediss://.")
    return text


def database(text: str) -> dict[str, Any]:
    config: dict[str, Any] = dict(
        dj_database_url.parse(text, conn_max_age=600, conn_health_checks=True)
    )
    if config["ENGINE"].endswith("sqlite3"):
        config["OPTIONS"] = {
            # Readers never wait, and writers queue up instead of failing halfway.
            "init_command": "PRAGMA journal_mode=WAL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        }
    elif config["ENGINE"].endswith("postgresql"):
        config["OPTIONS"] = _NOTICING_SILENCE | config.get("OPTIONS", {})
    else:
        raise ValueError("it must start with postgres:// or sqlite://.")
    return config
