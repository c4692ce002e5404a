"""The server as a process: its streams, its start and its end."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from subprocess import PIPE

import pytest

from tests.mcp.client import Held, until
from tests.support.command import QUORUM, clean_env, run_quorum
from tests.support.model import KEY
from tests.support.samples import FLAWED, FLAWED_DIFF

NOISY_CONFIG = """\
import atexit, subprocess

print("noise from the config")
subprocess.run("echo noise from a child; cat", shell=True)
atexit.register(print, "noise at the end")
config = {}
"""


def message(method, number=None, **params):
    request = {"jsonrpc": "2.0", "method": method, "params": params}
    return json.dumps(request | ({"id": number} if number else {})).encode() + b"\n"


@contextmanager
def started(repository, *options, env):
    """The client speaks at once, while the server is still reading its config."""
    command = [QUORUM, "mcp", *options]
    with subprocess.Popen(
        command,
        cwd=repository,
        env=clean_env(**env),
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        bufsize=0,
    ) as server:
        try:
            client = {"name": "test", "version": "1"}
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
            server.stdin.write(message("initialize", 1, **hello))
            assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "quorum"
            server.stdin.write(message("notifications/initialized"))
            yield server
        finally:
            server.kill()


def test_the_streams_carry_the_protocol_alone(project, model, tmp_path):
    config = tmp_path / "quorum.config.py"
    config.write_text(NOISY_CONFIG)
    (project.path / "app/users.py").write_text(FLAWED)
    with started(project.path, "--config", config, env=model.env) as server:
        server.stdin.write(message("tools/call", 2, name="review_working_tree"))
        reply = json.loads(server.stdout.readline())
        rest, log = server.communicate(timeout=60)
    assert reply["result"]["structuredContent"]["verdict"] == "blocked"
    assert (server.returncode, rest) == (0, b"")
    assert log.count(b"noise") == 3 and KEY.encode() not in log


def test_a_line_that_is_no_request_does_not_end_the_server(project, model):
    with started(project.path, env=model.env) as server:
        server.stdin.write(b"\xff not JSON\n\n" + message("ping", 2))
        replies = (json.loads(line) for line in server.stdout)
        assert next(reply for reply in replies if reply["id"] == 2)["result"] == {}


@pytest.mark.anyio
@pytest.mark.parametrize("is_busy", [False, True])
@pytest.mark.parametrize(("ending", "code"), [("stdin", 0), ("client", 0), ("SIGTERM", 130)])
async def test_it_ends_without_waiting_for_a_model(project, model, is_busy, ending, code):
    held = model.finder = Held(model.finder)
    with started(project.path, env=model.env) as server:
        if is_busy:
            call = {"name": "review_diff", "arguments": {"diff": FLAWED_DIFF}}
            server.stdin.write(message("tools/call", 2, **call, _meta={"progressToken": 1}))
            await until(lambda: held.waiting)
        if ending == "SIGTERM":
            server.send_signal(signal.SIGTERM)
        else:
            if ending == "client":
                server.stdout.close()
            server.stdin.close()
        assert (server.wait(60), server.stderr.read().strip()) == (code, b"")
        assert len(held.waiting) == is_busy
    held.release()


def test_a_bad_config_stops_it_at_once():
    done = run_quorum("mcp")
    assert (done.returncode, done.stdout) == (2, "")
    assert "no model configured" in done.stderr


def without_the_extra(*arguments, **options):
    script = "import sys; sys.modules['mcp'] = None; from quorum.cli import main; main()"
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_only_the_server_needs_the_extra(model):
    env = clean_env(**model.env)
    done = without_the_extra("mcp", env=env, input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert "pip install '.[mcp]'" in done.stderr
    assert "MCP server" in without_the_extra("--help", env=env).stdout
    assert without_the_extra(env=env, input=FLAWED_DIFF).returncode == 1
