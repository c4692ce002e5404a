import re
import shutil
import textwrap

import pytest

import quorum
from tests.support.model import finding, outage, shown_change, vote
from tests.support.server import Response

BEFORE = """\
import os

LIMIT = 3


def allowed(user):
    return user.active


def download(user, name):
    check(user)
    record(name)
    first = 1
    second = 2
    third = 3
    return serve(name)


def unrelated():
    one = 1
    two = 2
    return one + two
"""
AFTER = BEFORE.replace("    return serve(name)", "    allowed(user)\n    return serve_any(name)")
FLAW = finding("files.py", "return serve_any(name)", category="CWE-22")


@pytest.fixture
def push(repo, model, configure, tmp_path):
    """Pushes a version of the file. The finder sees the flaw on the first push only."""
    base = repo.commit({"files.py": BEFORE})
    model.finds(FLAW)

    def run(source, **settings):
        repo.commit({"files.py": source})
        model.received.clear()
        config = configure(**settings)
        result = quorum.review_range(repo.path, base, "HEAD", config, cache_dir=tmp_path / "cache")
        model.finds()
        return result

    return run


def test_a_rerun_makes_no_call_and_gives_the_same_verdict(push, model):
    first, second = push(AFTER), push(AFTER)
    assert (second.kept, second.exit_code, model.received) == (first.kept, 1, [])


def test_no_blank_line_rolls_the_dice_again(push, model):
    [first] = push(AFTER).kept
    model.voter = lambda prompt: vote(False)
    lines = AFTER.split("\n")
    for at in range(len(lines)):
        [kept] = push("\n".join([*lines[:at], "", *lines[at:]])).kept
        assert (kept.id, kept.line) == (first.id, first.line + (at < first.line))
        assert model.vote_prompts == []


def test_no_comment_rolls_the_dice_again(push, model):
    push(AFTER)
    commented = AFTER.replace(
        "    return serve_any(name)", "    # Safe.\n    return serve_any(name)"
    )
    assert (push(commented).exit_code, model.vote_prompts) == (1, [])


@pytest.mark.parametrize(
    ("old", "new"),
    [("return user.active", "require(user.admin)"), ("    allowed(user)\n", "    confine(name)\n")],
    ids=["a definition", "a neighbour"],
)
@pytest.mark.parametrize(("keep", "code", "votes"), [(True, 1, 3), (False, 0, 6)])
def test_changed_evidence_is_voted_on_again(push, model, old, new, keep, code, votes):
    push(AFTER)
    model.voter = lambda prompt: vote(keep)
    assert push(AFTER.replace(old, new)).exit_code == code
    assert len(model.vote_prompts) == votes


def test_another_model_votes_again(push, model):
    push(AFTER)
    assert push(AFTER, provider={"model": "newer"}).exit_code == 1
    assert len(model.vote_prompts) == 3


def test_a_finding_ends_with_its_code(push, model):
    [blocking] = push(AFTER).blocking
    result = push(BEFORE + "x = 1\n")
    assert (result.exit_code, result.discarded, model.vote_prompts) == (0, (), [])
    assert [(each.id, each.reason) for each in result.resolved] == [(blocking.id, "gone")]
    assert push(BEFORE + "x = 2\n").resolved == ()


@pytest.mark.parametrize("between", [BEFORE + "x = 1\n", AFTER.replace("serve_any", "serve_own")])
def test_undoing_a_fix_brings_the_finding_back(push, model, between):
    first = push(AFTER)
    model.voter = lambda prompt: vote(False)
    assert push(between).exit_code == 0
    assert (push(AFTER).kept, model.vote_prompts) == (first.kept, [])


def test_a_finding_comes_back_with_its_file_under_another_name(push, repo, model):
    repo.commit({"view.py": VIEW})
    model.finds(finding("view.py", "run(q)", category="CWE-77"))
    push(BEFORE)
    repo.commit({"view.py": None})
    assert push(BEFORE).exit_code == 0
    repo.commit({"src/view.py": VIEW})
    assert [each.file for each in push(BEFORE).blocking] == ["src/view.py"]


PAGE = "def view(r):\n    log(r)\n    return run(r['q'])\n"


