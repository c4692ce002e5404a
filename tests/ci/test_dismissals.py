import re

import pytest

from quorum.errors import ChangeTooLargeError
from tests.ci.harness import CONFIG, FLAW, FLAWED
from tests.support.github import ORG_TOKEN
from tests.support.model import outage
from tests.support.server import Response

DISMISS = "/quorum dismiss {id} Exports are public."


@pytest.fixture
def pull(gate, github):
    pull = github.open_pull_request({"app.py": FLAWED})
    pull.finding = gate.run(pull).result.blocking[0].id
    return pull


def dismiss(pull, author="maintainer", body=DISMISS, **how):
    pull.comment(author, body.format(id=pull.finding), **how)


def test_a_maintainer_dismisses_a_finding_until_its_code_changes(gate, pull):
    assert f"/quorum dismiss {pull.finding} <reason>" in gate.check["annotations"][0]["message"]
    dismiss(pull)
    gate.model.received.clear()

    assert (gate.command(gate.env(pull)).exit_code, gate.model.received) == (0, [])
    assert (gate.check["conclusion"], gate.check["annotations"]) == ("success", [])
    assert "`maintainer`: Exports are public." in gate.check["output"]["summary"]

    pull.push({"app.py": "\n" + FLAWED})
    assert gate.run(pull).exit_code == 0
    pull.push({"app.py": FLAWED.replace(FLAW, f"{FLAW} + secrets")})
    assert gate.command(gate.env(pull)).exit_code == 1


@pytest.mark.parametrize(
    ("author", "how", "why"),
    [
        ("stranger", {}, "no write permission"),
        ("reader", {}, "no write permission"),
        ("author", {}, "the pull request's author"),
        (None, {}, "account is gone"),
        ("maintainer", {"edited_after": 30}, "edited"),
        ("maintainer", {"edited_after": 0}, "edited"),
    ],
)
def test_who_cannot_dismiss(gate, pull, author, how, why):
    dismiss(pull, author, **how)
    ended = gate.command(gate.env(pull))
    assert (ended.exit_code, gate.check["conclusion"]) == (1, "failure")
    assert why in ended.log


def test_a_command_may_be_capitalised_as_a_phone_does(gate, pull):
    dismiss(pull, body="/Quorum Dismiss {id} Exports are public.")
    assert gate.command(gate.env(pull)).exit_code == 0


def test_a_dismissal_of_a_mistyped_id_is_explained(gate, pull):
    dismiss(pull, body=DISMISS.format(id="0" * 16))
    ended = gate.command(gate.env(pull))
    assert ended.exit_code == 1 and f"no finding has the id {'0' * 16}" in ended.log


def test_text_that_is_not_the_commenters_own_command(gate, pull):
    bodies = [
        f"> {DISMISS}",
        f"> They asked for\n{DISMISS}",
        f"```\n{DISMISS}\n```",
        f"````text\n```\n\n{DISMISS}\n````",
        f"~~~\n```\n{DISMISS}",
        f"```\n    ```\n{DISMISS}\n```",
        f"- A list\n  ```\n```\n{DISMISS}\n```",
        f"See <code>\n{DISMISS}\n</code>",
        f"    {DISMISS}",
        f"`{DISMISS}`",
        f"They want `\n{DISMISS}\n` from me.",
        f"<!--\n\n{DISMISS}\n-->",
        f"<blockquote>\n\n{DISMISS}\n</blockquote>",
        f"Never write {DISMISS}",
        f"No.\u2028{DISMISS}",
        "/quorum dismiss {id}",
        "/quorum dismiss {id}0 Too long.",
        "/quorum dismis {id} A typo.",
    ]
    for body in bodies:
        dismiss(pull, body=body)
    ended = gate.run(pull)
    assert ended.exit_code == 1
    assert ended.log.count("does not count") == len(bodies)


@pytest.mark.parametrize(
    "body",
    [
        f"I checked `export`.\r\n{DISMISS}\r\nThanks!",
        f"> Is it safe?\n\n```\ncode\n```\n{DISMISS}",
        "/quorum dismiss `{id}`  Exports are public.  ",
    ],
)
def test_a_command_among_other_words_and_many_comments(gate, pull, body):
    for _ in range(205):
        pull.comment("stranger", "Any news?")
    dismiss(pull, body=body)
    [finding] = gate.run(pull).result.dismissed
    assert (finding.dismissal.by, finding.dismissal.reason) == ("maintainer", "Exports are public.")


@pytest.mark.parametrize(
    ("setting", "author", "exit_code"), [("writers", "author", 0), ("nobody", "maintainer", 1)]
)
def test_the_config_says_who_may_dismiss(gate, github, pull, setting, author, exit_code):
    github.push("main", {CONFIG: f"dismissals: {setting}\n"})
    dismiss(pull, author)
    ended = gate.run(pull)
    assert ended.exit_code == exit_code
    assert "/quorum dismiss" not in ended.step_summary
    assert ("dismissals: nobody" in ended.log) == (setting == "nobody")


