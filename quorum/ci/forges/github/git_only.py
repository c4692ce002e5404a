"""A repository that is reached through git alone: on Gitea, or on GitHub without a token."""

import base64

from quorum.change.remote import Remote
from quorum.ci.forges.github.access import GitHubAccess, repository_at
from quorum.ci.forges.interface import Forge, ForgeContext
from quorum.ci.runners.platforms import on_actions
from quorum.config.variables import value_of


class GitOnly(Forge):
    """Knows where to fetch from, and posts nothing."""

    def __init__(self, access: GitHubAccess, context: ForgeContext) -> None:
        self.repository = access.repository
        self._access = access
        self._context = context

    def remote(self, origin: Remote | None) -> Remote | None:
        """The token goes to its own repository, and nowhere else."""
        access, env, token = self._access, self._context.env, self._token()
        if origin:
            # On Actions the checkout may be a fork's, whose branches must not supply the config.
            repository = repository_at(origin.url, access.server_url)
            is_ours = (repository or "").lower() == access.repository.lower()
            if is_ours and (not token or (origin.authorization and not on_actions(env))):
                return origin
            if not repository and not value_of(env, "GITHUB_SERVER_URL"):
                return origin
        return _remote(access.clone_url, token)

    def remote_of(self, repository: str) -> Remote:
        token = self._context.org_token or self._token()
        return _remote(f"{self._access.server_url}/{repository}", token)

    def is_own_checkout(self, origin: Remote | None) -> bool:
        if not on_actions(self._context.env) or origin is None:
            return True
        path = origin.url.lower().replace(":", "/").rstrip("/").removesuffix(".git")
        on_disk = path.startswith(("/", "file/"))
        return on_disk or path.endswith(f"/{self._access.repository.lower()}")

    def _token(self) -> str | None:
        return self._access.token


def _remote(url: str, token: str | None) -> Remote:
    basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return Remote(url, f"Basic {basic}" if token else None)
