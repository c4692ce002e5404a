"""Speaks the protocol: lists the tools, checks a call, and answers with a report or an error."""

import asyncio
import gc
import os
import traceback
from functools import partial
from typing import Any

from anyio import BrokenResourceError
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from quorum._version import __version__
from quorum.errors import UsageError, as_quorum_error
from quorum.library.reviewer import open_reviewer
from quorum.mcp.progress import ProgressRelay
from quorum.mcp.report import Report
from quorum.mcp.reviews import Reviews, Setup
from quorum.mcp.stdio import Streams
from quorum.mcp.tools import INSTRUCTIONS, TOOLS, Call
from quorum.reports.escape import cut, plain

_ERROR_BYTES = 4_000


async def serve(setup: Setup, streams: Streams) -> None:
    """Returns when the client closes stdin, once the reviews under way are cancelled."""
    async with open_reviewer(setup.config, setup.cache_dir) as reviewer:
        server = Server(
            "quorum",
            version=__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=_list_tools,
            on_call_tool=partial(_call_tool, Reviews(reviewer, setup)),
        )
        gc.freeze()  # Spares each search for garbage the modules.
        # The streams break when the client dies, or when a signal comes with a message in transit.
        try:
            async with stdio_server(*streams) as (requests, replies):
                await server.run(requests, replies, server.create_initialization_options())
        except* (BrokenPipeError, BrokenResourceError):
            pass
    # Such an error takes the place of the signal's cancellation, which decides the exit code.
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


async def _list_tools(
    context: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
) -> types.ListToolsResult:
    # The world is open because the code goes to the models' provider.
    hints = types.ToolAnnotations(
        read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=True
    )
    tools = [
        types.Tool(
            name=name,
            title=tool.title,
            description=tool.description,
            input_schema=_schema(tool),
            output_schema=_schema(Report),
            annotations=hints,
        )
        for name, tool in TOOLS.items()
    ]
    return types.ListToolsResult(tools=tools)


async def _call_tool(
    reviews: Reviews, context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    if params.name not in TOOLS:
        raise MCPError(types.INVALID_PARAMS, f"No such tool. Call one of {', '.join(TOOLS)}.")
    progress = ProgressRelay()
    relaying = asyncio.create_task(progress.run(context.session.report_progress))
    try:
        call = _checked(TOOLS[params.name], params.arguments or {})
        report = await reviews.run(call, progress.update)
        # Some clients give the model the text, and others the structure.
        return types.CallToolResult(
            content=[types.TextContent(text=report.model_dump_json(exclude_defaults=True))],
            structured_content=report.model_dump(mode="json", exclude_defaults=True),
        )
    except asyncio.CancelledError:
        raise
    except BaseException as error:  # A parser's panic is not an Exception.
        return _failure(error)
    finally:
        relaying.cancel()
        # The command seldom looks for garbage, which suits a process that ends with its review.
        gc.collect()


def _checked(tool: type[Call], arguments: dict[str, Any]) -> Call:
    try:
        return tool.model_validate({k: v for k, v in arguments.items() if v is not None})
    except ValidationError as error:
        problems = " ".join(f"`{each['loc'][0]}`: {each['msg']}." for each in error.errors())
        names = ", ".join(f"`{name}`" for name in tool.model_fields)
        raise UsageError(
            f"{problems} This tool takes {names}. All else is set when the server starts."
        ) from None


def _failure(error: BaseException) -> types.CallToolResult:
    if os.environ.get("QUORUM_DEBUG"):
        traceback.print_exception(error)
    text = f"The change was not reviewed. {cut(plain(str(as_quorum_error(error))), _ERROR_BYTES)}"
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


class _Untitled(GenerateJsonSchema):
    """A field's title only repeats its name, and an agent pays for each token."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _schema(model: type[BaseModel]) -> dict[str, Any]:
    return model.model_json_schema(schema_generator=_Untitled)
