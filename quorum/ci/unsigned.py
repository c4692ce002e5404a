"""Reviews with a history that anyone could have written, because the job has no signing key."""

from dataclasses import replace

from quorum.change.model import Change
from quorum.config.model import Config
from quorum.library.reviewer import decide_change
from quorum.providers.memory import MemoryStore
from quorum.review.decision.decide import Decision
from quorum.review.options import Options
from quorum.review.result import Usage


async def decide_with_unsigned_history(
    change: Change, config: Config, options: Options
) -> Decision:
    """The history can make the change fail, and cannot make it pass.

    A forged one could hold votes that clear a flaw, so a pass must also hold without it. The second
    review reuses the answers of the first, and pays only for the votes that the history spared.
    """
    history = options.history
    if history is None or not (history.findings or history.legacy):
        return await decide_change(change, config, options)

    def unless_it_passes(decision: Decision) -> None:
        if not _passes(decision):
            options.on_decision(decision)

    shared = replace(options, store=MemoryStore())
    first = await decide_change(change, config, replace(shared, on_decision=unless_it_passes))
    if not _passes(first):
        return first
    blank = history.model_copy(update={"findings": (), "legacy": ()})
    second = await decide_change(change, config, replace(shared, history=blank))
    decision = first if _passes(second) else second
    usage = _total(first.result.meta.usage, second.result.meta.usage)
    meta = decision.result.meta.model_copy(update={"usage": usage})
    return decision._replace(result=decision.result.model_copy(update={"meta": meta}))


def _passes(decision: Decision) -> bool:
    return not decision.result.exit_code and not decision.result.would_block


def _total(first: Usage, second: Usage) -> Usage:
    """What the second review reused or looked up again, the first has already counted."""
    paid = ("requests", "input_tokens", "cached_tokens", "output_tokens", "cost_usd")
    more = ((name, getattr(second, name)) for name in paid)
    return first.model_copy(update={n: (getattr(first, n) or 0) + m for n, m in more if m})
