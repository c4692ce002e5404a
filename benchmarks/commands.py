"""`--working-tree`, `--fixes` and `replay`, each beside the plain review of the same change."""

import tempfile
from pathlib import Path

from benchmarks.changes import pull_request
from benchmarks.endpoint import Endpoint
from benchmarks.process import in_turn, review, row
from tests.support.command import QUORUM

# Files, bytes, flaws, and the commits that `replay` finds them in.
CHANGES = {"5 KB": (2, 4_000, 1, 2), "1.1 MB": (200, 1_000_000, 20, 50)}


def measure():
    with tempfile.TemporaryDirectory() as folder, Endpoint() as endpoint:
        for label, (files, size, findings, commits) in CHANGES.items():
            change = pull_request(Path(folder, label), files=files, size=size, findings=findings)
            costs = _costs(change, endpoint, commits)
            plain = costs.pop("plain")
            for name, cost in costs.items():
                ratio = f"{cost.seconds / plain.seconds:.1f}x `--base`"
                yield row(f"{label}, {name}", ratio, f"{cost}; `--base`: {plain}")


def _costs(change, endpoint, commits):
    repo = change.repo
    repo.git("switch", "--quiet", "--create", "stepwise", "main")
    for number in range(commits):
        repo.git("checkout", "feature", "--", *change.paths[number::commits])
        repo.commit({})
    # The change stays in the files, and is no longer committed or staged.
    repo.git("switch", "--quiet", "--detach")
    repo.git("reset", "--quiet", "main")

    def run(*args):
        return review(endpoint, *args, cwd=repo.path, exit_code=1)

    def replay():
        with tempfile.TemporaryDirectory() as cache:
            options = "--branch", "stepwise", "--last", commits, "--cache-dir", cache
            return review(endpoint, *options, cwd=repo.path, command=(QUORUM, "replay"))

    committed = "--base", "main", "--head", "feature"
    contenders = {
        "plain": lambda: run(*committed),
        "`--working-tree`": lambda: run("--working-tree"),
        "`--fixes`": lambda: run(*committed, "--fixes"),
        f"`replay` of it as {commits} commits": replay,
    }
    return in_turn(contenders, runs=3 if commits < 10 else 1)
