"""Where the pull request is checked out, if anywhere, and where the rest is fetched from."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from quorum.certificates import FILE_VARIABLES
from quorum.change.git import Git, search_path
from quorum.change.remote import Remote, origin_of
from quorum.change.repository import Repository, find_repository
from quorum.ci.job import Job
from quorum.config.ci_file_rules import IN_CHECKOUT, CiFileRules
from quorum.config.variables import value_of
from quorum.errors import ConfigError, GitError, UsageError

_REMOTE_BRANCHES = "refs/remotes/origin/"
# A URL or scp's form. Nothing before the last `@` is taken, since it may be a password.
_ON_A_SERVER = re.compile(r"(?:\w+://(?:.*@)?[^/@]+/|(?:[^/]*@)?[^/@:]+:(?!//))([^@?#]+)")
# OpenSSL, requests and git read certificate authorities from these by themselves.
_CLIENT_VARIABLES = (
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
)


@dataclass(frozen=True, slots=True)
class Workspace:
    """The job's directory. It is only ever read."""

    repository: Path | None
    """The top of the git checkout."""
    untrusted: Path | None
    """A directory that holds everything that the pull request may have written."""

    def origin(self, job: Job) -> Remote | None:
        """Where the base branch is, as far as the checkout and the CI system tell."""
        if job.upstream_url:
            return Remote(job.upstream_url)
        saved = self._saved_origin()
        # Some runners keep the checkout's credentials in a helper, which is never run here.
        has_credentials = re.match(r"https?://[^/]*@", job.clone_url or "")
        if job.clone_url and (not saved or (has_credentials and not saved.authorization)):
            return Remote(job.clone_url)
        return saved

    def default_branch(self) -> str | None:
        """The remote's, as the checkout recorded it."""
        ref = self._ask_git("symbolic-ref", "--quiet", f"{_REMOTE_BRANCHES}HEAD")
        return ref.removeprefix(_REMOTE_BRANCHES) or None

    def branch_tip(self, branch: str) -> str | None:
        """The checkout's copy of the remote's branch.

        The name must match exactly: a local branch or a tag can be the pull request's own.
        """
        return self._ask_git("show-ref", "--verify", "--hash", _REMOTE_BRANCHES + branch) or None

    def _saved_origin(self) -> Remote | None:
        found = self._find_repository()
        return origin_of(found, self.repository) if found and self.repository else None

    def _ask_git(self, *arguments: str) -> str:
        """Empty if git has no answer."""
        found = self._find_repository()
        try:
            return found.git.text(*arguments) if found else ""
        except GitError:
            return ""

    def _find_repository(self) -> Repository | None:
        if self.repository is None:
            return None
        git = Git(self.repository, {"PATH": search_path(outside=self.untrusted)})
        try:
            return find_repository(git)
        except UsageError:
            return None


def find_workspace(env: Mapping[str, str], cwd: Path) -> Workspace:
    """The checkout may be above the working directory, or anywhere under GITHUB_WORKSPACE."""
    named = value_of(env, "GITHUB_WORKSPACE")
    outer = Path(named).resolve() if named else None
    start = cwd.resolve()
    if outer and not start.is_relative_to(outer):
        start = outer
    repository = next((each for each in (start, *start.parents) if (each / ".git").exists()), None)
    if outer and not (repository and outer.is_relative_to(repository)):
        return Workspace(repository, outer)
    return Workspace(repository, repository)


def refuse_authorities_in(checkout: Path | None, env: Mapping[str, str]) -> None:
    """A certificate authority of the pull request's own could send the job's keys elsewhere."""
    ci_rules = CiFileRules(checkout)
    for name in (*FILE_VARIABLES, *_CLIENT_VARIABLES):
        value = env.get(name, "").strip()
        paths = filter(None, (value, *value.split(os.pathsep)))
        if any(ci_rules.reaches_checkout(Path(path)) for path in paths):
            raise ConfigError(f"{name}: {IN_CHECKOUT}.")


def path_of(origin: Remote | None) -> str | None:
    """The repository's path on its server, such as `org/app`. None for one on disk."""
    found = _ON_A_SERVER.fullmatch(origin.url) if origin else None
    return found[1].strip("/").removesuffix(".git") if found else None
