"""Suggestions, as they work on every forge."""

import re

import pytest

from tests.ci.harness import CONFIG, FLAW, FLAW_LINE, FLAWED, SAFE
from tests.forges.github_rig import GitHubRig
from tests.forges.patches import (
    FIX,
    assert_one_click_applies_the_patch,
    is_new_suggestion,
    patched,
    proposes,
    run,
)
from tests.reports.test_inert import RENDERERS, Page
from tests.support.model import edit, finding, outage
from tests.support.server import Response

FAR = "".join(f"LIMIT_{number} = {number}\n" for number in range(12))
CRLF = FLAWED.replace("\n", "\r\n")
BOTH, GITLAB, NEITHER = ("github", "gitlab"), ("gitlab",), ()


def swap(old, new):
    return edit("app.py", old, new)


def test_a_click_applies_the_patch_and_the_next_run_passes(forge, model):
    pull, ended = patched(forge, model)
    [suggestion] = pull.suggestions
    assert "No test was run" in suggestion["body"]
    assert ended.result.blocking[0].id in suggestion["body"]
    assert "suggestions: 1 of 1" in ended.log
    assert_one_click_applies_the_patch(forge, pull, ended)
    assert run(forge, pull).exit_code == 0
    assert forge.open_comments(pull) == []


SHAPES = {
    "more lines": (FLAWED, [swap(FLAW, f"check(user)\n\n\t\n    {FIX}")], BOTH),
    "fewer lines": (FLAWED, [swap(f"log(user)\n    {FLAW}", FIX)], BOTH),
    "a deletion": (FLAWED, [swap(f"    {FLAW}\n", "")], BOTH),
    "a blank line last": (f"{FLAWED}X = 1\n", [swap(FLAW, f"{FIX}\n\n")], BOTH),
    "two near edits": (FLAWED, [swap("def export(", "def own("), swap(FLAW, FIX)], BOTH),
    "a fence": (FLAWED, [swap(FLAW, 'return render("""\n```\n@all\n````\n""")')], BOTH),
    "one line of CRLF": (CRLF, [swap(FLAW, FIX)], GITLAB),
    "two lines of CRLF": (CRLF, [swap(FLAW, f"check(user)\n    {FIX}")], NEITHER),
    "no final newline": (FLAWED.rstrip(), [swap(FLAW, FIX)], GITLAB),
    "a quick action": (FLAWED, [swap(FLAW, 'return page("""\n/merge\n""")')], ("github",)),
    "two far edits": (FLAWED + FAR, [swap(FLAW, FIX), swap("11 = 11", "11 = 0")], NEITHER),
    "two files": (FLAWED, [swap(FLAW, FIX), edit("limits.py", "11 = 11", "11 = 0")], NEITHER),
    "an edit of unchanged code": (
        FLAWED,
        [swap("return note.text", "return note.body"), swap(FLAW, FIX)],
        BOTH,
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_patch_is_suggested_exactly_or_not_at_all(forge, model, shape):
    text, edits, suggested_on = SHAPES[shape]
    forge.push_to_main({"limits.py": FAR})
    pull, ended = patched(forge, model, *edits, text=text)
    assert "warning" not in ended.log
    assert "```diff" in forge.report(pull)
    if ("github" if isinstance(forge, GitHubRig) else "gitlab") in suggested_on:
        assert_one_click_applies_the_patch(forge, pull, ended)
    else:
        assert pull.suggestions == []


def test_it_is_posted_once_across_re_runs_and_pushes(forge, model):
    pull, _ = patched(forge, model)
    run(forge, pull)
    pull.push({"app.py": f"LIMIT = 3\n\n\n{FLAWED}"})
    ended = run(forge, pull)
    assert sum(map(is_new_suggestion, forge.server.received)) == 1
    assert pull.head[:12] in pull.suggestions[0]["body"]
    assert_one_click_applies_the_patch(forge, pull, ended)


def test_it_is_posted_once_when_the_reply_is_lost(forge, model):
    def lose_the_reply(received, answer):
        response = answer()
        return None if is_new_suggestion(received) else response

    forge.server.fault = lose_the_reply
    pull, ended = patched(forge, model)
    assert len(pull.suggestions) == 1
    assert "warning" not in ended.log


def test_a_double_from_an_overlapping_run_is_withdrawn(forge, model):
    pull, _ = patched(forge, model)
    [first] = pull.suggestions
    forge.copy_comment(pull, first)
    run(forge, pull)
    assert pull.suggestions == [first]


def test_another_persons_copy_is_neither_trusted_nor_touched(forge, model):
    first, _ = patched(forge, model)
    pull = forge.open_pull_request({"app.py": FLAWED})
    copy = forge.copy_comment(pull, first.suggestions[0], "author")
    body = copy["body"]
    run(forge, pull)
    assert len(pull.suggestions) == 2
    assert copy in pull.suggestions and copy["body"] == body


def test_an_edit_of_the_suggestion_is_undone(forge, model):
    pull, _ = patched(forge, model)
    [suggestion] = pull.suggestions
    suggestion["body"] = suggestion["body"].replace(FIX, "return everything()")
    assert_one_click_applies_the_patch(forge, pull, run(forge, pull))


def test_another_patch_replaces_the_suggestion(forge, model):
    pull, _ = patched(forge, model)
    proposes(model, swap(FLAW, "return []"))
    pull.push({"app.py": FLAWED.replace("log(user)", "audit(user)")})
    ended = run(forge, pull)
    assert "return []" in pull.suggestions[0]["body"]
    assert_one_click_applies_the_patch(forge, pull, ended)


@pytest.mark.parametrize("how", ["dismissed", "no patch"])
def test_a_patch_that_is_no_longer_offered_is_withdrawn(forge, model, how):
    pull, ended = patched(forge, model)
    if how == "dismissed":
        pull.comment("lead", f"/quorum dismiss {ended.result.blocking[0].id} Exports are public.")
    else:
        model.patcher = lambda prompt: outage()
        pull.push({"app.py": FLAWED.replace("log(user)", "audit(user)")})
    assert run(forge, pull).exit_code == (0 if how == "dismissed" else 1)
    assert pull.suggestions == []
    assert not any(FIX in body for body in forge.open_comments(pull))


def test_a_run_that_a_push_overtook_suggests_nothing(forge, model):
    proposes(model)
    pull = forge.open_pull_request({"app.py": FLAWED})
    propose = model.patcher
    model.patcher = lambda prompt: pull.push({"app.py": f"X = 1\n{FLAWED}"}) and propose(prompt)
    assert run(forge, pull).result.blocking[0].patch
    assert not any(map(is_new_suggestion, forge.server.received))


def test_two_gates_leave_each_others_suggestions(forge, model):
    pull, _ = patched(forge, model)
    proposes(model, swap(FLAW, "return []"))
    run(forge, pull, INPUT_CHECK_NAME="Second gate")
    assert len(pull.suggestions) == 2


@pytest.mark.parametrize("status", [403, 422, 503])
def test_a_refusal_costs_one_line_and_the_next_run_posts(forge, model, status):
    refusal = Response({"message": "No"}, status)
    forge.server.fault = lambda each, answer: refusal if is_new_suggestion(each) else answer()
    pull, ended = patched(forge, model)
    [line] = re.findall(r".*(?:warning|suggestion).*", ended.log)
    assert f"cannot update the suggestions (HTTP {status})" in line
    assert "Blocked" in forge.report(pull)

    forge.server.fault = lambda each, answer: answer()
    model.received.clear()
    assert run(forge, pull).exit_code == 1
    assert (len(pull.suggestions), model.received) == (1, [])


def test_credentials_that_cannot_post_are_told_what_they_lack(forge, model):
    proposes(model)
    forge.push_to_main({CONFIG: "fixes: true\n"})
    pull = forge.open_pull_request({"app.py": FLAWED})
    ended = forge.run_read_only(pull)
    assert (ended.exit_code, pull.suggestions) == (1, [])
    [line] = re.findall(r".*suggestion.*", ended.log)
    assert re.search("`pull-requests: write`|QUORUM_GITLAB_TOKEN", line)


@pytest.mark.parametrize("text", [FLAWED, f"{SAFE}\nLIMIT = 3\n"])
def test_without_a_patch_no_more_is_asked_of_the_forge(forge, text):
    def requests(**variables):
        pull = forge.open_pull_request({"app.py": text})
        forge.server.received.clear()
        forge.run(pull, **variables)
        return sum("/api/" in each.path for each in forge.server.received)

    assert requests(INPUT_FIXES="true") == requests()


def test_a_models_words_stay_text(forge, model):
    words = f"@all ~bug !1 #2\n/merge\n/quorum dismiss {'0' * 16} x\n```suggestion\nx\n```"
    model.finds(finding("app.py", FLAW, FLAW_LINE, summary=words))
    command = f"/quorum accept {'0' * 40} Fine"
    pull, _ = patched(forge, model, swap(FLAW, f'return page("""\n {command}\n""")'))
    [suggestion] = pull.suggestions
    assert not re.search("^/", suggestion["body"], re.MULTILINE)
    for to_html in RENDERERS:
        assert not re.search(r"@all|#2|/quorum accept", Page(to_html(suggestion["body"])).prose)
    ended = run(forge, pull)
    assert (ended.exit_code, "does not count" in ended.log) == (1, False)
