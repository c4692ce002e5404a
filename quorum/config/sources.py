"""Finds and reads the two files of a run: the organisation's policy, and the config."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic.alias_generators import to_camel

from quorum.config import formats
from quorum.config.ci_file_rules import IN_CHECKOUT, CiFileRules
from quorum.config.files import ConfigFile, read_config
from quorum.config.organisation.policy import PolicyFile, read_policy
from quorum.config.problems import Problems
from quorum.config.settings import POLICY_ONLY
from quorum.config.variables import value_of

_OVERRIDDEN = (
    "QUORUM_CONFIG is not read, because --config-path (the Action's `config`) names another file."
    " For settings that a repository cannot replace, use QUORUM_POLICY"
)


class Sources(NamedTuple):
    """The two files of a run, read and not yet merged."""

    policy: PolicyFile | None
    config: ConfigFile
    warning: str | None


def read_sources(
    path: str | Path | None,
    env: Mapping[str, str],
    ci_rules: CiFileRules | None,
    *,
    with_policy: bool,
) -> Sources:
    problems = Problems()
    if path is not None and not str(path).strip():
        problems.add("--config", "must name a file")
    config_name = _named_by("QUORUM_CONFIG", env, ci_rules, problems)
    policy_name = _named_by("QUORUM_POLICY", env, ci_rules, problems) if with_policy else None
    problems.raise_any()
    policy = read_policy(policy_name, ci_rules) if policy_name else None
    name = config_name if path is None else str(path)
    # Named as guidelines, the job's secrets would reach a model. Only QUORUM_CONFIG is the job's
    # own file, and under a policy even that may be a repository's choice.
    is_confined = bool(ci_rules and (policy or path is not None))
    config = _read_config(name, policy, ci_rules, is_confined=is_confined) if name else ConfigFile()
    # At a terminal, --config is the ordinary way to try another file.
    is_overridden = ci_rules and config_name and path is not None
    return Sources(policy, config, _OVERRIDDEN if is_overridden else None)


def _named_by(
    variable: str, env: Mapping[str, str], ci_rules: CiFileRules | None, problems: Problems
) -> str | None:
    name = value_of(env, variable)
    if name and not Path(name).is_absolute():
        problems.add(variable, "must be an absolute path")
    elif name and ci_rules and ci_rules.reaches_checkout(Path(name)):
        problems.add(variable, IN_CHECKOUT)
    return name


def _read_config(
    name: str, policy: PolicyFile | None, ci_rules: CiFileRules | None, *, is_confined: bool
) -> ConfigFile:
    label = (ci_rules and ci_rules.label) or name
    problems = Problems(f"{label}: ")
    # Before it runs: code in this process could undo every other rule.
    if policy and policy.is_fixed("pythonConfig") and formats.is_code(Path(name)):
        policy.refuse("a Python config", "pythonConfig", problems)
        problems.raise_any()
    file = read_config(name, ci_rules, label, is_confined=is_confined)
    for field in POLICY_ONLY:
        if field in file.settings.model_fields_set:
            cause = "is only for an organisation's policy, which QUORUM_POLICY names"
            problems.add(to_camel(field), cause)
    problems.raise_any()
    return file
