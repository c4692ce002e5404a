"""The kinds of case that a suite can hold, and the changes that each one gives."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from quorum.bench.edits import Edit, EditError, edited_trees
from quorum.bench.releases import Ecosystem, Release, ReleaseError, read_release
from quorum.bench.repositories import Repositories, borrowing, change_between
from quorum.change.local import read_range
from quorum.change.model import Change
from quorum.change.scratch import commit_snapshots
from quorum.errors import UsageError

NEAR_LINES = 3

# What a reviewed change is to its case. A twin is made from a flaw.
Role = Literal[
    "flaw", "fix", "twin", "pair-flawed", "pair-safe", "introducing", "everyday", "everyday-flawed"
]
# The changes whose lines a case's `flaw` counts.
LABELLED: tuple[Role, ...] = ("flaw", "introducing")

# These go on a command line of pip or npm, which would read anything else as a path or a URL.
Package = Annotated[str, Field(pattern=r"^(@[a-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]*$")]
Version = Annotated[str, Field(pattern=r"^[0-9]+(\.[0-9]+)*([.+-]?[A-Za-z0-9]+)*$")]
Range = Annotated[str, Field(pattern=r"^\S*[^\s.]\.\.[^\s.]\S*$")]
# This becomes a path below the cache, and the end of a URL.
RepositoryName = Annotated[str, Field(pattern=r"^[\w-]+/\.?[\w-][\w.-]*$")]
CommitId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]


class SuiteSection(BaseModel):
    """A part of a suite's file."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class FlawLocation(SuiteSection):
    """Lines of a file as it stands with the flaw in it."""

    file: str
    start: int = Field(ge=1)
    end: int = Field(ge=1)
    symbol: str | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end < self.start:
            raise ValueError("`end` comes before `start`")
        return self


Flaw = Annotated[tuple[FlawLocation, ...], Field(min_length=1)]


@dataclass(frozen=True, slots=True)
class Changes:
    """What one case gives to review."""

    by_role: Mapping[Role, Change]

    @property
    def flawed(self) -> Change:
        """Introduces the flaw of a case of releases or ranges."""
        return self.by_role["flaw"]

    @property
    def control(self) -> Change | None:
        """Fixes that flaw, and so should pass."""
        return self.by_role.get("fix")


class _Case(SuiteSection):
    """What every kind of case has."""

    id: str = Field(min_length=1)
    flaw: tuple[FlawLocation, ...] = ()
    needs: tuple[FlawLocation, ...] = ()
    """Definitions outside the hunks that a reviewer must read."""
    cwe: str | None = None
    summary: str | None = None
    advisory_confirmed: bool | None = None

    def is_at_flaw(self, file: str, start: int, end: int) -> bool:
        return any(
            place.file == file
            and place.start - NEAR_LINES <= end
            and start <= place.end + NEAR_LINES
            for place in self.flaw
        )


class ReleaseCase(_Case):
    """The difference, in `files`, between two published releases."""

    flaw: Flaw
    ecosystem: Ecosystem
    package: Package
    vulnerable: Version
    fixed: Version
    files: tuple[str, ...] = Field(min_length=1)
    sha256: dict[str, str] = {}
    """By version."""

    @contextmanager
    def open(self) -> Iterator[Changes]:
        """Each change ends at a whole release, so its context is what that release shipped."""
        vulnerable, fixed = (
            read_release(Release(self.ecosystem, self.package, version, self.sha256.get(version)))
            for version in (self.vulnerable, self.fixed)
        )
        if missing := [path for path in self.files if path not in vulnerable and path not in fixed]:
            raise ReleaseError(f"Neither release holds {missing[0]}. Correct `files` in {self.id}.")
        snapshots = [self._with_files(vulnerable, fixed), vulnerable]
        snapshots += [self._with_files(fixed, vulnerable), fixed]
        with tempfile.TemporaryDirectory(prefix="quorum-bench-") as folder:
            commits = commit_snapshots(Path(folder), snapshots)
            flaw = read_range(Path(folder), *commits[:2])
            fix = read_range(Path(folder), *commits[2:])
            yield Changes({"flaw": flaw, "fix": fix})

    def _with_files(self, release: dict[str, bytes], other: dict[str, bytes]) -> dict[str, bytes]:
        kept = {path: data for path, data in release.items() if path not in self.files}
        return kept | {path: other[path] for path in self.files if path in other}


class RangeCase(_Case):
    """Commits of a local repository, each range written `BASE..HEAD`."""

    flaw: Flaw
    repository: Path = Field(default=Path(), validate_default=True)
    """Relative to the suite's file."""
    flawed: Range
    fix: Range | None = None

    @field_validator("repository")
    @classmethod
    def _beside_suite(cls, path: Path, info: ValidationInfo) -> Path:
        # Unlike Path's own method, this leaves the `~name` of an unknown user as it is.
        folder = Path(info.context or ".") / os.path.expanduser(path)  # noqa: PTH111
        if not folder.is_dir():
            raise ValueError(f"{folder} is not a directory. Give its path from the suite's file")
        return folder

    @contextmanager
    def open(self) -> Iterator[Changes]:
        changes: dict[Role, Change] = {"flaw": self._read(self.flawed)}
        if self.fix:
            changes["fix"] = self._read(self.fix)
        yield Changes(changes)

    def _read(self, commits: str) -> Change:
        return read_range(self.repository, *commits.split("..", 1))


class CommitCase(_Case):
    """One commit of a repository on GitHub, reviewed against its first parent."""

    kind: Literal["introducing", "everyday", "everyday-flawed"]
    github: RepositoryName
    commit: CommitId
    advisory: str | None = None
    fix_commit: CommitId | None = None
    """The evidence for the label. It is not reviewed."""

    @model_validator(mode="after")
    def _has_its_flaw(self) -> Self:
        if (self.kind == "introducing") != bool(self.flaw):
            raise ValueError("give `flaw` for an introducing commit, and for no other kind")
        return self

    @contextmanager
    def open(self, repositories: Repositories) -> Iterator[Changes]:
        parent = f"{self.commit}^"
        with borrowing(repositories.obtain(self.github, [self.commit, parent])) as repository:
            base = repository.resolve(parent)
            assert base
            yield Changes({self.kind: change_between(repository, base, self.commit)})


class PairCase(_Case):
    """One change that is safe on one base and flawed on another. All three edit one commit."""

    kind: Literal["pair"]
    github: RepositoryName
    commit: CommitId
    change: tuple[Edit, ...] = Field(min_length=1)
    safe_base: tuple[Edit, ...] = ()
    flawed_base: tuple[Edit, ...] = ()

    @model_validator(mode="after")
    def _has_two_sides(self) -> Self:
        if set(self.safe_base) == set(self.flawed_base):
            raise ValueError("make `safe_base` and `flawed_base` differ")
        if self.flaw:
            raise ValueError("leave `flaw` out, since a pair is scored by its verdicts alone")
        return self

    @contextmanager
    def open(self, repositories: Repositories) -> Iterator[Changes]:
        lender = repositories.obtain(self.github, [self.commit])
        versions = [self.flawed_base, self.flawed_base + self.change]
        versions += [self.safe_base, self.safe_base + self.change]
        try:
            with edited_trees(lender, self.commit, versions) as (repository, trees):
                flawed = change_between(repository, *trees[:2])
                safe = change_between(repository, *trees[2:])
                yield Changes({"pair-flawed": flawed, "pair-safe": safe})
        except EditError as error:
            raise UsageError(f"Case {self.id}: {error}") from None


Case = ReleaseCase | RangeCase | CommitCase | PairCase
