"""Finds a provider's key, and keeps it to the endpoint that it is meant for."""

import re
from collections.abc import Mapping

from quorum.config.problems import Problems
from quorum.config.provider.claude_options import auth_mode
from quorum.config.provider.partial import PartialProvider
from quorum.config.variables import value_of

VISIBLE_ASCII = re.compile("[!-~]+")

_ANTHROPIC_KEY = "ANTHROPIC_API_KEY"
NOT_A_KEY = "must only contain visible ASCII characters, which an HTTP header can carry"
_FIX = "Export it with the provider's key."
_FIX_IN_CI = (
    "Pass the key to this job from a secret (in the Action, as api_key). A pull request from a"
    " fork gets secrets only under pull_request_target, and Dependabot only its own secrets."
)


def check_key_fields(provider: PartialProvider, problems: Problems) -> None:
    """What can be checked without reading a key's variable."""
    literal = _literal_key(provider)
    if literal and not VISIBLE_ASCII.fullmatch(literal):
        problems.add(provider.where("api_key"), NOT_A_KEY)
    if _takes_key(provider):
        return
    cause = f"is set, but auth is {'not api-key' if provider.is_claude_code else 'none'}"
    if literal:
        problems.add(provider.where("api_key"), f"{cause}, so it would never be sent")
    if provider.settings.api_key_env:
        problems.add(provider.where("api_key_env"), cause)


def find_key(
    provider: PartialProvider, env: Mapping[str, str], problems: Problems, *, in_ci: bool
) -> str | None:
    if not _takes_key(provider):
        return None
    key = _literal_key(provider) or _read_key(provider, env, problems, in_ci)
    origin = provider.origin
    if key and origin and not origin.is_private:
        cause = "sends the key over plain http to a host other than this machine"
        problems.warn(provider.where("base_url"), cause)
    if key and key in (provider.settings.query or {}).values():
        problems.add(provider.where("query"), "must not hold the key: a URL ends up in logs")
    return key


def may_sign_in(provider: PartialProvider, env: Mapping[str, str]) -> bool:
    """Like a preset's key, a vendor's variables are read unasked only for its own hosts."""
    settings, defaults = provider.settings, provider.defaults
    if not defaults.vendor or settings.api_key or settings.api_key_env or settings.auth == "none":
        return False
    has_key = value_of(env, defaults.key_variable or "")
    return settings.sign_in is not None or (provider.reads_preset_variables and not has_key)


def _takes_key(provider: PartialProvider) -> bool:
    return (
        auth_mode(provider) == "api-key"
        if provider.is_claude_code
        else provider.settings.auth != "none"
    )


def _literal_key(provider: PartialProvider) -> str:
    return (provider.settings.api_key or "").strip()


def _read_key(
    provider: PartialProvider, env: Mapping[str, str], problems: Problems, in_ci: bool
) -> str | None:
    variable = provider.settings.api_key_env or _default_variable(provider, problems)
    if variable is None:
        return None
    key = value_of(env, variable)
    if key is None:
        # A key pasted into apiKeyEnv can pass for a name, but hardly for one in capitals.
        name = variable if variable.isupper() else "the variable that apiKeyEnv names"
        fix = _FIX_IN_CI if in_ci else _FIX
        if provider.defaults.vendor and not provider.settings.api_key_env:
            fix += f" To sign in without a key, set {_sign_in_variables(provider)}."
        problems.add(provider.label, f"{name} is not set. {fix}")
    elif not VISIBLE_ASCII.fullmatch(key):
        problems.add(variable, NOT_A_KEY)
    return key


def _default_variable(provider: PartialProvider, problems: Problems) -> str | None:
    if provider.is_claude_code:
        return _ANTHROPIC_KEY
    variable, origin = provider.defaults.key_variable, provider.origin
    if origin is None or not (variable or provider.defaults.vendor):
        return None
    if provider.reads_preset_variables:
        if variable is None:
            problems.add(provider.label, f"has no credentials: set {_sign_in_variables(provider)}.")
        return variable
    problems.warn(
        provider.where("base_url"),
        f"is another origin, so {variable or _sign_in_variables(provider)} is not read: to send a"
        " key there, set apiKeyEnv or the role's key variable"
        + (", and to sign in there, set signIn" if provider.defaults.vendor else ""),
    )
    return None


def _sign_in_variables(provider: PartialProvider) -> str:
    from quorum.providers.credentials.vendors import VENDORS

    assert provider.defaults.vendor
    return " and ".join(VENDORS[provider.defaults.vendor].required.values())
