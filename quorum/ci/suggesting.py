"""Keeps one suggestion on a pull request for each patch that fits, and none that is stale."""

from collections.abc import Callable, Sequence

from quorum.ci.forges.interface import Forge, ForgeError
from quorum.ci.forges.line_comments import LineComments, Lines
from quorum.ci.suggestion import Suggestion, as_suggestion
from quorum.reports import escape
from quorum.reports.patch import UNTESTED
from quorum.review.result import Result

# Each new comment sends emails, and forges limit how many a user writes in a minute.
_MOST_NEW = 20
_SUMMARY_BYTES = 500
# The marker tells a note of the gate's own from a comment that may hold a command.
_WITHDRAWN = (
    "<!-- quorum-withdrawn -->\n\n"
    "Quorum no longer suggests a patch here. It was applied, or the code or the finding has "
    "changed. The latest report has any current patch."
)


def suggest_patches(result: Result, forge: Forge, say: Callable[[str], None]) -> None:
    """Asks nothing unless there is a suggestion to make, or may be one to withdraw."""
    patched = [(finding, finding.patch) for finding in result.kept if finding.patch]
    suggestions = list(filter(None, (as_suggestion(*each) for each in patched)))
    try:
        comments = forge.line_comments(has_suggestions=bool(suggestions))
        shown = _update(comments, suggestions) if comments else None
    except ForgeError as error:
        advice = f" That needs {forge.needed_to_suggest}." if error.forbidden else ""
        say(f"warning: cannot update the suggestions ({error}).{advice}")
        return
    if patched and shown is not None:
        say(f"Patches offered as suggestions: {shown} of {len(patched)}.")


def _update(comments: LineComments, suggestions: Sequence[Suggestion]) -> int:
    """Returns how many of `suggestions` are shown."""
    shown = 0
    wanted: dict[tuple[str, Lines], str] = {}
    for suggestion in suggestions:
        if draft := comments.draft(suggestion):
            # Two findings can have the same patch.
            body = _body(suggestion, draft.block, comments)
            wanted.setdefault((suggestion.digest, draft.lines), body)
            shown += 1

    for comment in comments.own():
        digest = comment.body.removeprefix(comments.marker).partition(" ")[0]
        # Of two that overlapping runs posted, the second finds nothing left and is withdrawn.
        kept_body = wanted.pop((digest, comment.lines), None) if comment.lines else None
        if kept_body is None:
            comments.withdraw(comment, _WITHDRAWN)
        elif kept_body != comment.body:
            comments.edit(comment, kept_body)

    new = list(wanted.items())
    refusal = None
    for (_, lines), body in new[:_MOST_NEW]:
        try:
            comments.add(lines, body)
        except ForgeError as error:
            # GitLab can also answer 500 to a position that it cannot place.
            if error.status not in (400, 422, 500):
                raise
            refusal = error  # Of this one comment, so the others are still tried.
    if refusal:
        raise refusal
    return shown - len(new[_MOST_NEW:])


def _body(suggestion: Suggestion, block: str, comments: LineComments) -> str:
    finding = suggestion.finding
    summary = escape.markdown(escape.cut(finding.summary, _SUMMARY_BYTES))
    checked = f"The patch was checked on commit `{comments.head[:12]}`, and on no later one."
    paragraphs = (
        f"{comments.marker}{suggestion.digest} -->",
        comments.inert(f"**Patch for finding `{finding.id}`:** {summary}"),
        block,
        f"{UNTESTED} {checked}",
    )
    return "\n\n".join(paragraphs)
