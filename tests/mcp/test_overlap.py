"""Reviews that run side by side in one server: their limits, progress and cancellation."""

import asyncio
import os
import shutil
from itertools import pairwise

import pytest

from tests.mcp.client import Held, connect, review, until
from tests.support.model import finding, search, vote
from tests.support.samples import FLAW, FLAWED, FLAWED_DIFF, QUERY, SAFE, diff_of
from tests.support.server import Response

pytestmark = pytest.mark.anyio

OTHER_DIFF = diff_of("app/admins.py", SAFE, FLAWED)


def find_either(prompt):
    return {"findings": [finding("app/admins.py", QUERY, 6) if "admins" in prompt else FLAW]}


def config_with(tmp_path, **provider):
    settings = "".join(f"    {name}: {value}\n" for name, value in provider.items())
    (tmp_path / "quorum.yaml").write_text(f"providers:\n  main:\n{settings}")
    return "--config", tmp_path / "quorum.yaml"


def limited(model, tmp_path, concurrency):
    where = {"baseUrl": f"{model.url}/v1", "model": "scripted", "contextTokens": 65536}
    return config_with(tmp_path, **where, concurrency=concurrency)


def stalling_script(path, first=""):
    """It writes its process id beside itself, and waits. Returns the file for that id."""
    path.write_text(
        f'#!/bin/sh\n{first}\necho $$ >"$0.part"; mv "$0.part" "$0.pid"\nexec sleep 600\n'
    )
    path.chmod(0o755)
    return path.with_suffix(".pid")


def has_ended(pid_file):
    try:
        os.kill(int(pid_file.read_text()), 0)
    except ProcessLookupError:
        return True
    return False


async def test_two_reviews_overlap_within_one_limit_on_the_provider(project, model, tmp_path):
    finder = model.finder = Held(find_either)
    voter = model.voter = Held(model.voter)
    async with connect(project.path, *limited(model, tmp_path, 2), env={}) as client:
        both = asyncio.gather(
            review(client, "diff", diff=FLAWED_DIFF), review(client, "diff", diff=OTHER_DIFF)
        )
        await until(lambda: len(finder.waiting) == 2)
        assert sorted("admins" in prompt for prompt in finder.waiting) == [False, True]
        finder.release()
        await until(lambda: len(voter.waiting) == 2)

        # Both slots are taken, so a third review is planned and then gets no request out.
        planned = asyncio.Event()

        async def on_progress(progress, total, message):
            if message.startswith("Parts 0/1"):
                planned.set()

        third_diff = diff_of("app/users.py", SAFE, FLAWED + "LIMIT = 1\n")
        third = asyncio.create_task(review(client, "diff", on_progress, diff=third_diff))
        await planned.wait()
        await asyncio.sleep(0.5)
        assert len(model.received) == 4
        voter.release()
        reports = [*await both, await third]
    files = [report["untrusted"]["blocking"][0]["file"] for report in reports]
    assert files == ["app/users.py", "app/admins.py", "app/users.py"]
    assert [report["usage"].split(",")[0] for report in reports] == ["4 requests"] * 3
    assert voter.most_at_once == 2


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_cancelling_one_review_frees_its_slot_and_leaves_the_other(
    project, model, tmp_path, mode
):
    held = Held(find_either)
    model.finder = lambda prompt: {"findings": []} if "third" in prompt else held(prompt)
    async with connect(project.path, *limited(model, tmp_path, 2), env={}, mode=mode) as client:
        kept = asyncio.create_task(review(client, "diff", diff=FLAWED_DIFF))
        cancelled = asyncio.create_task(review(client, "diff", diff=OTHER_DIFF))
        await until(lambda: len(held.waiting) == 2)
        cancelled.cancel()
        third = await review(client, "diff", diff=diff_of("third.py", "", SAFE))
        assert third["verdict"] == "passed" and len(held.waiting) == 2
        held.release()
        assert (await kept)["verdict"] == "blocked"
    assert len(model.vote_prompts) == 3
    assert not any("admins" in prompt for prompt in model.vote_prompts)


