"""Predicts what a batch will cost, by rehearsing it with a stand-in for each model."""

import json
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from quorum.batch.job import Job, JobState
from quorum.batch.runner import Runner, Step
from quorum.change.model import Change
from quorum.change.selection import select
from quorum.config.model import Config
from quorum.library.reviewer import Reviewer
from quorum.providers.endpoint import Endpoint
from quorum.providers.interface import Reply, Request, Store, Usage
from quorum.providers.model import Connections
from quorum.reports.verdict import usage
from quorum.review import result

_CHARS_PER_TOKEN = 3.5
_REPLY_TOKENS = 300
# So that git and the parser's workers have something to do while Python is busy.
_AT_ONCE = 2


def rehearse(
    jobs: Iterable[Job],
    config: Config,
    answers: Store | None = None,
    on_step: Callable[[Step], None] = lambda step: None,
) -> dict[Job, JobState]:
    """What each job would spend. Answers that are cached already are used, and cost nothing."""
    outcomes = {job: JobState() for job in jobs}
    Runner(
        config=config,
        on_step=on_step,
        at_once=_AT_ONCE,
        answers=answers and _ReadOnly(answers),
        open_reviewers=lambda config: nullcontext(partial(_rehearser, config)),
    ).run(outcomes)
    return outcomes


def expectation(expected: result.Usage) -> str:
    """The estimate and what it rests on, as a sentence."""
    if not expected.requests:
        return "Expect no call to a model."
    unpriced = " (set `price` to see the cost)" if expected.cost_usd is None else ""
    basis = f"one finding a change, the leads and {_REPLY_TOKENS} tokens a reply"
    return f"Expect about {usage(expected)}{unpriced}, at {basis}."


def _rehearser(config: Config, job: Job, change: Change) -> Reviewer:
    """The endpoints stay, so requests are sized, priced and looked up as the real ones would be."""
    flaw = job.flaw or _first_changed_line(change)
    stand_ins = {name: _StandIn(*flaw) for name in config.providers}
    endpoints = {n: each for n, each in config.providers.items() if isinstance(each, Endpoint)}
    return Reviewer(config, Connections(stand_ins, endpoints), None)


def _first_changed_line(change: Change) -> tuple[str, int]:
    for file in select(change, ()).files:
        for line in file.changed_lines():
            return file.path, line.number
    return change.files[0].path if change.files else "", 1


class _StandIn:
    """Reads one file before each answer, reports one finding in each change, and keeps it."""

    def __init__(self, file: str, line: int) -> None:
        self._file = file
        self._line = line
        self._has_reported = False

    async def complete(self, request: Request) -> Reply:
        chars = len(request.system) + sum(len(message.content) for message in request.messages)
        answer: dict[str, object] = {"findings": []}
        if request.may_continue and len(request.messages) == 1:
            answer = {"lookups": [{"kind": "read", "path": self._file}]}
        elif "keep" in (request.schema or {}).get("properties", ()):
            answer = {"explanation": "stand-in", "keep": True}
        elif not self._has_reported and self._file in request.messages[0].content:
            self._has_reported = True
            finding = dict.fromkeys(("category", "summary", "quote", "fix"), "stand-in")
            finding |= {"file": self._file, "severity": "high"}
            answer = {"findings": [{**finding, "line": self._line}]}
        return Reply(json.dumps(answer), Usage(round(chars / _CHARS_PER_TOKEN), 0, _REPLY_TOKENS))


@dataclass(frozen=True, slots=True)
class _ReadOnly:
    """The answer cache, which must never take a stand-in's answer for a model's."""

    store: Store

    def get(self, key: str) -> str | None:
        return self.store.get(key)

    def put(self, key: str, value: str, *, priority: float) -> None:
        pass
