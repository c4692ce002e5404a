"""Kinds of commit from the history of public projects that once were red, or cost too much."""

import pytest

from tests.change.support import coverage, gaps, link


@pytest.mark.parametrize("name", [".env", ".env.test", "web/.env.local"])
@pytest.mark.parametrize("target", [".env.example", ".env-sample", "defaults.env"])
def test_a_link_between_env_files_is_only_a_link(pushed, repo, name, target):
    pushed.commit({target: "PASSWORD=swordfish\n"})
    link(repo, name, "../" * name.count("/") + target)
    seen = pushed({})
    assert (seen.result.exit_code, coverage(seen.result)) == (0, {name: ("skipped", "symlink")})
    assert "symlink to" in seen.code
    assert "swordfish" not in seen.sent
    assert seen.piped().exit_code == 0


@pytest.mark.parametrize(
    ("name", "target"),
    [("settings.py", ".env.example"), (".env.sh", ".env.example"), (".env", ".env.md")],
)
def test_a_link_that_changes_how_an_env_file_runs_is_a_gap(pushed, repo, name, target):
    pushed.commit({target: "PASSWORD=swordfish\n"})
    link(repo, name, target)
    seen = pushed({})
    assert ("swordfish" in seen.sent, gaps(seen.result)) == (False, {name: "hidden-source"})
