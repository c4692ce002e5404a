"""A history that has too little room."""

import random

import pytest

from quorum.providers.signing import Signer
from quorum.review.history.model import History, SavedFinding
from quorum.review.history.sealing import Seal, merge, source_key
from quorum.review.history.trail import Trail
from tests.reports.results import finding, lesser, votes

SEAL = Seal(Signer.from_secret("secret"), "org/app")


def saved(make, number):
    noise = random.Random(number)
    wordy = [
        v.model_copy(update={"explanation": noise.randbytes(400).hex()})
        for v in votes(True, True, True)
    ]
    found = make(number, summary=noise.randbytes(300).hex(), votes=wordy)
    trail = Trail(path=found.file, base_path=found.file, kind="+", first=number, length=1)
    return SavedFinding(finding=found, trail=trail)


HISTORY = History(
    findings=(
        *(saved(lesser, n) for n in range(1, 11)),
        *(saved(finding, n) for n in range(11, 21)),
    )
)


@pytest.mark.parametrize(
    ("limit", "explained", "warnings"), [(60_000, 20, 10), (30_000, 10, 10), (12_000, 0, 10)]
)
def test_explanations_go_first(limit, explained, warnings):
    text = SEAL.close(HISTORY, passed=False, limit_bytes=limit)
    findings = [each.finding for each in SEAL.open(text).findings]
    assert len(text) <= limit
    assert sum(bool(each.votes[0].explanation) for each in findings) == explained
    assert sum(not each.blocking for each in findings) == warnings


@pytest.mark.parametrize("limit", range(600, 9000, 700))
def test_a_blocking_finding_is_kept_or_its_loss_is_a_gap_from_then_on(limit):
    text = SEAL.close(HISTORY, passed=False, limit_bytes=limit)
    history = merge([(source_key(text), SEAL.open(text))], "", last_run_passed=False)
    blocking = sum(each.finding.blocking for each in history.findings)
    assert len(text) <= limit
    assert (blocking == 10) != bool(history.losses)


def test_a_history_counts_only_in_its_own_place_and_with_its_own_verdict():
    text = SEAL.close(HISTORY, passed=False, limit_bytes=60_000)
    assert SEAL.open(text) == HISTORY
    assert Seal(SEAL.signer, "org/other").open(text) is None
    assert SEAL.open(text.replace(" failed ", " passed ")) is None
