"""Tells which forge a job's pull request lives on, and imports only that forge's client."""

from quorum.ci.forges.github import access as github
from quorum.ci.forges.github.git_only import GitOnly
from quorum.ci.forges.gitlab import access as gitlab
from quorum.ci.forges.interface import Forge, ForgeContext
from quorum.ci.runners.platforms import on_actions, on_gitea


def find_forge(context: ForgeContext) -> Forge:
    # GitHub comes first, since any runner can be told to post there.
    return _find_github(context) or _find_gitlab(context) or Forge()


def _find_github(context: ForgeContext) -> Forge | None:
    """With as much of the API as the job's credentials reach."""
    env, origin = context.env, context.origin
    access = github.find_access(env, context.github_token, origin.url if origin else None)
    if access and access.usable and not on_gitea(env):
        from quorum.ci.forges.github.forge import GitHub

        return GitHub(access, context)
    if on_actions(env) and not on_gitea(env):
        context.warn("no check run is posted without `github_token` (or GITHUB_TOKEN).")
    return GitOnly(access, context) if access else None


def _find_gitlab(context: ForgeContext) -> Forge | None:
    access = gitlab.find_access(context.env)
    if access is None:
        return None
    from quorum.ci.forges.gitlab.forge import GitLab

    return GitLab(access, context)
