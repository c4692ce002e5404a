import pytest

import quorum
from tests.review.test_parts import many_files
from tests.review.test_patience import reports_a_flaw
from tests.support.model import completion, finding, vote
from tests.support.samples import diff_of
from tests.support.simulation import Simulation


@pytest.mark.parametrize(
    ("limits", "needs"),
    [
        ({"parts": 1}, "parts, and limits.parts is 1"),
        ({"reviewTokens": 5000}, "tokens, and limits.reviewTokens is 5,000"),
        ({"reviewUsd": 0.01}, "limits.reviewUsd is $0.01"),
    ],
)
def test_a_review_that_cannot_fit_is_refused_before_any_call(review, model, limits, needs):
    price = {"price": {"input": 2, "output": 10}}
    result = review(
        many_files(20, 100), limits=limits, provider=price, extras={"allow_incomplete": True}
    )
    [gap] = result.meta.incomplete
    assert (result.exit_code, model.received) == (4, [])
    assert needs in gap.detail
    assert {row.status for row in result.meta.coverage} == {"unreviewed"}


@pytest.mark.parametrize(
    ("folders", "ending"),
    [
        (["web/vendor/a", "web/vendor/b", "web/app"], " Most of it is in web/vendor/."),
        (["api", "web"], "or split the change."),
    ],
)
def test_a_refusal_names_the_folder_that_holds_most_of_the_change(review, folders, ending):
    diff = "".join(diff_of(f"{folder}/main.js", "", "run();\n" * 1000) for folder in folders)
    [gap] = review(diff, limits={"reviewTokens": 5000}).meta.incomplete
    assert gap.detail.endswith(ending)


def test_spending_past_the_limit_stops_the_review(review, model):
    model.finder = lambda prompt: completion({"findings": []}, prompt_tokens=400_000)
    result = review(
        many_files(100, 100), limits={"reviewTokens": 500_000}, provider={"concurrency": 1}
    )
    assert result.exit_code == 4
    assert len(model.received) <= 3
    assert {row.status for row in result.meta.coverage} == {"reviewed", "unreviewed"}


def test_running_out_of_time_keeps_what_was_found(monkeypatch, tmp_path):
    world = Simulation(monkeypatch, tmp_path)
    # The finder answers in time, and the first voter does not.
    world.main.finder, world.main.seconds_to_answer = reports_a_flaw, 40
    result = world.review(1, world.config({"reviewMinutes": 1}))
    assert world.seconds == 60
    assert (result.exit_code, len(result.unreviewed)) == (4, 1)
    assert "limits.reviewMinutes" in result.meta.incomplete[0].detail


@pytest.mark.parametrize("decoys", [10, 900])
def test_decoys_cannot_push_a_real_finding_out_unnoticed(review, model, decoys):
    path = "pkg0/module_0.py"
    findings = [finding(path, "mark_0000000_", category=f"decoy {n}") for n in range(decoys)]
    model.finds(*findings, finding(path, "mark_0000000_", category="real"))
    model.voter = lambda prompt: vote("decoy" not in prompt)
    result = review(many_files(1, 3), limits={"findings": 10}, extras={"allow_incomplete": True})
    assert result.exit_code == 4
    assert result.unreviewed
    assert len(model.vote_prompts) == 30


def test_a_window_too_small_for_any_request_is_a_gap(review, model):
    result = review(many_files(1, 3), provider={"contextTokens": 17_000})
    assert (result.exit_code, model.received) == (4, [])
    assert [gap.reason for gap in result.meta.incomplete] == ["request-too-large"]


def test_excluded_files_do_not_count_towards_the_size_of_a_range(repo, configure):
    base = repo.commit({"a.py": "x = 1\n"})
    repo.commit({"a.py": "x = 2\n", "vendor/big.js": f"{'a' * 1023}\n" * 70_000})
    result = quorum.review_range(repo.path, base, "HEAD", configure(exclude=["vendor/"]))
    assert [row.status for row in result.meta.coverage] == ["reviewed", "skipped"]


NITS = {
    "gating": False,
    "prompts": {"research": "Find nits.", "vote": "A nit? {{lens.question}}"},
    "lenses": [{"id": "taste", "question": "Is it ugly?"}],
}


@pytest.mark.parametrize("limits", [{}, {"reviewTokens": 30_000}, {"findings": 1}])
def test_an_advisory_profile_spends_nothing_that_the_gate_needs(review, model, limits):
    path = "pkg0/module_0.py"
    nits = [finding(path, f"mark_{number:07}_", category="nit") for number in range(100)]
    flaw = [finding(path, "mark_0000110_")]
    model.finder = lambda prompt: {"findings": nits if "Find nits." in prompt else flaw}
    model.voter = lambda prompt: vote("A nit?" in prompt)
    result = review(many_files(1, 120), profiles={"nits": NITS, "security": None}, limits=limits)
    assert (result.exit_code, result.gating_gaps, len(result.discarded)) == (0, (), 1)
    assert bool(result.meta.incomplete) == bool(limits)


def test_an_advisory_profile_that_cannot_fit_is_refused_alone(review, model):
    profiles, limits = {"nits": NITS, "security": None}, {"reviewTokens": 5500}
    result = review(many_files(1, 200), profiles=profiles, limits=limits)
    assert (result.exit_code, len(model.received)) == (0, 1)
    assert [gap.profile for gap in result.meta.incomplete] == ["nits"]
