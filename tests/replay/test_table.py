"""What a replay shows, on a terminal, in a pipe and as JSON."""

import json
import re
import subprocess

import pytest
from rich.cells import cell_len

from tests.replay.conftest import GRAVE, MINOR
from tests.reports.terminal import on_a_terminal
from tests.support.command import run_quorum
from tests.support.server import Response

HOSTILE = "[red]\x1b[2J\u202e##[error]\r::error::所有 " + "::error::long " * 30


def screen(project, columns, stderr=subprocess.DEVNULL):
    env = project.env | {"COLUMNS": str(columns)}
    code, shown = on_a_terminal("replay", env=env, cwd=project.path, stderr=stderr)
    assert code == 0
    return re.sub(r"\x1b\[[\d;]*m", "", shown)


def test_the_table_says_what_would_have_happened_and_why(month, repo, model):
    repo.commit({"odd.py": "ODD = 1\n"}, "Add an odd file")
    finder = model.finder
    model.finder = lambda prompt: Response({}, 400) if "ODD" in prompt else finder(prompt)
    done = month.run("--last", 4)
    table = re.sub(r"[0-9a-f]{10} +\d{4}-\d\d-\d\d", "COMMIT DAY", done.stdout)
    table = re.sub(r"[\d.]+ s\b", "TIME", re.sub(r"\$[\d.]*\d", "COST", table))
    rows = [" ".join(row.split()) for row in table.split("\n")]
    assert rows.pop(2).startswith("| Gap: The finder failed (security profile, `odd.py`): main: ")
    assert rows[:10] == [
        "Commit Merged Verdict Cost Time Subject",
        "COMMIT DAY Incomplete ? TIME Add an odd file",
        "COMMIT DAY Passed COST TIME Explain errors",
        "| Warning: errors.py:2 (low severity, high confidence) The error leaks.",
        "COMMIT DAY Blocked COST TIME Show pages",
        "| Blocking: pages.py:2 (high severity, high confidence) Any page is shown.",
        "COMMIT DAY Passed COST TIME Add part 0",
        "In all COST TIME",
        "",
        "4 changes of `HEAD`: 1 blocked, 1 incomplete, 2 passed. 1 had warnings.",
    ]
    assert "This run took TIME and spent all of that." in rows
    assert "[4/4] " in done.stderr
    assert " and spent 1 request, " in month.run("--last", 4).stdout
    assert " and spent nothing." in month.run("--branch", "HEAD~1").stdout


def test_an_advisory_gate_shows_what_would_have_blocked(month):
    month.configure(failOn="none")
    table = month.run().stdout
    assert "| Would block: pages.py:2" in table
    assert "1 would block, 2 passed" in table


@pytest.mark.parametrize("columns", [80, 160])
def test_a_terminal_gets_rows_that_fit_and_text_that_stays_text(month, repo, model, columns):
    repo.git("commit", "--amend", "--quiet", "--message", HOSTILE)
    model.finds(GRAVE | {"summary": HOSTILE}, MINOR)
    piped = month.run().stdout
    shown = screen(month, columns)
    assert max(map(cell_len, shown.split("\n"))) == columns
    assert ("Merged" in shown) == (columns == 160)
    for table in shown, piped:
        assert table.count("[red]") == 2
        assert "\\x1b[2J\\u202e" in table
        assert not re.search(r"[\x1b\r\u202e]|##\[|^\s*::", table, re.MULTILINE)


def test_a_terminal_shows_progress(month):
    assert "Reviewing: 3/3" in screen(month, 100, subprocess.STDOUT)


def test_the_json_holds_each_whole_result(month, repo, tmp_path):
    assert "Blocked" in month.run("--json", tmp_path / "replay.json").stdout
    report = json.loads((tmp_path / "replay.json").read_text())
    assert report["version"] == 1
    change = report["changes"][1]
    assert [change["commit"], change["base"]] == repo.git("rev-parse", "@~1", "@~2").split()

    (tmp_path / "result.json").write_text(json.dumps(change["result"]))
    again = run_quorum("report", tmp_path / "result.json", "--format", "text")
    assert "Any page is shown." in again.stdout
    assert f"head {change['commit'][:12]}" in again.stdout


def test_a_json_path_that_cannot_be_is_refused_before_any_call(month, model, tmp_path):
    done = month.run("--json", tmp_path / "nowhere/replay.json", exit_code=2)
    assert ("does not exist" in done.stderr, model.received) == (True, [])