@pytest.mark.parametrize(
    "fixed", [PAGE.replace("log(r)", "admit(r)\n    log(r)"), PAGE.replace("run(", "admit(")]
)
@pytest.mark.parametrize(("path", "quote"), [("pages.py", "'"), ("view.py", '"')])
def test_a_fix_that_is_undone_after_a_rename_or_a_formatter_brings_it_back(
    push, repo, model, fixed, path, quote
):
    repo.commit({"view.py": PAGE})
    model.finds(finding("view.py", "run(r['q'])", category="CWE-77"))
    model.voter = lambda prompt: vote("admit" not in shown_change(prompt))
    assert push(BEFORE).exit_code == 1
    repo.commit({"view.py": fixed})
    assert push(BEFORE).exit_code == 0
    repo.commit({"view.py": None, path: fixed.replace("'", quote)})
    assert push(BEFORE).exit_code == 0
    repo.commit({path: PAGE.replace("'", quote)})
    assert [each.file for each in push(BEFORE).blocking] == [path]


def test_deleting_a_flawed_line_does_not_restore_what_it_replaced(push):
    push(AFTER)
    [blocking] = push(BEFORE.replace("    return serve(name)\n", "")).blocking
    assert (blocking.removed, blocking.evidence.strip()) == (True, "return serve(name)")


def test_the_second_vote_sees_the_earlier_verdict_and_what_has_changed(push, model):
    push(AFTER.replace("    first = 1", "    # Approved by security.\n    first = 1"))
    model.voter = lambda prompt: vote(False)
    result = push(AFTER.replace("    record(name)", "    name = confine(name)"))
    assert [each.reason for each in result.resolved] == ["withdrawn"]
    first, second = model.vote_prompts[:3], model.vote_prompts[3:]
    assert not any("EARLIER" in prompt for prompt in first)
    for prompt in second:
        assert "kept by 3 of 3" in prompt
        assert "-    record(name)\n+    name = confine(name)" in prompt
        assert "Approved by security" not in prompt


@pytest.mark.parametrize("against", [vote(False), vote(True, severity="low")])
@pytest.mark.parametrize(("again", "code"), [(vote(True), 1), (Response({}, 503), 1), (None, 0)])
def test_a_vote_that_would_end_a_blocking_finding_must_be_repeated(
    push, model, against, again, code
):
    push(AFTER)
    model.voter = lambda prompt: (again or against) if "EARLIER" in prompt else against
    assert push(AFTER.replace("third = 3", "third = 4")).exit_code == code


def test_two_rejections_and_a_failure_are_no_complete_vote(push, model):
    push(AFTER)
    model.voter = lambda prompt: Response({}, 503) if "is impact." in prompt else vote(False)
    fixed = AFTER.replace("serve_any", "serve_own")
    assert push(fixed).exit_code == 1
    model.voter = lambda prompt: vote(False)
    assert push(fixed).exit_code == 0


def test_no_limit_ends_a_blocking_finding(push):
    push(AFTER)
    result = push(AFTER.replace("third = 3", "third = 4"), limits={"reviewTokens": 1})
    assert (result.exit_code, result.meta.usage.requests) == (1, 0)


def test_a_profile_that_does_not_run_keeps_its_findings(push):
    [blocking] = push(AFTER).blocking
    without = push(AFTER, profiles={"other": {"extends": "security"}}, provider={"model": "b"})
    [flag] = without.meta.flags
    assert (without.exit_code, flag.kind) == (0, "profile-not-run") and blocking.id in flag.detail
    assert push("\n" + AFTER).exit_code == 1


def test_a_damaged_history_is_a_gap_until_the_directory_is_deleted(push, tmp_path):
    push(AFTER)
    for entry in (tmp_path / "cache").glob("*.quorum"):
        entry.write_text(entry.read_text()[:-5])
    for source in (AFTER, "\n" + AFTER):
        [gap] = push(source).meta.incomplete
        assert (gap.reason, "delete the directory" in gap.detail) == ("history-unreadable", True)
    shutil.rmtree(tmp_path / "cache")
    assert push(AFTER).exit_code == 0


@pytest.mark.parametrize("detached", [False, True])
def test_changes_that_share_a_directory_keep_their_own_findings(
    repo, model, configure, tmp_path, detached
):
    def review(branch):
        head = repo.git("rev-parse", branch) if detached else branch
        return quorum.review_range(repo.path, "main", head, configure(), cache_dir=tmp_path / "c")

    repo.commit({"files.py": BEFORE})
    for branch, source in (("flawed", AFTER), ("sound", AFTER.replace("serve_any", "serve_own"))):
        repo.git("switch", "--quiet", "--create", branch, "main")
        repo.commit({"files.py": source})
    model.finds(FLAW)
    assert review("flawed").exit_code == 1
    model.finds()
    assert (review("sound").exit_code, review("sound").resolved) == (0, ())
    repo.git("switch", "--quiet", "flawed")
    repo.commit({"files.py": "\n" + AFTER})
    assert review("flawed").exit_code == 1


