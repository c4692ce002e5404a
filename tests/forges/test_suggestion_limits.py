"""Suggestions, where GitHub and GitLab differ."""

from pathlib import Path

import pytest

from tests.ci.harness import FLAW, FLAWED, SAFE
from tests.forges.patches import (
    FIX,
    assert_one_click_applies_the_patch,
    is_new_suggestion,
    patched,
    proposes,
    run,
)
from tests.support.github import SUGGEST_TOKEN
from tests.support.model import edit, finding, patch, shown_change, vote
from tests.support.server import Response

on_github = pytest.mark.parametrize("forge", ["github"], indirect=True)
on_gitlab = pytest.mark.parametrize("forge", ["gitlab"], indirect=True)


def patch_reaching_above(forge, model, count):
    """Its first lines are on the base, and so lie outside the diff."""
    steps = "".join(f"    step_{number}(user)\n" for number in range(count))
    head = "def export(user, note):\n"
    forge.push_to_main({"app.py": head + steps})
    change = edit("app.py", f"{steps}    {FLAW}", f"    {FIX}")
    return patched(forge, model, change, text=f"{head}{steps}    {FLAW}\n")


@on_github
def test_github_needs_every_line_in_its_diff(forge, model):
    pull, ended = patch_reaching_above(forge, model, 4)
    assert (pull.suggestions, "suggestions: 0 of 1" in ended.log) == ([], True)


@on_gitlab
def test_gitlab_needs_one_line_in_its_diff(forge, model):
    assert_one_click_applies_the_patch(forge, *patch_reaching_above(forge, model, 4))


@on_github
def test_a_merge_queue_suggests_nothing(forge, model):
    proposes(model)
    pull = forge.open_pull_request({"app.py": FLAWED})
    env = forge.gate.event_env("merge_group", pull.enqueue())
    ended = forge.gate.run_in(env | {"INPUT_FIXES": "true", "GITHUB_TOKEN": SUGGEST_TOKEN})
    assert ended.result.blocking[0].patch
    assert pull.review_comments == []


@on_gitlab
def test_a_merged_results_pipeline_suggests_on_the_source_branch(forge, model):
    proposes(model)
    pull = forge.open_pull_request({"app.py": FLAWED})
    moved = forge.server.push("main", {"app.py": f"LIMIT = 3\n\n\n{SAFE}"})
    git = forge.server.repo.git
    tree = git("merge-tree", "--write-tree", moved, pull.head)
    merge = git("commit-tree", tree, "-p", moved, "-p", pull.head, "-m", "Merge")
    ended = run(forge, pull, CI_COMMIT_SHA=merge, CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=pull.head)
    assert_one_click_applies_the_patch(forge, pull, ended)


@on_github
def test_a_withdrawn_suggestion_keeps_its_replies(forge, model):
    pull, _ = patched(forge, model)
    [ours] = pull.suggestions
    reply = pull.review_comment("lead", "Good.", "app.py", ours["line"], in_reply_to_id=ours["id"])
    pull.apply(ours)
    assert run(forge, pull).exit_code == 0
    assert pull.review_comments == [ours, reply]
    assert "no longer suggests" in ours["body"]


def with_many_patches(forge, model, count):
    flaws = {f"app{number:02}.py": f"{FLAW}  or {number:02}" for number in range(count)}
    model.finds(*(finding(path, flaw, 2) for path, flaw in flaws.items()))
    model.voter = lambda prompt: vote(FIX not in shown_change(prompt))
    model.patcher = lambda prompt: patch(
        *(edit(path, flaw, FIX) for path, flaw in flaws.items() if flaw in shown_change(prompt))
    )
    return forge.open_pull_request(
        {path: f"def f():\n    {flaw}\n" for path, flaw in flaws.items()}
    )


@on_gitlab
def test_a_position_that_gitlab_fails_on_stops_no_other(forge, model):
    pull = with_many_patches(forge, model, 2)

    def fail_on_the_first(received, answer):
        fails = is_new_suggestion(received) and received.json["position"]["new_path"] == "app00.py"
        return Response({"message": "Internal Server Error"}, 500) if fails else answer()

    forge.server.fault = fail_on_the_first
    assert "cannot update the suggestions (HTTP 500)" in run(forge, pull).log
    assert len(pull.suggestions) == 1


@on_github
def test_one_refused_comment_stops_no_other_and_a_run_posts_twenty(forge, model):
    pull = with_many_patches(forge, model, 22)

    def refuse_the_first(received, answer):
        is_refused = is_new_suggestion(received) and received.json["path"] == "app00.py"
        return Response({"message": "Validation Failed"}, 422) if is_refused else answer()

    forge.server.fault = refuse_the_first
    run(forge, pull)
    assert len(pull.suggestions) == 19
    run(forge, pull)
    assert len(pull.suggestions) == 21


@on_github
def test_the_actions_output_is_a_file_that_git_applies(forge, model):
    pull, ended = patched(forge, model)
    repo = forge.server.repo
    repo.git("switch", "--quiet", pull.branch)
    repo.git("apply", Path(ended.outputs["patch"]))
    assert (repo.path / "app.py").read_text() == FLAWED.replace(FLAW, FIX)
