"""Keeps the finder's answers for a later head in which their lines have only shifted.

A request holds line numbers, so merging the base branch changes nearly every one. Each answer is
therefore also saved under its request without numbers, together with what the finder looked up.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import ValidationError

from quorum.change.model import FileChange
from quorum.errors import GitError
from quorum.evidence.gather import Evidence
from quorum.evidence.lookups.readings import Reading, digest
from quorum.providers.interface import Message, Origin, Reply, Request
from quorum.providers.model import Model
from quorum.review.citations import cite, places_now
from quorum.review.finding import Record
from quorum.review.history import Citation
from quorum.review.replies import Proposal, Step

# Each row of code starts with its number, so no code can pass for the fence.
_NUMBERS = re.compile(r"^\d+(?=[-+ ] )|^<<<CHANGE \w+$|^CHANGE \w+>>>$", re.MULTILINE)


class _Saved(Record):
    numbering: str
    readings: tuple[Reading, ...]
    proposals: tuple[Proposal, ...]
    places: tuple[int | Citation, ...]
    """For each proposal and step in turn: its row in the request, or else its code in the head."""


@dataclass(frozen=True, slots=True)
class ShiftedAnswer:
    """The saved answer to one `request`, which shows `files`. It runs git, so use the worker."""

    model: Model
    evidence: Evidence
    request: Request
    files: Sequence[FileChange]

    def save(
        self, proposals: Sequence[Proposal], readings: Sequence[Reading], origin: Origin
    ) -> None:
        """Saves nothing if a place could not be found again."""
        rows = {place: row for row, place in enumerate(self._rows())} if proposals else {}
        places: list[int | Citation] = []
        for each in _pointers(proposals):
            row = rows.get((each.file, each.line))
            place = self._cite(each) if row is None else row
            if place is None:
                return
            places.append(place)
        saved = _Saved(
            numbering=self._numbering(readings),
            readings=tuple(dict.fromkeys(readings)),
            proposals=tuple(proposals),
            places=tuple(places),
        )
        self.model.remember(self._unnumbered(), Reply(saved.model_dump_json()), origin)

    def load(self) -> tuple[list[Proposal], Origin] | None:
        """The proposals at their new lines, if the finder would read the same code today."""
        if not (recalled := self.model.recall(self._unnumbered())):
            return None
        reply, origin = recalled
        try:
            saved = _Saved.model_validate_json(reply.text)
        except ValidationError:
            return None
        # Where nothing can have shifted, the answer cache replays the conversation itself.
        if saved.numbering == self._numbering(saved.readings):
            return None
        if not all(map(self.evidence.lookups.still_gives, saved.readings)):
            return None
        rows, lines = self._rows(), []
        for place in saved.places:
            now = (
                [rows[place]] if isinstance(place, int) else places_now([place], self.evidence.head)
            )
            if not now:
                return None
            lines.append(now[0][1])
        return list(_moved(saved.proposals, iter(lines))), origin

    def _numbering(self, readings: Sequence[Reading]) -> str:
        """What fixes the numbers that the finder saw. Those in a look-up depend on the head."""
        return digest((self.request.messages, self.evidence.commit if readings else None))

    def _cite(self, pointer: Proposal | Step) -> Citation | None:
        with suppress(GitError):
            return cite(pointer.file, pointer.line, self.evidence.head)
        return None

    def _rows(self) -> list[tuple[str, int]]:
        """Removed lines come first, so that a number which both sides have means the head."""
        lines = ((file.path, line) for file in self.files for line in file.lines())
        ordered = sorted(lines, key=lambda each: each[1].kind != "-")
        return [(path, line.number) for path, line in ordered]

    def _unnumbered(self) -> Request:
        listing = _NUMBERS.sub("", self.request.messages[0].content)
        # A long run of blank lines is listed as one, and must not move the rows below it.
        rows = sum(len(hunk) for file in self.files for hunk in file.hunks)
        return replace(self.request, messages=(Message("user", f"{rows} rows\n{listing}"),))


def _pointers(proposals: Sequence[Proposal]) -> Iterator[Proposal | Step]:
    for proposal in proposals:
        yield from (proposal, *proposal.trace)


def _moved(proposals: Sequence[Proposal], lines: Iterator[int]) -> Iterator[Proposal]:
    """`lines` has a number for each of their `_pointers`."""
    for proposal in proposals:
        line = next(lines)
        trace = [step.model_copy(update={"line": next(lines)}) for step in proposal.trace]
        yield proposal.model_copy(update={"line": line, "trace": trace})
