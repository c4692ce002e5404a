"""Parses texts in a process of its own, and says where their prose and definitions are.

The grammars are C code that cannot be interrupted. Some input makes them take quadratic time, and
some makes them abort: 300 nested YAML lists do. A text that ends this process is never parsed by
the review. `worker_loop.py` runs this file, which imports nothing of Quorum.
"""

import re
from collections.abc import Container, Iterator
from typing import Any

from ast_grep_py import Rule, SgNode, SgRoot

_MAX_DEPTH = 400
_SMALL_NODE_CHARS = 1000
_IMPORT_CHARS = 4000
_BLOCKS = ("block", "statement_block", "compound_statement", "body_statement", "constructor_body")

_DOCSTRING: Rule = {"kind": "expression_statement", "regex": r"""^[rRuU]?["']"""}
_EMPTY: Rule = {"regex": "^$"}


def answer(text: str, language: str, row: dict[str, Any]) -> tuple[Any, ...] | None:
    """The fields of a `syntax.Survey`."""
    root = SgRoot(text, language).root()
    if _is_deep(root):
        return None
    comments = row["comments"].split()
    definitions = dict.fromkeys(row["classes"].split(), "class")
    definitions |= dict.fromkeys(row["functions"].split(), "function")
    rules: list[Rule] = [{"kind": kind} for kind in (*comments, *definitions, "ERROR")]
    rules += [_DOCSTRING, _EMPTY] if row["docstrings"] else [_EMPTY]

    is_clean, prose = True, []
    regions: list[tuple[Any, ...]] = []
    # One search for everything, since each walk of the tree costs a tenth of the parse.
    for node in root.find_all(any=rules):
        kind = node.kind()
        # A grammar recovers from an error by skipping text or by making up an empty token.
        if not node.is_named() or kind in ("ERROR", "name") or "identifier" in kind:
            is_clean = False
        elif kind in definitions:
            lines = _definition(node, row["decorators"].split())
            body = _body(node, text) if definitions[kind] == "function" else None
            regions.append((definitions[kind], *lines, body))
        elif kind in comments or (kind == _DOCSTRING["kind"] and _is_only_text(node)):
            place = node.range()
            prose.append((place.start.index, place.end.index, place.start.line))
    if definitions:
        regions += _statements(root, definitions, row["imports"])
    return is_clean, prose, regions


def _is_deep(root: SgNode) -> bool:
    level = [root]
    for _ in range(_MAX_DEPTH):
        large = (node for node in level if len(node.text()) > _SMALL_NODE_CHARS)
        if not (level := [child for node in large for child in node.named_children()]):
            return False
    return True


def _is_only_text(statement: SgNode) -> bool:
    parts = statement.named_children()
    is_string = len(parts) == 1 and parts[0].kind() in ("string", "concatenated_string")
    return is_string and parts[0].find(kind="interpolation") is None


def _definition(node: SgNode, decorators: Container[str]) -> tuple[int, int, int]:
    """The lines of a `syntax.Region`."""
    top = node
    while decorators and (above := top.prev()) and above.kind() in decorators:
        top = above
    return _lines(top)[0], _lines(node.field("name") or node)[0], _lines(node)[1]


def _body(function: SgNode, text: str) -> tuple[int, int] | None:
    """The first and last line of its statements, if nothing else stands on those lines."""
    body = function.field("body")
    if not (body and body.kind() in _BLOCKS and (statements := body.named_children())):
        return None
    start, end = statements[0].range().start, statements[-1].range().end
    starts_line = not text[start.index - start.column : start.index].strip()
    ends_line = not end.column or text.startswith("\n", end.index)
    return (start.line + 1, _lines(statements[-1])[1]) if starts_line and ends_line else None


def _statements(
    root: SgNode, definitions: Container[str], imports: str
) -> Iterator[tuple[str, int, int, int]]:
    for node in root.named_children():
        first, last = _lines(node)
        text = node.text()
        if len(text) < _IMPORT_CHARS and re.match(imports, text):
            yield "import", first, first, last
        elif last > first and node.kind() not in definitions and "comment" not in node.kind():
            yield "statement", first, first, last


def _lines(node: SgNode) -> tuple[int, int]:
    place = node.range()
    return place.start.line + 1, place.end.line + (place.end.column > 0)
