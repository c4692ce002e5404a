"""Decides which removed guards leave surviving code unprotected."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from quorum.change.model import FileChange
from quorum.evidence.model import Lead, Span
from quorum.evidence.scanner import nodes
from quorum.evidence.scanner.fragments import Fragment
from quorum.evidence.scanner.matching import RuleMatch

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_VALIDATION, _REFUSAL = "validation-removed", "refusal-removed"
_DEFINITION = r"\s*+(?:async |export )*(?:def|function|func|fn|public|private|protected|static) "
_SETTINGS = ("string", "regex", "keyword_argument")  # the arguments that go with their call
_NEIGHBOURS = 6
_REACH_LINES = 60
_MOST_LINES_COMPARED = 2000
_MOST_GUARDS_COMPARED = 50
# A framework calls these before a handler, so deleting one whole removes its checks.
_HOOK = (
    r"(?i)\b(?:dispatch|prepare|initial|setup|get_(?:queryset|object|permissions)|test_func"
    r"|(?:has|check)_\w*permissions?|before_?\w*|process_(?:request|view)|pre_?handle|do_?filter"
    r"|can_?activate|clean(?:_\w+)?|on_?authoriz\w+)\s*\("
)


class Guard(NamedTuple):
    """A guard on changed lines of either side."""

    lead: Lead
    file: FileChange
    hunk: tuple[str, int | None]
    function: str
    key: tuple[str, ...]
    """Its words. Guards with the same key make the same check."""
    is_test: bool
    guards_kept_code: bool


def guard_of(hit: RuleMatch, node: "SgNode", fragment: Fragment) -> Guard:
    rows = [fragment.rows[index] for index in hit.rows]
    numbers = [row.number for row in rows]
    span = Span(fragment.file.path, min(numbers), max(numbers), removed=True)
    covers_kept_code = {
        "decorator": _decorates_kept_code,
        "wrapper": _wraps_kept_code,
        "note": _explains_removed_code,
    }.get(hit.rule.guard or "", _precedes_kept_code)
    stays = _only_its_error_changed(node, fragment, hit.rows[0])
    return Guard(
        lead=hit.rule.flaw.lead(span, hit.name),
        file=fragment.file,
        hunk=(fragment.file.path, rows[0].hunk),
        function=nodes.function_name(node),
        key=_key(node),
        is_test=node.field("condition") is not None,
        guards_kept_code=not stays and covers_kept_code(node, fragment, hit.rows[0]),
    )


def _key(node: "SgNode") -> tuple[str, ...]:
    """A link in a chain of calls is known by its own part, and a class by its characters."""
    text = (node.field("condition") or node).text()
    if (arguments := nodes.argument_list(node)) and ")." in (callee := nodes.callee_of(node)):
        text = callee.rpartition(".")[2] + arguments.text()
    listed = "".join(re.findall(r"""[/"']\(?\[(?!\^)([^]]{1,40})]""", text[:1000]))
    return (*_words(text[:1000]), *sorted(set(listed) & set("<>&\"'`$;|")))


def lost(removed: Sequence[Guard], added: Sequence[Guard]) -> Iterator[Lead]:
    """The removed guards that neither moved nor were replaced in their own hunk."""
    old_keys = {guard.key for guard in removed}
    new_by_hunk: dict[tuple[str, int | None], list[Guard]] = defaultdict(list)
    for guard in added:
        if guard.key not in old_keys:
            new_by_hunk[guard.hunk].append(guard)
    moves = _Moves(added)
    reported: set[tuple[str, int]] = set()
    for guard in removed:
        rivals = new_by_hunk[guard.hunk][:_MOST_GUARDS_COMPARED]
        if not guard.guards_kept_code or any(_replaces(new, guard) for new in rivals):
            continue
        span = guard.lead.span
        lines = {(span.path, number) for number in range(span.start, span.end + 1)}
        if reported.isdisjoint(lines) and not moves.include(guard):
            reported |= lines
            yield guard.lead


def _replaces(new: Guard, old: Guard) -> bool:
    """A guard stands in for its own kind or a vaguer one, unless it is the old one cut down.

    Nor does one test stand in for a call to a validator, which may have made many.
    """
    kind = new.lead.rule
    covered = (kind,) if kind == _REFUSAL else (kind, _VALIDATION, _REFUSAL)
    is_cut_down = old.lead.rule != _REFUSAL and set(new.key) < set(old.key)
    is_inlined = new.is_test and not old.is_test and old.lead.rule == _VALIDATION
    return old.lead.rule in covered and not is_cut_down and not is_inlined


