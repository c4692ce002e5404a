"""The cheap test that spares most texts a closer look."""

from collections.abc import Iterable

import re2


class Hints:
    """RE2 patterns or plain words, all looked for in one pass over a text."""

    def __init__(self, patterns: Iterable[str], *, literal: bool = False) -> None:
        self._patterns = list(dict.fromkeys(patterns))
        self._set = re2.Set.SearchSet()
        for pattern in self._patterns:
            self._set.Add(re2.escape(pattern) if literal else pattern)
        self._set.Compile()

    def found_in(self, text: str) -> list[str]:
        found = self._set.Match(text.encode(errors="replace"))
        return [self._patterns[index] for index in found] if found else []
