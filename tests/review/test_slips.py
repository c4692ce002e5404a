"""A slip in a reply is repaired or asked again, and never cached."""

import pytest

from tests.review.test_verdict import PLAIN_DIFF, PLAIN_FLAW
from tests.support.model import vote
from tests.support.samples import diff_of

ELSEWHERE = PLAIN_FLAW | {"file": "app/auth.py", "quote": "if allow_everyone: return"}
UNUSABLE = [
    ("It is bad.", "unreadable-finding", "It is bad."),
    (PLAIN_FLAW | {"summary": None}, "unreadable-finding", "allow_everyone"),
    (ELSEWHERE, "unanchored-finding", "app/auth.py"),
]


def answers(model, *replies):
    left = list(replies)
    model.finder = lambda prompt: {"findings": left.pop(0) if len(left) > 1 else left[0]}


@pytest.mark.parametrize(
    "slip",
    [
        {"cwe": 89},
        {"line": "2"},
        {"line": "2-3"},
        {"line": None},
        {"line": "two"},
        {"severity": "info"},
        {"severity": "Moderate"},
        {"severity": 7},
        {"category": 89},
        {"fix": None},
        {"quote": ["allow_everyone = True"]},
        {"trace": "a.py, then b.py"},
        {"file": "app/flags.py:2"},
        {"file": "flags.py"},
        {"file": None, "quote": ""},
        ELSEWHERE | {"trace": [{"file": "app/flags.py", "line": 2, "note": "Set here."}]},
    ],
    ids=str,
)
def test_a_slip_that_loses_nothing_is_repaired(review, model, slip):
    answers(model, [PLAIN_FLAW | slip])
    model.voter = lambda prompt: vote(True, severity="High")
    [blocking] = review(PLAIN_DIFF).blocking
    assert (blocking.file, blocking.line, len(model.finder_prompts)) == ("app/flags.py", 2, 1)


def test_a_quote_counts_for_more_than_the_name_of_another_changed_file(review, model):
    answers(model, [PLAIN_FLAW | {"file": "app/other.py"}])
    [blocking] = review(PLAIN_DIFF + diff_of("app/other.py", "", "x = 1\ny = 2\n")).blocking
    assert (blocking.file, blocking.evidence) == ("app/flags.py", "allow_everyone = True")


@pytest.mark.parametrize("entry", [entry for entry, _, _ in UNUSABLE])
def test_any_other_is_asked_again_and_the_mended_reply_is_cached(review, model, tmp_path, entry):
    sound = PLAIN_FLAW | {"quote": "a = 1", "line": 1}
    answers(model, [entry, sound], [PLAIN_FLAW])
    extras = {"cache_dir": tmp_path / "cache"}
    first, second = review(PLAIN_DIFF, extras=extras), review(PLAIN_DIFF, extras=extras)
    assert ([each.line for each in first.blocking], first.meta.incomplete) == ([1, 2], ())
    assert (second.kept, second.meta.usage.requests) == (first.kept, 0)


@pytest.mark.parametrize(("entry", "reason", "said"), UNUSABLE)
def test_a_slip_that_persists_is_a_gap_that_quotes_it_and_is_not_cached(
    review, model, tmp_path, entry, reason, said
):
    answers(model, [entry, PLAIN_FLAW])
    model.voter = lambda prompt: vote(False)
    extras = {"cache_dir": tmp_path / "cache", "allow_incomplete": True}
    result = review(PLAIN_DIFF, extras=extras)
    [gap] = result.meta.incomplete
    assert (result.exit_code, len(result.discarded), gap.reason) == (4, 1, reason)
    assert said in gap.detail

    answers(model, [])
    assert review(PLAIN_DIFF, extras=extras).exit_code == 0


def test_a_correction_that_fails_leaves_the_gap(review, model):
    model.finder = lambda prompt: None if "mended" in prompt else {"findings": [ELSEWHERE]}
    assert review(PLAIN_DIFF).exit_code == 4


@pytest.mark.parametrize("role", ["finder", "voter"])
def test_a_reply_that_is_no_answer_is_quoted_with_credentials_masked(review, model, role):
    model.finds(PLAIN_FLAW)
    setattr(model, role, lambda prompt: f"Looks fine, apart from ghp_{'Zq81' * 9}.")
    gap, *_ = review(PLAIN_DIFF).meta.incomplete
    assert "It said: Looks fine, apart from ghp_[masked" in gap.detail


def test_a_finding_that_is_taken_back_is_flagged_on_every_run(review, model, tmp_path):
    answers(model, [ELSEWHERE], [])
    for requests in (2, 0):
        result = review(PLAIN_DIFF, extras={"cache_dir": tmp_path / "cache"})
        [flag] = result.meta.flags
        assert (result.exit_code, result.meta.usage.requests) == (0, requests)
        assert (flag.kind, "app/auth.py" in flag.detail) == ("retracted-finding", True)


def test_a_finding_that_could_not_be_read_cannot_be_left_out(review, model):
    answers(model, ["It is bad."], [])
    assert review(PLAIN_DIFF).exit_code == 4


def test_repeating_another_finding_mends_nothing(review, model):
    minor = PLAIN_FLAW | {"severity": "low", "category": "CWE-532"}
    answers(model, [minor, "It is bad."], [minor | {"summary": "In other words."}])
    assert [gap.reason for gap in review(PLAIN_DIFF).meta.incomplete] == ["unreadable-finding"]


@pytest.mark.parametrize("severities", [("low", "critical"), ("Critical severity", "low")])
def test_a_finding_that_is_made_twice_has_the_graver_rating(review, model, severities):
    answers(model, [PLAIN_FLAW | {"severity": each} for each in severities])
    assert [each.severity for each in review(PLAIN_DIFF).blocking] == ["critical"]
