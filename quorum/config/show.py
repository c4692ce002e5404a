"""`--print-config`: what a run would use, as YAML, with no secret."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from decimal import Decimal
from typing import Any

from pydantic.alias_generators import to_camel
from strictyaml import ruamel  # type: ignore[import-untyped]

from quorum.config.model import (
    CONFIDENCES,
    Config,
    Dismissals,
    Mode,
    OrganisationPolicy,
    PathRule,
    Profile,
    hash_of,
)
from quorum.config.provider.urls import origin_of
from quorum.config.validation import field_path
from quorum.providers.credentials.sign_in import SignIn
from quorum.providers.endpoint import Endpoint, KeyHeader
from quorum.providers.interface import Provider
from quorum.providers.presets import BEARER

REDACTED = "[redacted]"


def describe_config(config: Config) -> str:
    shown = {
        "source": config.source and str(config.source),
        "providers": {name: _provider(provider) for name, provider in config.providers.items()},
        "profiles": {profile.id: _profile(profile) for profile in config.profiles},
        "failOn": config.fail_on,
        "fixes": config.fixes,
        "exclude": list(config.exclude),
        "ignore": [_set_only(_fields(rule)) for rule in config.ignore],
        "paths": [_path_rule(rule) for rule in config.paths],
        "dismissals": _dismissals(config.dismissals),
        "limits": _fields(config.limits),
        **_set_only({"modes": {ticker: _mode(mode) for ticker, mode in config.modes.items()}}),
        **_set_only({"policy": config.policy and _policy(config.policy)}),
        "setBy": dict(config.set_by),
        "warnings": list(config.warnings),
    }
    text: str = ruamel.dump(shown, Dumper=ruamel.RoundTripDumper, width=10_000, allow_unicode=False)
    return text


def _policy(policy: OrganisationPolicy) -> dict[str, Any]:
    return {"source": policy.name, "fixed": sorted(policy.fixed)}


def _provider(provider: Endpoint | Provider) -> dict[str, Any]:
    if not isinstance(provider, Endpoint):
        return {"object": type(provider).__name__}
    origin = origin_of(provider.base_url)
    is_openai = provider.protocol == "openai-compatible"
    auth = _auth(provider.key_header) if origin else provider.claude_auth
    return _set_only(
        {
            "preset": provider.preset,
            "protocol": provider.protocol,
            "command": provider.command,
            "origin": origin and str(origin),  # a URL's path can hold a secret
            "model": provider.model,
            "contextTokens": provider.context_tokens,
            "apiKey": provider.api_key and REDACTED,
            "signIn": provider.sign_in and _sign_in(provider.sign_in),
            "auth": None if provider.sign_in else auth,
            "args": list(provider.args),
            "headers": _redacted(provider.headers),
            "query": _redacted(provider.query),
            "extraBody": _redacted(provider.extra_body),
            "structuredOutput": provider.structured_output,
            "temperature": provider.temperature,
            "maxTokens": provider.max_tokens,
            "maxTokensField": provider.max_tokens_field if is_openai else None,
            "systemPrompt": origin and provider.system_prompt,
            "concurrency": provider.concurrency,
            "timeoutSeconds": provider.timeout_seconds,
            "retries": provider.retries,
            "fallback": provider.fallback,
            "price": provider.price and _fields(provider.price),
        }
    )


def _sign_in(sign_in: SignIn) -> dict[str, Any]:
    public = (each.name for each in fields(sign_in) if each.repr)
    return _set_only({to_camel(name): getattr(sign_in, name) for name in public})


def _auth(header: KeyHeader | None) -> str | dict[str, Any]:
    if header is None:
        return "none"
    if header == BEARER:
        return "bearer"
    return _set_only({"header": header.name, "prefix": header.prefix and REDACTED})


def _profile(profile: Profile) -> dict[str, Any]:
    return {
        "gating": profile.gating,
        "research": profile.finder,
        "lenses": {lens.id: lens.provider for lens in profile.lenses},
        "thresholds": {level: profile.thresholds.get(level) for level in CONFIDENCES},
        "minSeverity": profile.min_severity,
        "lookupRounds": profile.lookup_rounds,
        "comments": profile.comments,
        "prompts": profile.prompt_hashes(),
    }


def _path_rule(rule: PathRule) -> dict[str, Any]:
    guidelines = rule.guidelines and hash_of(rule.guidelines)
    return _set_only(
        {"match": rule.match, "minSeverity": rule.min_severity, "guidelines": guidelines}
    )


def _dismissals(who: Dismissals) -> str | dict[str, list[str]]:
    return who if isinstance(who, str) else {"users": list(who.users), "teams": list(who.teams)}


def _mode(mode: Mode) -> dict[str, Any]:
    seats = {
        tier: [_fields(seat) if seat.backup else seat.provider for seat in listed]
        for tier, listed in mode.seats.items()
    }
    return {**_fields(mode), "seats": seats}


def _fields(record: Any) -> dict[str, Any]:
    return {
        to_camel(name): float(value) if isinstance(value, Decimal) else value
        for name, value in asdict(record).items()
    }


def _redacted(values: Mapping[str, Any]) -> dict[str, str]:
    return {field_path(name): REDACTED for name in values}


def _set_only(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
