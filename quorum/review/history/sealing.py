"""A history as text: signed, compressed, and cut down to the room that there is."""

import hashlib
import re
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from quorum.providers.signing import Signer, pack, unpack
from quorum.review.finding import Vote
from quorum.review.history.model import History, Loss, SavedFinding

State = Literal["passed", "failed", "partial"]
"""The verdict of the run that saved a history, or `partial` if that history has losses."""

_FAILED_SEARCH = "search"
_FORMAT = "quorum-history-1"
_SEALED = re.compile(rf"<!-- {_FORMAT} (passed|failed|partial) ([0-9a-f]{{64}}) ([\w+/=]+) -->")
_MOST_SOURCES = 300
_SHORT_TEXT = 200
_OVERFLOW = Loss(
    key="overflow",
    detail="An earlier run had more blocking findings than could be saved, so some may be missing.",
)


@dataclass(frozen=True, slots=True)
class Seal:
    """Signs and checks the histories of one place, such as a repository."""

    signer: Signer
    place: str

    def close(self, history: History, *, passed: bool, limit_bytes: int) -> str:
        """The history as signed text of at most `limit_bytes`.

        Explanations are given up first, then findings that do not block. If one that blocks has
        to go, the history records a `Loss`.
        """
        history = history.model_copy(update={"sources": history.sources[:_MOST_SOURCES]})

        def text(findings: Sequence[SavedFinding], start: History = history) -> str:
            return self._wrap(start.with_findings(findings), passed)

        def fits(findings: Sequence[SavedFinding], start: History = history) -> bool:
            return 0 < len(text(findings, start)) <= limit_bytes

        if fits(history.findings):
            return text(history.findings)
        blocking = [saved for saved in history.findings if _blocks(saved)]
        others = [_without_explanations(s) for s in history.findings if not _blocks(s)]
        others.sort(key=lambda saved: (saved.state != "open", bool(saved.finding.votes)))
        for shorten in (None, _without_explanations, _bare):
            blocking = list(map(shorten, blocking)) if shorten else blocking
            if fits(blocking):
                return text(_longest_fitting([*blocking, *others], fits))
        lossy = history.model_copy(update={"losses": (*history.losses, _OVERFLOW), "legacy": ()})
        return text(_longest_fitting(blocking, lambda some: fits(some, lossy)), lossy)

    def open(self, text: str) -> History | None:
        """The signature is checked before anything is decoded."""
        found = _SEALED.search(text)
        if not found or not self.signer.verify(self._signed(found[1], found[3]), found[2]):
            return None
        try:
            return History.model_validate_json(unpack(found[3]) or b"")
        except ValidationError:
            return None

    def _wrap(self, history: History, passed: bool) -> str:
        """Empty when the history is too large to be read back."""
        state: State = "partial" if history.losses else "passed" if passed else "failed"
        packed = pack(history.model_dump_json(exclude_defaults=True).encode())
        signature = self.signer.sign(self._signed(state, packed))
        return packed and f"<!-- {_FORMAT} {state} {signature} {packed} -->"

    def _signed(self, state: str, packed: str) -> bytes:
        return f"{_FORMAT} {self.place}\n{state} {packed}".encode(errors="replace")


def state_of(text: str) -> str | None:
    """What the text says of itself, which proves nothing of who wrote it."""
    found = _SEALED.search(text)
    return found[1] if found else None


def source_key(text: str) -> str:
    return hashlib.sha256(text.strip().encode(errors="replace")).hexdigest()[:12]


def merge(
    found: Sequence[tuple[str, History | None]],
    unreadable: str,
    *,
    last_run_passed: bool,
    failed_search: str | None = None,
) -> History:
    """Joins saved histories, the newest first, each by its `source_key` and None if unreadable.

    Runs that overlapped each know only their own findings, so every history counts that no other
    replaces. `unreadable` is what a report says of one that cannot be read, and `failed_search`
    what it says when there may be more than were found.
    """
    by_key = dict(found)
    replaced = [key for history in by_key.values() if history for key in history.sources]
    current = [history for key, history in by_key.items() if history and key not in replaced]
    lost = [key for key, history in by_key.items() if history is None and key not in replaced]
    read = [key for key in by_key if last_run_passed or key not in lost]

    losses = {loss.key: loss for history in current for loss in history.losses}
    losses |= {key: Loss(key=key, detail=unreadable) for key in lost if key not in losses}
    if failed_search:
        losses.setdefault(_FAILED_SEARCH, Loss(key=_FAILED_SEARCH, detail=failed_search))
    else:
        losses.pop(_FAILED_SEARCH, None)
    settled = {*read, *(key for key in replaced if key not in (_OVERFLOW.key, _FAILED_SEARCH))}
    return History(
        findings=tuple(saved for history in current for saved in history.findings),
        legacy=tuple(dict.fromkeys(file for history in current for file in history.legacy)),
        losses=tuple(loss for key, loss in losses.items() if key not in settled),
        sources=tuple(dict.fromkeys([*read, *replaced])),
    )


def _blocks(saved: SavedFinding) -> bool:
    return saved.state == "open" and saved.finding.blocking


def _longest_fitting(
    findings: Sequence[SavedFinding], fits: Callable[[Sequence[SavedFinding]], bool]
) -> Sequence[SavedFinding]:
    count = bisect(range(len(findings)), False, key=lambda last: not fits(findings[: last + 1]))
    return findings[:count]


def _without_explanations(saved: SavedFinding) -> SavedFinding:
    finding = saved.finding
    trace = tuple(step.model_copy(update={"note": ""}) for step in finding.trace)
    shorter = {"votes": _unexplained(finding.votes), "trace": trace}
    update: dict[str, object] = {
        "finding": finding.model_copy(update=shorter | {"fix": finding.fix[:_SHORT_TEXT]})
    }
    if withdrawal := saved.withdrawal:
        votes = _unexplained(withdrawal.votes)
        update["withdrawal"] = withdrawal.model_copy(update={"votes": votes})
    return saved.model_copy(update=update)


def _unexplained(votes: Sequence[Vote]) -> tuple[Vote, ...]:
    return tuple(vote.model_copy(update={"explanation": None}) for vote in votes)


def _bare(saved: SavedFinding) -> SavedFinding:
    """Just enough to block, to be followed and to be voted on again."""
    finding = saved.finding
    shorter = {name: getattr(finding, name)[:_SHORT_TEXT] for name in ("summary", "evidence")}
    shorter |= {"category": finding.category[:_SHORT_TEXT], "fix": "", "trace": ()}
    bare = {"finding": finding.model_copy(update=shorter), "basis": None}
    withdrawal = saved.withdrawal and saved.withdrawal.model_copy(update={"basis": None})
    rest = {"mentions": saved.mentions[-1:], "withdrawal": withdrawal}
    return saved.model_copy(update=bare | rest)
