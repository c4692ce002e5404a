"""The real Claude Code CLI as the client of `quorum mcp`, with both models on loopback."""

import json
import re
import subprocess
from pathlib import Path

from tests.real.test_claude_code import cli, streamed, text  # noqa: F401
from tests.support.command import QUORUM, ROOT, clean_env
from tests.support.model import KEY
from tests.support.samples import FLAW, FLAWED, SAFE
from tests.support.server import Response, Server

TOOL = "mcp__quorum__review_working_tree"


def agent(received):
    """Calls the tool once, and then repeats its result."""
    if received.method != "POST":
        return Response(status=404)
    contents = (each["content"] for each in received.json["messages"])
    blocks = (block for content in contents if isinstance(content, list) for block in content)
    if result := next((block for block in blocks if block["type"] == "tool_result"), None):
        return text(json.dumps(result))
    call = {"type": "tool_use", "id": "toolu_1", "name": TOOL, "input": {}}
    return streamed(call, {"type": "input_json_delta", "partial_json": "{}"}, "tool_use")


def test_claude_code_set_up_as_the_guide_says_gets_a_verdict(cli, repo, model, tmp_path):  # noqa: F811
    repo.commit({"app/users.py": SAFE, "quorum.yaml": "version: 1\n"})
    (repo.path / "app/users.py").write_text(FLAWED)
    model.finds(FLAW)
    guide = (ROOT / "docs/agents.md").read_text()
    [set_up] = re.findall(r"^```sh\n(claude mcp add .*?)^```", guide, re.DOTALL | re.MULTILINE)
    with Server(agent) as api:
        env = clean_env(
            **model.env,
            HOME=str(tmp_path),
            TMPDIR=str(tmp_path),
            ANTHROPIC_BASE_URL=api.url,
            ANTHROPIC_API_KEY=KEY,
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        )
        env["PATH"] = f"{cli.parent}:{Path(QUORUM).parent}:{env['PATH']}"

        def shell(script):
            command = ["sh", "-ec", script]
            return subprocess.check_output(
                command, cwd=repo.path, env=env, stdin=subprocess.DEVNULL, text=True, timeout=200
            )

        assert "Connected" in shell(set_up)
        answer = json.loads(shell(f"claude -p 'Review my work.' --allowedTools {TOOL}"))
    report = json.loads(answer["content"])
    assert report["verdict"] == "blocked"
    assert report["untrusted"]["blocking"][0]["file"] == "app/users.py"
