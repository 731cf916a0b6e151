from .access import Agent, DataSet, Grant, Membership, Policy, Role
from .calls import Call
from .connections import Authorization, Catalogue, Connection
from .findings import Finding, SignIns
from .history import Event
from .installation import Installation
from .keys import ApiKey
from .notifications import Channel, Notice
from .people import Invitation
from .sealed import Sealed
from .sync import Feed, Record, Run, Tombstone
from .tallies import Tally

__all__ = [
    "Agent",
    "ApiKey",
    "Authorization",
    "Call",
    "Catalogue",
    "Channel",
    "Connection",
    "DataSet",
    "Event",
    "Feed",
    "Finding",
    "Grant",
    "Installation",
    "Invitation",
    "Membership",
    "Notice",
    "Policy",
    "Record",
    "Role",
    "Run",
    "Sealed",
    "SignIns",
    "Tally",
    "Tombstone",
]
