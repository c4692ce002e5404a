"""Finds the check runs in which earlier runs of a pull request left their findings.

A run passes on all that it inherited, so the search can end at the nearest whole history. It
reads a few more for runs that overlapped. Every commit costs one of 1,000 requests an hour.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from quorum.ci.carried_answers import is_legacy
from quorum.ci.forges.github.queries import (
    MOST_COMMITS,
    MOST_FORCE_PUSHES,
    RUNS_PER_PAGE,
    CheckRun,
    ForcePush,
    PullRequest,
    Queries,
)
from quorum.ci.forges.interface import ForgeError
from quorum.ci.job import Job
from quorum.review.history.sealing import state_of

_WHOLE_HISTORIES = 3
_COMMITS_PAST_A_HISTORY = 10
_PAGES_OF_RUNS = 10
_LONGEST_OVERLAP = timedelta(hours=2)
# A gateway need not pass on every endpoint, and a commit that was overwritten may be gone.
_NOT_THERE = (404, 422)


@dataclass(frozen=True, slots=True)
class EarlierRuns:
    """What the search found."""

    runs: Sequence[CheckRun] = ()
    """The completed ones, the newest first."""
    failure: str | None = None
    """Why findings may have been missed."""

    @property
    def last_passed(self) -> bool:
        return not self.failure and bool(self.runs) and self.runs[0].conclusion == "success"


class RunSearch:
    """Looks for check runs on the earlier heads. If one list of heads fails, it tries the rest."""

    def __init__(self, queries: Queries, check_name: str, warn: Callable[[str], None]) -> None:
        self._queries = queries
        self._check_name = check_name
        self._warn = warn
        self._runs: dict[str, list[CheckRun]] = {}
        self._failure: str | None = None

    def run(self, job: Job, head: str, pull: PullRequest | ForgeError | None) -> EarlierRuns:
        """`pull` is the error itself when the pull request could not be read."""
        nearest = [head, job.previous_head, pull.head if isinstance(pull, PullRequest) else None]
        for commit in filter(None, nearest):
            with self._noting_failure():
                self._runs_of(commit)
        latest = self._completed()[:1]
        is_enough = not self._failure and any(
            _is_whole(run) or run.conclusion == "success" for run in latest
        )
        if isinstance(pull, ForgeError) and pull.transient:
            self._failure = str(pull)
        elif isinstance(pull, ForgeError) and job.base_branch:
            # Without `pull-requests: read`, commits can still be compared.
            for commit in filter(None, (head, job.previous_head)):
                with self._noting_failure():
                    self._walk(self._queries.commits_between(job.base_branch, commit))
        elif isinstance(pull, PullRequest) and job.pull_request:
            with self._noting_failure():
                self._search_commits(job, job.pull_request, is_enough)
            with self._noting_failure():
                self._search_force_pushes(job.pull_request, pull.base_branch)
        return EarlierRuns(self._completed(), None if is_enough else self._failure)

    def _search_commits(self, job: Job, number: int, is_enough: bool) -> None:
        commits = self._queries.commits(number)
        # GitHub lists the oldest, so a run on one of the others cannot be found.
        if len(commits) >= MOST_COMMITS and job.previous_head and not is_enough:
            self._failure = f"GitHub lists only {MOST_COMMITS} commits of a pull request"
        self._walk(commits)

    def _search_force_pushes(self, number: int, base_branch: str) -> None:
        pushes = self._queries.force_pushes(number)
        for push in pushes:
            if self._is_covered(push):
                return
            # The commit that had the last run may be one behind the head that was overwritten.
            if push.before and not any(map(_is_whole, self._runs_of(push.before))):
                with self._noting_failure():
                    self._walk(self._queries.commits_between(base_branch, push.before))
        if len(pushes) >= MOST_FORCE_PUSHES:
            self._failure = f"there were over {MOST_FORCE_PUSHES} force-pushes since the last run"

    def _is_covered(self, push: ForcePush) -> bool:
        """Whether a run that began well after the push has already taken in what it overwrote."""
        starts = [run.started_at for run in self._completed() if _is_whole(run) and run.started_at]
        return bool(push.at and starts and push.at + _LONGEST_OVERLAP < max(starts))

    def _walk(self, commits: Iterable[str]) -> None:
        texts: set[str | None] = set()
        since_last = 0
        for commit in commits:
            whole = {run.text for run in self._runs_of(commit) if _is_whole(run)}
            since_last = 0 if whole else since_last + 1
            texts |= whole
            if len(texts) >= _WHOLE_HISTORIES or (texts and since_last >= _COMMITS_PAST_A_HISTORY):
                return

    def _runs_of(self, commit: str) -> list[CheckRun]:
        if commit not in self._runs:
            runs: list[CheckRun] = []
            try:
                for page in range(1, _PAGES_OF_RUNS + 1):
                    runs += self._queries.check_runs(commit, self._check_name, page)
                    if len(runs) < page * RUNS_PER_PAGE or any(map(_is_whole, runs)):
                        break
            except ForgeError as error:
                if error.status not in _NOT_THERE:
                    self._failure = str(error)
                    raise
            self._runs[commit] = runs
        return self._runs[commit]

    def _completed(self) -> list[CheckRun]:
        runs = (run for runs in self._runs.values() for run in runs if run.conclusion)
        return sorted(runs, key=lambda run: run.id, reverse=True)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except ForgeError as error:
            if error.transient:
                self._failure = str(error)
            if error.status not in _NOT_THERE:
                self._warn(f"cannot look for all saved findings ({error}).")


def _is_whole(run: CheckRun) -> bool:
    """Whether the run saved a complete history."""
    text = run.text or ""
    return state_of(text) in ("passed", "failed") or is_legacy(text)
