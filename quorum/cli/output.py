"""Everything that the commands write: messages to stderr, reports to stdout and to files."""

import errno
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from quorum.errors import QuorumError
from quorum.reports.escape import plain
from quorum.reports.formats import render

if TYPE_CHECKING:
    from quorum.review.result import Result

_WIDEST = 110


def say(text: str) -> None:
    """Writes a message to stderr. A message that cannot be written changes no exit code."""
    try:
        if sys.stderr:
            sys.stderr.write(plain(text) + "\n")
            sys.stderr.flush()
    except OSError:
        _abandon(sys.stderr)


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def emit(
    result: "Result",
    format_name: str | None,
    outputs: Iterable[tuple[str, Path]],
    checkout: Path | None = None,
) -> None:
    """Writes each of `outputs`, then stdout: JSON by default, or text on a terminal.

    A report that cannot be written costs none of the others. It fails a run that had passed, and
    leaves a failing verdict its own exit code. No link in `checkout` is followed.
    """
    problems = []
    for name, path in outputs:
        try:
            _save(render(result, name), path, checkout)
        except OSError as error:
            problems.append(f"cannot write the {name} report to {path}: {error.strerror}.")
    try:
        print_report(result, format_name or ("text" if is_terminal(sys.stdout) else "json"))
    except QuorumError as error:
        problems.append(str(error))
    if problems and result.exit_code == 0:
        raise QuorumError("\n".join(problems))
    for problem in problems:
        say(f"Error: {problem}")


def print_report(result: "Result", format_name: str) -> None:
    """Writes UTF-8 whatever the locale, except to a terminal, which gets its own encoding."""
    if format_name == "text" and is_terminal(sys.stdout):
        data = _terminal_view(result).encode(sys.stdout.encoding, errors="replace")
    else:
        data = render(result, format_name).encode()
    print_bytes(data)


def print_bytes(data: bytes) -> None:
    """A reader that has gone away, as `head` does, is no error."""
    try:
        click.echo(data, nl=False)
    except OSError as error:
        _abandon(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise QuorumError(f"cannot write the report to stdout: {error.strerror}.") from None


def _terminal_view(result: "Result") -> str:
    from rich.console import Console

    from quorum.reports.terminal import view

    console = Console()
    with console.capture() as captured:
        console.print(view(result), width=min(console.width, _WIDEST))
    return captured.get()


def planted_link(path: Path, checkout: Path | None) -> Path | None:
    """A step of `path` that is a link which a pull request's author may have put there."""
    if checkout is None:
        return None
    for step in (path, *path.parents):
        if step.is_symlink() and Path(os.path.realpath(step.parent)).is_relative_to(checkout):
            return step
    return None


def _save(report: str, path: Path, checkout: Path | None) -> None:
    if link := planted_link(path.parent, checkout):
        raise OSError(errno.ELOOP, f"{link} is a symlink in the checkout")
    path.parent.mkdir(parents=True, exist_ok=True)
    if planted_link(path, checkout) or (path.is_symlink() and not path.is_absolute()):
        path.unlink()
    path.write_bytes(report.encode())


def _abandon(stream: TextIO) -> None:
    """Python flushes the stream again at exit, and a failure then would replace the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
