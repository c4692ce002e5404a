"""One run of `quorum bench`: prepare the cases, say the cost, review, score."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from quorum.batch.cache import cache_directory
from quorum.batch.costs import total
from quorum.batch.estimate import expectation, rehearse
from quorum.batch.job import FinishedReview, Job, JobState
from quorum.batch.journal import Journal
from quorum.batch.runner import Runner, Step
from quorum.bench.cases import Case, Changes, CommitCase, PairCase
from quorum.bench.repositories import Repositories
from quorum.bench.scores import Report, scan_cases, score
from quorum.bench.trial import Task, check_case, tasks_of
from quorum.config.model import Config
from quorum.providers.store import DirectoryStore
from quorum.reports.verdict import count
from quorum.review.result import Usage

Say = Callable[[str], None]


class _Contender:
    """One config, and how far its reviews have come."""

    def __init__(self, label: str, config: Config, tasks: Sequence[Task], *, fresh: bool) -> None:
        self.label = label
        self.config = config
        self._tasks = {task.job(label): task for task in tasks}
        self._journal = Journal(DirectoryStore(cache_directory("bench") / "reviews"), config)
        jobs = list(self._tasks)
        self._outcomes = {job: JobState() for job in jobs} if fresh else self._journal.recall(jobs)

    def forecast(self) -> str:
        pending = [job for job, outcome in self._outcomes.items() if outcome.review is None]
        line = f"{self.label}: {count(len(pending), 'review')} to run"
        if done := len(self._tasks) - len(pending):
            line += f", {done} kept from an earlier run (--fresh repeats them)"
        return f"{line}. {expectation(self._estimate(pending))}" if pending else f"{line}."

    def run(self, on_step: Callable[[Step], None]) -> list[tuple[Task, FinishedReview]]:
        """One review at a time, so that each one's time is what a pull request would wait.

        No answer cache: a repeated request must be a new roll of the dice, and be paid for.
        """
        Runner(config=self.config, on_step=on_step, on_end=self._record).run(self._outcomes)
        reviews = filter(None, (outcome.review for outcome in self._outcomes.values()))
        return list(zip(self._tasks.values(), reviews, strict=True))

    async def _record(self, job: Job, outcome: JobState) -> None:
        if outcome.error:
            raise outcome.error
        review = outcome.review
        self._journal.put(job, review if review and review.is_complete else None)

    def _estimate(self, jobs: Sequence[Job]) -> Usage:
        """Each change is rehearsed once, however many trials it has. Its jobs share a label."""
        distinct = {job.label: job for job in reversed(jobs)}
        rehearsed = rehearse(distinct.values(), self.config)
        return total(rehearsed[distinct[job.label]].spent for job in jobs)


class Bench:
    """The configs to compare, and the cases to measure them on."""

    def __init__(
        self,
        opened: Sequence[tuple[Case, Changes]],
        configs: Mapping[str, Config],
        say: Say,
        *,
        trials: int,
        fresh: bool,
    ) -> None:
        self._opened = opened
        self._say = say
        self._trials = trials
        self._has_models = any(config.providers for config in configs.values())
        tasks = list(tasks_of(opened, trials)) if self._has_models else []
        self._contenders = [
            _Contender(label, config, tasks, fresh=fresh) for label, config in configs.items()
        ]

    def announce_cost(self) -> None:
        for each in self._contenders if self._has_models else ():
            self._say(each.forecast())

    def run(self, on_step: Callable[[Step], None]) -> Report:
        scores = []
        for each in self._contenders:
            reviews = each.run(on_step)
            scores.append(score(each.label, scan_cases(self._opened, each.config), reviews))
        return Report(cases=len(self._opened), trials=self._trials, scores=tuple(scores))


@contextmanager
def open_cases(
    cases: Sequence[Case], repositories: Repositories, say: Say
) -> Iterator[list[tuple[Case, Changes]]]:
    """Every case is fetched and checked before anything is paid for."""
    with ExitStack() as stack:
        opened = []
        for number, case in enumerate(cases, 1):
            say(f"[{number}/{len(cases)}] Preparing {case.id}")
            if isinstance(case, CommitCase | PairCase):
                changes = stack.enter_context(case.open(repositories))
            else:
                changes = stack.enter_context(case.open())
            check_case(case, changes)
            opened.append((case, changes))
        yield opened
