"""Decides which claims go before the panel, and in what order."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from quorum.review.decision.overrules import Overrules
from quorum.review.ledger import Claim, Ledger, pool_rechecks
from quorum.review.voting.fold import Flaw, by_file, fold, may_fold, precedence
from quorum.review.voting.panel import Panel
from quorum.review.voting.policy import Policy

# Claims that might fold together are heard in turn. After so many turns the wait costs more
# than the votes that it could save, and the rest are heard at once.
_TURNS = 3


@dataclass(frozen=True, slots=True)
class Judge:
    """Hears the claims of one profile, and records each verdict."""

    panel: Panel
    policy: Policy
    overrules: Overrules
    ledger: Ledger
    limit: int | None
    """`limits.findings`."""

    async def renew(self, claims: Sequence[Claim]) -> None:
        """Records each earlier verdict that still stands. No model is called."""
        pool_rechecks(claims)
        for claim in (each for each in claims if each.state == "pending"):
            is_withdrawn = bool(claim.withdrawal and await self.panel.cited_for(claim))
            asked = self._as_withdrawn(claim) if is_withdrawn else claim
            if verdict := await self.panel.standing(asked):
                is_withdrawal = is_withdrawn and not self.policy.blocks(verdict.finding)
                self.ledger.open_hearing(claim, votes=0)
                self.ledger.close_hearing(claim, verdict, votes=0, is_withdrawal=is_withdrawal)

    def flaws(self) -> list[Flaw]:
        return fold(self.ledger.claims(self.policy.profile.id), self.policy, self.overrules)

    async def judge(self, claims: Iterable[Claim]) -> None:
        async with asyncio.TaskGroup() as tasks:
            for group in by_file(dict.fromkeys(claims)):
                tasks.create_task(self._judge_file(group))

    async def _judge_file(self, claims: Sequence[Claim]) -> None:
        pool_rechecks(claims)
        for turn in count():
            flaws = fold(claims, self.policy, self.overrules)
            waiting = [c for flaw in flaws for c in flaw.open_claims if c.state == "pending"]
            if not waiting:
                return
            waiting.sort(key=precedence)
            async with asyncio.TaskGroup() as tasks:
                for claim in self._independent(waiting) if turn < _TURNS else waiting:
                    tasks.create_task(self._hear(claim))

    def _independent(self, waiting: Sequence[Claim]) -> list[Claim]:
        """Those that no verdict on another could make unnecessary."""
        can_block = self.policy.profile.gating and self.policy.fail_on != "none"
        chosen: dict[object, Claim] = {}
        for claim in waiting:
            if not (can_block and any(may_fold(claim, other) for other in chosen.values())):
                chosen.setdefault(claim.finding.identity, claim)
        return list(chosen.values())

    async def _hear(self, claim: Claim) -> None:
        profile = self.policy.profile
        is_full = self.limit is not None and self.ledger.hearings[profile.id] >= self.limit
        # No limit may keep a blocking finding from the vote that could end it.
        if is_full and not self.policy.blocks(claim.finding):
            claim.state = "over-limit"
            return
        self.ledger.open_hearing(claim, len(profile.lenses))
        cited = await self.panel.cited_for(claim)
        has_blocked = bool(claim.withdrawal) or self.policy.blocks(claim.finding)
        verdict = await self.panel.vote(claim, cited if has_blocked else [])
        if cited and not has_blocked and self.policy.blocks(verdict.finding):
            # The blocking verdict is recorded first, so that it returns if the cited code goes.
            claim.finding, claim.basis, has_blocked = verdict.finding, verdict.basis, True
            verdict = await self.panel.vote(claim, cited)
        is_withdrawal = False
        if cited and has_blocked and not verdict.errors:
            is_withdrawal = not self.policy.blocks(verdict.finding)
            claim.withdrawal = None
        self.ledger.close_hearing(claim, verdict, len(profile.lenses), is_withdrawal=is_withdrawal)

    def _as_withdrawn(self, claim: Claim) -> Claim:
        assert claim.withdrawal
        finding = self.policy.with_votes(claim.finding, claim.withdrawal.votes)
        return replace(claim, finding=finding, basis=claim.withdrawal.basis)
