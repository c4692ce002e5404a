"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from quorum.severity import SEVERITIES, Severity

if TYPE_CHECKING:
    from quorum.config.model import Config, FailOn

Command = TypeVar("Command", bound=Callable[..., object])

FORMATS = ("json", "text", "markdown", "sarif", "gitlab", "sast", "patch")


class Shared(NamedTuple):
    """The values of `shared_options`: build it with `Shared(**options)`."""

    profiles: tuple[str, ...]
    fail_on: "FailOn | None"
    min_severity: Severity | None
    fixes: bool
    allow_incomplete: bool
    print_config: bool
    no_model: bool
    cache_dir: Path | None
    transcript: Path | None
    leads: tuple[Path, ...]
    format: str | None
    outputs: tuple[tuple[str, Path], ...]


class _Output(click.ParamType[tuple[str, Path]]):
    name = "FORMAT=PATH"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, Path]:
        format_name, _, name = value.partition("=")
        if format_name not in FORMATS or not name:
            self.fail(f"write FORMAT=PATH, where FORMAT is one of {', '.join(FORMATS)}.")
        # Most shells leave a `~` after the `=` alone.
        path = Path(name).expanduser() if name.startswith("~/") else Path(name)
        if path.is_dir():
            self.fail(f"the {format_name} path is a directory. Name a file.")
        return format_name, path


config_option = click.option(
    "-c", "--config", metavar="FILE", help="The config file. Default: QUORUM_CONFIG, else none."
)

format_option = click.option(
    "--format", type=click.Choice(FORMATS), help="What to print on stdout."
)

profile_option = click.option(
    "-p", "--profile", "profiles", multiple=True, metavar="ID", help="A profile to run."
)

fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["high", "medium", "low", "none"]),
    help="The panel confidence that blocks. Default: high.",
)

min_severity_option = click.option(
    "--min-severity",
    type=click.Choice(SEVERITIES),
    help="The lowest severity that blocks. Default: medium for security, else low.",
)

fixes_option = click.option(
    "--fixes", is_flag=True, help="Propose a verified patch for what blocks."
)

cache_dir_option = click.option(
    "--cache-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep answers here, so that nothing is paid for twice.",
)

transcript_option = click.option(
    "--transcript",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep each conversation with a model here, as text.",
)

_SHARED = (
    profile_option,
    fail_on_option,
    min_severity_option,
    fixes_option,
    click.option("--allow-incomplete", is_flag=True, help="Accept votes lost to an outage."),
    click.option("--print-config", is_flag=True, help="Show what would run, without secrets."),
    click.option("--no-model", is_flag=True, help="Run the scanner alone, offline. Exits 4."),
    cache_dir_option,
    transcript_option,
    click.option(
        "--leads",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Another scanner's SARIF file, for the panel to judge.",
    ),
    format_option,
    click.option("--output", "outputs", multiple=True, type=_Output(), help="Also write a report."),
)


def shared_options(command: Command) -> Command:
    for option in reversed(_SHARED):
        command = option(command)
    return command


def load_and_warn(path: str | None, **flags: Any) -> "Config":
    """`load_config`, with its warnings on stderr."""
    from quorum.cli.output import say
    from quorum.config.load import load_config

    config = load_config(path, **flags)
    for warning in config.warnings:
        say(f"warning: {warning}")
    return config
