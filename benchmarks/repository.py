"""`quorum ci` on a one-file change, in a large repository and in a tiny one."""

import tempfile
from pathlib import Path

from benchmarks.endpoint import Endpoint
from benchmarks.process import median, row, run
from tests.support.command import QUORUM
from tests.support.github import GitHub
from tests.support.model import KEY
from tests.support.repo import Repo

SIZES = {"tiny": (10, 3), "large": (50_000, 10_000)}
CONFIG = ".github/quorum.yaml"
_INPUTS = {"INPUT_MODEL": "scripted", "INPUT_CONTEXT_TOKENS": "1000000", "INPUT_API_KEY": KEY}


class Job:
    """`quorum ci` on a pull request, each time as its first run."""

    def __init__(self, github, pull, folder, **inputs):
        self._github, self._pull, self._workspace = github, pull, folder / "workspace"
        self._env = pull.env(folder) | {"INPUT_CONFIG": CONFIG} | inputs

    def check_out(self):
        self._github.check_out(self._workspace, self._pull.head)

    def run(self):
        self._github.check_runs.clear()
        return run([QUORUM, "ci"], env=self._env, cwd=self._workspace)


def measure():
    with tempfile.TemporaryDirectory() as name, Endpoint() as endpoint:
        tiny, large = (_costs(Path(name, size), endpoint, *SIZES[size]) for size in SIZES)
    for checkout, cost in large.items():
        yield row(
            f"50,000 files and 10,000 commits, {checkout}",
            f"{cost.seconds / tiny[checkout].seconds:.1f}x a tiny repository",
            f"{cost}; tiny: {tiny[checkout]}",
        )


def path_of(number):
    return f"area{number // 2500}/package{number // 50}/module{number}.py"


def source_of(number, version=0):
    """Each module calls the one before it."""
    helper = path_of(max(number - 1, 0)).removesuffix(".py").replace("/", ".")
    functions = (
        f"def step_{number}_{n}(request):\n"
        f"    value = step_{number - 1}_{n}(request)\n"
        f"    return {{'module': {number}, 'value': value + {version * (n == 0)}}}\n"
        for n in range(12)
    )
    return f"from {helper} import *\n\n\n" + "\n\n".join(functions)


def _history(files, commits):
    """A stream for `git fast-import`."""
    for commit in range(commits):
        yield f"commit refs/heads/main\ncommitter Test <test@example.com> {10**9 + commit} +0000\n"
        yield "data 0\n"
        numbers = [commit * 7919 % files] if commit else range(files)
        changed = {path_of(number): source_of(number, commit) for number in numbers}
        for path, text in (changed | {CONFIG: "version: 1\n"}).items():
            yield f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"


def repository(folder, files, commits):
    repo = Repo(folder)
    repo.git_bytes("fast-import", "--quiet", stdin="".join(_history(files, commits)).encode())
    repo.git("reset", "--quiet", "--hard")
    return repo


def _costs(folder, endpoint, files, commits):
    repo = repository(folder / "origin", files, commits)
    with GitHub(repo) as github:
        pull = github.open_pull_request({path_of(files // 2): source_of(files // 2, -1)})
        repo.git("gc", "--quiet")
        job = Job(github, pull, folder, INPUT_BASE_URL=f"{endpoint.url}/v1", **_INPUTS)
        without_checkout = median(job.run, runs=3)
        job.check_out()
        return {"full checkout": median(job.run, runs=3), "no checkout": without_checkout}
