"""Kinds of commit from the history of public projects that once were red, or cost too much."""

import pytest

from tests.change.support import NOISE, changed, coverage, gaps, link, numbered
from tests.support.model import finding

GUARD = numbered(900, "Require valid-user")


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


def library(folder="vendor"):
    """4 MB, in files that are each smaller than the guard."""
    return {f"{folder}/p{n // 10}/m{n}.go": numbered(400, f"call_{n}") for n in range(800)}


def test_deleting_a_library_costs_little_and_hides_no_guard(pushed):
    files = library() | {"app/.htaccess": GUARD}
    pushed.commit(files | {"app/index.php": "<?php\n"})
    seen = pushed(dict.fromkeys(files) | {"app.py": "start()\n"}, limits={"reviewTokens": 200_000})
    assert seen.result.exit_code == 0
    assert "Require valid-user 900" in seen.code
    assert "1+ start()" in seen.code
    assert all(f"=== {path} (deleted" in seen.code for path in files)
    assert len(seen.sent) < 400_000
    for path, (status, reason) in coverage(seen.result).items():
        is_named = f"=== {path} (deleted, lines not shown)" in seen.code
        assert (status == "skipped") == is_named == ("large deletion" in (reason or ""))
    assert seen.piped(limits={"reviewTokens": 200_000}).exit_code == 0


@pytest.mark.parametrize("rows", [30_000, 3_100_000])
def test_deleting_an_oversized_file_is_no_gap(pushed, rows):
    pushed.commit({"data.json": "[1, 2, 3],\n" * rows})
    seen = pushed({"data.json": None}, limits={"reviewTokens": 100_000})
    assert (seen.result.exit_code, gaps(seen.result)) == (0, {})
    assert "=== data.json (deleted, lines not shown)" in seen.code


def test_a_finding_on_a_deleted_file_outlives_a_larger_deletion(gate, github, model):
    others = {f"app/m{n}.py": numbered(400, f"call_{n}") for n in range(40)}
    github.push("main", others | {"app/.htaccess": GUARD, "app/index.php": "<?php\n"})
    model.finds(finding("app/.htaccess", "Require valid-user 900", 900))
    pull = github.open_pull_request({"app/.htaccess": None})
    assert gate.run(pull).exit_code == 1
    pull.push(dict.fromkeys(others))
    result = gate.run(pull).result
    assert coverage(result)["app/.htaccess"][0] == "skipped"
    assert [each.file for each in result.blocking] == ["app/.htaccess"]
    pull.push({"app/.htaccess": GUARD})
    assert gate.run(pull).exit_code == 0


def test_the_outlines_of_a_drawing_are_left_out_and_its_script_is_read(pushed):
    outline = "M0 0" + "c1.5-2e3 3,4 5 6zm1 1\n\t" * 500
    seen = pushed({"flag.svg": f'<svg>\n<path d="{outline}" onclick="steal()"/>\n<script>run()'})
    assert "3,4 5" not in seen.sent
    assert '502+ " onclick="steal()"/>\n503+ <script>run()' in seen.code
    assert coverage(seen.result) == {"flag.svg": ("reviewed", "left out: outline")}


@pytest.mark.parametrize("code", ["\nsh a\n", "\neval 1\n", "${run()}", "<script>"])
def test_what_is_more_than_an_outline_is_read(pushed, code):
    seen = pushed({"flag.svg": f'<svg><path d="M0 0{" 1 2" * 99}{code}"/></svg>\n'})
    assert code.strip() in seen.code


def test_a_small_edit_of_a_minified_line_sends_it_once(pushed, model):
    guard = "if(!user.isAdmin)throw Error();"
    functions = [f"function f{n}(){{{guard}step{n}()}}" for n in range(3000)]
    before = "".join(functions)
    after = before.replace(f"{guard}step1500()", "step1500()")
    pushed.commit({"app.min.js": before + "\n"})
    model.finds(finding("app.min.js", f"f1500(){{{guard}"))
    seen = pushed({"app.min.js": after + "\n"})
    assert [each.removed for each in seen.result.blocking] == [True]
    assert all(function in seen.code for function in functions)
    assert seen.code.count(guard) < 3000 * 1.2


def test_an_attribute_of_rust_is_no_interpreter(pushed):
    pushed.commit({"lib.rs": "#![allow(unused_imports)]\n" + numbered(99, "// line")})
    pushed.commit({"lib.rs": numbered(99, "// line")})
    [file] = pushed.change().files
    assert changed(file) == ["-#![allow(unused_imports)]"]


def test_a_file_that_is_reviewed_whole_and_loses_lines_is_scanned(pushed):
    kept = numbered(60, "x =")
    pushed.commit({"tool.txt": kept + "old()  # note\n"})
    seen = pushed({"tool.txt": None, "tool.py": kept + "eval(text)  # note\n"})
    assert [(each.source, each.line) for each in seen.result.blocking] == [("code-injection", 61)]


def test_recordings_in_older_formats_cost_no_call(pushed):
    recordings = {"a.aiff": b"FORM\0\1\xac\xbeAIFF", "b.wma": b"0&\xb2u\x8ef\xcf\x11\xa6\xd9\0"}
    seen = pushed({name: opening + NOISE for name, opening in recordings.items()})
    assert coverage(seen.result) == dict.fromkeys(recordings, ("skipped", "binary file"))
    assert seen.sent == ""


def test_deleting_more_than_a_diff_can_hold_is_no_error(pushed):
    files = {f"node_modules/m{n}.js": f"f({n});".ljust(1 << 20) for n in range(70)}
    pushed.commit(files | {".htaccess": GUARD})
    seen = pushed(dict.fromkeys([*files, ".htaccess"]) | {"app.py": "start()\n"})
    assert seen.result.exit_code == 0
    assert "Require valid-user 900" in seen.code
    assert "1+ start()" in seen.code
