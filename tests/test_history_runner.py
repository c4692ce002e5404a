"""The runner that reviews real commits, in `benchmarks/history`."""

import json

import pytest
from click.testing import CliRunner

from benchmarks.history.__main__ import main
from benchmarks.history.audit import audit
from benchmarks.history.model import Row
from benchmarks.history.project import Project
from quorum.review.result import Coverage
from tests.change.support import PNG, numbered
from tests.support.repo import Repo


@pytest.fixture
def folder(tmp_path):
    """A repository with each kind of commit, and a bare clone of it that has no file's content."""
    repo = Repo(tmp_path / "projects/deep/app")
    repo.commit({"app.py": numbered(9, "first =")})
    repo.git("switch", "--quiet", "--create", "topic")
    repo.commit({"vendor/lib.js": "export const one = 1;\n"})
    repo.git("switch", "--quiet", "main")
    repo.commit({"logo.png": PNG})
    repo.git("merge", "--quiet", "--no-edit", "topic")
    repo.commit({"app.py": numbered(9, "second =")})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--bare", "--filter=blob:none", f"file://{repo.path}", "../../partial.git")
    return tmp_path / "projects"


@pytest.mark.parametrize(("share", "route"), [("0", "library"), ("1", "ci")])
def test_every_commit_is_tried_once_and_a_run_resumes(folder, tmp_path, share, route):
    results = tmp_path / "results"
    arguments = [str(folder), "--results", str(results), "--ci-share", share]
    packs = sorted((folder / "partial.git/objects/pack").iterdir())
    first = CliRunner().invoke(main, arguments)
    assert first.exit_code == 0, first.output
    assert "5 commits tried, 0 not yet" in first.stdout
    assert f"By outcome (1): green 5\nBy route (1): {route} 5\n" in first.stdout
    assert "By project (1): deep/app 5" in first.stdout
    assert sorted((folder / "partial.git/objects/pack").iterdir()) == packs
    records = [json.loads(file.read_text()) for file in results.glob("deep-*")]
    assert {"first", "merge", "branch", "assets"} <= {record["kind"] for record in records}
    assert sum(record["lines"] for record in records) == 20
    assert sum(record["lookups"] for record in records) >= 8

    [interrupted] = results.glob("*-first.json")
    interrupted.write_text("")
    second = CliRunner().invoke(main, [*arguments, "--again"])
    assert second.stderr == f"green {interrupted.stem}\n"


@pytest.mark.parametrize(
    ("texts", "unseen"),
    [
        (["key = 'ghp_secret'; run()"], []),
        (["key = 'ghp_[masked 1a2b3c4d]'; run()"], []),
        (["key = 'ghp_sec", "_secret'; run()"], []),
        (["key = 'ghp_[masked 1a2b3c4d]';"], ["a.py:2"]),
        (["key = 'ghp_", "'; run()"], ["a.py:2"]),
        ([], ["a.py:2"]),
    ],
)
def test_the_audit_finds_a_line_that_no_finder_saw(repo, tmp_path, texts, unseen):
    base = repo.commit({"a.py": "start()\n"})
    head = repo.commit({"a.py": "start()\nkey = 'ghp_secret'; run()\n"})
    project = Project(tmp_path / "scratch", repo.path / ".git")
    shown = [Row("a.py", 2, "+", text) for text in texts]
    coverage = [Coverage(file="a.py", status="reviewed")]
    assert audit(project, base, head, coverage, shown) == (1, unseen)


@pytest.mark.parametrize(
    ("text", "unseen"), [("[symlink to b.py]", []), ("[symlink to c.py]", ["a.py:1"])]
)
def test_the_audit_expects_the_target_of_a_file_that_became_a_link(repo, tmp_path, text, unseen):
    base = repo.commit({"a.py": "start()\n"})
    (repo.path / "a.py").unlink()
    (repo.path / "a.py").symlink_to("b.py")
    head = repo.commit({"b.py": "start()\n"})
    project = Project(tmp_path / "scratch", repo.path / ".git")
    coverage = [Coverage(file="a.py", status="reviewed")]
    assert audit(project, base, head, coverage, [Row("a.py", 1, "+", text)]) == (1, unseen)
