"""What the gate is asked to do: the command's options, laid over the Action's inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from quorum.ci.runners.mounts import path_in_this_step
from quorum.config.model import FailOn
from quorum.config.variables import role_variable, value_of
from quorum.errors import ConfigError
from quorum.severity import Severity

_VARIABLE_OF_INPUT = {
    "profiles": "QUORUM_PROFILES",
    "ca_file": "SSL_CERT_FILE",
    **{
        name: role_variable("research", name)
        for name in ("preset", "model", "context_tokens", "base_url", "api_key")
    },
}
_TOKEN, _ORG_TOKEN, _CACHE_KEY = "GITHUB_TOKEN", "QUORUM_GITHUB_ORG_TOKEN", "QUORUM_CACHE_KEY"
# A claude-code provider hands the environment to a child, which has no use for these.
_GATE_SECRETS = (
    _TOKEN,
    _ORG_TOKEN,
    _CACHE_KEY,
    "QUORUM_GITHUB_APP_PRIVATE_KEY",
    "QUORUM_GITLAB_TOKEN",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class GateOptions:
    """The options of `quorum ci` that bear on the review."""

    config_path: str | None = None
    base: str | None = None
    head: str | None = None
    profiles: tuple[str, ...] = ()
    fail_on: FailOn | None = None
    min_severity: Severity | None = None
    fixes: bool = False
    allow_incomplete: bool = False
    no_model: bool = False
    cache_dir: Path | None = None
    transcript_dir: Path | None = None
    leads: tuple[Path, ...] = ()


class Inputs(BaseSettings):
    """The Action's inputs. Those that stand for a variable are checked with the config."""

    model_config = SettingsConfigDict(frozen=True, env_prefix="INPUT_")

    config: str | None = None
    policy: str | None = None
    preset: str | None = None
    model: str | None = None
    context_tokens: str | None = None
    base_url: str | None = Field(default=None, repr=False)
    api_key: str | None = Field(default=None, repr=False)
    profiles: str | None = None
    fail_on: FailOn | None = None
    min_severity: Severity | None = None
    allow_incomplete: bool = False
    no_model: bool = False
    fixes: bool = False
    leads: str = ""
    """One path a line."""
    ca_file: str | None = None
    cache_key: str | None = Field(
        default=None, repr=False, validation_alias=AliasChoices("INPUT_CACHE_KEY", _CACHE_KEY)
    )
    check_name: str = "Quorum review"
    github_token: str | None = Field(
        default=None, repr=False, validation_alias=AliasChoices("INPUT_GITHUB_TOKEN", _TOKEN)
    )
    org_token: str | None = Field(
        default=None, repr=False, validation_alias=AliasChoices("INPUT_ORG_TOKEN", _ORG_TOKEN)
    )

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: Any, init_settings: Any, env_settings: Any, *_: Any, **__: Any
    ) -> tuple[Any, ...]:
        """The gate is handed its environment: it comes as the keyword argument `env`."""
        env_settings.env_vars = {k.lower(): v for k, v in init_settings.init_kwargs["env"].items()}
        return (env_settings,)

    def apply_defaults_to(self, options: GateOptions, env: Mapping[str, str]) -> GateOptions:
        """An input fills in what the command's options leave unset."""
        lines = filter(None, map(str.strip, self.leads.splitlines()))
        leads = (path_in_this_step(Path(line), env) for line in lines)
        return replace(
            options,
            config_path=self.config if options.config_path is None else options.config_path,
            fail_on=options.fail_on or self.fail_on,
            min_severity=options.min_severity or self.min_severity,
            allow_incomplete=options.allow_incomplete or self.allow_incomplete,
            no_model=options.no_model or self.no_model,
            fixes=options.fixes or self.fixes,
            leads=options.leads or tuple(leads),
        )

    def config_variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """The environment that the config is loaded from."""
        kept = {
            name: value
            for name, value in env.items()
            if name not in _GATE_SECRETS and not name.startswith("INPUT_")
        }
        given = ((variable, getattr(self, name)) for name, variable in _VARIABLE_OF_INPUT.items())
        return kept | {variable: value for variable, value in given if value}


def read_inputs(env: Mapping[str, str]) -> tuple[Inputs, ConfigError | None]:
    """The usable inputs, and the error of the others: a check run must be able to report it."""
    given = {name: value for name in env if (value := value_of(env, name))}
    try:
        return _inputs_from(given), None
    except ValidationError as error:
        problems = {str(each["loc"][0]): each["msg"] for each in error.errors()}
    usable = _inputs_from(
        {k: v for k, v in given.items() if k.lower().removeprefix("input_") not in problems}
    )
    causes = (f"input {name}: {cause.removeprefix('Input ')}" for name, cause in problems.items())
    return usable, ConfigError(*causes)


def inputs_behind(message: str) -> list[str]:
    """Tells someone who wrote `with:` which input a variable in an error message stands for."""
    return [
        f"In the Action, {variable} is the input `{name}`."
        for name, variable in _VARIABLE_OF_INPUT.items()
        if variable in message and f"the input `{name}`" not in message
    ]


def _inputs_from(env: Mapping[str, str]) -> Inputs:
    return Inputs(env=env)
