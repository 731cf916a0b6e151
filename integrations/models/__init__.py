from .access import Agent, ApiKey, DataSet, Grant, Membership, Policy, Role
from .calls import Call
from .connections import Authorization, Catalogue, Connection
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
    "Grant",
    "Installation",
    "Membership",
    "Policy",
    "Record",
    "Role",
    "Run",
    "Tombstone",
]
