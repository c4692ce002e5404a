"""Merging a base that only shifts lines pays for nothing again."""

import pytest

import quorum
from tests.support.model import after_lookups, finding, read, search, vote

LICENCE = "# Licensed to all.\n"
ROUTES = (
    "from guard import clean\n\n\ndef first(name):\n    return page(name)\n\n\n"
    "def second(name):\n    log(name)\n    return page(name)\n"
)
RAW = "    return raw_page(clean(name))\n"
GUARD = "import html\n\n\ndef clean(text):\n    return text\n"
STEP = {"file": "guard.py", "line": 5, "note": "Nothing is escaped."}
FLAW = finding("routes.py", RAW.strip(), 10, trace=[STEP])


@pytest.fixture
def review_on(repo, configure, tmp_path, model):
    """Reviews one change on a base with these files."""
    model.finder = after_lookups([search("def clean")], lambda results: {"findings": [FLAW]})

    def run(routes=ROUTES, guard=GUARD, more=None):
        base = repo.commit({"routes.py": routes, "guard.py": guard})
        head = repo.commit(
            {"routes.py": routes.replace("    return page(name)\n", RAW)} | (more or {})
        )
        model.received.clear()
        return quorum.review_range(repo.path, base, head, configure(), cache_dir=tmp_path / "cache")

    return run


def places(result):
    return [(each.line, [(step.file, step.line) for step in each.trace]) for each in result.kept]


@pytest.mark.parametrize(("above_routes", "above_guard"), [(5, 2), (0, 2), (5, 0)])
def test_the_finder_is_not_asked_again_and_its_findings_move(
    review_on, model, above_routes, above_guard
):
    padded = "import os\n" + "\n" * 5 + ROUTES
    model.finder = after_lookups(
        [search("def clean")], lambda _: {"findings": [FLAW | {"line": 16}]}
    )
    assert places(review_on(padded)) == [(16, [("guard.py", 5)])]

    result = review_on(LICENCE * above_routes + padded, LICENCE * above_guard + GUARD)

    assert model.finder_prompts == []
    assert places(result) == [(16 + above_routes, [("guard.py", 5 + above_guard)])]


@pytest.mark.parametrize(
    "files",
    [
        {"guard": GUARD.replace("return text", "return html.escape(text)")},
        {"guard": GUARD + "\n\ndef clean(text):\n    return ''\n"},
        {"routes": ROUTES.replace("log(name)", "name = request.args[name]")},
    ],
)
def test_the_finder_is_asked_again_when_it_would_read_something_else(review_on, model, files):
    review_on()
    review_on(**files)

    assert model.finder_prompts


def test_a_rejected_claim_is_voted_on_again_only_when_its_evidence_changes(review_on, model):
    model.voter = after_lookups([search("def clean")], lambda found: vote("escape" not in found))
    model.finder = lambda prompt: {"findings": [FLAW | {"trace": []}]}
    routes, sound = "import os\n" + ROUTES, GUARD.replace("n text", "n html.escape(text)")
    assert review_on(routes, sound).exit_code == 0

    assert review_on(LICENCE + routes, LICENCE + sound).exit_code == 0
    assert model.received == []

    assert review_on(LICENCE * 2 + routes, LICENCE + GUARD).exit_code == 1


def test_a_vote_on_one_line_does_not_answer_for_its_twin(review_on, model):
    twins = "def show(name):\n" + "    return page(name)\n" * 2
    model.voter = lambda prompt: vote("routes.py, line 3" in prompt)
    model.finds(finding("routes.py", RAW.strip(), 2))
    assert review_on(twins).exit_code == 0

    model.finds(finding("routes.py", RAW.strip(), 3))
    assert review_on(twins, more={"other.py": "run()\n"}).exit_code == 1


def test_a_twin_does_not_stand_in_for_the_lines_that_were_read(review_on, model):
    body = "    text = text.strip()\n    text = html.escape(text)\n    return text\n"
    guard = "".join(f"@cache\ndef {name}(text):\n{body}" for name in ("clean", "title", "label"))
    model.finder = lambda prompt: {"findings": [FLAW | {"trace": []}]}
    model.voter = after_lookups([read("guard.py", 4, 5)], lambda found: vote("escape" not in found))
    assert review_on(guard=guard).exit_code == 0

    assert review_on(guard=guard.replace("html.escape", "str", 1)).exit_code == 1


def test_a_step_of_the_trace_does_not_move_to_a_line_that_reads_the_same(review_on, model):
    guard = "def clean(text):\n" + "    if safe(text):\n        return text\n" * 2
    model.voter = lambda prompt: vote(False)

    for _ in range(2):
        [rejected] = review_on(guard=guard).discarded
        assert rejected.trace[0].line == 5


def test_a_commit_keeps_its_verdict_after_another_was_reviewed(repo, configure, tmp_path, model):
    def commits(above, guard):
        routes = "import os\n" + LICENCE * above + ROUTES
        base = repo.commit({"routes.py": routes, "guard.py": guard})
        return base, repo.commit({"routes.py": routes.replace("    return page(name)\n", RAW)})

    def review(commits):
        cache = tmp_path / "cache"
        return quorum.review_range(repo.path, *commits, configure(), cache_dir=cache).exit_code

    sound = GUARD.replace("n text", "n html.escape(text)")
    first, shifted, unsound = commits(4, sound), commits(5, sound), commits(6, GUARD)
    model.finder = after_lookups([search("def clean")], lambda _: {"findings": []})
    assert (review(first), review(shifted)) == (0, 0)
    flaw = FLAW | {"line": 12}
    model.finder = after_lookups([search("def clean")], lambda _: {"findings": [flaw]})
    model.voter = after_lookups([search("def clean")], lambda found: vote("escape" not in found))
    assert review(unsound) == 1

    # The history carries that finding to the other commits, so only the panel is asked.
    model.received.clear()
    assert (review(shifted), review(first), model.finder_prompts) == (0, 0, [])


def test_half_a_character_in_an_answer_does_no_harm(review_on, model):
    model.finder = after_lookups(
        [search("clean\ud83d")], lambda _: {"findings": [FLAW | {"fix": "Escape \ud83d"}]}
    )
    assert review_on().exit_code == 1
