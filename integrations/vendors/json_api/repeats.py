"""Noticing ids that come twice in a listing, in 16 bytes an item."""

from array import array

from integrations.sdk import Record

# Compared one part at a time, because a set of a million hashes takes several times the memory.
_PARTS = 64


class Repeats:
    def __init__(self) -> None:
        self._parts = [(array("q"), array("q")) for _ in range(_PARTS)]

    def add(self, id: str, record: Record | None) -> None:
        key = hash(id)
        keys, contents = self._parts[key % _PARTS]
        keys.append(key)
        if record is None:
            contents.append(0)
        else:
            data = None if record.data is None else repr(record.data)
            contents.append(hash((record.title, record.text, record.url, record.updated_at, data)))

    def __contains__(self, id: str) -> bool:
        return hash(id) in self._parts[hash(id) % _PARTS][0]

    def count(self) -> tuple[int, int]:
        """How many items repeated an id, and how many of those had other content."""
        repeated = differing = 0
        for keys, contents in self._parts:
            distinct = len(set(keys))
            if distinct < len(keys):
                repeated += len(keys) - distinct
                differing += len(set(zip(keys, contents, strict=True))) - distinct
        return repeated, differing
