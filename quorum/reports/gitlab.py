"""GitLab's Code Quality report."""

from quorum.reports import findings, verdict
from quorum.reports.escape import cut, line, to_json
from quorum.review.result import Gap, Result

_SEVERITIES = {"critical": "critical", "high": "major", "medium": "minor", "low": "info"}


def render(result: Result) -> str:
    """The format cannot say that a run was incomplete, so each gating gap is an entry too."""
    issues = [_finding(entry) for entry in findings.entries(result, *findings.OPEN)]
    issues += [_gap(gap, result) for gap in dict.fromkeys(result.gating_gaps)]
    return to_json(issues)


def _finding(entry: findings.ListedFinding) -> dict[str, object]:
    finding = entry.finding
    fix = f" Fix: {cut(finding.fix, 1000)}" if finding.fix else ""
    closing = f"({findings.tally(finding)}; id {finding.id})"
    return {
        "description": line(f"{entry.label}: {cut(finding.summary, 1000)}{fix} {closing}"),
        "check_name": cut(line(f"{finding.profile}/{finding.category}"), 200),
        "fingerprint": entry.fingerprint,
        "severity": "blocker" if entry.status == "blocking" else _SEVERITIES[finding.severity],
        "location": {"path": finding.file, "lines": {"begin": finding.line}},
    }


def _gap(gap: Gap, result: Result) -> dict[str, object]:
    accepted = result.meta.accepted
    by = f", accepted by {accepted.by}" if accepted else ""
    return {
        "description": line(f"Incomplete review{by}. {verdict.describe_gap(gap)}"),
        "check_name": f"incomplete-review/{gap.reason}",
        # With the head, GitLab never takes this gap for one that the base branch already had.
        "fingerprint": findings.fingerprint(result.meta.head, *gap.model_dump().values()),
        "severity": "major" if accepted else "blocker",
        "location": {"path": gap.file or ".", "lines": {"begin": 1}},
    }
