"""Checks each provider, and turns those that a run uses into endpoints."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal

from quorum.config.ci_file_rules import CiFileRules
from quorum.config.problems import Problems, not_one_of
from quorum.config.provider import addresses, claude_options, http_options, keys
from quorum.config.provider.partial import PartialProvider
from quorum.config.variables import value_of
from quorum.providers.endpoint import DEFAULT_CONCURRENCY, Endpoint, Price
from quorum.providers.presets import PRESETS, PROTOCOL_DEFAULTS

# What Anthropic and OpenAI charge for the cache writes that they report.
_WRITE_PREMIUM = Decimal("1.25")
_WORKSPACE_HEADER, _WORKSPACE_VARIABLE = "anthropic-workspace-id", "ANTHROPIC_WORKSPACE_ID"
_WHY_REQUIRED = {
    "base_url": "is required, unless a preset gives one",
    "model": "is required",
    "context_tokens": "is required: the model's context window in tokens, to size each request",
}
# The repository, and the person whose push or pull request started the job.
_JOB_VARIABLES = (
    ("GITHUB_REPOSITORY", "GITHUB_ACTOR"),
    ("CI_PROJECT_PATH", "GITLAB_USER_LOGIN"),
    ("BITBUCKET_REPO_FULL_NAME", "BITBUCKET_STEP_TRIGGERER_UUID"),
    ("BUILD_REPOSITORY_NAME", "BUILD_REQUESTEDFORID"),
    ("BUILDKITE_PIPELINE_SLUG", "BUILDKITE_BUILD_CREATOR"),
    ("CI_REPO", "CI_COMMIT_AUTHOR"),
    ("JENKINS_URL", "CHANGE_AUTHOR"),
)
_OUTSIDE_CI = ("USER",)


def check_provider(provider: PartialProvider, problems: Problems, *, complete: bool) -> None:
    """Every check that needs no key or command. `complete` also asks for the required fields."""
    settings = provider.settings
    known = _check_protocol(provider, problems)
    if known and provider.is_claude_code:
        claude_options.check_claude(provider, problems)
    elif known:
        http_options.check_http(provider, problems)
    keys.check_key_fields(provider, problems)
    if known:
        addresses.check_place(provider, problems)
    if known and settings.sign_in:
        from quorum.config.provider.sign_in import check_sign_in

        check_sign_in(provider, problems)
    if settings.model is not None and not keys.VISIBLE_ASCII.fullmatch(settings.model):
        problems.add(provider.where("model"), "must be visible ASCII characters, without spaces")
    _check_room(provider, problems)
    missing = [field for field in ("model", "context_tokens") if getattr(settings, field) is None]
    if (
        known
        and provider.base_url is None
        and not (provider.is_claude_code or provider.defaults.is_regional)
    ):
        missing.insert(0, "base_url")
    for field in missing if complete else ():
        problems.add(provider.where(field), provider.why_required.get(field, _WHY_REQUIRED[field]))


def _check_protocol(provider: PartialProvider, problems: Problems) -> bool:
    """False when the protocol is in doubt, so that its options cannot be judged."""
    preset, protocol = provider.settings.preset, provider.settings.protocol
    causes = {}
    if preset is not None and preset not in PRESETS:
        hint = "; claude-code is a protocol" if preset == "claude-code" else ""
        causes["preset"] = not_one_of(preset, PRESETS) + hint
    if protocol is not None and protocol not in PROTOCOL_DEFAULTS:
        causes["protocol"] = not_one_of(protocol, PROTOCOL_DEFAULTS)
    elif protocol not in (None, provider.defaults.protocol):
        spoken = " or ".join(
            each.protocol for each in (provider.defaults, *provider.defaults.variants)
        )
        causes["protocol"] = f"contradicts the preset, which speaks {spoken}"
    for field, cause in causes.items():
        problems.add(provider.where(field), cause)
    return not causes


def _check_room(provider: PartialProvider, problems: Problems) -> None:
    endpoint = _without_secrets(provider)
    reply, template = endpoint.reply_tokens, endpoint.template_tokens
    if 0 < endpoint.context_tokens <= reply + template:
        alternative = "" if provider.is_claude_code else ", or lower maxTokens in a config file"
        problems.add(
            provider.where("context_tokens"),
            f"must be more than {reply + template}: {reply} tokens are kept for the reply and"
            f" {template} for the chat template. Raise it{alternative}",
        )


def resolve_provider(
    provider: PartialProvider,
    env: Mapping[str, str],
    ci_rules: CiFileRules | None,
    problems: Problems,
) -> Endpoint:
    """The endpoint is usable only if neither this nor `check_provider` found a problem."""
    provider = addresses.with_address(provider, env, problems)
    sign_in = None
    if keys.may_sign_in(provider, env):
        from quorum.config.provider.sign_in import find_sign_in

        sign_in = find_sign_in(provider, env, ci_rules, problems)
    key = None if sign_in else keys.find_key(provider, env, problems, in_ci=ci_rules is not None)
    endpoint = replace(_without_secrets(provider), api_key=key, sign_in=sign_in)
    if not provider.is_claude_code:
        # A token is tied to its workspace when it is issued.
        workspace = _workspace_header(provider, env, problems) if key else {}
        headers = {**workspace, **endpoint.headers}
        return replace(endpoint, headers=headers, safety_identifier=_safety_identifier(env))
    # `claude` may be a script whose interpreter is looked up on PATH too.
    path = os.pathsep.join(map(str, claude_options.search_path(env, ci_rules))) or os.defpath
    return replace(
        endpoint,
        command=claude_options.find_command(provider, env, ci_rules, problems),
        claude_auth=claude_options.auth_mode(provider),
        args=claude_options.arguments(provider, problems),
        environment={**env, "PATH": path},
    )


def _workspace_header(
    provider: PartialProvider, env: Mapping[str, str], problems: Problems
) -> dict[str, str]:
    """Anthropic refuses a key that belongs to no one workspace unless the request names one."""
    workspace = value_of(env, _WORKSPACE_VARIABLE)
    if not (workspace and provider.settings.preset == "anthropic" and provider.is_at_preset):
        return {}
    if not keys.VISIBLE_ASCII.fullmatch(workspace):
        problems.add(_WORKSPACE_VARIABLE, "must be the id of a workspace, not its name")
    return {_WORKSPACE_HEADER: workspace}


def _without_secrets(provider: PartialProvider) -> Endpoint:
    settings, defaults = provider.settings, provider.defaults
    sets_temperature = "temperature" in settings.model_fields_set
    return Endpoint(
        protocol=defaults.protocol,
        model=settings.model or "",
        context_tokens=settings.context_tokens or 0,
        preset=settings.preset,
        base_url=(provider.base_url or "").rstrip("/"),
        key_header=None if provider.is_claude_code else http_options.key_header(provider),
        headers={name: value.strip() for name, value in (settings.headers or {}).items()},
        query=settings.query or {},
        extra_body=settings.extra_body or {},
        structured_output=settings.structured_output or defaults.structured_output,
        temperature=settings.temperature if sets_temperature else defaults.temperature,
        max_tokens=settings.max_tokens or defaults.max_tokens,
        max_tokens_is_default=bool(defaults.max_tokens and not settings.max_tokens),
        max_tokens_field=settings.max_tokens_field or defaults.max_tokens_field,
        system_prompt=settings.system_prompt or "native",
        concurrency=settings.concurrency or _default_concurrency(provider),
        timeout_seconds=settings.timeout_seconds,
        retries=settings.retries,
        fallback=settings.fallback,
        price=_price(provider),
    )


def _default_concurrency(provider: PartialProvider) -> int:
    if provider.origin and provider.origin.is_this_machine:
        return 1 if provider.defaults.protocol == "ollama" else 4
    return 4 if provider.is_claude_code else DEFAULT_CONCURRENCY


def _price(provider: PartialProvider) -> Price | None:
    price = provider.settings.price
    if price is None:
        return None
    cached = price.input if price.cached_input is None else price.cached_input
    write = price.input * _WRITE_PREMIUM if price.cache_write is None else price.cache_write
    return Price(price.input, cached, price.output, write)


def _safety_identifier(env: Mapping[str, str]) -> str:
    """Tells OpenAI whose text a request holds, so that its safeguard suspends nobody else."""
    names = next((pair for pair in _JOB_VARIABLES if value_of(env, pair[0])), _OUTSIDE_CI)
    values = ["quorum", *(value_of(env, name) for name in names)]
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
