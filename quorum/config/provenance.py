"""Works out which layer gave each setting its value, for `--print-config`."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic.alias_generators import to_camel

from quorum.config.profiles import SECURITY
from quorum.config.provider.partial import PartialProvider
from quorum.config.provider.table import ProviderTable
from quorum.config.settings import Section, Settings, text_of
from quorum.config.variables import Flags, name_in_use

_SINGLE = ("fail_on", "min_severity", "fixes", "dismissals")
_LISTS = ("exclude", "ignore", "paths")


def set_by_files(merged: Settings, policy: Settings | None, config: Settings) -> dict[str, str]:
    """By the path of each setting. What neither file states is left out, or is `default`."""
    of_policy, of_config = dict(_stated(policy)) if policy else {}, dict(_stated(config))
    layers = dict.fromkeys(("profiles", *map(to_camel, _SINGLE)), "default")
    for key, value in _stated(merged):
        if key in of_policy and of_policy[key] == value:
            layers[key] = "policy"
        elif key in of_policy and key.endswith((".guidelines", "profiles")):
            layers[key] = "policy and config"
        elif policy and (key, value) == ("profiles", [SECURITY]):
            continue  # The config only adds to the profile that runs anyway.
        elif key.startswith(_LISTS) or key in of_config:
            layers[key] = "config"
    return layers


def set_by_variables(table: ProviderTable, env: Mapping[str, str]) -> dict[str, str]:
    layers = {}
    for name, provider in table.providers.items():
        for field, variable in (
            provider.variables.items() if isinstance(provider, PartialProvider) else ()
        ):
            if in_use := name_in_use(env, variable):
                # A preset or a protocol builds the whole provider afresh.
                part = "" if field in ("preset", "protocol") else f".{to_camel(field)}"
                layers[f"providers.{name}{part}"] = in_use
    if in_use := name_in_use(env, "QUORUM_PROFILES"):
        layers["profiles"] = in_use
    return layers


def set_by_flags(flags: Flags) -> dict[str, str]:
    given = {
        "profiles": flags.profiles and "--profile",
        "failOn": flags.fail_on and "--fail-on",
        "minSeverity": flags.min_severity and "--min-severity",
        "fixes": flags.fixes and "--fixes",
    }
    return {key: str(flag) for key, flag in given.items() if flag}


def _stated(settings: Settings) -> Iterator[tuple[str, Any]]:
    for name, provider in (settings.providers or {}).items():
        yield f"providers.{name}", provider
    yield from _fields("roles", settings.roles)
    if settings.profiles:
        yield "profiles", list(settings.profiles)
    for name, profile in (settings.profiles or {}).items():
        yield from _fields(f"profiles.{name}", profile)
    for name in _SINGLE:
        if name in settings.model_fields_set:
            yield to_camel(name), getattr(settings, name)
    for name in _LISTS:
        for index, entry in enumerate(getattr(settings, name) or ()):
            yield f"{name}.{index}", entry
    yield from _fields("limits", settings.limits)
    for ticker, mode in (settings.modes or {}).items():
        yield f"modes.{ticker}", mode


def _fields(where: str, section: Section | None) -> Iterator[tuple[str, Any]]:
    for name, value in section or ():
        if section and name in section.model_fields_set:
            yield f"{where}.{to_camel(name)}", text_of(value) if name == "guidelines" else value
