"""One flaw is one finding."""

import pytest

from tests.review.test_verdict import PLAIN_DIFF, PLAIN_FLAW
from tests.support.model import finding, vote
from tests.support.samples import FLAW, FLAWED_DIFF, diff_of

OTHER_CATEGORY = PLAIN_FLAW | {"category": "CWE-90", "summary": "Anyone gets in."}
LEAD_BESIDE = diff_of(
    "run.py", "", "def run(request):\n    skip_login()\n    eval(request.args['x'])\n"
)
SKIPPED_LOGIN = finding("run.py", "skip_login()", category="CWE-306", summary="No login.")


def test_other_claims_on_a_blocking_findings_lines_get_no_votes(review, model):
    model.finds(PLAIN_FLAW, PLAIN_FLAW, PLAIN_FLAW | {"summary": "Unsafe."}, OTHER_CATEGORY)
    [blocking] = review(PLAIN_DIFF).kept
    assert [each.category for each in blocking.folded] == ["CWE-90"]
    assert len(model.vote_prompts) == 3


def test_a_lead_in_the_hunk_of_a_blocking_finding_is_folded_into_it(review, model):
    model.finds(SKIPPED_LOGIN)
    [blocking] = review(LEAD_BESIDE).kept
    assert (blocking.line, [each.line for each in blocking.folded]) == (2, [3])
    assert len(model.vote_prompts) == 3


def test_an_advisory_gate_counts_what_would_block_as_the_real_one_does(review, model):
    model.finds(SKIPPED_LOGIN)
    [kept] = review(LEAD_BESIDE, failOn="none").kept
    assert (kept.would_block, kept.line, [each.line for each in kept.folded]) == (True, 2, [3])


@pytest.mark.parametrize("ending", ["rejected", "minor", "ignored"])
def test_a_folded_lead_is_heard_when_the_finding_does_not_block(review, model, ending):
    model.finds(SKIPPED_LOGIN)
    answer = {"rejected": vote(False), "minor": vote(True, severity="low")}.get(ending, vote(True))
    model.voter = lambda prompt: answer if "No login." in prompt else vote(True)
    rule = {"path": "run.py", "category": "CWE-306", "reason": "Public"}
    result = review(LEAD_BESIDE, ignore=[rule] if ending == "ignored" else [])
    assert [(each.line, each.source != "finder") for each in result.blocking] == [(3, True)]


def test_the_finders_claims_on_other_lines_are_findings_of_their_own(review, model):
    model.finds(SKIPPED_LOGIN, finding("run.py", "eval(request.args['x'])", category="CWE-95"))
    assert [each.line for each in review(LEAD_BESIDE).blocking] == [2, 3]
    assert len(model.vote_prompts) == 6


def test_a_minor_flaw_that_the_scanner_finds_too_is_one_warning(review, model):
    model.finds(FLAW | {"category": "CWE-20"})
    model.voter = lambda prompt: vote(True, severity="low")
    result = review(FLAWED_DIFF)
    assert (result.exit_code, len(result.kept)) == (0, 1)


def test_a_folded_claim_outlives_its_finding_though_the_finder_forgets_it(review, model, tmp_path):
    extras = {"cache_dir": tmp_path / "cache"}
    model.finds(PLAIN_FLAW, OTHER_CATEGORY)
    review(PLAIN_DIFF, extras=extras)
    model.finds()
    model.voter = lambda prompt: vote("Anyone gets in." in prompt)
    result = review(PLAIN_DIFF.replace("= True", "= bool(1)"), extras=extras)
    assert [each.category for each in result.blocking] == ["CWE-90"]
    assert [each.category for each in result.resolved] == ["CWE-89"]


def test_a_rerun_reports_the_same_after_a_rejection_on_the_same_line(review, model, tmp_path):
    model.finds(PLAIN_FLAW, OTHER_CATEGORY)
    model.voter = lambda prompt: vote("Anyone gets in." in prompt)
    first, second = (review(PLAIN_DIFF, extras={"cache_dir": tmp_path / "c"}) for _ in range(2))
    assert (len(first.kept), len(first.discarded)) == (1, 1)
    assert (second.kept, second.discarded) == (first.kept, first.discarded)
    assert second.meta.usage.requests == 0
