"""The commands in the examples, run on a flawed change with their system's variables."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.command import QUORUM, clean_env
from tests.support.examples import example, yaml_example
from tests.support.model import finding

FLAW = {"app.py": "lookup(name)\n"}


@pytest.fixture
def shell(repo, model):
    places = (".gitlab/quorum.yaml", "ci/quorum.yaml", ".github/quorum.yaml")
    repo.commit(dict.fromkeys(places, example("quorum.yaml")))
    repo.git("remote", "add", "origin", str(repo.path))
    repo.git("checkout", "--quiet", "-b", "feature")
    model.finds(finding("app.py", "lookup(name)"))

    def run(script, **variables):
        env = clean_env(QUORUM_RESEARCH_PROTOCOL="openai-compatible", **model.env, **variables)
        env["PATH"] = f"{Path(QUORUM).parent}:{env['PATH']}"
        done = subprocess.run(script, shell=True, cwd=repo.path, env=env, capture_output=True)
        assert done.returncode == 1, done.stderr
        assert b"Blocked: 1 blocking finding" in done.stdout
        return done.stdout

    return run


def test_gitlab(shell, repo):
    job = yaml_example("gitlab-ci.yml")["quorum"]
    variables = {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "CI_COMMIT_SHA": repo.commit(FLAW)}
    shell(*job["script"], **variables)
    [issue] = json.loads((repo.path / job["artifacts"]["reports"]["codequality"]).read_text())
    assert issue["severity"] == "blocker"
    assert all((repo.path / path).is_dir() for path in job["cache"]["paths"])
    assert b"Usage: 0 requests" in shell(*job["script"], **variables)


def test_gitlabs_baseline_and_sast_jobs(shell, repo):
    def write_report(job, kind):
        env = clean_env(PATH=f"{Path(QUORUM).parent}:/usr/bin:/bin")
        subprocess.run(*job["script"], shell=True, cwd=repo.path, env=env, check=True)
        return json.loads((repo.path / job["artifacts"]["reports"][kind]).read_text())

    jobs = yaml_example("gitlab-ci.yml")
    assert write_report(jobs["quorum-baseline"], "codequality") == []

    variables = {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "CI_COMMIT_SHA": repo.commit(FLAW)}
    shell(*jobs["quorum"]["script"], **variables)
    assert len(write_report(jobs["quorum-sast"], "sast")["vulnerabilities"]) == 1


def test_bitbucket(shell, repo):
    [entry] = yaml_example("bitbucket-pipelines.yml")["pipelines"]["pull-requests"]["**"]
    variables = {"BITBUCKET_PR_DESTINATION_BRANCH": "main", "BITBUCKET_COMMIT": repo.commit(FLAW)}
    shell(*entry["step"]["script"], **variables)


def test_jenkins(shell, repo, tmp_path):
    repo.commit(FLAW)
    script = example("Jenkinsfile").split("'''")[1]
    shell(script, CHANGE_TARGET="main", CHANGE_ID="7", WORKSPACE_TMP=str(tmp_path))
    assert json.loads((repo.path / "quorum.json").read_text())["kept"]


def test_pre_commit(shell, repo):
    repo.stage(FLAW)
    [hook] = yaml_example("pre-commit-config.yaml")["repos"][0]["hooks"]
    [offered] = yaml_example("../.pre-commit-hooks.yaml")
    assert hook["id"] == offered["id"]
    assert b"app.py:1" in shell(" ".join([offered["entry"], *hook["args"]]))
