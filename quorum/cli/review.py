"""`quorum [DIFF-FILE]`, `quorum --base REF`, `quorum --staged` and `quorum --working-tree`."""

import sys
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from typing import Any, BinaryIO

import click

from quorum.cli.options import Shared, config_option, load_and_warn, shared_options


@click.command("review")
@click.argument("diff_file", metavar="[DIFF-FILE]", type=click.File("rb"), required=False)
@click.option("--base", metavar="REF", help="Review this repository since its merge base with REF.")
@click.option("--head", metavar="REF", help="With --base: the commit to review. Default: HEAD.")
@click.option("--staged", is_flag=True, help="Review what is staged for the next commit.")
@click.option(
    "--working-tree",
    is_flag=True,
    help="Review staged, unstaged and untracked files, since HEAD or --base.",
)
@config_option
@shared_options
@click.pass_context
def command(
    ctx: click.Context,
    /,
    diff_file: BinaryIO | None,
    base: str | None,
    head: str | None,
    staged: bool,
    working_tree: bool,
    config: str | None,
    **options: Any,
) -> None:
    """Review a diff or this repository. This is the default command."""
    shared = Shared(**options)
    sources = (diff_file is not None) + (base is not None or working_tree) + staged
    if sources > 1:
        other = "--working-tree" if working_tree else "--base"
        raise click.UsageError(f"Give only one of DIFF-FILE, {other} and --staged.")
    if head is not None and working_tree:
        raise click.UsageError("--working-tree takes the place of --head. Give only one.")
    if head is not None and base is None:
        raise click.UsageError("--head needs --base.")
    if not sources and not shared.print_config and sys.stdin.isatty():
        raise click.UsageError(
            "Nothing to review. Give a DIFF-FILE, --base REF, --staged or --working-tree."
        )

    from quorum.change.diff import MAX_DIFF_BYTES
    from quorum.cli.output import emit, say
    from quorum.cli.progress import show_progress
    from quorum.library.functions import (
        Extras,
        review_diff,
        review_range,
        review_staged,
        review_working_tree,
    )
    from quorum.review.result import Result

    settings = load_and_warn(
        config,
        profiles=shared.profiles,
        fail_on=shared.fail_on,
        min_severity=shared.min_severity,
        fixes=shared.fixes,
        purpose="scan" if shared.no_model else "review",
    )
    if shared.print_config:
        from quorum.config.show import describe_config

        click.echo(describe_config(settings).rstrip())
        return

    verdicts: list[Result] = []
    with show_progress() as on_progress, _ending_only_patches(verdicts):
        extras = Extras(
            allow_incomplete=shared.allow_incomplete,
            cache_dir=shared.cache_dir,
            leads=shared.leads,
            on_progress=on_progress,
            on_verdict=verdicts.append if settings.fixes else None,
            transcript_dir=shared.transcript,
        )
        if working_tree:
            verdicts.append(review_working_tree(".", settings, base=base, **extras))
        elif base is not None:
            verdicts.append(review_range(".", base, head or "HEAD", settings, **extras))
        elif staged:
            verdicts.append(review_staged(".", settings, **extras))
        else:
            diff = (diff_file or sys.stdin.buffer).read(MAX_DIFF_BYTES + 1)
            verdicts.append(review_diff(diff, settings, **extras))
    result = verdicts[-1]
    if not result.meta.coverage:
        say("warning: the change is empty, so there was nothing to review.")
    emit(result, shared.format, shared.outputs)
    ctx.exit(result.exit_code)


@contextmanager
def _ending_only_patches(verdicts: Sized) -> Iterator[None]:
    """An interrupt that comes once there is a verdict does not keep it from being reported."""
    try:
        yield
    except KeyboardInterrupt:
        if not verdicts:
            raise
