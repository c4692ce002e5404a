"""A `Store` that lasts as long as its process."""

from collections import OrderedDict
from sys import getsizeof

MAX_BYTES = 32 * 1024 * 1024


class MemoryStore:
    """A store in memory, from which the entries unused for longest are removed first."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._entries: OrderedDict[str, str] = OrderedDict()
        self._room = max_bytes

    def get(self, key: str) -> str | None:
        if key in self._entries:
            self._entries.move_to_end(key)
        return self._entries.get(key)

    def put(self, key: str, value: str, *, priority: float) -> None:
        if key in self._entries:
            self._room += _size(key, self._entries.pop(key))
        self._entries[key] = value
        self._room -= _size(key, value)
        while self._room < 0:
            self._room += _size(*self._entries.popitem(last=False))


def _size(key: str, value: str) -> int:
    return getsizeof(key) + getsizeof(value)
