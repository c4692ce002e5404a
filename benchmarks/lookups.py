"""What look-ups cost in a large repository, beside one `git grep` of the same tree."""

import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from statistics import median

from benchmarks.endpoint import Endpoint
from benchmarks.process import growth, in_turn, review, row
from benchmarks.repository import path_of, repository, source_of
from quorum.change.local import read_range
from quorum.evidence.gather import Evidence
from quorum.evidence.lookups.answers import MOST_PER_ROUND, ROUND_BYTES
from quorum.evidence.lookups.readings import Lookup

FILES = 50_000
RUNS = 5


def measure():
    with tempfile.TemporaryDirectory() as folder:
        small, large = (_changed(Path(folder, str(files)), files) for files in (FILES // 10, FILES))
        yield from _rounds(large)
        yield from _growth(small, large)


def _changed(folder, files):
    repo = repository(folder, files, 1)
    repo.commit({path_of(7): source_of(7, 1)})
    return repo


def _rounds(repo):
    greps, firsts, laters = [], [], []
    for _ in range(RUNS):
        greps.append(_seconds(repo.git, "grep", "-nE", "def step_4242_[0-3]", "HEAD"))
        change = read_range(repo.path, "HEAD~")
        lookups = Evidence(change, change.files, apart=True).lookups
        firsts.append(_seconds(lookups.answer, _round(1), ROUND_BYTES))
        laters.append(_seconds(lookups.answer, _round(2), ROUND_BYTES))
    grep = median(greps)
    for name, seconds in (("The first round", median(firsts)), ("A later round", median(laters))):
        yield row(
            f"{name} of eight look-ups in {FILES:,} files",
            f"{seconds / grep:.1f}x one git grep",
            f"{seconds:.2f} s; git grep: {grep:.2f} s",
        )


def _growth(small, large):
    """Whole reviews, whose finder asks for a number of look-ups."""
    with Endpoint() as endpoint:

        def review_with(repo, count):
            wanted = [asdict(each) for seed in (1, 2, 3) for each in _round(seed)][:count]

            def next_round(prompt):
                return wanted[prompt.count("<<<RESULTS ") * MOST_PER_ROUND :][:MOST_PER_ROUND]

            endpoint.lookups = next_round
            return review(endpoint, "--base", "HEAD~", cwd=repo.path)

        contenders = {
            "small": lambda: review_with(small, 20),
            "few": lambda: review_with(large, 2),
            "many": lambda: review_with(large, 20),
        }
        in_small, few, many = in_turn(contenders, runs=1).values()
    yield growth("Ten times the look-ups", few, many, f"2: {few}; 20: {many}")
    detail = f"{FILES // 10:,} files: {in_small}; {FILES:,} files: {many}"
    yield growth("Ten times the repository, with 20 look-ups", in_small, many, detail)


def _round(seed):
    """Five searches, two reads and a list, all new."""
    numbers = [seed * 7919 + step * 997 for step in range(8)]
    return [
        *(Lookup("search", rf"def step_{number % FILES}_[0-3]\(") for number in numbers[:3]),
        Lookup("search", rf"(?i)\bSTEP_{numbers[3] % FILES}_\d+|require_login", "*.py"),
        Lookup("search", rf"'module': {numbers[4] % FILES},", "area*/**/*.py"),
        *(Lookup("read", path=path_of(number % FILES)) for number in numbers[5:7]),
        Lookup("files", path=f"**/package{seed}/*"),
    ]


def _seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start