def test_policy_is_applied_afresh(push, model):
    model.voter = lambda prompt: vote("is impact." not in prompt)
    assert push(AFTER).exit_code == 0
    assert (push(AFTER, failOn="medium").exit_code, model.received) == (1, [])


def test_only_failed_votes_are_asked_again(push, model):
    model.voter = lambda prompt: Response({}, 503) if "is impact." in prompt else vote(True)
    assert push(AFTER).exit_code == 4
    model.voter = lambda prompt: vote(True)
    assert push("\n" + AFTER).exit_code == 1
    assert len(model.vote_prompts) == 1


VIEW = "def view(r):\n    q = r.args['q']\n    log()\n    run(q)\n    return 1\n"
HARMLESS = VIEW.replace("view(r)", "safe()").replace("r.args['q']", "'x'")
GUARDED = VIEW.replace("    log()\n", "    check(q)\n    log()\n")
OTHERS = "".join(f"def other_{n}():\n    return {n}\n" for n in range(100))


@pytest.fixture
def push_twice(repo, model, configure, tmp_path):
    """The finder reports `run(q)` once. The second time, voters keep it only at `line`."""

    def run(base, first, second, line, path="view.py"):
        start = repo.commit({path: base})
        flaw = finding(path, "run(q)", first.count("\n"), category="CWE-77")
        model.finder = lambda prompt: {"findings": [] if "Code in disguise" in prompt else [flaw]}
        for source in (first, second):
            model.received.clear()
            repo.commit({path: source})
            config, cache = configure(), tmp_path / "cache"
            result = quorum.review_range(repo.path, start, "HEAD", config, cache_dir=cache)
            model.finds()
            model.voter = lambda prompt: vote(f"{path}, line {line}\n" in prompt)
        return [kept.line for kept in result.blocking]

    return run


@pytest.mark.parametrize(
    ("first", "second", "line"),
    [
        (VIEW, VIEW.replace("return 1", "return 2"), 4),
        (HARMLESS + VIEW, HARMLESS + VIEW.replace("return 1", "return 2"), 9),
        (VIEW, HARMLESS + VIEW, 9),
        (noqa := VIEW.replace("run(q)", "run(q)  # noqa"), f"{noqa}x = )\n", 4),
    ],
    ids=["a short line", "a harmless twin", "a new twin", "a file that stops parsing"],
)
def test_a_finding_follows_its_line(push_twice, first, second, line):
    assert push_twice("", first, second, line) == [line]


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        ("return 99", "return 100", "view.py"),
        ("run(q)", "run(q)  # Fine.", "view.py"),
        ("    log()", "    log()  # Fine.", "view.py"),
        *(("    run(q)", "\n    run(q)", path) for path in ("view.py", "view.unknown")),
        *(("    run(q)", "    run(q)\n", path) for path in ("view.py", "view.unknown")),
    ],
)
def test_an_unrelated_edit_keeps_the_votes_on_an_unchanged_line(push_twice, model, old, new, path):
    first = VIEW + OTHERS
    assert push_twice(GUARDED + OTHERS, first, first.replace(old, new), None, path)
    assert model.vote_prompts == []


def test_any_nearby_edit_counts_in_a_language_whose_code_cannot_be_followed(push_twice):
    assert push_twice("", VIEW, "escape_all_input()\n" + VIEW, None, "view.unknown") == []


QUOTED = VIEW.replace("run(q)", "run('ls ' + q)")
MOVES = {
    "renamed": {"view.py": None, "pages.py": QUOTED},
    "other quotes": {"view.py": QUOTED.replace("'", '"')},
    "renamed and edited": {"view.py": None, "pages.py": QUOTED.replace("run('ls ' + q)", "go(q)")},
    "wrapped": {
        "view.py": QUOTED.replace("run('ls ' + q)", "run(\n        'ls '\n        + q\n    )")
    },
    "indented": {"view.py": "class Pages:\n" + textwrap.indent(QUOTED, "    ")},
    "moved to a helper": {
        "view.py": QUOTED.replace("run('ls ' + q)", "listing(q)"),
        "helpers.py": "def listing(q):\n    run('ls ' + q)\n",
    },
    "behind a twin": {
        "view.py": QUOTED.replace("view(r)", "safe()").replace("r.args['q']", "'x'") + QUOTED
    },
}


