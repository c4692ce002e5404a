"""`paths`, and the other settings that say what blocks where, until when, and who may overrule."""

from datetime import date

import pytest

from quorum.config.ci_file_rules import CiFileRules
from quorum.config.model import Dismissers
from quorum.config.paths import guidelines_at, min_severity_at
from tests.config.samples import one


def test_the_last_threshold_wins_and_guidelines_add_up(load, tmp_path):
    (tmp_path / "pay.md").write_text("Amounts are cents.")
    paths = [
        {"match": "pay/**", "minSeverity": "low", "guidelines": {"file": "./pay.md"}},
        {"match": "pay/demo/", "minSeverity": "high"},
        {"match": "*.sql", "guidelines": "Run by the owner."},
    ]
    config = load({**one(), "paths": paths})
    files = ("pay/a.py", "pay/demo/a.sql", "lib/pay/a.py")
    assert [min_severity_at(config.paths, f, "medium") for f in files] == ["low", "high", "medium"]
    assert guidelines_at(config.paths, files[1]) == ("Amounts are cents.", "Run by the owner.")
    assert config.prompt_files == (tmp_path / "pay.md",)


def test_a_paths_guidelines_may_not_come_from_the_checkout(refused, tmp_path):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/pay.md").write_text("Text.")
    paths = [{"match": "pay/**", "guidelines": {"file": "checkout/pay.md"}}]
    [line] = refused({**one(), "paths": paths}, ci_rules=CiFileRules(tmp_path / "checkout"))
    assert "paths.0.guidelines.file: resolves into the pull request's checkout" in line


@pytest.mark.parametrize("written", ["2027-06-30", '"2027-06-30"'])
def test_an_ignore_entry_has_a_last_day(load, written):
    config = load(f"ignore: [{{path: a, reason: r, expires: {written}}}]", purpose="scan")
    assert config.ignore[0].expires == date(2027, 6, 30)


def test_dismissals_name_users_and_teams(load):
    named = {"users": ["sec_lead", "triage[bot]"], "teams": ["org/app-sec", "group/sub/team"]}
    expected = Dismissers(tuple(named["users"]), tuple(named["teams"]))
    assert load({**one(), "dismissals": named}).dismissals == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"paths": [{"match": "a"}]}, "paths.0: must set minSeverity or guidelines"),
        ({"paths": [{"match": "./a/**", "minSeverity": "low"}]}, "write it without the ./"),
        ({"paths": [{"match": "!a", "minSeverity": "low"}]}, "paths.0.match: would match no file"),
        ({"paths": [{"match": "a", "minSeverty": "low"}]}, 'did you mean "minSeverity"'),
        ({"ignore": [{"path": "a", "reason": "r", "expires": "30/06/2027"}]}, "YYYY-MM-DD"),
        ({"ignore": [{"path": "a", "reason": "r", "expires": "2027-02-30"}]}, "must be a date"),
        ({"dismissals": {"users": []}}, "dismissals: must name a user or a team"),
        ({"dismissals": {"users": ["@lead"]}}, "dismissals.users.0: must be a login"),
        ({"dismissals": {"teams": ["org/../x"]}}, "dismissals.teams.0: must be ORG/TEAM"),
        ({"dismissals": {"user": ["lead"]}}, 'did you mean "users"'),
        ({"dismissals": ["lead"]}, "or { users: [...], teams: [...] }"),
    ],
)
def test_mistakes(refused, fields, expected):
    [line] = refused({**one(), **fields})
    assert expected in line
