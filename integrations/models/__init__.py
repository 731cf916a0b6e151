from .access import Agent, ApiKey, DataSet, Grant, Membership, Policy, Role
from .calls import Call
from .connections import Authorization, Catalogue, Connection
from .findings import Finding, SignIns
from .installation import Installation
from .sync import Feed, Record, Run, Tombstone

__all__ = [
    "Agent",
    "ApiKey",
    "Authorization",
    "Call",
    "Catalogue",
    "Connection",
    "DataSet",
    "Feed",
    "Finding",
    "Grant",
    "Installation",
    "Membership",
    "Policy",
    "Record",
    "Role",
    "Run",
    "SignIns",
    "Tombstone",
]
