"""Runs a call once, however many duplicates reach however many replicas."""

import asyncio
import hashlib
import json
import logging
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import tenacity

from quorum.serve import calls
from quorum.serve.calls import Call, CallResponse, Ending
from quorum.serve.database import Database, DatabaseError
from quorum.serve.errors import ApiError
from quorum.serve.keys import Key
from quorum.serve.requests import ChatRequest

log = logging.getLogger(__name__)

Work = Callable[[str], Awaitable[Ending]]
"""Runs the call that has this id."""


@dataclass(frozen=True, slots=True)
class Timing:
    """In seconds."""

    lease: float = 8
    heartbeat: float = 2
    poll: float = 0.1
    sweep: float = 60
    explicit_lifetime: float = 24 * 3600
    derived_lifetime: float = 15 * 60
    """Covers an SDK's retries, while a question asked again later gets a fresh answer."""
    unreplayed_lifetime: float = 60
    """For the duplicates that had already joined a call that failed or was capped."""
    storing: float = 60
    """How long an answer that was paid for waits for the database to come back."""


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class Idempotency:
    def __init__(self, database: Database, timing: Timing) -> None:
        self._database = database
        self._timing = timing
        self._running: dict[str, asyncio.Task[Ending | None]] = {}
        self._watching: dict[str, asyncio.Task[CallResponse | None]] = {}

    async def once(
        self, key: Key, chat: ChatRequest, explicit: str | None, work: Work
    ) -> tuple[str, CallResponse]:
        """The id and outcome of the call that answers `chat`, which is `work` if none does yet."""
        question = _hash(chat.model, chat.tier, [(m.role, m.content) for m in chat.messages])
        if explicit:
            slot, fingerprint = _hash(key.org, key.test, explicit), _hash(question, str(chat.limit))
            lifetime = self._timing.explicit_lifetime
        else:
            slot, fingerprint = _hash(key.id, question), question
            lifetime = self._timing.derived_lifetime

        while True:
            own = Call(f"req_{secrets.token_hex(16)}", fingerprint)
            holder = await self._database.run(calls.claim, slot, own, self._timing.lease)
            if holder is None:
                continue
            if holder.fingerprint != fingerprint:
                raise ApiError(
                    "idempotency_key_reused",
                    "This Idempotency-Key was sent with a different request. Use a new one.",
                )
            if holder is own:
                outcome = await self._lead(own.id, work, lifetime)
            else:
                outcome = holder.outcome or await self._join(holder.id)
            # No outcome means that the holder lost its lease: take over, or join whoever did.
            if outcome:
                return holder.id, outcome

    async def keep_leases(self) -> None:
        while True:
            await asyncio.sleep(self._timing.heartbeat)
            if self._running:
                await self._attempt(calls.renew, list(self._running), self._timing.lease)

    async def expire_answers(self) -> None:
        while True:
            await self._attempt(calls.sweep)
            await asyncio.sleep(self._timing.sweep)

    async def _attempt(self, work: Callable[..., None], *args: object) -> None:
        try:
            await self._database.run(work, *args)
        except DatabaseError as error:
            log.warning("%s", error)

    async def _lead(self, call_id: str, work: Work, lifetime: float) -> CallResponse | None:
        task = self._running[call_id] = asyncio.create_task(self._run(call_id, work, lifetime))
        task.add_done_callback(lambda _: self._running.pop(call_id))
        # The call outlives its caller, whose retry will join it.
        ending = await asyncio.shield(task)
        return ending.outcome if ending else None

    async def _run(self, call_id: str, work: Work, lifetime: float) -> Ending | None:
        ending = await work(call_id)
        if not ending.replayable:
            lifetime = self._timing.unreplayed_lifetime
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(DatabaseError),
            wait=tenacity.wait_random_exponential(0.05, 1),
            stop=tenacity.stop_after_delay(self._timing.storing),
            reraise=True,
        )
        run = self._database.run
        if await retrying(run, calls.finish, call_id, ending, lifetime, durable=True):
            return ending
        log.warning("%s lost its lease and was taken over, so it is not billed.", call_id)
        return None

    async def _join(self, call_id: str) -> CallResponse | None:
        if call_id in self._running:
            ending = await asyncio.shield(self._running[call_id])
            return ending.replay if ending else None
        if call_id not in self._watching:
            task = self._watching[call_id] = asyncio.create_task(self._watch(call_id))
            task.add_done_callback(lambda _: self._watching.pop(call_id))
        return await asyncio.shield(self._watching[call_id])

    async def _watch(self, call_id: str) -> CallResponse | None:
        """Follows another replica's call, on behalf of all its duplicates here."""
        while call := await self._database.run(calls.look_up, call_id):
            if call.outcome:
                return call.outcome
            await asyncio.sleep(self._timing.poll)
        return None
