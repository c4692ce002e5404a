"""Answers one round of look-ups. Whatever goes wrong is said in the answer, and never raised."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain, filterfalse
from typing import NamedTuple

from quorum.errors import GitError
from quorum.evidence.head import Head
from quorum.evidence.listing import list_hunks, visible
from quorum.evidence.lookups import excerpts
from quorum.evidence.lookups.corpus import Corpus, SearchHit, by_relevance
from quorum.evidence.lookups.patterns import Paths, PatternError, compile_pattern
from quorum.evidence.lookups.readings import Lookup, Matches, Reading, digest, passages, whole_file
from quorum.evidence.source import Source
from quorum.providers.size import text_size

MOST_PER_ROUND = 8
ROUND_BYTES = 24_000

_BYTES = {"read": 8000, "search": 5000, "files": 3000}
_LEAST_BYTES = 900
_NOTE_BYTES = 300
_OUTLINE_SHARE = 6
_FEW_HITS = 4
_MOST_DIRECTORIES = 60
_ANSWERS_KEPT = 512


class LookupAnswer(NamedTuple):
    """The answer to one look-up, or to a round of them."""

    text: str
    readings: tuple[Reading, ...] = ()
    failed: bool = False
    """git could not supply something, so the same look-up may give more another time."""


class Lookups:
    """Searches, reads and lists the head, under the rules of `Head`."""

    def __init__(self, head: Head) -> None:
        self._head = head
        # The voters on one finding tend to ask for the same things.
        self._answer = lru_cache(_ANSWERS_KEPT)(self._answer_anew)

    def answer(self, lookups: Sequence[Lookup], budget: int) -> LookupAnswer:
        """In at most `budget` bytes."""
        lookups = list(dict.fromkeys(lookups))
        with suppress(GitError):  # Each read then fails on its own, and says so.
            self._head.load(_path(each) for each in lookups[:MOST_PER_ROUND] if each.kind == "read")
        room = budget - _NOTE_BYTES
        answers: list[LookupAnswer] = []
        for lookup in lookups[:MOST_PER_ROUND]:
            if room < _LEAST_BYTES:
                break
            title = _title(lookup)
            allowed = min(_BYTES.get(lookup.kind, _LEAST_BYTES), room - text_size(title) - 3)
            found = self._answer(lookup, allowed)
            answers.append(found._replace(text=f"{title}\n{_cut(found.text, allowed)}"))
            room -= text_size(answers[-1].text) + 2
        texts = [each.text for each in answers]
        if len(answers) < len(lookups):
            texts.append(
                f"Not answered: your look-ups from number {len(answers) + 1} on. A round holds at "
                f"most {MOST_PER_ROUND}, and {budget:,} bytes of results."
            )
        readings = tuple(reading for each in answers for reading in each.readings)
        return LookupAnswer("\n\n".join(texts), readings, any(each.failed for each in answers))

    def still_gives(self, reading: Reading) -> bool:
        """Whether a judge would read now what it read then."""
        if isinstance(reading, Matches):
            return reading in self._answer(reading.lookup, _LEAST_BYTES).readings
        try:
            return reading.stands_in(self._head.source(reading.path))
        except GitError:
            return False

    @cached_property
    def top_directories(self) -> list[str]:
        paths = self._head.all_paths if self._head.tree else []
        tops: dict[str, None] = {}
        for path in paths:
            top, slash, _ = path.partition("/")
            if slash and top not in tops and not self._head.withholds(path):
                tops[top] = None
        return list(tops)[:_MOST_DIRECTORIES]

    def _answer_anew(self, lookup: Lookup, budget: int) -> LookupAnswer:
        kinds = {"search": self._search, "read": self._read, "files": self._files}
        if lookup.kind not in kinds:
            return LookupAnswer("Invalid: `kind` must be search, read or files.")
        try:
            return kinds[lookup.kind](lookup, budget)
        except PatternError as error:
            return LookupAnswer(f"Invalid: the glob or the pattern cannot be used, since {error}.")
        except GitError:
            text = "Failed: the repository could not be read. This says nothing of what it holds."
            is_read = lookup.kind == "read"
            nothing = whole_file(_path(lookup), None) if is_read else Matches(lookup, "")
            return LookupAnswer(text, (nothing,), failed=True)

    def _read(self, lookup: Lookup, budget: int) -> LookupAnswer:
        path = _path(lookup)
        source = self._head.source(path)
        if source is None:
            return LookupAnswer(self._why_unread(path), (whole_file(path, None),))
        first = max(lookup.start, 1)
        last = lookup.end if lookup.end >= first else source.length + 1
        room = budget - _NOTE_BYTES - text_size(source.listing(()))
        numbers, resume = excerpts.read_lines(source, first, last, room)
        notes = [] if source.is_whole else ["Only the lines of its diff are available."]
        if resume:
            room -= budget // _OUTLINE_SHARE
            numbers, resume = excerpts.read_lines(source, first, last, room)
            notes.append(f"Cut short: read on from line {resume}. The file has {source.length}.")
            notes += _later_definitions(source, resume or 0, budget // _OUTLINE_SHARE)
        elif first > source.length:
            notes.append(f"The file has {source.length} lines.")
        hunks = source.excerpt(numbers)
        # Whoever read to the end would have seen anything that is added there.
        is_open_ended = last >= source.length
        readings = (
            [whole_file(path, source)] if is_open_ended else passages(source, hunks, margin=True)
        )
        return LookupAnswer("\n".join([source.listing(hunks), *notes]), tuple(readings))

    def _why_unread(self, path: str) -> str:
        if self._head.withholds(path):
            return "Withheld: the path is excluded from review, or is named like a file of secrets."
        if self._head.tree is None:
            return "Not available: only the files of the diff can be read."
        if path in self._head.all_paths:
            return "Not available: the file is not text, or is over 1 MiB."
        name = f"/{path.rpartition('/')[2]}"
        namesakes = [each for each in self._in_reach("")[0] if f"/{each}".endswith(name)]
        hint = f" Files of that name: {', '.join(namesakes[:5])}" if namesakes else ""
        return visible(f"No regular file has this path. Links are not followed.{hint}")

    def _files(self, lookup: Lookup, budget: int) -> LookupAnswer:
        paths, notes = self._in_reach(lookup.path or lookup.query)
        rows: list[str] = []
        room = budget - _NOTE_BYTES
        for path in by_relevance(paths):
            row = visible(path) + (" (changed)" if path in self._head.changed_paths else "")
            room -= text_size(row) + 1
            if room < 0:
                notes.append(f"Cut short: {len(paths) - len(rows):,} more match. Narrow the glob.")
                break
            rows.append(row)
        return LookupAnswer("\n".join([*rows, *notes]), (Matches(lookup, digest(paths)),))

    def _search(self, lookup: Lookup, budget: int) -> LookupAnswer:
        if not lookup.query.strip():
            return LookupAnswer("Invalid: a search needs a `query`.")
        paths, notes = self._in_reach(lookup.path)
        try:
            pattern = compile_pattern(lookup.query)
        except PatternError as error:
            pattern = compile_pattern(lookup.query, literal=True)
            notes.append(f"The query was taken as plain text, since {error}.")
        corpus = self._corpus
        if corpus is None:
            raise GitError("The head could not be read.")
        hits, is_finished = corpus.search(pattern, set(paths))
        if not is_finished:
            notes.append("Cut short: the search ran out of time. Use a simpler pattern.")
        if left_out := len(corpus.left_out.intersection(paths)):
            notes.append(
                f"Not searched: {left_out:,} files, because they or the repository are too large."
            )
        matches = Matches(lookup, digest([(hit.path, hit.text.rstrip()) for hit in hits]))
        listing, read = self._show_hits(hits, budget - text_size("\n".join(notes)) - 1)
        return LookupAnswer("\n".join([listing, *notes]), (matches, *read))

    def _show_hits(self, hits: Sequence[SearchHit], budget: int) -> tuple[str, list[Reading]]:
        if not hits:
            return "No line matches.", []
        if len(hits) <= _FEW_HITS and not any(map(_is_far_in, hits)):
            shown = excerpts.in_definitions(self._head, [hit[:2] for hit in hits], budget)
            by_path = {each.source.path: each for each in shown}
            if all(hit.path in by_path and by_path[hit.path].shows(hit) for hit in hits):
                read = [passages(each.source, each.hunks, margin=True) for each in shown]
                return "\n".join(each.listing() for each in shown), [*chain(*read)]
        return excerpts.list_hits(hits, budget), []

    def _in_reach(self, glob: str) -> tuple[list[str], list[str]]:
        """The paths that a glob matches and that may be shown, with notes on the others."""
        matched = self._all_paths.matching(glob)
        paths = list(filterfalse(self._withheld.__contains__, matched))
        notes = [] if matched else ["No file matches the glob."]
        if len(paths) < len(matched):
            notes.append("Some files were withheld: excluded, or named like files of secrets.")
        if self._head.tree is None:
            notes.append("Only the diff is available, not the rest of the repository.")
        return paths, notes

    @cached_property
    def _all_paths(self) -> Paths:
        return Paths(self._head.all_paths)

    @cached_property
    def _withheld(self) -> set[str]:
        return set(filter(self._head.withholds, self._head.all_paths))

    @cached_property
    def _corpus(self) -> Corpus | None:
        """None when it could not be fetched, which is tried only once."""
        try:
            return Corpus(self._head, self._in_reach("")[0])
        except GitError:
            return None


def _path(lookup: Lookup) -> str:
    return lookup.path.strip().removeprefix("./").lstrip("/")


def _title(lookup: Lookup) -> str:
    lines = f"{lookup.start}-{lookup.end or ''}" if lookup.start or lookup.end else ""
    words = filter(None, [lookup.kind, lookup.query, lookup.path, lines])
    return _cut(visible(f"# {' '.join(words)}"), _NOTE_BYTES)


def _is_far_in(hit: SearchHit) -> bool:
    """A listing of a definition shows only the start of a long line."""
    return hit.column > _NOTE_BYTES


def _later_definitions(source: Source, start: int, budget: int) -> Iterable[str]:
    later = (number for number in source.outline.names() if number >= start)
    lines = tuple(map(source.line, excerpts.fitting(source, later, budget)))
    return ["Later definitions start at:", *list_hunks([lines])] if lines else []


def _cut(text: str, budget: int) -> str:
    """The last guard on size, for text whose characters are wider than expected."""
    if text_size(text) <= budget:
        return text
    note = " ... Cut short."
    while text and text_size(text) + len(note) > budget:
        text = text[: len(text) * 9 // 10]
    return text + note
