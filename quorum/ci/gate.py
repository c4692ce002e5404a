"""The gate: runs a review, and whatever happens to it, reports how it ended."""

import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from quorum.ci.cache_signing import finder_has_credentials
from quorum.ci.forges.interface import RetryLimits
from quorum.ci.interrupts import Interrupts
from quorum.ci.outcome import GateOutcome
from quorum.ci.run import GateRun
from quorum.ci.runners.events import NothingToReviewError
from quorum.ci.runners.interface import Log
from quorum.ci.settings import GateOptions
from quorum.ci.suggesting import suggest_patches
from quorum.config.model import Config
from quorum.errors import INTERRUPTED, as_quorum_error, name_of

T = TypeVar("T")

_WITHOUT_SECRETS = {
    "fork": (
        "GitHub gives a fork's `pull_request` run no secrets, so this one has no model key. To "
        "review forks, trigger the workflow on `pull_request_target` instead: quorum never checks "
        "out or runs the change. A public repository must allow that trigger under Settings, "
        "Actions, Policies."
    ),
    "dependabot": (
        "GitHub gives a run that Dependabot starts none of the Actions secrets. Add the model key "
        "again, with the same name, under Settings, Secrets and variables, Dependabot."
    ),
}
_ADVISORY = "The job passes all the same, because `failOn` is `none`."
_RETRY_LIMITS = RetryLimits()


def run_gate(
    options: GateOptions,
    env: Mapping[str, str],
    cwd: Path,
    log: Log,
    retry_limits: RetryLimits = _RETRY_LIMITS,
) -> GateOutcome:
    """Every error and interrupt of the review ends in a `GateOutcome`, and in a check."""
    run = GateRun(options, env, cwd, log, retry_limits)
    with Interrupts(on_signal=run.shorten_retries) as interrupts:
        try:
            outcome = _review(run, interrupts, env, log)
            outcome = _advised(replace(outcome, advisory=run.is_advisory), run, log)
            _publish(outcome, run, log)
        finally:
            _try(run.cleanup.close, "remove the temporary files", log)
    return outcome


def read_config(options: GateOptions, env: Mapping[str, str], cwd: Path, log: Log) -> Config:
    """The config that `run_gate` would use. It posts nothing, and raises what goes wrong."""
    run = GateRun(options, env, cwd, log, _RETRY_LIMITS)
    with run.cleanup:
        return run.read_config()


def _review(run: GateRun, interrupts: Interrupts, env: Mapping[str, str], log: Log) -> GateOutcome:
    try:
        with interrupts.allowed():
            result = run.review(interrupts)
    except KeyboardInterrupt:
        if run.unpatched is None:
            message = "Interrupted before the review was done."
            return GateOutcome(review_code=INTERRUPTED, message=message)
        result = run.unpatched
    except NothingToReviewError as error:
        return GateOutcome(review_code=0, message=str(error))
    except BaseException as error:  # A Python config can call sys.exit(0), and a parser can panic.
        if env.get("QUORUM_DEBUG"):
            log.say(traceback.format_exc())
        failure = as_quorum_error(error)
        return GateOutcome(review_code=failure.exit_code, message=str(failure))
    assert run.storage
    return GateOutcome(review_code=result.exit_code, result=result, history=run.storage.history)


def _advised(outcome: GateOutcome, run: GateRun, log: Log) -> GateOutcome:
    """Adds the next step, where the cause lies in how the workflow runs."""
    advice = run.runner.advice(outcome.message)
    # The config's own error covers a preset that needs a key. A gateway only answers HTTP 401.
    lacks_key = run.config and not finder_has_credentials(run.config)
    if run.job and run.job.without_secrets and lacks_key and outcome.review_code == 3:
        advice.append(_WITHOUT_SECRETS[run.job.without_secrets])
    way = run.overruling
    if way.by == "comment" and outcome.result is None and outcome.exit_code in (3, 4):
        comment = f"/quorum accept {way.head} <reason>"
        advice.append(f"To merge unreviewed, {way.who} comments `{comment}`. Then {way.rerun}.")
    if outcome.advisory and outcome.review_code:
        advice.append(_ADVISORY)
    if outcome.message:
        log.say(f"Error: {outcome.message}" if outcome.review_code else outcome.message)
    for each in advice:
        log.say(each)
    return replace(outcome, notes=(*advice, *run.notes))


def _publish(outcome: GateOutcome, run: GateRun, log: Log) -> None:
    def seal(limit_bytes: int) -> str | None:
        return run.storage.sealed(limit_bytes, passed=outcome.passed) if run.storage else None

    _try(lambda: run.save_history(passed=outcome.passed), "save the findings", log)
    run.forge.renew_retries()
    posted = _try(lambda: run.forge.publish(outcome, seal), "post the verdict", log)
    for what, step in run.runner.hand_back(outcome, posted or 0, log):
        _try(step, what, log)
    if (result := outcome.result) and run.config and run.config.fixes:
        _try(lambda: suggest_patches(result, run.forge, log.say), "update the suggestions", log)


def _try(step: Callable[[], T], what: str, log: Log) -> T | None:
    """Nothing that fails after the verdict may change it, or keep the next step from running."""
    try:
        return step()
    except Exception as error:
        log.say(f"warning: cannot {what} ({name_of(error)}).")
        return None
