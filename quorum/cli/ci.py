"""`quorum ci`."""

import os
from pathlib import Path
from typing import Any

import click

from quorum.cli.options import Shared, shared_options
from quorum.errors import QuorumError, UsageError


@click.command("ci")
@click.option(
    "--config-path",
    metavar="PATH",
    help="The config file on the base branch, relative to the repository root.",
)
@click.option("--base", metavar="REF", help="The base branch or commit. Default: from the CI.")
@click.option("--head", metavar="REF", help="The commit to review. Default: from the CI.")
@shared_options
@click.pass_context
def command(
    ctx: click.Context, /, config_path: str | None, base: str | None, head: str | None, **rest: Any
) -> None:
    """Gate a pull request in CI, with the config from its base branch."""
    from quorum.ci.gate import read_config, run_gate
    from quorum.ci.runners.interface import Log
    from quorum.ci.settings import GateOptions, read_inputs
    from quorum.ci.workspace import find_workspace
    from quorum.cli.output import emit, planted_link, say
    from quorum.cli.progress import show_progress

    shared = Shared(**rest)
    options = GateOptions(
        config_path=config_path,
        base=base,
        head=head,
        profiles=shared.profiles,
        fail_on=shared.fail_on,
        min_severity=shared.min_severity,
        fixes=shared.fixes,
        allow_incomplete=shared.allow_incomplete,
        no_model=shared.no_model,
        cache_dir=shared.cache_dir,
        transcript_dir=shared.transcript,
        leads=shared.leads,
    )
    if ca_file := read_inputs(os.environ)[0].ca_file:
        # Every client takes its authorities from the process's own environment.
        os.environ["SSL_CERT_FILE"] = ca_file
    # A runner reads commands from stderr too, which keeps stdout for the report alone.
    log = Log(say, lambda line: click.echo(line.encode(), err=True), show_progress)
    if shared.print_config:
        from quorum.config.show import describe_config

        click.echo(describe_config(read_config(options, os.environ, Path.cwd(), log)).rstrip())
        return

    def checkout() -> Path | None:
        return find_workspace(os.environ, Path.cwd()).untrusted

    if shared.transcript and (link := planted_link(shared.transcript, checkout())):
        raise UsageError(f"--transcript: {link} is a symlink in the checkout. Name another path.")
    outcome = run_gate(options, os.environ, Path.cwd(), log)
    if outcome.result:
        try:
            emit(outcome.result, shared.format or "text", shared.outputs, checkout())
        except QuorumError as error:
            # The verdict is already posted, and the job must agree with it.
            say(f"warning: {error}")
    ctx.exit(outcome.exit_code)
