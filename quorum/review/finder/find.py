"""Has the finder read a part of the change, and gives what it proposes."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from quorum.change.model import FileChange
from quorum.config.model import Profile
from quorum.evidence.credentials import mask
from quorum.evidence.gather import Evidence
from quorum.evidence.listing import list_files
from quorum.evidence.lookups.readings import digest
from quorum.evidence.surroundings import Shown, surround
from quorum.providers.interface import Origin, ProviderError, Reply, Request, Store
from quorum.review.asking.conversation import Conclusion, Conversations
from quorum.review.asking.replies import FinderReply, Proposal, read_proposal
from quorum.review.asking.requests import correction_request, finder_request
from quorum.review.asking.shifts import ShiftedAnswer
from quorum.review.asking.transcript import Topic
from quorum.review.finder.attribute import Attributor
from quorum.review.ledger import Ledger, PartEntry, Problem
from quorum.review.planning.parts import Part, halve
from quorum.review.planning.plan import Plan
from quorum.review.result import GapReason

_MOST_PROPOSALS = 1000
_MOST_CORRECTIONS = 10
_QUOTED_CHARS = 700
_RETRACTED = "retracted"
_FAULTS: dict[GapReason, str] = {
    "unreadable-finding": "does not say what is wrong, or is not an object",
    "unanchored-finding": "cites no file that the change touches",
}


@dataclass(slots=True)
class Proposals:
    """What the finder said of one part."""

    usable: list[Proposal] = field(default_factory=list)
    """Each names a changed file."""
    slips: list[tuple[GapReason, str]] = field(default_factory=list)
    """What is wrong with each of the others, and its text."""
    retracted: list[str] = field(default_factory=list)
    """The text of each that named no changed file, and that the finder then took back."""
    unread: int = 0

    def problems(self) -> list[Problem]:
        problems = [
            Problem(reason, f"The finder reported a finding that {_FAULTS[reason]}: {reported}")
            for reason, reported in self.slips
        ]
        if self.unread:
            detail = (
                f"The finder reported {_MOST_PROPOSALS + self.unread:,} findings in one reply, and "
                f"only the first {_MOST_PROPOSALS:,} were read."
            )
            problems.append(Problem("limit-exceeded", detail))
        return problems


class Finder:
    """Asks one profile's finder about each part, and sorts the findings in its reply."""

    def __init__(
        self,
        profile: Profile,
        plan: Plan,
        evidence: Evidence,
        conversations: Conversations,
        store: Store | None,
    ) -> None:
        self._profile = profile
        self._plan = plan
        self._model = plan.model
        self._evidence = evidence
        self._conversations = conversations
        self._store = store
        self._attributor = Attributor(evidence)
        # Parts wait here rather than at the provider, so that votes need not queue behind them.
        self._turns = asyncio.Semaphore(plan.model.concurrency)

    async def find(self, entry: PartEntry, ledger: Ledger) -> list[tuple[PartEntry, Proposals]]:
        """A part that is refused or cut off is halved. One that fails is recorded, and left out."""
        found = []
        pending = [entry]
        async with self._turns:
            while pending:
                entry = pending.pop()
                try:
                    proposals, entry.origin = await self._read(entry.part)
                    found.append((entry, proposals))
                except ProviderError as error:
                    if halves := _halves_after(error, entry.part):
                        self._remember_halving(entry.part)
                        pending += reversed(ledger.replace_part(entry, halves))
                    elif error.kind == "truncated":
                        # After a reply that no halving cures, the rest would only cost more.
                        for lost in (entry, *pending):
                            ledger.fail_part(lost, _failure(error))
                        break
                    else:
                        ledger.fail_part(entry, _failure(error))
        return found

    async def _read(self, part: Part) -> tuple[Proposals, Origin]:
        if self._store and self._store.get(self._halving_key(part)):
            raise ProviderError("truncated", "The reply was cut off.")
        run = self._conversations.worker.run
        files, request = await run(self._request, part)
        shifted = ShiftedAnswer(self._model, self._evidence, request)
        if earlier := await run(shifted.proposals, files):
            usable, origin = earlier
            self._model.count_reuse(origin)
            return Proposals(usable), origin
        [conclusion] = await self._conversations.hold(
            self._model,
            [(self._topic(part, "finder"), request)],
            FinderReply,
            self._plan.allotment(part).rounds,
            is_sound=lambda reply: not self._sort(reply, part).slips,
        )
        if isinstance(conclusion, ProviderError):
            raise conclusion
        proposals = self._sort(conclusion.answer, part)
        if proposals.slips:
            proposals = await self._corrected(proposals, conclusion, part)
        if not (proposals.problems() or proposals.retracted):
            await run(shifted.save_proposals, conclusion, proposals.usable, files)
        return proposals, conclusion.origin

    async def _corrected(
        self, first: Proposals, conclusion: Conclusion[FinderReply], part: Part
    ) -> Proposals:
        """Asks once for the findings that could not be used. The others stand, whatever it says."""
        asked, unasked = first.slips[:_MOST_CORRECTIONS], first.slips[_MOST_CORRECTIONS:]
        faults = [f"This finding {_FAULTS[reason]}." for reason, _ in asked]
        second = await self._ask_to_mend(
            conclusion, [reported for _, reported in asked], faults, part
        )
        if second is None:
            return first
        mended = self._sort(second, part)
        usable = [*first.usable, *(each for each in mended.usable if each not in first.usable)]
        joined = Proposals(usable, [*mended.slips, *unasked], [], max(first.unread, mended.unread))
        # Nothing tells which of them the finder has left out, so none is taken as mended.
        known = {(each.file, each.line, each.category) for each in first.usable}
        repeats = sum((each.file, each.line, each.category) in known for each in mended.usable)
        if len(second.findings or ()) - repeats < len(asked):
            joined.slips += [slip for slip in asked if slip[0] == "unreadable-finding"]
            joined.retracted = [
                reported for reason, reported in asked if reason == "unanchored-finding"
            ]
        if not joined.problems():
            # As the answer to the first request, so that a re-run makes no call.
            entries = [each.model_dump() for each in usable]
            entries += [{_RETRACTED: reported} for reported in joined.retracted]
            text = json.dumps({"findings": entries})
            self._model.remember(
                conclusion.request, Reply(text, conclusion.usage), conclusion.origin
            )
        return joined

    async def _ask_to_mend(
        self,
        conclusion: Conclusion[FinderReply],
        texts: Sequence[str],
        faults: Sequence[str],
        part: Part,
    ) -> FinderReply | None:
        answered = conclusion.request
        request = correction_request(answered, texts, faults)
        if (self._model.room(request) or 0) < 0:  # The look-ups have filled the window.
            opening = replace(answered, messages=answered.messages[:1])
            request = correction_request(opening, texts, faults)
        [outcome] = await self._conversations.hold(
            self._model,
            [(self._topic(part, "finder (asked to correct its reply)"), request)],
            FinderReply,
            0,
            is_sound=lambda reply: False,
            after=conclusion.origin,
        )
        if isinstance(outcome, ProviderError) or outcome.answer.lookups:
            return None
        return outcome.answer

    def _topic(self, part: Part, role: str) -> Topic:
        if part.prose:
            role += " of comments and documents"
        return Topic(self._profile.id, role, tuple(file.path for file in part.files))

    def _request(self, part: Part) -> tuple[Sequence[FileChange], Request]:
        allotment = self._plan.allotment(part)
        room = self._plan.surroundings_bytes(part)
        files = surround(self._shown(part), room) if room else part.files
        return files, finder_request(
            self._plan.profiles[part.files[0].path],
            files,
            prose=part.prose,
            rounds=allotment.rounds,
            directories=allotment.directories,
            has_siblings=self._plan.has_later_calls(part),
        )

    def _shown(self, part: Part) -> Sequence[Shown]:
        head = self._evidence.head
        head.load(file.path for file in part.files)
        shown = []
        for file in part.files:
            source = head.source(file.path)
            assert source and source.change
            is_piece = file.hunks != source.change.hunks
            shown.append(Shown(file, source, list(file.changed_lines()), headers_only=is_piece))
        return shown

    def _sort(self, reply: FinderReply, part: Part) -> Proposals:
        entries = reply.findings or []
        proposals = Proposals(unread=max(len(entries) - _MOST_PROPOSALS, 0))
        for entry in entries[:_MOST_PROPOSALS]:
            proposal = read_proposal(entry)
            attributed = proposal and self._attributor.attribute(proposal, part)
            if attributed:
                proposals.usable.append(attributed)
            elif isinstance(entry, dict) and entry.keys() == {_RETRACTED}:
                proposals.retracted.append(mask(str(entry[_RETRACTED]))[:_QUOTED_CHARS])
            else:
                reported = mask(json.dumps(entry, ensure_ascii=False))[:_QUOTED_CHARS]
                reason: GapReason = "unanchored-finding" if proposal else "unreadable-finding"
                proposals.slips.append((reason, reported))
        return proposals

    def _remember_halving(self, part: Part) -> None:
        """So that a re-run goes straight to the halves, whose answers are cached."""
        if self._store:
            self._store.put(self._halving_key(part), "halved", priority=part.size)

    def _halving_key(self, part: Part) -> str:
        prompt = self._profile.research_prompt
        return digest(("halved", self._model.identity, prompt, list_files(part.files)))


def _halves_after(error: ProviderError, part: Part) -> list[Part]:
    """A refused file stays whole: cut small enough, anything would pass, and mean nothing."""
    may_help = error.kind == "truncated" or (error.refused and len(part.files) > 1)
    return halve(part) if may_help else []


def _failure(error: ProviderError) -> Problem:
    is_too_large = error.kind == "too-large"
    return Problem("request-too-large" if is_too_large else "research-failed", str(error))
