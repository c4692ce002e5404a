"""Builds the base URL of a cloud's service from its region, project or resource."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from quorum.config.problems import Problems
from quorum.config.provider.partial import PartialProvider
from quorum.config.settings import PLACE
from quorum.config.variables import value_of
from quorum.providers.presets import AWS_REGION

_VARIABLES: dict[str, dict[str, tuple[str, ...]]] = {
    "bedrock": {"region": ("AWS_REGION", "AWS_DEFAULT_REGION")},
    "vertex": {"region": ("GOOGLE_CLOUD_LOCATION",), "project": ("GOOGLE_CLOUD_PROJECT",)},
}


def check_place(provider: PartialProvider, problems: Problems) -> None:
    known = _VARIABLES.get(provider.settings.preset or "", {})
    for field, presets in (("region", "bedrock and vertex"), ("project", "vertex")):
        if getattr(provider.settings, field) and field not in known:
            problems.add(provider.where(field), f"is only for {presets}")


def with_address(
    provider: PartialProvider, env: Mapping[str, str], problems: Problems
) -> PartialProvider:
    """With its whole base URL, and the region and project that the environment gives."""
    if provider.settings.preset == "bedrock":
        provider = _on_bedrock(provider, env, problems)
    elif provider.settings.preset == "vertex":
        provider = _on_vertex(provider, env, problems)
    url = (provider.base_url or "").rstrip("/")
    if provider.is_at_preset and not urlsplit(url).path:
        return provider.updated(base_url=url + provider.defaults.base_path)
    return provider


def require_place(provider: PartialProvider, problems: Problems) -> None:
    """For a provider that signs in: a key alone can do without them."""
    if provider.settings.preset == "bedrock" and not provider.settings.region:
        _missing(provider, "region", problems)
    if provider.settings.preset == "vertex" and "/projects/" not in (provider.base_url or ""):
        _missing(provider, "project", problems)


def _on_bedrock(
    provider: PartialProvider, env: Mapping[str, str], problems: Problems
) -> PartialProvider:
    in_host = re.search(rf"\.({AWS_REGION})\.", provider.origin.host if provider.origin else "")
    region = (
        in_host[1]
        if in_host and provider.is_at_preset
        else _place(provider, "region", env, problems)
    )
    if not (provider.base_url or region):
        _missing(provider, "region", problems)
        return provider
    url = provider.base_url or f"https://bedrock-runtime.{region}.amazonaws.com"
    return provider.updated(base_url=url, region=region)


def _on_vertex(
    provider: PartialProvider, env: Mapping[str, str], problems: Problems
) -> PartialProvider:
    region = _place(provider, "region", env, problems) or "global"
    project = _place(provider, "project", env, problems)
    url = (provider.base_url or f"https://{_vertex_host(region)}").rstrip("/")
    if "/projects/" in url:
        return provider
    url = url.removesuffix("/v1") + "/v1"
    if project:
        url += f"/projects/{project}/locations/{region}"
    elif provider.defaults.protocol == "anthropic":
        _missing(provider, "project", problems)
    return provider.updated(base_url=url)


def _vertex_host(region: str) -> str:
    if region in ("us", "eu"):
        return f"aiplatform.{region}.rep.googleapis.com"
    if region == "global":
        return "aiplatform.googleapis.com"
    return f"{region}-aiplatform.googleapis.com"


def _place(
    provider: PartialProvider, field: str, env: Mapping[str, str], problems: Problems
) -> str | None:
    given: str | None = getattr(provider.settings, field)
    names = [name for name in _variables(provider, field) if value_of(env, name)]
    if given or not names:
        return given
    value = value_of(env, names[0]) or ""
    # It becomes part of a URL that a credential is sent to.
    if not re.fullmatch(PLACE[field], value):
        problems.add(names[0], f"must be the id of a {field}, in lower case")
        return None
    return value


def _variables(provider: PartialProvider, field: str) -> tuple[str, ...]:
    return _VARIABLES[provider.settings.preset or ""][field]


def _missing(provider: PartialProvider, field: str, problems: Problems) -> None:
    problems.add(provider.where(field), f"is required: set it, or {_variables(provider, field)[0]}")
