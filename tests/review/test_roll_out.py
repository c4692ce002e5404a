"""What an organisation reads in a result: expiry, the advisory roll-out and first commits."""

import asyncio
import json
from datetime import date

import pytest

import quorum
from quorum.change.local import read_range
from quorum.errors import ConfigError
from quorum.library.reviewer import decide_change
from quorum.reports.formats import render
from quorum.reports.json import parse
from quorum.review.options import Options
from quorum.review.result import Overruling
from tests.support.model import finding, outage, vote

CODE = "def find(name):\n    return run_query(name)\n"
FLAW = finding("app.py", "return run_query(name)", line=2)


@pytest.fixture
def base(repo, model):
    commit = repo.commit({"main.py": "start()\n"})
    repo.commit({"app.py": CODE})
    model.finds(FLAW)
    return commit


@pytest.fixture
def run(repo, base):
    def review(config, **options):
        change = read_range(repo.path, base, "HEAD", ())
        return asyncio.run(decide_change(change, config, Options(**options))).result

    return review


def test_an_ignore_entry_counts_through_its_last_day(run, configure):
    config = configure(ignore=[{"path": "app.py", "reason": "Planned", "expires": "2027-06-30"}])
    last_day = run(config, today=date(2027, 6, 30))
    assert (len(last_day.dismissed), last_day.meta.expired_ignores) == (1, ())
    after = run(config, today=date(2027, 7, 1))
    assert (after.exit_code, [flag.kind for flag in after.meta.flags]) == (1, ["expired-ignore"])
    for name in ("text", "markdown", "sarif"):
        assert "expired after 2027-06-30" in render(after, name)


def test_an_expired_entry_that_covers_nothing_is_named_without_a_flag(run, configure):
    result = run(configure(ignore=[{"path": "old/**", "reason": "Gone", "expires": "2001-01-01"}]))
    assert result.meta.flags == ()
    assert "`old/**` (counted until 2001-01-01)" in render(result, "text")


def test_an_advisory_report_says_what_would_have_blocked(run, configure):
    result = run(configure(failOn="none"), overruling=Overruling(by="comment", may_recheck=True))
    assert (result.exit_code, len(result.would_block)) == (0, 1)
    written = render(parse(render(result, "json").encode(), "saved"), "markdown")
    assert written.startswith("## ⚠️ Would block: 1 finding\n")
    assert "1 finding would have blocked" in written
    assert "/quorum" not in written


def test_what_would_not_have_blocked_passes_an_advisory_review(run, configure, model):
    model.voter = lambda prompt: vote(True, severity="low")
    written = render(run(configure(failOn="none")), "markdown")
    assert written.startswith("## ✅ Passed: 1 non-blocking finding\n")


def test_an_incomplete_advisory_review_keeps_its_exit_code_and_asks_nothing(run, configure, model):
    model.finder = lambda prompt: outage()
    result = run(configure(failOn="none"), overruling=Overruling(by="comment"))
    written = render(result, "markdown")
    assert (result.exit_code, written.startswith("## ⚠️ Incomplete")) == (3, True)
    assert "/quorum accept" not in written


@pytest.mark.parametrize("name", ["text", "markdown"])
def test_a_blocked_report_gives_one_way_to_overrule(run, configure, name):
    way = Overruling(by="comment", who="someone in acme/security", rerun="run a new pipeline")
    written = render(run(configure(), overruling=way), name)
    assert "someone in acme/security comments `/quorum dismiss" in written
    assert "Then run a new pipeline." in written
    assert (written.count("To overrule"), "`ignore`" in written) == (1, False)


@pytest.fixture
def under_policy(model, tmp_path):
    path = tmp_path / "policy.json"
    path.write_text(json.dumps({"open": ["providers"]}))
    return quorum.load_config(env=model.env | {"QUORUM_POLICY": str(path)})


def test_under_a_policy_the_report_sends_nobody_to_the_config(run, under_policy):
    result = run(under_policy)
    assert "policy.json" in result.meta.policy
    assert f"in the organisation's policy, {result.meta.policy}." in render(result, "text")


def test_a_policy_refuses_to_allow_an_incomplete_review(repo, base, under_policy):
    with pytest.raises(ConfigError, match="allowIncomplete"):
        quorum.review_range(repo.path, base, "HEAD", under_policy, allow_incomplete=True)


def test_the_result_names_the_pull_request(run, configure):
    saved = json.loads(render(run(configure(), repository="acme/app", pull_request=7), "json"))
    assert (saved["meta"]["repository"], saved["meta"]["pullRequest"]) == ("acme/app", 7)


def test_a_finding_keeps_its_first_commit_until_it_is_resolved(
    repo, base, model, configure, tmp_path
):
    def review():
        return quorum.review_range(repo.path, base, "HEAD", configure(), cache_dir=tmp_path / "c")

    first = review().meta.head
    repo.commit({"app.py": None, "db.py": CODE.replace("find", "look")})
    model.finds(FLAW | {"file": "db.py", "summary": "In other words."})
    assert [each.first_commit for each in review().kept] == [first]
    repo.commit({"db.py": None})
    assert [each.first_commit for each in review().resolved] == [first]
