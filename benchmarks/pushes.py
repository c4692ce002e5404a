"""The tokens that a later push sends, as a share of the first run, with look-ups included."""

import re
import tempfile
from pathlib import Path

from benchmarks.changes import pull_request
from benchmarks.endpoint import Endpoint
from benchmarks.process import review, row
from tests.support.model import read, search, shown_change

PUSHES = 4
_LINES_AROUND = 30


def measure():
    habits = {"the lines around": _search_and_read_around, "the whole file": _search_and_read_all}
    with tempfile.TemporaryDirectory() as folder:
        for habit, lookups in habits.items():
            change = pull_request(Path(folder, habit), files=100, size=500_000, findings=10)
            with Endpoint(lookups=lookups) as endpoint:
                yield from _rows(change, endpoint, f"look-ups search and read {habit}")


def _rows(change, endpoint, habit):
    def tokens():
        cache = change.repo.path.with_suffix(".cache")
        review(endpoint, "--base", "main", "--cache-dir", cache, cwd=change.repo.path, exit_code=1)
        return sum(call.tokens for call in endpoint.calls)

    first, pushes = tokens(), []
    # The first of these files has a finding.
    for path in change.paths[:: len(change.paths) // PUSHES]:
        change.edit(path)
        pushes.append(tokens())
    yield row(
        f"A push that edits one file of 100; {habit}",
        f"{sum(pushes) / len(pushes) / first:.1%} of the first run",
        f"the mean of {PUSHES} pushes; the largest: {max(pushes):,} of {first:,} tokens",
    )
    change.merge_shifting_main()
    merge = tokens()
    yield row(
        f"Merging a main that shifts every file by a line; {habit}",
        f"{merge / first:.1%} of the first run",
        f"{merge:,} of {first:,} tokens",
    )


def _search_and_read_around(prompt):
    return _one_round(prompt, lambda path, at: read(path, at - _LINES_AROUND, at + _LINES_AROUND))


def _search_and_read_all(prompt):
    return _one_round(prompt, lambda path, at: read(path))


def _one_round(prompt, reading):
    """Finds the definition of the first function that an added line calls, and reads that file."""
    if "<<<RESULTS " in prompt or '"kind"' not in prompt.partition("<<<CHANGE ")[0]:
        return []
    for listing in shown_change(prompt).split("=== ")[1:]:
        if call := re.search(r"^(\d+)\+ +(?!def ).*?\b(\w{6,})\(", listing, re.MULTILINE):
            return [search(rf"def {call[2]}\("), reading(listing.split()[0], int(call[1]))]
    return []
