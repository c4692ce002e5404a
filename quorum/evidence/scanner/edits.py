"""Tells the changed lines that alter code from those that alter only its layout or comments."""

from collections.abc import Sequence
from typing import Literal

from quorum.change.model import FileChange, Hunk, Line
from quorum.evidence.comments import may_hold_prose, without_prose
from quorum.evidence.split_comments import is_fragment
from quorum.languages.table import language_of

Side = Literal["+", "-"]


def cosmetic_lines(file: FileChange, side: Side, text: str | None) -> set[Line]:
    """The changed lines of `side` that hold no code, or code that their hunk's other side has.

    `text` is the whole file on that side, where it is known.
    """
    code = _code_by_line(file, side, text)
    found = set()
    for hunk in file.hunks:
        opposite = {squeezed(code.get(ln, ln.text)) for ln in hunk if ln.kind not in (side, " ")}
        for line in hunk:
            if line.kind == side:
                own = squeezed(code.get(line, line.text))
                if own in opposite or (not own and line.text.strip()):
                    found.add(line)
    return found


def squeezed(text: str) -> str:
    """`text` without what a formatter may change."""
    return "".join(text.split()).replace("'", '"').rstrip(",;")


def number_on(side: Side, line: Line) -> int:
    return line.new if side == "+" else line.old


def _code_by_line(file: FileChange, side: Side, text: str | None) -> dict[Line, str]:
    """Changed lines without their comments. A line that is left out is all code."""
    language = language_of(file.path)
    changed = "\n".join(line.text for line in file.changed_lines())
    if language is None or not may_hold_prose(changed, language, fragment=True):
        return {}
    if text is None:
        return {ln: code for hunk in file.hunks for ln, code in _in_hunk(hunk, language).items()}
    other: Side = "-" if side == "+" else "+"
    code: dict[Line, str] = {}
    wholes = {side: text}
    if file.before:  # The hunks of a file that is reviewed whole do not lead to its other version.
        wholes[other] = _other_side(file, side, text)
    for kind, whole in wholes.items():
        lines = [line for line in file.changed_lines() if line.kind == kind]
        texts = without_prose(whole, language) if lines else []
        if texts is None:
            return {}
        code |= {line: texts[number_on(kind, line) - 1] for line in lines}
    return code


def _in_hunk(hunk: Hunk, language: str) -> dict[Line, str]:
    code: dict[Line, str] = {}
    for absent in "+-":
        lines = [line for line in hunk if line.kind != absent]
        code |= _code_of(lines, language, fragment=is_fragment(hunk))
    # A hunk often cuts through a block, where a single line may still parse.
    for line in hunk:
        if line.kind != " " and line not in code:
            code |= _code_of([line], language, fragment=True)
    return code


def _code_of(lines: Sequence[Line], language: str, *, fragment: bool) -> dict[Line, str]:
    text = "\n".join(line.text for line in lines)
    if not may_hold_prose(text, language, fragment=True):
        return {}
    texts = without_prose(text, language, fragment=fragment)
    return dict(zip(lines, texts, strict=True)) if texts else {}


def _other_side(file: FileChange, side: Side, text: str) -> str:
    texts = text.split("\n")
    for hunk in reversed(file.hunks):
        start = number_on(side, hunk[0]) - 1
        length = sum(line.kind in (side, " ") for line in hunk)
        texts[start : start + length] = [line.text for line in hunk if line.kind != side]
    return "\n".join(texts)
