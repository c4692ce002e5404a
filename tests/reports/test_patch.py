"""The `patch` format, against real `git apply`."""

import json
import random
import subprocess

import pytest

from quorum.reports.formats import render
from quorum.review.finding import Edit
from quorum.review.unified import patch_of, split_lines
from tests.reports.results import finding, result

TEN_LINES = "".join(f"line {number}\n" for number in range(1, 11))


def patched(number, text, *edits, path="app.py"):
    edits = [Edit(file=path, line=a, end_line=b, replacement=new) for a, b, new in edits]
    patch = patch_of(edits, {path: dict(enumerate(split_lines(text), 1))})
    return finding(number, file=path, line=edits[0].line, patch=patch)


def applied(directory, text, findings, path="app.py"):
    (directory / path).write_bytes(text.encode())
    diff = render(result(kept=findings), "patch").encode()
    subprocess.run(["git", "apply"], input=diff, cwd=directory, check=True)
    return (directory / path).read_bytes().decode()


def test_without_a_patch_it_is_empty():
    assert render(result(kept=[finding()]), "patch") == ""


def test_patches_that_share_a_file_and_an_edit_are_one_diff(tmp_path):
    shared = (1, 1, "import shlex\nline 1\n")
    findings = [
        patched(1, TEN_LINES, shared, (3, 3, "three\n")),
        patched(2, TEN_LINES, shared, (4, 5, "")),
    ]
    expected = "import shlex\n" + TEN_LINES.replace("line 3\nline 4\nline 5\n", "three\n")
    assert applied(tmp_path, TEN_LINES, findings) == expected


def test_the_later_of_two_patches_that_overlap_is_left_out_and_named(tmp_path):
    findings = [patched(1, TEN_LINES, (3, 4, "first\n")), patched(2, TEN_LINES, (4, 4, "other\n"))]
    assert applied(tmp_path, TEN_LINES, findings) == TEN_LINES.replace("line 3\nline 4", "first")
    report = render(result(kept=findings), "patch")
    assert f"# Left out: {findings[1].id} at app.py:4, which conflicts with" in report
    assert "No test was run." in report


@pytest.mark.parametrize("line", ['\t"html"\n', "import a from 'a';\n", "use std::fs;\n"])
def test_two_patches_do_not_add_one_import_twice(tmp_path, line):
    findings = [patched(n, TEN_LINES, (n, n, f"line {n}\n{line}")) for n in (1, 3)]
    assert applied(tmp_path, TEN_LINES, findings).count(line) == 1


def test_two_patches_may_add_the_same_guard(tmp_path):
    findings = [patched(n, TEN_LINES, (n, n, f"line {n}\n@admin_required\n")) for n in (1, 3)]
    assert applied(tmp_path, TEN_LINES, findings).count("@admin_required") == 2


@pytest.mark.parametrize("name", ["text", "markdown"])
def test_a_report_shows_the_patch_or_why_there_is_none(name):
    findings = [patched(1, TEN_LINES, (3, 3, "three\n")), finding(9, no_patch="It is too hard.")]
    report = render(result(kept=findings), name)
    for shown in ("-line 3\n", "+three\n", "No test was run.", "It is too hard."):
        assert shown in report


def test_a_long_patch_is_cut_short_and_says_so():
    report = render(result(kept=[patched(1, "old\n", (1, 1, "new\n" * 500))]), "markdown")
    assert report.count("+new") < 60
    assert "`--output patch=FILE` writes all of it" in report


def test_sarif_replaces_lines_without_their_last_ending_and_deletes_them_with_it():
    findings = [patched(1, TEN_LINES, (2, 3, "a\r\nb\r\n"), (8, 8, ""))]
    [fix] = json.loads(render(result(kept=findings), "sarif"))["runs"][0]["results"][0]["fixes"]
    [change] = fix["artifactChanges"]
    assert "No test was run." in fix["description"]["text"]
    assert change["artifactLocation"] == {"uri": "app.py"}
    assert [(r["deletedRegion"], r["insertedContent"]["text"]) for r in change["replacements"]] == [
        ({"startLine": 2, "endLine": 3}, "a\r\nb"),
        ({"startLine": 8, "endLine": 9, "endColumn": 1}, ""),
    ]


@pytest.mark.parametrize("path", ["a b.py", 'q"uo\\te.py', "naïve.py", "tab\tand\nbreak", "-p"])
def test_an_odd_path_is_found(tmp_path, path):
    findings = [patched(1, "old\n", (1, 1, "new\n"), path=path)]
    assert applied(tmp_path, "old\n", findings, path) == "new\n"


@pytest.mark.parametrize("seed", range(40))
def test_random_edits_give_exactly_the_bytes_meant(tmp_path, seed):
    chance = random.Random(seed)
    words = ["a", "b", "", "-- a/x", "@@ -1 +1 @@", "\\ x", "\f", "é"]

    def some_lines(least, most):
        endings = chance.choices(["\n", "\r\n"], k=chance.randint(least, most))
        return [chance.choice(words) + ending for ending in endings]

    lines = [*some_lines(0, 25), chance.choice(["end", "end\n"])]
    text, findings = "".join(lines), []
    for at in sorted(chance.sample(range(len(lines)), k=min(len(lines), 4)), reverse=True):
        new = "".join(some_lines(0, 2)) + chance.choice(["new\n", "new\n", ""])
        if new != lines[at]:
            findings.append(patched(at + 1, text, (at + 1, at + 1, new)))
            lines[at] = new
    assert applied(tmp_path, text, findings) == "".join(lines)
