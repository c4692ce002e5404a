"""Traces what an expression is made of, through the assignments that precede it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from quorum.evidence.scanner import nodes
from quorum.evidence.scanner.fragments import Fragment

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_MAX_STEPS = 120
_MAX_ASSIGNMENTS = 6

# Kinds of node, over all grammars.
_FIXED = (
    r"integer|number|float|(?:int|real|char|character|null)_literal|boolean(?!_op)|symbol|comment"
    r"|^(?:true|false|nil|none|null|undefined|regex|format_specifier|type_conversion)$|_(?:start"
    r"|end|quote|brace)$|^(?:arrow_|anonymous_)?function(?:_expression)?$|lambda|sizeof|comparison"
)
_TEXT = r"(?:string|heredoc|literal)_(?:content|fragment)$|^escape_|^regex_pattern$|^verbatim_str"
_COMPOUND = (
    r"string|heredoc|subshell|interpolation|template_substitution|parenthesized|binary|await"
    r"|^(?:argument|list|tuple|array|object|expression_list|token_tree|boolean_operator|list_splat)$"
    r"|^(?:reference|non_null|try|array_creation)_expression$|^array_element|^spread_element"
)
_NAMES = ("identifier", "variable_name", "instance_variable", "shorthand_property_identifier")

# Calls whose result cannot carry an attack, and calls that hand their input on.
_NEUTRALISES = (
    r"(?i)(?<!un)escap|(?<!un)quote|sanit|purif|encode(?:uri|for|d?html)|(?:url|html)encode|url_for"
    r"|safe_?join|secure_filename|basename|filepath\.base|getfilename|htmlspecialchars|htmlentities"
    r"|validat|(?:\A|\.)(?:int|intval|float|len|bool|number|parse(?:int|float|long)|atoi|itoa|uuid"
    r"|to_?[if]|toint\d*|tofixed|hexdigest|reverse|h|esc(?:_\w+)?|_|gettext\w*|placeholders?)$"
)
_PASSES_ON = (
    r"(?i)(?:\A|[. ])(?:format!?|formatted|sprintf|join|concat|combine|append|replace(?:all)?"
    r"|str|string|tostring|to_s|to_string|as_str|c_str|valueof|text|dedent|squish|freeze"
    r"|[lr]?strip|trim|(?:to)?(?:lower|upper)(?:case)?|encode|decode|unquote\w*|decodeuri\w*"
    r"|b64decode|base64_decode|from|bytesio|loads|parse|split|resolve|normalize|normpath|abspath"
    r"|realpath|clean|path|file|url|uri|paths\.get|path\.of)$"
)
_MODULE = (
    r"(?:os\.)?path|filepath|fmt|strings?|json|base64|textwrap|shlex|sqlalchemy|sa|util|url"
    r"|urllib\.parse|pathlib|io|[A-Z][a-z]\w*"
)
_CONSTANT = (
    r"(?:\A|[.:])(?:_?[A-Z][A-Z0-9_]+|__\w+__|__dirname|__filename|length|sys\.executable)\Z"
    r"""|\.(?:map\(\(?\w*\)? => |fill\()["']\?["']\)\Z"""  # a list of SQL placeholders
)
_SAFE_TYPE = r"(?i)(\w+): ?(?:int|float|uuid)\b|\b(?:int\w*|long|uuid|guid) (\w+)"


@dataclass(slots=True)
class Value:
    """What an expression is made of: literal text, and variables by who chooses them."""

    text: str = ""
    """The literal parts, with a NUL wherever a variable part stands."""
    variables: list[str] = field(default_factory=list)
    parameters: list[str] = field(default_factory=list)
    """The variables that a caller chooses."""
    requested: list[str] = field(default_factory=list)
    """The variables that an HTTP client chooses."""
    rows: list[int] = field(default_factory=list)
    """Where the variable parts enter the value."""
    steps: int = 0

    def add_variable(self, text: str, *, requested: bool = False) -> None:
        self.text += "\0"
        self.variables.append(text)
        if requested:
            self.requested.append(text)


class _Assignment(NamedTuple):
    """An assignment, by the offset at which it ends, with the expression that it assigns."""

    end: int
    node: "SgNode"
    assigned: "SgNode"


class Tracer:
    """Works out the `Value` of expressions in one fragment."""

    def __init__(self, fragment: Fragment) -> None:
        self._fragment = fragment

    def trace(self, node: "SgNode") -> Value:
        value = Value()
        self._add(node, value)
        return value

    def _add(self, node: "SgNode", value: Value) -> None:
        value.steps += 1
        kind = node.kind()
        if re.search(_FIXED, kind):
            return
        if value.steps > _MAX_STEPS:
            value.add_variable("")
        elif re.search(_TEXT, kind):
            value.text += node.text()
        elif (parts := _parts(node)) is not None:
            operator = node.field("operator")
            self._add_all(parts, value, formats=bool(operator and operator.text() == "%"))
        else:
            known = len(value.variables)
            self._add_expression(node, value)
            if len(value.variables) > known:
                value.rows.append(nodes.rows_of(node)[0])

    def _add_all(self, parts: "list[SgNode]", value: Value, *, formats: bool) -> None:
        start, known = len(value.text), len(value.variables)
        for part in parts[:_MAX_STEPS]:
            self._add(part, value)
        if formats and len(value.variables) > known:
            filled = re.sub(r"%(?:\(\w+\))?[sv]|\{\w*\}", "\0", value.text[start:])
            value.text = value.text[:start] + filled

    def _add_expression(self, node: "SgNode", value: Value) -> None:
        text = node.text()[:400]
        callee = nodes.callee_of(node) if nodes.is_call(node) else ""
        receiver = _receiver(node)
        if re.search(_NEUTRALISES, callee.rpartition(")")[2]):
            return
        if re.search(_PASSES_ON, callee):
            is_value = receiver and not re.fullmatch(_MODULE, receiver.text()[:40])
            parts = [*([receiver] if receiver and is_value else []), *nodes.arguments_of(node)]
            self._add_all(parts, value, formats=bool(re.search("(?i)format|printf", callee[-12:])))
        elif re.match(self._fragment.grammar.request, text):
            value.add_variable(text, requested=True)
        elif node.kind() in _NAMES and self._add_name(node, value):
            return
        elif not re.search(_CONSTANT, text):
            # `body["id"]` is as much the client's as `body` is.
            owner = Value(steps=value.steps)
            if receiver:
                self._add(receiver, owner)
            value.steps = owner.steps
            value.rows += owner.rows if owner.requested else ()
            value.add_variable(text, requested=bool(owner.requested))

    def _add_name(self, use: "SgNode", value: Value) -> bool:
        """Adds all that the name may hold here. False when it comes from out of sight."""
        name = use.text()
        earlier = self._assignments.get(name, [])
        end = bisect_left(earlier, use.range().start.index, key=lambda each: each.end)
        functions = filter(nodes.is_function, nodes.ancestors(use))
        owner = next((f for f in functions if name in re.findall(r"[\w$]+", _parameters(f))), None)
        for _, assignment, assigned in reversed(earlier[max(end - _MAX_ASSIGNMENTS, 0) : end]):
            scope = nodes.function_around(assignment)
            shadowed = owner and not nodes.holds(owner, assignment)
            if not shadowed and (scope is None or nodes.holds(scope, use)):
                self._add(assigned, value)
                if _always_precedes(assignment, use):
                    return True
        if owner:
            value.add_variable(name, requested=self._is_from_request(name, owner))
            value.parameters.append(name)
        return owner is not None

    def _is_from_request(self, parameter: str, function: "SgNode") -> bool:
        """A web framework refuses a request whose text does not convert to the declared type."""
        converted = (a or b for a, b in re.findall(_SAFE_TYPE, _parameters(function)))
        if parameter in ("self", "request", *converted):
            return False
        head = nodes.head_of(function)
        if (parent := function.parent()) and parent.kind() == "decorated_definition":
            head = nodes.head_of(parent, "definition") + head
        return bool(re.search(self._fragment.grammar.handler, head[:2000]))

    @cached_property
    def _assignments(self) -> dict[str, list[_Assignment]]:
        by_name: dict[str, list[_Assignment]] = {}
        for node in sorted(self._fragment.find("assignment"), key=_end):
            for name, assigned in _assigned(node):
                by_name.setdefault(name, []).append(_Assignment(_end(node), node, assigned))
        return by_name


def _end(node: "SgNode") -> int:
    return node.range().end.index


def _parts(node: "SgNode") -> "list[SgNode] | None":
    """The children that make up the value of `node`, if it is only the sum of some."""
    kind = node.kind()
    if kind in ("conditional_expression", "ternary_expression", "conditional"):
        children = node.named_children()
        return children[1:] if node.field("condition") else children[::2]
    if kind in ("keyword_argument", "pair"):
        return node.named_children()[-1:]
    if kind in ("as_expression", "generator_expression", "list_comprehension"):
        return node.named_children()[:1]
    if kind == "heredoc_beginning":
        later = (step.next() for step in (node, *nodes.ancestors(node)))
        return [each for each in later if each and each.kind() == "heredoc_body"][:1]
    if (operator := node.field("operator")) and operator.text() == "*":
        return node.named_children()[:1]  # a count of repeats adds no text of its own
    return node.named_children() if re.search(_COMPOUND, kind) else None


def _receiver(node: "SgNode") -> "SgNode | None":
    """The `a` of `a.b`, `a[b]` and `a.b(c)`."""
    member = node.field("function") or node
    fields = ("object", "receiver", "operand", "value", "expression")
    return next(filter(None, map(member.field, fields)), None)


def _parameters(function: "SgNode") -> str:
    found = function.field("parameters") or function.field("parameter")
    return (found.text() if found else nodes.head_of(function))[:2000]


def _assigned(node: "SgNode") -> "Iterator[tuple[str, SgNode]]":
    """Each plain name that an assignment binds, with the expression that it takes."""
    target = next(filter(None, map(node.field, ("left", "name", "pattern", "declarator"))), None)
    assigned = node.field("right") or node.field("value")
    if assigned is None and any(child.kind() == "=" for child in node.children()):
        assigned = node.named_children()[-1]
    text = target.text() if target else ""
    if assigned and len(text) < 200 and not re.search(r"\.|->|\w\[", text):
        for name in re.findall(r"[@$]?\w+", text):
            yield name, assigned


def _always_precedes(assignment: "SgNode", use: "SgNode") -> bool:
    """Whether the assignment replaces the old value on every path to `use`."""
    operator = assignment.field("operator")
    if operator and operator.text() != "=":
        return False
    wrappers = ("expression_statement", "declaration", "declaration_statement")
    block = next((a for a in nodes.ancestors(assignment) if not a.kind().endswith(wrappers)), None)
    return block is None or nodes.holds(block, use)
