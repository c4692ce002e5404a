"""Loads the rule files. docs/scanner.md describes their format."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from quorum.change.hints import Hints
from quorum.evidence.model import Lead, Span
from quorum.severity import Severity

RULES = Path(__file__).with_name("rules")
SHARED_FILES = {"typescript": "javascript", "tsx": "javascript", "cpp": "c"}
_PROBE_CHARS = 160
_RULE_SETS_KEPT = 64

Selector = Mapping[str, Any]
"""An ast-grep rule object."""


class FlawKind(NamedTuple):
    """A kind of flaw, worded once for every language."""

    id: str
    category: str
    severity: Severity
    summary: str
    fix: str

    def lead(self, span: Span, name: str = "", value: str = "") -> Lead:
        summary = self.summary.format(
            name=f"`{name}`" if name else "this code",
            aside=f" (`{name}`)" if name else "",
            value=f"`{value}`" if value else "a value",
        )
        summary = summary[0].upper() + summary[1:]
        return Lead(self.id, span, self.category, self.severity, summary, self.fix)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Rule:
    """One way in which a flaw shows. Every condition that is set must hold."""

    flaw: FlawKind
    hints: Sequence[str]
    probe: str | None = None
    match: str | Selector | None = None
    call: str | None = None
    where: Mapping[str, str] = field(default_factory=dict)
    text: str | None = None
    unless: str | None = None
    nearby: str | None = None
    unless_nearby: str | None = None
    file_holds: str | None = None
    line: str | None = None
    value: Literal["variable", "built", "parameter", "request"] | None = None
    of: int | str | None = None
    literal: str | None = None
    guard: Literal["decorator", "statement", "wrapper", "note"] | None = None
    path: str | None = None
    languages: Sequence[str] = ()
    flags: Sequence[str] | Mapping[str, Sequence[str]] = ()
    allows: Sequence[str] | Mapping[str, Sequence[str]] = ()


class Grammar(NamedTuple):
    """What the shared rules and the tracing of values need to know about a language."""

    nodes: Mapping[str, Selector]
    request: str = "(?!)"
    """Matches the start of an expression that an HTTP client controls."""
    handler: str = "(?!)"
    """Matches the head of a function whose parameters an HTTP client controls."""
    request_hints: Sequence[str] = ()
    """A text that holds none of these has neither of the two."""
    preamble: str = ""
    """What a piece from the middle of a file needs in front of it, on its first line."""

    def reads_requests(self, text: str) -> bool:
        is_hinted = any(hint in text for hint in self.request_hints)
        return is_hinted and bool(re.search(f"{self.request}|{self.handler}", text))


def flaw(name: str) -> FlawKind:
    return FlawKind(name, **_read("flaws")[name])


@cache
def grammar(language: str) -> Grammar:
    table = _read(SHARED_FILES.get(language, language)).get("grammar", {"nodes": {}})
    return Grammar(**table)


def rules_for(path: str, language: str | None) -> list[Rule]:
    rules = (*_language_rules(language), *rules_in("text"))
    return [rule for rule in rules if not rule.path or re.search(rule.path, path)]


def hinted(rules: Iterable[Rule], text: str) -> list[Rule]:
    """The cheap test that spares most files a parse, and most rules a search."""
    rules, lowered = tuple(rules), text.lower()
    held = set(_hints_of(rules).found_in(lowered))
    return [
        rule
        for rule in rules
        if any(_probes(rule, hint, lowered) for hint in held.intersection(rule.hints))
    ]


@lru_cache(_RULE_SETS_KEPT)
def _hints_of(rules: tuple[Rule, ...]) -> Hints:
    return Hints((hint for rule in rules for hint in rule.hints), literal=True)


def applicable(rules: Iterable[Rule], text: str, language: str | None) -> list[Rule]:
    """Leaves out the rules that need something which the file does not hold."""
    reads_requests = cache(lambda: bool(language and grammar(language).reads_requests(text)))
    return [
        rule
        for rule in rules
        if (rule.value != "request" or reads_requests())
        and (rule.file_holds is None or re.search(rule.file_holds, text))
    ]


def _probes(rule: Rule, hint: str, text: str) -> bool:
    """Whether some line that holds `hint` also matches the rule's probe."""
    if rule.probe is None:
        return True
    search = re.compile(rule.probe).search
    at = text.find(hint)
    while at >= 0:
        before = text[max(at - _PROBE_CHARS, 0) : at].rpartition("\n")[2]
        after = text[at : at + _PROBE_CHARS].partition("\n")[0]
        if search(before + after):
            return True
        at = text.find(hint, at + max(len(after) // 2, 1))
    return False


@cache
def rules_in(name: str) -> tuple[Rule, ...]:
    entries = _read(name).get("rule", ())
    return tuple(Rule(**entry | {"flaw": flaw(entry["flaw"])}) for entry in entries)


@cache
def _language_rules(language: str | None) -> tuple[Rule, ...]:
    if language is None:
        return ()
    rules = list(rules_in(SHARED_FILES.get(language, language)))
    if nodes := grammar(language).nodes:
        rules += (rule for rule in rules_in("common") if rule.call or rule.match in nodes)
    return tuple(rule for rule in rules if not rule.languages or language in rule.languages)


@cache
def _read(name: str) -> dict[str, Any]:
    file = RULES / f"{name}.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.exists() else {}
