"""Base URLs and their origins, which decide where a key may go."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from quorum.providers.endpoint import is_loopback
from quorum.providers.presets import Preset

_DEFAULT_PORTS = {"http": 80, "https": 443}
# Parsers disagree about which host a URL with one of these names.
_AMBIGUOUS = re.compile(r"[\s\\\x00-\x1f\x7f]")
_HOST = re.compile(r"([\w-]+\.)*[\w-]+|[0-9a-f.]*:[0-9a-f:.]+", re.ASCII)


class UrlOrigin(NamedTuple):
    """The scheme, host and port of a URL."""

    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _DEFAULT_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{host}{port}"

    @property
    def is_this_machine(self) -> bool:
        return is_loopback(self.host)

    @property
    def is_private(self) -> bool:
        """Nobody on the network can read what is sent there."""
        return self.scheme == "https" or self.is_this_machine

    def belongs_to(self, preset: Preset) -> bool:
        if preset.hosts:
            return (self.scheme, self.port) == ("https", 443) and preset.has_host(self.host)
        return self == origin_of(preset.base_url)


def origin_of(url: str | None) -> UrlOrigin | None:
    """None unless `url` is an http(s) URL with a host."""
    if not url or _AMBIGUOUS.search(url):
        return None
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").removesuffix("."), parts.port
        if host.count(".") == 3 and host.replace(".", "").isdigit():
            ipaddress.IPv4Address(host)
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not _HOST.fullmatch(host):
        return None
    return UrlOrigin(parts.scheme, host, _DEFAULT_PORTS[parts.scheme] if port is None else port)


def url_problem(url: str) -> str | None:
    if origin_of(url) is None:
        return "must be an http:// or https:// URL with a host"
    if "@" in urlsplit(url).netloc:
        return "must not hold a user name or password: send a key with apiKeyEnv or a key variable"
    if "?" in url or "#" in url:
        return "must not hold a query or a fragment: set `query` in a config file"
    return None
