"""A report as a table, with a column for each configuration."""

from collections import Counter
from collections.abc import Iterator

from quorum.batch.table import aligned, dollars, duration
from quorum.bench.scores import Rate, Report, Score
from quorum.reports.escape import plain
from quorum.reports.verdict import count

_RATES = {
    "finderRecall": "Flaws found by the finder",
    "scannerRecall": "Flaws found by the scanner",
    "panelRecall": "Flaws kept by the panel",
    "flawsBlocked": "Flaws that block",
    "fixesBlocked": "Fixes wrongly blocked",
    "scannerLeadsOnFixes": "Fixes with a scanner lead",
    "twinsFlipped": "Twins with another verdict",
    "twinsLetThrough": "Blocked changes whose twin passes",
    "pairsRight": "Pairs, both sides right",
    "flawedSidesBlocked": "Pairs, flawed side blocked",
    "safeSidesBlocked": "Pairs, safe side wrongly blocked",
    "introducingFinderRecall": "Introducing commits found by the finder",
    "introducingScannerRecall": "Introducing commits found by the scanner",
    "introducingBlocked": "Introducing commits blocked",
    "everydayBlocked": "Everyday commits blocked",
    "scannerLeadsOnEveryday": "Everyday commits with a scanner lead",
    "everydayFlawedBlocked": "Flawed everyday commits blocked",
}


def table(report: Report) -> str:
    columns = [_cells(score) for score in report.scores]
    labels = dict.fromkeys(label for cells in columns for label in cells)
    rows = [[label, *(cells.get(label, "-") for cells in columns)] for label in labels]
    size = f"{count(report.cases, 'case')}, {count(report.trials, 'trial')}"
    notes = [f"{size}. Ranges are 95% Wilson intervals over the cases.", *_causes(report)]
    return plain("\n".join([*aligned(rows, gap=3), "", *notes])) + "\n"


def _cells(score: Score) -> dict[str, str]:
    cells = {"": score.config} | ({"Models": ", ".join(score.models)} if score.models else {})
    cells |= {label: _rate(score.rates[key]) for key, label in _RATES.items() if key in score.rates}
    cells |= {f"Lenses agree: {pair}": _rate(each) for pair, each in score.agreement.items()}
    if not score.runs:
        return cells
    usage = score.usage
    return cells | {
        "Incomplete reviews": f"{len(score.incomplete)} of {len(score.runs)}",
        "Requests": f"{usage.requests:,}",
        "Tokens in": f"{usage.input_tokens:,} ({usage.cached_tokens:,} cached)",
        "Tokens out": f"{usage.output_tokens:,}",
        "Cost": dollars(usage) or "no price set",
        "Time per review": duration(score.seconds / len(score.runs)),
    }


def _rate(rate: Rate) -> str:
    if not rate.total:
        return "not measured"
    share = f"{rate.hits / rate.total:.0%}"
    return f"{share:>4} ({rate.low:.0%}-{rate.high:.0%})  {rate.hits}/{rate.total}"


def _causes(report: Report) -> Iterator[str]:
    for score in report.scores:
        if score.incomplete:
            cause, _ = Counter(run.gaps[0] for run in score.incomplete).most_common(1)[0]
            yield (
                f"{score.config}: {count(len(score.incomplete), 'incomplete review')} counted as "
                f"neither hit nor miss. Run the command again to retry them. One cause: {cause}"
            )
