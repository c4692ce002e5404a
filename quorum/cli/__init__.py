"""The `quorum` command. Every module here imports its heavy dependencies when it runs."""

import gc
import importlib
import os
import signal
import sys
import warnings

import click

from quorum._version import __version__
from quorum.errors import INTERRUPTED, as_quorum_error

COMMANDS = ("review", "ci", "init", "doctor", "report", "replay", "bench", "mcp", "serve", "keys")


class _Commands(click.Group):
    """Loads a command from the module of its name, and reviews when none is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        command: click.Command = importlib.import_module(f"quorum.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        named = args and args[0] in (*COMMANDS, "-h", "--help", "--version")
        return super().parse_args(ctx, args if named else ["review", *args])

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        self.get_command(ctx, "review").format_options(ctx, formatter)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="quorum")
def cli() -> None:
    """A security merge gate: a finder model proposes flaws and a panel of voters judges each.

    \b
    With no command, quorum reviews a change:
      quorum change.diff
      git diff | quorum
      quorum --base main
      quorum --working-tree
    """


def main() -> None:
    """Turns whatever happened into a documented exit code. A crash must never look like 0 or 1."""
    # Modules and diff lines live until the end, so frequent searches for garbage find none.
    gc.set_threshold(200_000)
    # httpx imports its own optional command line, and with it rich and pygments, which is more
    # than half of its import time. None marks the module as absent, which httpx expects.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # A cancelled job sends SIGTERM, and must clean up as Ctrl-C does.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        code = cli.main(prog_name="quorum", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        code = 2
    except (click.Abort, KeyboardInterrupt):
        code = INTERRUPTED
    except BaseException as error:  # A parser's panic is not an Exception.
        if isinstance(error, SystemExit) or os.environ.get("QUORUM_DEBUG"):
            raise
        from quorum.cli.output import say

        failure = as_quorum_error(error)
        say(f"Error: {failure}")
        code = failure.exit_code
    gc.freeze()
    sys.exit(code)