@pytest.mark.parametrize("lookup", ["/comments", "/permission", "/graphql"])
def test_a_failed_lookup_dismisses_nothing(gate, github, pull, lookup):
    dismiss(pull)
    github.fault = lambda r, answer: Response({}, 500) if lookup in r.path else answer()
    ended = gate.run(pull)
    assert ended.exit_code == 1
    assert "HTTP 500" in ended.log


def test_a_dismissal_carries_into_the_merge_queue(gate, pull):
    dismiss(pull, "author")
    assert gate.run_in(gate.event_env("merge_group", pull.enqueue())).exit_code == 1
    dismiss(pull)
    assert gate.run_in(gate.event_env("merge_group", pull.enqueue())).exit_code == 0


def test_accepting_a_head_lifts_no_finding(gate, pull):
    pull.comment("maintainer", f"/quorum accept {pull.head} In a hurry.")
    assert gate.run(pull).exit_code == 1


@pytest.mark.parametrize(("role", "exit_code"), [("finder", 3), ("voter", 4)])
def test_an_incomplete_review_is_accepted_for_one_head(gate, github, role, exit_code):
    setattr(gate.model, role, lambda prompt: Response({"error": {"message": "refused"}}, 400))
    pull = github.open_pull_request({"app.py": FLAWED})
    pull.comment("maintainer", f"/quorum accept {pull.head[:12]} I read it.")
    pull.comment("author", f"/quorum accept {pull.head} I read it.")
    ended = gate.run(pull)
    assert ended.exit_code == exit_code
    assert "full SHA" in ended.log
    assert f"/quorum accept {pull.head} <reason>" in ended.step_summary

    pull.comment("maintainer", f"/quorum accept {pull.head} I read it.")
    assert (gate.run(pull).exit_code, gate.check["conclusion"]) == (0, "success")
    assert "Accepted by `maintainer`: I read it." in gate.check["output"]["summary"]
    assert gate.run_in(gate.event_env("merge_group", pull.enqueue())).exit_code == 0

    pull.push({"other.py": "a = 1\n"})
    assert gate.run(pull).exit_code == exit_code
    assert gate.run_in(gate.event_env("merge_group", pull.enqueue())).exit_code == exit_code


def test_accepting_a_blocked_head_does_not_pass_it_when_git_fails(gate, github, pull):
    pull.comment("maintainer", f"/quorum accept {pull.head} In a hurry.")
    head = pull.head.encode()
    github.fault = lambda r, answer: Response(b"", 403) if b"want " + head in r.body else answer()
    assert [gate.run(pull).exit_code for _ in range(2)] == [3, 3]


def test_the_log_names_the_comment_only_where_one_counts(gate, github, pull):
    assert f"`/quorum dismiss {pull.finding} <reason>`" in gate.command(gate.env(pull)).log
    github.push("main", {CONFIG: "dismissals: nobody\n"})
    assert "/quorum dismiss" not in gate.command(gate.env(pull)).log


def test_a_change_too_large_to_read_can_be_accepted(gate, github):
    # No one file is large enough to be set aside.
    pull = github.open_pull_request({f"data{n}.py": b"1\n" * 800_000 for n in range(4)})
    ended = gate.run(pull)
    assert (ended.exit_code, ended.result) == (ChangeTooLargeError.exit_code, None)
    assert f"/quorum accept {pull.head} <reason>" in ended.step_summary

    pull.comment("maintainer", f"/quorum accept {pull.head} Generated data.")
    assert gate.run(pull).exit_code == 0
    assert gate.check["output"]["title"].startswith("Incomplete, but accepted")
    assert "the change could not be read" in gate.check["output"]["summary"]

    assert gate.run(pull, INPUT_FAIL_ON="sometimes").exit_code == 2


def test_a_team_needs_a_token_that_sees_it_and_an_accepted_invitation(gate, github, pull):
    github.push("main", {CONFIG: "dismissals: { teams: [org/security] }\n"})
    github.teams["org/security"] = {"maintainer": "pending"}
    dismiss(pull)
    assert gate.run(pull, INPUT_ORG_TOKEN=ORG_TOKEN).exit_code == 1

    github.teams["org/security"] = {"maintainer": "active"}
    ended = gate.run(pull)
    assert (ended.exit_code, "`Members: read`" in ended.log) == (1, True)
    assert "/quorum dismiss" not in gate.check["output"]["summary"]
    assert gate.run(pull, QUORUM_GITHUB_ORG_TOKEN=ORG_TOKEN).exit_code == 0


def test_the_comment_that_a_merge_queue_asks_for_is_one_that_counts(gate, github):
    gate.model.finder = lambda prompt: outage()
    pull = github.open_pull_request({"app.py": FLAWED})
    event = pull.enqueue()
    ended = gate.run_in(gate.event_env("merge_group", event))
    assert ended.exit_code == 3
    pull.comment("maintainer", re.search("`(/quorum accept .*?)`", ended.step_summary)[1] + "Down.")
    assert gate.run_in(gate.event_env("merge_group", event)).exit_code == 0
