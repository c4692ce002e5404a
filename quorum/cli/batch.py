"""The options and the output that `quorum bench` and `quorum replay` share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from quorum.cli.options import Command
from quorum.errors import QuorumError

if TYPE_CHECKING:
    from quorum.review.finding import Record


def _in_a_directory(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    """Checked before anything is paid for."""
    if path and not path.parent.is_dir():
        raise click.UsageError(f"--json: the directory {path.parent} does not exist.")
    return path


_OPTIONS = (
    click.option("--estimate", is_flag=True, help="Show the expected cost, and call no model."),
    click.option(
        "--format",
        type=click.Choice(["text", "json"]),
        default="text",
        help="What to print on stdout.",
    ),
    click.option(
        "--json",
        "json_path",
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        callback=_in_a_directory,
        help="Also write the JSON, with every review's outcome, to this file.",
    ),
)


def batch_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def publish(report: "Record", text: str, format_name: str, json_path: Path | None) -> None:
    """Prints the report as `text` or as JSON, and saves the JSON if there is a path for it."""
    from quorum.cli.output import is_terminal, print_bytes
    from quorum.reports.escape import to_json

    as_json = to_json(report.model_dump()) if json_path or format_name == "json" else ""
    encoding = sys.stdout.encoding if is_terminal(sys.stdout) else "utf-8"
    print_bytes((as_json if format_name == "json" else text).encode(encoding, errors="replace"))
    if json_path:
        try:
            json_path.write_bytes(as_json.encode())
        except OSError as error:
            raise QuorumError(f"cannot write {json_path}: {error.strerror}.") from None
