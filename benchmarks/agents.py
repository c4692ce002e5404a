"""A review through `quorum mcp` beside the same one through the CLI, and a long-lived server."""

import asyncio
import json
import os
import resource
import statistics
import subprocess
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

from benchmarks.changes import pull_request
from benchmarks.endpoint import Endpoint
from benchmarks.process import row
from tests.mcp.client import connect, review
from tests.support.command import QUORUM, clean_env

CHANGES = {"3 files, 4 KB": (3, 4_000), "100 files, 400 KB": (100, 400_000)}
RUNS = 3
REVIEWS = 200


def measure():
    with tempfile.TemporaryDirectory() as name, Endpoint() as endpoint:
        env = {
            "QUORUM_RESEARCH_BASE_URL": f"{endpoint.url}/v1",
            "QUORUM_RESEARCH_MODEL": "scripted",
            "QUORUM_RESEARCH_CONTEXT_TOKENS": "1000000",
        }
        pulls = {
            label: pull_request(Path(name, str(files)), files=files, size=size, findings=1)
            for label, (files, size) in CHANGES.items()
        }
        for label, pull in pulls.items():
            yield compare(label, pull.repo.path, "main", env)
        small = next(iter(pulls.values()))
        yield asyncio.run(memory(small.repo.path, small.paths[0], env))


def compare(label, repository, base, env):
    """CPU time, children included. Each run has a new server, so no answer is reused at first."""
    cli = statistics.median(_cli_seconds(repository, base, env) for _ in range(RUNS))
    runs = [asyncio.run(_server_seconds(repository, base, env)) for _ in range(RUNS)]
    start, first, again = map(statistics.median, zip(*runs, strict=True))
    detail = f"{first:.2f} s; again: {again:.2f} s; start-up: {start:.2f} s; CLI: {cli:.2f} s"
    return row(f"CPU time, {label}", f"{first / cli:.2f}x the CLI", detail)


async def memory(repository, edited, env):
    """Each review follows an edit, so each asks the model something new."""
    sizes = []
    async with _server(repository, env) as (client, process):
        for number in range(REVIEWS):
            source = (repository / edited).read_text()
            (repository / edited).write_text(f"{source}edit_{number} = {number}\n")
            await review(client, "working_tree", base="main")
            pages = int((process / "statm").read_text().split()[1])
            sizes.append(pages * resource.getpagesize() / 2**20)
        files = len(list((process / "fd").iterdir()))
    steps = ", ".join(f"{sizes[count - 1]:.0f} after {count}" for count in (1, 10, REVIEWS // 2))
    return row(
        f"Memory after {REVIEWS} reviews", f"{sizes[-1]:.0f} MiB", f"{steps}; {files} files open"
    )


def _cli_seconds(repository, base, env):
    before = os.times()
    command = [QUORUM, "--working-tree", "--base", base]
    done = subprocess.run(command, cwd=repository, env=clean_env(**env), capture_output=True)
    after = os.times()
    assert json.loads(done.stdout)["meta"]["usage"]["requests"]
    return sum(after[2:4]) - sum(before[2:4])


async def _server_seconds(repository, base, env):
    async with _server(repository, env) as (client, process):
        await client.list_tools()
        marks = [_seconds_of(process)]
        for _ in range(2):
            await review(client, "working_tree", base=base)
            marks.append(_seconds_of(process))
    return marks[0], marks[1] - marks[0], marks[2] - marks[1]


@asynccontextmanager
async def _server(repository, env):
    """The client, and the server's folder in /proc."""
    async with connect(repository, env=env) as client:
        children = subprocess.check_output(["pgrep", "-P", str(os.getpid()), "-f", "quorum mcp"])
        yield client, Path("/proc", children.decode().strip())


def _seconds_of(process):
    ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
