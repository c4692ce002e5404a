"""The official MCP client, connected to the real command."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

from tests.support.command import QUORUM, clean_env


@asynccontextmanager
async def connect(repository, *options, env, mode="auto"):
    """The server starts outside the repository, as clients often start it."""
    arguments = ["mcp", "--repository", *map(str, (repository, *options))]
    server = StdioServerParameters(command=QUORUM, args=arguments, env=clean_env(**env), cwd="/")
    async with Client(server, mode=mode) as client:
        yield client


async def review(client, tool, on_progress=None, **arguments):
    """The client has checked the report against the tool's output schema."""
    result = await client.call_tool(f"review_{tool}", arguments, progress_callback=on_progress)
    [content] = result.content
    assert not result.is_error, content.text
    assert json.loads(content.text) == result.structured_content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(f"review_{tool}", arguments)
    assert result.is_error and result.structured_content is None
    return result.content[0].text


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.02)


class Held:
    """Wraps a scripted finder or voter, and keeps each request waiting until `release`."""

    def __init__(self, answer):
        self.answer = answer
        self.waiting = []
        self.most_at_once = 0
        self._released = threading.Event()

    def __call__(self, prompt):
        self.waiting.append(prompt)
        self.most_at_once = max(self.most_at_once, len(self.waiting))
        self._released.wait(120)
        self.waiting.remove(prompt)
        return self.answer(prompt)

    def release(self):
        self._released.set()
