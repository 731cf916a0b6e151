from .access import Agent, DataSet, Grant, Membership, Policy, Role
from .calls import Call
from .connections import Authorization, Catalogue, Connection
from .findings import Finding, SignIns
from .history import Event
from .installation import Installation
from .keys import ApiKey, RateWindow
from .notifications import Channel, Checkup, Notice
from .people import Guest, Invitation, PasswordReset, Standing
from .sealed import Sealed
from .sync import Feed, Record, Run, Tombstone
from .tallies import LastSuccess, Tally, Uncounted

__all__ = [
    "Agent",
    "ApiKey",
    "Authorization",
    "Call",
    "Catalogue",
    "Channel",
    "Checkup",
    "Connection",
    "DataSet",
    "Event",
    "Feed",
    "Finding",
    "Grant",
    "Guest",
    "Installation",
    "Invitation",
    "LastSuccess",
    "Membership",
    "Notice",
    "PasswordReset",
    "Policy",
    "RateWindow",
    "Record",
    "Role",
    "Run",
    "Sealed",
    "SignIns",
    "Standing",
    "Tally",
    "Tombstone",
    "Uncounted",
]
