"""Shows on stderr how far a review, or a batch of them, has come."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from quorum.cli.output import is_terminal, say
from quorum.reports.escape import line
from quorum.reports.verdict import count, gaps, outcome, usage
from quorum.review.options import Progress
from quorum.review.result import Usage

if TYPE_CHECKING:
    from quorum.batch.runner import Step

_SECONDS_BETWEEN_LINES = 15


@contextmanager
def show_progress() -> Iterator[Callable[[Progress], None]]:
    """Gives the `on_progress` callback: a live line on a terminal, else a few plain ones."""
    if not _is_watched():
        yield _Log()
        return
    with _live_line("Reading the change") as show:
        yield lambda progress: show(_done(progress), progress.usage, progress.notice)


@contextmanager
def show_steps(doing: str, *, is_rehearsal: bool = False) -> Iterator[Callable[["Step"], None]]:
    """Gives a batch's `on_step`: a live line on a terminal, else a line for each review."""
    if not _is_watched():
        yield (lambda step: None) if is_rehearsal else _log_step
        return
    with _live_line(doing) as show:

        def update(step: "Step") -> None:
            done = f"{doing}: {step.done}/{step.jobs}"
            if is_rehearsal:
                show(done, None, None)
            else:
                show(done, step.spent, step.notice or _news(step, with_passes=False))

        yield update


def _is_watched() -> bool:
    # Some CI systems give a job a terminal, and keep every frame in its log.
    return is_terminal(sys.stderr) and not os.environ.get("CI")


@contextmanager
def _live_line(first: str) -> Iterator[Callable[[str, Usage | None, str | None], None]]:
    """Shows what is done and what it has cost. A notice is printed above it, and stays."""
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    shape = "dots" if sys.stderr.encoding == "utf-8" else "line"
    spinner = Spinner(shape, Text(line(first)), style="cyan")

    console = Console(stderr=True)

    def show(done: str, used: Usage | None, notice: str | None) -> None:
        if notice:
            console.print(Text(line(notice), "yellow"))
        spinner.update(text=Text.assemble(line(done), (f"  {usage(used)}" if used else "", "dim")))

    with Live(
        spinner,
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=10,
    ):
        yield show


def _log_step(step: "Step") -> None:
    if said := step.notice or _news(step, with_passes=True):
        say(line(said))


def _news(step: "Step", *, with_passes: bool) -> str | None:
    """How the review ended, if one has."""
    if step.ended is None:
        return None
    job, ended = step.ended
    which, review = f"[{step.done}/{step.jobs}] {job.label}", ended.review
    if review is None:
        return f"{which}: Incomplete. {ended.error}"
    if not review.is_complete:
        return f"{which}: Incomplete, {review.seconds:.1f} s. {gaps(review.result)[0]}"
    verdict = outcome(review.result) if review.result.meta.coverage else "Empty"
    return (
        f"{which}: {verdict}, {review.seconds:.1f} s"
        if with_passes or verdict not in ("Passed", "Empty")
        else None
    )


class _Log:
    """Says what is planned and what it waits for, and gives a sign of life now and then."""

    def __init__(self) -> None:
        self._last: float | None = None

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.notice:
            say(progress.notice)
        elif self._last is None:
            self._last = now
            if progress.parts:
                say(f"Reviewing {count(progress.parts, 'part')}.")
        elif now - self._last >= _SECONDS_BETWEEN_LINES:
            self._last = now
            say(f"{_done(progress)}; {usage(progress.usage)}")


def _done(progress: Progress) -> str:
    parts = f"Parts {progress.parts_done}/{progress.parts}"
    patches = f", patches {progress.patches_done}/{progress.patches}" if progress.patches else ""
    return f"{parts}, votes {progress.votes_done}/{progress.votes}{patches}"
