"""The arithmetic that turns votes into a verdict. No model decides what blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from quorum.config.model import CONFIDENCES, Confidence, FailOn, PathRule, Profile
from quorum.config.paths import guidelines_at, min_severity_at
from quorum.review.finding import Finding, Status, Vote
from quorum.severity import Severity, gravity

# Committed credentials, backdoors and tampered dependencies.
_NEVER_LOW = re.compile(r"CWE-(259|321|798|506|507|510|912|1357)\b", re.IGNORECASE)
_TAMPERING = ("lockfile-archive", "lockfile-hash", "lockfile-host")


@dataclass(frozen=True, slots=True)
class Policy:
    """Decides, for one profile, what its votes make of a finding and whether that blocks."""

    profile: Profile
    fail_on: FailOn
    paths: Sequence[PathRule] = ()

    def profile_for(self, files: Sequence[str]) -> Profile:
        """With the guidelines that `paths` adds for any of these files."""
        added = dict.fromkeys(text for file in files for text in guidelines_at(self.paths, file))
        if not added:
            return self.profile
        texts = filter(None, map(str.strip, [self.profile.guidelines, *added]))
        return replace(self.profile, guidelines="\n\n".join(texts))

    def min_severity(self, finding: Finding) -> Severity:
        """The strictest of all the files that its code has been in."""
        default = self.profile.min_severity
        levels = [min_severity_at(self.paths, file, default) for file in finding.files]
        return min(levels, key=gravity)

    def with_votes(self, finding: Finding, votes: Sequence[Vote]) -> Finding:
        keeps = [vote for vote in votes if vote.keep]
        failed = sum(vote.keep is None for vote in votes)
        confidence = self._confidence(len(keeps))
        status: Status = "kept"
        if not confidence:
            status = "unreviewed" if self._confidence(len(keeps) + failed) else "discarded"
        verdict = {
            "votes": tuple(votes),
            "status": status,
            "confidence": confidence,
            "severity": self._severity(finding, keeps),
        }
        return finding.model_copy(update=verdict)

    def blocks(self, finding: Finding) -> bool:
        """Whether its verdict stops the merge, unless someone overrules it."""
        if not self.profile.gating or self.fail_on == "none":
            return False
        return rank(finding.confidence) >= rank(self.fail_on) and self.is_grave(finding)

    def would_block(self, finding: Finding) -> bool:
        """Whether it would block, if the gate were not advisory."""
        return self.fail_on == "none" and replace(self, fail_on="high").blocks(finding)

    def is_grave(self, finding: Finding, rating: Severity | None = None) -> bool:
        """Whether its severity, or else one voter's `rating`, is enough to block."""
        return gravity(rating or finding.severity) >= gravity(self.min_severity(finding))

    def is_conclusive(self, finding: Finding) -> bool:
        """Whether no other claim about the same flaw could come out worse."""
        highest = next(iter(self.profile.thresholds))
        return finding.confidence == highest and self.is_grave(finding)

    def is_undecided(self, finding: Finding) -> bool:
        """Whether the votes that failed could have changed the outcome."""
        gravest = {"keep": True, "severity": "critical"}
        votes = [v.model_copy(update=gravest) if v.keep is None else v for v in finding.votes]
        worst = self.with_votes(finding, votes)
        could_block = self.blocks(worst) and not self.blocks(finding)
        return could_block or worst.confidence != finding.confidence

    def _confidence(self, keeps: int) -> Confidence | None:
        reached = (level for level, needed in self.profile.thresholds.items() if keeps >= needed)
        return next(reached, None)

    def _severity(self, finding: Finding, keeps: Sequence[Vote]) -> Severity:
        """The median, and the higher of two."""
        ratings = sorted((vote.severity for vote in keeps if vote.severity), key=gravity)
        severity = ratings[len(ratings) // 2] if ratings else finding.severity
        is_never_low = finding.source in _TAMPERING or _NEVER_LOW.search(finding.category)
        if severity == "low" and self.profile.is_security and is_never_low:
            return "medium"
        return severity


def rank(level: Confidence | None) -> int:
    return len(CONFIDENCES) - CONFIDENCES.index(level) if level else 0
