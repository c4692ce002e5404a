"""An answer cache that travels as text, compressed and signed, in a check run or a note."""

import bisect
import json
import re
import time
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from pydantic import TypeAdapter

from quorum.providers.signing import Signer, pack, unpack
from quorum.review.history.model import History, LegacyFile

_FORMAT = "quorum-answers-1"
_LEGACY_FORMAT = "quorum-state-1"
"""Version 1.0.0 kept its findings among the answers, as entries of infinite priority."""

_TEXT = re.compile(rf"<!-- ({_FORMAT}|{_LEGACY_FORMAT}) ([0-9a-f]{{64}}) ([A-Za-z0-9+/=]+) -->")


class _StoredAnswer(NamedTuple):
    value: str
    priority: float | None
    """None marks findings of version 1.0.0."""
    written: int
    used: int
    """When the last run that needed it began. Both are in milliseconds."""


class CarriedAnswers:
    """A `Store` that starts from what earlier runs of `repository` wrote with `to_text`."""

    def __init__(self, signer: Signer, repository: str, inherited: Iterable[str] = ()) -> None:
        self._signer = signer
        self._repository = repository.lower()
        self._entries: dict[str, _StoredAnswer] = {}
        for text in inherited:
            self._merge(self._read(text) or {})
        # Runners' clocks differ, and what this run writes must still be the newer.
        self._now = max([_milliseconds(), *(each.used + 1 for each in self._entries.values())])

    def get(self, key: str) -> str | None:
        if entry := self._entries.get(key):
            self._entries[key] = entry._replace(used=self._now)
        return entry.value if entry else None

    def put(self, key: str, value: str, *, priority: float) -> None:
        self._entries[key] = _StoredAnswer(value, priority, self._now, self._now)

    def to_text(self, limit_bytes: int) -> str:
        """Keeps what fits: first what this run used, and of that the costliest."""
        room = limit_bytes - len(self._wrap(""))
        ranked = sorted(self._entries.copy().items(), key=lambda item: _rank(item[1]), reverse=True)
        members = [json.dumps(dict([item]), separators=(",", ":"))[1:-1] for item in ranked]
        # One entry that is too large on its own must not shut out all that rank below it.
        members = [each for each in members if len(each) < room or _fits([each], room)]
        count = bisect.bisect(
            range(len(members)), False, key=lambda n: not _fits(members[: n + 1], room)
        )
        return self._wrap(_packed(members[:count])) if count else ""

    def legacy_history(self, text: str, head: str) -> History | None:
        """The findings in a text that version 1.0.0 wrote for `head`. None for any other text."""
        entries = self._read(text) if is_legacy(text) else None
        if entries is None:
            return None
        findings = ((key, entry.value) for key, entry in entries.items() if entry.priority is None)
        return History(legacy=tuple(LegacyFile(key=k, findings=v, head=head) for k, v in findings))

    def _wrap(self, packed: str) -> str:
        return f"<!-- {_FORMAT} {self._signer.sign(self._signed(_FORMAT, packed))} {packed} -->"

    def _signed(self, format_name: str, packed: str) -> bytes:
        return f"{format_name} {self._repository}\n{packed}".encode()

    def _read(self, text: str) -> dict[str, _StoredAnswer] | None:
        """The signature is checked before anything is decoded."""
        found = _TEXT.search(text)
        if not found or not self._signer.verify(self._signed(found[1], found[3]), found[2]):
            return None
        try:
            return _entries().validate_python(json.loads(unpack(found[3]) or b""))
        except (ValueError, RecursionError):
            return None

    def _merge(self, entries: dict[str, _StoredAnswer]) -> None:
        for key, entry in entries.items():
            if entry.priority is not None:
                known = self._entries.get(key, entry)
                newer = entry if entry.written > known.written else known
                self._entries[key] = newer._replace(used=max(entry.used, known.used))


def is_legacy(text: str) -> bool:
    """Whether it has the format of version 1.0.0. Its signature is not checked."""
    found = _TEXT.search(text)
    return found is not None and found[1] == _LEGACY_FORMAT


@cache
def _entries() -> TypeAdapter[dict[str, _StoredAnswer]]:
    return TypeAdapter(dict[str, _StoredAnswer])


def _rank(entry: _StoredAnswer) -> tuple[int, float]:
    return entry.used, entry.priority or 0


def _fits(members: list[str], room: int) -> bool:
    return 0 < len(_packed(members)) <= room


def _packed(members: list[str]) -> str:
    return pack(f"{{{','.join(members)}}}".encode())


def _milliseconds() -> int:
    return time.time_ns() // 10**6
