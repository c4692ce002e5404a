"""The checks on a provider that is reached over HTTP."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from quorum.config.problems import Problems
from quorum.config.provider.partial import PartialProvider
from quorum.config.provider.urls import url_problem
from quorum.config.settings import AuthSettings
from quorum.config.validation import field_path
from quorum.providers.endpoint import KeyHeader
from quorum.providers.presets import BEARER, PRESETS

_KEY_HEADERS = {"bearer": BEARER, "x-api-key": KeyHeader("x-api-key"), "none": None}
_OUR_HEADERS = ("content-type", "content-length", "transfer-encoding", "host")

# Each would replace the request, give the model a tool or get around the size guard.
_FORBIDDEN_BODY = {
    "openai-compatible": """
        model messages stream max_tokens max_completion_tokens tools tool_choice
        parallel_tool_calls functions function_call web_search_options plugins deferred_tools
        stop_server_tools_when x_search_filter preset models search_parameters compound_custom
        search_settings include_domains exclude_domains disable_tool_validation documents
        data_sources""",
    "openai-responses": """
        model input instructions stream background max_output_tokens tools tool_choice
        parallel_tool_calls max_tool_calls previous_response_id conversation prompt truncation
        context_management plugins preset models""",
    "anthropic": """
        model messages system stream max_tokens tools tool_choice mcp_servers container thread
        fallbacks fallback_credit_token context_management compaction""",
    "gemini": """
        contents systemInstruction generationConfig.maxOutputTokens tools toolConfig
        cachedContent""",
    "ollama": """
        model messages stream truncate shift options.num_ctx options.num_predict tools
        _debug_render_only""",
}


def key_header(provider: PartialProvider) -> KeyHeader | None:
    auth = provider.settings.auth
    if isinstance(auth, AuthSettings):
        return KeyHeader(auth.header.lower(), auth.prefix.lstrip())
    return _KEY_HEADERS.get(auth or "", provider.defaults.key_header)


def check_http(provider: PartialProvider, problems: Problems) -> None:
    for field, cause in _option_problems(provider):
        problems.add(provider.where(field), cause)
    for name, cause in _header_problems(provider):
        problems.add(f"{provider.where('headers')}.{field_path(name)}", cause)
    forbidden = _FORBIDDEN_BODY[provider.defaults.protocol].split()
    rules = [_plain(name).split(".") for name in (*forbidden, "__proto__")]
    for path, cause in _body_problems(provider.settings.extra_body or {}, rules):
        problems.add(f"{provider.where('extra_body')}.{field_path(*path)}", cause)


def _option_problems(provider: PartialProvider) -> Iterator[tuple[str, str]]:
    settings, protocol = provider.settings, provider.defaults.protocol
    if settings.base_url is not None and (cause := url_problem(settings.base_url)):
        yield "base_url", cause
    if _runs_tools(provider):
        yield "model", "names a model that runs tools, which a diff could direct: choose another"
    if isinstance(settings.auth, str) and settings.auth not in _KEY_HEADERS:
        yield "auth", "must be bearer, x-api-key, none or { header, prefix } for an HTTP provider"
    if (header := key_header(provider)) and header.name in _OUR_HEADERS:
        yield "auth", "names a header that quorum sets itself"
    for field in ("args", "command"):
        if getattr(settings, field) is not None:
            yield field, "is only for protocol claude-code"
    if settings.max_tokens_field and protocol != "openai-compatible":
        yield "max_tokens_field", "is only for protocol openai-compatible"
    if settings.structured_output == "json" and protocol == "anthropic":
        yield "structured_output", "must be schema or prompt: anthropic has no JSON mode"
    if protocol == "gemini" and "key" in map(str.lower, settings.query or ()):
        yield "query", "must not hold `key`: a URL ends up in logs, so use apiKeyEnv"


def _runs_tools(provider: PartialProvider) -> bool:
    origin, model = provider.origin, (provider.settings.model or "").lower()
    at_origin = [preset for preset in PRESETS.values() if origin and origin.belongs_to(preset)]
    globs = (glob for preset in (provider.defaults, *at_origin) for glob in preset.tool_models)
    return any(fnmatchcase(model, glob) for glob in globs)


def _header_problems(provider: PartialProvider) -> Iterator[tuple[str, str]]:
    carrier, seen = key_header(provider), set()
    for name in provider.settings.headers or ():
        lower = name.lower()
        if lower in _OUR_HEADERS:
            yield name, "is set by quorum"
        elif carrier and lower == carrier.name:
            yield name, "carries the key: name the key's variable in apiKeyEnv"
        elif lower in seen:
            yield name, "repeats another header in a different case"
        seen.add(lower)


def _plain(name: str) -> str:
    # Servers match field names loosely: Go ignores case, and Gemini takes snake_case too.
    return name.casefold().replace("_", "")


def _body_problems(
    body: Mapping[str, Any], rules: list[list[str]]
) -> Iterator[tuple[tuple[str, ...], str]]:
    for name, value in body.items():
        below = [rule[1:] for rule in rules if rule[0] == _plain(name)]
        if [] in below:
            hint = ": set maxTokens" if "tokens" in _plain(name) or "predict" in name else ""
            yield (name,), f"cannot be set in extraBody{hint}"
        elif below and not isinstance(value, dict):
            yield (name,), "must be a mapping, since quorum sets fields inside it"
        elif below:
            yield from (((name, *path), cause) for path, cause in _body_problems(value, below))
