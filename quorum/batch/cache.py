"""Where a command keeps what it has fetched or paid for."""

import os
from pathlib import Path


def cache_directory(command: str) -> Path:
    # The XDG specification ignores a relative path, which would lead into the work tree.
    named = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (named if named.is_absolute() else Path.home() / ".cache") / "quorum" / command
