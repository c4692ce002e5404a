"""Puts one claim before the voters, each alone and with the same evidence."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from quorum.config.model import Lens, Profile
from quorum.evidence.credentials import mask
from quorum.evidence.lookups.readings import Passage, Reading, digest
from quorum.providers.interface import Origin, ProviderError
from quorum.providers.model import Model
from quorum.providers.size import text_size
from quorum.review.asking.conversation import Conclusion, Conversations
from quorum.review.asking.replies import VoteReply
from quorum.review.asking.requests import VoteEvidence, describe_verdict, vote_request
from quorum.review.asking.shifts import ShiftedAnswer
from quorum.review.asking.transcript import Topic
from quorum.review.finder.locate import Locator
from quorum.review.finding import Vote
from quorum.review.history.model import Basis
from quorum.review.history.past import Past
from quorum.review.ledger import Claim, Verdict
from quorum.review.rechecks.citations import HeadLines, places_now
from quorum.review.voting.basis import basis_of, unchanged_basis
from quorum.review.voting.policy import Policy
from quorum.review.voting.vote_evidence import AMPLE_ROOM, changes_since, claim_alone, fit_evidence

_CHANGES_BYTES = 6000
_BLIND_VOTE = "a look-up could not read the repository, so the vote cannot end a blocking finding."


class _Ballot(NamedTuple):
    """A vote, with what led to it."""

    vote: Vote
    readings: Sequence[Reading] = ()
    error: ProviderError | None = None
    has_failed_lookup: bool = False


class Panel:
    """Collects one profile's votes on a claim. In a transcript, `occasion` follows each name."""

    def __init__(
        self,
        policy: Policy,
        models: Mapping[str, Model],
        locator: Locator,
        past: Past,
        conversations: Conversations,
        occasion: str = "",
    ) -> None:
        self._occasion = occasion
        self._policy = policy
        self._profile = policy.profile
        self._models = models
        self._locator = locator
        self._past = past
        self._conversations = conversations
        self._run = conversations.worker.run

    def _voters(self, claim: Claim) -> str:
        """Changes with anything that could make them vote otherwise on the same code."""
        profile = self._profile_for(claim)
        lenses = [(lens, self._models[lens.provider].identity) for lens in profile.lenses]
        return digest((profile.vote_prompt, profile.guidelines, profile.lookup_rounds, lenses))

    def _profile_for(self, claim: Claim) -> Profile:
        return self._policy.profile_for(claim.finding.files)

    async def standing(self, claim: Claim) -> Verdict | None:
        """The earlier verdict, if it is complete and nothing that it rests on has changed."""
        basis = await self._run(self._unchanged_basis, claim)
        votes = claim.finding.votes
        if basis is None or any(vote.keep is None for vote in votes):
            return None
        self._count_reused(votes)
        return Verdict(self._policy.with_votes(claim.finding, votes), basis)

    async def cited_for(self, claim: Claim) -> HeadLines:
        """The code with which a recheck had the claim withdrawn, if that is as it was."""
        head = self._locator.evidence.head
        for recheck in reversed(claim.rechecks):
            is_won = recheck.outcome == "withdrawn"
            if is_won and (places := await self._run(places_now, recheck.citations, head)):
                return places
        return []

    async def vote(self, claim: Claim, cited: HeadLines) -> Verdict:
        """No earlier vote is kept when there is `cited` code, which it may not have seen."""
        earlier = None if cited else await self._run(self._unchanged_basis, claim)
        cast = [vote for vote in claim.finding.votes if earlier and vote.keep is not None]
        self._count_reused(cast)
        ballots = {vote.lens: _Ballot(vote) for vote in cast}
        evidence, shown = await self._run(self._evidence, claim, cited, "")
        asked = [lens for lens in self._profile.lenses if lens.id not in ballots]
        ballots |= await self._poll(claim, evidence, asked)
        readings = [*(earlier.readings if earlier else ()), *shown, *_readings(ballots)]
        verdict = await self._run(self._verdict, claim, ballots, readings)
        if not self._policy.blocks(claim.finding) or self._policy.blocks(verdict.finding):
            return verdict

        # One stray vote must not end a finding that blocks, so each against it is cast twice.
        if not any(ballot.error for ballot in ballots.values()):
            against = [lens for lens in asked if self._is_against(claim, ballots[lens.id].vote)]
            account = await self._run(self._account, claim, readings)
            evidence, _ = await self._run(self._evidence, claim, cited, account)
            ballots |= await self._poll(claim, evidence, against)
            verdict = await self._run(self._verdict, claim, ballots, readings + _readings(ballots))
        errors = [ballot.error for ballot in ballots.values() if ballot.error]
        if any(ballot.has_failed_lookup for ballot in ballots.values()):
            errors.append(ProviderError("process", _BLIND_VOTE))
        if errors and not self._policy.blocks(verdict.finding):
            return Verdict(claim.finding, claim.basis, errors)
        return verdict

    def _count_reused(self, votes: Sequence[Vote]) -> None:
        """A re-run's report must still say that a fallback decided."""
        for vote in votes:
            asked = self._models.get(vote.fallback_for or "")
            if asked and vote.model and vote.fallback_cause:
                asked.answers[Origin(vote.provider, vote.model, vote.fallback_cause)] += 1

    def _is_against(self, claim: Claim, vote: Vote) -> bool:
        is_minor = vote.severity and not self._policy.is_grave(claim.finding, vote.severity)
        return not vote.keep or bool(is_minor)

    async def _poll(
        self, claim: Claim, evidence: VoteEvidence, lenses: Sequence[Lens]
    ) -> dict[str, _Ballot]:
        by_provider: dict[str, list[Lens]] = {}
        for lens in lenses:
            by_provider.setdefault(lens.provider, []).append(lens)
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(self._ask(claim, evidence, each)) for each in by_provider.values()
            ]
        return {ballot.vote.lens: ballot for task in tasks for ballot in task.result()}

    async def _ask(
        self, claim: Claim, evidence: VoteEvidence, lenses: Sequence[Lens]
    ) -> list[_Ballot]:
        """The lenses share a provider."""
        profile = self._profile_for(claim)
        has_siblings = len(lenses) > 1
        # Patched code gives the claim another id, which no report shows.
        reported = claim.earlier.finding if self._occasion and claim.earlier else claim.finding
        model = self._models[lenses[0].provider]
        ballots, openings, asked = [], [], []
        for lens in lenses:
            request = vote_request(profile, evidence, lens, has_siblings=has_siblings)
            shifted = ShiftedAnswer(model, self._locator.evidence, request)
            if earlier := await self._run(shifted.vote):
                model.count_reuse(earlier.origin)
                ballots.append(_ballot(lens, earlier))
            else:
                role = f"voter {lens.id}{self._occasion}"
                openings.append((Topic(profile.id, role, finding=reported), request))
                asked.append((lens, shifted))
        if not asked:
            return ballots
        outcomes = await self._conversations.hold(
            model, openings, VoteReply, evidence.rounds, retry_cut_off=True
        )
        for (lens, shifted), outcome in zip(asked, outcomes, strict=True):
            ballots.append(_ballot(lens, outcome))
            if isinstance(outcome, Conclusion):
                await self._run(shifted.save_vote, outcome)
        return ballots

    def _verdict(
        self, claim: Claim, ballots: Mapping[str, _Ballot], readings: Sequence[Reading]
    ) -> Verdict:
        ordered = [ballots[lens.id] for lens in self._profile.lenses]
        finding = self._policy.with_votes(claim.finding, [ballot.vote for ballot in ordered])
        errors = [ballot.error for ballot in ordered if ballot.error]
        if not self._policy.is_undecided(finding):
            errors = [error for error in errors if error.kind == "too-large"]
        return Verdict(
            finding, basis_of(claim, readings, self._voters(claim), self._locator), errors
        )

    def _evidence(
        self, claim: Claim, cited: HeadLines, earlier: str
    ) -> tuple[VoteEvidence, list[Passage]]:
        evidence = claim_alone(claim, self._profile.lookup_rounds)._replace(earlier=earlier)
        return fit_evidence(evidence, claim, cited, self._locator, partial(self._room, claim))

    def _room(self, claim: Claim, evidence: VoteEvidence) -> int:
        """The bytes that the tightest of the voters' windows has left."""
        profile = self._profile_for(claim)
        rooms = (
            self._models[lens.provider].room(vote_request(profile, evidence, lens))
            for lens in self._profile.lenses
        )
        return min((room for room in rooms if room is not None), default=AMPLE_ROOM)

    def _account(self, claim: Claim, readings: Sequence[Reading]) -> str:
        """The earlier verdict, and what has changed since."""
        earlier = claim.earlier
        # A recheck can follow a verdict that was reached in this very run.
        if earlier is None or not self._policy.blocks(earlier.finding):
            return describe_verdict(claim.finding)
        verdict = describe_verdict(earlier.finding)
        room = self._room(claim, claim_alone(claim, 0)) - text_size(verdict)
        old = self._past.texts(earlier.basis.head if earlier.basis else earlier.trail.head)
        read = [*readings, *(earlier.basis.readings if earlier.basis else ())]
        head = self._locator.evidence.head
        return f"{verdict}\n{changes_since(claim, read, head, old, min(_CHANGES_BYTES, room // 3))}"

    def _unchanged_basis(self, claim: Claim) -> Basis | None:
        return unchanged_basis(claim, self._voters(claim), self._locator, self._policy)


def _ballot(lens: Lens, outcome: Conclusion[VoteReply] | ProviderError) -> _Ballot:
    if isinstance(outcome, ProviderError):
        return _Ballot(
            Vote(lens=lens.id, provider=lens.provider, error=str(outcome)), error=outcome
        )
    answer, origin = outcome.answer, outcome.origin
    vote = Vote(
        lens=lens.id,
        provider=origin.provider,
        model=origin.model,
        fallback_for=lens.provider if origin.cause else None,
        fallback_cause=origin.cause,
        keep=answer.keep,
        severity=answer.severity,
        explanation=mask(answer.explanation or ""),
    )
    return _Ballot(vote, outcome.readings, has_failed_lookup=outcome.has_failed_lookup)


def _readings(ballots: Mapping[str, _Ballot]) -> list[Reading]:
    return [reading for ballot in ballots.values() for reading in ballot.readings]
