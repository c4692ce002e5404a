"""Answers and blocking findings travel from run to run in the check run."""

import random

import pytest

from tests.ci.harness import CONFIG, FLAW, FLAWED
from tests.support.model import KEY, finding, vote
from tests.support.server import Response

BLANK_LINE_ADDED = {"app.py": FLAWED.replace("def export", "\ndef export")}


@pytest.fixture
def pull(gate, github):
    """A pull request that has failed once. From then on, the models would let it through."""
    pull = github.open_pull_request({"app.py": FLAWED})
    assert gate.run(pull).exit_code == 1
    gate.model.finds()
    gate.model.voter = lambda prompt: vote(False)
    gate.model.received.clear()
    return pull


def test_a_re_run_makes_no_call_and_gives_the_same_verdict(gate, github, pull):
    assert (gate.command(gate.env(pull)).exit_code, gate.model.received) == (1, [])
    assert github.check_runs[0]["annotations"] == github.check_runs[1]["annotations"]
    assert KEY not in str(github.check_runs)


def test_a_blank_line_does_not_roll_the_dice_again(gate, pull):
    pull.push(BLANK_LINE_ADDED)
    assert (gate.command(gate.env(pull)).exit_code, gate.model.vote_prompts) == (1, [])
    assert gate.check["annotations"][0]["start_line"] == 9


def test_fixing_the_flaw_passes(gate, pull):
    pull.push({"app.py": FLAWED.replace(FLAW, "return read(user, note)")})
    assert gate.run(pull).exit_code == 0


@pytest.mark.parametrize("force", [False, True])
def test_pushes_that_never_ran_lose_nothing(gate, pull, force):
    for number in range(3):
        pull.push(BLANK_LINE_ADDED | {"other.py": f"a = {number}\n"}, force=force)
    assert gate.run(pull).exit_code == 1


@pytest.mark.parametrize(
    "breakage", [{"INPUT_FAIL_ON": "sometimes"}, {"INPUT_LEADS": "/nonexistent.sarif"}]
)
def test_a_run_that_ends_in_an_error_passes_on_what_it_inherited(gate, github, pull, breakage):
    pull.push(BLANK_LINE_ADDED)
    assert gate.run(pull, **breakage).exit_code == 2
    del github.check_runs[0]
    assert gate.run(pull).exit_code == 1


def test_every_valid_state_is_merged_and_a_forged_one_hides_none(gate, github, pull):
    first = github.check_runs.pop()
    assert gate.run(pull).exit_code == 0  # An overlapping run, which saw nothing of the first.
    forged = {"text": first["output"]["text"].replace(" failed ", " passed ")}
    github.check_runs += [first | {"id": 1}, first | {"id": 9999, "output": forged}]
    pull.push(BLANK_LINE_ADDED)
    assert gate.run(pull).exit_code == 1


@pytest.mark.parametrize("fixed", [FLAW, "log(user)"])
def test_overlapping_runs_keep_each_others_findings_in_one_file(gate, github, pull, fixed):
    first = github.check_runs.pop()
    gate.model.finds(finding("app.py", "log(user)", 7, category="CWE-532"))
    gate.model.voter = lambda prompt: vote(True)
    assert gate.run(pull).exit_code == 1
    github.check_runs.insert(0, first)

    gate.model.finds()
    pull.push({"app.py": FLAWED.replace(f"    {fixed}\n", "\n")})
    assert [each.line for each in gate.run(pull).result.blocking] == [7 if fixed == FLAW else 8]


def test_a_failed_search_for_answers_is_in_the_report_and_loses_none(gate, github, pull):
    github.fault = lambda r, answer: Response({}, 502) if "check-runs?" in r.path else answer()
    assert gate.run(pull).exit_code == 4
    assert "Earlier findings could not be read" in gate.check["output"]["summary"]

    github.fault = lambda r, answer: answer()
    assert gate.run(pull).exit_code == 1


