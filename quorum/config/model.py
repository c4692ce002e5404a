"""The settings of one run, after every layer is applied and checked."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from quorum.errors import ConfigError
from quorum.providers.endpoint import Endpoint
from quorum.providers.interface import Provider
from quorum.severity import Severity

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

Confidence = Literal["high", "medium", "low"]
FailOn = Literal["high", "medium", "low", "none"]
Tier = Literal["experience", "plus", "pro"]

CONFIDENCES: tuple[Confidence, ...] = ("high", "medium", "low")
DEFAULT_LOOKUP_ROUNDS = 3


@dataclass(frozen=True, slots=True)
class Lens:
    """One voter: its question, and the provider that answers it."""

    id: str
    question: str
    provider: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    """One kind of review: its finder, its panel and what blocks."""

    id: str
    gating: bool
    finder: str
    """The name of the provider that proposes findings."""
    research_prompt: str
    vote_prompt: str
    """A template. Its placeholders are known to be valid, and are written without spaces."""
    lenses: tuple[Lens, ...]
    thresholds: Mapping[Confidence, int]
    """The keep votes that each enabled level needs, highest level first."""
    guidelines: str = ""
    comments: Literal["apart", "inline"] = "inline"
    is_security: bool = False
    """It is `security` or extends it, so it judges the scanner's leads and rates attacks."""
    min_severity: Severity = "low"
    lookup_rounds: int = DEFAULT_LOOKUP_ROUNDS

    def prompt_hashes(self) -> dict[str, str]:
        texts = {
            "research": self.research_prompt,
            "vote": self.vote_prompt,
            "guidelines": self.guidelines,
        }
        return {name: hash_of(text) for name, text in texts.items() if text}


def hash_of(prompt: str) -> str:
    return f"sha256:{hashlib.sha256(prompt.encode()).hexdigest()}"


@dataclass(frozen=True, slots=True)
class IgnoreRule:
    """Accepts a finding by `id`, or by `path` (a glob) and optionally `category`."""

    reason: str
    id: str | None = None
    path: str | None = None
    category: str | None = None
    expires: date | None = None
    """The last day on which it counts, in UTC."""


@dataclass(frozen=True)
class PathRule:
    """An entry of `paths`. `quorum.config.paths` says what a list of them means for a file."""

    match: str
    min_severity: Severity | None = None
    guidelines: str = ""
    only_stricter: bool = False
    """It is a repository's, under a policy, and so never raises a file's threshold."""

    def matches(self, path: str) -> bool:
        return self._spec.match_file(path)

    @cached_property
    def _spec(self) -> "GitIgnoreSpec":
        from pathspec import GitIgnoreSpec

        return GitIgnoreSpec.from_lines([self.match])


@dataclass(frozen=True, slots=True)
class Dismissers:
    """The people who may overrule by comment. At least one of the two is not empty."""

    users: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    """Each `ORG/TEAM` on GitHub, or a group's full path on GitLab."""


Dismissals = Literal["others", "writers", "nobody"] | Dismissers


@dataclass(frozen=True, slots=True)
class OrganisationPolicy:
    """The policy that a run is under."""

    name: str
    fixed: frozenset[str]
    """What a repository may not change, as `open` would name it."""

    def refusal(self, field: str) -> str:
        return (
            f"is refused, because the policy {self.name} does not list {field} in `open`."
            " Remove it, or ask those who keep the policy"
        )


@dataclass(frozen=True, slots=True)
class Limits:
    """What one review may spend. None lifts a limit."""

    review_tokens: int | None = 3_000_000
    review_usd: Decimal | None = None
    review_minutes: float | None = 30
    parts: int | None = None
    findings: int | None = 100


@dataclass(frozen=True, slots=True)
class Seat:
    """One member of a mode's panel."""

    provider: str
    backup: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Mode:
    """A panel that `quorum serve` offers as one model."""

    seats: Mapping[Tier, tuple[Seat, ...]]
    """Holds every tier."""
    judge: str | None = None
    rounds: int = 2
    min_seats: int = 2
    input_tokens: int = 8000
    surcharge_usd: Decimal = Decimal(0)
    platform_fee_usd: Decimal = Decimal(0)


@dataclass(frozen=True, slots=True, kw_only=True)
class Config:
    """The checked settings of one run, as `load_config` gives them."""

    providers: Mapping[str, Endpoint | Provider]
    """Those that this run uses. Empty when the scanner runs alone."""
    profiles: tuple[Profile, ...]
    fail_on: FailOn = "high"
    fixes: bool = False
    exclude: tuple[str, ...] = ()
    ignore: tuple[IgnoreRule, ...] = ()
    paths: tuple[PathRule, ...] = ()
    dismissals: Dismissals = "others"
    limits: Limits = Limits()
    modes: Mapping[str, Mode] = field(default_factory=dict)
    source: Path | None = None
    prompt_files: tuple[Path, ...] = ()
    warnings: tuple[str, ...] = ()
    policy: OrganisationPolicy | None = None
    set_by: Mapping[str, str] = field(default_factory=dict, compare=False)
    """By the path of a setting: the layer, variable or flag that gave it its value."""

    def is_fixed(self, name: str) -> bool:
        """Whether a policy keeps a repository from changing a field, such as `failOn`."""
        return self.policy is not None and name in self.policy.fixed

    def check_allow_incomplete(self) -> None:
        """For a run that asks to pass with lost votes, which a policy has to allow."""
        if self.policy and self.is_fixed("allowIncomplete"):
            where = "--allow-incomplete (the Action's `allow_incomplete`)"
            raise ConfigError(f"{where}: {self.policy.refusal('allowIncomplete')}")
