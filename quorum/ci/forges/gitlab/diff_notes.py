"""Suggestions on GitLab, each as a discussion on a line of the diff."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from quorum.ci.forges.gitlab.merge_request import MergeRequest
from quorum.ci.forges.gitlab.positions import position_of_line
from quorum.ci.forges.gitlab.records import DiffRefs, Discussion, FileDiff, Note
from quorum.ci.forges.line_comments import Draft, LineComment, LineComments, Lines, hunks_in
from quorum.ci.suggestion import Suggestion
from quorum.reports.gitlab_markdown import for_gitlab

# GitLab silently shortens a range that reaches further above or below the comment's line.
_FURTHEST_LINES = 100
# GitLab looks for quick actions, quotes and includes before it parses a note, and not every
# version knows where a block of code ends.
_ACTIVE_LINE = re.compile(r"^(?:/\w|\s*>>>|::include)", re.MULTILINE)


@dataclass(kw_only=True)
class DiffNotes(LineComments):
    """A note stands on one line, and its block says how far above and below it the range goes."""

    request: MergeRequest
    refs: DiffRefs
    discussions: Sequence[Discussion]
    """As this run has already listed them."""

    def draft(self, suggestion: Suggestion) -> Draft | None:
        # GitLab ends the block's last line as the last replaced line ended, and the rest with LF.
        ending = suggestion.old[-1].removeprefix(suggestion.old[-1].rstrip("\r\n"))
        is_exact = suggestion.code + ending == "".join(suggestion.new)
        # It shows a notebook as a rendering, and applies no suggestion to one.
        if (
            not is_exact
            or suggestion.file.endswith("ipynb")
            or _ACTIVE_LINE.search(suggestion.code)
        ):
            return None
        file = self._diffs.get(suggestion.file)
        hunks = hunks_in(file.diff if file else "")
        for line in (each.new for hunk in hunks for each in hunk if each.kind != "-"):
            above, below = line - suggestion.line, suggestion.end_line - line
            if 0 <= above <= _FURTHEST_LINES and 0 <= below <= _FURTHEST_LINES:
                block = suggestion.block(f"suggestion:-{above}+{below}")
                return Draft(Lines(suggestion.file, line, line), block)
        return None

    def inert(self, markdown: str) -> str:
        return for_gitlab(markdown)

    def own(self) -> list[LineComment]:
        notes = (discussion.notes[0] for discussion in self.discussions)
        return [
            LineComment(note.id, note.body, self._lines_of(note))
            for note in notes
            if note.body.startswith(self.marker) and note.is_by(self.request.bot)
        ]

    def add(self, lines: Lines, body: str) -> None:
        position = position_of_line(lines.first, self.refs, self._diffs[lines.file])
        self.request.add_discussion(body, position)

    def edit(self, comment: LineComment, body: str) -> None:
        self.request.edit_note(self._discussion_of(comment).notes[0], body)

    def withdraw(self, comment: LineComment, body: str) -> None:
        """The edit removes the marker, so it goes last: the next run finishes what failed."""
        self.request.set_resolved(self._discussion_of(comment), True)
        self.edit(comment, body)

    def _lines_of(self, note: Note) -> Lines | None:
        """A push moves a note's position to the new head, unless it changed the note's line."""
        if note.path and note.line and note.head == self.head:
            return Lines(note.path, note.line, note.line)
        return None

    def _discussion_of(self, comment: LineComment) -> Discussion:
        return next(each for each in self.discussions if each.notes[0].id == comment.id)

    @cached_property
    def _diffs(self) -> dict[str, FileDiff]:
        return {file.new_path: file for file in self.request.diffs()}
