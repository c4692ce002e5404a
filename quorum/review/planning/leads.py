"""Finds the files that another scanner's results are about, and accounts for every result."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from quorum.change.model import Change, ChangeFlag, Selection
from quorum.evidence.model import Lead
from quorum.review.result import LeadCounts

_ABSOLUTE = re.compile(r"/|\w:/")
_MOST_NAMED = 10


class SortedLeads(NamedTuple):
    """What becomes of the results of `--leads`."""

    on_change: Sequence[Lead] = ()
    """With the paths that the repository uses."""
    counts: LeadCounts | None = None
    flags: Sequence[ChangeFlag] = ()


def sort_leads(leads: Sequence[Lead], change: Change, selection: Selection) -> SortedLeads:
    paths = _Paths(change)
    added = {
        file.path: [line.new for line in file.lines() if line.kind == "+"]
        for file in selection.files
    }
    skipped = {each.file: each.reason for each in selection.skipped}
    named: dict[str, set[str]] = defaultdict(set)
    for lead in leads:
        if lead.span.path:
            named[_tool(lead)].add(lead.span.path)
    fits = cache(lambda tool, directory: paths.all_in(directory, named[tool]))

    @cache
    def candidates(tool: str, given: str) -> list[str]:
        """The tool may have run in any directory, unless all its paths fit only the root."""
        below = paths.ending_in(given)
        if fits(tool, ""):
            below = [path for path in below if fits(tool, path.removesuffix(_tails(given)[0]))]
        return [*paths.exact(given), *below]

    on_change: list[Lead] = []
    in_skipped: dict[str, list[Lead]] = defaultdict(list)
    unmatched: list[Lead] = []
    judged = off_change = 0
    for lead in leads:
        span = lead.span
        found = candidates(_tool(lead), span.path)
        touched = [p for p in found if any(span.start <= n <= span.end for n in added.get(p, ()))]
        if touched:
            judged += 1
            on_change += [lead._replace(span=replace(span, path=path)) for path in touched]
        elif path := next((path for path in found if path in skipped), None):
            in_skipped[path].append(lead)
        elif found or (span.path and change.after is None):  # A diff tells of no other file.
            off_change += 1
        else:
            unmatched.append(lead)
    counts = LeadCounts(
        judged=judged,
        off_change=off_change,
        in_skipped_files=sum(map(len, in_skipped.values())),
        unmatched=len(unmatched),
    )
    flags = [
        _flag(path, f"because the file is skipped ({skipped[path]})", results)
        for path, results in in_skipped.items()
    ]
    flags += _unmatched_flags(unmatched)
    return SortedLeads(on_change, counts, flags)


class _Paths:
    """The files of the head, by the names that a scanner may give them."""

    def __init__(self, change: Change) -> None:
        paths = [*(change.after.paths() if change.after else ()), *(f.path for f in change.files)]
        self._paths = {_composed(path): path for path in paths}
        self._by_name = defaultdict(list)
        for spelling in self._paths:
            self._by_name[spelling.rpartition("/")[2]].append(spelling)

    def exact(self, given: str) -> list[str]:
        return [self._paths[tail] for tail in _tails(given) if tail in self._paths][:1]

    def all_in(self, directory: str, given: Iterable[str]) -> bool:
        return all(any(directory + tail in self._paths for tail in _tails(each)) for each in given)

    def ending_in(self, given: str) -> list[str]:
        namesakes = self._by_name.get(_composed(given).rpartition("/")[2], ())
        for tail in _tails(given):
            if found := [self._paths[each] for each in namesakes if each.endswith(f"/{tail}")]:
                return found
        return []


def _tails(given: str) -> list[str]:
    """Longest first. An absolute path starts with the scanner's own checkout, wherever that is."""
    steps = [step for step in _composed(given).split("/") if step not in ("", ".", "..")]
    skippable = len(steps) if _ABSOLUTE.match(given) else 1
    return ["/".join(steps[skipped:]) for skipped in range(skippable)]


def _composed(path: str) -> str:
    return unicodedata.normalize("NFC", path)


def _tool(lead: Lead) -> str:
    return lead.rule.partition("/")[0]


def _unmatched_flags(leads: Iterable[Lead]) -> Iterator[ChangeFlag]:
    by_path = defaultdict(list)
    for lead in leads:
        by_path[lead.span.path or "(no file)"].append(lead)
    for path, results in list(by_path.items())[:_MOST_NAMED]:
        yield _flag(path, "because the repository has no such file", results)


def _flag(path: str, why: str, leads: Sequence[Lead]) -> ChangeFlag:
    rules = list(dict.fromkeys(lead.rule for lead in leads))
    named = ", ".join(rules[:_MOST_NAMED]) + (" and others" if len(rules) > _MOST_NAMED else "")
    return ChangeFlag(
        "leads-not-judged", path, f"Results of --leads were not judged, {why}: {named}."
    )
