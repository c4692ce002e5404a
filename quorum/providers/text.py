"""Makes text from either side of a call safe to send or to show."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, quote_plus, urlsplit

from quorum.providers.endpoint import Endpoint
from quorum.providers.presets import PRESETS

MAX_QUOTED_CHARS = 500

_SURROGATE = re.compile("[\ud800-\udfff]")
# Anything shorter is a placeholder such as `EMPTY`, and hiding it would garble ordinary words.
_SHORTEST_TOKEN = 8
_CLAUDES_KEY = re.compile(r"(ANTHROPIC|CLAUDE_CODE)_\w*(KEY|TOKEN)", re.IGNORECASE)
_ANY_CREDENTIAL = re.compile("KEY|TOKEN|SECRET|PASS|CUSTOM_HEADERS", re.IGNORECASE)


def well_formed(text: str) -> str:
    """Replaces lone surrogates, which UTF-8 cannot carry."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    return _hide(_spellings(each for each in secrets if len(each) >= _SHORTEST_TOKEN), text)


class Redactor:
    """Hides an endpoint's secrets, in case its server repeats them."""

    def __init__(self, endpoint: Endpoint | None) -> None:
        keys = list(keys_of(endpoint)) if endpoint else []
        settings = list(_settings(endpoint)) if endpoint else []
        self._keys = _spellings(key for key in keys if len(key) >= _SHORTEST_TOKEN)
        self._secrets = _spellings(keys + settings)

    def reply(self, text: str) -> str:
        return _hide(self._keys, text)

    def quote(self, server_message: str) -> str:
        """One short printable line. It is cut last, so that no secret is left half hidden."""
        line = " ".join(_hide(self._secrets, server_message)[: 4 * MAX_QUOTED_CHARS].split())
        return "".join(char if char.isprintable() else "?" for char in line[:MAX_QUOTED_CHARS])


def keys_of(endpoint: Endpoint) -> Iterator[str]:
    yield endpoint.api_key or ""
    yield from (v for name, v in endpoint.environment.items() if _CLAUDES_KEY.fullmatch(name))


def _settings(endpoint: Endpoint) -> Iterator[str]:
    url, preset = urlsplit(endpoint.base_url), PRESETS.get(endpoint.preset or "")
    # A cloud's own path holds no secret, and its errors repeat words of it, such as `anthropic`.
    path = "" if preset and preset.has_host(url.hostname or "") else url.path
    for value in (path, *endpoint.headers.values(), *endpoint.query.values()):
        yield value
        yield from _tokens(value)
    yield from _tokens(endpoint.extra_body)
    yield from _tokens([v for n, v in endpoint.environment.items() if _ANY_CREDENTIAL.search(n)])


def _tokens(value: object) -> Iterator[str]:
    """The pieces that could be a credential by themselves, such as what follows `Bearer`."""
    if isinstance(value, str):
        pieces = (value, *value.split(), *value.split("/"))
        yield from (piece for piece in pieces if len(piece) >= _SHORTEST_TOKEN)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _tokens(item)


def _spellings(secrets: Iterable[str]) -> list[str]:
    """Each secret as it is, in a URL and in JSON, longest first."""
    spellings = set()
    for secret in map(well_formed, filter(None, secrets)):
        in_json = json.dumps(secret)[1:-1]
        spellings |= {secret, quote(secret), quote(secret, safe=""), quote_plus(secret)}
        spellings |= {in_json, in_json.replace("/", "\\/")}
    return sorted(spellings, key=len, reverse=True)


def _hide(secrets: list[str], text: str) -> str:
    found = [re.escape(secret) for secret in secrets if secret in text]
    return re.sub("|".join(found), "[redacted]", text) if found else text
