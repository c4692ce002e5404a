"""Defaults, policy, file, environment and flags become one checked `Config`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from quorum.config.ci_file_rules import CiFileRules
from quorum.config.exemptions import excluded_patterns, ignore_rules, who_may_dismiss
from quorum.config.files import ConfigFile
from quorum.config.model import CONFIDENCES, Config, FailOn, Limits
from quorum.config.modes import build_mode, providers_of
from quorum.config.organisation.merge import merge
from quorum.config.organisation.overrides import (
    check_command,
    check_flags,
    only_key,
    require_providers,
)
from quorum.config.paths import path_rules
from quorum.config.problems import Problems, not_one_of
from quorum.config.profiles import build_profiles, select_profiles
from quorum.config.provenance import set_by_files, set_by_flags, set_by_variables
from quorum.config.provider.claude_environment import without_foreign_keys
from quorum.config.provider.claude_options import command_problem
from quorum.config.provider.endpoints import check_provider, resolve_provider
from quorum.config.provider.fallbacks import (
    check_fallbacks,
    warn_of_small_fallbacks,
    with_fallbacks,
)
from quorum.config.provider.partial import PartialProvider
from quorum.config.provider.table import ProviderTable, apply_variables, build_table
from quorum.config.sources import Sources, read_sources
from quorum.config.variables import (
    COMMAND_VARIABLE,
    Flags,
    RoleVariables,
    deprecation_warning,
    read_role,
    typo_warning,
    value_of,
)
from quorum.errors import ConfigError
from quorum.providers.endpoint import Endpoint
from quorum.providers.interface import Provider
from quorum.severity import SEVERITIES, Severity

Purpose = Literal["review", "scan", "inspect", "serve"]

_NO_MODEL = (
    "no model configured: set QUORUM_RESEARCH_MODEL, or name a config file that sets one."
    " --no-model runs the scanner alone."
)
_NO_CONTEXT_SIZE = (
    "no context size configured: set QUORUM_RESEARCH_CONTEXT_TOKENS to the model's context window,"
    " or name a config file that sets contextTokens"
)


def load_config(
    path: str | Path | None = None,
    *,
    env: Mapping[str, str] | None = None,
    profiles: Sequence[str] = (),
    fail_on: FailOn | None = None,
    min_severity: Severity | None = None,
    fixes: bool = False,
    purpose: Purpose = "review",
    ci_rules: CiFileRules | None = None,
    needs_keys: bool = True,
) -> Config:
    """Reads the file that `path` or QUORUM_CONFIG names, and `env` (default: the process's).

    The policy that QUORUM_POLICY names bounds all of them, except for `serve`, which is no gate.
    `scan` needs no model and resolves no provider. Nor does `inspect`, which is for reading the
    settings without running them. `serve` resolves the providers of the modes. Only `review` reads
    the role variables. Without `needs_keys`, for a run that calls no model, a provider may lack
    its credentials. Raises ConfigError with every problem of the failing step.
    """
    env = os.environ if env is None else env
    sources = read_sources(path, env, ci_rules, with_policy=purpose != "serve")
    problems = Problems()
    file = merge(sources.policy, sources.config, problems) if sources.policy else sources.config
    typos = typo_warning(env, {p.api_key_env for p in (file.settings.providers or {}).values()})
    resolution = _Resolution(file, sources, env, purpose, ci_rules, needs_keys, problems)
    try:
        config = resolution.run(Flags(profiles, fail_on, min_severity, fixes))
    except ConfigError as error:
        # A misspelt variable is the likeliest reason for a missing setting.
        raise ConfigError(*error.problems, *([f"warning: {typos}"] if typos else [])) from None
    warnings = filter(None, (sources.warning, deprecation_warning(env), typos, *config.warnings))
    return replace(config, warnings=tuple(dict.fromkeys(warnings)))


@dataclass(frozen=True, slots=True)
class _Resolution:
    """The step after the files are read: the layers merge, and the result is checked."""

    file: ConfigFile
    """The config, laid over the policy if there is one."""
    sources: Sources
    env: Mapping[str, str]
    purpose: Purpose
    ci_rules: CiFileRules | None
    needs_keys: bool
    problems: Problems

    def run(self, flags: Flags) -> Config:
        file, settings, problems = self.file, self.file.settings, self.problems
        policy, fail_on, min_severity = self.sources.policy, flags.fail_on, flags.min_severity
        if policy:
            check_flags(policy, flags, self.env, problems, no_model=self.purpose == "scan")
        table = self._table()
        profiles = build_profiles(file, table, problems)
        listed = value_of(self.env, "QUORUM_PROFILES")
        chosen = select_profiles(profiles, file, flags.profiles, listed, problems)
        if fail_on not in (None, *CONFIDENCES, "none"):
            problems.add("--fail-on", not_one_of(str(fail_on), (*CONFIDENCES, "none")))
        if min_severity in SEVERITIES:
            chosen = tuple(replace(profile, min_severity=min_severity) for profile in chosen)
        elif min_severity is not None:
            problems.add("--min-severity", not_one_of(str(min_severity), SEVERITIES))
        paths = path_rules(settings, problems)
        config = Config(
            providers={},
            profiles=() if self.purpose == "serve" else chosen,
            fail_on=fail_on or settings.fail_on,
            fixes=flags.fixes or settings.fixes,
            exclude=excluded_patterns(settings, problems),
            ignore=ignore_rules(settings, problems),
            paths=policy.bound(paths) if policy else paths,
            dismissals=who_may_dismiss(settings, problems),
            limits=Limits(**dict(settings.limits or ())),
            modes={t: build_mode(t, m, table, problems) for t, m in (settings.modes or {}).items()},
            source=file.path,
            prompt_files=file.prompt_paths,
            policy=policy.terms if policy else None,
            set_by={
                **set_by_files(
                    settings, policy.settings if policy else None, self.sources.config.settings
                ),
                **set_by_variables(table, self.env),
                **set_by_flags(flags),
            },
        )
        config = replace(config, providers=self._resolve(table, self._used_providers(config)))
        if self.purpose == "serve" and not config.modes:
            problems.add("modes", "is required by quorum serve: name a config that sets one")
        if self.purpose == "serve":
            _warn_of_unused_fallbacks(config, problems)
        if self.purpose == "review":
            _check_prices(config, problems)
            warn_of_small_fallbacks(config.providers, problems)
            _warn_if_nothing_blocks(config, problems)
        problems.raise_any()
        return replace(config, warnings=tuple(problems.warnings))

    def _table(self) -> ProviderTable:
        env, problems = self.env, self.problems
        command = value_of(env, COMMAND_VARIABLE)
        if command and (cause := command_problem(command, self.ci_rules)):
            problems.add(COMMAND_VARIABLE, cause)
        table = build_table(self.file, problems, needs_roles=self.purpose != "serve")
        if self.purpose == "review":
            research, voter = self._role_variables(table)
            built_in = not self.file.settings.providers
            if built_in and not (research and research.model):
                raise ConfigError(_NO_MODEL)
            if built_in and not (research and research.context_tokens):
                raise ConfigError(_NO_CONTEXT_SIZE)
            apply_variables(table, research, voter, problems, built_in=built_in)
        for provider in table.providers.values():
            if isinstance(provider, PartialProvider):
                check_provider(provider, problems, complete=self.purpose in ("review", "serve"))
        check_fallbacks(table, problems)
        return table

    def _role_variables(
        self, table: ProviderTable
    ) -> tuple[RoleVariables | None, RoleVariables | None]:
        policy, env, problems = self.sources.policy, self.env, self.problems
        research, voter = read_role(env, "research"), read_role(env, "voter")
        if not (policy and policy.is_fixed("providers")):
            return research, voter
        require_providers(policy, problems)
        check_command(policy, table, env, problems)
        return (
            only_key(policy, "research", research, table, env, problems),
            only_key(policy, "voter", voter, table, env, problems),
        )

    def _used_providers(self, config: Config) -> Iterable[str | None]:
        if self.purpose == "serve":
            yield from providers_of(config.modes)
        elif self.purpose == "review":
            for profile in config.profiles:
                yield from (profile.finder, *(lens.provider for lens in profile.lenses))

    def _resolve(
        self, table: ProviderTable, names: Iterable[str | None]
    ) -> dict[str, Endpoint | Provider]:
        used = with_fallbacks(names, table) if self.purpose == "review" else set(names)
        problems = self.problems if self.needs_keys else Problems()
        resolved = {
            name: resolve_provider(provider, self.env, self.ci_rules, problems)
            if isinstance(provider, PartialProvider)
            else provider
            for name, provider in table.providers.items()
            if name in used
        }
        return without_foreign_keys(resolved, table, problems)


def _warn_of_unused_fallbacks(config: Config, problems: Problems) -> None:
    for name, provider in config.providers.items():
        if isinstance(provider, Endpoint) and provider.fallback:
            cause = "is for reviews, and quorum serve does not use it: give the seat a backup"
            problems.warn(f"providers.{name}.fallback", cause)


def _check_prices(config: Config, problems: Problems) -> None:
    if config.limits.review_usd is None:
        return
    for name, provider in config.providers.items():
        if not isinstance(provider, Endpoint) or provider.price is None:
            cause = f"cannot be enforced, since providers.{name} has no price"
            problems.add("limits.reviewUsd", cause)


def _warn_if_nothing_blocks(config: Config, problems: Problems) -> None:
    if config.fail_on not in CONFIDENCES:
        return
    blocking = set(CONFIDENCES[: CONFIDENCES.index(config.fail_on) + 1])
    for profile in config.profiles:
        if profile.gating and blocking.isdisjoint(profile.thresholds):
            cause = f"gives no confidence that reaches failOn ({config.fail_on}): nothing blocks"
            problems.warn(f"profiles.{profile.id}.policy", cause)
