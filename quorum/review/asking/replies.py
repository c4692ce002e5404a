"""What the finder and the voters must answer, and the repair of slips that lose nothing."""

import re
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from quorum.evidence.credentials import mask
from quorum.evidence.lookups.readings import Lookup
from quorum.providers.interface import ProviderError, Reply
from quorum.providers.replies import closed_object, read_object
from quorum.severity import SEVERITIES, Severity

_LONGEST_QUERY = 1000
_QUOTED_CHARS = 2000
_SYNONYMS: dict[str, Severity] = {
    **{name: name for name in SEVERITIES},
    **dict.fromkeys(("info", "informational", "note", "minor", "negligible"), "low"),
    **dict.fromkeys(("moderate", "warning"), "medium"),
    **dict.fromkeys(("error", "major", "severe"), "high"),
}


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(str, value))
    return "" if value is None else str(value)


def _number(value: object) -> int:
    """The first number in `12`, `"12-14"` or `"L12"`, and 0 where none is positive."""
    digits = re.search(r"-?\d{1,9}", str(value))
    return max(int(digits[0]), 0) if digits else 0


def _severity(value: object) -> Severity | None:
    return _SYNONYMS.get(_text(value).lower().replace("severity", "").strip())


def _objects(value: object) -> list[object]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


Text = Annotated[str, BeforeValidator(_text)]
Number = Annotated[int, BeforeValidator(_number)]
Rating = Annotated[Severity | None, BeforeValidator(_severity)]


class _Lenient(BaseModel):
    """The base of what a model writes. Unknown fields are ignored."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Step(_Lenient):
    """A step of a trace, as the finder gives it."""

    file: Text = ""
    line: Number = 0
    note: Text = ""


class Proposal(_Lenient):
    """A flaw in the finder's words. Whatever says what is wrong should reach the panel."""

    file: Text = ""
    line: Number = 0
    category: Text = ""
    severity: Rating = None
    summary: Text = Field(
        pattern=r"\S", validation_alias=AliasChoices("summary", "description", "message", "title")
    )
    quote: Text = ""
    fix: Text = ""
    trace: Annotated[list[Step], BeforeValidator(_objects)] = []


class _Asked(_Lenient):
    """A look-up, as a model gives it."""

    kind: Text = ""
    query: Text = ""
    path: Text = ""
    start: Number = 0
    end: Number = 0


class Turn(BaseModel):
    """A reply in a conversation: look-ups, an answer, or both."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    lookups: list[Any] | None = None

    @property
    def has_answer(self) -> bool:
        raise NotImplementedError

    def asked(self) -> list[Lookup]:
        """An entry that is no look-up becomes one of no known kind, and is told so."""
        lookups = []
        for entry in self.lookups or ():
            each = _Asked.model_validate(entry if isinstance(entry, dict) else {})
            texts = (each.kind.strip().lower(), each.query, each.path)
            kind, query, path = (text[:_LONGEST_QUERY] for text in texts)
            lookups.append(Lookup(kind, query, path, each.start, each.end))
        return lookups


class FinderReply(Turn):
    """The finder's reply. Each finding is read by itself, so a malformed one loses no other."""

    findings: list[Any] | None = None

    @property
    def has_answer(self) -> bool:
        return self.findings is not None


class VoteReply(Turn):
    """A voter's reply."""

    explanation: str | None = None
    keep: bool | None = None
    severity: Rating = None

    @property
    def has_answer(self) -> bool:
        return self.keep is not None and self.explanation is not None


class Replacement(_Lenient):
    """An edit as a model gives it: `new` in place of `old`, which starts at `line`."""

    file: str
    line: Number = 0
    old: str
    new: str


class PatchReply(Turn):
    """A proposed patch. No edits means that the model sees no small one that would do."""

    explanation: str | None = None
    edits: list[Replacement] | None = None

    @property
    def has_answer(self) -> bool:
        return self.edits is not None


Shape = TypeVar("Shape", bound=Turn)


def read_turn(reply: Reply, shape: type[Shape], *, may_look_up: bool) -> Shape:
    """Raises `ProviderError`, which quotes the reply, unless it answers or may ask for more."""
    try:
        turn = read_object(reply, shape)
        if not turn.has_answer and not (may_look_up and turn.lookups):
            raise ProviderError("invalid-response", "the reply holds no answer. Use another model.")
    except ProviderError as error:
        if error.kind == "invalid-response" and reply.text.strip():
            error.server_message = f"It said: {mask(reply.text)[:_QUOTED_CHARS]}"
        raise
    return turn


def read_proposal(entry: object) -> Proposal | None:
    with suppress(ValidationError):
        return Proposal.model_validate(entry)
    return None


def _array(**properties: object) -> dict[str, Any]:
    return {"type": "array", "items": closed_object(**properties)}


_TEXT = {"type": "string"}
_INTEGER = {"type": "integer"}
_SEVERITY = {"type": "string", "enum": list(SEVERITIES)}
_LOOKUPS = _array(
    kind={"type": "string", "enum": ["search", "read", "files"]},
    query=_TEXT,
    path=_TEXT,
    start=_INTEGER,
    end=_INTEGER,
)

FINDER_SCHEMA = closed_object(
    lookups=_LOOKUPS,
    findings=_array(
        file=_TEXT,
        line=_INTEGER,
        category=_TEXT,
        severity=_SEVERITY,
        summary=_TEXT,
        quote=_TEXT,
        fix=_TEXT,
        trace=_array(file=_TEXT, line=_INTEGER, note=_TEXT),
    ),
)

VOTE_SCHEMA = closed_object(
    lookups=_LOOKUPS, explanation=_TEXT, keep={"type": "boolean"}, severity=_SEVERITY
)

PATCH_SCHEMA = closed_object(
    lookups=_LOOKUPS,
    explanation=_TEXT,
    edits=_array(file=_TEXT, line=_INTEGER, old=_TEXT, new=_TEXT),
)
