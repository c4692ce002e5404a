"""The checks on a `claude-code` provider, and the search for its executable."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from quorum.config.ci_file_rules import IN_CHECKOUT, CiFileRules
from quorum.config.problems import Problems
from quorum.config.provider.partial import PartialProvider
from quorum.config.variables import COMMAND_VARIABLE, value_of

ClaudeAuth = Literal["inherit", "login", "api-key"]

_AUTH_MODES: tuple[ClaudeAuth, ...] = ("inherit", "login", "api-key")
_HTTP_ONLY = (
    "base_url",
    "headers",
    "query",
    "extra_body",
    "temperature",
    "max_tokens",
    "max_tokens_field",
    "system_prompt",
)
# No other flag is accepted, so that `args` cannot loosen the isolation.
_FLAGS = {
    "--effort": ("low|medium|high|xhigh|max", "low, medium, high, xhigh or max"),
    "--fallback-model": ("(?!-)[!-~]+", "a model"),
    "--max-budget-usd": (r"(?=.*[1-9])[0-9]+(\.[0-9]+)?", "a positive number"),
    "--betas": ("(?!-)[!-~]+", "the names of betas"),
}


def auth_mode(provider: PartialProvider) -> ClaudeAuth:
    return next((mode for mode in _AUTH_MODES if mode == provider.settings.auth), "inherit")


def check_claude(provider: PartialProvider, problems: Problems) -> None:
    settings = provider.settings
    for field in _HTTP_ONLY:
        if getattr(settings, field) is not None:
            problems.add(provider.where(field), "cannot be used with protocol claude-code")
    if settings.auth not in (None, *_AUTH_MODES):
        problems.add(provider.where("auth"), "must be inherit, login or api-key for claude-code")
    if settings.structured_output == "json":
        problems.add(
            provider.where("structured_output"), "must be schema or prompt for claude-code"
        )
    if settings.command and (cause := command_problem(settings.command, None)):
        problems.add(provider.where("command"), cause)
    arguments(provider, problems)


def arguments(provider: PartialProvider, problems: Problems) -> tuple[str, ...]:
    """`args`, each as `--flag=value`."""
    values: dict[str, str] = {}
    words = enumerate(provider.settings.args or ())
    for index, word in words:
        where = f"{provider.where('args')}.{index}"
        flag, equals, value = word.partition("=")
        if flag not in _FLAGS:
            problems.add(where, f"must be one of {', '.join(_FLAGS)}")
            break
        if not equals:
            _, value = next(words, (index, ""))
        pattern, expected = _FLAGS[flag]
        if flag in values:
            problems.add(where, f"repeats {flag}")
        elif not re.fullmatch(pattern, value):
            problems.add(where, f"{flag} takes {expected}")
        elif flag == "--betas" and auth_mode(provider) != "api-key":
            problems.add(where, "--betas needs auth api-key")
        values[flag] = value
    return tuple(f"{flag}={value}" for flag, value in values.items())


def command_problem(command: str, ci_rules: CiFileRules | None) -> str | None:
    path = Path(command)
    if path.suffix.lower() in (".cmd", ".bat"):
        return "is a Windows script, which needs a shell: name claude.exe instead"
    if path.is_absolute():
        return IN_CHECKOUT if ci_rules and ci_rules.reaches_checkout(path) else None
    if ci_rules:
        return "must be an absolute path in CI"
    if "/" in command or "\\" in command:
        return "must be an absolute path, or a name to find on PATH"
    return None


def search_path(env: Mapping[str, str], ci_rules: CiFileRules | None) -> list[Path]:
    """The entries of PATH that the change under review cannot fill."""
    entries = map(Path, env.get("PATH", "").split(os.pathsep))
    return [
        e for e in entries if e.is_absolute() and not (ci_rules and ci_rules.reaches_checkout(e))
    ]


def find_command(
    provider: PartialProvider,
    env: Mapping[str, str],
    ci_rules: CiFileRules | None,
    problems: Problems,
) -> str:
    from_variable = value_of(env, COMMAND_VARIABLE)
    named = from_variable or provider.settings.command
    where = COMMAND_VARIABLE if from_variable else provider.where("command")
    if named and command_problem(named, ci_rules if from_variable else None):
        return ""  # already reported
    command = Path(named or "claude")
    if command.is_absolute():
        candidates = [command]
    else:
        name = command.with_suffix(".exe") if os.name == "nt" else command
        candidates = [entry / name for entry in search_path(env, ci_rules)]
    found = next((path for path in candidates if shutil.which(path)), None)
    if found is None and named:
        problems.add(where, "names no executable file")
    elif found is None:
        problems.add(
            provider.label, f"claude CLI not found; install Claude Code or set {COMMAND_VARIABLE}"
        )
    elif ci_rules and ci_rules.reaches_checkout(found):
        problems.add(where if named else f"{provider.label}: the claude on PATH", IN_CHECKOUT)
    return str(found or "")
