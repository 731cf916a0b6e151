"""The tabs of a data set. The current one has the longest address that the page's starts with."""

from typing import NamedTuple

from ...models import Role


class Tab(NamedTuple):
    label: str
    route: str
    role: Role = Role.VIEWER
    # On a narrow screen, the others are in a menu unless they are current.
    is_always_shown: bool = False


TABS = (
    Tab("Overview", "data-set", is_always_shown=True),
    Tab("Connections", "connections"),
    Tab("Runs", "runs"),
    Tab("Records", "records"),
    Tab("Findings", "findings"),
    Tab("Tools", "tools"),
    Tab("Agents", "agents"),
    Tab("Approvals", "approvals", is_always_shown=True),
    Tab("Audit log", "audit-log"),
    Tab("Members", "members"),
    Tab("Settings", "data-set-settings", Role.ADMIN),
)
