"""Reads an organisation's policy, and works out what it leaves to repositories."""

from dataclasses import replace
from typing import NamedTuple

from pydantic.alias_generators import to_camel

from quorum.config.ci_file_rules import CiFileRules
from quorum.config.exemptions import excluded_patterns, ignore_rules, who_may_dismiss
from quorum.config.files import ConfigFile, read_config
from quorum.config.model import OrganisationPolicy, PathRule
from quorum.config.paths import path_rules
from quorum.config.problems import Problems
from quorum.config.profiles import build_profiles
from quorum.config.provider.table import build_table
from quorum.config.settings import GUARDED, POLICY_ONLY, Settings

_NOT_SETTINGS = {"json_schema", "version", *POLICY_ONLY}


class PolicyFile(NamedTuple):
    """An organisation's policy: its settings, and which of them it fixes."""

    file: ConfigFile
    terms: OrganisationPolicy

    @property
    def settings(self) -> Settings:
        return self.file.settings

    def is_fixed(self, field: str) -> bool:
        return field in self.terms.fixed

    def refuse(self, where: str, field: str, problems: Problems) -> None:
        problems.add(where, self.terms.refusal(field))

    def bound(self, rules: tuple[PathRule, ...]) -> tuple[PathRule, ...]:
        """Marks the entries of `paths` that follow the policy's own."""
        own = len(self.settings.paths or ())
        added = (replace(rule, only_stricter=self.is_fixed("paths")) for rule in rules[own:])
        return (*rules[:own], *added)


def read_policy(name: str, ci_rules: CiFileRules | None) -> PolicyFile:
    """Its mistakes carry its name, since those who meet them may not have written it."""
    label = (ci_rules and ci_rules.policy_label) or name
    file = read_config(name, ci_rules, label)
    problems = Problems(f"{label}: ")
    check_lists(file.settings, problems)
    build_profiles(file, build_table(file, problems, needs_roles=True), problems)
    problems.raise_any()
    return PolicyFile(file, OrganisationPolicy(label, _fixed(file.settings)))


def check_lists(settings: Settings, problems: Problems) -> None:
    """Before two files merge, while each entry still has the index that its author sees."""
    for check in (excluded_patterns, ignore_rules, path_rules, who_may_dismiss):
        check(settings, problems)


def stated_fields(settings: Settings) -> list[str]:
    """The settings that a file gives a value, by their Python names. `null` gives none."""
    stated = settings.model_fields_set - _NOT_SETTINGS
    return [name for name, value in settings if name in stated and value is not None]


def _fixed(settings: Settings) -> frozenset[str]:
    fixed = {*GUARDED, *map(to_camel, stated_fields(settings))}
    if not settings.repository_guidelines:
        fixed.add("guidelines")
    fixed -= set(settings.open or ())
    if "providers" not in fixed:
        fixed.discard("roles")  # Whoever may redefine a provider can give any role to any model.
    return frozenset(fixed)
