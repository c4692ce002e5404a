"""Says what has become of each recheck, in this run or an earlier one."""

from collections.abc import Sequence
from functools import partial

from quorum.review.decision.overrules import mention_named
from quorum.review.history.model import History, RecheckKey, SettledRecheck
from quorum.review.ledger import Ledger
from quorum.review.options import Recheck
from quorum.review.rechecks.citations import HeadLines
from quorum.review.rechecks.hear import one_per_finding
from quorum.review.result import RecheckOutcome
from quorum.review.voting.fold import Flaw

_UNKNOWN = (
    "No saved report before the comment has a finding of that id. "
    "Write the id as the latest report does, in a new comment."
)
_UNHEARD = "The review ended before the panel could vote."
_NOT_COUNTED = "It was not counted, and the next run tries again."
_LAPSED = "The code or the panel has changed since, and the finding blocks again."


def recheck_outcomes(
    asked: Sequence[Recheck], flaws: Sequence[Flaw], history: History, ledger: Ledger
) -> tuple[RecheckOutcome, ...]:
    """`history` is the one to be saved. A recheck that counts is listed without its comment too."""
    claims = [claim for flaw in flaws for claim in flaw.claims]
    records = [*(saved.rechecks for saved in history.findings), *(c.rechecks for c in claims)]
    settled = {each.key: each for rechecks in records for each in rechecks}
    blocked = {each.key for flaw in flaws if flaw.finding.blocking for each in flaw.claim.rechecks}

    outcomes = []
    for recheck in one_per_finding(asked):
        unsettled = partial(RecheckOutcome, comment=recheck.number, id=recheck.finding_id)
        if known := settled.pop(recheck.key, None):
            outcomes.append(_of_settled(known, blocked, recheck.places))
        elif any(mention_named(claim.mentions, recheck) for claim in claims):
            detail = f"{ledger.postponements.get(recheck.key, _UNHEARD)} {_NOT_COUNTED}"
            outcomes.append(unsettled(outcome="postponed", detail=detail))
        else:
            outcomes.append(unsettled(outcome="refused", detail=_UNKNOWN))
    outcomes += [_of_settled(e, blocked) for e in settled.values() if e.outcome != "refused"]
    return tuple(sorted(outcomes, key=lambda each: (each.comment, each.id)))


def _of_settled(
    settled: SettledRecheck, blocked: set[RecheckKey], places: HeadLines = ()
) -> RecheckOutcome:
    # The history knows a cited line by its content, and only the comment has its number.
    cited = [f"{path}:{line}" for path, line in places] or [c.path for c in settled.citations]
    has_lapsed = settled.outcome == "withdrawn" and settled.key in blocked
    return RecheckOutcome(
        comment=settled.comment,
        id=settled.id,
        outcome="lapsed" if has_lapsed else settled.outcome,
        detail=_LAPSED if has_lapsed else settled.detail,
        cited=tuple(dict.fromkeys(cited)) if settled.citations else (),
    )
