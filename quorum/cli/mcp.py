"""`quorum mcp`."""

from pathlib import Path
from typing import Any

import click

from quorum.cli.extras import needs_extra
from quorum.cli.options import (
    cache_dir_option,
    config_option,
    fail_on_option,
    fixes_option,
    load_and_warn,
    min_severity_option,
    profile_option,
    transcript_option,
)


@click.command("mcp")
@click.option(
    "--repository",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    help="The repository whose changes the tools review. Default: the current directory's.",
)
@config_option
@profile_option
@fail_on_option
@min_severity_option
@fixes_option
@cache_dir_option
@transcript_option
def command(
    repository: Path,
    config: str | None,
    cache_dir: Path | None,
    transcript: Path | None,
    **flags: Any,
) -> None:
    """Offer reviews to a coding agent, as an MCP server.

    The agent's client starts this command and talks to it on stdin and stdout. The config is read
    once, and no call can change it.
    """
    import asyncio

    with needs_extra("mcp"):
        from quorum.mcp.reviews import Setup
        from quorum.mcp.server import serve
        from quorum.mcp.stdio import claim_stdio

    streams = claim_stdio()
    setup = Setup(load_and_warn(config, **flags), repository, cache_dir, transcript)
    asyncio.run(serve(setup, streams))
