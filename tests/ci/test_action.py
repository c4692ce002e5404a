"""The Action's inputs and outputs."""

import json
import re
from pathlib import Path

import pytest
from strictyaml import ruamel

from quorum.ci.runners.mounts import path_for_later_steps
from quorum.ci.settings import GateOptions, Inputs, read_inputs
from tests.ci.harness import FLAWED
from tests.support.command import ROOT
from tests.support.github import TOKEN
from tests.support.model import KEY, outage
from tests.support.server import Response

ACTION = ruamel.YAML(typ="safe", pure=True).load((ROOT / "action.yml").read_text())


@pytest.fixture
def pull(github):
    return github.open_pull_request({"app.py": FLAWED})


def step(gate, pull, **inputs):
    """As the runner sets it up: every input is there, blank unless given."""
    defaults = {
        "github_token": TOKEN,
        "model": "scripted",
        "context_tokens": "65536",
        "base_url": f"{gate.model.url}/v1",
        "api_key": KEY,
    }
    values = dict.fromkeys(ACTION["inputs"], "") | defaults | inputs
    env = pull.env(gate.directory)
    values["github_token"] = env.pop("GITHUB_TOKEN")
    return env | {f"INPUT_{name.upper()}": value for name, value in values.items()}


def documented(heading):
    section = (ROOT / "docs/action.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return set(re.findall(r"`(\w+)`", " ".join(cells)))


def test_the_inputs_are_declared_and_documented():
    assert set(Inputs.model_fields) == set(ACTION["inputs"]) == documented("Inputs")


def test_inputs_alone_configure_a_run_and_outputs_describe_it(gate, pull):
    ended = gate.command(step(gate, pull, check_name=" Security "))

    outputs = ended.outputs
    assert {*outputs, "patch"} == set(ACTION["outputs"]) == documented("Outputs")
    reports = {name: Path(outputs.pop(name)) for name in ("json", "sarif", "markdown")}
    assert outputs == {
        "conclusion": "failure",
        "exit_code": "1",
        "blocking": "1",
        "kept": "1",
        "unreviewed": "0",
        "dismissed": "0",
        "discarded": "0",
    }
    assert json.loads(reports["json"].read_text())["kept"][0]["file"] == "app.py"
    assert len(json.loads(reports["sarif"].read_text())["runs"][0]["results"]) == 1
    assert "Blocked" in reports["markdown"].read_text()
    assert list(gate.workspace.iterdir()) == []
    assert ended.step_summary == gate.check["output"]["summary"]
    assert gate.check["name"] == "Security"
    assert gate.model.received[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_report_path_is_given_as_the_runner_sees_it():
    env = {"RUNNER_WORKSPACE": "/home/runner/work/app"}
    mounted = path_for_later_steps(Path("/github/file_commands/q.json"), env)
    assert str(mounted) == "/home/runner/work/_temp/_runner_file_commands/q.json"
    assert path_for_later_steps(Path("/var/run/act/q.json"), env) == Path("/var/run/act/q.json")


def test_every_line_of_leads_is_found_in_the_container():
    lines = {
        "/github/runner_temp/a.sarif": "/github/runner_temp/a.sarif",
        "/home/runner/work/_temp/b.sarif": "/github/runner_temp/b.sarif",
        "/home/runner/work/app/app/out/c.sarif": "/github/workspace/out/c.sarif",
        "out/d.sarif": "out/d.sarif",
    }

    def leads(workspace):
        env = {"RUNNER_WORKSPACE": "/home/runner/work/app", "GITHUB_WORKSPACE": workspace}
        inputs, _ = read_inputs(env | {"INPUT_LEADS": "\n".join(lines)})
        return list(map(str, inputs.apply_defaults_to(GateOptions(), env).leads))

    assert leads("/github/workspace") == list(lines.values())
    assert leads("/home/runner/work/app/app") == list(lines)


def test_an_option_wins_over_its_input(gate, pull):
    env = step(gate, pull, fail_on="none")
    assert gate.run_in(env).exit_code == 0
    assert gate.run_in(env, fail_on="high").exit_code == 1


def test_allow_incomplete_and_no_model(gate, pull):
    gate.model.voter = lambda prompt: outage()
    assert gate.run_in(step(gate, pull, no_model="true")).exit_code == 4
    assert gate.model.received == []
    assert gate.run_in(step(gate, pull, allow_incomplete="false")).exit_code == 4
    assert gate.run_in(step(gate, pull, allow_incomplete="true")).exit_code == 0


def test_leads_are_read_one_path_a_line(gate, pull, tmp_path):
    place = {"artifactLocation": {"uri": "app.py"}, "region": {"startLine": 7}}
    lead = {"ruleId": "x", "message": {"text": "Leak"}, "locations": [{"physicalLocation": place}]}
    for name, results in (("no leads.sarif", []), ("one.sarif", [lead])):
        run = {"tool": {"driver": {"name": "other"}}, "results": results}
        (tmp_path / name).write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
    ended = gate.run_in(
        step(gate, pull, leads=f"{tmp_path}/no leads.sarif\n\n{tmp_path}/one.sarif\n")
    )
    [kept] = ended.result.kept
    assert (kept.line, [(each.line, each.summary) for each in kept.folded]) == (8, [(7, "Leak")])


@pytest.mark.parametrize(
    ("name", "value"),
    [("fail_on", "sometimes"), ("no_model", "perhaps"), ("context_tokens", "32k"), ("model", "")],
)
def test_a_bad_input_is_named_on_a_failed_check(gate, pull, name, value):
    ended = gate.run_in(step(gate, pull, **{name: value}))
    assert (ended.exit_code, gate.check["conclusion"]) == (2, "failure")
    assert re.search(f"input `?{name}", ended.log)
    assert not value or value not in ended.log
    assert ended.outputs == {"conclusion": "failure", "exit_code": "2"}
    assert ended.commands[0].startswith("::error title=quorum::")


@pytest.mark.parametrize("preset", ["openai", ""])
@pytest.mark.parametrize(("fork", "fix"), [(True, "pull_request_target"), (False, "Dependabot")])
def test_a_run_without_secrets_is_told_the_fix(gate, github, fork, fix, preset):
    gate.model.finder = lambda prompt: Response({"error": {"message": "no key"}}, 401)
    pull = github.open_pull_request({"app.py": FLAWED}, fork=fork)
    env = step(gate, pull, api_key="", preset=preset)
    env["GITHUB_ACTOR"] = "author" if fork else "dependabot[bot]"

    ended = gate.run_in(env)

    assert ended.exit_code in (2, 3)
    assert fix in ended.log
    assert fix in ended.step_summary


@pytest.mark.parametrize(("fail_on", "exit_code"), [("high", 1), ("none", 0)])
def test_files_that_cannot_be_written_leave_the_verdict(gate, pull, fail_on, exit_code):
    files = {"GITHUB_OUTPUT": "/dev/full", "GITHUB_STEP_SUMMARY": "/dev/null/summary"}
    ended = gate.command(step(gate, pull, fail_on=fail_on) | files, "--output", "json=/dev/null/a")
    assert ended.exit_code == exit_code
    assert len(re.findall("cannot write", ended.log)) == 3


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize(("link", "target"), [("out", "."), ("out/report.json", "report.json")])
def test_a_report_follows_no_link_in_the_checkout(gate, pull, tmp_path, link, target, absolute):
    (tmp_path / "report.json").write_text("The runner's own")
    (gate.workspace / link).parent.mkdir(exist_ok=True)
    (gate.workspace / link).symlink_to(tmp_path / target)
    path = gate.workspace / "out/report.json" if absolute else "out/report.json"
    ended = gate.command(step(gate, pull), "--output", f"json={path}")
    assert (ended.exit_code, (tmp_path / "report.json").read_text()) == (1, "The runner's own")
    assert ("is a symlink in the checkout" in ended.log) == (link == "out")


def test_a_transcript_is_kept_and_follows_no_link_in_the_checkout(gate, pull, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (gate.workspace / "out").symlink_to(tmp_path / "elsewhere")
    ended = gate.command(step(gate, pull), "--transcript", "out/talk")
    assert (ended.exit_code, list((tmp_path / "elsewhere").iterdir())) == (2, [])
    assert gate.command(step(gate, pull), "--transcript", "talk").exit_code == 1
    assert "0001-finder.txt" in (gate.workspace / "talk/001/index.txt").read_text()


def test_a_child_process_gets_none_of_the_gates_own_secrets():
    env = {"GITHUB_TOKEN": "a", "INPUT_GITHUB_TOKEN": "b", "QUORUM_CACHE_KEY": "c", "PATH": "/bin"}
    env["INPUT_MODEL"] = "m"
    inputs, _ = read_inputs(env)
    assert (inputs.github_token, inputs.cache_key) == ("b", "c")
    assert inputs.config_variables(env) == {"PATH": "/bin", "QUORUM_RESEARCH_MODEL": "m"}
