"""Turns the cases of a suite into the reviews to run, and checks their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from quorum.batch.job import Job
from quorum.bench.cases import LABELLED, Case, Changes, Role
from quorum.bench.twins import KINDS, Kind, twin_of
from quorum.change.model import Change
from quorum.change.selection import select
from quorum.errors import UsageError
from quorum.evidence.scanner.scan import scan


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

    def job(self, config_label: str) -> Job:
        change, flaw = self.change, self.case.flaw
        return Job(
            key=f"{self.case.id} {self.role} {self.trial} {change.base} {change.head} {self.twin}",
            label=f"{config_label}: {self.case.id} {self.role}",
            read=lambda: change,
            flaw=(flaw[0].file, flaw[0].start) if flaw else None,
        )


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
