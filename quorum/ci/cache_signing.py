"""Keeps a pull request from forging or hiding what earlier runs saved."""

from collections.abc import Iterator
from pathlib import Path

from quorum.change.model import Change
from quorum.config.model import Config
from quorum.errors import UsageError
from quorum.providers.endpoint import Endpoint
from quorum.providers.signing import Signer, is_short_lived

NO_KEY = Signer(b"")
"""Seals the history of a job that has no key. Anyone can do the same, so it proves nothing."""


def finder_has_credentials(config: Config) -> bool:
    return any(finder.api_key or finder.sign_in for finder in _finders(config))


def signer_for(config: Config, cache_key: str | None) -> Signer | None:
    if cache_key:
        return Signer.from_secret(cache_key)
    keys = (finder.api_key for finder in _finders(config))
    api_key = next((key for key in keys if key and not is_short_lived(key)), None)
    return Signer.from_api_key(api_key) if api_key else None


def refuse_planted_files(change: Change, checkout: Path, directory: Path) -> None:
    """Signatures stop forged entries, but a file planted in the cache could hide the real ones."""
    named = directory.absolute()
    if checkout not in named.parents:
        return
    for file in change.files:
        path = checkout / file.path
        if file.status != "deleted" and (path.is_relative_to(named) or named.is_relative_to(path)):
            raise UsageError(
                f"--cache-dir: the change writes {file.path}, which would hide saved findings. "
                "Take that file out of the change."
            )


def _finders(config: Config) -> Iterator[Endpoint]:
    for profile in config.profiles:
        finder = config.providers.get(profile.finder)
        if isinstance(finder, Endpoint):
            yield finder
