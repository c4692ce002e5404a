"""What was said to the models in one review, kept for `--transcript`."""

from dataclasses import dataclass, field
from typing import NamedTuple

from quorum.providers.interface import Exchange
from quorum.review.finding import Finding


class Topic(NamedTuple):
    """What one conversation is about."""

    profile: str
    role: str
    """Such as `finder`, or `voter` and the lens."""
    files: tuple[str, ...] = ()
    """The files that a finder reads."""
    finding: Finding | None = None


@dataclass(slots=True)
class Transcript:
    """The conversations in the order in which they began, with those that failed or were cut."""

    conversations: list[tuple[Topic, list[Exchange]]] = field(default_factory=list)

    def begin(self, topic: Topic) -> list[Exchange]:
        """The list to add the conversation's exchanges to."""
        exchanges: list[Exchange] = []
        self.conversations.append((topic, exchanges))
        return exchanges
