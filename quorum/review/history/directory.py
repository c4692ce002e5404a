"""Keeps the history of one change in a cache directory, beside the answers and apart from them."""

import math
from pathlib import Path

from quorum.change.model import Change, Commits
from quorum.errors import QuorumError
from quorum.providers.signing import Signer
from quorum.providers.store import DirectoryStore
from quorum.review.history.model import History
from quorum.review.history.sealing import Seal, merge, source_key, state_of

_LIMIT_BYTES = 1 << 20
_MOST_OTHERS = 2
_UNREADABLE = (
    "The findings that an earlier run saved in the cache directory cannot be read: they are "
    "damaged, or were signed with another key. Restore that key, or delete the directory to give "
    "them up."
)


class HistoryDirectory:
    """Loads and saves one history, which `job` and `name` tell from others in the directory.

    Without a `signer`, a history is known to be there and cannot be read or saved.
    """

    def __init__(self, path: Path, job: str, name: str | None, signer: Signer | None) -> None:
        self._path = path
        self._name = name
        self._key = f"history {job}\n{name or ''}"
        self._seal = Seal(signer, self._key) if signer else None
        # The store's own check finds damage. What it holds is signed line by line.
        self._store = DirectoryStore(path)

    def load(self) -> History:
        texts = self._texts()
        seal = self._seal
        found = [(source_key(text), seal.open(text) if seal else None) for text in texts]
        passed = bool(texts) and state_of(texts[0]) == "passed"
        return merge(found, _UNREADABLE, last_run_passed=passed)

    def of_change(self, history: History, change: Change) -> History:
        """Unnamed changes share one history, in which another's findings follow no edit."""
        if self._name or not (change.commits and change.head):
            return history
        heads = {saved.trail.head for saved in history.findings if saved.state == "open"}
        others = {h for h in heads if h and not _is_in_line(h, change.head, change.commits)}
        return history.with_findings(
            saved.model_copy(update={"state": "gone"})
            if saved.state == "open" and saved.trail.head in others
            else saved
            for saved in history.findings
        )

    def save(self, history: History, *, passed: bool) -> None:
        """Raises `QuorumError` when a finding that blocks could not be saved."""
        if self._seal is None or history == History():
            return
        # What is unreadable stays for when its key returns, and so does an overlapping run's.
        others = [text for text in self._texts() if source_key(text) not in history.sources]
        own = self._seal.close(history, passed=passed, limit_bytes=_LIMIT_BYTES)
        text = "\n".join([own, *others[:_MOST_OTHERS]])
        self._store.put(self._key, text, priority=math.inf)
        is_saved = own in self._texts()
        if not is_saved and any(saved.finding.blocking for saved in history.findings):
            raise QuorumError(
                f"cannot save the findings in {self._path}, so a later run may not know of them. "
                "Make that directory writable."
            )

    def _texts(self) -> list[str]:
        text = self._store.get(self._key)
        if text is None:
            return ["damaged"] if self._store.holds(self._key) else []
        return text.split("\n")


def _is_in_line(one: str, other: str, commits: Commits) -> bool:
    return commits.is_ancestor(one, other) or commits.is_ancestor(other, one)
