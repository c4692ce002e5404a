"""What the gate asks of the CI system that runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from quorum.ci.job import Job
from quorum.ci.outcome import GateOutcome
from quorum.review.options import Progress

Step = tuple[str, Callable[[], None]]
"""Words that complete "cannot ...", and what to do. One that fails does not stop the next."""


@dataclass(frozen=True, slots=True)
class Log:
    say: Callable[[str], None]
    """Takes a message, which may hold text from the change."""
    command: Callable[[str], None]
    """Takes a workflow command, to be written as it is."""
    progress: Callable[[], AbstractContextManager[Callable[[Progress], None] | None]] = nullcontext


class Runner(ABC):
    """The defaults suit a system that reads nothing from a step but its log and its exit code."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env

    @abstractmethod
    def read_job(self) -> Job:
        """Raises UsageError if the variables do not say what to review."""

    def advice(self, error: str) -> list[str]:
        """Puts an error's next step in this system's terms."""
        return []

    def hand_back(self, outcome: GateOutcome, posted: int, log: Log) -> Iterator[Step]:
        """`posted` is how many of the annotations the forge already shows."""
        yield from ()
