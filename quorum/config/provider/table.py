"""Lays the role variables over the file's providers, and binds the finder and the panel."""

import re
from dataclasses import dataclass, replace

from pydantic.alias_generators import to_camel

from quorum.config.files import ConfigFile
from quorum.config.problems import Problems, unknown_name
from quorum.config.provider.partial import PartialProvider
from quorum.config.provider.urls import origin_of
from quorum.config.settings import MAX_TOKENS, ProviderSettings
from quorum.config.variables import ROLE_FIELDS, RoleVariables, role_variable
from quorum.providers.interface import Provider

DEFAULT = "default"
DERIVED_VOTER = "voter"

_BOUND_TO_ORIGIN = ("api_key", "api_key_env", "sign_in", "headers", "query", "extra_body")
_BAD_CONTEXT = f"must be a whole number of tokens, from 1 to {MAX_TOKENS}"
_OTHER_ENDPOINT = (
    "must be set when the voter variables name another endpoint than the research provider's"
)


@dataclass(slots=True)
class ProviderTable:
    """Every provider of the config, used or not, and the two roles."""

    providers: dict[str, PartialProvider | Provider]
    research: str = ""
    voter: str = ""

    def check_name(self, where: str, name: str | None, problems: Problems) -> None:
        if name is not None and name not in self.providers:
            problems.add(where, unknown_name("provider", name, self.providers))


def build_table(file: ConfigFile, problems: Problems, *, needs_roles: bool) -> ProviderTable:
    table = ProviderTable(
        {
            name: file.objects.get(name, PartialProvider(f"providers.{name}", settings))
            for name, settings in (file.settings.providers or {}).items()
        }
    )
    if needs_roles and not table.providers:
        ollama = ProviderSettings.model_construct(preset="ollama")
        table.providers[DEFAULT] = PartialProvider(f"providers.{DEFAULT}", ollama)
    roles = dict(file.settings.roles or ())
    for role, name in roles.items():
        table.check_name(f"roles.{role}", name, problems)
    fallbacks = {
        p.settings.fallback for p in table.providers.values() if isinstance(p, PartialProvider)
    }
    leading = [name for name in table.providers if name not in fallbacks] or [*table.providers]
    only = leading[0] if len(leading) == 1 else ""
    table.research = roles.get("research") or only
    table.voter = roles.get("voter") or table.research
    if needs_roles and not table.research:
        problems.add("roles.research", "is required when several providers are defined")
    return table


def apply_variables(
    table: ProviderTable,
    research: RoleVariables | None,
    voter: RoleVariables | None,
    problems: Problems,
    *,
    built_in: bool,
) -> None:
    """`built_in` says that no file defines a provider, so the table holds the default one."""
    if research and (
        provider := _changeable(table, table.research, "research", research, problems)
    ):
        table.providers[table.research] = _override(
            provider, "research", research, built_in, problems
        )
        built_in = built_in and not _starts_afresh(research)
    if not voter:
        return
    if table.voter != table.research:
        if provider := _changeable(table, table.voter, "voter", voter, problems):
            table.providers[table.voter] = _override(provider, "voter", voter, False, problems)
    elif DERIVED_VOTER in table.providers:
        problems.add(
            f"providers.{DERIVED_VOTER}",
            "is the name of the provider that the voter variables derive: rename this provider",
        )
    elif _starts_afresh(voter):
        _bind_voter(table, _afresh(f"providers.{DERIVED_VOTER}", "voter", voter, _OTHER_ENDPOINT))
    elif provider := _changeable(table, table.research, "voter", voter, problems):
        _bind_voter(table, _derive_voter(provider, voter, built_in))


def _bind_voter(table: ProviderTable, provider: PartialProvider) -> None:
    table.providers[DERIVED_VOTER] = provider
    table.voter = DERIVED_VOTER


def _changeable(
    table: ProviderTable, name: str, role: str, given: RoleVariables, problems: Problems
) -> PartialProvider | None:
    provider = table.providers.get(name)
    if provider is None or isinstance(provider, PartialProvider):
        return provider
    for field in given.values():
        cause = f"cannot change providers.{name}, an object implementing Provider"
        problems.add(role_variable(role, field), cause)
    return None


def _starts_afresh(given: RoleVariables) -> bool:
    return bool(given.preset or given.protocol)


def _afresh(label: str, role: str, given: RoleVariables, why_model: str) -> PartialProvider:
    variables = {field: role_variable(role, field) for field in ROLE_FIELDS}
    blank = PartialProvider(label, ProviderSettings.model_construct(), variables)
    return _assign(blank.requiring("model", variables["model"], why_model), role, given)


def _override(
    provider: PartialProvider, role: str, given: RoleVariables, built_in: bool, problems: Problems
) -> PartialProvider:
    if _starts_afresh(given):
        why = f"must be set when the {role} variables name a preset or a protocol"
        return _afresh(provider.label, role, given, why)
    if given.base_url and built_in:
        provider = provider.updated(preset=None)
    elif given.base_url and _moves(provider, given.base_url):
        if dropped := [to_camel(f) for f in _BOUND_TO_ORIGIN if getattr(provider.settings, f)]:
            problems.warn(
                role_variable(role, "base_url"),
                f"is another origin than that of {provider.label}, so these are not sent there:"
                f" {', '.join(dropped)}. To send them, change baseUrl in the config file",
            )
        provider = provider.updated(**dict.fromkeys(_BOUND_TO_ORIGIN))
    return _assign(provider, role, given)


def _moves(provider: PartialProvider, base_url: str) -> bool:
    """A provider that is still waiting for an address has no origin to leave."""
    has_address = provider.origin or provider.defaults.is_regional
    return bool(has_address) and provider.origin != origin_of(base_url)


def _derive_voter(finder: PartialProvider, given: RoleVariables, built_in: bool) -> PartialProvider:
    origin = origin_of(given.base_url or finder.base_url)
    moves = finder.is_claude_code or (given.base_url and (not origin or origin != finder.origin))
    provider = finder.updated(preset=None) if given.base_url and built_in else finder
    if moves:
        provider = provider.updated(price=None, **dict.fromkeys(_BOUND_TO_ORIGIN))
        provider = replace(provider, reads_preset_key=False)
        provider = provider.requiring("model", role_variable("voter", "model"), _OTHER_ENDPOINT)
    return _assign(provider, "voter", given)


def _assign(provider: PartialProvider, role: str, given: RoleVariables) -> PartialProvider:
    values: dict[str, object] = {**given.values()}
    size_variable = role_variable(role, "context_tokens")
    if values.keys() - {"api_key", "context_tokens"}:
        why = (
            f"must be set when the {role} variables name a model or an endpoint:"
            " a context size belongs to one model on one endpoint"
        )
        provider = provider.requiring("context_tokens", size_variable, why)
    if given.model and provider.settings.model not in (None, given.model):
        provider = provider.updated(price=None)  # it was another model's
    if given.context_tokens:
        digits = re.fullmatch("0*([1-9][0-9]{0,8})", given.context_tokens)
        values["context_tokens"] = int(digits[1]) if digits else None
        provider = provider.requiring("context_tokens", size_variable, _BAD_CONTEXT)
    variables = {field: role_variable(role, field) for field in values}
    return replace(provider.updated(**values), variables={**provider.variables, **variables})
