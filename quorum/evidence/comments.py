"""Takes the comments and docstrings out of source, line for line."""

import re
from collections.abc import Iterable, Sequence

from quorum.evidence.syntax import Extent, lexed_prose, parsed_prose
from quorum.languages.table import LANGUAGES

_SHEBANG = r"\A\ufeff?(?:#!.*\n)+"
# Each of these ends a line, or a file, for some compiler but not for the grammars.
_OTHER_LINE_END = "[\r\x00\x1a\x85\u2028\u2029]"
# If a fragment is really the inside of a string or a comment, these could leave it or run code.
_WAY_OUT = r"""["`{$<\n]|\*/|(?<!\w)'|'(?!\w)"""


def may_hold_prose(text: str, language: str, *, fragment: bool) -> bool:
    """A cheap test that saves a parse. A fragment's docstrings are never taken out."""
    row = LANGUAGES[language]
    has_docstring = row.docstrings and not fragment and ('"' in text or "'" in text)
    return has_docstring or bool(re.search(row.marker, text, re.MULTILINE))


def without_prose(text: str, language: str, *, fragment: bool = False) -> list[str] | None:
    """The lines of `text` with only code left, or None when its comments cannot be told.

    A `fragment` starts somewhere in its file, so only comments that are harmless wherever that
    may be are taken out.
    """
    extents = _prose(text, language, fragment=fragment)
    if extents is None:
        return None
    row = LANGUAGES[language]
    hazards = _OTHER_LINE_END, row.hazard, _WAY_OUT if fragment else ""
    hazard = re.compile("|".join(filter(None, hazards)))
    stretches = (re.search(each, text, re.MULTILINE) for each in (_SHEBANG, *row.code_comments))
    code = [range(*stretch.span()) for stretch in stretches if stretch]
    prose = (
        (start, end, line)
        for start, end, line in extents
        if not (code and any(start in stretch for stretch in code))
        and not hazard.search(text[start:end].removesuffix("\n"))
    )
    return blanked(text, prose, keep=re.compile(row.directive) if row.directive else None)


def _prose(text: str, language: str, *, fragment: bool) -> Sequence[Extent] | None:
    if fragment:
        # A lexer takes any text for code, even the inside of a string.
        return parsed_prose(text, language)
    parsed = None if LANGUAGES[language].misreads_comments else parsed_prose(text, language)
    return lexed_prose(text, language) if parsed is None else parsed


def blanked(text: str, extents: Iterable[Extent], keep: re.Pattern[str] | None = None) -> list[str]:
    """The lines of `text` without `extents`, apart from the lines of those that match `keep`."""
    pieces = []
    touched: set[int] = set()
    done = 0
    for start, end, line in extents:
        if start < done:
            continue
        rows = text[start:end].split("\n")
        for at, row in enumerate(rows):
            if row and not (keep and keep.search(row)):
                rows[at] = " "  # keeps apart the tokens that a comment stood between
                touched.add(line + at)
        pieces += [text[done:start], "\n".join(rows)]
        done = end
    lines = "".join([*pieces, text[done:]]).split("\n")
    for index in touched:
        lines[index] = lines[index].rstrip(" \t")
    return lines
