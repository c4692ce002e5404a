"""Tells whether an edit has broken the syntax of a file. Nothing is run."""

import json
import tomllib
import warnings
from collections.abc import Callable, Sequence
from xml.parsers import expat

from quorum.evidence.comments import without_prose
from quorum.evidence.syntax import parse, survey
from quorum.languages.table import LANGUAGES, language_of

_PATCHED = "<patched>"
_STRICT_PARSERS: dict[str | None, Callable[[str], object]] = {
    "json": json.loads,
    "toml": tomllib.loads,
    "xml": lambda text: expat.ParserCreate().Parse(text, True),
    # The grammar takes any indentation.
    "python": lambda text: compile(text, _PATCHED, "exec", dont_inherit=True),
}
warnings.filterwarnings("ignore", module=_PATCHED)


def still_parses(path: str, before: str, after: str) -> bool:
    """No parser that took the file refuses it now, and its grammar finds no more errors.

    A file for which there is neither passes. One that is too much for its grammar does not.
    """
    before, after = (text.removeprefix("\ufeff").replace("\r\n", "\n") for text in (before, after))
    language = language_of(path)
    if language and LANGUAGES[language].has_grammar:
        old, new = _errors(before, language), _errors(after, language)
        if old is None or new is None or new > old:
            return False
    strict = _STRICT_PARSERS.get("json" if path.lower().endswith((".json", ".ipynb")) else language)
    return not strict or _takes(strict, after) or not _takes(strict, before)


def has_same_code(path: str, one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether two versions of a file differ only in comments and blank lines."""
    return _code(path, one) == _code(path, other)


def _code(path: str, lines: Sequence[str]) -> list[str]:
    text, language = "\n".join([*lines, ""]).replace("\ufeff", ""), language_of(path)
    # First, since a backslash joins its line to the next only if no comment stands in its way.
    text = text.replace("\\\n", " ")
    code = without_prose(text, language) if language else None
    return [line.rstrip() for line in code or text.split("\n") if line.strip()]


def _errors(text: str, language: str) -> int | None:
    """Grammars stumble over valid code too, such as C's macros, so only an increase tells."""
    found = survey(text, language)
    if found and found.is_clean:
        return 0
    root = parse(text, language)
    return len(root.find_all(any=[{"kind": "ERROR"}, {"regex": "^$"}])) if root else None


def _takes(parser: Callable[[str], object], text: str) -> bool:
    try:
        parser(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError, expat.ExpatError):
        return False
    return True
