"""Bounded rounds of look-ups, for the finder and the voters alike.

A round adds two messages and changes no earlier one, so providers cache what came before, and
the answer cache replays a whole conversation for nothing.
"""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Generic

from quorum.evidence.lookups.answers import MOST_PER_ROUND, ROUND_BYTES, LookupAnswer, Lookups
from quorum.evidence.lookups.readings import Lookup, Reading
from quorum.providers.interface import Exchange, Message, Origin, ProviderError, Request, Usage
from quorum.providers.model import Answer, Model
from quorum.review.asking.replies import Shape, read_turn
from quorum.review.asking.transcript import Topic, Transcript
from quorum.review.budget import Budget
from quorum.review.fence import fenced
from quorum.review.worker import Worker

LEAST_ROUND_BYTES = 2000
"""With less room than this, a round could not show enough to be worth a call."""

_USEFUL_ROUND_BYTES = 6000
_FRAME_BYTES = 300
_NO_ROOM = LookupAnswer("Not answered: the context window is full.")
_ANSWER_NOW = "No more look-ups are possible. This reply is final: give your whole answer now."


@dataclass(frozen=True, slots=True)
class Conclusion(Generic[Shape]):
    """A conversation that has reached its answer."""

    answer: Shape
    request: Request
    """The last one, to which `answer` is the reply."""
    usage: Usage
    origin: Origin
    readings: Sequence[Reading] = ()
    has_failed_lookup: bool = False


@dataclass(frozen=True, slots=True)
class Conversations:
    """Asks models, and answers their look-ups."""

    lookups: Lookups
    worker: Worker
    budget: Budget
    report_progress: Callable[[], None]
    transcript: Transcript | None

    async def hold(
        self,
        model: Model,
        openings: Sequence[tuple[Topic, Request]],
        shape: type[Shape],
        rounds: int,
        is_sound: Callable[[Shape], bool] = lambda answer: True,
        *,
        after: Origin | None = None,
        retry_cut_off: bool = False,
    ) -> list[Conclusion[Shape] | ProviderError]:
        """The openings share a prefix. An answer that is not sound is not cached.

        A fallback that has given one answer gives the rest, and so does the one that `after` names.
        """

        async def ask(
            requests: Sequence[Request], logs: Sequence[list[Exchange]], origin: Origin | None
        ) -> list[Answer[Shape] | ProviderError]:
            may_look_up = requests[0].may_continue
            async with self.budget.spending():
                outcomes = await model.ask_siblings(
                    requests,
                    partial(read_turn, shape=shape, may_look_up=may_look_up),
                    is_sound=lambda turn: bool(may_look_up and turn.lookups) or is_sound(turn),
                    after=origin,
                    retry_cut_off=retry_cut_off,
                    logs=logs,
                )
            self.report_progress()
            return outcomes

        async def finish(
            request: Request, log: list[Exchange], outcome: Answer[Shape] | ProviderError
        ) -> Conclusion[Shape] | ProviderError:
            results: list[LookupAnswer] = []
            while isinstance(outcome, Answer):
                asked, origin = outcome.value.asked(), outcome.origin
                if not asked or not request.may_continue:
                    readings = [reading for found in results for reading in found.readings]
                    failed = any(found.failed for found in results)
                    return Conclusion(
                        outcome.value, request, outcome.usage, origin, readings, failed
                    )
                before = request
                request, found = await self._next(model, before, asked, rounds - len(results) - 1)
                [outcome] = await ask([request], [log], origin)
                # A provider object tells the size of its window only by refusing a request.
                if isinstance(outcome, ProviderError) and outcome.kind == "too-large":
                    request, found = _extended(before, [], _NO_ROOM, 0), _NO_ROOM
                    [outcome] = await ask([request], [log], origin)
                results.append(found)
            return outcome

        requests = [request for _, request in openings]
        logs = [self.transcript.begin(topic) if self.transcript else [] for topic, _ in openings]
        outcomes = await ask(requests, logs, after)
        async with asyncio.TaskGroup() as group:
            begun = zip(requests, logs, outcomes, strict=True)
            tasks = [group.create_task(finish(*each)) for each in begun]
        return [task.result() for task in tasks]

    async def _next(
        self, model: Model, request: Request, asked: Sequence[Lookup], rounds_left: int
    ) -> tuple[Request, LookupAnswer]:
        room = model.room(_extended(request, asked, LookupAnswer(""), 0))
        size = ROUND_BYTES if room is None else _round_bytes(room - _FRAME_BYTES, rounds_left)
        if size < _FRAME_BYTES:
            return _extended(request, [], _NO_ROOM, 0), _NO_ROOM
        self.budget.lookups += min(len(asked), MOST_PER_ROUND)
        found = await self.worker.run(self.lookups.answer, asked, size)
        room = model.room(_extended(request, asked, found, 0))
        if room is not None and room < LEAST_ROUND_BYTES:
            rounds_left = 0
        return _extended(request, asked, found, rounds_left), found


def _round_bytes(room: int, rounds_left: int) -> int:
    """Leaves a third of a tight window for the rounds to come."""
    share = max(room * 2 // 3, _USEFUL_ROUND_BYTES) if rounds_left else room
    return min(ROUND_BYTES, share, room)


def _extended(
    request: Request, asked: Sequence[Lookup], found: LookupAnswer, rounds_left: int
) -> Request:
    echo = json.dumps({"lookups": [asdict(each) for each in asked[:MOST_PER_ROUND]]})
    closing = f"Answer now, or look up more. Rounds left: {rounds_left}."
    results = f"{fenced('RESULTS', found.text)}\n\n{closing if rounds_left else _ANSWER_NOW}"
    messages = (*request.messages, Message("assistant", echo), Message("user", results))
    return replace(request, messages=messages, may_continue=rounds_left > 0)
