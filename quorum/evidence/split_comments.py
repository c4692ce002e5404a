"""Sets the prose that a change adds apart from its code."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from quorum.change.model import FileChange, Hunk, Line
from quorum.evidence.comments import may_hold_prose, without_prose
from quorum.evidence.syntax import Region, survey
from quorum.languages.table import LANGUAGES, language_of

_CONTEXT_LINES = 3


class CodeAndProse(NamedTuple):
    """One changed file, split in two."""

    code: FileChange
    prose: FileChange | None
    blanked: dict[int, str]
    """By line number after the change: what is left of each line that gained prose."""


def split_comments(file: FileChange, head: str | None) -> CodeAndProse:
    """`head` is the whole file after the change, where that is known."""
    language = language_of(file.path)
    blanked: dict[int, str] = {}
    if language is None or file.content != "text" or file.status == "deleted" or not file.hunks:
        return CodeAndProse(file, None, blanked)

    if head is None or file.status == "added":
        hunks = [_hunk_as_code(hunk, language, blanked) for hunk in file.hunks]
    else:
        hunks = list(_file_as_code(file, head, language, blanked))

    prose = [
        tuple(lines)
        for hunk in file.hunks
        for is_prose, lines in groupby(hunk, lambda line: line.kind == "+" and line.new in blanked)
        if is_prose
    ]
    return CodeAndProse(
        replace(file, hunks=tuple(hunks)),
        replace(file, hunks=tuple(prose)) if prose else None,
        blanked,
    )


def is_fragment(hunk: Hunk) -> bool:
    """Whether it starts below the top of its file, and so perhaps inside a string."""
    return max(hunk[0].old, hunk[0].new) > 1


def _hunk_as_code(hunk: Hunk, language: str, blanked: dict[int, str]) -> Hunk:
    before, after = (_text(line.text for line in hunk if line.kind != absent) for absent in "+-")
    fragment = is_fragment(hunk)
    added = "\n".join(line.text for line in hunk if line.kind == "+")
    if not may_hold_prose(added if fragment else before + after, language, fragment=fragment):
        return hunk
    new_code = without_prose(after, language, fragment=fragment)
    if new_code is None:
        return hunk
    # The old side tells whether an unchanged line was code. A fragment's prose never spans lines.
    needs_old = not fragment and any(line.kind == " " for line in hunk)
    old_code = without_prose(before, language) if needs_old else []
    return hunk if old_code is None else _as_code(hunk, old_code, new_code, blanked)


def _file_as_code(
    file: FileChange, head: str, language: str, blanked: dict[int, str]
) -> Iterable[Hunk]:
    texts = head.removesuffix("\n").split("\n") if head else []
    before, after = (_side(file, texts, absent) for absent in "+-")
    new_text = _text(after)
    if not any(
        may_hold_prose(text, language, fragment=False) for text in (new_text, _text(before))
    ):
        return file.hunks
    new_code = without_prose(new_text, language)
    if new_code is None:
        return file.hunks
    has_unchanged = len(after) > sum(line.kind == "+" for line in file.lines())
    if has_unchanged and not _unchanged_code_is_same(file, before, new_text, new_code, language):
        old_code = without_prose(_text(before), language)
        if old_code is None:
            return file.hunks
        whole = _as_code(_whole_file(file, texts), old_code, new_code, blanked)
        return _cut_into_hunks(whole, file)
    return [
        _as_code(hunk, [], new_code[hunk[0].new - 1 : hunk[-1].new], blanked) for hunk in file.hunks
    ]


def _unchanged_code_is_same(
    file: FileChange, before: list[str], new_text: str, new_code: list[str], language: str
) -> bool:
    """Whether it is sure that the unchanged lines hold the same code on both sides.

    The old side is parsed without the bodies of the functions that the change leaves alone. If
    each of those is still a function there, its body must read as it does on the new side.
    """
    without_bodies, expected, headers = list(before), list(new_code), set()
    for header, (first, last), shift in _untouched_functions(file, new_text, language):
        expected[first - 1 : last] = blank = [""] * (last - first + 1)
        without_bodies[first - 1 + shift : last + shift] = blank
        headers.add(header + shift)
    text = _text(without_bodies)
    if headers and not headers <= {region.named_at for region in _functions(text, language)}:
        return False
    old_code = without_prose(text, language)
    return bool(old_code and _unchanged(file, old_code, "-") == _unchanged(file, expected, "+"))


def _untouched_functions(
    file: FileChange, after: str, language: str
) -> Iterator[tuple[int, tuple[int, int], int]]:
    """The line that names each, its body, and how many lines further down it stood."""
    changed = list(file.changed_lines())
    numbers = [line.new for line in changed]
    done = 0
    for function in _functions(after, language):
        at = bisect_left(numbers, function.first)
        is_touched = at < len(numbers) and numbers[at] <= function.last
        if function.body and not is_touched and function.first > done:
            shift = 0
            if above := changed[at - 1] if at else None:
                shift = above.old - above.new + (1 if above.kind == "-" else -1)
            yield function.named_at, function.body, shift
            done = function.body[1]


def _functions(text: str, language: str) -> list[Region]:
    """In order. Empty unless the grammar is sure of the whole text."""
    found = None if LANGUAGES[language].misreads_comments else survey(text, language)
    regions = found.regions if found and found.is_clean else ()
    return [region for region in regions if region.kind == "function"]


def _text(lines: Iterable[str]) -> str:
    return "\n".join([*lines, ""])


def _side(file: FileChange, texts: Sequence[str], absent: str) -> list[str]:
    """The file's lines before or after the change. `texts` fills in between the hunks."""
    side: list[str] = []
    done = 0
    for hunk in file.hunks:
        side += texts[done : hunk[0].new - 1]
        side += [line.text for line in hunk if line.kind != absent]
        done = hunk[-1].new - (hunk[-1].kind == "-")
    return [*side, *texts[done:]]


