"""The settings that a command's flags, the Action's inputs or a program's arguments give."""

from collections.abc import Sequence
from dataclasses import dataclass

from quorum.config.model import FailOn
from quorum.severity import Severity


@dataclass(frozen=True, slots=True)
class Flags:
    """As they were given, and not yet checked."""

    profiles: Sequence[str]
    fail_on: FailOn | None
    min_severity: Severity | None
    fixes: bool = False
