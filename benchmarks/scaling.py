"""What ten times the input costs, through `quorum --base` on an instant endpoint."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.changes import pull_request
from benchmarks.endpoint import Endpoint
from benchmarks.process import growth, median, review, row
from tests.real.rig import installed
from tests.support.command import ROOT

FIRST_RELEASE = "78bb90fb669458ac7255917ff9129eab49b56e50"

# What grows, the smaller change, and the settings that are multiplied by ten.
STEPS = (
    ("diff", {"files": 100, "size": 400_000}, ("size",)),
    ("files", {"files": 250, "size": 500_000}, ("files", "size")),
    ("findings", {"files": 300, "size": 300_000, "findings": 30}, ("findings",)),
)


def measure():
    with Endpoint() as endpoint, tempfile.TemporaryDirectory() as folder:
        for name, shape, growing in STEPS:
            larger = shape | {setting: shape[setting] * 10 for setting in growing}
            small, before = _cost(endpoint, Path(folder, name, "small"), shape)
            large, after = _cost(endpoint, Path(folder, name, "large"), larger)
            yield growth(
                f"Ten times the {name}", small, large, f"{before}: {small}; {after}: {large}"
            )
            if name == "files":
                yield _beside_first_release(endpoint, Path(folder, name, "large"), large, after)


def _cost(endpoint, folder, shape):
    change = pull_request(folder, **shape)
    findings = shape.get("findings", 0)
    options = {"cwd": folder, "exit_code": int(findings > 0)}
    cost = median(lambda: review(endpoint, "--base", "main", **options), runs=1)
    return cost, f"{len(change.diff()) // 1000:,} KB, {shape['files']} files, {findings} flaws"


def _beside_first_release(endpoint, folder, ours, label):
    then = review(endpoint, "--base", "main", cwd=folder, command=[_first_release()])
    time, memory = ours.seconds / then.seconds, ours.mebibytes / then.mebibytes
    return row(
        f"{label}, beside version 1.0.0",
        f"{time:.0%} of the time, {memory:.0%} of the memory",
        f"{ours}; 1.0.0: {then}",
    )


def _first_release():
    def install(folder):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        source = f"git+file://{ROOT}@{FIRST_RELEASE}"
        subprocess.run([folder / "bin/pip", "install", "--quiet", source], check=True)

    return installed("quorum-1.0.0", install) / "bin/quorum"
