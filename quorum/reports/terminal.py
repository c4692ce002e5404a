"""The report for a person at a terminal. Text reaches rich only as `Text`, never as markup."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from quorum.reports import findings, text, verdict
from quorum.reports.escape import line
from quorum.reports.patch import UNTESTED
from quorum.review.finding import Finding, Patch
from quorum.review.result import Result

_STATUS_COLOURS = {"blocking": "red", "kept": "yellow", "unreviewed": "magenta"}
_OUTCOME_COLOURS = {"Blocked": "red", "Incomplete": "red", "Passed": "green"}
_STANCE_STYLES = {True: "bold", False: "dim", None: "magenta"}
_SIGN_STYLES = {"+": "green", "-": "red", " ": ""}
_FIT_ON_A_SCREEN = 3


def view(result: Result) -> RenderableType:
    """Every line that wraps does so inside a border, so none can start with a CI command."""
    groups = findings.by_place(findings.entries(result, *findings.OPEN))
    panels = [*map(_group, groups), *(_list(*each) for each in text.lists(result).items())]
    if result.blocking and len(groups) > _FIT_ON_A_SCREEN:
        panels.append(_recap(result))
    return Group(*panels, _verdict(result))


def _group(group: list[findings.ListedFinding]) -> Panel:
    first = group[0].finding
    where = Text.assemble((findings.place(first.file, first.line), "bold"), findings.removal(first))
    parts: list[RenderableType] = [where, _code(first)]
    for entry in group:
        parts += _flaw(entry)
    return Panel(
        Group(*parts),
        subtitle=Text(f"id {group[0].handle}"),
        subtitle_align="right",
        border_style=_STATUS_COLOURS[group[0].status],
    )


def _code(finding: Finding) -> Table:
    # The ANSI theme takes its colours from the terminal, so it suits a light one too.
    syntax = Syntax("", Syntax.guess_lexer(finding.file), theme="ansi_dark")
    table = _columns("red" if finding.removed else "dim")
    for gutter, code in findings.evidence_lines(finding):
        highlighted = Text(code, "red") if finding.removed else syntax.highlight(code)
        highlighted.rstrip()
        table.add_row(f"{gutter} │", highlighted)
    return table


def _flaw(entry: findings.ListedFinding) -> Iterator[RenderableType]:
    finding = entry.finding
    yield Text()
    yield Text.assemble(
        (entry.label, f"bold {_STATUS_COLOURS[entry.status]}"),
        f"  {entry.kind}",
        (f"  {line(findings.origin(finding))}", "dim"),
    )
    yield _prose(finding.summary)
    yield Text()
    votes = _columns("", "dim", gap=2)
    for vote in finding.votes:
        stance = Text(findings.stance(vote), _STANCE_STYLES[vote.keep])
        votes.add_row(stance, Text(line(vote.lens)), _prose(findings.vote_reason(vote)))
    table = _columns("bold", gap=2)
    if finding.trace:
        table.add_row("Trace", Group(*_trace(finding)))
    table.add_row("Panel", Group(Text(findings.tally(finding)), votes))
    if finding.fix:
        table.add_row(Text("Fix", "green"), _prose(finding.fix))
    if finding.patch:
        table.add_row(Text("Patch", "green"), Group(Text(UNTESTED), _diff(finding.patch)))
    if finding.no_patch:
        table.add_row("Patch", _prose(f"None. {finding.no_patch}"))
    if finding.folded:
        table.add_row("Also", Group(*map(_prose, findings.folded_claims(finding))))
    yield table


def _diff(patch: Patch) -> Table:
    """A line that wraps does so beside its sign."""
    table = _columns("", gap=0)
    for row in findings.patch_lines(patch):
        style = "dim" if row.startswith(("--- ", "+++ ")) else _SIGN_STYLES.get(row[:1], "dim")
        table.add_row(Text(row[:1], style), Text(row[1:].expandtabs(4), style))
    return table


def _trace(finding: Finding) -> Iterator[Text]:
    for where, note, code in findings.trace_rows(finding):
        yield Text.assemble((where, "bold"), "  ", _prose(note))
        yield Text(f"  {code}", "dim")


def _list(heading: str, items: list[str]) -> Panel:
    table = _columns("dim")
    for item in items:
        table.add_row("-", _prose(item))
    return Panel(table, title=Text(heading, "not dim bold"), title_align="left", border_style="dim")


def _recap(result: Result) -> Panel:
    """What blocks was printed first, and has scrolled away."""
    blocking = (entry.finding for entry in findings.entries(result, "blocking"))
    rows = Text("\n", no_wrap=True, overflow="ellipsis").join(
        Text.assemble((findings.place(each.file, each.line), "bold"), "  ", _prose(each.summary))
        for each in blocking
    )
    return Panel(rows, title="What blocks", title_align="left", border_style="red")


def _verdict(result: Result) -> Panel:
    colour = _OUTCOME_COLOURS.get(verdict.outcome(result), "yellow")
    facts = _columns("dim", gap=2)
    for label, fact in verdict.facts(result).items():
        facts.add_row(label, Text(line(fact)))
    title = Text(verdict.title(result), f"bold {colour}")
    return Panel(
        Group(title, *map(_prose, text.advice(result)), Text(), facts), border_style=colour
    )


def _prose(words: str) -> Text:
    prose = Text(line(words))
    prose.highlight_regex(r"`[^`]+`", "cyan")
    return prose


def _columns(*label_styles: str, gap: int = 1) -> Table:
    """A column of labels for each style, then one that wraps."""
    table = Table.grid(padding=(0, gap), expand=True)
    for style in label_styles:
        table.add_column(style=style, no_wrap=True)
    table.add_column(overflow="fold", ratio=1)
    return table
