"""Compiles a model's patterns and globs with RE2, whose time is linear in the text."""

import re
from collections.abc import Sequence
from typing import Any

import re2

from quorum.evidence.listing import visible

# Time also grows with the size of the compiled pattern.
_MOST_INSTRUCTIONS = 1500
_GLOB_TOKEN = re.compile(r"\*\*/|\*+|\[[^\[\]/]+\]|.", re.DOTALL)


class PatternError(Exception):
    """A pattern or a glob that cannot be used. The message is for the model."""


def compile_pattern(pattern: str, *, literal: bool = False, spans_lines: bool = False) -> Any:
    """A pattern for UTF-8 text."""
    options = re2.Options()
    options.never_nl = not spans_lines
    options.never_capture = True
    options.log_errors = False
    options.literal = literal
    source = pattern if literal else f"(?m){pattern}"
    try:
        compiled = re2.compile(source.encode(errors="replace"), options)
    except re2.error:
        raise PatternError("it is not valid RE2, which has no look-around") from None
    if compiled.programsize > _MOST_INSTRUCTIONS:
        raise PatternError("it is too complex")
    return compiled


class Paths:
    """Paths as the lines of one text, so that a glob is a single search."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths
        self._lines = "\n".join([*map(visible, paths), ""]).encode(errors="replace")

    def matching(self, glob: str) -> Sequence[str]:
        """As in a `.gitignore` file, with `{a,b}` too. A directory stands for all that is in it."""
        glob = glob.strip().removeprefix("./").rstrip("/")
        if glob in ("", ".") or not self._paths:
            return self._paths
        start = "^" if "/" in glob else "^(?:.*/)?"
        line = f"{start}(?:{_translated(visible(glob).lstrip('/'))})(?:/.*)?\n"
        matched: list[str] = []
        row = done = 0
        # A run of lines at a time, since each match costs a call.
        for run in compile_pattern(f"(?:{line})+", spans_lines=True).finditer(self._lines):
            first = row + self._lines.count(b"\n", done, run.start())
            row, done = first + self._lines.count(b"\n", *run.span()), run.end()
            matched += self._paths[first:row]
        return matched


def _translated(glob: str) -> str:
    pieces = []
    depth = 0
    for token in _GLOB_TOKEN.findall(glob):
        if token == "{" or (token == "}" and depth):
            depth += 1 if token == "{" else -1
            pieces.append("(?:" if token == "{" else ")")
        elif token == "," and depth:
            pieces.append("|")
        else:
            pieces.append(_wildcard(token))
    return "".join(pieces)


def _wildcard(token: str) -> str:
    if token == "**/":
        return "(?:.*/)?"
    if token.startswith("*"):
        return "[^/\n]*" if token == "*" else ".*"
    if token == "?":
        return "[^/\n]"
    # Web frameworks name files `[id].tsx`, so brackets may also mean themselves.
    if re.fullmatch(r"\[(?:\w|[a-z]-z|[A-Z]-Z|0-\d)+\]", token):
        return f"(?:{token}|{re.escape(token)})"
    return re.escape(token)