@pytest.mark.parametrize("planted", ["build", "build/cache", "build/cache/entry.quorum/x"])
def test_a_change_cannot_shut_out_the_cache_directory(gate, github, pull, planted):
    (github.repo.path / planted).parent.mkdir(parents=True, exist_ok=True)
    (github.repo.path / planted).symlink_to("/nonexistent")
    github.check_out(gate.workspace, pull.push({}))
    ended = gate.run_in(gate.env(pull), cache_dir=gate.workspace / "build/cache")
    assert (ended.exit_code, "--cache-dir" in ended.log) == (2, True)


def test_the_merge_queue_reuses_the_pull_requests_answers(gate, github, pull):
    github.push("main", {"unrelated.txt": "Moved on.\n"})
    ended = gate.run_in(gate.event_env("merge_group", pull.enqueue()))
    assert (ended.exit_code, gate.model.received) == (1, [])


def test_policy_is_applied_afresh(gate, github, pull):
    github.push("main", {CONFIG: "ignore:\n  - { path: app.py, reason: Exports are public }\n"})
    assert (gate.run(pull).exit_code, gate.model.received) == (0, [])


def test_a_cache_key_outlives_the_api_key(gate, github):
    pull = github.open_pull_request({"app.py": FLAWED})
    gate.run(pull, INPUT_CACHE_KEY="secret")
    rotated = gate.run(pull, QUORUM_CACHE_KEY="secret", QUORUM_RESEARCH_API_KEY="rotated")
    assert rotated.result.meta.usage.requests == 0
    assert gate.run(pull, QUORUM_CACHE_KEY="another").result.meta.usage.reused == 0


def test_with_no_key_the_run_is_uncached_and_says_so(gate, github, tmp_path):
    env = gate.env(github.open_pull_request({"app.py": FLAWED})) | {"QUORUM_RESEARCH_API_KEY": ""}
    for options in ({}, {"cache_dir": tmp_path / "cache"}):
        ended = gate.run_in(env, **options)
        assert (ended.exit_code, ended.result.meta.usage.requests > 0) == (1, True)
        assert "quorum-answers" not in gate.check["output"]["text"]
        assert "uncached" in ended.log
        assert "uncached" in ended.step_summary
    assert len(list((tmp_path / "cache").glob("*.quorum"))) == 1  # The history alone.


def test_a_cache_directory_counts_only_when_signed(gate, github, tmp_path):
    pull = github.open_pull_request({"app.py": FLAWED})
    finder, cache = gate.model.finder, tmp_path / "cache"
    gate.model.finds()
    planted = gate.run_in(gate.env(pull) | {"QUORUM_CACHE_KEY": "the author's"}, cache_dir=cache)
    assert planted.exit_code == 0

    gate.model.finder = finder
    assert gate.run_in(gate.env(pull), cache_dir=cache).exit_code == 1
    assert gate.run_in(gate.env(pull), cache_dir=cache).result.meta.usage.requests == 0


def test_force_push_history_that_cannot_be_read_is_only_a_warning(gate, github, pull):
    github.fault = lambda r, answer: Response({"data": None}) if "graphql" in r.path else answer()
    pull.push(BLANK_LINE_ADDED, force=True)
    ended = gate.run(pull)
    assert ended.exit_code == 1
    assert "cannot look for all saved findings" in ended.log


def test_editing_one_of_a_hundred_files_sends_little(gate, github, record_property):
    numbers = random.Random(5)

    def module(number):
        template = "def step_{0}_{1}(order):\n    return order.total * {2} + order.fee_{2}\n\n\n"
        return "".join(template.format(number, n, numbers.randrange(10**6)) for n in range(68))

    def bytes_sent(pull):
        gate.model.received.clear()
        assert gate.command(gate.env(pull)).exit_code == 1
        return sum(len(each.body) for each in gate.model.received)

    files = {f"shop/p{n // 10}/m{n}.py": module(n) for n in range(99)} | {"app.py": FLAWED}
    assert sum(map(len, files.values())) >= 500_000
    pull = github.open_pull_request(files)
    first = bytes_sent(pull)
    pull.push({"shop/p4/m42.py": module(42)})
    second = bytes_sent(pull)

    record_property("bytes", (first, second))
    assert 0 < second <= 0.15 * first
