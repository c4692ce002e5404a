"""Tells apart the errors that model APIs report."""

import contextlib
import html
import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from quorum.providers.interface import ErrorKind, ProviderError

# Patterns are left uncompiled, since most runs see no failure.
_OVERFLOW = (
    "context_length_exceeded|maximum context length|input tokens exceed the configured limit"
    "|prompt is too long|exceed context limit|exceeds the maximum number of tokens allowed"
    "|(longer than|greater than|exceeds) the context length|exceed_context_size_error"
    "|request.too.large|input is too long|exceeds the context window"
)
# Codes only: Gemini's ordinary rate limit also speaks of quota and billing.
_SPENT_QUOTA = (
    "insufficient_quota|credit_balance_exhausted|organization_usage_limit_exceeded"
    "|_spend_limit_(exceeded|reached)|PerDay"
)
# These three have no code of their own. They count only at the start of the server's sentence.
_NO_CREDIT = "credit balance is too low"
_LIMIT_REACHED = (
    r"reached your specified (\w+ )?API usage limits|billing hard limit|too many tokens per day"
)
_FILTERED = (
    "blocked by content filtering policy|violat(e|ing) our usage policy"
    "|limited access to this content for safety reasons"
)
_REFUSED = '"(content_filter|content_policy_violation|cyber_policy)"'
_NO_SUCH_MODEL = '"(model_not_found|model_decommissioned)"'
# The status that each of these errors has when it does not come inside a 200.
_STATUS_OF = {
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    **dict.fromkeys(("rate_limit_exceeded", "rate_limit_error", "too_many_requests"), 429),
    **dict.fromkeys(("server_error", "api_error", "internal_error", "internal_server_error"), 500),
    **dict.fromkeys(("service_unavailable", "server_is_overloaded", "slow_down"), 503),
    "timeout_error": 504,
    "overloaded_error": 529,
}
_GEMINI_DELAY = r'"retryDelay":\s*"([\d.]{1,20})s"'
_MAX_SEARCHED_CHARS = 65_536
_OPENING_CHARS = 200

_ADVICE = {
    400: "Check model, structuredOutput, temperature, maxTokensField and extraBody.",
    401: "Check the API key.",
    403: "Check that the API key may use this model.",
    **dict.fromkeys(
        (404, 410),
        "Check model and baseUrl. If the model is retired, name another. A pull request is "
        "reviewed with its base's config, so set the Action's `model` and `context_tokens` inputs "
        "(elsewhere QUORUM_RESEARCH_MODEL and QUORUM_RESEARCH_CONTEXT_TOKENS; for a separate "
        "voter, QUORUM_VOTER_MODEL and QUORUM_VOTER_CONTEXT_TOKENS), or `/quorum accept` the one "
        "that changes it.",
    ),
    429: "Lower concurrency, or try again later.",
}
_NO_WORKSPACE = (
    "the key needs a valid workspace. Create the key in a workspace, or name one in "
    "ANTHROPIC_WORKSPACE_ID."
)


def http_failure(status: int | None, error: object, headers: Mapping[str, str]) -> ProviderError:
    """`error` is the reply's error, or its whole text. One inside a 200 may have no status."""
    text = (error if isinstance(error, str) else json.dumps(error))[:_MAX_SEARCHED_CHARS]
    server_message = error.get("message") if isinstance(error, dict) else error
    server_message = server_message if isinstance(server_message, str) else json.dumps(error)
    delay = _delay(headers, text)
    kind, message = _classify(
        status, text, server_message[:_OPENING_CHARS], waits=delay is not None
    )
    if delay is not None and kind == "http":
        message += f" It asked for a wait of {delay:,.0f} s."
    retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    return ProviderError(
        kind,
        message,
        status=status,
        server_message=server_message,
        retry=True if status == 402 and retry is None else retry,
        retry_after=delay,
        retired=kind == "http" and bool(re.search(_NO_SUCH_MODEL, text)),
    )


def status_in(error: object) -> int | None:
    """A server that has already sent 200 puts the real status, or a name for it, in the error."""
    if not isinstance(error, dict):
        return None
    codes = [str(error.get(field)) for field in ("code", "status", "type")]
    numbers = [int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)]
    named = [_STATUS_OF[code] for code in codes if code in _STATUS_OF]
    return next(iter(numbers + named), None)


def web_page_failure(status: int, body: bytes) -> ProviderError | None:
    """A proxy's sign-in page comes with a status that says all is well."""
    if not (200 <= status < 300 and re.match(rb"(\xef\xbb\xbf)?\s*<", body)):
        return None
    page = body[:_MAX_SEARCHED_CHARS].decode(errors="replace")
    title = re.search("<title>([^<]*)</title>", page, re.IGNORECASE)
    message = (
        "the server sent a web page, such as a login page, in place of an answer. Check that "
        "baseUrl is the API's address, and that no proxy in front of it asks for a sign-in."
    )
    # Unescaped, so that a token in it can be recognised and hidden.
    return ProviderError(
        "invalid-response", message, server_message=html.unescape(title[1]) if title else ""
    )


def _classify(status: int | None, text: str, opening: str, *, waits: bool) -> tuple[ErrorKind, str]:
    """`opening` is the start of the server's own sentence."""
    answered = f"the server answered HTTP {status}" if status else "the server reported an error"
    # First, since this error quotes what the model wrote.
    if '"json_validate_failed"' in text:
        return "invalid-response", f"{answered}: the model's reply was not valid JSON."
    # Another status may repeat the request, whose words must not pause the provider.
    spent = status in (None, 402, 403, 429) and re.search(_SPENT_QUOTA, text)
    if spent or (status == 402 and not waits) or re.search(_LIMIT_REACHED, opening, re.IGNORECASE):
        return "quota", f"{answered}: the account's quota is spent. Add credit or raise its limit."
    if _NO_CREDIT in opening.lower():
        return "quota", f"{answered}: the account's credit is spent. Add credit."
    if status == 413 or re.search(_OVERFLOW, text, re.IGNORECASE):
        advice = "Lower contextTokens to the context length that the server gives this model."
        return "too-large", f"{answered}: the request is too large for it. {advice}"
    if re.search(_REFUSED, text) or re.search(_FILTERED, opening, re.IGNORECASE):
        return "refusal", f"{answered}: its content filter refused the request. Set a fallback."
    if status is None:
        return "invalid-response", f"{answered} in place of an answer."
    return "http", answered + _explanation(status, text)


def _explanation(status: int, text: str) -> str:
    if 300 <= status < 400:
        return ", a redirect, which is never followed. Correct baseUrl."
    if "API_KEY_INVALID" in text:
        return f". {_ADVICE[401]}"
    if status == 400 and "anthropic-workspace-id" in text:
        return f": {_NO_WORKSPACE}"
    if re.search(_NO_SUCH_MODEL, text):
        return f". {_ADVICE[404]}"
    otherwise = "Try again later." if status >= 500 else "Check the provider's settings."
    return f". {_ADVICE.get(status, otherwise)}"


def _delay(headers: Mapping[str, str], text: str) -> float | None:
    after = headers.get("retry-after", "")
    in_body = found[1] if (found := re.search(_GEMINI_DELAY, text)) else ""
    for value, unit in ((headers.get("retry-after-ms", ""), 0.001), (after, 1), (in_body, 1)):
        with contextlib.suppress(ValueError):
            if 0 <= float(value) < math.inf:
                return float(value) * unit
    with contextlib.suppress(ValueError, OverflowError):
        if date := parsedate_tz(after):
            return max(0, mktime_tz(date) - time.time())
    return None
