"""A review from end to end: plan, find, vote, recheck, decide and patch."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from itertools import groupby

from quorum.change.model import Change
from quorum.config.model import Config
from quorum.errors import first_cause
from quorum.providers.model import Model
from quorum.review.decision.decide import Decision, decide
from quorum.review.ledger import Claim, PartEntry
from quorum.review.options import Options
from quorum.review.setup import ProfileReview, ReviewRun
from quorum.review.worker import Worker


async def review(
    change: Change, config: Config, models: Mapping[str, Model], options: Options
) -> Decision:
    """With no models, the scanner runs alone."""
    async with aclosing(Worker()) as worker:
        # Plan. Every part, carried finding and lead is in the ledger before any model is called.
        run = await worker.run(ReviewRun, change, config, models, options, worker)
        try:
            await _review_profiles(run)
        except ExceptionGroup as group:
            raise first_cause(group) from None
        decision = decide(run.proceedings(), config, options)
        if config.fixes and (decision.result.blocking or decision.result.would_block):
            from quorum.review.patches.stage import with_patches

            return await with_patches(decision, run, options.on_decision)
        options.on_decision(decision)
        return decision


async def _review_profiles(run: ReviewRun) -> None:
    for profile in run.profiles:
        await profile.judge.renew(run.ledger.claims(profile.id))
    async with run.budget.enforcing():
        run.report_progress()
        # The limits are spent on the profiles that gate first.
        for gating in (True, False):
            async with asyncio.TaskGroup() as tasks:
                for profile in run.profiles:
                    if profile.gating == gating and profile.id not in run.ledger.refusals:
                        tasks.create_task(_review_profile(profile, run))
        run.report_progress()


async def _review_profile(profile: ProfileReview, run: ReviewRun) -> None:
    known = run.ledger.claims(profile.id)
    # The pieces of one file go together, so that all its claims meet before any is heard.
    batches = groupby(profile.parts, lambda entry: (entry.part.prose, entry.part.files[0].path))
    async with asyncio.TaskGroup() as tasks:
        for _, entries in batches:
            tasks.create_task(_review_batch(list(entries), known, profile, run))
    # What is left was claimed from one part about another, or lies where no part does.
    await profile.judge.judge(run.ledger.claims(profile.id))
    await profile.rechecker.hear(run.rechecks)


async def _review_batch(
    entries: Sequence[PartEntry], known: Sequence[Claim], profile: ProfileReview, run: ReviewRun
) -> None:
    claims = list(known)

    async def read(entry: PartEntry) -> None:
        for answered, proposals in await profile.finder.find(entry, run.ledger):
            prose = answered.part.prose
            located = await run.worker.run(profile.locator.proposed, proposals.usable, prose)
            answered.retracted = proposals.retracted
            claims.extend(run.ledger.finish_part(answered, located, proposals.problems()))

    async with asyncio.TaskGroup() as tasks:
        for entry in entries:
            tasks.create_task(read(entry))
    own = {(file.path, entry.part.prose) for entry in entries for file in entry.part.files}
    await profile.judge.judge(c for c in claims if (c.finding.file, c.site.trail.prose) in own)
