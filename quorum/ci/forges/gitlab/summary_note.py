"""Keeps the report and the history in one note, and notices when that note was set back.

A maintainer can edit or delete any note, and a signature does not show that a history is the
newest. A reaction can be removed only by its own user or an administrator, and its id is never used
again. So a run that leaves blocking findings adds one as a receipt, and signs its id with them. A
receipt whose id is in no signed history means that a history is missing.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from quorum.ci.cache_signing import NO_KEY
from quorum.ci.forges.gitlab.access import GitLabAccess
from quorum.ci.forges.gitlab.merge_request import MergeRequest
from quorum.ci.forges.gitlab.records import Note
from quorum.ci.forges.gitlab.summary import Deposit, Summary
from quorum.ci.forges.interface import ForgeContext, ForgeError, SavedState, SavedText, SealHistory
from quorum.ci.forges.line_comments import gate_key
from quorum.ci.outcome import GateOutcome
from quorum.providers.signing import Signer
from quorum.reports.gitlab_markdown import for_gitlab
from quorum.review.history.model import Loss
from quorum.review.history.sealing import state_of

# A user can give each emoji once, and a new receipt goes up before the last one comes down.
_RECEIPTS = ("shield", "lock", "closed_lock_with_key", "lock_with_ink_pen", "key", "mag", "label")
# Together they stay under the 1,000,000 characters of a note.
_REPORT_BYTES = 65_000
_HISTORY_BYTES = 128_000
_MOST_OTHERS = 4
_MISSING = (
    "The findings that an earlier run saved are not in Quorum's note: it was deleted, edited, "
    "replaced by an older one or never written, or it was signed with another key. Accept their "
    "loss if nobody can tell what they were."
)
_OUTDATED = "*This is about a commit that is no longer the head of the merge request.*"


@dataclass(slots=True)
class _Found:
    """What the merge request holds for this gate."""

    own: list[tuple[Note, Summary]] = field(default_factory=list)
    genuine: list[Deposit] = field(default_factory=list)
    """From any note: after a change of token, the last one is another user's."""
    unreadable: list[Deposit] = field(default_factory=list)
    """From the gate's own note only, or anyone could leave a gap."""
    receipts: set[int] = field(default_factory=set)

    @property
    def unanswered(self) -> set[int]:
        return self.receipts.difference(*(each.receipts for each in self.genuine))


class SummaryNote:
    """Reads and writes this gate's note, and its receipts."""

    def __init__(self, request: MergeRequest, access: GitLabAccess, context: ForgeContext) -> None:
        self._request = request
        self._access = access
        self._context = context
        self._gate = gate_key(context.check_name)
        self._signer: Signer | None = None
        self._loaded = _Found()

    @property
    def place(self) -> str:
        return self._place_of(self._gate)

    def load(self, signer: Signer, *, writable: bool) -> SavedState:
        self._signer = signer
        found = self._read(self._receipts())
        if found.unanswered:
            # Another run may be between its receipt and its note.
            time.sleep(self._context.retry_limits.backoff_seconds)
            found = self._read(found.receipts & self._receipts())
        self._loaded = found
        newest = next((each for _, summary in found.own for each in summary.deposits), None)
        return SavedState(
            place=self.place,
            texts=[SavedText(each.text) for each in (*found.genuine, *found.unreadable)],
            writable=writable,
            last_passed=bool(newest and state_of(newest.text) == "passed" and not found.receipts),
            losses=[Loss(key=f"receipt {each}", detail=_MISSING) for each in found.unanswered],
        )

    def write(self, outcome: GateOutcome, seal: SealHistory, *, is_outdated: bool) -> None:
        """With `is_outdated`, the history is saved and a newer commit's report stays."""
        now = self._read(set())
        report = for_gitlab(outcome.summary(_REPORT_BYTES))
        if is_outdated:
            report = self._standing_report(now) or f"{_OUTDATED}\n\n{report}"
        sealed = seal(_HISTORY_BYTES)
        if sealed is None or self._signer is None:
            own = (each for _, summary in now.own for each in summary.deposits)
            self._put(now, report, list(own)[: _MOST_OTHERS + 1])
            return

        result, earlier = outcome.result, self._loaded.receipts
        has_passed = outcome.passed and not is_outdated
        may_block = result and (result.blocking or result.would_block or result.unreviewed)
        receipt = self._new_receipt() if may_block and not outcome.passed else None
        deposit = Deposit.signed(
            sealed, filter(None, [*earlier, receipt]), self._signer, self.place
        )
        # Keep an overlapping run's history, and an unreadable one in case its key is restored.
        others = [each for each in now.genuine if each not in self._loaded.genuine]
        others += [] if has_passed else now.unreadable
        self._put(now, report, [deposit, *others[:_MOST_OTHERS]])
        if receipt or has_passed:
            self._withdraw(earlier)

    def _place_of(self, gate: str) -> str:
        return f"gitlab {self._access.project_id} {self._access.iid} {gate}"

    def _read(self, receipts: set[int]) -> _Found:
        found = _Found(receipts=set(receipts))
        for note in self._request.notes():
            summary = Summary.parse(note.body)
            # With no key, only its author tells a history from one that a stranger made up.
            if summary is None or (self._signer is NO_KEY and not note.is_by(self._request.bot)):
                continue
            is_own = summary.gate == self._gate and note.is_by(self._request.bot)
            if is_own:
                found.own.append((note, summary))
            for deposit in summary.deposits:
                if not deposit.is_genuine(self._signer, self._place_of(summary.gate)):
                    found.unreadable += [deposit] if is_own else []
                elif summary.gate == self._gate:
                    found.genuine.append(deposit)
                else:
                    found.receipts -= set(deposit.receipts)
        return found

    def _receipts(self) -> set[int]:
        reactions = self._request.own_reactions() if self._request.bot else ()
        return {each.id for each in reactions if each.name in _RECEIPTS}

    def _new_receipt(self) -> int | None:
        try:
            taken = {each.name for each in self._request.own_reactions()}
            return self._react(name for name in _RECEIPTS if name not in taken)
        except ForgeError as error:
            self._context.warn(
                f"cannot react to the merge request ({error}), so the next run could not tell if "
                "this run's note were deleted."
            )
            return None

    def _react(self, names: Iterable[str]) -> int:
        for name in names:
            try:
                return self._request.add_reaction(name).id
            except ForgeError as error:
                # The answer when another gate has just given the same one.
                if error.status != 404:
                    raise
        raise ForgeError("no emoji is left")

    def _withdraw(self, receipts: Iterable[int]) -> None:
        """The new note also lists these, so one that cannot be removed does no harm."""
        try:
            for each in receipts:
                self._request.delete_reaction(each)
        except ForgeError as error:
            self._context.warn(f"cannot remove an earlier run's reaction ({error}).")

    def _standing_report(self, now: _Found) -> str | None:
        """Never one that somebody else edited, which would be posted again in the gate's name."""
        bot = self._request.bot
        for note, summary in now.own:
            if bot and self._request.last_editor(note) in (None, bot.username):
                return summary.report
        return None

    def _put(self, now: _Found, report: str, deposits: list[Deposit]) -> None:
        body = str(Summary(self._gate, report, tuple(deposits)))
        if not now.own:
            self._request.add_note(body)
            return
        first, *doubles = (note for note, _ in now.own)
        self._request.edit_note(first, body)
        # Two first runs that overlapped have each written one.
        for note in doubles:
            self._request.delete_note(note)