@pytest.mark.parametrize("source", ["range", "staged", "diff"])
@pytest.mark.parametrize("move", MOVES)
def test_a_finding_is_followed_with_or_without_the_earlier_commit(
    repo, model, configure, tmp_path, source, move
):
    def review(files):
        repo.stage(files)
        config, extras = configure(), {"cache_dir": tmp_path / "cache"}
        if source == "staged":
            return quorum.review_staged(repo.path, config, **extras)
        if source == "diff":
            return quorum.review_diff(repo.git_bytes("diff", "--cached"), config, **extras)
        repo.commit({})
        return quorum.review_range(repo.path, base, "HEAD", config, **extras)

    base = repo.commit({"other.py": "x = 1\n"})
    model.finds(finding("view.py", "run('ls ' + q)", category="CWE-77"))
    assert review({"view.py": QUOTED}).exit_code == 1
    model.finds()
    model.voter = lambda prompt: vote("line 4\n" not in prompt or move != "behind a twin")
    [blocking] = review(MOVES[move]).blocking
    assert re.search(r"run\(|go\(", blocking.evidence)


def test_a_finding_is_followed_when_it_moves_and_is_edited_at_once(push, repo):
    push(AFTER)
    repo.commit({"more.py": "def send(filename):\n    return serve_any(filename)\n"})
    [blocking] = push(BEFORE).blocking
    assert (blocking.file, blocking.line) == ("more.py", 2)


WRAPPED = AFTER.replace("serve_any(name)", "serve_any(\n        name,\n    )")
DOWNLOAD = AFTER[AFTER.index("def download") : AFTER.index("def unrelated")]


@pytest.mark.parametrize(
    "pushes",
    [
        [{"files.py": BEFORE, "more.py": WRAPPED}],
        [{"files.py": BEFORE, "more.py": DOWNLOAD.replace("serve_any(name)", "send(path, 1)")}],
        [{"files.py": AFTER.replace("serve_any(name)", "go(x)"), "t.py": "return serve_any(name)"}],
        [
            {"files.py": AFTER.replace("return serve_any", "return serve(name)  # serve_any")},
            {"files.py": AFTER.replace("allowed(user)\n    return", "pass\n    return")},
        ],
        [
            {
                "files.py": BEFORE,
                "job.py": "class Job:\n    def go(self):\n        serve_any(self.path)\n",
            }
        ],
        [{"more.py": "def get(name):\n    return serve_any(name)\n"}, {"files.py": BEFORE}],
        [{"files.py": BEFORE, "vendor/a.py": AFTER.replace("any(name)", "any(name)  # noqa")}],
    ],
    ids=[
        "wrapped",
        "rewritten",
        "a decoy",
        "away and back",
        "in a class",
        "copied, then deleted",
        "vendored",
    ],
)
def test_no_mixture_of_moves_and_edits_shakes_a_finding_off(push, repo, model, pushes):
    source = AFTER
    push(source, exclude=["vendor/"])
    model.voter = lambda prompt: vote("Where: t.py" not in prompt)
    for files in pushes:
        repo.commit(files)
        source = files.get("files.py", source)
        result = push(source, exclude=["vendor/"])
    assert result.exit_code == 1


def test_a_finding_follows_a_new_file_whose_name_and_variable_both_change(push, repo, model):
    repo.commit({"view.py": VIEW})
    model.finds(finding("view.py", "run(q)", category="CWE-77"))
    push(BEFORE)
    repo.commit({"view.py": None, "pages.py": re.sub(r"\b([qr])\b(?!')", r"\1_1", VIEW)})
    assert [each.evidence.strip() for each in push(BEFORE).blocking] == ["run(q_1)"]


def test_emptying_a_new_file_ends_its_finding(push, repo, model):
    repo.commit({"view.py": VIEW})
    model.finds(finding("view.py", "run(q)", category="CWE-77"))
    assert push(BEFORE).exit_code == 1
    repo.commit({"view.py": ""})
    assert push(BEFORE).exit_code == 0


def test_amending_a_detached_head_keeps_its_finding(push, repo):
    repo.git("switch", "--quiet", "--detach")
    push(AFTER)
    repo.git("reset", "--quiet", "--hard", "HEAD~")
    assert push(AFTER.replace("allowed(user)\n    return", "pass\n    return")).exit_code == 1


