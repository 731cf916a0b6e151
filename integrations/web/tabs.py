"""The tabs of a data set. A tab is current for every address that starts with its own."""

from typing import NamedTuple

from ..models import Role


class Tab(NamedTuple):
    label: str
    route: str
    role: Role = Role.VIEWER


TABS = (
    Tab("Connections", "connections"),
    Tab("Runs", "runs"),
    Tab("Records", "records"),
    Tab("Findings", "findings"),
    Tab("Tools", "tools"),
    Tab("Agents", "agents"),
    Tab("Approvals", "approvals"),
    Tab("Audit log", "audit-log"),
    Tab("Members", "members"),
    Tab("Settings", "data-set-settings", Role.ADMIN),
)
