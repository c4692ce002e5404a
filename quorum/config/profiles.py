"""Builds the review profiles, and chooses those that run."""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from quorum.config.files import ConfigFile
from quorum.config.model import CONFIDENCES, Confidence, Lens, Profile
from quorum.config.problems import Problems, did_you_mean, unknown_name
from quorum.config.provider.table import ProviderTable
from quorum.config.settings import (
    NAME,
    LensSettings,
    Level,
    PolicySettings,
    ProfileSettings,
    Settings,
    ThresholdSettings,
    text_of,
)

SECURITY = "security"

_SECURITY_LENSES = ("reachability", "impact", "defenses")
_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")
_PLACEHOLDERS = {"research": (), "vote": ("lens.id", "lens.question", "panel.size")}
_NOT_INHERITED = "is required: the profile extends no built-in profile"


def defined_profiles(settings: Settings) -> dict[str, ProfileSettings]:
    """Those that run unless a flag or a variable chooses others."""
    defined = settings.profiles or {SECURITY: None}
    return {name: each or ProfileSettings.model_construct() for name, each in defined.items()}


def listed_profiles(variable: str | None) -> list[str]:
    return [name.strip() for name in variable.split(",")] if variable else []


def build_profiles(
    file: ConfigFile, table: ProviderTable, problems: Problems
) -> dict[str, Profile]:
    """The built-in profile and every profile of the file, selected or not."""
    defined = {SECURITY: ProfileSettings.model_construct(), **defined_profiles(file.settings)}
    return {name: _profile(name, each, file, table, problems) for name, each in defined.items()}


def select_profiles(
    profiles: Mapping[str, Profile],
    file: ConfigFile,
    flags: Sequence[str],
    variable: str | None,
    problems: Problems,
) -> tuple[Profile, ...]:
    listed = listed_profiles(variable)
    for where, names, malformed in (
        ("--profile", flags, "must be a profile id matching"),
        ("QUORUM_PROFILES", listed, "must list profile ids separated by commas, each matching"),
    ):
        if not all(re.fullmatch(NAME, name) for name in names):
            problems.add(where, f"{malformed} {NAME}")
        elif len(set(names)) < len(names):
            problems.add(where, "names a profile more than once")
    chosen = flags or listed or list(defined_profiles(file.settings))
    for name in chosen:
        if name not in profiles and re.fullmatch(NAME, name):
            where = "--profile" if flags else "QUORUM_PROFILES"
            problems.add(where, unknown_name("profile", name, profiles))
    return tuple(profiles[name] for name in chosen if name in profiles)


def _profile(
    name: str, settings: ProfileSettings, file: ConfigFile, table: ProviderTable, problems: Problems
) -> Profile:
    where = f"profiles.{name}"
    is_security = SECURITY in (name, settings.extends)
    roles = dict(settings.roles or ())
    for role, provider in roles.items():
        table.check_name(f"{where}.roles.{role}", provider, problems)

    prompts = dict.fromkeys(_PLACEHOLDERS, "")
    for role, allowed in _PLACEHOLDERS.items():
        place = f"{where}.prompts.{role}"
        if own := getattr(settings.prompts, role, None):
            prompts[role] = _checked_prompt(text_of(own), allowed, place, problems)
        elif is_security:
            prompts[role] = _built_in(role)
        else:
            problems.add(place, _NOT_INHERITED)

    panel = settings.lenses or (_security_lenses() if is_security else [])
    lenses = _lenses(panel, roles.get("voter") or table.voter, where, table, problems)
    if len(lenses) > 1 and prompts["vote"] and "{{lens." not in prompts["vote"]:
        cause = "names neither {{lens.id}} nor {{lens.question}}, so every voter is asked the same"
        problems.warn(f"{where}.prompts.vote", cause)
    policy = settings.policy or PolicySettings.model_construct()
    return Profile(
        id=name,
        gating=settings.gating,
        finder=roles.get("research") or table.research,
        research_prompt=prompts["research"],
        vote_prompt=prompts["vote"],
        lenses=lenses,
        thresholds=_thresholds(policy, len(lenses), f"{where}.policy", problems) if lenses else {},
        guidelines=text_of(settings.guidelines),
        comments=settings.comments or ("apart" if is_security else "inline"),
        is_security=is_security,
        min_severity=file.settings.min_severity or ("medium" if is_security else "low"),
        lookup_rounds=settings.lookup_rounds,
    )


def _built_in(name: str) -> str:
    return (Path(__file__).with_name("builtin") / f"{name}.md").read_text(encoding="utf-8")


def _security_lenses() -> list[LensSettings]:
    return [
        LensSettings.model_construct(id=name, question=_built_in(name).strip())
        for name in _SECURITY_LENSES
    ]


def _lenses(
    panel: Sequence[LensSettings], voter: str, where: str, table: ProviderTable, problems: Problems
) -> tuple[Lens, ...]:
    if not panel:
        problems.add(f"{where}.lenses", _NOT_INHERITED)
    lenses: dict[str, Lens] = {}
    for index, lens in enumerate(panel):
        if lens.id in lenses:
            problems.add(f"{where}.lenses.{index}.id", "repeats the id of another lens")
        table.check_name(f"{where}.lenses.{index}.provider", lens.provider, problems)
        lenses[lens.id] = Lens(lens.id, lens.question, lens.provider or voter)
    return tuple(lenses.values())


def _checked_prompt(text: str, allowed: Sequence[str], where: str, problems: Problems) -> str:
    """The prompt, with each placeholder written without spaces."""
    if not text.strip():
        problems.add(where, "must not be blank")
    for name in dict.fromkeys(inside.strip() for inside in _PLACEHOLDER.findall(text)):
        if name not in allowed:
            takes = f": it takes {', '.join(allowed) or 'none'}"
            problems.add(where, f"has an unknown placeholder{did_you_mean(name, allowed) or takes}")
    return _PLACEHOLDER.sub(lambda match: "{{" + match[1].strip() + "}}", text)


def _thresholds(
    policy: PolicySettings, lenses: int, where: str, problems: Problems
) -> dict[Confidence, int]:
    """The keep votes that each enabled confidence needs, highest first."""
    levels = {name: getattr(policy, name) for name in CONFIDENCES}
    if all(level in ("off", False) for level in levels.values()):
        problems.add(where, "turns every level off, so no finding could be kept")
    needed = {
        name: votes
        for name, level in levels.items()
        if (votes := _votes(level, lenses, f"{where}.{name}", problems))
    }
    for higher, lower in pairwise(needed):
        if needed[lower] > needed[higher]:
            problems.add(f"{where}.{lower}", f"must not need more votes than {higher}")
        elif needed[lower] == needed[higher]:
            cause = f"needs as many votes as {higher}, so it is never given: set it to off"
            problems.warn(f"{where}.{lower}", cause)
    return needed


def _votes(level: Level, lenses: int, where: str, problems: Problems) -> int | None:
    if not isinstance(level, ThresholdSettings):
        return {"unanimous": lenses, "majority": lenses // 2 + 1, "any": 1}.get(level or "off")
    if level.min_ratio and not level.min_votes:
        return math.ceil(Decimal(str(level.min_ratio)) * lenses)  # in floats, 0.28 * 25 > 7
    if level.min_ratio or not level.min_votes:
        problems.add(where, "must set either minVotes or minRatio")
    elif level.min_votes > lenses:
        problems.add(f"{where}.minVotes", f"must be at most {lenses}, the number of lenses")
    else:
        return level.min_votes
    return None
