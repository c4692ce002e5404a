"""Suggestions on GitHub, as review comments."""

from dataclasses import dataclass, field
from functools import cached_property

from pydantic import AliasPath, Field

from quorum.change.model import Hunk
from quorum.ci.forges.github.api import GitHubApi
from quorum.ci.forges.github.queries import GitHubRecord
from quorum.ci.forges.interface import ForgeError
from quorum.ci.forges.line_comments import Draft, LineComment, LineComments, Lines, hunks_in
from quorum.ci.suggestion import Suggestion

_VIEWER_QUERY = "query { viewer { login } }"
_COMMENT_PAGES = 30
# GitHub lists 3,000 files at most, so the last of these pages is empty.
_FILE_PAGES = 31
# It leaves room for the words around the block in a comment of 65,536 characters.
_BLOCK_BYTES = 60_000


class _File(GitHubRecord):
    filename: str
    patch: str = ""
    """Absent when the diff is too large to show."""


class _ReviewComment(GitHubRecord):
    id: int
    author: str | None = Field(default=None, validation_alias=AliasPath("user", "login"))
    body: str
    path: str
    start_line: int | None = None
    line: int | None = None
    """None once a push has outdated the comment."""
    in_reply_to_id: int | None = None

    @property
    def lines(self) -> Lines | None:
        return Lines(self.path, self.start_line or self.line, self.line) if self.line else None


@dataclass(kw_only=True)
class ReviewComments(LineComments):
    """Each is posted alone, since one comment that GitHub refuses would fail a whole review."""

    api: GitHubApi
    number: int
    _answered: set[int | None] = field(default_factory=set, init=False)

    def draft(self, suggestion: Suggestion) -> Draft | None:
        block = suggestion.block("suggestion")
        if not _has_plain_endings(suggestion) or len(block.encode()) > _BLOCK_BYTES:
            return None
        lines = Lines(suggestion.file, suggestion.line, suggestion.end_line)
        hunks = hunks_in(self._diffs.get(suggestion.file, ""))
        return Draft(lines, block) if any(_holds(hunk, lines) for hunk in hunks) else None

    def own(self) -> list[LineComment]:
        path = f"/pulls/{self.number}/comments"
        listed = list(self.api.pages(path, list[_ReviewComment], _COMMENT_PAGES))
        self._answered = {each.in_reply_to_id for each in listed}
        return [
            LineComment(each.id, each.body, each.lines)
            for each in listed
            if each.body.startswith(self.marker) and each.author == self._login
        ]

    def add(self, lines: Lines, body: str) -> None:
        fields: dict[str, object] = {"body": body, "commit_id": self.head, "path": lines.file}
        fields |= {"line": lines.last, "side": "RIGHT"}
        if lines.first < lines.last:
            fields |= {"start_line": lines.first, "start_side": "RIGHT"}

        def send() -> object:
            path = f"/pulls/{self.number}/comments"
            return self.api.send("POST", path, _ReviewComment, input=fields)

        def find() -> object:
            return any((each.lines, each.body) == (lines, body) for each in self.own())

        self.api.retries.create(send, find)

    def edit(self, comment: LineComment, body: str) -> None:
        self._change("PATCH", comment, input={"body": body})

    def withdraw(self, comment: LineComment, body: str) -> None:
        """An open thread can hold the merge, and resolving one takes `contents: write`."""
        if comment.id in self._answered:
            self.edit(comment, body)
            return
        try:
            self._change("DELETE", comment)
        except ForgeError as error:
            if error.status != 404:
                raise

    def _change(self, verb: str, comment: LineComment, **request: object) -> None:
        path = f"/pulls/comments/{comment.id}"
        self.api.retries.write(lambda: self.api.send(verb, path, object, **request))

    @cached_property
    def _diffs(self) -> dict[str, str]:
        """GitHub's own, which can cut hunks differently from git here."""
        files = self.api.pages(f"/pulls/{self.number}/files", list[_File], _FILE_PAGES)
        return {file.filename: file.patch for file in files}

    @cached_property
    def _login(self) -> str:
        """The REST API does not tell a workflow's token, or an App's, whom it acts as."""
        return self.api.query(_VIEWER_QUERY, lambda data: str(data["viewer"]["login"]))


def _has_plain_endings(suggestion: Suggestion) -> bool:
    """GitHub does not say what it writes in place of CRLF, or at the end of an unended file."""
    lines = (*suggestion.old, *suggestion.new)
    return all(line.endswith("\n") and not line.endswith("\r\n") for line in lines)


def _holds(hunk: Hunk, lines: Lines) -> bool:
    return {lines.first, lines.last} <= {line.new for line in hunk if line.kind != "-"}
