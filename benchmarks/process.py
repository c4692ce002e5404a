"""Times whole processes."""

import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.command import QUORUM, clean_env

# The limits are raised, so that the largest changes are timed rather than refused.
_CONFIG = """\
providers:
  main:
    protocol: openai-compatible
    baseUrl: {url}/v1
    model: scripted
    contextTokens: 1000000
    concurrency: 32
limits:
  findings: 1000
  reviewTokens: 10000000
"""

# A child's peak memory starts at its parent's, so a bare interpreter does the starting.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


@dataclass
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


def run(command, *, env=None, cwd=None, exit_code=0):
    launch = [sys.executable, "-IS", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, env=clean_env(**env or {}), cwd=cwd, capture_output=True)
    seconds, mebibytes, code = map(float, done.stdout.split())
    if code != exit_code:
        raise RuntimeError(f"{command} exited {code:.0f}:\n{done.stderr.decode()[-3000:]}")
    return Cost(seconds, mebibytes)


def median(once, runs=5):
    """The median of `runs` calls, after one that warms the disk cache."""
    return in_turn({"": once}, runs)[""]


def in_turn(contenders, runs):
    """Medians by name. Each round runs every contender, so a slow minute hits them all alike."""
    rounds = [{name: once() for name, once in contenders.items()} for _ in range(runs + 1)][1:]
    return {
        name: Cost(
            statistics.median(costs[name].seconds for costs in rounds),
            statistics.median(costs[name].mebibytes for costs in rounds),
        )
        for name in contenders
    }


def review_by_variables(endpoint, *args):
    """Runs `quorum` set up as PR-Agent is, by environment variables alone."""
    endpoint.reset()
    env = {
        "QUORUM_RESEARCH_BASE_URL": f"{endpoint.url}/v1",
        "QUORUM_RESEARCH_MODEL": "scripted",
        "QUORUM_RESEARCH_CONTEXT_TOKENS": "1000000",
    }
    return run([QUORUM, *args], env=env)


def review(endpoint, *args, cwd=None, exit_code=0, command=(QUORUM,)):
    """Runs `quorum` with a YAML config that has the concurrency of a hosted provider."""
    endpoint.reset()
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "quorum.yaml")
        config.write_text(config_for(endpoint))
        return run([*command, "-c", config, *args], cwd=cwd, exit_code=exit_code)


def config_for(endpoint):
    return _CONFIG.format(url=endpoint.url)


def growth(measure, small, large, detail):
    """A row for two costs, of which the second had ten times the input."""
    time, memory = large.seconds / small.seconds, large.mebibytes / small.mebibytes
    return row(measure, f"{time:.1f}x the time, {memory:.1f}x the memory", detail)


def row(measure, value, detail):
    return {"measure": measure, "value": value, "detail": detail}
