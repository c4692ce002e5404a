"""What one profile's review hands to the next run, and what it has resolved since the last."""

from collections.abc import Iterator, Sequence
from typing import Literal

from quorum.review.decision.overrules import Overrules
from quorum.review.finding import shared_ids
from quorum.review.history.model import Mention, SavedFinding, in_order
from quorum.review.history.recall import Recalled
from quorum.review.ledger import Claim
from quorum.review.result import Resolved
from quorum.review.voting.fold import Flaw, may_fold
from quorum.review.voting.policy import Policy

_MOST_MENTIONS = 8
_MOST_ENDED = 200


def to_save(
    flaws: Sequence[Flaw], recalled: Recalled, policy: Policy, overrules: Overrules
) -> list[SavedFinding]:
    blockers = [flaw.claim for flaw in flaws if flaw.finding.blocking]
    shared = shared_ids(flaw.finding for flaw in flaws)
    current = []
    for flaw in flaws:
        claim = flaw.claim
        if flaw.finding.status != "discarded":
            mentions = _with_mention(
                flaw, overrules.mention(claim, is_ambiguous=flaw.finding.id in shared)
            )
            if _is_lasting(claim):
                current.append(_saved(claim, mentions, policy))
        # Otherwise the next run would fold it, where this one heard and rejected it.
        elif (
            claim.earlier
            or claim.suspended
            or any(may_fold(claim, blocker) for blocker in blockers)
        ):
            current.append(_saved(claim, claim.mentions, policy))
        current += [_saved(each, each.mentions, policy) for each in _folded_to_save(flaw)]

    # If an edit that ended a finding is undone, the finding comes back with its verdict.
    undoable = [
        earlier.model_copy(update={"state": "ended"})
        for earlier, claims in _successors(flaws)
        if policy.blocks(earlier.finding)
        and not any(policy.blocks(c.finding) or c.finding.id == earlier.finding.id for c in claims)
        and not any(claim.suspended for claim in claims)
    ]
    everything = [*current, *undoable, *(saved for saved, _ in recalled.ended), *recalled.passed_on]
    closed = [saved for saved in everything if saved.state != "open"]
    return [saved for saved in everything if saved.state == "open"] + closed[:_MOST_ENDED]


def resolved(flaws: Sequence[Flaw], recalled: Recalled, policy: Policy) -> list[Resolved]:
    ended: list[tuple[SavedFinding, Literal["gone", "withdrawn", "excluded"]]] = [*recalled.ended]
    for earlier, claims in _successors(flaws):
        if policy.blocks(earlier.finding):
            has_ended = not any(policy.blocks(claim.finding) for claim in claims)
        else:
            has_ended = all(claim.finding.status == "discarded" for claim in claims)
        if has_ended and earlier.state == "open":
            ended.append((earlier, "withdrawn"))
    fields = {"id", "profile", "file", "line", "category", "summary", "first_commit"}
    records = (
        Resolved(**saved.finding.model_dump(include=fields), reason=reason)
        for saved, reason in ended
        if saved.mentions and saved.finding.status == "kept" and not saved.is_withdrawn
    )
    return list(dict.fromkeys(records))


def _saved(claim: Claim, mentions: Sequence[Mention], policy: Policy) -> SavedFinding:
    lasting = claim.suspended or claim
    finding, withdrawal = lasting.finding, claim.withdrawal
    return SavedFinding(
        finding=finding.model_copy(update={"blocking": policy.blocks(finding)}),
        trail=claim.site.trail,
        basis=lasting.basis,
        mentions=tuple(mentions[-_MOST_MENTIONS:]),
        rechecks=claim.rechecks,
        withdrawal=withdrawal and withdrawal.model_copy(update={"in_force": bool(claim.suspended)}),
        state="ended" if claim.is_judged and finding.status == "discarded" else "open",
    )


def _is_lasting(claim: Claim) -> bool:
    """A scanner raises its leads again on every run, so an unheard one need not be saved."""
    return bool(claim.finding.votes or claim.mentions) or not claim.is_lead


def _folded_to_save(flaw: Flaw) -> Iterator[Claim]:
    """One folded claim for each identity that saving the finding itself does not cover."""
    seen = set()
    for claim in flaw.folded:
        identity = claim.finding.identity
        is_spoken_for = identity == flaw.finding.identity and (
            bool(claim.finding.votes) or claim in flaw.overruled
        )
        if claim.suspended:
            yield claim
        elif not is_spoken_for and identity not in seen and _is_lasting(claim):
            seen.add(identity)
            yield claim


def _with_mention(flaw: Flaw, latest: Mention) -> list[Mention]:
    """The earlier reports of a flaw, in whichever words it was reported, and now this one."""
    same = (each for each in flaw.folded if each.finding.identity == flaw.finding.identity)
    mentions = in_order(mention for claim in (flaw.claim, *same) for mention in claim.mentions)
    if mentions and mentions[-1].shows_the_same_as(latest):
        return mentions
    return [*mentions, latest]


def _successors(flaws: Sequence[Flaw]) -> list[tuple[SavedFinding, list[Claim]]]:
    """Each saved finding, with the claims that it has become."""
    groups: dict[int, tuple[SavedFinding, list[Claim]]] = {}
    for claim in (each for flaw in flaws for each in flaw.claims):
        if claim.earlier:
            groups.setdefault(id(claim.earlier), (claim.earlier, []))[1].append(claim)
    return list(groups.values())
