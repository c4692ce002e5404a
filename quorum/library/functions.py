"""The functions that review one change."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypedDict, Unpack

from quorum.change.diff import parse_diff
from quorum.change.local import read_range, read_staged
from quorum.change.model import Change
from quorum.config.model import Config
from quorum.evidence import syntax
from quorum.evidence.scanner.sarif import read_leads
from quorum.library.reviewer import open_reviewer
from quorum.review.options import Options, Progress
from quorum.review.result import Result

AnyPath = str | PathLike[str]


class Extras(TypedDict, total=False):
    """The keyword arguments of every review function."""

    allow_incomplete: bool
    cache_dir: AnyPath | None
    leads: Sequence[AnyPath]
    on_progress: Callable[[Progress], None] | None
    on_verdict: Callable[[Result], None] | None
    transcript_dir: AnyPath | None


async def areview_diff(diff: str | bytes, config: Config, **extras: Unpack[Extras]) -> Result:
    """Reviews a unified diff. It holds no surrounding code, so prefer a range where you can."""
    data = diff.encode(errors="surrogateescape") if isinstance(diff, str) else diff
    return await _review(lambda: parse_diff(data), config, extras)


async def areview_range(
    repository: AnyPath, base: str, head: str, config: Config, **extras: Unpack[Extras]
) -> Result:
    """Reviews what `head` changes since its merge base with `base`."""
    return await _review(
        lambda: read_range(Path(repository), base, head, config.exclude), config, extras
    )


async def areview_staged(repository: AnyPath, config: Config, **extras: Unpack[Extras]) -> Result:
    """Reviews what the next commit would hold."""
    return await _review(lambda: read_staged(Path(repository), config.exclude), config, extras)


async def areview_working_tree(
    repository: AnyPath, config: Config, *, base: str | None = None, **extras: Unpack[Extras]
) -> Result:
    """Reviews staged, unstaged and untracked files, against HEAD or the merge base with `base`."""
    from quorum.change.working_tree import WorkingTree

    with WorkingTree(Path(repository), base, config.exclude) as tree:
        return await _review(tree.read, config, extras)


def review_diff(diff: str | bytes, config: Config, **extras: Unpack[Extras]) -> Result:
    """`areview_diff`, for code without an event loop."""
    return asyncio.run(areview_diff(diff, config, **extras))


def review_range(
    repository: AnyPath, base: str, head: str, config: Config, **extras: Unpack[Extras]
) -> Result:
    """`areview_range`, for code without an event loop."""
    return asyncio.run(areview_range(repository, base, head, config, **extras))


def review_staged(repository: AnyPath, config: Config, **extras: Unpack[Extras]) -> Result:
    """`areview_staged`, for code without an event loop."""
    return asyncio.run(areview_staged(repository, config, **extras))


def review_working_tree(
    repository: AnyPath, config: Config, *, base: str | None = None, **extras: Unpack[Extras]
) -> Result:
    """`areview_working_tree`, for code without an event loop."""
    return asyncio.run(areview_working_tree(repository, config, base=base, **extras))


async def _review(read: Callable[[], Change], config: Config, extras: Extras) -> Result:
    if unknown := extras.keys() - Extras.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    cache_dir, transcript_dir = extras.get("cache_dir"), extras.get("transcript_dir")
    options = Options(
        allow_incomplete=extras.get("allow_incomplete", False),
        leads=[lead for path in extras.get("leads", ()) for lead in read_leads(Path(path))],
        on_progress=extras.get("on_progress"),
        transcript_dir=Path(transcript_dir) if transcript_dir else None,
    )
    if on_verdict := extras.get("on_verdict"):
        options = replace(options, on_decision=lambda decision: on_verdict(decision.result))
    with syntax.parsing():  # The parser starts while the adapters are imported.
        async with open_reviewer(config, Path(cache_dir) if cache_dir else None) as reviewer:
            return await reviewer.review(read, options)
