"""Turns one deliberation into its answer, its replay and its receipt."""

import logging
import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from quorum.config.model import Mode
from quorum.providers.interface import Usage
from quorum.providers.model import Model
from quorum.serve import responses
from quorum.serve.calls import CallResponse, Ending
from quorum.serve.deliberation import Attempt, Conclusion, Deliberation
from quorum.serve.errors import ApiError
from quorum.serve.keys import Key
from quorum.serve.money import Bill, bill_for, ceiling_for, price_of
from quorum.serve.requests import ChatRequest

log = logging.getLogger(__name__)


async def complete(
    key: Key, chat: ChatRequest, mode: Mode, models: Mapping[str, Model], call_id: str
) -> Ending:
    created, started = int(time.time()), time.monotonic()
    ceiling = ceiling_for(key, mode, chat.limit)
    deliberation = Deliberation(mode, chat.tier, models, key.org)
    result: Conclusion | ApiError
    try:
        result = await deliberation.run(chat.question(), ceiling - price_of(mode))
        bill = bill_for(key, mode, deliberation.cost, ceiling)
    except ApiError as error:
        result, bill = error, Bill()
    for attempt in deliberation.attempts:
        if attempt.error:
            log.warning("%s: %s failed (%s).", call_id, attempt.engine, attempt.failure)

    receipt = responses.Receipt(
        request_id=call_id,
        created=created,
        status="completed" if isinstance(result, Conclusion) else "failed",
        key_id=key.id,
        test=key.test,
        mode=chat.model,
        tier=chat.tier,
        seats=len(deliberation.seats),
        ceiling_usd=ceiling,
        usage=_token_usage(sum((attempt.usage for attempt in deliberation.attempts), Usage())),
        calls=[_model_call(attempt) for attempt in deliberation.attempts],
        latency_ms=round((time.monotonic() - started) * 1000),
        **asdict(bill),
        **(_panel(result) if isinstance(result, Conclusion) else _failed_panel(deliberation)),
    )
    row = {
        "org": key.org,
        "key_id": key.id,
        "mode": chat.model,
        "billed_usd": bill.billed_usd,
        "provider_cost_usd": deliberation.cost.total,
        "body": receipt.model_dump_json(),
    }
    if isinstance(result, ApiError):
        failure = CallResponse(result.status, result.body)
        return Ending(failure, failure, replayable=False, receipt=row)

    completion = _completion(result, receipt)
    first = CallResponse(200, completion.model_dump_json())
    completion.quorum.replayed = True
    replay = CallResponse(
        200, completion.model_dump_json(exclude={"quorum": responses.NOT_REPLAYED})
    )
    return Ending(first, replay, replayable=not bill.capped, receipt=row)


def _panel(conclusion: Conclusion) -> dict[str, Any]:
    answers = conclusion.answers
    return {
        "rounds": conclusion.round,
        "seats_answered": len(answers),
        "engines": [answer.attempt.engine for answer in answers],
        "substitutions": [answer.substitution for answer in answers if answer.substitution],
        "converged": conclusion.converged,
        "remaining_friction": "factual_conflict" if conclusion.conflict else None,
    }


def _failed_panel(deliberation: Deliberation) -> dict[str, Any]:
    engines = [each.engine for each in deliberation.attempts if each.seat and not each.error]
    return {"rounds": 0, "seats_answered": len(engines), "engines": engines, "substitutions": []}


def _completion(conclusion: Conclusion, receipt: responses.Receipt) -> responses.Completion:
    choice = responses.Choice(
        message=responses.AssistantMessage(content=conclusion.text),
        finish_reason="length" if conclusion.truncated else "stop",
    )
    block = {**dict(receipt), "contested_passage": conclusion.passage, "replayed": False}
    return responses.Completion(
        id=receipt.request_id,
        created=receipt.created,
        model=receipt.mode,
        choices=[choice],
        usage=receipt.usage,
        quorum=responses.QuorumBlock.model_validate(block),
    )


def _token_usage(usage: Usage) -> responses.TokenUsage:
    return responses.TokenUsage(
        prompt_tokens=usage.input_tokens,
        completion_tokens=usage.output_tokens,
        total_tokens=usage.input_tokens + usage.output_tokens,
        completion_tokens_details=responses.TokenDetails(reasoning_tokens=usage.thinking_tokens),
    )


def _model_call(attempt: Attempt) -> responses.ModelCall:
    return responses.ModelCall(
        round=attempt.round,
        seat=attempt.seat,
        engine=attempt.engine,
        error=attempt.failure,
        score=attempt.score,
        prompt_tokens=attempt.usage.input_tokens,
        completion_tokens=attempt.usage.output_tokens,
        cost_usd=attempt.cost_usd,
        latency_ms=attempt.latency_ms,
    )
