"""One quotable line for each tool's result."""

from .pages import Json
from .units import duration_text, size_text

_JETSTREAM_OFF = "JetStream is not enabled on {server}."


def server_status(result: Json) -> str:
    health = "healthy" if result["healthy"] else "unhealthy"
    if reason := result.get("health_error"):
        health += f" ({reason})"
    return (
        f"{result['server']} (NATS {result['version']}) is {health}: "
        f"up {duration_text(result.get('uptime_seconds', 0))}, "
        f"{_count(result['connections'], 'connection')}, "
        f"{size_text(result['memory_bytes'])} of memory, "
        f"{_count(result['since_start']['slow_consumers'], 'slow consumer')} since it started."
    )


def connections(result: Json) -> str:
    state = "" if result["state"] == "all" else f"{result['state']} "
    return f"Listed {_share(result, f'{state}connection')}."


def subscriptions(result: Json) -> str:
    matching = f" matching {result['subject']}" if "subject" in result else ""
    return f"Listed {_share(result, 'subscription')}{matching} on {result['server']}."


def jetstream_streams(result: Json) -> str:
    if not result["jetstream_enabled"]:
        return _JETSTREAM_OFF.format_map(result)
    held = f"{_count(result['total_messages'], 'message')} ({size_text(result['total_bytes'])})"
    return f"Listed {_share(result, 'stream')} on {result['server']}, holding {held} in all."


def jetstream_consumers(result: Json) -> str:
    if not result["jetstream_enabled"]:
        return _JETSTREAM_OFF.format_map(result)
    line = f"Listed {_share(result, 'consumer')} on {result['server']}"
    if (first := next(iter(result["consumers"]), None)) and first["backlog"]:
        line += f"; {first['stream']}/{first['name']} has a backlog of {first['backlog']:,}"
    if result["unknown_backlogs"]:
        line += f"; the backlog of {result['unknown_backlogs']:,} is not known here"
    return f"{line}."


def cluster_status(result: Json) -> str:
    server, jetstream = result["server"], result["jetstream"]
    line = f"{server} is not in a cluster."
    if result["clustered"]:
        line = f"{server} is connected to {_count(result['peers']['total'], 'peer')}."
    if jetstream.get("quorum") == "lost":
        return f"{line} Quorum is lost. {jetstream['problem']}"
    if jetstream.get("quorum") == "ok":
        return f"{line} JetStream has quorum, led by {jetstream['leader']}."
    return line


def _share(result: Json, noun: str) -> str:
    return f"{result['returned']} of {_count(result['total'], noun)}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
