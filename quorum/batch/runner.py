"""Runs reviews, several at once, and says how far they have come."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace

from quorum.batch.costs import PricedAnswers, total
from quorum.batch.job import Job, Outcome, Review
from quorum.change.model import Change
from quorum.config.model import Config
from quorum.errors import as_quorum_error, first_cause
from quorum.evidence import syntax
from quorum.library.reviewer import Reviewer, open_reviewer
from quorum.providers.interface import Store
from quorum.review.options import Options, Progress
from quorum.review.result import Usage

ReviewerFor = Callable[[Job, Change], Reviewer]


@dataclass(frozen=True, slots=True)
class Step:
    """Sent when a batch starts, with each answer or notice, and when a job ends."""

    done: int
    jobs: int
    spent: Usage
    notice: str | None = None
    ended: tuple[Job, Outcome] | None = None


@asynccontextmanager
async def _one_for_all(config: Config) -> AsyncIterator[ReviewerFor]:
    async with open_reviewer(config) as reviewer:
        yield lambda job, change: reviewer


@dataclass(frozen=True, slots=True, kw_only=True)
class Runner:
    """Reviews each job that has no review yet. It makes no patches, and keeps no history."""

    config: Config
    on_step: Callable[[Step], None]
    on_end: Callable[[Job, Outcome], Awaitable[None]] | None = None
    """Hears of each job before its place goes to the next. What it raises ends the batch."""
    at_once: int = 1
    answers: Store | None = None
    """The answer cache."""
    open_reviewers: Callable[[Config], AbstractAsyncContextManager[ReviewerFor]] = _one_for_all

    def run(self, outcomes: Mapping[Job, Outcome]) -> None:
        """Fills in `outcomes` as it goes, so they are still true if it is stopped."""
        if all(outcome.review for outcome in outcomes.values()):
            return
        try:
            asyncio.run(self._run(outcomes))
        except ExceptionGroup as group:
            raise first_cause(group) from None

    async def _run(self, outcomes: Mapping[Job, Outcome]) -> None:
        pending = iter([job for job, outcome in outcomes.items() if outcome.review is None])
        self.on_step(_step(outcomes))
        reviewers = self.open_reviewers(replace(self.config, fixes=False))
        async with reviewers as reviewer_for, asyncio.TaskGroup() as tasks:
            for _ in range(self.at_once):
                tasks.create_task(self._work(reviewer_for, pending, outcomes))

    async def _work(
        self, reviewer_for: ReviewerFor, pending: Iterator[Job], outcomes: Mapping[Job, Outcome]
    ) -> None:
        for job in pending:
            outcome = outcomes[job]
            try:
                outcome.review = await self._review(reviewer_for, job, outcomes)
                outcome.spent = outcome.review.result.meta.usage
            except Exception as error:
                if os.environ.get("QUORUM_DEBUG"):
                    raise
                outcome.error = as_quorum_error(error)
            self.on_step(replace(_step(outcomes), ended=(job, outcome)))
            if self.on_end:
                await self.on_end(job, outcome)

    async def _review(
        self, reviewer_for: ReviewerFor, job: Job, outcomes: Mapping[Job, Outcome]
    ) -> Review:
        def on_progress(progress: Progress) -> None:
            outcomes[job].spent = progress.usage
            self.on_step(replace(_step(outcomes), notice=progress.notice))

        answers = PricedAnswers(self.answers, self.config) if self.answers else None
        options = Options(store=answers, on_progress=on_progress)
        started = time.monotonic()
        with syntax.parsing():  # The parser starts while git runs.
            change = await asyncio.to_thread(job.read)
            result = (await reviewer_for(job, change).decide(change, options)).result
        cost = answers.whole_cost(result.meta.usage) if answers else result.meta.usage
        return Review(result=result, seconds=time.monotonic() - started, cost=cost)


def _step(outcomes: Mapping[Job, Outcome]) -> Step:
    done = sum(bool(each.review or each.error) for each in outcomes.values())
    return Step(done, len(outcomes), total(each.spent for each in outcomes.values()))
