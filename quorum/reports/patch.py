"""The patches of all findings, as one diff for `git apply`."""

from quorum.reports.escape import line
from quorum.review.finding import Finding, Patch
from quorum.review.result import Result
from quorum.review.unified import conflict, joined

UNTESTED = "The panel withdraws the finding with this patch. No test was run."


def render(result: Result) -> str:
    """Empty when no patch is offered. `git apply` skips the notes above the diff."""
    taken: list[tuple[Finding, Patch]] = []
    notes = ["The panel withdraws each finding with its own patch. No test was run."]
    for finding in result.kept:
        if not (patch := finding.patch):
            continue
        if earlier := next((each for each, its in taken if conflict(patch, its)), None):
            notes.append(f"Left out: {_name(finding)}, which conflicts with {_name(earlier)}.")
        else:
            notes.append(f"Patched: {_name(finding)}.")
            taken.append((finding, patch))
    if not taken:
        return ""
    return "".join(f"# {note}\n" for note in notes) + joined([its for _, its in taken]).diff


def _name(finding: Finding) -> str:
    return f"{finding.id} at {line(finding.file)}:{finding.line}"
