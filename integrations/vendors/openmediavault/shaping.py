"""The loosely typed replies as plain rows. No I/O."""

import math
from typing import Any

Json = dict[str, Any]

_FILESYSTEM_STATES = {"1": "available", "2": "initialising", "3": "missing"}


def number(given: Any) -> int | float | None:
    """Counts often come as text, and an unknown one as -1, "" or false."""
    try:
        value = float(str(given))
    except ValueError:
        return None
    if value < 0 or not math.isfinite(value):
        return None
    return int(value) if value.is_integer() else round(value, 2)


def system(reply: Json) -> Json:
    uptime = number(reply.get("uptime"))
    return {
        "hostname": reply.get("hostname"),
        "version": reply.get("version"),
        "kernel": reply.get("kernel"),
        "uptime_seconds": uptime,
        "cpu_percent": number(reply.get("cpuUtilization")),
        "load_average": reply.get("loadAverage"),
        "memory_bytes": number(reply.get("memTotal")),
        "memory_used_bytes": number(reply.get("memUsed")),
        "reboot_required": reply.get("rebootRequired"),
        "unapplied_changes": reply.get("configDirty"),
        "updates": number(reply.get("availablePkgUpdates")),
    } | ({"uptime": reply.get("uptime")} if uptime is None else {})  # Words, before version 6.


def filesystem(row: Json) -> Json:
    return {
        # A missing one has no device, and device names can swap at a restart.
        "name": str(row.get("mountpoint") or row.get("uuid") or row.get("devicefile") or "unnamed"),
        "mount_point": row.get("mountpoint") or None,
        "device": row.get("devicefile") or None,
        "label": row.get("label") or None,
        "type": row.get("type") or None,
        "state": _FILESYSTEM_STATES.get(str(row.get("status")), "unknown"),
        "size_bytes": number(row.get("size")),
        "available_bytes": number(row.get("available")),
        "used_percent": number(row.get("percentage")),
    }


def disk(row: Json) -> Json:
    return {
        "name": str(row.get("serialnumber") or row.get("devicefile") or "unnamed"),
        "device": row.get("devicefile"),
        "model": row.get("model") or None,
        "size_bytes": number(row.get("size")),
        "celsius": number(row.get("temperature")),
        "power_mode": row.get("powermode") or None,
    }


def disk_health(row: Json) -> Json:
    return disk(row) | {"smart": row.get("overallstatus") or None}


def shared_folder(row: Json) -> Json:
    return {
        "name": row.get("name"),
        "id": row.get("uuid"),
        "path": row.get("reldirpath"),
        "device": row.get("device") or None,
    }


def service(row: Json) -> Json:
    return {key: row.get(key) for key in ("name", "title", "enabled", "running")}
