"""With no key to sign with, the history can make a change fail and cannot make it pass."""

import pytest

from tests.ci.harness import FLAWED, SAFE
from tests.forges.patches import proposes
from tests.support.github import READ_TOKEN
from tests.support.model import vote

NO_KEY = {"QUORUM_RESEARCH_API_KEY": ""}


def blocked(forge):
    pull = forge.open_pull_request({"app.py": FLAWED})
    ended = forge.run(pull, **NO_KEY)
    assert ended.exit_code == 1, ended.log
    return pull, ended.result.blocking[0].id


def test_a_finding_blocks_until_its_code_is_gone(forge, model):
    pull, _ = blocked(forge)
    model.finds()
    model.voter = lambda prompt: vote(False)
    assert forge.run(pull, **NO_KEY).exit_code == 1
    pull.push({"app.py": f"{SAFE}\nLIMIT = 3\n"})
    model.received.clear()
    ended = forge.run(pull, **NO_KEY)
    assert (ended.exit_code, len(ended.result.resolved)) == (0, 1)
    assert ended.result.meta.usage.requests == len(model.received)
    assert len(model.finder_prompts) == 1
    assert forge.run(pull, **NO_KEY).exit_code == 0


def test_the_cache_directory_keeps_it_too(forge, model, tmp_path):
    pull = forge.open_pull_request({"app.py": FLAWED})
    cannot_post = {"GITHUB_TOKEN": READ_TOKEN, "QUORUM_GITLAB_TOKEN": ""}
    for _ in range(2):
        ended = forge.run(pull, cache_dir=tmp_path / "cache", **NO_KEY, **cannot_post)
        assert (ended.exit_code, forge.report(pull)) == (1, None)
        model.finds()


@pytest.mark.parametrize("fixes", ["false", "true"])
def test_saved_votes_cannot_clear_a_flaw(forge, model, fixes):
    """Anyone can write such a history, so it must count for no more than a forged one."""
    pull = forge.open_pull_request({"app.py": FLAWED})
    model.voter = lambda prompt: vote(True, severity="low")
    assert forge.run(pull, **NO_KEY).exit_code == 0
    proposes(model)
    model.received.clear()
    ended = forge.run(pull, **NO_KEY, INPUT_FIXES=fixes)
    assert ended.exit_code == 1
    assert ended.result.meta.usage.requests == len(model.received)
    model.finds()
    assert forge.run(pull, **NO_KEY).exit_code == 1


def test_a_dismissal_counts(forge):
    pull, finding_id = blocked(forge)
    pull.comment("lead", f"/quorum dismiss {finding_id} Exports are public.")
    assert forge.run(pull, **NO_KEY).exit_code == 0


def test_a_run_without_the_key_leaves_a_signed_history_for_the_next(forge, model):
    pull = forge.open_pull_request({"app.py": FLAWED})
    assert forge.run(pull).exit_code == 1
    assert forge.run(pull, **NO_KEY).result.meta.incomplete
    model.finds()
    ended = forge.run(pull)
    assert (ended.exit_code, ended.result.meta.incomplete) == (1, ())


def test_a_run_with_a_key_trusts_no_unsigned_history(forge, model):
    pull, _ = blocked(forge)
    model.finds()
    assert forge.run(pull).exit_code == 4
    pull.comment("lead", f"/quorum accept {pull.head} We have a key now.")
    assert forge.run(pull).exit_code == 0


@pytest.mark.parametrize("forge", ["gitlab"], indirect=True)
def test_a_strangers_note_is_no_history(forge, model):
    pull, _ = blocked(forge)
    forge.summaries(pull)[0]["author"] = forge.server.user("stranger")
    pull.reactions.clear()
    model.finds()
    assert forge.run(pull, **NO_KEY).exit_code == 0
