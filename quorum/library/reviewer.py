"""Runs reviews under one config, one at a time or side by side."""

import asyncio
import warnings
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from quorum.change.model import Change
from quorum.config.model import Config
from quorum.errors import QuorumError
from quorum.evidence import syntax
from quorum.providers.interface import Store
from quorum.providers.model import Connections, open_connections
from quorum.providers.retry_policy import RetryPolicy, now
from quorum.providers.signing import Signer
from quorum.providers.store import DirectoryStore
from quorum.review.decision.decide import Decision
from quorum.review.history.directory import HistoryDirectory
from quorum.review.options import Notices, Options
from quorum.review.pipeline import review
from quorum.review.result import Result
from quorum.review.worker import Worker

# Waits end before the review's time does, so that the gap names the provider and not the limit.
_SHARE_OPEN_TO_WAITS = 0.9


class Reviewer:
    """Its reviews share the providers' connections and concurrency, and the answer cache.

    Each has its own usage, limits and time to wait out an outage.
    """

    def __init__(self, config: Config, connections: Connections, cache_dir: Path | None) -> None:
        self._config = config
        self._connections = connections
        self._cache_dir = cache_dir
        self._store: Store | None = DirectoryStore(cache_dir) if cache_dir else None

    async def review(self, read: Callable[[], Change], options: Options) -> Result:
        """Reviews what `read` returns, with the history that the cache directory holds for it."""
        if options.allow_incomplete:
            self._config.check_allow_incomplete()
        with syntax.parsing():  # The parser starts while git runs.
            # A cancelled read has to end before its snapshot is deleted, or it leaves files behind.
            async with aclosing(Worker()) as worker:
                change = await worker.run(read)
            if not self._cache_dir or not self._config.providers:
                return (await self.decide(change, options)).result
            directory = HistoryDirectory(self._cache_dir, "local", change.name, Signer(b""))
            history = await asyncio.to_thread(lambda: directory.of_change(directory.load(), change))

            def save(decision: Decision) -> None:
                try:
                    directory.save(decision.history, passed=decision.result.exit_code == 0)
                except QuorumError as error:
                    _warn(error)
                options.on_decision(decision)

            remembering = replace(options, history=history, on_decision=save)
            return (await self.decide(change, remembering)).result

    async def decide(self, change: Change, options: Options) -> Decision:
        """The history comes in `options`, and the caller keeps the next one."""
        if options.transcript_dir is None:
            return await self._decide(change, options)
        from quorum.library.transcripts import TranscriptFolder

        folder, result = TranscriptFolder(options.transcript_dir, self._config), None

        def note(decision: Decision) -> None:
            """An interrupt while patches are made does not take the verdict with it."""
            nonlocal result
            result = decision.result
            options.on_decision(decision)

        try:
            recording = replace(options, transcript=folder.transcript, on_decision=note)
            decision = await self._decide(change, recording)
            result = decision.result
            return decision
        finally:
            try:
                folder.save(result)
            except QuorumError as error:
                _warn(error)

    async def _decide(self, change: Change, options: Options) -> Decision:
        minutes = self._config.limits.review_minutes
        retry_policy = RetryPolicy(now() + minutes * 60 * _SHARE_OPEN_TO_WAITS if minutes else None)
        if options.on_progress:
            notices = Notices(options.on_progress)
            retry_policy = retry_policy._replace(notify=notices.notify)
            options = replace(options, on_progress=notices.report)
        if options.store is None:
            options = replace(options, store=self._store)
        models = self._connections.models(options.store, retry_policy)
        with syntax.parsing():
            return await review(change, self._config, models, options)


@asynccontextmanager
async def open_reviewer(config: Config, cache_dir: Path | None = None) -> AsyncIterator[Reviewer]:
    async with open_connections(config.providers) as connections:
        yield Reviewer(config, connections, cache_dir)


async def decide_change(change: Change, config: Config, options: Options) -> Decision:
    """One review, on connections of its own."""
    with syntax.parsing():  # The parser starts while the adapters are imported.
        async with open_reviewer(config) as reviewer:
            return await reviewer.decide(change, options)


def _warn(error: QuorumError) -> None:
    """What could not be saved does not take the verdict with it."""
    warnings.warn(str(error), RuntimeWarning, stacklevel=1)
