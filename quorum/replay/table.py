"""A replay as one table: a row for each change, with the reasons for its verdict below it."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from quorum.batch.estimate import expectation
from quorum.batch.table import aligned, dollars, duration
from quorum.replay.report import Estimate, Report, Row, Verdict
from quorum.reports import findings
from quorum.reports.escape import cut, line
from quorum.reports.verdict import count, gaps, usage
from quorum.review.result import Usage

_VERDICTS: dict[Verdict, tuple[str, str]] = {
    "blocked": ("Blocked", "bold red"),
    "would-block": ("Would block", "bold red"),
    "incomplete": ("Incomplete", "bold magenta"),
    "passed": ("Passed", "green"),
    "empty": ("Empty", "dim"),
    "not-run": ("Not run", "magenta"),
}
_REASON_STYLES = {"Blocking": "red", "Would block": "red", "Warning": "yellow"}
_MOST_FINDINGS = 8
_MOST_GAPS = 3
_SUMMARY_BYTES = 300
_SUBJECT_BYTES = 200
_NARROWEST_WITH_DATES = 100
_NARROWEST = 40
# A wrapped line starts with it too, so no text from a change can start a line of a CI log.
_GUTTER = "  | "


class _Line(NamedTuple):
    """A line of the table, before it is fitted to a terminal."""

    text: str
    word: str = ""
    """The word in it that is coloured."""
    style: str = ""
    gutter: str | None = None
    """Starts the line and all that it wraps to. A line with none is cut at the edge."""


def for_a_pipe(report: Report) -> str:
    """Nothing is wrapped, so that a search finds a whole reason."""
    lines = _lines(report, with_dates=True)
    return "".join(f"{each.gutter or ''}{each.text}\n" for each in lines)


def for_a_terminal(report: Report) -> str:
    from rich.console import Console
    from rich.text import Text

    console = Console()
    width = max(console.width, _NARROWEST)
    with console.capture() as captured:
        for each in _lines(report, with_dates=width >= _NARROWEST_WITH_DATES):
            text, start = Text(each.text), each.text.find(each.word)
            text.stylize(each.style, start, start + len(each.word))
            gutter = each.gutter or ""
            indent = "  " if gutter else ""
            if each.gutter is None:
                text.truncate(width, overflow="ellipsis")
            for number, piece in enumerate(text.wrap(console, width - len(gutter + indent))):
                piece.rstrip()
                margin = gutter + indent if number else gutter
                console.print(Text.assemble((margin, "dim"), piece), soft_wrap=True)
    return captured.get()


def estimate(expected: Estimate) -> str:
    pending = f"{count(len(expected.changes), 'change')} of `{expected.branch}` to review"
    kept = f", and {expected.kept:,} kept from an earlier run" if expected.kept else ""
    troubled = (each for each in expected.changes if each.problem)
    said = [
        f"{pending}{kept}.",
        expected.shortfall,
        *(f"{each.commit[:10]} would be incomplete. {each.problem}" for each in troubled),
        expectation(expected.expected),
    ]
    return "".join(f"{line(sentence)}\n" for sentence in said if sentence)


def _lines(report: Report, *, with_dates: bool) -> Iterator[_Line]:
    tried = [row for row in report.changes if row.verdict != "not-run"]
    is_priced = report.cost.cost_usd is not None
    in_all = _amount(report.cost, is_priced), duration(sum(row.seconds or 0 for row in tried))
    rows = [
        ("Commit", "Merged", "Verdict", "Cost" if is_priced else "Tokens", "Time", "Subject"),
        *(_cells(row, is_priced) for row in tried),
        ("In all", "", "", *in_all, ""),
    ]
    shown = [cells if with_dates else (cells[0], *cells[2:]) for cells in rows]
    heading, *body, footing = aligned(shown, gap=2, right=(3, 4) if with_dates else (2, 3))
    yield _Line(heading, heading, "bold")
    for row, text in zip(tried, body, strict=True):
        yield _Line(text, *_VERDICTS[row.verdict])
        yield from _reasons(row)
    yield _Line(footing, footing, "bold")
    yield _Line("")
    yield from (_Line(note, gutter="") for note in _notes(report))


def _cells(row: Row, is_priced: bool) -> tuple[str, ...]:
    return (
        row.commit[:10],
        row.date[:10],
        _VERDICTS[row.verdict][0],
        _amount(row.cost, is_priced),
        "-" if row.seconds is None else duration(row.seconds),
        cut(line(row.subject), _SUBJECT_BYTES),
    )


def _amount(used: Usage, is_priced: bool) -> str:
    if not used.requests:
        return "-"
    return (dollars(used) or "?") if is_priced else f"{used.input_tokens + used.output_tokens:,}"


def _reasons(row: Row) -> Iterator[_Line]:
    def reason(label: str, text: str) -> _Line:
        return _Line(f"{label}: {line(text)}", label, _REASON_STYLES.get(label, "magenta"), _GUTTER)

    if row.result is None:
        yield reason("Not reviewed", row.error or "")
        return
    entries = findings.entries(row.result, "blocking", "kept")
    entries.sort(key=lambda entry: entry.label == "Warning")
    for entry in entries[:_MOST_FINDINGS]:
        finding = entry.finding
        where = findings.place(finding.file, finding.line)
        rating = f"{finding.severity} severity, {finding.confidence} confidence"
        yield reason(entry.label, f"{where} ({rating}) {cut(finding.summary, _SUMMARY_BYTES)}")
    causes = gaps(row.result)
    yield from (reason("Gap", cause) for cause in causes[:_MOST_GAPS])
    if unlisted := len(entries[_MOST_FINDINGS:]) + len(causes[_MOST_GAPS:]):
        yield _Line(f"And {unlisted:,} more, which --json lists.", gutter=_GUTTER)


def _notes(report: Report) -> Iterator[str]:
    verdicts = Counter(row.verdict for row in report.changes)
    results = [row.result for row in report.changes if row.result]
    tally = [
        f"{verdicts[verdict]:,} {label.lower()}"
        for verdict, (label, _) in _VERDICTS.items()
        if verdicts[verdict]
    ]
    warned = sum(len(each.kept) > len(each.blocking) + len(each.would_block) for each in results)
    warnings = f" {warned:,} had warnings." if warned else ""
    changes = f"{count(len(report.changes), 'change')} of `{line(report.branch)}`"
    yield f"{changes}: {', '.join(tally)}.{warnings}"
    if any(result.meta.fail_on == "none" for result in results):
        yield "`failOn` is `none`, so the table shows what would block at the default, `high`."
    if report.shortfall:
        yield report.shortfall
    yield from _bill(report)
    if report.stopped:
        yield "The replay was stopped before its end, so this is not the whole picture."
    elif verdicts["incomplete"] or any(result.meta.incomplete for result in results):
        yield "Run the command again to retry what is incomplete."


def _bill(report: Report) -> Iterator[str]:
    cost, spent = report.cost, report.spent
    yield f"Cost in all: {usage(cost)}."
    if cost.input_tokens and cost.cost_usd is None:
        yield "Set the provider's `price` to see the cost in dollars."
    share = "nothing" if not spent.requests else "all of that" if spent == cost else usage(spent)
    yield f"This run took {duration(report.seconds)} and spent {share}."
