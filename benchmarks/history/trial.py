"""Reviews one commit, through the library or through `quorum ci`, and records what happened."""

import tempfile
import time
import traceback
from pathlib import Path

import quorum
from benchmarks.history.audit import audit
from benchmarks.history.model import SUMMARY
from quorum.cli.options import FORMATS
from tests.support.command import run_quorum
from tests.support.github import GitHub, PullRequest

_MOST_LISTED = 20


class RefusalError(Exception):
    """`quorum ci` ended with a message, and without a result."""


def try_commit(commit, project, model):
    base, head = (commit.base, commit.head) if commit.base else project.on_empty_base(commit.head)
    review = _through_ci if commit.route == "ci" else _through_library
    model.forget()
    start = time.perf_counter()
    try:
        result = review(project, base, head, model)
        for name in FORMATS:
            quorum.render(result, name).encode()
    except (quorum.QuorumError, RefusalError) as error:
        return {"outcome": "red", "causes": [["error", str(error)]], **_cost(model, start)}
    except Exception:
        return {"outcome": "crash", "traceback": traceback.format_exc(), **_cost(model, start)}
    cost = _cost(model, start)
    lines, unseen = audit(project, base, head, result.meta.coverage, model.shown)
    causes = [[gap.reason, f"{gap.file}: {gap.detail}"] for gap in result.meta.incomplete]
    causes += [["blocking", f"{each.file}: {each.summary}"] for each in result.blocking]
    return {
        "outcome": "red" if causes or result.exit_code else "green",
        "causes": causes[:_MOST_LISTED],
        "files": len(result.meta.coverage),
        "lines": lines,
        "unseen": unseen[:_MOST_LISTED],
        "lookups": result.meta.usage.lookups,
        "kept": len(result.kept),
        "discarded": len(result.discarded),
        "leads": sum(each.summary != SUMMARY for each in result.discarded),
        **cost,
    }


def _cost(model, start):
    return {
        "seconds": round(time.perf_counter() - start, 2),
        "requests": len(model.received),
        "bytes": sum(len(each.body) for each in model.received),
    }


def _through_library(project, base, head, model):
    return quorum.review_range(project.path, base, head, quorum.load_config(env=model.env))


def _through_ci(project, base, head, model):
    """As a pull request on GitHub, in a job that checks nothing out."""
    project.git("update-ref", "refs/heads/main", base)
    project.git("update-ref", "refs/pull/1/head", head)
    with tempfile.TemporaryDirectory() as name, GitHub(project) as github:
        folder = Path(name)
        pull = github.pulls[1] = PullRequest(github, 1, "main", "author", False, head)
        saved = folder / "result.json"
        env = pull.env(folder) | model.env
        done = run_quorum("ci", "--output", f"json={saved}", env=env, cwd=folder / "workspace")
        if "Traceback" in done.stderr or github.violations:
            raise RuntimeError(f"{github.violations or ''}{done.stderr}")
        if not saved.exists():
            raise RefusalError(done.stderr[-1000:])
        result = quorum.Result.model_validate_json(saved.read_bytes())
        conclusion = github.check_runs[-1]["conclusion"]
        if done.returncode != result.exit_code or (conclusion == "success") != (
            not done.returncode
        ):
            raise RuntimeError(f"Exit {done.returncode} and {conclusion} disagree:\n{done.stderr}")
        return result
