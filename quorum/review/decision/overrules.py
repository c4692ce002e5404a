"""Applies what people have overruled: `ignore` in the config, and dismissals by comment."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache

from quorum.change.exclusion import matcher
from quorum.config.model import IgnoreRule
from quorum.review.finding import Dismissal, Finding
from quorum.review.history.model import Mention
from quorum.review.ledger import Claim
from quorum.review.options import DismissingComment, Options, Recheck
from quorum.review.result import Flag
from quorum.severity import gravity


class Overrules:
    """The rules and comments that count for one review."""

    def __init__(self, ignore: Sequence[IgnoreRule], options: Options) -> None:
        self._expired = expired(ignore, options.today)
        self._ignore = [rule for rule in ignore if rule not in self._expired]
        self._comments = sorted(options.dismissals, key=lambda comment: -comment.number)
        self._knows_earlier_reports = options.knows_earlier_reports
        self._matcher = cache(lambda pattern: matcher([pattern]))

    def by_config(self, claim: Claim) -> Dismissal | None:
        rule = self._covering(claim, self._ignore)
        return Dismissal(by="config", reason=rule.reason) if rule else None

    def by_comment(self, claim: Claim, neighbours: Sequence[Claim]) -> Dismissal | None:
        """A dismissal covers its finding, and the same flaw in other words, if no graver."""
        if not self._comments:
            return None
        finding = claim.finding
        for other in neighbours:
            same_category = other.finding.category.casefold() == finding.category.casefold()
            if other is claim or (same_category and other.site.overlaps(claim.site)):
                for comment, mention in self._dismissed_as(other):
                    is_unchanged = mention.scope == other.site.scope
                    if is_unchanged and gravity(finding.severity) <= gravity(mention.severity):
                        return comment.dismissal
        return None

    def mention(self, claim: Claim, *, is_ambiguous: bool) -> Mention:
        """The finding as this run reports it."""
        finding = claim.finding
        # With no record of earlier reports, this one stands in for them.
        is_first = not self._knows_earlier_reports and not claim.mentions
        return Mention(
            id=finding.id,
            severity=finding.severity,
            scope=claim.site.scope,
            line=finding.line if is_ambiguous else None,
            last_comment=0 if is_first else None,
        )

    def flags(self, claim: Claim, finding: Finding) -> Iterator[Flag]:
        """Says why a rule or a comment that names an open finding does not cover it."""
        if finding.status in ("dismissed", "discarded"):
            return
        if lapsed := self._covering(claim, self._expired):
            detail = (
                f"The `ignore` entry that covered {finding.id} expired after {lapsed.expires}. "
                f"Its reason was: {lapsed.reason}"
            )
            yield Flag(kind="expired-ignore", file=finding.file, line=finding.line, detail=detail)
        if rule := self._path_rule(finding.file, finding, self._ignore):
            detail = (
                f"The `ignore` entry for {rule.path} does not cover {finding.id}, because this "
                f"change moved its code there from {', '.join(finding.moved_from)}."
            )
            yield Flag(
                kind="moved-into-ignore", file=finding.file, line=finding.line, detail=detail
            )
        places = claim.site.trail.occurrences
        if places > 1 and any(rule.id == finding.id for rule in self._ignore):
            detail = (
                f"The `ignore` entry for {finding.id} matches {places} changed places, so it "
                "covers none of them. Dismiss the finding by comment, or ignore it by path."
            )
            yield Flag(kind="ambiguous-ignore", file=finding.file, line=finding.line, detail=detail)
        ids = {finding.id, *(mention.id for mention in claim.mentions)}
        comment = next((each for each in self._comments if each.finding_id in ids), None)
        if comment and finding.blocking:
            detail = (
                f"The dismissal of {comment.finding_id} by {comment.dismissal.by} does not cover "
                "this finding, whose place, category, severity or surrounding code differs from "
                "what that comment named. Read it again, and dismiss it as this report says."
            )
            yield Flag(kind="stale-dismissal", file=finding.file, line=finding.line, detail=detail)

    def _covering(self, claim: Claim, rules: Sequence[IgnoreRule]) -> IgnoreRule | None:
        finding = claim.finding
        for rule in rules:
            if rule.id == finding.id and claim.site.trail.occurrences == 1:
                return rule
        # Moving code under a path is no way to overrule what was found in it elsewhere.
        by_path = [self._path_rule(file, finding, rules) for file in finding.files]
        return by_path[0] if all(by_path) else None

    def _path_rule(
        self, file: str, finding: Finding, rules: Sequence[IgnoreRule]
    ) -> IgnoreRule | None:
        matching = (rule for rule in rules if rule.path and self._matcher(rule.path)(file))
        return next((rule for rule in matching if _fits(rule, finding)), None)

    def _dismissed_as(self, claim: Claim) -> Iterator[tuple[DismissingComment, Mention]]:
        """Each comment that names the claim, with the last report of it before that comment."""
        has_twins = claim.site.trail.occurrences > 1
        mentions = claim.mentions or (self.mention(claim, is_ambiguous=has_twins),)
        for comment in self._comments:
            if mention := mention_named(mentions, comment):
                yield comment, mention


def expired(ignore: Sequence[IgnoreRule], today: date) -> list[IgnoreRule]:
    return [rule for rule in ignore if rule.expires and rule.expires < today]


def mention_named(
    mentions: Sequence[Mention], comment: DismissingComment | Recheck
) -> Mention | None:
    """The last report of a finding before a comment, if the comment names that finding."""
    before = [
        mention
        for mention in mentions
        if mention.id == comment.finding_id
        and comment.line in (None, mention.line)
        and mention.last_comment is not None
        and mention.last_comment < comment.number
    ]
    # Where several places blocked under the id, it does not say which was meant.
    return before[-1] if before and before[-1].line == comment.line else None


def _fits(rule: IgnoreRule, finding: Finding) -> bool:
    return rule.category is None or rule.category.casefold() == finding.category.casefold()
