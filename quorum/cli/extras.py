"""Says how to install what a command needs beyond the plain install."""

from collections.abc import Iterator
from contextlib import contextmanager

from quorum.errors import UsageError


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Wraps the imports that only this extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"This command needs the `{name}` extra ({error.name} is missing). "
            f"In a clone of quorum, run: pip install '.[{name}]'"
        ) from None
