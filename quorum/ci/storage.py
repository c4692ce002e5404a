"""Where a run of the gate finds the history and the answers of earlier runs, and leaves its own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from quorum.change.model import Change
from quorum.ci.cache_signing import NO_KEY
from quorum.ci.carried_answers import CarriedAnswers
from quorum.ci.forges.interface import Forge
from quorum.providers.interface import Store
from quorum.providers.signing import Signer
from quorum.providers.store import DirectoryStore
from quorum.review.history.directory import HistoryDirectory
from quorum.review.history.model import History
from quorum.review.history.sealing import Seal, merge, source_key

_INTRODUCTION = "Quorum keeps its findings and the models' answers here for later runs."
_UNSIGNED = (
    "This run is uncached, so a re-run is paid for again, and no recheck counts: there is no API "
    "key to sign with. Set QUORUM_CACHE_KEY (the Action's `cache_key`) to a secret."
)
_NOWHERE = (
    "This run's findings and answers are not saved, so a re-run is paid for again and may differ. "
    "They need {} or --cache-dir."
)
_UNREADABLE = (
    "The findings that an earlier run saved cannot be read: they are damaged, or were signed with "
    "another key. Run again with the earlier `cache_key` or API key, or accept their loss."
)
_NOT_FOUND = "The search for the findings of earlier runs failed ({}). Run the job again."


@dataclass(frozen=True, slots=True)
class CacheDirectory:
    """The directory that `--cache-dir` names."""

    path: Path
    job: str
    """Tells this gate from others that share the directory."""
    change: str | None
    """Tells this pull request from others, where the CI system names it."""


class RunStorage:
    """Loads the history from the forge and the directory, and saves it to each that is writable.

    The answers go into the directory if there is one, and otherwise to the forge. Without a
    `signer` no answer is kept, and the history is kept unsigned: see `unsigned.py`.
    """

    def __init__(self, signer: Signer | None, forge: Forge, cache: CacheDirectory | None) -> None:
        self.store: Store | None = None
        self.is_signed = signer is not None
        self._signer = signer or NO_KEY
        self._needed_to_save = forge.needed_to_save
        self._saved = saved = forge.saved(self._signer)
        self._on_forge = bool(saved and saved.writable)
        self._directory: HistoryDirectory | None = None
        self._carried: CarriedAnswers | None = None
        if signer and saved:
            texts = (each.text for each in saved.texts)
            self.store = self._carried = CarriedAnswers(signer, saved.place, texts)
        if signer and cache:
            self.store = DirectoryStore(cache.path, signer)
        # Pull requests without a name would share one history here, so prefer the forge for them.
        if cache and (cache.change or not self._on_forge):
            self._directory = HistoryDirectory(cache.path, cache.job, cache.change, self._signer)
        self.history = self._load()
        """What was loaded, until the review replaces it."""

    @property
    def knows_earlier_reports(self) -> bool:
        """An empty directory proves nothing, since CI systems evict their caches."""
        return self.is_signed and (self._on_forge or bool(self.history.findings))

    @property
    def can_save(self) -> bool:
        return self.is_signed and bool(self._on_forge or self._directory)

    def history_of(self, change: Change) -> History:
        return self._directory.of_change(self.history, change) if self._directory else self.history

    def explain(self, note: Callable[[str], None]) -> None:
        """Says what will not be saved, and why."""
        if not self._directory and not self._on_forge:
            note(_NOWHERE.format(self._needed_to_save))
        elif not self.is_signed:
            note(_UNSIGNED)

    def save(self, *, passed: bool) -> None:
        """Saves what belongs in the directory."""
        if self._directory and self._has_something_to_save():
            self._directory.save(self.history, passed=passed)

    def sealed(self, limit_bytes: int, *, passed: bool) -> str | None:
        """The answers get only the room that the history leaves. None if nothing is saved."""
        if self._saved is None or not self._has_something_to_save():
            return None
        seal = Seal(self._signer, self._saved.place)
        room = limit_bytes - len(_INTRODUCTION) - len("\n\n") * 2
        history = seal.close(self.history, passed=passed, limit_bytes=room)
        carried = self._carried if self.store is self._carried else None
        answers = carried.to_text(room - len(history)) if carried else ""
        return "\n\n".join(filter(None, [_INTRODUCTION, history, answers]))

    def _has_something_to_save(self) -> bool:
        """An unsigned history must not bury a signed one that a run with the key could read."""
        return self.is_signed or (bool(self.history.findings) and not self.history.losses)

    def _load(self) -> History:
        """Merges both places: the last run may have had other credentials, and saved to either."""
        saved = self._saved
        in_directory = self._directory.load() if self._directory else History()
        if saved is None:
            return in_directory
        texts = {each.text: each.head for each in saved.texts}
        found = [(source_key(t), self._open(t, head, saved.place)) for t, head in texts.items()]
        # Each loss is merged as a history of its own, so later runs do not add it again.
        found += [(source_key(loss.key), History(losses=(loss,))) for loss in saved.losses]
        if in_directory != History():
            found.insert(len(found) if self._on_forge else 0, _as_source(in_directory))
        is_missing = saved.failure and self._on_forge
        failure = _NOT_FOUND.format(saved.failure) if is_missing else None
        return merge(found, _UNREADABLE, last_run_passed=saved.last_passed, failed_search=failure)

    def _open(self, text: str, head: str, place: str) -> History | None:
        history = Seal(self._signer, place).open(text)
        return history or (self._carried.legacy_history(text, head) if self._carried else None)


def _as_source(history: History) -> tuple[str, History]:
    """Names the directory's history after its newest source, so a later text supersedes it."""
    if history.sources:
        return history.sources[0], history.model_copy(update={"sources": history.sources[1:]})
    return source_key(history.model_dump_json()), history
