"""Gathers claims into flaws, so that one flaw is one finding and is voted on once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from quorum.review.decision.overrules import Overrules
from quorum.review.finding import Finding, FoldedClaim
from quorum.review.ledger import Claim
from quorum.review.voting.policy import Policy, rank
from quorum.severity import gravity

_MOST_LISTED = 20


@dataclass(slots=True)
class Flaw:
    """The strongest claim about a flaw, which stands for the others."""

    claim: Claim
    finding: Finding
    """That of `claim`, with the policy and any overruling applied."""
    folded: list[Claim] = field(default_factory=list)
    open_claims: list[Claim] = field(default_factory=list)
    """Those of all its claims whose verdict could still matter."""
    overruled: list[Claim] = field(default_factory=list)
    """Those that someone has dismissed, and whose missing votes are therefore no gap."""

    @property
    def claims(self) -> list[Claim]:
        return [self.claim, *self.folded]

    def reported(self) -> Finding:
        others = {each.finding.identity: each.finding for each in self.folded}
        others.pop(self.finding.identity, None)
        listed = [
            FoldedClaim(source=f.source, line=f.line, category=f.category, summary=f.summary)
            for f in sorted(others.values(), key=lambda finding: finding.identity[1:])
        ]
        return self.finding.model_copy(update={"folded": tuple(listed[:_MOST_LISTED])})


def by_file(claims: Iterable[Claim]) -> list[list[Claim]]:
    """Claims in different files, or one on code and one on prose, never fold together."""
    groups: dict[tuple[str, bool], list[Claim]] = {}
    for claim in claims:
        groups.setdefault((claim.finding.file, claim.site.trail.prose), []).append(claim)
    return list(groups.values())


def fold(claims: Sequence[Claim], policy: Policy, overrules: Overrules) -> list[Flaw]:
    """The flaws among one profile's claims: file by file, and in each the strongest first."""
    return [flaw for group in by_file(claims) for flaw in _fold_file(group, policy, overrules)]


def _fold_file(claims: Sequence[Claim], policy: Policy, overrules: Overrules) -> list[Flaw]:
    mentioned = [claim for claim in claims if claim.mentions]
    assessed = [_assessed(claim, policy, overrules, [claim, *mentioned]) for claim in claims]
    flaws: dict[object, Flaw] = {}
    hosts: list[Flaw] = []
    for each in sorted(assessed, key=_strength):
        host = flaws.get(each.finding.identity)
        host = host or next((flaw for flaw in hosts if _absorbs(flaw, each, policy)), None)
        if host is None:
            flaws[each.finding.identity] = each
            if each.finding.status == "kept":
                hosts.append(each)
            continue
        host.folded.append(each.claim)
        host.overruled += each.overruled
        # A weak claim must not push out a sound one, so the rest are heard until one is enough.
        is_enough = host.finding.status == "kept" and policy.is_conclusive(host.finding)
        if not host.finding.blocking and not is_enough:
            host.open_claims += each.open_claims
    return list(flaws.values())


def may_fold(claim: Claim, into: Claim) -> bool:
    """Whether `claim` needs no vote while `into` blocks."""
    return into.site.overlaps(claim.site) or (claim.is_lead and into.site.shares_hunk(claim.site))


def precedence(claim: Claim) -> tuple[object, ...]:
    """The order of hearing. The last terms make a tie end alike on every run."""
    finding = claim.finding
    is_new = not (claim.earlier and claim.earlier.finding.votes)
    graver_first = -gravity(finding.severity)
    return is_new, claim.is_lead, graver_first, finding.line, finding.category, finding.summary


def _assessed(
    claim: Claim, policy: Policy, overrules: Overrules, neighbours: Sequence[Claim]
) -> Flaw:
    finding = claim.finding
    blocks = policy.blocks(finding)
    # Of the verdicts that wait to be renewed, only one that blocks stands meanwhile.
    if not claim.is_judged and not blocks:
        finding = finding.without_verdict()
    if (threshold := policy.min_severity(finding)) != policy.profile.min_severity:
        finding = finding.model_copy(update={"min_severity": threshold})
    by_comment = overrules.by_comment(claim, neighbours)
    dismissal = overrules.by_config(claim) or by_comment
    if dismissal is None or finding.status == "discarded":
        effect = {"blocking": blocks, "would_block": policy.would_block(finding)}
        return Flaw(claim, finding.model_copy(update=effect), open_claims=[claim])
    dismissed = {"status": "dismissed", "dismissal": dismissal, "blocking": False}
    flaw = Flaw(claim, finding.model_copy(update=dismissed), overruled=[claim])
    # Other words for a flaw that a maintainer has dismissed need no vote.
    if not by_comment or claim.earlier:
        flaw.open_claims.append(claim)
    return flaw


def _absorbs(host: Flaw, other: Flaw, policy: Policy) -> bool:
    if other.finding.status in ("dismissed", "discarded"):
        return False
    if host.finding.blocking or host.finding.would_block:
        return may_fold(other.claim, host.claim)
    is_kept = other.finding.status == "kept"
    return policy.profile.is_security and is_kept and host.claim.site.overlaps(other.claim.site)


def _strength(flaw: Flaw) -> tuple[object, ...]:
    """A sort key, with the strongest first. A claim that is still unheard could yet be kept."""
    finding = flaw.finding
    status = ("dismissed", "kept", "unreviewed", "discarded").index(finding.status)
    is_new = not flaw.claim.mentions
    standing = not (finding.blocking or finding.would_block), status, -rank(finding.confidence)
    return *standing, flaw.claim.is_lead, is_new, precedence(flaw.claim)
