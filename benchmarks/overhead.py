"""What a review costs beyond its model calls, beside PR-Agent on the same instant endpoint."""

import re
import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from pathlib import Path

from benchmarks import peer
from benchmarks.changes import pull_request
from benchmarks.endpoint import Endpoint
from benchmarks.process import config_for, in_turn, median, review, review_by_variables, row, run
from benchmarks.repository import CONFIG, Job
from tests.support.command import QUORUM, ROOT
from tests.support.github import GitHub

# A label, files, bytes and runs. The shorter a run, the noisier it is.
CHANGES = (("A small change", 2, 4_000, 11), ("A large change", 200, 1_000_000, 3))

_INSTALLERS = ("pip", "setuptools")
_ADDED_LINE = re.compile(r"^\+(?!\+\+ )[ \t]*(\S.*?)[ \t]*$", re.MULTILINE)
_SHOWN_ADDED_LINE = re.compile(r"^\d+ ?\+[ \t]*(\S.*?)[ \t]*$", re.MULTILINE)


def measure():
    with tempfile.TemporaryDirectory() as name, Endpoint() as endpoint:
        folder = Path(name)
        ours = median(lambda: run([QUORUM, "--help"]), runs=11)
        theirs = median(lambda: run(peer.command("--help"), env=peer.settings(endpoint)), runs=3)
        yield _faster("`--help`", ours, theirs)
        for label, files, size, runs in CHANGES:
            change = pull_request(folder / label / "origin", files=files, size=size)
            yield from _review_rows(label, change, endpoint, folder / label, runs)
        yield _installed_size(folder / "install")


def _review_rows(label, change, endpoint, folder, runs):
    diff = change.save_diff()
    readings = {}

    def peer_review():
        endpoint.reset()
        command = peer.command("--diff-file", diff, "review")
        cost = run(command, env=peer.settings(endpoint, chunking=True), cwd=folder)
        readings["theirs"] = _reading(diff, endpoint)
        return cost

    def local_review():
        cost = review(endpoint, "--base", "main", "--head", "feature", cwd=change.repo.path)
        readings["ours"] = _reading(diff, endpoint)
        return cost

    edits = {path: (change.repo.path / path).read_text() for path in change.paths}
    change.repo.git("switch", "--quiet", "main")
    change.repo.commit({CONFIG: config_for(endpoint)})
    with GitHub(change.repo) as github:
        job = Job(github, github.open_pull_request(edits), folder)
        job.check_out()
        contenders = {
            "PR-Agent": peer_review,
            "with `--base` and a YAML config": local_review,
            "through `quorum ci`, with a checkout": job.run,
            "as a bare diff": lambda: review_by_variables(endpoint, diff),
        }
        costs = in_turn(contenders, runs)
    theirs = costs.pop("PR-Agent")
    for way, ours in costs.items():
        yield _faster(f"{label} ({diff.stat().st_size:,} bytes), {way}", ours, theirs)
    yield row(
        f"{label}: what the model was sent", readings["ours"], f"PR-Agent: {readings['theirs']}"
    )


def _reading(diff, endpoint):
    added = _ADDED_LINE.findall(diff.read_text())
    shown = {line for call in endpoint.calls for line in _SHOWN_ADDED_LINE.findall(call.prompt)}
    share = sum(line in shown for line in added) / len(added)
    tokens = sum(call.tokens for call in endpoint.calls)
    return f"{share:.2%} of added lines, {len(endpoint.calls)} calls, {tokens:,} tokens"


def _faster(measure, ours, theirs):
    return row(
        measure, f"{theirs.seconds / ours.seconds:.1f}x faster", f"{ours}; PR-Agent: {theirs}"
    )


def _installed_size(folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", ROOT], check=True)
    (our_size, our_count), (their_size, their_count) = map(_packages, (folder, peer.environment()))
    return row(
        "Installed size",
        f"{our_size / their_size:.0%} of PR-Agent's",
        f"{our_size:.0f} MiB in {our_count} packages; "
        f"PR-Agent: {their_size:.0f} MiB in {their_count}",
    )


def _packages(environment):
    """MiB and count, without the installers that a new environment starts with."""
    [folder] = environment.glob("lib/python*/site-packages")
    packages = [each for each in distributions(path=[str(folder)]) if each.name not in _INSTALLERS]
    files = {file.locate() for package in packages for file in package.files}
    return sum(file.stat().st_size for file in files if file.is_file()) / 2**20, len(packages)
