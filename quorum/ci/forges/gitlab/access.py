"""Which merge request a job belongs to, and the credentials for it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from quorum.ci.forges.interface import SERVER_URL
from quorum.config.variables import value_of
from quorum.errors import ConfigError

TOKEN_VARIABLE = "QUORUM_GITLAB_TOKEN"

_IDENTITY = ("CI_SERVER_URL", "CI_MERGE_REQUEST_PROJECT_ID", "CI_MERGE_REQUEST_IID")


@dataclass(frozen=True, slots=True, kw_only=True)
class GitLabAccess:
    """At least one of the tokens is set."""

    server_url: str
    project_id: int
    """Of the target project, also when the job runs in a fork."""
    iid: int
    token: str | None = field(repr=False)
    job_token: str | None = field(repr=False)


def find_access(env: Mapping[str, str]) -> GitLabAccess | None:
    """None outside a merge request's pipeline, and where no token reached this process."""
    token, job_token = _token(env, TOKEN_VARIABLE), _token(env, "CI_JOB_TOKEN")
    if not value_of(env, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME") or not (token or job_token):
        return None
    server, project, iid = (value_of(env, name) or "" for name in _IDENTITY)
    is_url = SERVER_URL.fullmatch(server)
    if is_url and project.isdecimal() and iid.isdecimal():
        return GitLabAccess(
            server_url=server.rstrip("/"),
            project_id=int(project),
            iid=int(iid),
            token=token,
            job_token=job_token,
        )
    if token:
        raise ConfigError(
            f"{TOKEN_VARIABLE}: needs {', '.join(_IDENTITY)} as GitLab sets them. With your own "
            "`docker run`, pass them in with `-e`."
        )
    return None


def _token(env: Mapping[str, str], name: str) -> str | None:
    token = value_of(env, name)
    if token and not re.fullmatch("[!-~]+", token):
        raise ConfigError(f"{name}: holds a character that no token has. Copy it again.")
    return token
