"""The decision alone. Nothing here opens a socket."""

from ipaddress import ip_network

import pytest

from integrations.sdk import IntegrationError
from integrations.sdk.addresses import AddressRule, Origin, Reach

PUBLIC = "93.184.216.34"
PRIVATE = ["127.0.0.1", "::1", "10.1.2.3", "100.64.0.1", "0.0.0.0", "fd12::1", "::ffff:10.0.0.1"]
FORBIDDEN = [
    "169.254.169.254",
    "::ffff:169.254.169.254",
    "64:ff9b::a9fe:a9fe",
    "2002:a9fe:a9fe::",
    "fe80::1%eth0",
    "fd00:ec2::254",
    "100.100.100.200",
    "168.63.129.16",
]
EVERYTHING = [ip_network("0.0.0.0/0"), ip_network("::/0")]


def allows(rule, ip, host="own"):
    try:
        rule.check(host, ip)
    except IntegrationError:
        return False
    return True


@pytest.mark.parametrize("ip", FORBIDDEN)
def test_metadata_and_link_local_are_always_refused(ip):
    assert not any(allows(AddressRule(reach, ["own"], EVERYTHING), ip) for reach in Reach)


@pytest.mark.parametrize("ip", PRIVATE)
def test_private_addresses_depend_on_who_saved_them(ip):
    assert allows(AddressRule(Reach.PRIVATE), ip)
    assert allows(AddressRule(Reach.LISTED, listed=EVERYTHING), ip)
    assert not allows(AddressRule(Reach.LISTED, listed=[ip_network("192.168.0.0/16")]), ip)
    assert not allows(AddressRule(Reach.PUBLIC, ["own"], EVERYTHING), ip)


def test_a_public_host_cannot_lead_to_a_private_one():
    rule = AddressRule(Reach.PRIVATE, ["own"])

    assert allows(rule, PUBLIC, "outside")
    assert not allows(rule, "10.0.0.1", "inside")
    assert allows(rule, "10.0.0.1", "own")


@pytest.mark.parametrize(
    ("own", "other", "covered"),
    [
        ("https://Example.org/a", "https://example.org:443/b", True),
        ("http://example.org", "https://example.org", True),
        ("example.org", "https://example.org:8443", True),
        ("::1", "http://[::1]", True),
        ("https://example.org", "http://example.org", False),
        ("http://example.org:81", "http://example.org:82", False),
        ("https://example.org", "https://sub.example.org", False),
    ],
)
def test_which_origins_may_have_the_credentials(own, other, covered):
    assert Origin.of(own).covers(Origin.of(other)) == covered
