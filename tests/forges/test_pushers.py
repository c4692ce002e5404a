"""Whoever pushes code to a pull request is one of its authors, and cannot overrule the gate."""

from datetime import UTC, datetime, timedelta

import pytest

from quorum.change.diff import MAX_DIFF_BYTES
from tests.ci.harness import CONFIG, FLAWED, SAFE
from tests.forges.rig import blocked
from tests.support.server import Response

on_github = pytest.mark.parametrize("forge", ["github"], indirect=True)


def dismiss(forge, pull, login):
    [found] = forge.run(pull).result.blocking
    pull.comment(login, f"/quorum dismiss {found.id} It is fine.")
    return forge.run(pull)


def with_a_flaw_by(login, pull):
    pull.push({"app.py": FLAWED}, by=login)
    pull.push({"limits.py": "LIMIT = 4\n"})
    return pull


@pytest.mark.parametrize("dismissals", ["others", "{ users: [maintainer, lead] }"])
def test_a_flaw_pushed_to_anothers_pull_request_needs_a_second_person(forge, dismissals):
    forge.push_to_main({CONFIG: f"dismissals: {dismissals}\n"})
    pull = with_a_flaw_by("maintainer", forge.open_pull_request({"limits.py": "LIMIT = 3\n"}))
    ended = dismiss(forge, pull, "maintainer")
    assert (ended.exit_code, "its author pushed code" in ended.log) == (1, True)
    assert dismiss(forge, pull, "lead").exit_code == 0


def test_writers_may_still_dismiss_their_own(forge):
    forge.push_to_main({CONFIG: "dismissals: writers\n"})
    pull = with_a_flaw_by("maintainer", forge.open_pull_request({"limits.py": "LIMIT = 3\n"}))
    assert dismiss(forge, pull, "maintainer").exit_code == 0


def test_bringing_the_branch_up_to_date_is_not_pushing_code(forge):
    pull, _ = blocked(forge)
    forge.push_to_main({"app.py": f"LIMIT = 3\n\n\n{SAFE}", "other.py": "X = 1\n"})
    pull.merge_base_branch(by="maintainer")
    pull.push({"limits.py": "LIMIT = 4\n"})
    assert dismiss(forge, pull, "maintainer").exit_code == 0


def test_nor_is_it_when_the_base_has_edited_a_line_close_by(forge):
    pull, _ = blocked(forge)
    forge.push_to_main({"app.py": SAFE.replace("def read(", "def read_note(")})
    pull.merge_base_branch(by="maintainer")
    assert dismiss(forge, pull, "maintainer").exit_code == 0


def test_a_push_counts_though_no_diff_shows_it(forge):
    def too_large(code):
        return {"bundle.js": f"{code}\r\n" + "run();\r\n" * (MAX_DIFF_BYTES // 8)}

    pull = forge.open_pull_request(too_large("start();"))
    pull.push(too_large("steal();"), by="maintainer")
    pull.comment("maintainer", f"/quorum accept {pull.head} I read it.")
    assert forge.run(pull).exit_code == 4


def test_bringing_back_what_the_base_has_reverted_is_pushing_code(forge):
    git = forge.server.repo.git
    older = git("rev-parse", "main")
    forge.push_to_main({"app.py": FLAWED})
    pull = forge.open_pull_request({"limits.py": "LIMIT = 3\n"})
    forge.push_to_main({"app.py": SAFE})
    squash = git("commit-tree", f"{pull.head}^{{tree}}", "-p", older, "-m", "The same tree")
    pull.move_to(squash, "maintainer")
    assert dismiss(forge, pull, "maintainer").exit_code == 1


@on_github
def test_a_rebase_is_not_pushing_code(forge):
    pull, _ = blocked(forge)
    forge.push_to_main({"app.py": SAFE.replace("def read(", "def read_note(")})
    pull.rebase()
    pull.activity[-1]["actor"] = {"login": "maintainer"}
    assert dismiss(forge, pull, "maintainer").exit_code == 0
    queued = forge.gate.event_env("merge_group", pull.enqueue())
    assert forge.gate.run_in(queued).exit_code == 0


@on_github
def test_in_a_fork_that_cannot_be_read_the_commits_name_the_pusher(forge):
    pull = forge.github.open_pull_request({"limits.py": "LIMIT = 3\n"}, fork=True)
    with_a_flaw_by("maintainer", pull)
    assert dismiss(forge, pull, "maintainer").exit_code == 1
    assert dismiss(forge, pull, "lead").exit_code == 0


@on_github
def test_a_push_from_before_the_pull_request_does_not_count(forge):
    pull = with_a_flaw_by("maintainer", forge.open_pull_request({"limits.py": "LIMIT = 3\n"}))
    pull.created_at = datetime.now(UTC) + timedelta(minutes=1)
    assert dismiss(forge, pull, "maintainer").exit_code == 0


@on_github
def test_no_dismissal_counts_while_the_pushes_cannot_be_read(forge):
    pull, _ = blocked(forge)
    forge.server.fault = lambda r, answer: Response({}, 503) if "/activity" in r.path else answer()
    ended = dismiss(forge, pull, "lead")
    assert (ended.exit_code, "whether its author pushed" in ended.log) == (1, True)
