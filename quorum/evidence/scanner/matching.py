"""Applies rules to the changed lines of one fragment."""

import re
import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from quorum.evidence.scanner import nodes
from quorum.evidence.scanner.fragments import Fragment, TooIntricateError
from quorum.evidence.scanner.rules import Rule
from quorum.evidence.scanner.values import Tracer, Value

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# Dozens of times what real code takes, so only source written to stall the scanner runs out.
_SECONDS = 0.5
_SECONDS_PER_CHAR = 10e-6
_TEXT_CHARS = 4000


class Allowance:
    """The processor time that the search of one file may take."""

    def __init__(self) -> None:
        self._seconds = _SECONDS
        self._started = time.thread_time()
        self._has_overrun = False

    def extend(self, fragment: Fragment) -> None:
        self._seconds += _SECONDS_PER_CHAR * len(fragment.text)

    def check(self) -> None:
        now = time.thread_time()
        if now - self._started <= self._seconds:
            return
        if self._has_overrun:
            raise TooIntricateError
        # One overrun says nothing of the file: collecting a large heap can take seconds.
        self._has_overrun = True
        self._started = now


class RuleMatch(NamedTuple):
    """A place where a rule holds, with the names that its summary quotes."""

    rule: Rule
    rows: list[int]
    """The changed rows that make the match, the most telling first."""
    node: "SgNode | None" = None
    name: str = ""
    value: str = ""


class Matcher:
    """Finds where rules hold in one fragment, within the file's allowance of time."""

    def __init__(self, fragment: Fragment, allowance: Allowance, *, guards: bool) -> None:
        self.fragment = fragment
        # A sink whose layout or comment alone changes is old. A guard may have moved to other code.
        self._changed = [
            row.hunk is not None if guards else row.is_changed for row in fragment.rows
        ]
        self._allowance = allowance
        self._tracer = Tracer(fragment)
        allowance.extend(fragment)

    def hits(self, rules: Iterable[Rule]) -> Iterator[RuleMatch]:
        for rule in rules:
            if rule.line:
                yield from self._line_hits(rule, rule.line)
                continue
            for node in self._candidates(rule):
                self._allowance.check()
                yield from self._node_hits(rule, node)

    def _candidates(self, rule: Rule) -> "Iterator[SgNode]":
        if rule.call:
            named = re.compile(rf"(?:\A|[. \\])(?:{rule.call})\Z").search
            found = [
                call for callee, calls in self._calls.items() if named(callee) for call in calls
            ]
        else:
            found = self.fragment.find(rule.match or "")
        # A traced value may have changed on other lines than those of its sink.
        return (node for node in found if rule.value or self._touches_change(node))

    @cached_property
    def _calls(self) -> "dict[str, list[SgNode]]":
        by_callee: dict[str, list[SgNode]] = {}
        for call in self.fragment.find("call"):
            by_callee.setdefault(nodes.callee_of(call), []).append(call)
        return by_callee

    @cached_property
    def _changed_before(self) -> list[int]:
        return [0, *accumulate(self._changed)]

    def _touches_change(self, node: "SgNode") -> bool:
        rows = nodes.rows_of(node)
        return self._changed_before[rows.stop] > self._changed_before[rows.start]

    def _line_hits(self, rule: Rule, pattern: str) -> Iterator[RuleMatch]:
        for index, row in enumerate(self.fragment.rows):
            if self._changed[index] and (found := re.search(pattern, row.text)):
                name = nodes.quotable(found[1]) if found.lastindex else ""
                yield RuleMatch(rule, [index], name=name, value=name)

    def _node_hits(self, rule: Rule, node: "SgNode") -> Iterator[RuleMatch]:
        text = node.text()[:_TEXT_CHARS]
        found = re.search(rule.text, text) if rule.text else None
        if (rule.text and not found) or not _passes(rule, node, text):
            return
        rows = [nodes.rows_of(nodes.argument_list(node) or node)[0]]
        name = "" if node.field("condition") else text
        if rule.call:
            name = nodes.callee_of(node).rpartition(")")[2].lstrip(".")
        if found:
            rows.insert(0, nodes.rows_of(node)[0] + text.count("\n", 0, found.end() - 1))
            name = found[found.lastindex] if found.lastindex else name
        variable = ""
        if rule.value:
            if not (traced := self._offending(rule, node)):
                return
            variable, value = traced
            rows += value.rows if value.variables else nodes.rows_of(node)
        changed = [row for row in rows if self._changed[row]]
        if changed and self._fits_surroundings(rule, node):
            yield RuleMatch(rule, changed, node, nodes.quotable(name), _described(variable))

    def _offending(self, rule: Rule, node: "SgNode") -> tuple[str, Value] | None:
        for subject in _subjects(rule, node):
            value = self._tracer.trace(subject)
            if rule.literal and not re.search(rule.literal, value.text[:_TEXT_CHARS]):
                continue
            if variables := _offenders(rule, value):
                return variables[0], value
        return None

    def _fits_surroundings(self, rule: Rule, node: "SgNode") -> bool:
        """Only code counts as a defence: a comment that names one must not silence a rule."""
        if not (rule.nearby or rule.unless_nearby):
            return True
        function = nodes.function_around(node)
        rows = nodes.rows_of(function) if function else range(len(self.fragment.rows))
        here = nodes.rows_of(node)[0]
        nearby = self.fragment.rows[max(rows.start, here - 40) : min(rows.stop, here + 40)]
        code = nodes.without_comments("\n".join(row.text[:400] for row in nearby))
        is_defended = rule.unless_nearby and re.search(rule.unless_nearby, code)
        return not is_defended and bool(re.search(rule.nearby or "", code))


def _described(variable: str) -> str:
    name = nodes.quotable(variable)
    return f"{name}(...)" if name and variable.startswith(f"{name}(") else name


def _passes(rule: Rule, node: "SgNode", text: str) -> bool:
    for name, pattern in rule.where.items():
        part = node.get_match(name) or node.field(name)
        if not (part and re.search(pattern, part.text()[-_TEXT_CHARS:])):
            return False
    return not (rule.unless and re.search(rule.unless, nodes.without_comments(text)))


def _subjects(rule: Rule, node: "SgNode") -> "list[SgNode]":
    if rule.call and rule.of != "receiver":
        arguments = nodes.arguments_of(node)
        return arguments[:8] if rule.of == "any" else arguments[int(rule.of or 0) :][:1]
    part = node.get_match(str(rule.of)) or node.field(str(rule.of)) if rule.of else node
    return [part] if part else []


def _offenders(rule: Rule, value: Value) -> list[str]:
    match rule.value:
        case "request":
            return value.requested
        case "parameter":
            return value.requested or value.parameters
        case "built":
            return value.requested or (value.variables if value.text.strip("\0") else [])
    return value.requested or value.variables
