"""What a report says about the review as a whole. Each format escapes these words its own way."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from quorum.providers.interface import FALLBACK_CAUSES
from quorum.reports.escape import cut
from quorum.reports.findings import place
from quorum.reports.overruling import how_to_accept
from quorum.review.result import (
    Coverage,
    ExpiredIgnore,
    Fallback,
    Gap,
    GapReason,
    LeadCounts,
    Result,
    Usage,
)

Headline = Literal["Blocked", "Would block", "Incomplete", "Incomplete, but accepted", "Passed"]

_FILES_NAMED = 3
_GAPS: dict[GapReason, str] = {
    "research-failed": "The finder failed",
    "vote-failed": "A vote failed",
    "request-too-large": "A request was too large",
    "unreadable-finding": "A finding could not be read",
    "unanchored-finding": "A finding names no changed file",
    "hidden-source": "Source is hidden",
    "limit-exceeded": "A limit was reached",
    "no-model": "No model took part",
    "history-unreadable": "Earlier findings could not be read",
}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def outcome(result: Result) -> Headline:
    if result.blocking:
        return "Blocked"
    if result.would_block:
        return "Would block"
    if not result.gating_gaps:
        return "Passed"
    return "Incomplete, but accepted" if result.meta.accepted else "Incomplete"


def title(result: Result) -> str:
    """The verdict in one short line, made only of our own words and counts."""
    blocking, gaps = len(result.blocking), len(_by_cause(result.gating_gaps))
    would_block = len(result.would_block)
    by_status = {
        "blocking": blocking,
        "non-blocking": len(result.kept) - blocking - would_block,
        "unreviewed": len(result.unreviewed),
        "dismissed": len(result.dismissed),
    }
    others = {
        "review gap": gaps,
        "advisory gap": len(_by_cause(result.meta.incomplete)) - gaps,
        "flag": len(result.meta.flags),
    }
    parts = [count(would_block, "finding")] if would_block else []
    for status, number in by_status.items():
        if number:
            parts.append(f"{number:,} {status}" if parts else count(number, f"{status} finding"))
    parts += [count(number, noun) for noun, number in others.items() if number]
    nothing = "no findings kept" if result.discarded else "no findings"
    return f"{outcome(result)}: {', '.join(parts) or nothing}"


def caveats(result: Result) -> list[str]:
    """What the title leaves unsaid: that nothing can block, or that the review is incomplete."""
    sentences = []
    if result.would_block:
        sentences.append(
            "No finding blocks, because `failOn` is `none`. At the default, `high`, "
            f"{count(len(result.would_block), 'finding')} would have blocked."
        )
    if not result.gating_gaps:
        return sentences
    sentences.append(
        "The review is incomplete, so the change may hold flaws that are not listed here."
    )
    if accepted := result.meta.accepted:
        sentences.append(f"Accepted by `{accepted.by}`: {cut(accepted.reason, 1000)}")
    elif result.meta.fail_on != "none":
        sentences.append(how_to_accept(result))
    return list(filter(None, sentences))


def gaps(result: Result) -> list[str]:
    """One sentence for each cause of a gap, those that gate first."""
    advisory = result.meta.advisory
    causes = _by_cause(sorted(result.meta.incomplete, key=lambda gap: gap.profile in advisory))
    sentences = []
    for same_cause in causes:
        suffix = " (advisory)" if same_cause[0].profile in advisory else ""
        sentences.append(describe_gap(*same_cause) + suffix)
    return sentences


def describe_gap(gap: Gap, *same_cause: Gap) -> str:
    files = [each.file for each in (gap, *same_cause) if each.file]
    where = [f"{gap.profile} profile", *(f"`{place(file)}`" for file in files[:_FILES_NAMED])]
    if others := files[_FILES_NAMED:]:
        where.append(count(len(others), "more file"))
    return f"{_GAPS[gap.reason]} ({', '.join(where)}): {cut(gap.detail, 1000)}"


def _by_cause(found: Iterable[Gap]) -> list[list[Gap]]:
    """One outage leaves a gap in every file, and a reader needs to hear of it once."""
    causes: dict[tuple[str, ...], list[Gap]] = {}
    for gap in found:
        causes.setdefault((gap.profile, gap.reason, gap.detail), []).append(gap)
    return list(causes.values())


def left_out(result: Result) -> list[Coverage]:
    """The files that no model read in full, those that were meant to be read first."""
    files = [each for each in result.meta.coverage if each.status != "reviewed"]
    return sorted(files, key=lambda each: each.status == "skipped")


def coverage(result: Result) -> str:
    files = result.meta.coverage
    if not files:
        unread = any(gap.reason != "no-model" for gap in result.meta.incomplete)
        return "the change could not be read" if unread else "no changed files"
    statuses = Counter(each.status for each in files)
    reviewed = f"{statuses.pop('reviewed', 0):,} of {count(len(files), 'changed file')} reviewed"
    return ", ".join([reviewed, *(f"{n:,} {status}" for status, n in sorted(statuses.items()))])


def usage(used: Usage) -> str:
    parts = [count(used.requests, "request")]
    if used.reused:
        parts.append(f"{count(used.reused, 'answer')} reused")
    if used.lookups:
        parts.append(count(used.lookups, "look-up"))
    cached = f" ({used.cached_tokens / used.input_tokens:.0%} cached)" if used.input_tokens else ""
    parts.append(f"{count(used.input_tokens, 'token')} in{cached}, {used.output_tokens:,} out")
    if used.cost_usd is not None:
        parts.append(f"${used.cost_usd:,.{4 if 0 < used.cost_usd < 0.1 else 2}f}")
    return ", ".join(parts)


def threshold(result: Result) -> str:
    """Why a warning does not block, or a minor finding does. Empty where there is neither."""
    meta = result.meta
    gating = {name: level for name, level in meta.min_severity.items() if name not in meta.advisory}
    has_warnings = len(result.kept) > len(result.blocking)
    is_by_paths = any(finding.min_severity for finding in result.kept)
    if not gating or meta.fail_on == "none" or not (has_warnings or is_by_paths):
        return ""
    if len(set(gating.values())) == 1:
        severities = f"{next(iter(gating.values()))} severity"
    else:
        severities = " or ".join(f"{level} severity ({name})" for name, level in gating.items())
    return "; ".join([f"{meta.fail_on} confidence and {severities}, or above", *_by_paths(result)])


def _by_paths(result: Result) -> Iterable[str]:
    files: dict[str, dict[str, None]] = {}
    for finding in result.kept:
        if finding.min_severity:
            files.setdefault(finding.min_severity, {})[f"`{place(finding.file)}`"] = None
    return (f"{level} severity in {_some(list(named))}" for level, named in files.items())


def _expired(entries: Sequence[ExpiredIgnore]) -> str:
    return _some([f"`{place(e.id or e.path or '')}` (counted until {e.expires})" for e in entries])


def _some(items: Sequence[str]) -> str:
    more = items[_FILES_NAMED:]
    return ", ".join(items[:_FILES_NAMED]) + (f" and {len(more):,} more" if more else "")


def _models(result: Result) -> Iterable[str]:
    """Those that answered. Where none did, those that were there to be asked."""
    providers = result.meta.providers
    answered = [model for info in providers.values() for model in info.answered_by]
    return dict.fromkeys(answered or (info.model or name for name, info in providers.items()))


def _fallback(used: Fallback) -> str:
    answers = f"{used.model} gave {count(used.answers, 'answer')}"
    return f"{answers} in place of {used.provider}, after {FALLBACK_CAUSES[used.cause]}"


def _leads(counts: LeadCounts) -> str:
    return (
        f"{counts.judged:,} judged, {counts.off_change:,} off the change, "
        f"{counts.in_skipped_files:,} in skipped files, {counts.unmatched:,} matched no file"
    )


def facts(result: Result) -> dict[str, str]:
    """The closing lines of a report, by label."""
    meta = result.meta
    commits = {"base": meta.base, "head": meta.head, "config from": meta.config_commit}
    by_label = {
        "Coverage": coverage(result),
        "Leads": _leads(meta.leads) if meta.leads else "",
        "Blocks at": threshold(result),
        "Expired ignore entries": _expired(meta.expired_ignores),
        "Policy": meta.policy or "",
        "Usage": usage(meta.usage),
        "Models": ", ".join(_models(result)),
        "Fallback": "; ".join(map(_fallback, meta.fallbacks)),
        "Commits": ", ".join(f"{role} {sha[:12]}" for role, sha in commits.items() if sha),
    }
    return {label: text for label, text in by_label.items() if text}
