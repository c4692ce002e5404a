"""Making patches changes no verdict, and `make try`'s sample passes once it is patched."""

import asyncio
import json
import re
import shutil
import signal
import subprocess
import threading
from dataclasses import replace

import pytest

import quorum
from tests.ci import harness
from tests.reports.terminal import on_a_terminal
from tests.support.command import QUORUM, ROOT, clean_env, run_quorum
from tests.support.model import (
    completion,
    edit,
    finding,
    outage,
    patch,
    shown_change,
    vote,
)
from tests.support.simulation import Simulation, _SkippingLoop

ORDERS = "shop/orders.py"
QUERY = '''f"SELECT * FROM orders WHERE owner = {owner} AND status = '{status}'"'''
BOUND = '"SELECT * FROM orders WHERE owner = ? AND status = ?", (owner, status)'
BIND = [edit(ORDERS, QUERY, BOUND)]
GUARD = [
    edit(ORDERS, "def refund(", "@admin_required\ndef refund("),
    edit(ORDERS, "orders = Blueprint", "from .auth import admin_required\n\norders = Blueprint"),
]
REVIEW = ("--base", "main", "--fixes")


def is_about_the_query(prompt):
    return "Category: CWE-89" in prompt


def by_the_code(prompt):
    """A voter who reads the code that stands, and not what was removed."""
    code = re.sub(r"(?m)^\d+- .*", "", shown_change(prompt))
    return vote("{status}" in code if is_about_the_query(prompt) else "@admin_required" not in code)


@pytest.fixture
def sample(repo, model):
    for branch in ("main", "feature"):
        repo.git("checkout", "--quiet", "-B", branch)
        shutil.copytree(ROOT / "examples/try" / branch, repo.path, dirs_exist_ok=True)
        repo.commit({})
    model.finds(
        finding(ORDERS, QUERY),
        finding(ORDERS, "- @admin_required", category="CWE-862", summary="Anyone can refund."),
    )
    model.voter = by_the_code
    model.patcher = lambda prompt: patch(*(BIND if is_about_the_query(prompt) else GUARD))
    return repo


@pytest.fixture
def stall():
    """A model that answers only once the test is over. `stall.asked` is set when it is asked."""
    over = threading.Event()

    def reply(prompt):
        reply.asked.set()
        over.wait(60)

    reply.asked = threading.Event()
    yield reply
    over.set()


def verdict(result):
    """All of a result but its patches, and what they cost."""
    patches = {"__all__": {"patch", "no_patch"}}
    return result.exit_code, result.model_dump(exclude={"kept": patches, "meta": {"usage"}})


def test_the_sample_blocks_and_passes_once_its_patch_is_applied(sample, model, tmp_path):
    file, cache = tmp_path / "fix.patch", ("--cache-dir", tmp_path / "cache")
    outputs = ("--output", f"patch={file}", "--transcript", tmp_path / "said")
    blocked = run_quorum(*REVIEW, *cache, *outputs, env=model.env, cwd=sample.path)
    assert blocked.returncode == 1
    assert [each["noPatch"] for each in json.loads(blocked.stdout)["kept"]] == [None, None]
    rendered = run_quorum("report", "--format", "patch", stdin=blocked.stdout)
    assert rendered.stdout == file.read_text()
    said = "".join(each.read_text() for each in (tmp_path / "said").rglob("index.*"))
    assert "patcher" in said
    assert "on the patched code" in said
    assert "not reported" not in said

    sample.git("apply", str(file))
    sample.commit({})
    passed = run_quorum(*REVIEW, *cache, *outputs, env=model.env, cwd=sample.path)
    assert passed.returncode == 0, passed.stdout
    assert file.read_text() == ""


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (f"{QUERY}.strip()", "The panel keeps the finding"),
        (f'{BOUND}, password="[masked]"', "the mark of masked text"),
    ],
)
def test_a_patch_that_fixes_nothing_or_writes_a_mask_is_not_offered(sample, model, new, reason):
    model.patcher = lambda prompt: patch(edit(ORDERS, QUERY, new))
    done = run_quorum(*REVIEW, env=model.env, cwd=sample.path)
    [query] = [each for each in json.loads(done.stdout)["kept"] if each["category"] == "CWE-89"]
    assert (done.returncode, query["patch"]) == (1, None)
    assert reason in query["noPatch"]
    assert run_quorum("report", "--format", "patch", stdin=done.stdout).stdout == ""


def test_the_working_tree_is_patched_and_a_terminal_shows_it(sample, model):
    sample.git("reset", "--quiet", "main")
    review = ("--working-tree", "--fixes", "--output", "patch=../fix.patch")
    code, screen = on_a_terminal(*review, env=model.env | {"NO_COLOR": "1"}, cwd=sample.path)
    assert code == 1
    assert "No test was run." in screen
    assert "+@admin_required" in screen
    sample.git("apply", "../fix.patch")
    assert run_quorum("--working-tree", env=model.env, cwd=sample.path).returncode == 0


