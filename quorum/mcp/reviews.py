"""Runs the review that a call asks for, beside any others, until it ends or is cancelled."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import anyio

from quorum.change.cancellation import Cancellation
from quorum.change.checkouts import checkouts_of, choose_checkout
from quorum.config.model import Config
from quorum.errors import UsageError
from quorum.library.reviewer import Reviewer
from quorum.mcp.report import Report, report_of
from quorum.mcp.tools import Call, RepositoryCall, WorkingTreeCall
from quorum.providers.memory import MemoryStore
from quorum.review.options import Options, Progress

_OTHER_WORKTREES = (
    "The repository has other worktrees. If yours is not the one in `worktree`, name it and review"
    " again."
)


@dataclass(frozen=True, slots=True)
class Setup:
    """All that is fixed when the server starts."""

    config: Config
    repository: Path
    cache_dir: Path | None
    transcript_dir: Path | None


class Reviews:
    """They share the reviewer and its answers, which are kept in memory if not in a directory."""

    def __init__(self, reviewer: Reviewer, setup: Setup) -> None:
        self._reviewer = reviewer
        self._setup = setup
        self._store = None if setup.cache_dir else MemoryStore()

    async def run(self, call: Call, on_progress: Callable[[Progress], None]) -> Report:
        # The SDK cancels again at every await, which would cut the review's clean-up short. In a
        # task of its own, the review is cancelled once.
        git = Cancellation()
        task = asyncio.create_task(self._review(call, on_progress), context=git.context)
        try:
            return await asyncio.shield(task)
        finally:
            task.cancel()
            git.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.gather(task, return_exceptions=True)

    async def _review(self, call: Call, on_progress: Callable[[Progress], None]) -> Report:
        setup = self._setup
        directory, worktree, advice = setup.repository, None, ""
        if isinstance(call, RepositoryCall):
            checkouts = await asyncio.to_thread(_checkouts, setup.repository)
            directory = await asyncio.to_thread(choose_checkout, checkouts, call.worktree)
            worktree = str(directory)
            advice = _OTHER_WORKTREES if len(checkouts) > 1 and not call.worktree else ""
        options = Options(
            store=self._store, transcript_dir=setup.transcript_dir, on_progress=on_progress
        )
        with call.source(directory, setup.config.exclude) as read:
            result = await self._reviewer.review(read, options)
        only_uncommitted = isinstance(call, WorkingTreeCall) and not call.base
        return report_of(result, worktree, advice, only_uncommitted=only_uncommitted)


def _checkouts(repository: Path) -> list[Path]:
    try:
        return checkouts_of(repository)
    except UsageError as error:
        raise UsageError(f"{error} The server's option --repository names it.") from None
