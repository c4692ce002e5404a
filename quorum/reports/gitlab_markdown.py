"""Keeps text inert in GitLab's Markdown, which acts on more than GitHub's does."""

import re

# Our Markdown has a backtick only around code, and an unescaped `*`, `<`, `&` or `|` only as
# markup of its own. So a word can be told from what stands around it without a parser.
_CODE_OR_WORD = re.compile(r"`[^`]*`|<[^>]*>|&#\d+;|(?P<word>(?:\\.|[^\s\\`*<&|])+)")
_ACTIVE = re.compile(
    r"""
    ^/                          # a quick action, such as /merge
    | !\d | [%~&][^\s.,;:)]     # a merge request, milestone, label or epic
    | \w> | :"                  # a project; an iteration
    | [A-Z][A-Z0-9_]*-\d        # an issue in Jira, which GitLab would comment on
    | \[\[ | \[TOC] | [\[{][+-] # a wiki page, a table of contents, an inline diff
    | [0-9a-fA-F]{41}           # a commit in a SHA-256 repository
    """,
    re.VERBOSE,
)
# GitLab looks for these before it parses a note, and not every version knows where a block ends.
_ACTIVE_IN_A_BLOCK = re.compile("^(?=/|>>>|::)")


def for_gitlab(escaped: str) -> str:
    """Takes Markdown whose foreign text went through `escape`, and puts more of it in code."""
    lines, is_fenced = [], False
    for line in escaped.split("\n"):
        is_fence = line.startswith("```")
        is_fenced ^= is_fence
        # Two spans that touch become one.
        quoted = _CODE_OR_WORD.sub(_quoted, line).replace("``", "")
        lines.append(_ACTIVE_IN_A_BLOCK.sub(" ", line) if is_fence or is_fenced else quoted)
    return "\n".join(lines)


def _quoted(found: re.Match[str]) -> str:
    text = re.sub(r"\\(.)", r"\1", found["word"] or "")
    if not _ACTIVE.search(text):
        return found[0]
    word = text.rstrip(".,;:" if "(" in text else ".,;:)")
    return f"`{word}`{text[len(word) :]}"