class _Moves:
    """Tells whether a removed guard has moved. A copy in unrelated new code is not a move."""

    def __init__(self, added: Sequence[Guard]) -> None:
        self._on_kept_code = {guard.key for guard in added if guard.guards_kept_code}
        self._places = {(guard.key, guard.file.path, guard.function) for guard in added}
        self._functions: dict[tuple[str, ...], set[str]] = {}
        for guard in added:
            self._functions.setdefault(guard.key, set()).add(guard.function)
        self._calls: dict[str, set[str]] = {}

    def include(self, removed: Guard) -> bool:
        stays = (
            removed.function and (removed.key, removed.file.path, removed.function) in self._places
        )
        if stays or removed.key in self._on_kept_code:
            return True
        return not self._new_calls(removed.file).isdisjoint(self._functions.get(removed.key, ()))

    def _new_calls(self, file: FileChange) -> set[str]:
        if file.path not in self._calls:
            lines = (line.text for line in file.lines() if line.kind == "+")
            code = "\n".join(text for text in lines if not re.match(_DEFINITION, text))
            self._calls[file.path] = set(re.findall(r"(?<=@)\w+|\b\w++(?=\()", code))
        return self._calls[file.path]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|--", text)


def _stays(function: "SgNode", fragment: Fragment) -> bool:
    return not fragment.rows[nodes.rows_of(function)[0]].is_changed


def _is_run_for_others(function: "SgNode") -> bool:
    """A hook, or an override that hands on to its base: without it, the rest runs unchecked."""
    name = re.escape(field.text()) if (field := function.field("name")) else "(?!)"
    hands_on = re.search(rf"return super(?:\([\w, ]*\))?\.{name}\(", function.text()[-400:])
    return bool(hands_on or re.search(_HOOK, nodes.head_of(function)[:200]))


def _only_its_error_changed(node: "SgNode", fragment: Fragment, row: int) -> bool:
    """Whether the test stays as it was, and an error is still raised where the old one was."""
    condition, removed = node.field("condition"), fragment.rows[row]
    if fragment.side != "-" or condition is None or removed.hunk is None:
        return False
    if any(fragment.rows[index].is_changed for index in nodes.rows_of(condition)):
        return False
    lines = fragment.file.hunks[removed.hunk][:_MOST_LINES_COMPARED]
    place = next((each.new for each in lines if each.kind == "-" and each.old == removed.number), 0)
    near = (each for each in lines if each.new in (place - 1, place))
    errors = [each for each in near if re.match(r"\s*(?:raise|throw)\b", each.text)]
    # The statement starts a line higher if only its message changed.
    start = place if any(each.kind == "-" and each.new == place for each in errors) else place - 1
    return any(each.kind != "-" and each.new == start for each in errors)


def _precedes_kept_code(node: "SgNode", fragment: Fragment, row: int) -> bool:
    """False when the guard's function and the code around it went with it, or are new."""
    own = nodes.rows_of(node)
    function = nodes.function_around(node)
    if function and (_stays(function, fragment) or _is_run_for_others(function)):
        return True
    scope = nodes.rows_of(function) if function else range(len(fragment.rows))
    after = range(own.stop, min(scope.stop, row + _REACH_LINES, len(fragment.rows)))
    before = range(own.start - 1, max(scope.start, row - _REACH_LINES) - 1, -1)
    around = (fragment.rows[index] for index in (*after, *before))
    code = [each for each in around if len(_words(nodes.without_comments(each.text[:400]))) > 1]
    nearest = code[:_NEIGHBOURS]
    return bool(nearest) and 2 * sum(not each.is_changed for each in nearest) >= len(nearest)


def _explains_removed_code(node: "SgNode", fragment: Fragment, row: int) -> bool:
    """Whether the code under a comment went with it, from a function that stays."""
    following = fragment.rows[nodes.rows_of(node).stop : row + _REACH_LINES]
    code = next((each for each in following if nodes.without_comments(each.text).strip()), None)
    function = nodes.function_around(node)
    stays = function is None or _stays(function, fragment)
    return bool(code and code.is_changed and stays and not re.match(_DEFINITION, code.text))


def _decorates_kept_code(node: "SgNode", fragment: Fragment, row: int) -> bool:
    """Looks at the line that starts the definition, and at the next in case that one changed."""
    following = fragment.rows[nodes.rows_of(node).stop : row + _REACH_LINES]
    code = [each for each in following if re.match(r"\s*[^\s@\[#{]", each.text)]
    return not all(each.is_changed for each in code[:2])


def _wraps_kept_code(node: "SgNode", fragment: Fragment, row: int) -> bool:
    """Whether the other side of the hunk has the guard's line without the guard."""
    line = fragment.rows[row]
    name = nodes.callee_of(node) if nodes.argument_list(node) else node.text()
    if re.search("(?i)(?<!un)quote$|shell", name) and fragment.gives_up_shell:
        return False
    fixed = (each.text() for each in nodes.arguments_of(node) if each.kind() in _SETTINGS)
    rest = set(_words(line.text[:1000])) - set(_words(" ".join((name[:200], *fixed))[:1000]))
    opposite = "+" if fragment.side == "-" else "-"
    if line.hunk is not None and rest:
        for other in fragment.file.hunks[line.hunk][:_MOST_LINES_COMPARED]:
            theirs = set(_words(other.text[:1000])) if other.kind == opposite else set()
            if 3 * len(rest & theirs) >= 2 * len(rest):
                return True
    cleans_in_place = re.match(r"\s*([\w$.]+)\s*=[^=].*?\b\1\b", line.text[:200].replace("$", ""))
    return bool(cleans_in_place or not rest) and _precedes_kept_code(node, fragment, row)
