"""The CI systems that describe a pull request in plain variables."""

from collections.abc import Mapping
from dataclasses import dataclass

from quorum.ci.job import Job, branch_name
from quorum.ci.runners.interface import Runner
from quorum.config.variables import value_of
from quorum.errors import UsageError


@dataclass(frozen=True, slots=True, kw_only=True)
class Platform:
    """The names of a system's variables."""

    name: str
    base_branch: str
    head: tuple[str, ...]
    """The first that is set counts. With none, the head is the commit that is checked out."""
    clone_url: str
    pull_request: str = ""
    """Its number on GitHub, for a system that can build from there."""
    request_id: str = ""
    """What stays the same from push to push, wherever the repository is."""
    default_branch: str = ""


PLATFORMS = (
    Platform(
        name="GitLab",
        base_branch="CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
        head=("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "CI_COMMIT_SHA"),
        clone_url="CI_REPOSITORY_URL",
        request_id="CI_MERGE_REQUEST_IID",
        default_branch="CI_DEFAULT_BRANCH",
    ),
    Platform(
        name="Bitbucket",
        base_branch="BITBUCKET_PR_DESTINATION_BRANCH",
        head=("BITBUCKET_COMMIT",),
        clone_url="BITBUCKET_GIT_HTTP_ORIGIN",
        request_id="BITBUCKET_PR_ID",
    ),
    Platform(
        name="Azure Pipelines",
        base_branch="SYSTEM_PULLREQUEST_TARGETBRANCH",
        head=("SYSTEM_PULLREQUEST_SOURCECOMMITID",),
        clone_url="BUILD_REPOSITORY_URI",
        pull_request="SYSTEM_PULLREQUEST_PULLREQUESTNUMBER",
        request_id="SYSTEM_PULLREQUEST_PULLREQUESTID",
    ),
    Platform(
        name="Jenkins",
        base_branch="CHANGE_TARGET",
        head=(),  # CHANGE_BRANCH is only a name: it can move, and a fork's can match one of ours.
        clone_url="GIT_URL",
        pull_request="CHANGE_ID",
    ),
    Platform(
        name="Buildkite",
        base_branch="BUILDKITE_PULL_REQUEST_BASE_BRANCH",
        head=("BUILDKITE_COMMIT",),
        clone_url="BUILDKITE_REPO",
        pull_request="BUILDKITE_PULL_REQUEST",
    ),
    Platform(
        name="Woodpecker",
        base_branch="CI_COMMIT_TARGET_BRANCH",
        head=("CI_COMMIT_SHA",),
        clone_url="CI_REPO_CLONE_URL",
        pull_request="CI_COMMIT_PULL_REQUEST",
    ),
)


def on_actions(env: Mapping[str, str]) -> bool:
    """GitHub Actions, or a runner that imitates it."""
    return bool(value_of(env, "GITHUB_ACTIONS") or value_of(env, "GITHUB_EVENT_NAME"))


def on_gitea(env: Mapping[str, str]) -> bool:
    """Gitea and Forgejo set GitHub's variables, and have none of its checks API."""
    return bool(value_of(env, "GITEA_ACTIONS") or value_of(env, "FORGEJO_ACTIONS"))


class OtherRunner(Runner):
    """Any of `PLATFORMS`, or a system that is told what to review with `--base`."""

    def read_job(self) -> Job:
        return _read_variables(self.env)


def _read_variables(env: Mapping[str, str]) -> Job:
    for platform in PLATFORMS:
        if base := value_of(env, platform.base_branch):
            heads = filter(None, (value_of(env, name) for name in platform.head))
            number = value_of(env, platform.pull_request) or ""
            upstream_url = _upstream_url(env)
            return Job(
                head=next(heads, "HEAD"),
                base_branch=branch_name(base),
                pull_request=int(number) if number.isdecimal() else None,
                request_id=value_of(env, platform.request_id),
                clone_url=value_of(env, platform.clone_url),
                upstream_url=upstream_url,
                # In a fork, the variable names the fork's.
                default_branch=None if upstream_url else value_of(env, platform.default_branch),
            )
    raise UsageError(
        "quorum cannot tell what to review: this is not a pull request's job on GitHub Actions, "
        f"{', '.join(platform.name for platform in PLATFORMS)} or Gitea, or its variables did not "
        "reach this process. Name the base branch with `quorum ci --base REF`."
    )


def _upstream_url(env: Mapping[str, str]) -> str | None:
    """GitLab runs a fork's merge request in the fork, whose branch of that name is not the base."""
    target = value_of(env, "CI_MERGE_REQUEST_PROJECT_URL")
    own = value_of(env, "CI_PROJECT_URL")
    return f"{target}.git" if target and own and target != own else None
