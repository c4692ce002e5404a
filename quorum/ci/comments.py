"""Finds the `/quorum` commands in a comment's Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

_MENTION = re.compile(r"(?<![\w/.-])/quorum\s", re.IGNORECASE)
_COMMAND = re.compile(r"/quorum[ \t]+(\S+)[ \t]*(\S*)[ \t]*(.*)", re.IGNORECASE)
_FINDING = re.compile("([0-9a-f]{16})(?::([0-9]{1,9}))?")
# A path with spaces goes in backticks. Of a range, the first line stands for the place.
_LINE = r":([1-9][0-9]{0,8})(?:-[0-9]+)?"
_PLACE = re.compile(rf"`([^`]+){_LINE}`|(?<![^\s(,])([^\s`(,][^\s`,]*){_LINE}(?![^\s),.;])")
_NEAR_PLACE = re.compile(r"#L[0-9]|\S:L?[0-9]")
# These elements can quote the paragraphs that follow them, so no later command counts.
_ENCLOSING_HTML = re.compile(r"<(?:pre|code|blockquote|details|del|q|s)\b", re.IGNORECASE)
_LONGEST_PLACES = 2000


@dataclass(frozen=True, slots=True)
class Command:
    """One line of the form `/quorum <verb> <target> <rest>`."""

    verb: str
    target: str
    rest: str

    @property
    def finding(self) -> tuple[str, int | None] | None:
        """The id that the target names, and the line that tells apart findings under one id."""
        found = _FINDING.fullmatch(self.target)
        return (found[1], int(found[2]) if found[2] else None) if found else None

    @property
    def places(self) -> tuple[tuple[str, int], ...]:
        """Each `<path>:<line>` in the rest, once. Other words are dropped."""
        found = _PLACE.finditer(self.rest[:_LONGEST_PLACES])
        places = ((m[1] or m[3], int(m[2] or m[4])) for m in found)
        return tuple(dict.fromkeys(places))

    def is_mistyped(self, body: str) -> bool:
        """Whether the comment `body` may mean a place that `places` lacks."""
        if self.places:
            unread = _PLACE.sub(" ", self.rest[:_LONGEST_PLACES]) + self.rest[_LONGEST_PLACES:]
            return _NEAR_PLACE.search(unread) is not None
        later_lines = body.lower().rpartition(self.target)[2].splitlines()[1:]
        words = [self.rest, *(line for line in later_lines if not mentions_a_command(line))]
        return any(re.search(r"\w", each) for each in words)


def mentions_a_command(body: str) -> bool:
    return _MENTION.search(body) is not None


def commands_in(body: str) -> Iterator[Command]:
    for line in _own_words(body):
        if found := _COMMAND.fullmatch(line):
            yield Command(found[1].lower(), found[2].strip("`").lower(), found[3].strip())


def _own_words(body: str) -> Iterator[str]:
    """The lines of the comment's paragraphs, outside quotes, lists, code blocks and HTML."""
    from markdown_it import MarkdownIt

    for block, inside in pairwise(MarkdownIt("commonmark").parse(body)):
        if block.type == "html_block" and _ENCLOSING_HTML.search(block.content):
            return
        if block.type != "paragraph_open" or block.level:
            continue
        line = ""
        for piece in inside.children or ():
            if piece.type == "html_inline" and _ENCLOSING_HTML.search(piece.content):
                return
            if piece.type in ("softbreak", "hardbreak"):
                yield line
                line = ""
            elif piece.type == "code_inline":
                line += f"`{piece.content}`"
            elif piece.tag in ("em", "strong"):
                line += piece.markup  # `pkg/__init__.py` is a path, however it is rendered.
            else:
                line += piece.content
        yield line
