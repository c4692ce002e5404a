"""Nothing is paid for twice, and no result is served to another config."""

import signal
import stat
import subprocess
import threading

import pytest

from tests.replay.conftest import GRAVE, verdicts
from tests.support.command import QUORUM, clean_env, run_quorum
from tests.support.model import finding, vote
from tests.support.server import Response


def costs(report):
    return [round(change["cost"]["costUsd"], 9) for change in report["changes"]]


def test_a_second_run_spends_nothing_and_still_tells_the_cost(month, model):
    first = month.report()
    assert first["cost"] == first["spent"]
    assert first["spent"]["requests"] == len(model.received) == 9
    second = month.report()
    assert (second["spent"]["requests"], model.received) == (0, [])
    assert [each | {"spent": None} for each in second["changes"]] == [
        each | {"spent": None} for each in first["changes"]
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--min-severity", "low"), ["blocked", "blocked", "passed"]),
        (("--min-severity", "critical"), ["passed", "passed", "passed"]),
        (("--fail-on", "none"), ["passed", "would-block", "passed"]),
    ],
)
def test_another_threshold_makes_no_call(month, model, options, expected):
    first = month.report()
    second = month.report(*options)
    assert (verdicts(second), model.received) == (expected, [])
    assert (second["spent"]["requests"], second["spent"]["costUsd"]) == (0, None)
    assert costs(second) == costs(first)
    for before, after in zip(first["changes"], second["changes"], strict=True):
        assert after["seconds"] >= before["seconds"]


def test_a_claim_that_was_folded_is_heard_once_its_host_stops_blocking(month, model):
    other = finding("pages.py", "pages.get(key)", 2, category="CWE-20", severity="medium")
    model.finds(GRAVE, other)
    first = month.report()
    assert not any("CWE-20\n" in prompt for prompt in model.vote_prompts)
    second = month.report("--min-severity", "critical")
    assert ["CWE-20\n" in prompt for prompt in model.vote_prompts] == [True] * 3
    assert not model.finder_prompts
    both = first["cost"]["costUsd"] + second["spent"]["costUsd"]
    assert second["cost"]["costUsd"] == pytest.approx(both)


def test_a_price_that_is_set_later_prices_the_earlier_answers(month, model):
    month.configure({"price": None})
    assert "Set the provider's `price`" in month.run().stdout
    month.configure()
    cost = month.report()["cost"]
    assert not model.received
    assert cost["costUsd"] == pytest.approx(
        (cost["inputTokens"] * 10 + cost["outputTokens"] * 50) / 1e6
    )
    assert cost["costUsd"] > 0


@pytest.mark.parametrize(
    "settings",
    [
        {"provider": {"model": "another"}},
        {"profiles": {"security": {"guidelines": "Every page is public."}}},
        {"paths": [{"match": "pages.py", "guidelines": "Every page is public."}]},
        {"paths": [{"match": "pages.py", "minSeverity": "critical"}]},
        {"exclude": ["pages.py"]},
        {"ignore": [{"path": "pages.py", "reason": "Every page is public"}]},
    ],
    ids=["model", "guidelines", "path-guidelines", "path-severity", "exclude", "ignore"],
)
def test_a_result_is_not_served_to_another_config(month, model, settings):
    assert verdicts(month.report())[1] == "blocked"
    model.voter = lambda prompt: vote(False)
    month.configure(**settings)
    assert verdicts(month.report())[1] == "passed"


def test_a_result_is_not_served_to_another_version(month, tmp_path):
    month.run()
    assert month.report()["spent"]["reused"] == 0
    upgrade = "import quorum._version\nquorum._version.__version__ = '9.0.0'\n"
    (tmp_path / "sitecustomize.py").write_text(upgrade)
    month.env["PYTHONPATH"] = str(tmp_path)
    assert month.report()["spent"]["reused"] == 9


