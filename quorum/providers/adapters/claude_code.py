"""The Claude Code CLI as a model: headless, without tools, and started afresh for each request."""

import asyncio
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import Field, ValidationError

from quorum.providers.adapters import claude_isolation, process
from quorum.providers.adapters.failures import http_failure
from quorum.providers.adapters.wire import CamelWire, Count, Items
from quorum.providers.endpoint import Endpoint
from quorum.providers.interface import ProviderError, Reply, Request, Usage
from quorum.providers.text import well_formed

OLDEST_VERSION = "2.1.311"
MAX_PROMPT_BYTES = 10_000_000

_VERSION_SECONDS = 10
# The CLI runs a prompt that starts with `/` as one of its commands.
_FIRST_LINE = "The request follows."
_NO_CONNECTION = ("API Error: Connection", "API Error: Unable to connect")


class _ModelUsage(CamelWire):
    input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    output_tokens: Count = 0
    web_search_requests: Count = 0


class _Totals(CamelWire):
    server_tool_use: dict[str, Count] = Field(default_factory=dict)


class _Result(CamelWire):
    """What the CLI prints. The classes above are its fields."""

    subtype: str
    is_error: bool = True
    api_error: Any = None
    api_error_status: int | None = None
    num_turns: Count = 0
    terminal_reason: str = ""
    stop_reason: str = ""
    result: str = ""
    errors: Items[Any] = Field(default_factory=list)
    structured_output: Any = None
    total_cost_usd: Decimal | None = None
    usage: _Totals = _Totals.model_construct()
    model_usage: dict[str, _ModelUsage] = Field(default_factory=dict)


class Adapter:
    """Runs the CLI once for each request, in an empty directory."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._version: str | None = None
        self._asking_version = asyncio.Lock()

    async def complete(self, request: Request) -> Reply:
        prompt = well_formed(_prompt(request)).encode()
        if len(prompt) > MAX_PROMPT_BYTES:
            message = f"Claude Code reads at most {MAX_PROMPT_BYTES:,} bytes of prompt."
            raise ProviderError("too-large", message)
        await self._check_version()
        schema = request.schema if self._endpoint.structured_output == "schema" else None
        with _scratch() as scratch:
            system_file = scratch / "system.txt"
            system_file.touch(mode=0o600)
            system_file.write_bytes(well_formed(request.system).encode())
            command = claude_isolation.command_line(self._endpoint, system_file, schema)
            finished = await self._run(command, prompt, scratch)
        return _read(finished, structured=schema is not None)

    async def aclose(self) -> None:
        """Nothing outlives a request."""

    async def _check_version(self) -> None:
        """An older CLI ignores the variables that isolate it."""
        async with self._asking_version:
            self._version = self._version or await self._ask_version()
        if _numbers(self._version) < _numbers(OLDEST_VERSION):
            message = f"Claude Code must be {OLDEST_VERSION} or newer, and is {self._version}."
            raise ProviderError("unsupported", f"{message} Update it.")

    async def _ask_version(self) -> str:
        try:
            with _scratch() as scratch:
                async with asyncio.timeout(_VERSION_SECONDS):
                    finished = await self._run([self._endpoint.command, "--version"], b"", scratch)
        except TimeoutError:
            message = f"`claude --version` took over {_VERSION_SECONDS} s."
            raise ProviderError("timeout", message) from None
        found = re.match(rb"\s*(\d{1,9}\.\d{1,9}\.\d{1,9})", finished.stdout)
        if finished.code or not found:
            message = "`claude --version` gave no version. Check QUORUM_CLAUDE_CODE_COMMAND."
            raise ProviderError("process", message, server_message=_last_words(finished))
        return found[1].decode()

    async def _run(self, command: list[str], stdin: bytes, scratch: Path) -> process.Finished:
        environment = claude_isolation.environment(self._endpoint, scratch / "tmp")
        return await process.run(command, stdin, scratch / "cwd", environment)


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="quorum-claude-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        (scratch / "cwd").mkdir()
        (scratch / "tmp").mkdir()
        yield scratch


def _numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]


def _prompt(request: Request) -> str:
    """The CLI takes one message, so a conversation becomes a transcript."""
    if len(request.messages) == 1:
        return f"{_FIRST_LINE}\n\n{request.messages[0].content}"
    turns = (f"[{message.role}]\n{message.content}" for message in request.messages)
    return "\n\n".join([f"{_FIRST_LINE} Write the assistant's next turn.", *turns])


def _read(finished: process.Finished, *, structured: bool) -> Reply:
    try:
        result = _Result.model_validate_json(finished.stdout)
    except ValidationError:
        message = f"Claude Code ended with status {finished.code} and no result."
        raise ProviderError("process", message, server_message=_last_words(finished)) from None
    usage = _usage(result)
    if failure := _failure(result, finished):
        failure.usage = usage
        raise failure
    # The CLI asks for the rest of a text that was cut off, and then prints the last piece alone.
    truncated = result.stop_reason == "max_tokens" or (result.num_turns > 1 and not structured)
    # The model that was named may be an alias, or one that the CLI turned away from.
    model = " + ".join(sorted(result.model_usage)) or None
    if truncated or not structured:
        return Reply(result.result, usage, truncated, model)
    if result.structured_output is None:
        message = "Claude Code gave no structured output. Try structuredOutput: prompt."
        raise ProviderError("invalid-response", message, usage=usage)
    return Reply(json.dumps(result.structured_output), usage, model=model)


def _failure(result: _Result, finished: process.Finished) -> ProviderError | None:
    # An API error also has the subtype `success`.
    failed = result.is_error or result.subtype != "success"
    server_message = result.result or " ".join(map(str, result.errors)) or result.subtype
    if result.terminal_reason == "prompt_too_long" or (
        failed and server_message.startswith("Prompt is too long")
    ):
        return ProviderError("too-large", "the request is too large. Lower contextTokens.")
    if result.stop_reason == "refusal":
        return ProviderError("refusal", "the model refused the request. Try another model.")
    if result.api_error == "max_output_tokens":
        return ProviderError("truncated", "the reply was cut off at its limit. Lower --effort.")
    if failed and result.api_error_status in range(400, 600):
        return http_failure(result.api_error_status, server_message, {})
    if failed and server_message.startswith(_NO_CONNECTION):
        return ProviderError(
            "network", "Claude Code's connection to its API failed.", server_message=server_message
        )
    if failed:
        return ProviderError(
            "process", "Claude Code reported an error.", server_message=server_message
        )
    if finished.code:
        message = f"Claude Code ended with status {finished.code}."
        return ProviderError("process", message, server_message=_last_words(finished))
    searches = (each.web_search_requests for each in result.model_usage.values())
    if any(searches) or any(result.usage.server_tool_use.values()):
        message = "Claude Code used a tool. Check the organization's managed settings."
        return ProviderError("invalid-response", message, retry=False)
    return None


def _usage(result: _Result) -> Usage:
    total = Usage(cost_usd=result.total_cost_usd)
    for each in result.model_usage.values():
        cached, cache_writes = each.cache_read_input_tokens, each.cache_creation_input_tokens
        total += Usage(
            input_tokens=each.input_tokens + cached + cache_writes,
            cached_tokens=cached,
            cache_write_tokens=cache_writes,
            output_tokens=each.output_tokens,
        )
    return total


def _last_words(finished: process.Finished) -> str:
    return (finished.stderr or finished.stdout).decode(errors="replace")
