"""Shows the verdict on the head commit: as a check run or, failing that, as a commit status."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from quorum.ci.forges.github.queries import CheckRun, Queries
from quorum.ci.forges.interface import ForgeError
from quorum.reports.annotations import Annotation
from quorum.reports.escape import cut

# GitHub documents these limits in characters and counts bytes.
OUTPUT_BYTES = 65_535
_TITLE_BYTES = 255
_DESCRIPTION_BYTES = 140
_ANNOTATIONS_PER_REQUEST = 50

_STARTED = "Reviewing the change"


class Check:
    """One check run. A failure to post is a warning, and never changes the verdict."""

    def __init__(self, queries: Queries, name: str, head: str, warn: Callable[[str], None]) -> None:
        self._queries = queries
        self._api = queries.api
        self._name = cut(name, _TITLE_BYTES)
        self._head = head
        self._warn = warn
        self._nonce = uuid.uuid4().hex
        self._id: int | None = None
        self._may_exist = False
        self._refusal: ForgeError | None = None

    @property
    def refused(self) -> bool:
        return self._refusal is not None

    def start(self) -> None:
        """A failure is left to `finish`, which tries again and says why."""
        with suppress(ForgeError):
            if not self._open():
                self._post_status("pending", _STARTED)

    def finish(
        self, conclusion: str, title: str, summary: str, text: str, notes: Sequence[Annotation]
    ) -> int:
        """Returns how many of `notes`, from the first on, are now on the check run."""
        output = {"title": cut(title, _TITLE_BYTES), "summary": summary}
        output |= {"text": text} if text else {}
        try:
            if not self._open():
                self._finish_as_status(conclusion, title)
                return 0
            # The verdict goes first and alone: no annotation that GitHub refuses can hold it up.
            self._complete(conclusion, output)
        except ForgeError as error:
            hint = f" Is {self._head[:12]} a commit on GitHub?" if error.status == 422 else ""
            self._warn(f"cannot post the check run ({error}).{hint} The exit code is the verdict.")
            return 0
        return self._annotate(output, notes)

    def _open(self) -> bool:
        """Creates the run once. False when these credentials may not."""
        if self._id is None and self._refusal is None:
            try:
                self._id = self._api.retries.write(self._find_or_create)
            except ForgeError as error:
                if not error.forbidden:
                    raise
                self._refusal = error
        return self._id is not None

    def _find_or_create(self) -> int:
        if self._may_exist and (found := self._find()):
            return found
        self._may_exist = True
        body = {
            "name": self._name,
            "head_sha": self._head,
            "external_id": self._nonce,
            "status": "in_progress",
            "output": {"title": _STARTED, "summary": "The verdict will appear here."},
        }
        return self._api.send("POST", "/check-runs", CheckRun, input=body).id

    def _find(self) -> int | None:
        """The run that an earlier attempt created, in case only its reply was lost."""
        try:
            runs = self._queries.check_runs(self._head, self._name)
        except ForgeError as error:
            # Marked as passing, or a 403 on this read would count as a refusal to create the run.
            raise ForgeError(str(error), transient=True, retry_after=error.retry_after) from None
        return next((run.id for run in runs if run.external_id == self._nonce), None)

    def _complete(self, conclusion: str, output: dict[str, str]) -> None:
        verdict = {"status": "completed", "conclusion": conclusion}
        try:
            self._api.retries.write(lambda: self._update(**verdict, output=output))
        except ForgeError as error:
            if error.transient:
                raise
            brief = output | {"summary": "The job's log has the report."}
            self._api.retries.write(lambda: self._update(**verdict, output=brief))

    def _annotate(self, output: dict[str, str], notes: Sequence[Annotation]) -> int:
        for posted in range(0, len(notes), _ANNOTATIONS_PER_REQUEST):
            try:
                self._append(output, notes[posted : posted + _ANNOTATIONS_PER_REQUEST], posted)
            except ForgeError as error:
                self._warn(f"cannot post every annotation ({error}). The log has all findings.")
                return posted
        return len(notes)

    def _append(self, output: dict[str, str], batch: Sequence[Annotation], posted: int) -> None:
        sent = False

        def attempt() -> None:
            nonlocal sent
            # Annotations are appended and cannot be deleted, so count before sending them again.
            if sent and self._api.send("GET", self._path, CheckRun).annotations > posted:
                return
            sent = True
            self._update(output=output | {"annotations": [_annotation(each) for each in batch]})

        self._api.retries.write(attempt)

    def _finish_as_status(self, conclusion: str, title: str) -> None:
        try:
            # A status has no neutral state, and its description says what happened.
            self._post_status("success" if conclusion == "neutral" else conclusion, title)
        except ForgeError as error:
            self._warn(
                f"these credentials can post neither a check run ({self._refusal}) nor a commit "
                f"status ({error}). A workflow needs `checks: write`, which a fork's "
                "`pull_request` run never gets. The exit code is the verdict."
            )

    def _post_status(self, state: str, description: str) -> None:
        body = {
            "state": state,
            "context": self._name,
            "description": cut(description, _DESCRIPTION_BYTES),
        }
        path = f"/statuses/{self._head}"
        self._api.retries.write(lambda: self._api.send("POST", path, dict[str, Any], input=body))

    def _update(self, **body: object) -> None:
        self._api.send("PATCH", self._path, CheckRun, input=body)

    @property
    def _path(self) -> str:
        return f"/check-runs/{self._id}"


def _annotation(note: Annotation) -> dict[str, object]:
    return {
        "path": note.path.encode(errors="backslashreplace").decode(),
        "start_line": note.start_line,
        "end_line": note.end_line,
        "annotation_level": note.level,
        "title": note.title,
        "message": note.message,
    }
