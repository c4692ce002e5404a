"""Loads the config from a commit that the pull request cannot write."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from quorum.change.mirror import Worktree
from quorum.change.model import Change, ChangeFlag
from quorum.ci.commits import ConfigSource
from quorum.ci.policy_file import POLICY_VARIABLE, FetchedPolicy
from quorum.ci.settings import GateOptions
from quorum.config.ci_file_rules import CiFileRules
from quorum.config.load import load_config
from quorum.config.model import Config
from quorum.errors import ConfigError

_NAME = "--config-path (the Action's `config`)"
_CHANGED = (
    "The gate's own config changes. This review used the base's, and later ones will use this."
)


@dataclass(frozen=True, slots=True)
class TrustedConfig:
    """A config, and where in the repository it came from."""

    config: Config
    commit: str | None = None
    files: frozenset[str] = frozenset()
    """The config and its prompt files, as paths in the repository."""

    def flags(self, change: Change) -> Iterator[ChangeFlag]:
        for file in change.files:
            if self.files & {file.path, file.old_path}:
                yield ChangeFlag("config-changed", file.path, _CHANGED)


@dataclass(frozen=True, slots=True)
class BaseFile:
    """The repository's config, in a worktree of the commit that supplies it."""

    path: str
    commit: str
    worktree: Worktree

    @property
    def file(self) -> Path:
        return self.worktree.root / self.path


def find_base_file(path: str, source: ConfigSource, worktree: Worktree) -> BaseFile:
    base = BaseFile(path, source.commit, worktree)
    worktree.checkout(base.file)
    if not base.file.is_symlink() and not base.file.exists():
        raise ConfigError(
            f"{_NAME}: {path} is not on {source.place}. A change cannot bring its own config, so "
            "merge that file first, and only then name it here."
        )
    return base


def repository_path(written: str) -> str:
    path = posixpath.normpath(written.strip())
    if posixpath.isabs(path) or path.split("/")[0] in (".", ".."):
        raise ConfigError(
            f"{_NAME}: must name a file inside the repository, relative to its root, such as "
            ".github/quorum.yaml. For a file elsewhere, set QUORUM_CONFIG."
        )
    return path


@dataclass(slots=True)
class ConfigLoader:
    """Loads the config from the policy and the base's file.

    Each is set once it has been fetched, so `is_advisory` works after a fetch has failed.
    """

    options: GateOptions
    env: Mapping[str, str] = field(repr=False)
    checkout: Path | None
    expects_policy: bool
    """The `policy` input is set, so no setting is certain until that file has been fetched."""
    policy: FetchedPolicy | None = None
    base: BaseFile | None = None

    def load(self) -> TrustedConfig:
        options = self.options
        config = load_config(
            self.base.file if self.base else None,
            env=self._variables(),
            profiles=options.profiles,
            fail_on=options.fail_on,
            min_severity=options.min_severity,
            fixes=options.fixes,
            purpose="scan" if options.no_model else "review",
            ci_rules=self._ci_rules(),
        )
        if options.allow_incomplete:
            config.check_allow_incomplete()
        if self.base is None:
            return TrustedConfig(config)
        file, root = self.base.file, self.base.worktree.root
        read = (file, file.resolve(), *config.prompt_files)
        inside = (each.relative_to(root).as_posix() for each in read if each.is_relative_to(root))
        return TrustedConfig(config, self.base.commit, frozenset(inside))

    def is_advisory(self, *, has_valid_inputs: bool) -> bool:
        """Whether `failOn` is known to be `none`, although `load` failed or was never reached."""
        if self.expects_policy and self.policy is None:
            return False
        policy = self._inspect(None, POLICY_VARIABLE)
        if policy is None:
            return False
        if policy.is_fixed("failOn"):
            return policy.fail_on == "none"
        if self.options.fail_on:
            return self.options.fail_on == "none"
        # An invalid input, or a file that could not be fetched, may have set another `failOn`.
        if not has_valid_inputs or (self.options.config_path is not None and self.base is None):
            return False
        file = self.base.file if self.base else None
        whole = self._inspect(file, POLICY_VARIABLE, "QUORUM_CONFIG")
        return whole is not None and whole.fail_on == "none"

    def _inspect(self, file: Path | None, *variables: str) -> Config | None:
        """The config from `file` and these variables alone, with no model. None if that fails."""
        env = {name: value for name, value in self._variables().items() if name in variables}
        try:
            return load_config(file, env=env, purpose="inspect", ci_rules=self._ci_rules())
        except (Exception, SystemExit):  # The error to report is the run's own.
            return None

    def _variables(self) -> Mapping[str, str]:
        return {**self.env, POLICY_VARIABLE: str(self.policy.path)} if self.policy else self.env

    def _ci_rules(self) -> CiFileRules:
        def provide(path: Path) -> None:
            for each in (self.base, self.policy):
                if each:
                    each.worktree.checkout(path)

        return CiFileRules(
            self.checkout,
            provide if self.base or self.policy else None,
            label=self.base.path if self.base else None,
            policy_label=self.policy.name if self.policy else None,
        )
