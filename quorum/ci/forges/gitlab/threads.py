"""One discussion for each kept finding, for as long as the finding lasts."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from quorum.ci.forges.gitlab.merge_request import MergeRequest
from quorum.ci.forges.gitlab.positions import Position, positions
from quorum.ci.forges.gitlab.records import DiffRefs, Discussion, FileDiff, Note
from quorum.ci.forges.interface import ForgeError
from quorum.reports import findings
from quorum.reports.annotations import Annotation
from quorum.reports.escape import code, cut, markdown
from quorum.reports.gitlab_markdown import for_gitlab
from quorum.review.finding import Finding
from quorum.review.history.model import History
from quorum.review.result import Resolved, Result

_MARKER = re.compile(r"<!-- quorum-finding (\w+) (\w+) (\w+) (open|ended) -->")
# GitLab limits the notes that a user writes in a minute, and each one sends emails.
_MOST_NEW = 50


@dataclass(frozen=True, slots=True, eq=False)
class _Thread:
    discussion: Discussion
    finding_id: str
    kind: str
    has_ended: bool
    """As Quorum left it. People can resolve and reopen it too, and are not overridden."""

    @property
    def note(self) -> Note:
        return self.discussion.notes[0]


class Threads:
    """Opens, updates and ends the discussions. `gate` tells them from another gate's."""

    def __init__(self, request: MergeRequest, gate: str, warn: Callable[[str], None]) -> None:
        self._request = request
        self._gate = gate
        self._warn = warn

    @cached_property
    def discussions(self) -> list[Discussion]:
        """Everybody's, as they stood when the verdict was posted."""
        return self._request.discussions()

    def any_open(self) -> bool:
        return any(not each.has_ended for each in self._own(self._request.discussions()))

    def update(
        self, result: Result, history: History, annotations: Sequence[Annotation], refs: DiffRefs
    ) -> None:
        """`annotations` begin with one for each open finding, in the order of the report."""
        current = [entry.finding for entry in findings.entries(result, *findings.OPEN)]
        threads, endings = self._own(self.discussions), _endings(result)
        paired = _pair(current, threads, endings, history)
        new = []
        for index, (finding, annotation) in enumerate(zip(current, annotations, strict=False)):
            body = f"{self._marker(finding.id, _kind(finding), 'open')}\n\n"
            body += _describe(finding, annotation)
            if thread := paired.get(index):
                self._renew(thread, body)
            elif finding.status == "kept":
                new.append((finding, body))
        for thread in threads:
            # A finding that an incomplete review does not list may only have been missed.
            unlisted = None if result.meta.incomplete else "it is no longer reported here"
            ending = endings.get((thread.finding_id, thread.kind), unlisted)
            if ending and not thread.has_ended and thread not in paired.values():
                self._end(thread, ending)
        if len(new) > _MOST_NEW:
            self._warn(f"{len(new) - _MOST_NEW} findings get their discussions in a later run.")
        self._open(new[:_MOST_NEW], refs)

    def _own(self, discussions: Sequence[Discussion]) -> list[_Thread]:
        threads = []
        for discussion in discussions:
            note = discussion.notes[0]
            found = _MARKER.match(note.body)
            if found and found[1] == self._gate and note.is_by(self._request.bot):
                threads.append(_Thread(discussion, found[2], found[3], found[4] == "ended"))
        return threads

    def _marker(self, finding_id: str, kind: str, state: str) -> str:
        return f"<!-- quorum-finding {self._gate} {finding_id} {kind} {state} -->"

    def _renew(self, thread: _Thread, body: str) -> None:
        if thread.has_ended:
            self._request.set_resolved(thread.discussion, False)
        self._request.edit_note(thread.note, body)

    def _end(self, thread: _Thread, ending: str) -> None:
        """The marker goes last, so that the next run finishes what this one could not."""
        self._request.set_resolved(thread.discussion, True)
        marker = self._marker(thread.finding_id, thread.kind, "ended")
        said = for_gitlab(f"**Ended:** {markdown(ending)}")
        self._request.edit_note(thread.note, f"{marker}\n\n{said}\n\nId `{thread.finding_id}`")

    def _open(self, new: Sequence[tuple[Finding, str]], refs: DiffRefs) -> None:
        wanted = {finding.file for finding, _ in new}
        files: dict[str, FileDiff] = {}
        for file in self._request.diffs() if wanted else ():
            files[file.new_path] = file
            if wanted <= files.keys():
                break
        for finding, body in new:
            diff = files.get(finding.file)
            self._post(body, positions(finding, refs, diff) if diff else iter(()))

    def _post(self, body: str, candidates: Iterator[Position]) -> None:
        for position in candidates:
            try:
                return self._request.add_discussion(body, position)
            except ForgeError as error:
                # GitLab can also fail on a position that it cannot place.
                if error.status not in (400, 500):
                    raise
        return self._request.add_discussion(body, None)


def _kind(finding: Finding | Resolved) -> str:
    """Tells apart the flaws that share an id."""
    return findings.fingerprint(finding.profile, finding.category.casefold())[:8]


def _endings(result: Result) -> dict[tuple[str, str], str]:
    """What became of each finding that is not open, by its id and kind."""
    ended: list[tuple[Finding | Resolved, str]] = [
        *((each, "the panel discarded it") for each in result.discarded),
        *((each, findings.resolution(each)) for each in result.resolved),
        *((f, f"dismissed by `{f.dismissal.by}`") for f in result.dismissed if f.dismissal),
    ]
    return {
        (each.id, _kind(each)): f"{how}. The finding was: {cut(each.summary, 1000)}"
        for each, how in ended
    }


def _pair(
    current: Sequence[Finding],
    threads: Sequence[_Thread],
    endings: dict[tuple[str, str], str],
    history: History,
) -> dict[int, _Thread]:
    """Gives findings their threads: by id, and then in the same file, since an edit changes ids.

    A thread that has ended goes only to the finding that it was about.
    """
    mentions = {saved.finding.identity: saved.mentions for saved in history.findings}
    candidates = []
    for index, finding in enumerate(current):
        kind = _kind(finding)
        earlier_ids = {mention.id for mention in mentions.get(finding.identity, ())}
        for thread in (each for each in threads if each.kind == kind):
            has_same_id = thread.finding_id == finding.id
            is_over = thread.has_ended or (thread.finding_id, kind) in endings
            was_its_own = thread.finding_id in earlier_ids
            is_in_its_file = thread.note.path in (None, finding.file)
            if has_same_id or (is_in_its_file and (was_its_own or not is_over)):
                distance = abs((thread.note.line or finding.line) - finding.line)
                rank = not has_same_id, not was_its_own, distance, thread.has_ended
                candidates.append((rank, index, thread))
    paired: dict[int, _Thread] = {}
    free = set(threads)
    for _, index, thread in sorted(candidates, key=lambda candidate: candidate[0]):
        if index not in paired and thread in free:
            paired[index] = thread
            free.remove(thread)
    return paired


def _describe(finding: Finding, annotation: Annotation) -> str:
    where = code(findings.place(finding.file, finding.line))
    label, _, kind = annotation.title.partition(": ")
    paragraphs = [f"**{label}:** {markdown(kind)}, at {where}"]
    for paragraph in annotation.message.split("\n\n"):
        first, *items = paragraph.split("\n")
        bullets = (f"- {markdown(item.removeprefix('- '))}" for item in items)
        paragraphs.append("\n".join([markdown(first), *bullets]))
    return for_gitlab("\n\n".join(paragraphs))
