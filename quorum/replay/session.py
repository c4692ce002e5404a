"""One run of `quorum replay`: list the changes, review those that are not done, report."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from quorum.batch.cache import cache_directory
from quorum.batch.costs import total
from quorum.batch.estimate import rehearse
from quorum.batch.job import Job, JobState
from quorum.batch.journal import Journal
from quorum.batch.runner import Runner, Step
from quorum.change.merged import Branch
from quorum.config.model import Config
from quorum.errors import UsageError
from quorum.providers.endpoint import Endpoint
from quorum.providers.store import DirectoryStore, make_ignored_directory
from quorum.replay.outage import OutageError, OutageWatch
from quorum.replay.report import Estimate, Expected, Report, row_of
from quorum.reports.verdict import count, gaps

_MOST_AT_ONCE = 8
_CACHE_BYTES = 512 * 1024 * 1024


class Replay:
    """The last changes of a branch, and what earlier runs have kept of their reviews."""

    def __init__(self, branch: Branch, config: Config, cache_dir: Path | None) -> None:
        self._branch = branch
        self._config = config
        self._store = _private_store(cache_dir)
        self._journal = Journal(self._store, config)
        self._changes = {
            Job(each.commit, each.commit[:10], partial(branch.read, each, config.exclude)): each
            for each in branch.changes
        }
        self._outcomes = self._journal.recall(list(self._changes))

    def estimate(self, on_step: Callable[[Step], None]) -> Estimate:
        pending = [job for job, outcome in self._outcomes.items() if outcome.review is None]
        rehearsed = rehearse(pending, self._config, self._store, on_step)
        changes = [
            Expected(commit=job.key, expected=outcome.spent, problem=_problem(outcome))
            for job, outcome in rehearsed.items()
        ]
        return Estimate(
            branch=self._branch.name,
            kept=len(self._outcomes) - len(pending),
            changes=tuple(changes),
            expected=total(each.expected for each in changes),
            shortfall=shortfall(self._branch),
        )

    def run(self, at_once: int | None, on_step: Callable[[Step], None]) -> Report:
        at_once = at_once or self._default_at_once()
        kept = [each.review for each in self._outcomes.values() if each.review]
        watch = OutageWatch(self._config, kept, at_once)

        async def on_end(job: Job, outcome: JobState) -> None:
            if outcome.review:
                review = outcome.review = self._journal.timed(job, outcome.review)
                if not review.result.meta.incomplete:
                    self._journal.put(job, review)
                await watch.check(review)

        runner = Runner(
            config=self._config,
            on_step=on_step,
            on_end=on_end,
            at_once=at_once,
            answers=self._store,
        )
        started, stopped = time.monotonic(), None
        try:
            runner.run(self._outcomes)
        except OutageError as error:
            stopped = str(error)
        rows = [row_of(self._changes[job], outcome) for job, outcome in self._outcomes.items()]
        return Report(
            branch=self._branch.name,
            changes=tuple(rows),
            cost=total(row.cost for row in rows),
            spent=total(row.spent for row in rows),
            seconds=round(time.monotonic() - started, 2),
            shortfall=shortfall(self._branch),
            stopped=stopped,
        )

    def _default_at_once(self) -> int:
        """More reviews than a provider has places for would only wait, and use up their time."""
        providers = self._config.providers.values()
        return min([_MOST_AT_ONCE, *(p.concurrency for p in providers if isinstance(p, Endpoint))])


def shortfall(branch: Branch) -> str | None:
    """Why there are fewer changes than were asked for."""
    found = len(branch.changes)
    if branch.is_cut_short:
        return (
            f"This clone is shallow, and holds {found:,} of the {count(branch.asked, 'change')} "
            f"asked for. Run `git fetch --deepen={branch.asked - found}` to get the rest."
        )
    return f"The branch has only {count(found, 'change')}." if found < branch.asked else None


def _problem(outcome: JobState) -> str | None:
    if outcome.review is None:
        return str(outcome.error)
    return None if outcome.review.is_complete else gaps(outcome.review.result)[0]


def _private_store(cache_dir: Path | None) -> DirectoryStore:
    """It holds code and unfixed flaws. Without it, an interrupt would lose all that was paid."""
    directory = cache_dir / "quorum-replay" if cache_dir else cache_directory("replay")
    try:
        with suppress(FileExistsError):
            make_ignored_directory(directory)
        directory.mkdir(exist_ok=True)  # Fails if a file has that name.
        directory.chmod(0o700)
    except OSError as error:
        raise UsageError(
            f"Cannot keep answers in {directory}: {error.strerror}. Name another with --cache-dir."
        ) from None
    return DirectoryStore(directory, max_bytes=_CACHE_BYTES)
