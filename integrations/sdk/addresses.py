"""Which addresses a connection may reach."""

from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import NamedTuple, Self
from urllib.parse import urlsplit

import httpx

from .errors import IntegrationError

Network = IPv4Network | IPv6Network

# Cloud metadata services that sit outside the link-local ranges.
_METADATA = frozenset(
    map(
        ip_address,
        ["100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd20:ce::254"],
    )
)
_NAT64 = IPv6Network("64:ff9b::/96")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int | None

    @classmethod
    def of(cls, address: str) -> Self:
        """Read a URL or a bare `host[:port]`. Raises ValueError when it is malformed."""
        if "://" not in address:
            is_bare_ipv6 = address.count(":") > 1 and "[" not in address
            address = f"//[{address}]" if is_bare_ipv6 else f"//{address}"
        parts = urlsplit(address)
        host = (parts.hostname or "").encode("idna").decode()
        return cls(parts.scheme, host, parts.port or _DEFAULT_PORTS.get(parts.scheme))

    @classmethod
    def of_url(cls, url: httpx.URL) -> Self:
        return cls(url.scheme, url.raw_host.decode(), url.port or _DEFAULT_PORTS.get(url.scheme))

    def covers(self, other: Origin) -> bool:
        """Whether credentials meant for this origin may go to the other."""
        if self.host != other.host:
            return False
        if not self.scheme:
            return self.port in (None, other.port)
        is_upgrade = (self.scheme, self.port, other.scheme, other.port) == (
            ("http", 80, "https", 443)
        )
        return self == other or is_upgrade


def host_of(address: str) -> str:
    """Its host, or nothing if it is malformed."""
    try:
        return Origin.of(address).host
    except ValueError:
        return ""


@lru_cache(maxsize=256)
def is_same_origin(own: str, other: str) -> bool:
    """Whether credentials for one web address may go to the other."""
    return Origin.of_url(httpx.URL(own)).covers(Origin.of_url(httpx.URL(other)))


class Reach(StrEnum):
    """How far into private networks a connection may go. Decided when its address is saved."""

    PUBLIC = "public"
    LISTED = "listed"
    PRIVATE = "private"


def is_public(ip: str) -> bool:
    address = _unwrap(ip)
    return address.is_global and not _is_forbidden(address)


class AddressRule:
    """Decides, for one connection, on each address that it is about to connect to."""

    def __init__(
        self, reach: Reach, own_hosts: Iterable[str] = (), listed: Iterable[Network] = ()
    ) -> None:
        self._reach = reach
        self._own_hosts = frozenset(own_hosts)
        self._listed = tuple(listed)
        self._met_public_host = False

    def check(self, host: str, ip: str) -> None:
        address = _unwrap(ip)
        if _is_forbidden(address):
            raise _refusal(host, "is a link-local or cloud metadata address, which is never used.")
        if address.is_global:
            self._met_public_host = True
            return
        was_led_here = self._met_public_host and host not in self._own_hosts
        if self._reach is Reach.PUBLIC or was_led_here:
            raise _refusal(
                host,
                "is a private address, and this connection is to a public host. "
                "If the server has moved, save its address again.",
            )
        if self._reach is Reach.LISTED and not any(address in net for net in self._listed):
            raise _refusal(
                host,
                "is a private or loopback address. Ask a superuser to save it, "
                "or to list its network in TIDEGATE_ALLOWED_NETWORKS.",
            )


def _refusal(host: str, reason: str) -> IntegrationError:
    return IntegrationError("config", f"{host} {reason}")


def _unwrap(ip: str) -> IPv4Address | IPv6Address:
    """An IPv4 address carried inside an IPv6 one is judged as itself."""
    address = ip_address(ip)
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_forbidden(address: IPv4Address | IPv6Address) -> bool:
    return address.is_link_local or address.is_multicast or address in _METADATA
