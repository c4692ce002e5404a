"""GitLab's SAST report."""

from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from quorum._version import __version__
from quorum.reports import findings, verdict
from quorum.reports.annotations import explanation
from quorum.reports.escape import cut, line, markdown, to_json
from quorum.reports.gitlab_markdown import for_gitlab
from quorum.review.finding import Finding
from quorum.review.result import Result

_SCHEMA_VERSION = "15.0.6"
_TOOL = {"id": "quorum", "name": "Quorum", "version": __version__, "vendor": {"name": "Quorum"}}
_NAME_BYTES = 255
# Escaping makes a character five at most, and the schema allows 7,000.
_SOLUTION_BYTES = 1000

Json = dict[str, Any]


def render(result: Result) -> str:
    """An incomplete review is a failed scan. A result holds no times, so both are the present."""
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}"
    warnings = [*verdict.caveats(result), *verdict.gaps(result)]
    scan = {
        "analyzer": _TOOL,
        "scanner": _TOOL,
        "type": "sast",
        "start_time": now,
        "end_time": now,
        "status": "failure" if result.gating_gaps and not result.meta.accepted else "success",
        "messages": [{"level": "warn", "value": line(each)} for each in warnings],
    }
    found = [_vulnerability(entry) for entry in findings.entries(result, *findings.OPEN)]
    return to_json({"version": _SCHEMA_VERSION, "scan": scan, "vulnerabilities": found})


def _vulnerability(entry: findings.ListedFinding) -> Json:
    finding = entry.finding
    explained = explanation(finding.model_copy(update={"fix": ""}))
    paragraphs = [*"\n".join(explained).split("\n"), f"{entry.label}. Id: {finding.id}"]
    return {
        "id": str(UUID(entry.fingerprint)),
        "name": cut(line(f"{finding.category} ({finding.profile} profile)"), _NAME_BYTES),
        "description": "\n\n".join(map(_text, paragraphs)),
        "severity": finding.severity.capitalize(),
        "solution": _text(cut(line(finding.fix), _SOLUTION_BYTES)),
        "identifiers": _identifiers(finding),
        "location": {
            "file": finding.file,
            "start_line": finding.line,
            "end_line": max(finding.line, finding.end_line),
        },
    }


def _identifiers(finding: Finding) -> list[Json]:
    """GitLab takes findings for one when they share a place and the first of these."""
    kind = cut(line(f"{finding.profile}/{finding.category}"), 200)
    identifiers = [{"type": "quorum_category", "name": f"Quorum {kind}", "value": kind}]
    number = findings.cwe_number(finding)
    if number is not None:
        url = findings.cwe_url(number)
        identifiers.append(
            {"type": "cwe", "name": f"CWE-{number}", "value": str(number), "url": url}
        )
    return identifiers


def _text(text: str) -> str:
    return for_gitlab(markdown(text))
