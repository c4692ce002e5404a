"""Lays a repository's config over the policy, as far as the policy lets it.

Whatever is fixed keeps the policy's value. The comparisons only decide what is reported as refused.
"""

from dataclasses import dataclass, replace
from typing import Any

from pydantic.alias_generators import to_camel

from quorum.config.files import ConfigFile
from quorum.config.model import Profile
from quorum.config.organisation.policy import PolicyFile, check_lists, stated_fields
from quorum.config.paths import min_severity_at, path_rules
from quorum.config.problems import Problems
from quorum.config.profiles import build_profiles, defined_profiles
from quorum.config.provider.table import build_table
from quorum.config.settings import (
    LimitSettings,
    PathSettings,
    ProfileSettings,
    ProviderSettings,
    RoleSettings,
    Section,
    text_of,
)
from quorum.severity import gravity

_SECOND_TO_THE_POLICY = (
    "The repository adds the following. Where it disagrees with other guidelines, they hold."
)


def merge(policy: PolicyFile, repository: ConfigFile, problems: Problems) -> ConfigFile:
    own_problems = Problems(f"{repository.label}: ")
    check_lists(repository.settings, own_problems)
    own_problems.raise_any()
    return _Merge(policy, repository, problems).run()


def profiles_of(file: ConfigFile) -> dict[str, Profile]:
    """Those that the file runs. Its mistakes are reported elsewhere."""
    unreported = Problems()
    built = build_profiles(file, build_table(file, unreported, needs_roles=True), unreported)
    return {name: built[name] for name in defined_profiles(file.settings)}


def repeats_min_severity(policy: PolicyFile, level: object) -> bool:
    """Where the policy sets none, its profiles' defaults are its value."""
    return all(profile.min_severity == level for profile in profiles_of(policy.file).values())


