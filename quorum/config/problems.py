"""Collects what one step of loading finds wrong, so that it is all reported at once."""

from collections.abc import Iterable

from quorum.errors import ConfigError

MAX_PROBLEMS = 50


class Problems:
    """The mistakes and warnings of one step, as lines of the form `where: what`.

    None may repeat a value, since any value can be a key.
    """

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._lines: list[str] = []
        self.warnings: list[str] = []

    def add(self, where: str, what: str) -> None:
        line = f"{self._prefix}{where}: {what}"
        if line in self._lines:
            return
        if len(self._lines) == MAX_PROBLEMS:
            raise ConfigError(*self._lines, "There are more problems: fix these first.")
        self._lines.append(line)

    def warn(self, where: str, what: str) -> None:
        self.warnings.append(f"{where}: {what}")

    def error(self) -> ConfigError:
        return ConfigError(*self._lines)

    def raise_any(self) -> None:
        if self._lines:
            raise self.error()


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A remark to append that names the closest choice, or nothing when none is close."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word[:100].lower(), by_lower_case, n=1, cutoff=0.65)
    return f' (did you mean "{by_lower_case[close[0]]}"?)' if close else ""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    names = list(known)
    hint = did_you_mean(name, names) or f": the {kind}s are {', '.join(names) or 'none'}"
    return f'unknown {kind} "{name}"{hint}'


def not_one_of(word: str, choices: Iterable[str]) -> str:
    names = list(choices)
    return f"must be one of {', '.join(names)}{did_you_mean(word, names)}"
