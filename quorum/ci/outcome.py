"""How a run of the gate ended: with a result, or with the error that prevented one."""

from dataclasses import dataclass, field

from quorum.errors import INTERRUPTED
from quorum.reports import escape, markdown, verdict
from quorum.reports.annotations import Annotation, annotations
from quorum.review.history.model import History
from quorum.review.result import Result

_ICONS = {"failure": "❌ ", "neutral": "⚠️ "}


@dataclass(frozen=True, slots=True, kw_only=True)
class GateOutcome:
    """What the forge and the runner are given to report."""

    review_code: int
    """The exit code that the review itself earned."""
    result: Result | None = None
    message: str = ""
    """Why there is no result."""
    notes: tuple[str, ...] = ()
    advisory: bool = False
    """`failOn` is known to be `none`, so nothing fails the job."""
    history: History = field(default_factory=History)
    """As this run leaves it. It has the ids under which earlier reports showed each finding."""

    @property
    def exit_code(self) -> int:
        return 0 if self.advisory else self.review_code

    @property
    def passed(self) -> bool:
        """Whether the job would pass without an advisory roll-out."""
        return not self.review_code and not (self.result and self.result.would_block)

    @property
    def conclusion(self) -> str:
        """`neutral` passes a required check, so only an advisory roll-out gets it."""
        if self.exit_code:
            return "failure"
        return "success" if self.passed else "neutral"

    @property
    def title(self) -> str:
        if self.result:
            return verdict.title(self.result)
        if self.review_code == INTERRUPTED:
            return "Not reviewed: the run was interrupted"
        return "Nothing to review" if self.passed else "Not reviewed: the run ended in an error"

    def summary(self, limit_bytes: int) -> str:
        if self.result:
            return markdown.summary(self.result, limit_bytes=limit_bytes, notes=self.notes)
        icon = _ICONS.get(self.conclusion, "")
        paragraphs = map(escape.markdown, [*self.message.splitlines(), *self.notes])
        blocks = [f"## {icon}{self.title}\n"]
        room = limit_bytes - len(blocks[0].encode())
        for paragraph in paragraphs:
            # Whole paragraphs only: a cut inside a code span would turn its text into Markdown.
            if (room := room - len(paragraph.encode()) - 2) >= 0:
                blocks.append(f"{paragraph}\n")
        return "\n".join(blocks)

    def annotations(self) -> list[Annotation]:
        return annotations(self.result) if self.result else []
