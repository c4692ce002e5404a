import re
import threading
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quorum.change.model import FileChange, Line
from quorum.evidence.listing import list_files, visible
from quorum.providers.size import text_size
from quorum.review.planning.parts import halve, split
from tests.support.model import completion, finding, vote
from tests.support.samples import diff_of

MARK = re.compile(r"mark_\d{7}_")


def module(marks, lines):
    return "".join(f"mark_{next(marks):07}_ = compute(first, second)\n" for _ in range(lines))


def many_files(files, lines):
    marks = count()
    paths = (f"pkg{n % 50}/module_{n}.py" for n in range(files))
    return "".join(diff_of(path, "", module(marks, lines)) for path in paths)


@pytest.mark.parametrize(
    "make",
    [
        lambda: many_files(2500, 52),
        lambda: many_files(1, 15_500),
        lambda: diff_of("a.min.js", "", module(count(), 5300).replace("\n", ";") + "\n"),
    ],
    ids=["5 MB in 2,500 files", "a 600 KB file", "a 200 KB line"],
)
def test_every_line_of_a_large_change_reaches_the_model(review, model, make):
    diff = make()
    result = review(diff)
    assert result.exit_code == 0
    seen = {mark for prompt in model.finder_prompts for mark in MARK.findall(prompt)}
    assert seen == set(MARK.findall(diff))
    assert max(map(len, model.finder_prompts)) < 65_536 - 16_512 - 600


@st.composite
def changes(draw):
    texts = st.text(max_size=30) | st.text(st.sampled_from("ab é한\0"), min_size=300, max_size=900)
    rows = st.lists(st.tuples(st.sampled_from("+- "), texts), min_size=1, max_size=12)
    numbers = count(1)

    def line(kind, text):
        return Line(kind, number := next(numbers), number, text)

    return [
        FileChange(path, path, "modified", hunks)
        for path in draw(st.sets(st.from_regex(r"([ab]/){0,2}[a-d]", fullmatch=True), max_size=6))
        for hunks in [
            tuple(tuple(line(*row) for row in hunk) for hunk in draw(st.lists(rows, max_size=3)))
        ]
    ]


def assert_adds_up(files, parts):
    pieces = [file for part in parts for file in part.files]
    assert {file.path for file in pieces} == {file.path for file in files}
    for file in files:
        own = [line for piece in pieces if piece.path == file.path for line in piece.lines()]
        for line in file.lines():
            text, covered = visible(line.text), 0
            segments = [visible(each.text) for each in own if each[:3] == line[:3]]
            assert segments
            for segment in segments:
                start = text.rfind(segment, 0, covered + len(segment))
                assert start >= 0
                covered = max(covered, start + len(segment))
            assert covered == len(text)


@settings(deadline=None, derandomize=True)
@given(changes(), st.integers(300, 3000))
def test_parts_fit_and_add_up_to_the_change(files, budget):
    parts = split(files, budget)
    assert all(text_size(list_files(part.files)) <= budget for part in parts)
    assert_adds_up(files, parts)
    assert_adds_up(files, [half for part in parts for half in halve(part) or [part]])


def test_editing_one_file_changes_one_request(review, model):
    diff = many_files(100, 120)
    review(diff)
    first = set(model.finder_prompts)
    review(diff.replace("mark_0006000_ = compute(", "mark_0006000_ = compute(zero, "))
    assert len(first) > 10
    assert len(set(model.finder_prompts) - first) == 1


def test_a_part_whose_reply_is_cut_off_is_halved_and_a_rerun_is_free(review, model, tmp_path):
    read = set()

    def finder(prompt):
        marks = MARK.findall(prompt)
        if len(marks) > 30:
            return completion('{"findings": [', "length")
        read.update(marks)
        return {"findings": []}

    model.finder = finder
    diff, extras = many_files(3, 100), {"cache_dir": tmp_path / "cache"}
    assert review(diff, extras=extras).exit_code == 0
    assert read == set(MARK.findall(diff))
    assert review(diff, extras=extras).meta.usage.requests == 0


def test_a_model_that_never_finishes_fails_after_a_few_calls(review, model):
    model.finder = lambda prompt: completion("", "length")
    result = review(many_files(4, 100))
    assert result.exit_code == 3
    assert {row.status for row in result.meta.coverage} == {"unreviewed"}
    assert len(result.meta.incomplete) == 4
    assert len(model.received) < 15


def test_votes_start_while_other_parts_are_still_being_read(review, model):
    voted = threading.Event()

    def finder(prompt):
        if "mark_0000000_" in prompt:
            return {"findings": [finding("pkg0/module_0.py", "mark_0000000_")]}
        return {"findings": []} if voted.wait(30) else "Still waiting."

    model.finder = finder
    model.voter = lambda prompt: voted.set() or vote(False)
    assert review(many_files(2, 300)).exit_code == 0
