"""Reviews each change of a suite with the real pipeline, and remembers the finished reviews."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pydantic import TypeAdapter

from quorum._version import __version__
from quorum.bench.cases import LABELLED, Case, Changes, Role
from quorum.bench.twins import KINDS, Kind, twin_of
from quorum.change.model import Change
from quorum.change.selection import select
from quorum.config.model import Config
from quorum.errors import UsageError
from quorum.evidence.scanner.scan import scan
from quorum.library.reviewer import decide_change
from quorum.providers.endpoint import Endpoint
from quorum.providers.identity import declared_identity, provider_identity
from quorum.providers.interface import Store
from quorum.review.options import Options
from quorum.review.result import Result


class Location(NamedTuple):
    """Lines after the change. Removed lines are placed where they stood."""

    file: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Task:
    """One review to run."""

    case: Case
    role: Role
    trial: int
    change: Change
    twin: Kind | None = None


@dataclass(frozen=True, slots=True)
class Review:
    result: Result
    seconds: float

    @property
    def is_complete(self) -> bool:
        return not self.result.gating_gaps


_STORED = TypeAdapter(Review)


def tasks_of(opened: Sequence[tuple[Case, Changes]], trials: int) -> Iterator[Task]:
    """The kind of twin rotates over cases and trials, so three trials give each case all three."""
    for trial in range(trials):
        for index, (case, changes) in enumerate(opened):
            for role, change in changes.by_role.items():
                yield Task(case, role, trial, change)
            if "flaw" in changes.by_role:
                twin = twin_of(changes.flawed, case.flaw[0], KINDS[(index + trial) % len(KINDS)])
                yield Task(case, "twin", trial, twin.change, twin.kind)


def check_case(case: Case, changes: Changes) -> None:
    """A wrong label would count as a miss of every model, and an empty change as a pass."""
    for role, change in changes.by_role.items():
        if not change.files:
            name = "flawed" if role == "flaw" else role
            advice = "Put the older commit first." if role in ("flaw", "fix") else "Drop the case."
            raise UsageError(f"Case {case.id}: its {name} change is empty. {advice}")
    for role in LABELLED:
        if role in changes.by_role:
            _check_flaw(case, changes.by_role[role])


def _check_flaw(case: Case, change: Change) -> None:
    changed = {file.path for file in change.files}
    assert change.after
    texts = change.after.read({place.file for place in case.flaw} & changed)
    for place in case.flaw:
        if place.file not in changed:
            raise UsageError(
                f"Case {case.id}: its change does not touch {place.file}. "
                "Correct `flaw`, whose paths start at the root of the repository or archive."
            )
        if place.file in texts and place.start > texts[place.file].count("\n") + 1:
            raise UsageError(
                f"Case {case.id}: {place.file} has no line {place.start}. "
                "Correct `flaw`, whose lines count in the file as it stands with the flaw."
            )


def scanner_leads(change: Change, exclude: Sequence[str] = ()) -> list[Location]:
    """Asked apart from a review, where a finder's finding replaces a lead that it repeats."""
    files = {file.path: file for file in select(change, exclude).files}
    locations = []
    for span in (lead.span for lead in scan(change, list(files.values()))):
        if span.removed:
            lines = files[span.path].changed_lines()
            stood = next(line.new for line in lines if line.kind == "-" and line.old == span.start)
            span = replace(span, start=stood, end=stood)
        locations.append(Location(span.path, span.start, span.end))
    return locations


def review(task: Task, config: Config) -> Review:
    """No answer cache: a repeated request must be a new roll of the dice, and be paid for."""
    started = time.monotonic()
    result = asyncio.run(decide_change(task.change, config, Options())).result
    return Review(result, time.monotonic() - started)


class Journal:
    """The complete reviews of one configuration. An incomplete one is run again next time."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store = store
        # Nothing tells one provider object from another unless it declares an identity.
        self._is_repeatable = all(
            isinstance(each, Endpoint) or declared_identity(each)
            for each in config.providers.values()
        )
        models = sorted((name, provider_identity(each)) for name, each in config.providers.items())
        prices = [getattr(each, "price", None) for each in config.providers.values()]
        policy = config.profiles, config.fail_on, config.exclude, config.ignore
        self._prefix = repr((__version__, models, prices, policy))

    def get(self, task: Task) -> Review | None:
        stored = self._is_repeatable and self._store.get(self._key(task))
        return _STORED.validate_json(stored) if stored else None

    def put(self, task: Task, done: Review) -> None:
        text = _STORED.dump_json(done).decode() if done.is_complete else ""
        self._store.put(self._key(task), text, worth=1)

    def _key(self, task: Task) -> str:
        change = task.change.base, task.change.head, task.twin
        return f"{self._prefix} {task.case.id} {task.role} {task.trial} {change}"