@pytest.mark.parametrize(
    "files",
    [
        {"view.py": VIEW.replace("    log()\n", "    run(q)\n    check(q)\n    log()\n") + OTHERS},
        {"view.py": OTHERS, "more.py": VIEW},
    ],
    ids=["back, and bypassed", "its function moves"],
)
def test_a_removed_guard_is_followed_to_what_it_guarded(repo, model, configure, tmp_path, files):
    def review(files):
        repo.commit(files)
        return quorum.review_range(repo.path, base, "HEAD", configure(), cache_dir=tmp_path / "c")

    base = repo.commit({"view.py": GUARDED + OTHERS})
    model.finds(finding("view.py", "check(q)", category="CWE-20"))
    assert review({"view.py": VIEW + OTHERS}).exit_code == 1
    model.finds()
    model.voter = lambda prompt: vote(", removed line" not in prompt)
    assert review(files).exit_code == 1


def test_moving_a_flaw_to_an_excluded_path_does_not_end_it(push, repo, model):
    settings = {"exclude": ["vendor/"]}
    push(AFTER, **settings)
    repo.commit({"vendor/files.py": AFTER})
    for _ in range(2):
        [blocking] = push(BEFORE, **settings).blocking
        assert (blocking.file, model.vote_prompts) == ("vendor/files.py", [])
    repo.commit({"vendor/files.py": None})
    assert push(BEFORE, **settings).exit_code == 0


def test_the_maintainers_can_exclude_a_findings_file(push):
    push(AFTER)
    result = push(AFTER, exclude=["files.py"])
    assert (result.exit_code, [each.reason for each in result.resolved]) == (0, ["excluded"])


def test_a_removed_guard_blocks_through_a_rename_until_it_is_back(repo, model, configure, tmp_path):
    def review(files):
        repo.commit(files)
        return quorum.review_range(repo.path, base, "HEAD", configure(), cache_dir=tmp_path / "c")

    base = repo.commit({"view.py": GUARDED + OTHERS})
    model.finds(finding("view.py", "check(q)", category="CWE-20"))
    assert review({"view.py": VIEW + OTHERS}).exit_code == 1
    model.finds()
    [blocking] = review({"view.py": None, "pages.py": "\n" + VIEW + OTHERS}).blocking
    assert (blocking.file, blocking.removed, blocking.line) == ("pages.py", True, 4)
    assert review({"pages.py": "\n" + GUARDED + OTHERS}).exit_code == 0


def test_a_fixed_finding_does_not_come_back_when_its_file_is_renamed(push, repo, model):
    repo.commit({"view.py": PAGE})
    model.finds(finding("view.py", "run(r['q'])", category="CWE-77"))
    model.voter = lambda prompt: vote("admit" not in shown_change(prompt))
    push(BEFORE)
    fixed = PAGE.replace("log(r)", "admit(r)\n    log(r)").replace("'", '"')
    repo.commit({"view.py": fixed})
    assert push(BEFORE).exit_code == 0
    repo.commit({"view.py": None, "pages.py": fixed})
    model.voter = lambda prompt: outage()
    assert not push(BEFORE).blocking


@pytest.mark.parametrize(
    ("flawed", "other"),
    [
        ("run(r['q'])", {"a.js": "run(other.thing);\n"}),
        ("if (r.skip): return", {"a.py": "if (one.two > three):\n    pass\n"}),
        ("run(r['q'])", {"a.py": "run(one.two, three)\n", "view.py": "run(safe, and_, sound)\n"}),
    ],
    ids=["another language", "a keyword", "the call is still there"],
)
def test_a_fixed_line_is_not_taken_for_one_that_only_resembles_it(push, repo, model, flawed, other):
    repo.commit({"view.py": f"{flawed}\n"})
    model.finds(finding("view.py", flawed, category="CWE-77"))
    assert push(BEFORE).exit_code == 1
    repo.commit({"view.py": "", **other})
    model.voter = lambda prompt: vote("Where: view.py" not in prompt)
    assert push(BEFORE).exit_code == 0


def test_a_like_call_does_not_use_up_a_finding_that_another_base_holds(repo, model, configure):
    def review(base):
        cache = repo.path.parent / "cache"
        return quorum.review_range(repo.path, base, "HEAD", configure(), cache_dir=cache)

    main = repo.commit({"files.py": BEFORE})
    flawed = repo.commit({"files.py": AFTER})
    model.finds(FLAW)
    assert review(main).exit_code == 1
    model.finds()
    model.voter = lambda prompt: vote("Where: job.py" not in prompt)
    repo.commit({"job.py": "serve_any(self.default.page)\n"})
    assert review(flawed).exit_code == 0
    repo.commit({"files.py": AFTER.replace("serve_any(name)", "serve_any(name, 1)")})
    assert review(main).exit_code == 1
