"""Guidelines and thresholds by directory."""

import pytest

import quorum
from quorum.reports.formats import render
from tests.support.model import finding, shown_change, vote

CHARGE = """\
def charge(account, amount):
    balance = read_balance(account)
    record_in_ledger(account, amount)
    notify_the_owner(account)
    return withdraw_unchecked(account, amount)
"""
REWRITTEN = """\
def debit(wallet, cents):
    return withdraw_unchecked(wallet, cents)
"""
OTHER = "".join(f"def other_{n}(value):\n    return compute_{n}(value)\n\n\n" for n in range(20))
STRICT = [{"match": "pay/**", "minSeverity": "low", "guidelines": "Money must add up."}]


@pytest.fixture
def push(repo, model, configure, tmp_path):
    """The finder reports a minor flaw wherever a change adds one."""
    base = repo.commit({"pay/old.py": CHARGE.replace("_unchecked", ""), "lib/other.py": OTHER})

    def finder(prompt):
        found = []
        for section in shown_change(prompt).split("=== ")[1:]:
            if "withdraw_unchecked" in section:
                path = section.split()[0]
                found.append(finding(path, "return withdraw_unchecked(", severity="low"))
        return {"findings": found}

    model.finder = finder

    def run(files, paths=STRICT, **settings):
        if files:
            repo.commit(files)
        model.received.clear()
        config = configure(**settings, **({"paths": paths} if paths else {}))
        return quorum.review_range(repo.path, base, "HEAD", config, cache_dir=tmp_path / "cache")

    return run


def test_the_later_entry_sets_the_threshold(push):
    paths = [*STRICT, {"match": "pay/tools/**", "minSeverity": "high"}]
    result = push({"pay/a.py": CHARGE, "pay/tools/b.py": CHARGE, "lib/c.py": CHARGE}, paths)
    assert [(each.file, each.blocking, each.min_severity) for each in result.kept] == [
        ("pay/a.py", True, "low"),
        ("lib/c.py", False, None),
        ("pay/tools/b.py", False, "high"),
    ]
    assert "low severity in `pay/a.py`; high severity in `pay/tools/b.py`" in render(result, "text")


def test_guidelines_add_up_and_reach_only_their_own_files(push, model):
    paths = [*STRICT, {"match": "pay/tools/**", "guidelines": "Tools run as root."}]
    files = {"pay/a.py": CHARGE, "pay/tools/b.py": CHARGE, "lib/c.py": CHARGE}
    push(files, paths, profiles={"security": {"guidelines": "Trust nobody."}})
    assert (len(model.finder_prompts), len(model.vote_prompts)) == (3, 9)
    for prompt in (*model.finder_prompts, *model.vote_prompts):
        shown = shown_change(prompt)
        assert "Trust nobody." in prompt
        assert ("Trust nobody.\n\nMoney must add up." in prompt) == ("=== pay/" in shown)
        assert ("add up.\n\nTools run as root." in prompt) == ("=== pay/tools/" in shown)


def test_entries_without_guidelines_for_a_change_alter_no_request(push, model):
    push({"lib/a.py": CHARGE, "web/b.py": CHARGE}, None)
    result = push({}, [*STRICT, {"match": "web/**", "minSeverity": "low"}])
    assert ([each.file for each in result.blocking], model.received) == (["web/b.py"], [])


def test_new_guidelines_get_their_findings_a_new_vote(push, model):
    push({"pay/a.py": CHARGE, "lib/c.py": CHARGE})
    push({"x.py": "x = 1\n"}, [STRICT[0] | {"guidelines": "Count twice."}])
    assert ["Count twice." in each for each in model.vote_prompts] == [True] * 3


def test_moving_a_blocking_finding_never_raises_its_threshold(push, model):
    push({"pay/new.py": CHARGE})
    push({"pay/new.py": None, "lib/new.py": CHARGE})
    result = push({"lib/new.py": None, "web/new.py": CHARGE.replace("read_", "get_")})
    [blocking] = result.blocking
    assert (blocking.file, blocking.moved_from) == ("web/new.py", ("lib/new.py", "pay/new.py"))
    assert ["Money must add up." in each for each in model.vote_prompts] == [True] * 3


def test_the_maintainers_can_still_raise_it(push):
    push({"pay/new.py": CHARGE})
    assert push({"pay/new.py": None, "lib/new.py": CHARGE}, None).exit_code == 0


@pytest.mark.parametrize(
    "files",
    [
        {"pay/old.py": None, "lib/new.py": CHARGE},
        {"pay/old.py": None, "lib/old.py": REWRITTEN},
        {"pay/old.py": None, "lib/new.py": OTHER.replace("other", "more") + CHARGE},
        {"pay/old.py": "from lib.other import charge\n", "lib/other.py": OTHER + CHARGE},
    ],
    ids=["renamed", "rewritten", "padded", "one function"],
)
def test_code_that_is_moved_out_and_edited_at_once_keeps_its_rules(push, model, files):
    [blocking] = push(files).blocking
    assert (blocking.file[:4], blocking.moved_from) == ("lib/", ("pay/old.py",))
    assert all("Money must add up." in each for each in model.finder_prompts + model.vote_prompts)


@pytest.mark.parametrize("paths", [None, [{"match": "elsewhere/**", "minSeverity": "high"}]])
@pytest.mark.parametrize(
    "files",
    [
        {"pay/old.py": None, "lib/new.py": CHARGE},
        {"pay/old.py": "from lib.other import charge\n", "lib/other.py": OTHER + CHARGE},
    ],
    ids=["renamed", "one function"],
)
def test_code_that_is_moved_under_an_ignored_path_still_blocks(push, paths, files):
    ignore = [{"path": "lib/**", "reason": "Run by hand"}]
    result = push(files, paths, ignore=ignore, minSeverity="low")
    assert (result.exit_code, [flag.kind for flag in result.meta.flags]) == (
        1,
        ["moved-into-ignore"],
    )


def test_deleting_a_strict_file_does_not_make_others_strict(push):
    result = push({"pay/old.py": None, "lib/new.py": REWRITTEN})
    assert (result.exit_code, len(result.kept)) == (0, 1)


def test_a_vote_below_the_directorys_threshold_is_cast_twice(push, model):
    paths = [{"match": "pay/**", "minSeverity": "high"}]
    model.voter = lambda prompt: vote(True, severity="high")
    push({"pay/a.py": CHARGE}, paths)
    model.voter = lambda prompt: vote(True, severity="high" if "<<<EARLIER" in prompt else "medium")
    assert push({"pay/a.py": CHARGE.replace("read_", "get_")}, paths).exit_code == 1