@pytest.mark.parametrize(
    ("sent", "exit_code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_it_resumes_in_the_middle_of_a_change(month, model, tmp_path, sent, exit_code):
    whole = month.report("--cache-dir", tmp_path / "other")
    voter, reached, released = model.voter, threading.Event(), threading.Event()

    def stalls_on_the_second_change(prompt):
        if "CWE-639" in prompt:
            reached.set()
            released.wait(60)
        return voter(prompt)

    model.voter = stalls_on_the_second_change
    command = [QUORUM, "replay", "--jobs", "1"]
    with subprocess.Popen(command, env=clean_env(**month.env), cwd=month.path) as process:
        assert reached.wait(60)
        process.send_signal(sent)
    released.set()
    assert process.returncode == exit_code

    resumed = month.report()
    assert ["SIZE_0" in prompt for prompt in model.finder_prompts] == [True]
    assert ["CWE-639" in prompt for prompt in model.vote_prompts] == [True] * 3
    assert (verdicts(resumed), costs(resumed)) == (verdicts(whole), costs(whole))


def test_only_what_was_incomplete_is_tried_again(month, model):
    voter = model.voter
    model.voter = lambda prompt: Response({}, 400) if "CWE-639" in prompt else voter(prompt)
    assert verdicts(month.report()) == ["passed", "incomplete", "passed"]
    model.voter = voter
    assert verdicts(month.report()) == ["passed", "blocked", "passed"]
    assert (len(model.finder_prompts), len(model.vote_prompts)) == (0, 3)


def test_an_estimate_needs_no_key_and_counts_only_what_is_unpaid(month, model):
    def estimate(*options):
        key = month.env.pop("MODEL_KEY")
        expected = month.report("--estimate", *options)
        month.env["MODEL_KEY"] = key
        assert not model.received
        return expected["kept"], expected["expected"]["requests"]

    # For each change, a look-up and an answer from the finder and from each of three voters.
    assert estimate() == (0, 24)
    assert "$" in month.run("--estimate").stdout
    assert verdicts(month.report("--last", 2)) == ["passed", "blocked"]
    assert len(model.received) == 8
    assert estimate() == (2, 8)
    assert estimate("--min-severity", "low") == (0, 8)
    assert "Expect no call" in month.run("--estimate", "--last", 2, "--fail-on", "low").stdout


def test_an_estimate_names_a_change_that_the_limits_would_refuse(month):
    month.configure(limits={"reviewTokens": 100})
    assert "would be incomplete. A " in month.run("--estimate", "--last", 1).stdout


def test_an_estimate_needs_no_claude_command(month):
    month.configure({"protocol": "claude-code", "baseUrl": None, "apiKeyEnv": None})
    assert month.report("--estimate", "--last", 1)["expected"]["requests"] == 8


def test_a_run_needs_the_key(month):
    del month.env["MODEL_KEY"]
    assert "MODEL_KEY is not set" in month.run(exit_code=2).stderr


def test_the_cache_is_private_and_outside_the_work_tree(month, repo, tmp_path):
    month.env |= {"XDG_CACHE_HOME": "relative", "HOME": str(tmp_path / "home")}
    month.run()
    cache = tmp_path / "home/.cache/quorum/replay"
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    assert not any(month.env["MODEL_KEY"] in each.read_text() for each in cache.iterdir())
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_a_cache_in_the_work_tree_is_not_committed_by_accident(month, repo):
    month.run("--cache-dir", "kept")
    assert repo.git("status", "--porcelain") == ""


def test_a_folder_of_the_project_is_not_taken_for_the_cache(month, repo):
    (folder := repo.path / "replay").mkdir()
    mode = folder.stat().st_mode
    month.run("--cache-dir", ".")
    assert (list(folder.iterdir()), folder.stat().st_mode) == ([], mode)
    assert repo.git("status", "--porcelain") == ""


def test_a_file_in_the_place_of_the_cache_is_refused(month, model, repo):
    (repo.path / "quorum-replay").write_text("")
    assert "--cache-dir" in month.run("--cache-dir", ".", exit_code=2).stderr
    assert model.received == []


def test_nothing_is_paid_for_that_could_not_be_kept(month, model):
    month.env["XDG_CACHE_HOME"] = str(month.config)
    assert "--cache-dir" in month.run(exit_code=2).stderr
    assert not model.received


def test_it_makes_no_patch_and_leaves_the_history_of_findings_alone(month, model, tmp_path):
    cache = tmp_path / "shared"
    review = run_quorum("--base", "HEAD~2", "--cache-dir", cache, env=month.env, cwd=month.path)
    assert review.returncode == 1
    before = {path: path.read_bytes() for path in cache.rglob("*") if path.is_file()}
    month.configure(fixes=True)
    month.run("--cache-dir", cache)
    assert len(model.received) == 9
    files = (path for path in cache.rglob("*") if path.is_file())
    others = (path for path in files if path.parent.name != "quorum-replay")
    assert {path: path.read_bytes() for path in others} == before
