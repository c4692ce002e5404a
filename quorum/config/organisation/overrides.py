"""Refuses the flags, inputs and variables that would change what a policy fixes."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import replace

from quorum.config.organisation.merge import repeats_min_severity
from quorum.config.organisation.policy import PolicyFile
from quorum.config.problems import Problems
from quorum.config.profiles import defined_profiles, listed_profiles
from quorum.config.provider.partial import PartialProvider
from quorum.config.provider.table import ProviderTable
from quorum.config.variables import (
    COMMAND_VARIABLE,
    Flags,
    RoleVariables,
    name_in_use,
    role_variable,
    value_of,
)


def check_flags(
    policy: PolicyFile, flags: Flags, env: Mapping[str, str], problems: Problems, *, no_model: bool
) -> None:
    required = set(defined_profiles(policy.settings))
    listed = listed_profiles(value_of(env, "QUORUM_PROFILES"))
    changes = (
        ("--profile", "profiles", flags.profiles and set(flags.profiles) != required),
        ("QUORUM_PROFILES", "profiles", listed and set(listed) != required),
        (
            "--fail-on (the Action's `fail_on`)",
            "failOn",
            flags.fail_on not in (None, policy.settings.fail_on),
        ),
        (
            "--min-severity (the Action's `min_severity`)",
            "minSeverity",
            flags.min_severity and not repeats_min_severity(policy, flags.min_severity),
        ),
        ("--fixes (the Action's `fixes`)", "fixes", flags.fixes and not policy.settings.fixes),
        ("--no-model (the Action's `no_model`)", "noModel", no_model),
    )
    for where, field, is_change in changes:
        if is_change and policy.is_fixed(field):
            policy.refuse(where, field, problems)


def require_providers(policy: PolicyFile, problems: Problems) -> None:
    """Whoever chooses the model chooses the verdict, so a policy has to say who does."""
    if policy.is_fixed("providers") and not policy.settings.providers:
        problems.add(
            f"{policy.terms.name}: providers",
            "is required: define the models in the policy, or write `open: [providers]` there to"
            " let each repository choose its own",
        )
        problems.raise_any()


def only_key(
    policy: PolicyFile,
    role: str,
    given: RoleVariables | None,
    table: ProviderTable,
    env: Mapping[str, str],
    problems: Problems,
) -> RoleVariables | None:
    """What is left of a role's variables when providers are fixed: a policy holds no key."""
    if given is None:
        return None
    fixed = _values_of(table.providers.get(getattr(table, role)))
    others = {field: value for field, value in given.values().items() if field != "api_key"}
    for field, value in others.items():
        if value.rstrip("/") != fixed.get(field):
            variable = role_variable(role, field)
            policy.refuse(name_in_use(env, variable) or variable, "providers", problems)
    return replace(given, **dict.fromkeys(others)) if given.api_key else None


def check_command(
    policy: PolicyFile, table: ProviderTable, env: Mapping[str, str], problems: Problems
) -> None:
    """The image names its own `claude` this way, which changes nothing."""
    named = value_of(env, COMMAND_VARIABLE)
    path = env.get("PATH", "")
    for provider in table.providers.values():
        if named and isinstance(provider, PartialProvider) and provider.is_claude_code:
            commands = (named, provider.settings.command or "claude")
            if len({os.path.realpath(shutil.which(c, path=path) or c) for c in commands}) > 1:
                policy.refuse(COMMAND_VARIABLE, "providers", problems)


def _values_of(provider: object) -> dict[str, str | None]:
    if not isinstance(provider, PartialProvider):
        return {}
    return {
        "preset": provider.settings.preset,
        "protocol": provider.defaults.protocol,
        "base_url": (provider.base_url or "").rstrip("/") or None,
        "model": provider.settings.model,
        "context_tokens": str(provider.settings.context_tokens),
    }
