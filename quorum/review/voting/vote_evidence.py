"""Gathers what the voters are shown about a claim. The code comes from git, never the finder."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import unified_diff
from itertools import groupby, pairwise, zip_longest

from quorum.change.filetypes import holds_secrets, is_document
from quorum.change.model import FileChange, Line
from quorum.errors import GitError
from quorum.evidence.head import Head, Texts
from quorum.evidence.listing import clip, line_size, list_files, visible
from quorum.evidence.lookups.excerpts import in_definitions
from quorum.evidence.lookups.readings import Passage, Reading, passages, whole_file
from quorum.evidence.source import Source
from quorum.evidence.surroundings import Shown, surround
from quorum.providers.size import text_size
from quorum.review.asking.conversation import LEAST_ROUND_BYTES
from quorum.review.asking.requests import VoteEvidence, describe_claim
from quorum.review.diff_index import Anchor, DiffIndex
from quorum.review.finder.locate import Locator
from quorum.review.ledger import Claim
from quorum.review.rechecks.citations import HeadLines

_EVIDENCE_BYTES = 20_000
AMPLE_ROOM = 2 * _EVIDENCE_BYTES
"""Stands for the room in a window of unknown size."""

_SMALLEST_WINDOW = 300
_FENCE_BYTES = 100
_CITED_FRAME_BYTES = 400
_LONGEST_DIFF_LINE = 300
_UNKNOWN = "What has changed since is not known: the earlier commit cannot be read."
_CONTEXT_LINES = 3
_REACH = 2000


def claim_alone(claim: Claim, rounds: int) -> VoteEvidence:
    """The claim without its evidence."""
    index = claim.site.index
    assert index
    numbers = [line.number for line in index.cited(claim.site.anchor)]
    first, last = (numbers[0], numbers[-1]) if numbers else (None, None)
    return VoteEvidence(describe_claim(claim.finding, first, last), index.prose, rounds)


def fit_evidence(
    evidence: VoteEvidence,
    claim: Claim,
    cited: HeadLines,
    locator: Locator,
    room_with: Callable[[VoteEvidence], int],
) -> tuple[VoteEvidence, list[Passage]]:
    """Adds the evidence that a window has room for, and gives up look-ups if it is too tight."""
    room = room_with(evidence)
    if evidence.rounds and room < 2 * LEAST_ROUND_BYTES:
        evidence = evidence._replace(rounds=0)
        room = room_with(evidence)
    budget = min(_EVIDENCE_BYTES, room // 2 if evidence.rounds else room * 9 // 10)
    return _with_code(evidence, claim, cited, locator, budget)


def _with_code(
    evidence: VoteEvidence, claim: Claim, cited: HeadLines, locator: Locator, budget: int
) -> tuple[VoteEvidence, list[Passage]]:
    """Adds about `budget` bytes, and says what the voters will have read."""
    index, anchor = claim.site.index, claim.site.anchor
    assert index
    source = locator.source(index)
    pointed_to = in_definitions(locator.evidence.head, cited, budget * 2 // 5)
    evidence = evidence._replace(cited="\n".join(each.listing() for each in pointed_to))
    budget -= text_size(evidence.cited) + _CITED_FRAME_BYTES if cited else 0
    hunks = _window(index, anchor, max(budget * 2 // 5, _SMALLEST_WINDOW))
    [file] = surround([Shown(hunks, source, index.cited(anchor))], budget * 3 // 10)
    change = list_files([file])

    shown = {(file.path, line.new) for line in file.lines() if line.kind != "-"}
    steps = [(step.file, step.line) for step in claim.finding.trace]
    room = budget - text_size(change) - _FENCE_BYTES
    traced = in_definitions(
        locator.evidence.head, [s for s in steps if s not in shown], room, shown
    )
    route = visible(" -> ".join(f"{path}:{number}" for path, number in steps))
    listings = [each.listing() for each in traced]

    read = [
        passage for each in (*traced, *pointed_to) for passage in passages(each.source, each.hunks)
    ]
    if not index.prose:
        # Voters who can look nothing up would be shown a fix anywhere in the file.
        read += passages(source, file.hunks) if evidence.rounds else [whole_file(file.path, source)]
    return evidence._replace(
        change=change, trace="\n".join([route, *listings]) if steps else ""
    ), read


def changes_since(
    claim: Claim, readings: Iterable[Reading], head: Head, old: Texts | None, budget: int
) -> str:
    """The diff since the earlier verdict, in the files that bear on the claim."""
    assert claim.earlier
    own = claim.finding.file
    basis = claim.earlier.basis
    paths = [own, *(step.file for step in claim.finding.trace)]
    paths += [each.path for each in readings if isinstance(each, Passage)]
    if old is None:
        return _UNKNOWN
    rows: list[str] = []
    with suppress(GitError):
        for path in dict.fromkeys(paths):
            old_path = basis.path if basis and path == own else path
            rows += _diff(path, old_path, head, old, claim.finding.line if path == own else 0)
        if not rows:
            return "No difference shows in the files that the voters read. Others may have changed."
        return "\n".join(["Changed since:", *_rows_within(rows, budget)])
    return _UNKNOWN


def _diff(path: str, old_path: str, head: Head, old: Texts, near: int) -> Iterator[str]:
    """Without comments, since those of the old head were added by the change too."""
    source = head.source(path)
    is_hidden = holds_secrets(old_path) or head.is_excluded(old_path)
    is_prose = head.hides_prose and (is_document(path) or is_document(old_path))
    if is_hidden or is_prose:
        return
    old_text = old.get(old_path)
    if source is None or not source.is_whole:
        is_deleted = old_text is not None and path not in head.all_paths
        if is_deleted or source:
            yield visible(f"=== {path} {'was deleted' if is_deleted else 'cannot be compared'}")
        return
    before = Source(old_path, old_text, None, {} if head.hides_prose else None)
    numbers = list(source.code)
    hunks: list[tuple[int, list[str]]] = []
    diff = unified_diff(list(before.code.values()), list(source.code.values()), n=2, lineterm="")
    for row in list(diff)[2:]:
        if row.startswith("@@"):
            position = int(row.split()[2].partition(",")[0])
            number = numbers[position - 1] if position else 1
            hunks.append((abs(number - near), [f"=== {path}, near line {number}"]))
        else:
            hunks[-1][1].append(row[:_LONGEST_DIFF_LINE])
    for _, rows in sorted(hunks):
        yield from map(visible, rows)


def _rows_within(rows: Sequence[str], budget: int) -> Iterator[str]:
    for row in rows:
        budget -= text_size(row) + 1
        if budget < 0:
            yield "... More has changed than fits here."
            return
        yield row


def _window(index: DiffIndex, anchor: Anchor, budget: int) -> FileChange:
    """The cited lines, then the changes nearest to them, in about `budget` bytes.

    Blank lines that the change adds or removes have no say in what is chosen, so pushing one
    leaves the evidence, and with it the verdict, as it was.
    """
    if not anchor.rows:
        return index.file
    first = anchor.rows[0]
    within_reach = range(len(index.lines))[max(first - _REACH, 0) : first + _REACH]
    rows = sorted({*_near_real_changes(index, within_reach), *range(first, anchor.rows[-1] + 1)})
    non_blank = [row for row in rows if index.squeezed[row]]
    above = [row for row in reversed(non_blank) if row < first]
    below = [row for row in non_blank if row > first and row not in anchor.rows]
    outward = [row for pair in zip_longest(above, below) for row in pair if row is not None]

    shown: dict[int, Line] = {}
    room = budget
    for row in [*anchor.rows, *outward]:
        column, size = (anchor.column, budget // 2) if row == first else (0, budget // 8)
        line = clip(index.lines[row], column, size)
        room -= line_size(line) if index.squeezed[row] else 0
        if room < 0 and shown:
            break
        shown[row] = line

    runs = _runs(index, sorted(shown))
    return replace(index.file, hunks=tuple(tuple(shown[row] for row in run) for run in runs))


def _near_real_changes(index: DiffIndex, rows: range) -> Iterator[int]:
    """The rows that a diff of the same change would hold had it touched no blank line."""
    for direction in (rows, reversed(rows)):
        for _, hunk in groupby(direction, key=index.hunk_of):
            distance = _CONTEXT_LINES + 1
            for row in hunk:
                kind = index.lines[row].kind
                if kind != " " and index.squeezed[row]:
                    distance = 0
                elif kind != "+":
                    distance += 1
                if distance <= _CONTEXT_LINES:
                    yield row


def _runs(index: DiffIndex, rows: Sequence[int]) -> list[list[int]]:
    """Rows of one hunk stay together when nothing but blank lines stands between them."""
    runs = [[rows[0]]]
    for previous, row in pairwise(rows):
        if index.hunk_of(row) != index.hunk_of(previous) or any(index.squeezed[previous + 1 : row]):
            runs.append([])
        runs[-1].append(row)
    return runs
