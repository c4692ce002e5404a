"""Hears `/quorum recheck`: a new vote on a blocking finding, with code that a comment points to."""

from collections.abc import Iterable, Sequence

from quorum.errors import GitError
from quorum.review.decision.overrules import mention_named
from quorum.review.finder.locate import Locator
from quorum.review.history.model import Citation, SettledRecheck
from quorum.review.history.past import Past
from quorum.review.ledger import Claim, pool_rechecks
from quorum.review.options import Recheck
from quorum.review.rechecks.citations import HeadLines, cite, places_now
from quorum.review.voting.fold import by_file, fold
from quorum.review.voting.judge import Judge
from quorum.review.worker import Worker

_MOST_RECHECKS = 3
_MOST_PLACES = 5
_LONGEST_PATH = 200
_LONGEST_REASON = 300
_MISTYPED = (
    "A place in it cannot be read, so it was not counted. In a new comment, write each place as "
    "`<path>:<line>` on the command's own line. For the finding's own code, write nothing after "
    "the id."
)


class _RefusedError(Exception):
    """The comment gets no vote, now or later. The message is for the report."""


class _PostponedError(Exception):
    """A later run hears the comment. The message is for the report."""


def one_per_finding(rechecks: Iterable[Recheck]) -> list[Recheck]:
    """The oldest first. What one comment cites for a finding is heard together."""
    merged: dict[object, Recheck] = {}
    for each in sorted(rechecks, key=lambda recheck: recheck.number):
        earlier = merged.get(each.key, each._replace(places=()))
        merged[each.key] = each._replace(
            places=earlier.places + each.places,
            is_mistyped=earlier.is_mistyped or each.is_mistyped,
        )
    return list(merged.values())


class Rechecker:
    """Hears the rechecks of one profile's findings, once every claim has had its own hearing."""

    def __init__(self, judge: Judge, locator: Locator, past: Past, worker: Worker) -> None:
        self._judge = judge
        self._policy = judge.policy
        self._ledger = judge.ledger
        self._locator = locator
        self._head = locator.evidence.head
        self._past = past
        self._worker = worker

    async def hear(self, rechecks: Iterable[Recheck]) -> None:
        claims = self._ledger.claims(self._policy.profile.id)
        for recheck in one_per_finding(rechecks):
            if any(each.key == recheck.key for claim in claims for each in claim.rechecks):
                continue
            for group in by_file(claims):
                if named := [claim for claim in group if mention_named(claim.mentions, recheck)]:
                    await self._settle(recheck, named, group)
                    break

    async def _settle(
        self, recheck: Recheck, named: Sequence[Claim], group: Sequence[Claim]
    ) -> None:
        settled = SettledRecheck(
            comment=recheck.number, id=recheck.finding_id, line=recheck.line, outcome="refused"
        )
        try:
            blockers = self._blockers(named, group)
            places, citations = await self._worker.run(self._admit, recheck, blockers)
            reason = await self._vote(blockers, places)
        except _PostponedError as postponed:
            self._ledger.postponements[recheck.key] = str(postponed)
            return
        except _RefusedError as refused:
            settled = settled.model_copy(update={"detail": str(refused)})
        else:
            outcome = "withdrawn" if reason is None else "upheld"
            heard = {"outcome": outcome, "citations": citations, "detail": reason or ""}
            settled = settled.model_copy(update=heard)
        for claim in named:
            claim.add_rechecks([settled])
        pool_rechecks(group)
        # Claims that were folded into a withdrawn finding now need their own hearing.
        await self._judge.judge(group)

    def _blockers(self, named: Sequence[Claim], group: Sequence[Claim]) -> list[Claim]:
        """The claims that would each keep the named finding blocking."""
        flaws = fold(group, self._policy, self._judge.overrules)
        blockers = [
            claim
            for flaw in flaws
            if flaw.finding.blocking
            for claim in flaw.claims
            if self._policy.blocks(claim.finding)
            and any(claim is each or claim.site.overlaps(each.site) for each in named)
        ]
        if not blockers:
            raise _RefusedError("The finding did not block.")
        return blockers

    def _admit(
        self, recheck: Recheck, blockers: Sequence[Claim]
    ) -> tuple[HeadLines, tuple[Citation, ...]]:
        if any(c.earlier and self._past.is_ahead(c.earlier.trail.head) for c in blockers):
            raise _PostponedError("This run is for an older commit.")
        if any(claim.site.index is None for claim in blockers):
            raise _RefusedError("No model may see the finding's code.")
        heard = [each for each in blockers[0].rechecks if each.outcome != "refused"]
        if len(heard) >= _MOST_RECHECKS:
            raise _RefusedError(f"The finding has had its {_MOST_RECHECKS} rechecks.")
        if recheck.is_mistyped:
            raise _RefusedError(_MISTYPED)
        places = sorted({(path.removeprefix("./"), line) for path, line in recheck.places})
        if len(places) > _MOST_PLACES:
            raise _RefusedError(f"It cites more than {_MOST_PLACES} places.")
        try:
            places = places or [self._own_place(blockers[0])]
            citations = tuple(self._cite(path, line) for path, line in places)
        except GitError:
            raise _PostponedError("The cited code could not be read from git.") from None
        if any(self._repeats(citations, each) for each in heard):
            raise _RefusedError("The panel has already voted with that code before it.")
        return places, citations

    def _own_place(self, claim: Claim) -> tuple[str, int]:
        path, line = claim.finding.file, claim.finding.line
        source = self._head.source(path)
        numbers = source.nearby(line) if source else ()
        return path, min(numbers, key=lambda number: abs(number - line), default=line)

    def _cite(self, path: str, line: int) -> Citation:
        is_in_reach = self._policy.profile.lookup_rounds or path in self._locator.files
        if citation := is_in_reach and cite(path, line, self._head):
            return citation
        raise _RefusedError(
            f"`{path[:_LONGEST_PATH]}:{line}` holds no code that a voter may read. Give the path "
            "from the repository's root, and a line of code in the head commit."
        )

    def _repeats(self, citations: Sequence[Citation], earlier: SettledRecheck) -> bool:
        """Code that convinced the panel may be cited again once it is moved or reformatted."""
        seen = {each.content for each in earlier.citations}
        if any(each.content not in seen for each in citations):
            return False
        return earlier.outcome == "upheld" or bool(places_now(earlier.citations, self._head))

    async def _vote(self, blockers: Sequence[Claim], places: HeadLines) -> str | None:
        """Withdraws all of the claims, or gives a reason of the panel's for keeping one."""
        verdicts = []
        for claim in blockers:
            votes = len(self._policy.profile.lenses)
            self._ledger.votes += votes
            verdict = await self._judge.panel.vote(claim, places)
            self._ledger.votes_done += votes
            if verdict.errors:
                raise _PostponedError(f"A vote failed: {verdict.errors[0]}")
            if self._policy.blocks(verdict.finding):
                reasons = (vote.explanation for vote in verdict.finding.votes if vote.keep)
                return next(filter(None, reasons), "")[:_LONGEST_REASON]
            verdicts.append(verdict)
        for claim, verdict in zip(blockers, verdicts, strict=True):
            claim.withdraw(verdict)
        return None
