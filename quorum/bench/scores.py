"""Turns reviews into figures. These records are also the JSON that `quorum bench` writes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from statistics import NormalDist
from typing import Literal

from quorum.batch.costs import total
from quorum.batch.job import FinishedReview
from quorum.bench.cases import LABELLED, Case, Changes, Role
from quorum.bench.trial import Task, scanner_leads
from quorum.bench.twins import Kind
from quorum.config.model import Config
from quorum.reports.verdict import gaps
from quorum.review.finding import Finding, Record
from quorum.review.result import Usage

_Z = NormalDist().inv_cdf(0.975)
_SCANNER_RATES: dict[Role, str] = {
    "flaw": "scannerRecall",
    "fix": "scannerLeadsOnFixes",
    "introducing": "introducingScannerRecall",
    "everyday": "scannerLeadsOnEveryday",
}


class Rate(Record):
    hits: int
    total: int
    low: float | None
    high: float | None
    """The 95% Wilson interval. Null when nothing was counted."""


class Scanned(Record):
    case: str
    flaw_found: bool
    fix_flagged: bool | None


# By role and then by case, whether the scanner has a lead: at the flaw, where one is labelled.
Leads = Mapping[Role, Mapping[str, bool]]


class Run(Record):
    case: str
    role: Role
    trial: int
    twin: Kind | None
    verdict: Literal["blocked", "passed", "incomplete"]
    gaps: tuple[str, ...]
    found: bool | None
    """The finder reported the flaw. Like the next two, only set for a complete labelled run."""
    kept: bool | None
    blocks: bool | None
    usage: Usage
    seconds: float

    @property
    def is_blocked(self) -> bool | None:
        """None when the review was incomplete, which is neither a block nor a pass."""
        return None if self.verdict == "incomplete" else self.verdict == "blocked"


class Score(Record):
    config: str
    models: tuple[str, ...]
    """As resolved, since a variable can override the model that a config file names."""
    rates: dict[str, Rate]
    agreement: dict[str, Rate]
    """For each pair of lenses, the findings on which both voted the same way."""
    usage: Usage
    seconds: float
    scanned: tuple[Scanned, ...]
    runs: tuple[Run, ...]

    @property
    def incomplete(self) -> list[Run]:
        return [run for run in self.runs if run.verdict == "incomplete"]


class Report(Record):
    version: Literal[1] = 1
    cases: int
    trials: int
    scores: tuple[Score, ...]


def rate(outcomes: Iterable[tuple[str, bool | None]]) -> Rate:
    """From each case's outcomes, without the unknown ones.

    The interval counts cases, since repeating a case says nothing new about other flaws.
    """
    known = [(case, outcome) for case, outcome in outcomes if outcome is not None]
    hits, cases = sum(outcome for _, outcome in known), len({case for case, _ in known})
    if not known:
        return Rate(hits=0, total=0, low=None, high=None)
    share, weight = hits / len(known), _Z**2 / cases
    centre = (share + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    low, high = round(max(centre - reach, 0), 4), round(min(centre + reach, 1), 4)
    return Rate(hits=hits, total=len(known), low=low, high=high)


def scan_cases(opened: Sequence[tuple[Case, Changes]], config: Config) -> Leads:
    scans = any(profile.is_security for profile in config.profiles)
    found: dict[Role, dict[str, bool]] = {}
    for case, changes in opened:
        for role, change in changes.by_role.items():
            if role in _SCANNER_RATES:
                leads = scanner_leads(change, config.exclude) if scans else []
                if role in LABELLED:
                    leads = [lead for lead in leads if case.is_at_flaw(*lead)]
                found.setdefault(role, {})[case.id] = bool(leads)
    return found


def score(label: str, leads: Leads, reviews: Sequence[tuple[Task, FinishedReview]]) -> Score:
    runs = [_run(task, review) for task, review in reviews]
    scanned = [
        Scanned(case=case, flaw_found=is_found, fix_flagged=leads.get("fix", {}).get(case))
        for case, is_found in leads.get("flaw", {}).items()
    ]
    providers = (each for _, done in reviews for each in done.result.meta.providers.items())
    return Score(
        config=label,
        models=tuple(dict.fromkeys(info.model or name for name, info in providers)),
        rates=_scanner_rates(leads) | _model_rates(runs),
        agreement=_agreement(reviews),
        usage=total([run.usage for run in runs]),
        seconds=round(sum(run.seconds for run in runs), 2),
        scanned=tuple(scanned),
        runs=tuple(runs),
    )


def _run(task: Task, review: FinishedReview) -> Run:
    result = review.result

    def at_flaw(findings: Iterable[Finding]) -> bool | None:
        if task.role not in LABELLED or not review.is_complete:
            return None
        return any(task.case.is_at_flaw(each.file, each.line, each.end_line) for each in findings)

    proposed = (*result.kept, *result.discarded, *result.unreviewed, *result.dismissed)
    verdict: Literal["blocked", "passed"] = "blocked" if result.blocking else "passed"
    return Run(
        case=task.case.id,
        role=task.role,
        trial=task.trial + 1,
        twin=task.twin,
        verdict=verdict if review.is_complete else "incomplete",
        gaps=tuple(gaps(result)),
        found=at_flaw(finding for finding in proposed if finding.source == "finder"),
        kept=at_flaw(result.kept),
        blocks=at_flaw(result.blocking),
        usage=result.meta.usage,
        seconds=round(review.seconds, 2),
    )


def _scanner_rates(leads: Leads) -> dict[str, Rate]:
    # Flaws without fixes still get the row of the fixes, as not measured.
    roles = {*leads, "fix"} if "flaw" in leads else set(leads)
    return {
        name: rate(leads.get(role, {}).items())
        for role, name in _SCANNER_RATES.items()
        if role in roles
    }


def _model_rates(runs: Sequence[Run]) -> dict[str, Rate]:
    """Each kind of case has rows of its own, so that choosing more sets moves no figure."""
    by_role: dict[Role, list[Run]] = defaultdict(list)
    for run in runs:
        by_role[run.role].append(run)
    rates: dict[str, Rate] = {}
    if flaws := by_role["flaw"]:
        twins = _side_by_side(flaws, by_role["twin"])
        rates |= {
            "finderRecall": rate((run.case, run.found) for run in flaws),
            "panelRecall": rate((run.case, run.kept) for run in flaws),
            "flawsBlocked": rate((run.case, run.blocks) for run in flaws),
            "fixesBlocked": _blocked(by_role["fix"]),
            "twinsFlipped": rate((case, flaw != twin) for case, flaw, twin in twins),
            "twinsLetThrough": rate((case, not twin) for case, flaw, twin in twins if flaw),
        }
    if by_role["pair-flawed"]:
        pairs = _side_by_side(by_role["pair-flawed"], by_role["pair-safe"])
        rates |= {
            "pairsRight": rate((case, flawed and not safe) for case, flawed, safe in pairs),
            "flawedSidesBlocked": _blocked(by_role["pair-flawed"]),
            "safeSidesBlocked": _blocked(by_role["pair-safe"]),
        }
    if introducing := by_role["introducing"]:
        rates |= {
            "introducingFinderRecall": rate((run.case, run.found) for run in introducing),
            "introducingBlocked": rate((run.case, run.blocks) for run in introducing),
        }
    if everyday := by_role["everyday"]:
        rates["everydayBlocked"] = _blocked(everyday)
    if flawed_everyday := by_role["everyday-flawed"]:
        rates["everydayFlawedBlocked"] = _blocked(flawed_everyday)
    return rates


def _blocked(runs: Iterable[Run]) -> Rate:
    return rate((run.case, run.is_blocked) for run in runs)


def _side_by_side(ones: Iterable[Run], others: Iterable[Run]) -> list[tuple[str, bool, bool]]:
    """The case, and whether each was blocked, where a trial completed both of its reviews."""
    partners = {(run.case, run.trial): run.is_blocked for run in others}
    compared = []
    for run in ones:
        one, other = run.is_blocked, partners[run.case, run.trial]
        if one is not None and other is not None:
            compared.append((run.case, one, other))
    return compared


def _agreement(reviews: Sequence[tuple[Task, FinishedReview]]) -> dict[str, Rate]:
    outcomes = defaultdict(list)
    for task, review in reviews:
        judged = (*review.result.kept, *review.result.discarded) if review.is_complete else ()
        for finding in judged:
            cast = (vote for vote in finding.votes if vote.keep is not None)
            for one, other in combinations(cast, 2):
                outcomes[f"{one.lens}, {other.lens}"].append((task.case.id, one.keep == other.keep))
    return {pair: rate(each) for pair, each in outcomes.items()}
