"""`quorum replay`."""

import sys
from pathlib import Path
from typing import Any

import click

from quorum.cli.batch import batch_options, publish
from quorum.cli.options import (
    config_option,
    fail_on_option,
    load_and_warn,
    min_severity_option,
    profile_option,
)
from quorum.errors import QuorumError, UsageError

_HOW_TO_GO_ON = "Run the same command to continue: every answer so far is kept."


@click.command("replay")
@click.option(
    "--last",
    type=click.IntRange(1, 10_000),
    default=50,
    metavar="N",
    help="How many merged changes to review. Default: 50.",
)
@click.option("--branch", metavar="REF", default="HEAD", help="Whose changes. Default: HEAD.")
@config_option
@profile_option
@fail_on_option
@min_severity_option
@click.option(
    "--jobs",
    type=click.IntRange(1, 32),
    metavar="N",
    help="How many to review at once. Default: 8, or a provider's concurrency if that is less.",
)
@click.option(
    "--cache-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep answers and results here. Default: quorum, in your cache directory.",
)
@batch_options
def command(
    last: int,
    branch: str,
    config: str | None,
    jobs: int | None,
    cache_dir: Path | None,
    estimate: bool,
    format: str,
    json_path: Path | None,
    **flags: Any,
) -> None:
    """Show what the gate would have done with a branch's last changes."""
    from quorum.change.merged import open_branch
    from quorum.cli.output import is_terminal, say
    from quorum.cli.progress import show_steps
    from quorum.replay import table
    from quorum.replay.session import Replay, shortfall

    settings = load_and_warn(config, needs_keys=not estimate, **flags)
    with open_branch(Path(), branch, last) as opened:
        if not opened.changes:
            raise UsageError(shortfall(opened))
        replay = Replay(opened, settings, cache_dir)
        if estimate:
            with show_steps("Estimating", is_rehearsal=True) as on_step:
                expected = replay.estimate(on_step)
            publish(expected, table.estimate(expected), format, json_path)
            return
        try:
            with show_steps("Reviewing") as on_step:
                report = replay.run(jobs, on_step)
        except KeyboardInterrupt:
            say(f"Interrupted. {_HOW_TO_GO_ON}")
            raise
    render = table.for_a_terminal if is_terminal(sys.stdout) else table.for_a_pipe
    publish(report, render(report), format, json_path)
    if report.stopped:
        raise QuorumError(f"{report.stopped}\n{_HOW_TO_GO_ON}")
