"""Remembers finished reviews, each under all that could change its result."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from importlib.resources import files

from pydantic import ValidationError

from quorum._version import __version__
from quorum.batch.job import FinishedReview, Job, JobState
from quorum.config.model import Config, hash_of
from quorum.providers.endpoint import Endpoint
from quorum.providers.identity import declared_identity, provider_identity
from quorum.providers.interface import Store
from quorum.review.decision.overrules import expired
from quorum.review.options import Options

# These change no result, or have no form that is the same on every run.
_APART = ("fixes", "source", "prompt_files", "warnings", "set_by", "providers", "policy")


class Journal:
    """The reviews that one config has finished."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store = store
        # Nothing tells one provider object from another unless it declares an identity.
        self._is_repeatable = all(
            isinstance(each, Endpoint) or declared_identity(each)
            for each in config.providers.values()
        )
        self._models = sorted(map(provider_identity, config.providers.values()))
        self._fingerprint = _fingerprint(config)

    def recall(self, jobs: Sequence[Job]) -> dict[Job, JobState]:
        """An outcome for every job, which holds a review if an earlier run finished one."""
        return {job: JobState(self._get(job)) for job in jobs}

    def put(self, job: Job, review: FinishedReview | None) -> None:
        """None forgets the job, so that the next run reviews it again."""
        text = json.dumps(review.model_dump()) if review else ""
        self._store.put(f"{self._fingerprint} {job.key}", text, priority=1)

    def timed(self, job: Job, review: FinishedReview) -> FinishedReview:
        """Reused answers take no time, so a review with any gets the time of the first one."""
        key = f"seconds {self._models} {job.key}"
        seconds = review.seconds
        if review.result.meta.usage.reused:
            seconds = max(seconds, float(self._store.get(key) or 0))
        if not review.failed_calls:
            self._store.put(key, str(seconds), priority=1)
        return review.model_copy(update={"seconds": seconds})

    def _get(self, job: Job) -> FinishedReview | None:
        if self._is_repeatable and (stored := self._store.get(f"{self._fingerprint} {job.key}")):
            with suppress(ValidationError):
                return FinishedReview.model_validate(json.loads(stored))
        return None


def _fingerprint(config: Config) -> str:
    """Every field of the config counts unless `_APART` names it, so a new one is not forgotten."""
    settings = [getattr(config, each.name) for each in fields(config) if each.name not in _APART]
    providers = [
        (name, provider_identity(each), isinstance(each, Endpoint) and (each.price, each.fallback))
        for name, each in sorted(config.providers.items())
    ]
    policy = config.policy and (config.policy.name, sorted(config.policy.fixed))
    lapsed = expired(config.ignore, Options().today)
    prompts = sorted(
        each.read_bytes() for each in files("quorum.review").joinpath("prompts").iterdir()
    )
    return hash_of(repr((__version__, settings, providers, policy, lapsed, prompts)))