def _unchanged(file: FileChange, side: Sequence[str], kind: str) -> list[str]:
    """One side of the file, without its changed lines, which are of this `kind`."""
    numbers = [0, *(line.number for line in file.lines() if line.kind == kind), len(side) + 1]
    return list(chain.from_iterable(side[above : below - 1] for above, below in pairwise(numbers)))


def _whole_file(file: FileChange, texts: Sequence[str]) -> Iterator[Line]:
    """The change as one hunk, with the whole file for context."""
    old = new = 1
    for line in file.lines():
        for number in range(new, line.new):
            yield Line(" ", old + number - new, number, texts[number - 1])
        yield line
        old, new = line.old + (line.kind != "+"), line.new + (line.kind != "-")
    for number in range(new, len(texts) + 1):
        yield Line(" ", old + number - new, number, texts[number - 1])


def _as_code(
    hunk: Iterable[Line], old_code: list[str], new_code: list[str], blanked: dict[int, str]
) -> Hunk:
    """`hunk` as a change to code alone. Adds the lines that lost something to `blanked`."""
    olds, news = iter(old_code), iter(new_code)
    lines = []
    for line in hunk:
        was = next(olds, None) if line.kind != "+" else None
        now = next(news) if line.kind != "-" else line.text
        if line.kind == "+" and now != line.text:
            blanked[line.new] = now
            lines.append(line._replace(text=now))
        elif line.kind == " " and was is not None and was.split() != now.split():
            if now != line.text:
                blanked[line.new] = now
            lines += _as_edited(line, was, now)
        else:
            lines.append(line)
    return tuple(lines)


def _as_edited(line: Line, was: str, now: str) -> Iterator[Line]:
    """Shows as edited an unchanged line that has moved into a comment, or out of one."""
    if was.strip():
        yield Line("-", line.old, line.new, line.text)
    if now.strip():
        yield Line("+", line.old + bool(was.strip()), line.new, now)


def _cut_into_hunks(whole: Sequence[Line], file: FileChange) -> Iterator[Hunk]:
    """The file's own hunks, and the lines that `_as_edited` added, with their context."""
    own = {line[:3] for line in file.lines()}
    kept = set()
    for row, line in enumerate(whole):
        if line[:3] in own:
            kept.add(row)
        elif line.kind != " ":
            kept.update(range(row - _CONTEXT_LINES, row + _CONTEXT_LINES + 1))
    for is_kept, rows in groupby(range(len(whole)), kept.__contains__):
        if is_kept:
            yield tuple(whole[row] for row in rows)
