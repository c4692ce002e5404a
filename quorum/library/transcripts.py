"""Saves the transcript of each review in a numbered folder of its own."""

from contextlib import suppress
from itertools import count
from pathlib import Path

from quorum.config.model import Config
from quorum.errors import QuorumError, UsageError, name_of
from quorum.providers.endpoint import Endpoint
from quorum.providers.store import make_ignored_directory
from quorum.providers.text import keys_of, without_secrets
from quorum.reports.transcript import pages
from quorum.review.asking.transcript import Transcript
from quorum.review.result import Result


class TranscriptFolder:
    """It is made before the review, so that a bad path costs no call, and replaces no other."""

    def __init__(self, directory: Path, config: Config) -> None:
        self.transcript = Transcript()
        endpoints = [each for each in config.providers.values() if isinstance(each, Endpoint)]
        self._keys = [key for endpoint in endpoints for key in keys_of(endpoint)]
        try:
            self._path = _new_folder(directory)
        except OSError as error:
            raise UsageError(
                f"cannot keep a transcript in {directory}: {name_of(error)}. "
                "Name a directory that can be written."
            ) from None

    def save(self, result: Result | None) -> None:
        try:
            for name, text in pages(self.transcript, result):
                (self._path / name).write_text(without_secrets(text, self._keys), "utf-8")
        except OSError as error:
            raise QuorumError(
                f"cannot write the transcript in {self._path}: {name_of(error)}."
            ) from None


def _new_folder(directory: Path) -> Path:
    directory.mkdir(parents=True, exist_ok=True)
    taken = [int(each.name) for each in directory.iterdir() if each.name.isdecimal()]
    numbers = count(max(taken, default=0) + 1)
    while True:
        folder = directory / f"{next(numbers):03}"
        with suppress(FileExistsError):  # Another review was quicker.
            make_ignored_directory(folder)
            return folder
