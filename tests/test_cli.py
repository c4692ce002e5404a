import json
import re
import signal
import subprocess
import sys
import threading

import pytest

from tests.support.command import QUORUM, clean_env, run_quorum
from tests.support.model import KEY
from tests.support.samples import FLAW, FLAWED, FLAWED_DIFF, SAFE


@pytest.mark.parametrize("args", [[], ["-"], ["../change.diff"], ["--base", "HEAD^"], ["--staged"]])
def test_every_source_of_a_change_gives_the_same_finding(args, repo, model, tmp_path):
    repo.commit({"app/users.py": SAFE})
    (repo.stage if args == ["--staged"] else repo.commit)({"app/users.py": FLAWED})
    (tmp_path / "change.diff").write_text(FLAWED_DIFF)
    model.finds(FLAW)
    stdin = FLAWED_DIFF if args in ([], ["-"]) else ""
    done = run_quorum(*args, env=model.env, cwd=repo.path, stdin=stdin)
    [kept] = json.loads(done.stdout)["kept"]
    assert (done.returncode, kept["id"], kept["line"]) == (1, "19fcaaefae6edace", 6)
    assert KEY not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("args", "stdin", "says"),
    [
        ([], "hello\n", "diff"),
        (["missing.diff"], "", "missing.diff"),
        (["--staged", "--base", "main"], "", "only one"),
        (["--head", "main"], "", "--head needs --base"),
        (["--output", "pdf=x"], "", "FORMAT=PATH"),
        (["--fail-on", "critical"], "", "high"),
    ],
)
def test_a_usage_error_exits_2_before_any_call(args, stdin, says, model, tmp_path):
    done = run_quorum(*args, env=model.env, cwd=tmp_path, stdin=stdin)
    assert (done.returncode, done.stdout, model.received) == (2, "", [])
    assert says in done.stderr


def test_no_model_lists_leads_as_unreviewed_and_is_offered_when_none_is_set():
    assert "--no-model" in run_quorum(stdin=FLAWED_DIFF).stderr
    done = run_quorum("--no-model", "--allow-incomplete", "--fail-on", "none", stdin=FLAWED_DIFF)
    [lead] = json.loads(done.stdout)["unreviewed"]
    assert (done.returncode, lead["line"], lead["votes"]) == (4, 6, [])


def test_leads_of_another_scanner_on_changed_lines_go_before_the_panel(model, tmp_path):
    def result(line, uri="file:///build/checkout/app/users.py"):
        place = {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
        locations = [{"physicalLocation": place}]
        return {
            "ruleId": f"rule-{line}-{uri[:4]}",
            "message": {"text": "Tainted."},
            "locations": locations,
        }

    results = [result(6, "copy/app/users.py"), result(5), result(6)]
    run = {"tool": {"driver": {"name": "other"}}, "results": results}
    (tmp_path / "leads.sarif").write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
    done = run_quorum("--leads", tmp_path / "leads.sarif", env=model.env, stdin=FLAWED_DIFF)
    [kept] = json.loads(done.stdout)["kept"]
    sources = " ".join(claim["source"] for claim in [kept, *kept["folded"]])
    assert re.findall(r"rule-\S+", sources) == ["rule-6-file"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_exits_130_without_a_traceback(stop, model, tmp_path):
    asked, finished = threading.Event(), threading.Event()
    model.finder = lambda prompt: asked.set() or (finished.wait(60) and None)
    (tmp_path / "change.diff").write_text(FLAWED_DIFF)
    command = [QUORUM, tmp_path / "change.diff"]
    with subprocess.Popen(command, env=clean_env(**model.env), stderr=subprocess.PIPE) as process:
        assert asked.wait(60)
        process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    finished.set()
    assert process.returncode == 130


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "quorum", "--help"]
    done = subprocess.run(command, env=clean_env(), capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--fail-on" in done.stdout
    assert not imported & {"asyncio", "pydantic", "httpx", "rich", "github", "ast_grep_py"}


def test_an_output_path_may_start_at_home(model, tmp_path):
    (home := tmp_path / "home").mkdir(exist_ok=True)
    env = {**model.env, "HOME": str(home)}
    run_quorum("--output", "json=~/result.json", env=env, cwd=tmp_path, stdin=FLAWED_DIFF)
    assert (home / "result.json").exists() and not (tmp_path / "~").exists()


def test_a_cache_that_cannot_be_written_gives_a_plain_warning(model, repo):
    repo.commit({"app/users.py": "a = 1\n"})
    repo.stage({"app/users.py": FLAWED})
    model.finds(FLAW)
    done = run_quorum("--staged", "--cache-dir", "app/users.py/x", env=model.env, cwd=repo.path)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("warning: cannot save the findings")
