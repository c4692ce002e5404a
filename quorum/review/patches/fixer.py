"""Has the finder's model propose a patch for one finding, and the panel vote on its result."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from quorum.evidence.credentials import mask
from quorum.providers.interface import Origin, ProviderError, Request
from quorum.providers.model import Model
from quorum.review.asking.conversation import Conclusion
from quorum.review.asking.replies import PatchReply
from quorum.review.asking.requests import (
    VoteEvidence,
    on_patched_code,
    patch_request,
    second_patch_request,
)
from quorum.review.asking.transcript import Topic
from quorum.review.finding import Patch
from quorum.review.ledger import Claim, Ledger
from quorum.review.patches.edits import exact_patch
from quorum.review.patches.errors import NoPatchError
from quorum.review.patches.trial import Trial
from quorum.review.setup import ProfileReview
from quorum.review.voting.panel import Panel
from quorum.review.voting.vote_evidence import AMPLE_ROOM, claim_alone, fit_evidence

_LONGEST_REASON = 300
_OCCASION = ", on the patched code"


class Fixer:
    """Makes the patches of one profile's findings. It changes no claim of the review."""

    def __init__(self, review: ProfileReview, models: Mapping[str, Model], ledger: Ledger) -> None:
        policy = replace(review.policy, profile=on_patched_code(review.policy.profile))
        # A finding that only would block is held to the same test.
        self._policy = replace(policy, fail_on="high") if policy.fail_on == "none" else policy
        self._models = models
        self._model = models[policy.profile.finder]
        self._locator = review.locator
        self._conversations = review.conversations
        self._run = review.conversations.worker.run
        self._ledger = ledger
        # Findings wait here, so that a limit leaves some patches verified and not all half done.
        self._turns = asyncio.Semaphore(self._model.concurrency)

    async def fix(self, claim: Claim) -> Patch:
        """Raises `NoPatchError`."""
        if self._locator.change.after is None:
            raise NoPatchError("A diff holds no head to patch. Review the repository instead.")
        if claim.site.index is None:
            raise NoPatchError("No model may see the finding's code.")
        if claim.site.index.prose:
            raise NoPatchError("The finding is about a comment or a document.")
        async with self._turns:
            proposal = await self._propose(claim, await self._run(self._request, claim))
            try:
                trial = await self._run(self._trial, proposal.answer, claim)
            except NoPatchError as refusal:
                again = second_patch_request(proposal.request, proposal.answer, str(refusal))
                proposal = await self._propose(claim, again, proposal.origin)
                trial = await self._run(self._trial, proposal.answer, claim)
            await self._vote(trial)
        return trial.patch

    def _request(self, claim: Claim) -> Request:
        profile = self._policy.profile_for(claim.finding.files)

        def room_with(evidence: VoteEvidence) -> int:
            room = self._model.room(patch_request(profile, claim.finding, evidence))
            return AMPLE_ROOM if room is None else room

        bare = claim_alone(claim, profile.lookup_rounds)
        evidence, _ = fit_evidence(bare, claim, [], self._locator, room_with)
        return patch_request(profile, claim.finding, evidence)

    async def _propose(
        self, claim: Claim, request: Request, after: Origin | None = None
    ) -> Conclusion[PatchReply]:
        profile = self._policy.profile
        opening = Topic(profile.id, "patcher", finding=claim.finding), request
        [outcome] = await self._conversations.hold(
            self._model, [opening], PatchReply, profile.lookup_rounds, after=after
        )
        if isinstance(outcome, ProviderError):
            raise NoPatchError(f"The request for a patch failed: {outcome}")
        if not outcome.answer.edits:
            reason = mask(outcome.answer.explanation or "")[:_LONGEST_REASON]
            raise NoPatchError(f"The model proposed no edit. {reason}".strip())
        return outcome

    def _trial(self, answer: PatchReply, claim: Claim) -> Trial:
        patch = exact_patch(answer.edits or (), self._locator)
        return Trial(patch, claim, self._policy.profile, self._locator)

    async def _vote(self, trial: Trial) -> None:
        conversations = replace(self._conversations, lookups=trial.lookups)
        panel = Panel(
            self._policy, self._models, trial.locator, trial.past, conversations, _OCCASION
        )
        self._ledger.votes += len(self._policy.profile.lenses)
        verdict = await panel.vote(trial.claim, trial.cited())
        self._ledger.votes_done += len(self._policy.profile.lenses)
        votes = verdict.finding.votes
        if errors := [*verdict.errors, *(vote.error for vote in votes if vote.keep is None)]:
            raise NoPatchError(f"A vote on the patch failed: {errors[0]}")
        # It is not enough that the finding would no longer block: a warning is still a flaw.
        if verdict.finding.status != "discarded":
            reason = next((vote.explanation for vote in votes if vote.keep), None) or ""
            kept = "The panel keeps the finding with the proposed patch."
            raise NoPatchError(f"{kept} {reason[:_LONGEST_REASON]}".strip())
