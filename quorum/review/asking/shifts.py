"""Keeps answers for a later head in which their lines have only shifted.

A request holds line numbers, so merging the base branch changes nearly every one. Each answer is
therefore also saved under its request without numbers, together with what the model looked up.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from quorum.change.model import FileChange
from quorum.errors import GitError
from quorum.evidence.gather import Evidence
from quorum.evidence.lookups.readings import Reading, digest
from quorum.providers.interface import Message, Origin, Reply, Request, Usage
from quorum.providers.model import Model
from quorum.review.asking.conversation import Conclusion
from quorum.review.asking.replies import Proposal, Shape, Step, VoteReply
from quorum.review.finding import Record
from quorum.review.history.model import Citation
from quorum.review.rechecks.citations import cite, places_now

# Each row of code starts with its number, so no code can pass for one of the other lines.
_ROW_NUMBER = r"(?m)^\d+(?=[-+ ] )"
_FENCE_TAG = r"(?m)^(<<<[A-Z]+) \w{24}$|^[A-Z]+ \w{24}>>>$"
_POINTING_LINE = r"(?m)(?<=^<<<TRACE\n).*|^Where: .*"
_POINTED_NUMBER = r"(?<=[: ])\d+(?= -> | to \d+$|$)"
_MOST_ANSWERS = 8


class _Saved(Record):
    """The answer of a voter, or that of the finder."""

    numbering: str
    readings: tuple[Reading, ...]
    vote: VoteReply | None = None
    proposals: tuple[Proposal, ...] = ()
    places: tuple[int | Citation, ...] = ()
    """For each proposal and step in turn: its row in the request, or else its code in the head."""


@dataclass(frozen=True, slots=True)
class ShiftedAnswer:
    """The saved answer to one opening `request`. It runs git, so it belongs on the worker."""

    model: Model
    evidence: Evidence
    request: Request

    def save_vote(self, conclusion: Conclusion[VoteReply]) -> None:
        self._save(conclusion, vote=conclusion.answer)

    def vote(self) -> Conclusion[VoteReply] | None:
        if not (loaded := self._load()):
            return None
        saved, origin = loaded
        if saved.vote is None:
            return None
        return Conclusion(saved.vote, self.request, Usage(), origin, saved.readings)

    def save_proposals(
        self, conclusion: Conclusion[Shape], proposals: list[Proposal], shown: Sequence[FileChange]
    ) -> None:
        """Saves nothing if one of their places could not be found again."""
        rows = {place: row for row, place in enumerate(_rows(shown))} if proposals else {}
        places = []
        with suppress(GitError):
            for each in _pointers(proposals):
                row = rows.get((each.file, each.line))
                places.append(self._cite(each) if row is None else row)
            if None not in places:
                self._save(conclusion, proposals=tuple(proposals), places=tuple(places))

    def proposals(self, shown: Sequence[FileChange]) -> tuple[list[Proposal], Origin] | None:
        """At the lines that they have now."""
        if not (loaded := self._load()):
            return None
        saved, origin = loaded
        rows = _rows(shown)
        lines = []
        for place in saved.places:
            if isinstance(place, int):
                _, line = rows[place]
            elif now := places_now([place], self.evidence.head):
                _, line = now[0]
            else:
                return None
            lines.append(line)
        return list(_moved(saved.proposals, iter(lines))), origin

    def _cite(self, pointer: Proposal | Step) -> Citation | None:
        """None too for a line that would be found again at a twin above it."""
        place, head = (pointer.file, pointer.line), self.evidence.head
        citation = cite(*place, head)
        return citation if citation and places_now([citation], head) == [place] else None

    def _save(self, conclusion: Conclusion[Shape], **answer: Any) -> None:
        if not self.model.has_cache or conclusion.has_failed_lookup:
            return
        readings = tuple(dict.fromkeys(conclusion.readings))
        saved = _Saved(numbering=self._numbering(readings), readings=readings, **answer)
        earlier = [each for each, origin in self._recall() if origin == conclusion.origin]
        by_numbering = {each.numbering: each for each in (*earlier, saved)}
        kept = list(by_numbering.values())[-_MOST_ANSWERS:]
        # With no usage it is worth least, and takes only the room that other answers leave.
        reply = Reply("\n".join(each.model_dump_json(exclude_defaults=True) for each in kept))
        self.model.remember(_unnumbered(self.request), reply, conclusion.origin)

    def _load(self) -> tuple[_Saved, Origin] | None:
        """The oldest answer that rests on today's code, so that a later one changes no re-run."""
        answers = self._recall()
        # Where nothing can have shifted, the answer cache replays the conversation itself.
        if any(saved.numbering == self._numbering(saved.readings) for saved, _ in answers):
            return None
        for saved, origin in answers:
            if all(map(self.evidence.lookups.still_gives, saved.readings)):
                return saved, origin
        return None

    def _recall(self) -> list[tuple[_Saved, Origin]]:
        if not self.model.has_cache:
            return []
        if recalled := self.model.recall(_unnumbered(self.request)):
            reply, origin = recalled
            with suppress(ValidationError):
                return [(_Saved.model_validate_json(row), origin) for row in reply.text.split("\n")]
        return []

    def _numbering(self, readings: Sequence[Reading]) -> str:
        """What fixes the numbers that the model saw. Those in a look-up depend on the head."""
        return digest((self.request.messages, self.evidence.commit if readings else None))


def _unnumbered(request: Request) -> Request:
    """A number that the claim or its trace points to becomes a mark, there and on its row."""
    marks: dict[str, str] = {}

    def marked(number: re.Match[str]) -> str:
        return marks.setdefault(number[0], f"#{len(marks)}")

    text = re.sub(_FENCE_TAG, r"\1", request.messages[0].content)
    text = re.sub(_POINTING_LINE, lambda line: re.sub(_POINTED_NUMBER, marked, line[0]), text)
    text = re.sub(_ROW_NUMBER, lambda number: marks.get(number[0], "#"), text)
    return replace(request, messages=(Message("user", text),))


def _rows(files: Sequence[FileChange]) -> list[tuple[str, int]]:
    """Removed lines come first, so that a number which both sides have means the head."""
    lines = [(file.path, line) for file in files for line in file.lines() if line.text]
    lines.sort(key=lambda each: each[1].kind != "-")
    return [(path, line.number) for path, line in lines]


def _pointers(proposals: Sequence[Proposal]) -> Iterator[Proposal | Step]:
    for proposal in proposals:
        yield proposal
        yield from proposal.trace


def _moved(proposals: Sequence[Proposal], lines: Iterator[int]) -> Iterator[Proposal]:
    """`lines` has a number for each of their `_pointers`."""
    for proposal in proposals:
        line = next(lines)
        trace = [step.model_copy(update={"line": next(lines)}) for step in proposal.trace]
        yield proposal.model_copy(update={"line": line, "trace": trace})
