from .access import Agent, ApiKey, DataSet, Grant, Membership, Role
from .calls import Call
from .connections import Connection
from .installation import Installation
from .sync import Record, Run

__all__ = [
    "Agent",
    "ApiKey",
    "Call",
    "Connection",
    "DataSet",
    "Grant",
    "Installation",
    "Membership",
    "Record",
    "Role",
    "Run",
]
