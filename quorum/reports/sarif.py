"""SARIF 2.1.0, within what GitHub code scanning and GitLab accept."""

import re
from itertools import groupby, starmap
from typing import Any
from urllib.parse import quote

from quorum._version import __version__
from quorum.reports import findings, verdict
from quorum.reports.annotations import explanation
from quorum.reports.escape import cut, line, markdown, plain, to_json
from quorum.reports.patch import UNTESTED
from quorum.review.finding import Edit, Finding, Patch
from quorum.review.result import Result
from quorum.severity import gravity

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
# Both turn these scores back into the same four words.
_SCORES = {"critical": 9.5, "high": 8.0, "medium": 5.5, "low": 2.0}
# GitLab drops a result whose message is longer.
_TEXT_CHARACTERS = 2048
_INCOMPLETE = "incomplete-review"

Json = dict[str, Any]


def render(result: Result) -> str:
    """Dismissed and discarded findings are left out: code scanning would open an alert for each."""
    entries = findings.entries(result, *findings.OPEN)
    rule_ids = _rule_ids([entry.finding for entry in entries])
    described = {rule_id: entry.finding for rule_id, entry in zip(rule_ids, entries, strict=True)}
    incomplete = _rule(_INCOMPLETE, "Incomplete review", "Part of the change was not reviewed.")
    rules = [*starmap(_finding_rule, described.items()), incomplete]
    run = {
        "tool": {"driver": {"name": "Quorum", "version": __version__, "rules": rules}},
        "automationDetails": {"id": "quorum/"},
        "invocations": [_invocation(result)],
        "results": list(map(_result, rule_ids, entries)),
        "properties": {"verdict": verdict.title(result), "usage": result.meta.usage.model_dump()},
    }
    return to_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule_ids(found: list[Finding]) -> list[str]:
    """Code scanning rates an alert by its rule, so each lesser severity of a kind gets its own."""
    by_gravity = sorted(found, key=lambda finding: gravity(finding.severity))
    gravest = {_kind(finding): finding.severity for finding in by_gravity}
    return [
        _kind(each) if each.severity == gravest[_kind(each)] else f"{_kind(each)}.{each.severity}"
        for each in found
    ]


def _kind(finding: Finding) -> str:
    return re.sub(r"[^A-Za-z0-9/_-]+", "-", f"{finding.profile}/{finding.category}")[:200]


def _rule(rule_id: str, name: str, description: str) -> Json:
    return {
        "id": rule_id,
        "shortDescription": {"text": _text(name)},
        "fullDescription": {"text": description},
        "help": {"text": f"{description} Each message gives the details and what to do."},
    }


def _finding_rule(rule_id: str, finding: Finding) -> Json:
    name = cut(line(f"{finding.category} ({finding.profile} profile)"), 200)
    rule = _rule(rule_id, name, "A flaw that a model or a scanner found in the change.")
    number = findings.cwe_number(finding)
    if number is not None or finding.profile == "security":
        score = str(_SCORES[finding.severity])
        rule["properties"] = {"tags": ["security"], "security-severity": score}
    if number is not None:
        # GitHub reads the first spelling, and GitLab the second.
        rule["properties"]["tags"] += [f"external/cwe/cwe-{number:03}", f"cwe-{number}"]
        rule["helpUri"] = findings.cwe_url(number)
    return rule


def _result(rule_id: str, entry: findings.ListedFinding) -> Json:
    finding = entry.finding
    summary, *details = explanation(finding)
    # The fix goes first, since a long message loses its end.
    details.sort(key=lambda paragraph: not paragraph.startswith("Fix:"))
    return {
        "ruleId": rule_id,
        "level": "error" if entry.status == "blocking" else "warning",
        "rank": _SCORES[finding.severity] * 10,
        "message": _message("\n\n".join([summary, *details])),
        "locations": [_location(finding.file, finding.line, finding.end_line)],
        **({"codeFlows": [_code_flow(finding)]} if finding.trace else {}),
        **({"fixes": [_fix(finding.patch)]} if finding.patch else {}),
        "partialFingerprints": {"primaryLocationLineHash": entry.fingerprint},
        "properties": {
            "id": finding.id,
            "status": entry.status,
            "severity": finding.severity,
            "confidence": finding.confidence,
        },
    }


def _fix(patch: Patch) -> Json:
    changes = [
        {"artifactLocation": _artifact(file), "replacements": list(map(_replacement, edits))}
        for file, edits in groupby(patch.edits, lambda edit: edit.file)
    ]
    return {"description": {"text": UNTESTED}, "artifactChanges": changes}


def _replacement(edit: Edit) -> Json:
    """SARIF's lines hold no byte order mark, and a region of whole lines not its last ending."""
    text = edit.replacement.removeprefix("\ufeff")
    region = {"startLine": edit.line, "endLine": edit.end_line}
    if not text:
        region |= {"endLine": edit.end_line + 1, "endColumn": 1}
    return {"deletedRegion": region, "insertedContent": {"text": re.sub(r"\r?\n\Z", "", text)}}


def _code_flow(finding: Finding) -> Json:
    steps = []
    for step in finding.trace:
        location = _location(step.file, step.line)
        location["physicalLocation"]["region"]["snippet"] = {"text": step.code}
        steps.append({"location": location | {"message": _message(line(step.note or step.code))}})
    return {"threadFlows": [{"locations": steps}]}


def _invocation(result: Result) -> Json:
    # Code scanning refuses the whole of an unsuccessful run.
    failures = set() if result.meta.accepted else set(result.gating_gaps)
    notifications: list[Json] = [
        {
            "level": "error" if gap in failures else "warning",
            "message": _message(line(verdict.describe_gap(gap))),
            "associatedRule": {"id": _INCOMPLETE},
            "locations": [_location(gap.file)] if gap.file else [],
        }
        for gap in result.meta.incomplete
    ]
    notifications += [
        {"level": "note", "message": _message(line(caveat))} for caveat in verdict.caveats(result)
    ]
    notifications += [
        {
            "level": "note",
            "message": _message(line(f"Flag ({flag.kind}): {flag.detail}")),
            "locations": [_location(flag.file, flag.line or 1)],
        }
        for flag in result.meta.flags
    ]
    return {
        "executionSuccessful": not failures,
        "exitCode": result.exit_code,
        "toolExecutionNotifications": notifications,
    }


def _location(file: str, start: int = 1, end: int = 1) -> Json:
    return {
        "physicalLocation": {
            "artifactLocation": _artifact(file),
            "region": {"startLine": start, "endLine": max(start, end)},
        }
    }


def _artifact(file: str) -> Json:
    return {"uri": quote(file, errors="backslashreplace")}


def _message(text: str) -> Json:
    paragraphs = "\n\n".join(markdown(each) for each in text.split("\n") if each)
    return {"text": _text(text), "markdown": _without_placeholders(paragraphs)}


def _text(text: str) -> str:
    """Even SARIF's plain text has links: `[text](target)`."""
    escaped = _without_placeholders(re.sub(r"[\\\[\]]", r"\\\g<0>", plain(text)))
    if len(escaped) <= _TEXT_CHARACTERS:
        return escaped
    # Without half of an escape at its end.
    return escaped[: _TEXT_CHARACTERS - 1].rstrip("\\{}") + "…"


def _without_placeholders(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
