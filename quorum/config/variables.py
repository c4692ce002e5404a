"""The layers above the files: the `QUORUM_*` environment variables, and the flags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from quorum.config.model import FailOn
from quorum.config.problems import did_you_mean
from quorum.severity import Severity

COMMAND_VARIABLE = "QUORUM_CLAUDE_CODE_COMMAND"


class Flags(NamedTuple):
    """What a command's flags, the Action's inputs or a program's arguments give, unchecked."""

    profiles: Sequence[str]
    fail_on: FailOn | None
    min_severity: Severity | None
    fixes: bool = False


@dataclass(frozen=True, slots=True)
class RoleVariables:
    """One role's variables. Each sets the provider field of its name, and is checked there."""

    preset: str | None
    protocol: str | None
    base_url: str | None
    model: str | None
    context_tokens: str | None
    api_key: str | None = field(repr=False)

    def values(self) -> dict[str, str]:
        """Those that are set, by field."""
        return {name: value for name in ROLE_FIELDS if (value := getattr(self, name))}


ROLE_FIELDS = tuple(each.name for each in fields(RoleVariables))


def role_variable(role: str, field: str) -> str:
    return f"QUORUM_{role}_{field}".upper()


_ROLES = ("research", "voter")
KNOWN_VARIABLES = (
    "QUORUM_CONFIG",
    "QUORUM_POLICY",
    "QUORUM_PROFILES",
    COMMAND_VARIABLE,
    *(role_variable(role, field) for role in _ROLES for field in ROLE_FIELDS),
    "QUORUM_API_KEY",
    "QUORUM_CACHE_KEY",
    "QUORUM_DATABASE_URL",
    "QUORUM_DEBUG",
    "QUORUM_DEFAULT_BRANCH",
    "QUORUM_GITHUB_APP_ID",
    "QUORUM_GITHUB_APP_PRIVATE_KEY",
    "QUORUM_GITHUB_ORG_TOKEN",
    "QUORUM_GITHUB_REPOSITORY",
    "QUORUM_GITLAB_TOKEN",
)
_DEPRECATED = tuple(
    f"{role}_{field}".upper() for role in _ROLES for field in ("base_url", "api_key", "model")
)


def value_of(env: Mapping[str, str], name: str) -> str | None:
    """A variable, trimmed. A blank one is unset."""
    return env.get(name, "").strip() or None


def name_in_use(env: Mapping[str, str], name: str) -> str | None:
    """The name if it is set, else its deprecated alias if that is."""
    alias = name.removeprefix("QUORUM_")
    names = (name, alias) if alias in _DEPRECATED else (name,)
    return next((each for each in names if value_of(env, each)), None)


def read_role(env: Mapping[str, str], role: str) -> RoleVariables | None:
    """None when no variable of the role is set."""

    def read(field: str) -> str | None:
        name = name_in_use(env, role_variable(role, field))
        return value_of(env, name) if name else None

    variables = RoleVariables(*map(read, ROLE_FIELDS))
    return variables if variables.values() else None


def deprecation_warning(env: Mapping[str, str]) -> str:
    names = (name for name in _DEPRECATED if value_of(env, name))
    return "; ".join(f"{name} is deprecated: set QUORUM_{name} instead" for name in names)


def typo_warning(env: Mapping[str, str], key_variables: set[str | None]) -> str:
    """Names each `QUORUM_` variable that neither quorum nor a provider's `apiKeyEnv` reads."""
    ours = {name for name in env if name.startswith("QUORUM_") and value_of(env, name)}
    return "; ".join(
        f"{name} is not a variable quorum reads{_closest(name)}"
        for name in sorted(ours.difference(KNOWN_VARIABLES, key_variables))
    )


def _closest(name: str) -> str:
    # Every name shares the prefix, which would make any two of them look alike.
    known = (other.removeprefix("QUORUM_") for other in KNOWN_VARIABLES)
    return did_you_mean(name.removeprefix("QUORUM_"), known).replace('"', '"QUORUM_', 1)