@dataclass(frozen=True, slots=True)
class _Merge:
    """Merges one config into one policy, field by field."""

    policy: PolicyFile
    repository: ConfigFile
    problems: Problems

    def run(self) -> ConfigFile:
        policy, repository = self.policy, self.repository
        by_field = {
            "providers": self._providers,
            "roles": self._roles,
            "profiles": self._profiles,
            "limits": self._limits,
            "exclude": lambda: self._added_up("exclude"),
            "ignore": lambda: self._added_up("ignore"),
            "paths": self._paths,
        }
        changes = {
            name: by_field[name]() if name in by_field else self._replaced(name)
            for name in stated_fields(repository.settings)
        }
        changes = {k: v for k, v in changes.items() if self._takes_effect(k, v)}
        objects = policy.file.objects
        if repository.settings.providers and not policy.is_fixed("providers"):
            changes["roles"] = self._roles()
            kept = objects.keys() - repository.settings.providers.keys()
            objects = {name: objects[name] for name in kept} | dict(repository.objects)
        merged = replace(
            repository,
            settings=policy.settings.model_copy(update=changes),
            objects=objects,
            prompt_paths=(*policy.file.prompt_paths, *repository.prompt_paths),
        )
        if policy.is_fixed("paths") and repository.settings.paths:
            self._refuse_looser_paths(merged)
        return merged

    def _takes_effect(self, name: str, value: Any) -> bool:
        """A config that repeats a fixed default does not become the source of that setting."""
        is_open = not self.policy.is_fixed(to_camel(name))
        return is_open or value != getattr(self.policy.settings, name)

    def _refuse(self, where: str, field: str) -> None:
        self.policy.refuse(f"{self.repository.label}: {where}", field, self.problems)

    def _replaced(self, name: str) -> Any:
        field = to_camel(name)
        fixed, wanted = getattr(self.policy.settings, name), getattr(self.repository.settings, name)
        if not self.policy.is_fixed(field):
            return wanted
        if name == "min_severity":
            repeats = repeats_min_severity(self.policy, wanted)
        elif name == "dismissals":
            repeats = _people(fixed) == _people(wanted)
        else:
            repeats = fixed == wanted
        if not repeats:
            self._refuse(field, field)
        return fixed

    def _added_up(self, field: str) -> list[Any]:
        entries = getattr(self.policy.settings, field) or []
        added = []
        for index, entry in enumerate(getattr(self.repository.settings, field)):
            if entry not in entries and self.policy.is_fixed(field):
                self._refuse(f"{field}.{index}", field)
            elif entry not in entries:
                added.append(entry)
        return [*entries, *added]

    def _limits(self) -> LimitSettings:
        """Each limit stands alone. A low one makes a review incomplete, and so passes nothing."""
        limits = self.policy.settings.limits or LimitSettings.model_construct()
        wanted = _stated(self.repository.settings.limits)
        for name, value in _stated(limits).items():
            if self.policy.is_fixed("limits") and wanted.pop(name, value) != value:
                self._refuse(f"limits.{to_camel(name)}", "limits")
        return limits.model_copy(update=wanted)

    def _providers(self) -> dict[str, ProviderSettings]:
        providers = self.policy.settings.providers or {}
        wanted = self.repository.settings.providers or {}
        if not self.policy.is_fixed("providers"):
            return providers | wanted
        for name, provider in wanted.items():
            if name not in providers or name in self.repository.objects:
                self._refuse(f"providers.{name}", "providers")
                continue
            for field, value in _stated(provider).items():
                if value != getattr(providers[name], field):
                    self._refuse(f"providers.{name}.{to_camel(field)}", "providers")
        return providers

    def _roles(self) -> RoleSettings | None:
        bound = build_table(self.policy.file, Problems(), needs_roles=False)
        wanted = self.repository.settings.roles or RoleSettings.model_construct()
        if self.policy.is_fixed("roles"):
            for role, name in wanted:
                if name not in (None, getattr(bound, role)):
                    self._refuse(f"roles.{role}", "roles")
            return self.policy.settings.roles
        research = wanted.research
        if not self.policy.is_fixed("providers"):
            # A config that brings one provider means it to be used, as it would with no policy.
            research = build_table(self.repository, Problems(), needs_roles=False).research
        voter = wanted.voter or (bound.voter if bound.voter != bound.research else None)
        research = research or bound.research or None
        return RoleSettings.model_construct(research=research, voter=voter)

    def _profiles(self) -> dict[str, ProfileSettings]:
        profiles = defined_profiles(self.policy.settings)
        is_fixed = self.policy.is_fixed("profiles")
        for name, wanted in (self.repository.settings.profiles or {}).items():
            if is_fixed and name not in profiles:
                self._refuse(f"profiles.{name}", "profiles")
                continue
            profile = profiles.get(name) or ProfileSettings.model_construct()
            own = text_of(profile.guidelines)
            for field, value in _stated(wanted).items():
                if value is None:
                    continue
                if field == "guidelines":
                    added = self._guidelines(f"profiles.{name}", text_of(value), own)
                    text = "\n\n".join(filter(None, (own, added)))
                    profile = profile.model_copy(update={field: text or None})
                elif not is_fixed:
                    profile = _with(profile, field, value)
                elif self._would_change(name, field, value):
                    self._refuse(f"profiles.{name}.{to_camel(field)}", "profiles")
            profiles[name] = profile
        return profiles

    def _would_change(self, name: str, field: str, value: Any) -> bool:
        """By its effect, so that writing out a default is no conflict."""
        file = self.policy.file
        changed = _with(defined_profiles(file.settings)[name], field, value)
        settings = file.settings.model_copy(update={"profiles": {name: changed}})
        return profiles_of(replace(file, settings=settings))[name] != profiles_of(file)[name]

    def _guidelines(self, where: str, text: str, repeated: str = "") -> str:
        """What the repository's text adds."""
        if text.strip() in ("", repeated.strip()):
            return ""
        if self.policy.is_fixed("guidelines"):
            cause = f"is refused: the policy {self.policy.terms.name} sets repositoryGuidelines"
            self.problems.add(f"{self.repository.label}: {where}.guidelines", f"{cause} to false")
            return ""
        settings = self.policy.settings
        sections = (*defined_profiles(settings).values(), *(settings.paths or ()))
        has_others = any(each.guidelines for each in sections)
        return f"{_SECOND_TO_THE_POLICY}\n\n{text}" if has_others else text

    def _paths(self) -> list[PathSettings]:
        entries = list(self.policy.settings.paths or ())
        for index, entry in self._added_paths():
            text = self._guidelines(f"paths.{index}", text_of(entry.guidelines))
            entries.append(entry.model_copy(update={"guidelines": text}))
        return entries

    def _added_paths(self) -> list[tuple[int, PathSettings]]:
        own = path_rules(self.policy.settings, Problems())
        rules = path_rules(self.repository.settings, Problems())
        entries = enumerate(self.repository.settings.paths or ())
        return [(index, entry) for index, entry in entries if rules[index] not in own]

    def _refuse_looser_paths(self, merged: ConfigFile) -> None:
        """Where patterns overlap in ways that this cannot see, `only_stricter` still holds."""
        own = path_rules(self.policy.settings, Problems())
        defaults = {each.min_severity for each in profiles_of(merged).values() if each.gating}
        for index, entry in self._added_paths():
            # Read as a path, a pattern falls under the policy's entries that contain it.
            sample = entry.match.lstrip("/")
            levels = [min_severity_at(own, sample, default) for default in defaults]
            if entry.min_severity and any(gravity(entry.min_severity) > gravity(x) for x in levels):
                self._refuse(f"paths.{index}.minSeverity", "paths")


def _stated(section: Section | None) -> dict[str, Any]:
    if section is None:
        return {}
    return {name: value for name, value in section if name in section.model_fields_set}


def _with(profile: ProfileSettings, field: str, value: Any) -> ProfileSettings:
    """`roles`, `prompts` and `policy` change one entry at a time."""
    before = getattr(profile, field)
    if isinstance(before, Section):
        value = before.model_copy(update=_stated(value))
    return profile.model_copy(update={field: value})


def _people(dismissals: Any) -> object:
    if isinstance(dismissals, str):
        return dismissals
    return [{name.lower() for name in names or ()} for _, names in dismissals]