async def test_cancelling_a_review_leaves_its_twin_to_finish(project, model):
    held = model.finder = Held(model.finder)
    async with connect(project.path, env=model.env) as client:
        first = asyncio.create_task(review(client, "diff", diff=FLAWED_DIFF))
        await until(lambda: held.waiting)
        planned = []

        async def on_progress(progress, total, message):
            planned.append(message.startswith("Parts"))

        twin = asyncio.create_task(review(client, "diff", on_progress, diff=FLAWED_DIFF))
        await until(lambda: any(planned))
        first.cancel()
        await asyncio.wait([first])
        await review(client, "diff", diff="")
        held.release()
        assert (await twin)["verdict"] == "blocked"


async def test_a_cancelled_review_resumes_from_the_answers_that_it_had(project, model):
    held = model.voter = Held(model.voter)
    async with connect(project.path, env=model.env) as client:
        call = asyncio.create_task(review(client, "diff", diff=FLAWED_DIFF))
        await until(lambda: held.waiting)
        call.cancel()
        await asyncio.wait([call])
        held.release()
        assert (await review(client, "diff", diff=FLAWED_DIFF))["verdict"] == "blocked"
    assert len(model.finder_prompts) == 1


async def test_cancelling_ends_a_providers_process(project, tmp_path):
    pid_file = stalling_script(tmp_path / "claude", "trap '' TERM")
    options = config_with(tmp_path, protocol="claude-code", model="sonnet", contextTokens=200000)
    env = {"ANTHROPIC_API_KEY": "fake", "QUORUM_CLAUDE_CODE_COMMAND": str(tmp_path / "claude")}
    async with connect(project.path, *options, env=env) as client:
        call = asyncio.create_task(review(client, "diff", diff=FLAWED_DIFF))
        await until(pid_file.exists)
        call.cancel()
        await until(lambda: has_ended(pid_file))
        assert (await review(client, "diff", diff=""))["verdict"] == "empty"


@pytest.mark.parametrize("stage", ["worktree list", "update-index", "a look-up"])
async def test_cancelling_ends_git_and_leaves_no_files(project, model, tmp_path, stage):
    stall_at, temporary = tmp_path / "stall-at", tmp_path / "temporary"
    stall_at.write_text(stage)
    temporary.mkdir()
    real_git = f'echo "$*" | grep -qf {stall_at} || exec {shutil.which("git")} "$@"'
    pid_file = stalling_script(tmp_path / "git", real_git)
    project.commit({"app/other.py": "needle = 1\n"})
    (project.path / "app/users.py").write_text(FLAWED)

    def look_up(prompt):
        stall_at.write_text(".")
        return {"lookups": [search("needle")]}

    model.finder = look_up
    env = {**model.env, "PATH": f"{tmp_path}:/usr/bin:/bin", "TMPDIR": str(temporary)}
    async with connect(project.path, env=env) as client:
        call = asyncio.create_task(review(client, "working_tree"))
        await until(pid_file.exists)
        call.cancel()
        await until(lambda: has_ended(pid_file) and not any(temporary.iterdir()))
        stall_at.write_text("")
        model.finds(FLAW)
        assert (await review(client, "working_tree"))["verdict"] == "blocked"


async def test_progress_only_rises_and_tells_of_a_wait(project, model):
    busy = [Response({"error": {"message": "Busy"}}, 429, {"retry-after": "6"})]
    model.voter = lambda prompt: busy.pop() if busy else vote(True)
    heard = []

    async def on_progress(progress, total, message):
        heard.append((progress, message))

    async with connect(project.path, env=model.env) as client:
        assert (await review(client, "diff", on_progress, diff=FLAWED_DIFF))["verdict"] == "blocked"
    assert all(one < other for (one, _), (other, _) in pairwise(heard))
    assert heard[0][1] == "Reading the change"
    assert any("HTTP 429" in said for _, said in heard)
    assert any(said.startswith("Parts 1/1, votes") for _, said in heard)
