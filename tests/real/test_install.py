import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.real.rig import conda_bin
from tests.support.command import ROOT, clean_env
from tests.support.repo import Repo
from tests.support.samples import FLAW, FLAWED, FLAWED_DIFF, SAFE


def wheel(tmp_path):
    pip = [sys.executable, "-m", "pip"]
    subprocess.run([*pip, "wheel", "--quiet", "--no-deps", "-w", tmp_path, ROOT], check=True)
    return next(tmp_path.glob("quorum_action-*.whl"))


def git_url(tmp_path):
    source = Repo(tmp_path / "source")
    shutil.copytree(ROOT / "quorum", source.path / "quorum", ignore=lambda *_: ["__pycache__"])
    names = ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml")
    source.commit({name: (ROOT / name).read_text() for name in names})
    return f"git+{source.path.as_uri()}"


@pytest.mark.parametrize("distribution", [wheel, git_url])
def test_an_installed_quorum_reviews_a_diff(distribution, tmp_path, model):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    programs = tmp_path / "env" / "bin"
    subprocess.run([programs / "pip", "install", "--quiet", distribution(tmp_path)], check=True)
    model.finds(FLAW)

    def quorum(*args, env=model.env):
        return subprocess.run(
            [programs / "quorum", *args],
            input=FLAWED_DIFF,
            cwd=tmp_path,
            env=clean_env(**env),
            capture_output=True,
            text=True,
        )

    review = quorum()
    assert review.returncode == 1, review.stderr
    assert [finding["line"] for finding in json.loads(review.stdout)["kept"]] == [FLAW["line"]]
    assert json.loads(quorum("--no-model").stdout)["unreviewed"]
    assert quorum("init", "--preset", "anthropic").returncode == 0
    assert "[serve]" in quorum("keys", "list").stderr

    cloud = {"preset": "bedrock", "region": "eu-west-1", "model": "m", "contextTokens": 65536}
    (tmp_path / "cloud.json").write_text(
        json.dumps({"providers": {"a": cloud | {"signIn": "sdk"}}})
    )
    assert "pip install '.[aws]'" in quorum("-c", "cloud.json", "--print-config", env={}).stderr


def test_pre_commit_installs_the_hook_by_its_url_and_it_stops_a_flawed_commit(
    tmp_path, repo, model
):
    url = git_url(tmp_path).removeprefix("git+")
    revision = Repo(tmp_path / "source").git("rev-parse", "HEAD")
    hooks = {"repos": [{"repo": url, "rev": revision, "hooks": [{"id": "quorum"}]}]}
    repo.commit({".pre-commit-config.yaml": json.dumps(hooks), "app/users.py": SAFE})
    home = {"PRE_COMMIT_HOME": str(tmp_path / "hooks")}
    install = [conda_bin("pre-commit", "pre-commit", "python=3.12") / "pre-commit", "install"]
    subprocess.run([*install, "--install-hooks"], cwd=repo.path, env=os.environ | home, check=True)
    model.finds(FLAW)

    def commit(text):
        (repo.path / "app/users.py").write_text(text)
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, "commit", "--all", "--message", "Change"]
        env = clean_env(**model.env, **home)
        return subprocess.run(command, cwd=repo.path, env=env, capture_output=True, text=True)

    blocked = commit(FLAWED)
    assert blocked.returncode == 1
    assert "app/users.py:6" in blocked.stderr
    assert commit(SAFE + "more = 1\n").returncode == 0
