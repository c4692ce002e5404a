"""Keeps the credentials of other services out of the environment that Claude Code inherits."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from quorum.config.problems import Problems
from quorum.config.provider.partial import PartialProvider
from quorum.config.provider.table import ProviderTable
from quorum.config.provider.urls import origin_of
from quorum.config.variables import value_of
from quorum.providers.endpoint import Endpoint
from quorum.providers.interface import Provider
from quorum.providers.presets import PRESETS

# The variables that the CLI signs in with, by the preset of the service that it sends them to.
_SIGNS_IN_TO = {
    "ANTHROPIC_API_KEY": "anthropic",
    "ANTHROPIC_AUTH_TOKEN": "anthropic",
    "ANTHROPIC_CUSTOM_HEADERS": "anthropic",
    "ANTHROPIC_IDENTITY_TOKEN": "anthropic",
    "CLAUDE_CODE_OAUTH_TOKEN": "anthropic",
    "AWS_BEARER_TOKEN_BEDROCK": "bedrock",
    "ANTHROPIC_FOUNDRY_API_KEY": "foundry",
}
_BASE_URL_VARIABLES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "bedrock": "ANTHROPIC_BEDROCK_BASE_URL",
    "foundry": "ANTHROPIC_FOUNDRY_BASE_URL",
}
_NEVER_NEEDED = re.compile(
    r"QUORUM_\w*(KEY|TOKEN|URL)|INPUT_.*|ACTIONS_\w*TOKEN\w*|(GITHUB|GH|GITLAB)_\w*TOKEN"
    r"|CI_\w*(TOKEN|PASSWORD|JWT\w*)|CI_REPOSITORY_URL|SYSTEM_ACCESSTOKEN|BITBUCKET_\w*TOKEN"
    r"|(AZURE_)?OPENAI_.*|GOOGLE_API_KEY"
)
# The prefixes of each cloud's variables, and the switches that make the CLI run on that cloud.
_CLOUDS = {
    ("AWS_", "ANTHROPIC_AWS_"): ("BEDROCK", "MANTLE", "ANTHROPIC_AWS"),
    ("AZURE_", "ANTHROPIC_FOUNDRY_"): ("FOUNDRY",),
    ("GOOGLE_", "CLOUDSDK_"): ("VERTEX", "ANTHROPIC_GOOGLE_CLOUD"),
}
_ON = ("1", "true", "yes", "on")
_NAMES_A_SECRET = ("KEY", "TOKEN", "SECRET", "PASSWORD", "JWT")
# The gate takes its own tokens out of the environment, so a copy is known only by its form.
_FORGE_TOKEN = r"\b(gh[pousr]_|github_pat_|glpat-|glcbt-)[\w-]{20}"
# Anything shorter is a placeholder such as `EMPTY`, which an ordinary variable may hold too.
_SHORTEST_KEY = 8
# A placeholder such as `lm-studio` may be a part of PATH.
_SHORTEST_KEY_INSIDE_A_VALUE = 16
_BILLS_THE_KEY = (
    "ANTHROPIC_API_KEY is set, so Claude Code bills that key and not its login:"
    " unset it, or set auth to login or api-key"
)


def without_foreign_keys(
    providers: Mapping[str, Endpoint | Provider], table: ProviderTable, problems: Problems
) -> dict[str, Endpoint | Provider]:
    """`table` also has the providers that this run does not use, whose keys may be set too."""
    partials = {
        name: each for name, each in table.providers.items() if isinstance(each, PartialProvider)
    }
    cleaned = dict(providers)
    for name, claude in providers.items():
        if isinstance(claude, Endpoint) and claude.protocol == "claude-code":
            inherited = _inherited(claude, list(partials.values()))
            cleaned[name] = replace(claude, environment=inherited)
            if claude.claude_auth == "inherit" and value_of(inherited, "ANTHROPIC_API_KEY"):
                problems.warn(partials[name].label, _BILLS_THE_KEY)
    return cleaned


def _inherited(claude: Endpoint, partials: Sequence[PartialProvider]) -> dict[str, str]:
    env = claude.environment
    unneeded = {variable for variable in env if not _may_need(claude, variable)}
    secrets = [env[variable] for variable in unneeded if variable.endswith(_NAMES_A_SECRET)]
    owned = [(provider, _key_variables(provider)) for provider in partials]

    def may_inherit(variable: str, value: str) -> bool:
        owners = [
            provider
            for provider, names in owned
            if variable in names
            or _holds(value, [provider.settings.api_key or "", *(env.get(n, "") for n in names)])
        ]
        if service := _SIGNS_IN_TO.get(variable):
            # A key that it shares with another provider must not go to a second host.
            return all(_shares_host(claude, service, owner) for owner in owners)
        return not (owners or _holds(value, secrets) or re.search(_FORGE_TOKEN, value))

    return {k: v for k, v in env.items() if k not in unneeded and may_inherit(k, v)}


def _may_need(claude: Endpoint, variable: str) -> bool:
    if _NEVER_NEEDED.fullmatch(variable):
        return False
    inherits = claude.claude_auth == "inherit"
    for prefixes, switches in _CLOUDS.items():
        if variable.startswith(prefixes):
            values = (claude.environment.get(f"CLAUDE_CODE_USE_{each}", "") for each in switches)
            return inherits and any(value.strip().lower() in _ON for value in values)
    if variable.startswith("ANTHROPIC_IDENTITY_TOKEN"):
        return inherits
    return variable in _SIGNS_IN_TO or all(variable != p.key_variable for p in PRESETS.values())


def _key_variables(provider: PartialProvider) -> set[str]:
    """Those that the provider takes its key or its OIDC token from, when it is used."""
    from quorum.providers.credentials.vendors import VENDORS

    settings, defaults = provider.settings, provider.defaults
    names = {settings.api_key_env, provider.token_variable}
    if not (settings.api_key or settings.api_key_env):
        at_home = provider.reads_preset_key and (provider.is_at_preset or provider.base_url is None)
        if at_home:
            names.add(defaults.key_variable)
        if defaults.vendor and (at_home or settings.sign_in):
            names.add(VENDORS[defaults.vendor].token_variable)
    return set(filter(None, names))


def _holds(value: str, secrets: Sequence[str]) -> bool:
    return any(
        secret in value if len(secret) >= _SHORTEST_KEY_INSIDE_A_VALUE else secret == value.strip()
        for secret in map(str.strip, secrets)
        if len(secret) >= _SHORTEST_KEY
    )


def _shares_host(claude: Endpoint, service: str, owner: PartialProvider) -> bool:
    """Whether `owner` is where the CLI reaches that service."""
    url = claude.environment.get(_BASE_URL_VARIABLES[service], "").strip()
    if url and claude.claude_auth == "inherit":
        return owner.origin is not None and owner.origin == origin_of(url)
    if owner.origin:
        return owner.origin.belongs_to(PRESETS[service])
    return service == ("anthropic" if owner.is_claude_code else owner.settings.preset)
