"""Follows the steps of a saved finding's trace to this head."""

from quorum.evidence.head import Head
from quorum.evidence.source import Source
from quorum.review.align import Alignment, align, compare
from quorum.review.finding import TraceStep
from quorum.review.history import SavedFinding
from quorum.review.past import Past
from quorum.review.trace import step_at
from quorum.review.trail import VersionLines, line_key


def follow_trace(saved: SavedFinding, path: str, head: Head, past: Past) -> tuple[TraceStep, ...]:
    """A saved finding's trace in this head, where its own file is now at `path`."""
    trace = saved.finding.trace
    paths = [path if step.file == saved.finding.file else step.file for step in trace]
    head.load(paths)
    steps = []
    for step, source in zip(trace, map(head.source, paths), strict=True):
        if source:
            number = _number_now(step, source, past.version(saved.trail.head, step.file))
            steps.append(step_at(source, number, step.note))
    return tuple(filter(None, steps))


def _number_now(step: TraceStep, source: Source, old: VersionLines | None) -> int:
    """By the diff, else at the nearest line that reads the same, else where it was."""
    new = VersionLines.of(source.texts.items())
    found = Alignment()
    if old:
        at = old.position(step.line)
        found = align(compare(old.keys, new.keys), range(at, at + 1), step.code, new)
    if found.is_exact:
        return new.numbers[found.positions[0]]
    key = line_key(step.code)
    alike = [number for number, each in zip(new.numbers, new.keys, strict=True) if each == key]
    edited = [new.numbers[at] for at in found.positions[:1]]
    return min([*alike, *edited], key=lambda number: abs(number - step.line), default=step.line)
