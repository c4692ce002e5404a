"""`quorum serve`."""

import click

from quorum.cli.extras import needs_extra
from quorum.cli.options import config_option


@click.command("serve")
@config_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="Its port."
)
def command(config: str | None, host: str, port: int) -> None:
    """Serve the config's Modes behind OpenAI's chat API.

    Keys, receipts and stored answers live at QUORUM_DATABASE_URL: by default, a SQLite file in
    your data directory.
    """
    with needs_extra("serve"):
        from quorum.serve.server import serve
    from quorum.config.load import load_config

    serve(load_config(config, purpose="serve"), host, port)
