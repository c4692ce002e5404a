"""Which GitHub repository a run belongs to, and the credentials for it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from quorum.ci.forges.interface import SERVER_URL
from quorum.config.variables import value_of
from quorum.errors import ConfigError

_REPOSITORY = re.compile(r"[\w-][\w.-]*/(?!\.+$)[\w.-]+", re.ASCII)
_NAME_THE_SERVER = ("GITHUB_SERVER_URL", "GITHUB_API_URL", "QUORUM_GITHUB_REPOSITORY")
_SCP_URL = re.compile(r"^(?:[^/@]+@)?([^/:]+):(?!//)/?")


@dataclass(frozen=True, slots=True, kw_only=True)
class GitHubAccess:
    """With an App's credentials, `token` is None."""

    server_url: str
    api_url: str
    repository: str
    token: str | None = field(default=None, repr=False)
    app_id: str = ""
    private_key: str = field(default="", repr=False)

    @property
    def clone_url(self) -> str:
        return f"{self.server_url}/{self.repository}"

    @property
    def usable(self) -> bool:
        return bool(self.token or self.app_id)


def find_access(
    env: Mapping[str, str], token: str | None, origin: str | None
) -> GitHubAccess | None:
    """None when nothing ties this run to a repository on GitHub. `origin` is the remote's URL."""
    app_id = value_of(env, "QUORUM_GITHUB_APP_ID") or ""
    private_key = value_of(env, "QUORUM_GITHUB_APP_PRIVATE_KEY") or ""
    server_url, api_url = _urls(env)
    repository = _named_repository(env) or repository_at(origin or "", server_url)
    if bool(app_id) != bool(private_key):
        raise ConfigError("QUORUM_GITHUB_APP_ID and QUORUM_GITHUB_APP_PRIVATE_KEY: set both")
    if app_id and not repository:
        raise ConfigError(
            "QUORUM_GITHUB_REPOSITORY: is required, since the remote is not on "
            f"{urlsplit(server_url).hostname}. For GitHub Enterprise, set GITHUB_SERVER_URL."
        )
    if not repository:
        return None
    # A runner's token and GITHUB_REPOSITORY, passed on without its URLs, may be another server's.
    is_guess = not any(value_of(env, name) for name in _NAME_THE_SERVER)
    if token and is_guess and origin and _split(origin).hostname not in (None, "github.com"):
        raise ConfigError(
            "GITHUB_SERVER_URL: is required, since the remote is not on github.com and the token "
            "may not be for it."
        )
    return GitHubAccess(
        server_url=server_url,
        api_url=api_url,
        repository=repository,
        token=None if app_id else token,
        app_id=app_id,
        # Many secret stores hold one line only.
        private_key=private_key.replace("\\n", "\n"),
    )


def _urls(env: Mapping[str, str]) -> tuple[str, str]:
    """Either gives the other, so an Enterprise token never falls back to github.com."""
    server, api = _url(env, "GITHUB_SERVER_URL"), _url(env, "GITHUB_API_URL")
    if api and not server:
        on_own_host = api.replace("://api.", "://", 1)
        server = api.removesuffix("/api/v3") if api.endswith("/api/v3") else on_own_host
    server = server or "https://github.com"
    host = urlsplit(server).hostname or ""
    hosted = host == "github.com" or host.endswith(".ghe.com")
    return server, api or (f"https://api.{host}" if hosted else f"{server}/api/v3")


def _url(env: Mapping[str, str], name: str) -> str | None:
    url = value_of(env, name)
    if url and not SERVER_URL.fullmatch(url):
        raise ConfigError(f"{name}: must be an http:// or https:// URL with no user name")
    return url and url.rstrip("/")


def _named_repository(env: Mapping[str, str]) -> str | None:
    for name in ("QUORUM_GITHUB_REPOSITORY", "GITHUB_REPOSITORY"):
        if repository := value_of(env, name):
            if not _REPOSITORY.fullmatch(repository):
                raise ConfigError(f"{name}: must be OWNER/NAME")
            return repository
    return None


def _split(origin: str) -> SplitResult:
    try:
        return urlsplit(_SCP_URL.sub(r"ssh://\1/", origin))
    except ValueError:
        return urlsplit("")


def repository_at(origin: str, server_url: str) -> str | None:
    url = _split(origin)
    path = url.path.strip("/").removesuffix(".git")
    same_host = url.hostname == urlsplit(server_url).hostname
    return path if same_host and _REPOSITORY.fullmatch(path) else None
