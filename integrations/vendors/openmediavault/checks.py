"""Rows as inventory and conditions. No I/O."""

from collections.abc import Iterator

from integrations.sdk import Condition, Observation, Severity, Unobserved, inventory_record

from .shaping import Json

CRITICAL_PERCENT = 98

_SMART: dict[str, tuple[Severity, str]] = {
    "BAD_ATTRIBUTE_IN_THE_PAST": ("info", "passed a SMART limit in the past"),
    "BAD_SECTOR": ("warning", "has bad sectors"),
    "BAD_ATTRIBUTE_NOW": ("critical", "is past a SMART limit"),
    "BAD_SECTOR_MANY": ("critical", "has many bad sectors"),
    "BAD_STATUS": ("critical", "fails its SMART check"),
}


def filesystems(rows: list[Json], full_percent: int) -> Iterator[Observation]:
    if not all(row["mount_point"] for row in rows):
        # Without its mount point it has another name, so it may be any that seems to be gone.
        yield Unobserved(besides=frozenset(row["name"] for row in rows))
    for row in rows:
        name, used = row["name"], row["used_percent"]
        shown = row["label"] or name
        yield inventory_record("Filesystem", name, row, "device", "label", "type", "size_bytes")
        if row["state"] == "missing":
            yield Condition("filesystem_missing", name, f"{shown} is missing", "", "critical", row)
        if row["state"] == "missing" or used is None:
            yield Unobserved(name, "filesystem_full")
        elif used >= full_percent:
            severity: Severity = "critical" if used >= CRITICAL_PERCENT else "warning"
            yield Condition("filesystem_full", name, f"{shown} is {used}% full", "", severity, row)
        if row["state"] == "unknown":
            yield Unobserved(name)


def smart(rows: list[Json], removed: str) -> Iterator[Observation]:
    # A dying disk may lose its serial number or drop off the bus, so absence is no recovery.
    known = {row["name"] for row in rows} | {name.strip() for name in removed.split(",")}
    yield Unobserved(besides=frozenset(known))
    for row in rows:
        if row["smart"] in _SMART:
            severity, problem = _SMART[row["smart"]]
            summary = f"The disk {row['device']} {problem}"
            yield Condition("disk_failing", row["name"], summary, "", severity, row)
        elif row["smart"] != "GOOD":
            yield Unobserved(row["name"])


def is_asleep(disk: Json) -> bool:
    return any(word in str(disk["power_mode"]).lower() for word in ("standby", "sleep"))


def services(rows: list[Json]) -> Iterator[Observation]:
    for row in rows:
        name = str(row["name"])
        yield inventory_record("Service", name, row, "title", "enabled")
        if row["enabled"] is None or (row["enabled"] and row["running"] is None):
            yield Unobserved(name)
        elif row["enabled"] and not row["running"]:
            summary = f"{row['title'] or name} is enabled but not running"
            yield Condition("service_stopped", name, summary, evidence=row)