@pytest.mark.parametrize(
    ("trouble", "limits", "reason"),
    [
        (lambda prompt: outage(), {}, "The request for a patch failed"),
        (lambda prompt: None, {}, "The request for a patch failed"),
        (lambda prompt: "I cannot help.", {}, "The request for a patch failed"),
        (lambda prompt: {"edits": [{"file": ORDERS}]}, {}, "The request for a patch failed"),
        (
            lambda prompt: completion(patch(*BIND), prompt_tokens=10**6),
            {"reviewTokens": 10**5},
            "The review reached a limit",
        ),
    ],
)
def test_trouble_with_patches_leaves_the_verdict(sample, model, configure, trouble, limits, reason):
    plain = quorum.review_range(sample.path, "main", "HEAD", configure(limits=limits))
    model.patcher = trouble
    result = quorum.review_range(sample.path, "main", "HEAD", configure(limits=limits, fixes=True))
    assert verdict(result) == verdict(plain)
    assert [each.no_patch[: len(reason)] for each in result.blocking] == [reason] * 2


def test_patches_have_what_is_left_of_the_reviews_time(sample, model, monkeypatch, tmp_path):
    simulation = Simulation(monkeypatch, tmp_path)
    service = simulation.main
    service.voter, service.seconds_to_answer = by_the_code, 30
    service.finder = lambda prompt: (model.patcher if '"edits"' in prompt else model.finder)(prompt)
    config = simulation.config({"reviewMinutes": 3})

    def review(config):
        with asyncio.Runner(loop_factory=_SkippingLoop) as runner:
            result = runner.run(quorum.areview_range(sample.path, "main", "HEAD", config))
            return result, runner.get_loop().time()

    (plain, _), (result, seconds) = review(config), review(replace(config, fixes=True))
    assert (verdict(result), seconds) == (verdict(plain), 180)
    assert ["reached a limit" in each.no_patch for each in result.blocking] == [True] * 2


@pytest.mark.parametrize("error", [RuntimeError, type("Panic", (BaseException,), {})])
def test_a_crash_leaves_the_verdict(sample, configure, monkeypatch, error):
    def crash(*arguments):
        raise error("with a secret")

    plain = quorum.review_range(sample.path, "main", "HEAD", configure())
    monkeypatch.setattr("quorum.review.patches.trial.scan", crash)
    result = quorum.review_range(sample.path, "main", "HEAD", configure(fixes=True))
    assert verdict(result) == verdict(plain)
    assert result.blocking[0].no_patch == f"Making the patch failed ({error.__name__})."


def test_a_cancelled_review_has_given_its_verdict_and_saved_its_history(
    sample, model, configure, stall, tmp_path
):
    verdicts, cache = [], tmp_path / "cache"
    model.patcher = stall

    async def cancel():
        config, extras = configure(fixes=True), {"cache_dir": cache, "on_verdict": verdicts.append}
        task = asyncio.create_task(
            quorum.areview_range(sample.path, "main", "HEAD", config, **extras)
        )
        assert await asyncio.to_thread(stall.asked.wait, 60)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    # With the finder silent, only the history knows of the findings.
    model.finds()
    sample.commit({ORDERS: (sample.path / ORDERS).read_text() + "\nLIMIT = 1\n"})
    later = quorum.review_range(sample.path, "main", "HEAD", configure(), cache_dir=cache)
    assert [each.summary for each in later.blocking] == [f.summary for f in verdicts[0].blocking]
    assert [(each.patch, each.no_patch) for each in later.blocking] == [(None, None)] * 2


def interrupted(command, env, cwd, stall, stop):
    with subprocess.Popen(
        [QUORUM, *command], env=clean_env(**env), cwd=cwd, stdout=subprocess.PIPE, text=True
    ) as process:
        assert stall.asked.wait(120)
        process.send_signal(stop)
        return process.communicate()[0], process.returncode


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_patches_and_reports_the_verdict(
    sample, model, stall, stop, tmp_path
):
    model.patcher = stall
    command = [*REVIEW, "--transcript", tmp_path / "talk"]
    report, code = interrupted(command, model.env, sample.path, stall, stop)
    assert "before it had a result" not in (tmp_path / "talk/001/index.txt").read_text()
    assert code == 1
    assert ["interrupted" in each["noPatch"] for each in json.loads(report)["kept"]] == [True] * 2


def test_a_job_that_is_cancelled_over_patches_posts_its_verdict(gate, github, model, stall):
    pull = github.open_pull_request({"app.py": harness.FLAWED})
    model.patcher = stall
    _, code = interrupted(["ci", "--fixes"], gate.env(pull), gate.workspace, stall, signal.SIGTERM)
    assert (code, gate.check["conclusion"]) == (1, "failure")
    model.finds()
    pull.push({"app.py": harness.FLAWED + "\n\nLIMIT = 1\n"})
    assert gate.run(pull).exit_code == 1
