"""Adds patches to a verdict. Whatever happens here, the verdict and the history stay as given."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from quorum.errors import first_cause, name_of
from quorum.review.decision.decide import Decision
from quorum.review.finding import Finding, Patch
from quorum.review.ledger import Claim
from quorum.review.patches.errors import NoPatchError
from quorum.review.patches.fixer import Fixer
from quorum.review.setup import ReviewRun

Outcomes = dict[Finding, Patch | str]
"""Each finding's patch, or why it has none."""

_INTERRUPTED = "The run was interrupted while patches were being made."
_NO_MODEL = "No model is configured."
_OVER_LIMIT = "The review reached a limit on time, tokens or money before a patch was verified."


async def with_patches(
    decision: Decision, run: ReviewRun, announce: Callable[[Decision], None]
) -> Decision:
    wanted = [*decision.result.blocking, *decision.result.would_block]
    announce(_with_outcomes(decision, dict.fromkeys(wanted, _INTERRUPTED), run))
    outcomes: Outcomes = {}
    if not run.budget.stopped:
        with _explaining_failure(wanted, outcomes):
            await _fix_all(wanted, outcomes, run)
    unmade = dict.fromkeys(wanted, _OVER_LIMIT if run.profiles else _NO_MODEL)
    return _with_outcomes(decision, {**unmade, **outcomes}, run)


async def _fix_all(wanted: Sequence[Finding], outcomes: Outcomes, run: ReviewRun) -> None:
    async def fix(finding: Finding, fixer: Fixer, claim: Claim) -> None:
        with _explaining_failure([finding], outcomes):
            outcomes[finding] = await fixer.fix(claim)
        run.ledger.patches_done += 1
        run.report_progress()

    run.ledger.patches = len(wanted)
    async with run.budget.enforcing(), asyncio.TaskGroup() as tasks:
        run.report_progress()
        for profile in run.profiles:
            fixer = Fixer(profile, run.models, run.ledger)
            claims = {flaw.finding.identity: flaw.claim for flaw in profile.judge.flaws()}
            for each in wanted:
                if each.profile == profile.id:
                    tasks.create_task(fix(each, fixer, claims[each.identity]))


@contextmanager
def _explaining_failure(findings: Sequence[Finding], outcomes: Outcomes) -> Iterator[None]:
    try:
        yield
    except (asyncio.CancelledError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A parser's panic is not an Exception.
        crash = f"Making the patch failed ({name_of(first_cause(error))})."
        for each in findings:
            outcomes.setdefault(each, str(error) if isinstance(error, NoPatchError) else crash)


def _with_outcomes(
    decision: Decision, outcomes: Mapping[Finding, Patch | str], run: ReviewRun
) -> Decision:
    def settled(finding: Finding) -> Finding:
        outcome = outcomes.get(finding)
        field = "patch" if isinstance(outcome, Patch) else "no_patch"
        return finding.model_copy(update={field: outcome})

    result = decision.result
    meta = result.meta.model_copy(update={"usage": run.budget.usage()})
    kept = tuple(map(settled, result.kept))
    return decision._replace(result=result.model_copy(update={"kept": kept, "meta": meta}))
