"""Runs reviews, several at once, and says how far they have come."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace

from quorum.batch.costs import PricedAnswers, total
from quorum.batch.job import FinishedReview, Job, JobState
from quorum.change.cancellation import Cancellation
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
    """Sent when a job starts or ends, and with each answer or notice."""

    done: int
    jobs: int
    spent: Usage
    notice: str | None = None
    ended: tuple[Job, JobState] | None = None


class _Tally:
    """How far a batch has come. Only the jobs in hand are added up again at each step."""

    def __init__(self, outcomes: Mapping[Job, JobState], on_step: Callable[[Step], None]) -> None:
        self._outcomes = outcomes
        self._on_step = on_step
        self._pending = [job for job, outcome in outcomes.items() if outcome.review is None]
        self._done = len(outcomes) - len(self._pending)
        self._in_hand: dict[Job, JobState] = {}
        self._spent_on_done = Usage()

    def start_each(self) -> Iterator[tuple[Job, JobState]]:
        for job in self._pending:
            self._in_hand[job] = self._outcomes[job]
            self.report()
            yield job, self._outcomes[job]

    def end(self, job: Job) -> None:
        outcome = self._in_hand.pop(job)
        self._done += 1
        self._spent_on_done = total([self._spent_on_done, outcome.spent])
        self.report(ended=(job, outcome))

    def report(self, notice: str | None = None, ended: tuple[Job, JobState] | None = None) -> None:
        spent = total([self._spent_on_done, *(each.spent for each in self._in_hand.values())])
        self._on_step(Step(self._done, len(self._outcomes), spent, notice, ended))


@asynccontextmanager
async def _one_for_all(config: Config) -> AsyncIterator[ReviewerFor]:
    async with open_reviewer(config) as reviewer:
        yield lambda job, change: reviewer


@dataclass(frozen=True, slots=True, kw_only=True)
class Runner:
    """Reviews each job that has no review yet. It makes no patches, and keeps no history."""

    config: Config
    on_step: Callable[[Step], None]
    on_end: Callable[[Job, JobState], Awaitable[None]] | None = None
    """Hears of each job before its place goes to the next. What it raises ends the batch."""
    at_once: int = 1
    answers: Store | None = None
    """The answer cache."""
    open_reviewers: Callable[[Config], AbstractAsyncContextManager[ReviewerFor]] = _one_for_all

    def run(self, outcomes: Mapping[Job, JobState]) -> None:
        """Fills in `outcomes` as it goes, so they are still true if it is stopped."""
        if all(outcome.review for outcome in outcomes.values()):
            return
        try:
            asyncio.run(self._run(_Tally(outcomes, self.on_step)))
        except ExceptionGroup as group:
            raise first_cause(group) from None

    async def _run(self, tally: _Tally) -> None:
        jobs, git = tally.start_each(), Cancellation()
        reviewers = self.open_reviewers(replace(self.config, fixes=False))
        async with reviewers as reviewer_for, asyncio.TaskGroup() as tasks:
            workers = [
                tasks.create_task(self._work(reviewer_for, jobs, tally), context=git.context.copy())
                for _ in range(self.at_once)
            ]
            try:
                await asyncio.wait(workers)
            finally:
                git.cancel()  # Or Ctrl-C would wait for a slow fetch.

    async def _work(
        self, reviewer_for: ReviewerFor, jobs: Iterator[tuple[Job, JobState]], tally: _Tally
    ) -> None:
        for job, outcome in jobs:
            try:
                outcome.review = await self._review(reviewer_for, job, outcome, tally)
                outcome.spent = outcome.review.result.meta.usage
            except Exception as error:
                if os.environ.get("QUORUM_DEBUG"):
                    raise
                outcome.error = as_quorum_error(error)
            tally.end(job)
            if self.on_end:
                await self.on_end(job, outcome)

    async def _review(
        self, reviewer_for: ReviewerFor, job: Job, outcome: JobState, tally: _Tally
    ) -> FinishedReview:
        def on_progress(progress: Progress) -> None:
            outcome.spent = progress.usage
            tally.report(progress.notice)

        answers = PricedAnswers(self.answers, self.config) if self.answers else None
        options = Options(store=answers, on_progress=on_progress)
        started = time.monotonic()
        with syntax.parsing():  # The parser starts while git runs.
            change = await asyncio.to_thread(job.read)
            result = (await reviewer_for(job, change).decide(change, options)).result
        cost = answers.whole_cost(result.meta.usage) if answers else result.meta.usage
        return FinishedReview(result=result, seconds=time.monotonic() - started, cost=cost)
