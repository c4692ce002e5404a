"""Keeps text from a diff, a path or a model inert wherever a report is shown."""

import json
import re
from collections.abc import Iterator
from itertools import groupby

# Controls other than tab and newline, line separators, surrogates, and the characters that
# Unicode tells a renderer not to draw, which include every bidirectional control.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    r"\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0"
    r"\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# A runner obeys `::` after any indentation, and `##[`, `##vso[` or `##teamcity[` anywhere.
_LINE_COMMAND = re.compile(r"^([^\S\n]*)::", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"##(?=[A-Za-z]*\[)")

# GitHub links these after it has parsed the Markdown, so a backslash cannot stop it. Only a code
# span does: mentions, addresses, math, emoji, and references to issues and commits.
_LINKABLE = re.compile(
    r"[@$]|//|www\.|[^.]\.[^\W\d]\w|\.[^\x00-\x7f]|#\d|gh-\d|:[\w+-]|\b[0-9a-f]{7,40}\b",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"[\\*_\[\]<>&~#]")
_BLOCK_START = re.compile(r"^(\d*)([-+=:.)])(?!\w)")


def plain(text: str) -> str:
    """Text for a log or a terminal. Lines and tabs stay, and what cannot be seen is spelled out."""
    return _LINE_COMMAND.sub(r"\1\\::", inline(text.replace("\r\n", "\n")))


def inline(text: str) -> str:
    """Like `plain`, for text that will not start a line: a leading `::` stays as it is."""
    return _INLINE_COMMAND.sub("# #", _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text))


def line(text: str) -> str:
    """Like `inline`, on one line, so that the text cannot pass for another line of the report."""
    return inline(re.sub(r"[ \t\r\n]+", " ", text)).strip()


def cut(text: str, limit_bytes: int) -> str:
    """At most `limit_bytes` of UTF-8, ending in an ellipsis when something was left out."""
    data = text.encode(errors="backslashreplace")
    if len(data) <= limit_bytes:
        return data.decode()
    return data[: limit_bytes - 3].decode(errors="ignore") + "…" if limit_bytes >= 3 else ""


def markdown(text: str) -> str:
    """One line of Markdown that renders as text and code spans, and as nothing else."""
    spans = []
    for is_code, pieces in groupby(_pieces(line(text)), key=lambda piece: piece[1]):
        joined = "".join(piece for piece, _ in pieces)
        spans.append(code(joined) if is_code else _literal(joined))
    return _BLOCK_START.sub(r"\1\\\2", "".join(spans))


def code(text: str) -> str:
    """A Markdown code span. A backtick in the text goes between spans, where it closes nothing."""
    return "&#96;".join(f"`{part}`" if part else "" for part in line(text).split("`"))


def code_block(text: str, language: str) -> str:
    """A Markdown code block, with a fence that is longer than any in the text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{plain(text)}\n{fence}"


def cell(escaped: str) -> str:
    """Fits the output of `markdown` or `code` into a table, where a pipe ends even a code span."""
    return escaped.replace("|", "\\|")


def to_json(value: object) -> str:
    """JSON that parses to `value` and holds no command or control character for a log to obey."""
    return json.dumps(value, indent=2).replace("##", "#\\u0023") + "\n"


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Splits the text, and marks what its author quoted as code and each word that would link."""
    for piece in re.findall(r"`(?!\s*`)[^`]+`|[^\s`]+|.", text):
        if len(piece) > 2 and piece[0] == "`":
            yield piece[1:-1], True
        elif _LINKABLE.search(piece):
            word = piece.rstrip(".,;:" if "(" in piece else ".,;:)")
            yield word, True
            if word != piece:
                yield piece[len(word) :], False
        else:
            yield piece, False


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text).replace("`", "&#96;").replace("|", "&#124;")
