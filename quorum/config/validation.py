"""Checks a file's data against `Settings`, in words that never repeat a value."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from quorum.config import settings
from quorum.config.problems import Problems, did_you_mean, not_one_of
from quorum.config.settings import Section, Settings

_KEY = "[key]"
# A key such as `apiKey:sk-1`, typed without its space, holds a value, so it is not shown.
_SAFE_TO_SHOW = re.compile(rf"[\w$.-]{{1,64}}|{settings.TICKER}", re.ASCII)

_CAUSES = {
    "missing": "is required",
    "model_type": "must be a mapping",
    "dict_type": "must be a mapping",
    "list_type": "must be a list",
    "too_short": "must not be empty",
    "bool_type": "must be true or false",
    "int_type": "must be a whole number, in digits alone and without quotes",
    "float_type": "must be a number",
    "decimal_type": "must be a number",
    "decimal_parsing": "must be a number",
    "string_type": "must be text",
    "invalid-json-value": "must be a JSON value",
}
_PATTERN_CAUSES = {
    settings.NAME: f"must be a name matching {settings.NAME}",
    settings.VARIABLE: "must be the name of an environment variable, not the key itself",
    settings.HEADER_NAME: "must be an HTTP header name",
    settings.PRINTABLE: "must only contain printable ASCII characters",
    settings.NOT_BLANK: "must not be blank",
    settings.FINDING_ID: "must be a finding's id: 16 lower-case hex digits",
    settings.PLACE["region"]: "must be the id of a region, in lower case",
    settings.PLACE["project"]: "must be the id of a project, in lower case",
    settings.USER: "must be a login, without the @",
    settings.TEAM: "must be ORG/TEAM as in the team's URL, or a GitLab group's path, without the @",
    settings.TICKER: "must be a ticker in capitals, such as QRUM:STAN",
}
_LATER_VERSION = "must be 1, the only config version this quorum reads: upgrade for a later one"
_BAD_LEVEL = "must be unanimous, majority, any, off, { minVotes: N } or { minRatio: R }"


def validate(data: dict[str, Any], problems: Problems, *, is_code: bool) -> Settings:
    """Raises a ConfigError that lists every problem of the data's shape."""
    try:
        return Settings.model_validate(data, context={"is_code": is_code})
    except ValidationError as error:
        details = error.errors(include_url=False)
    for detail in details:
        path = [part for part in detail["loc"] if part not in (settings.SCALAR, settings.MAPPING)]
        problems.add(field_path(*(part for part in path if part != _KEY)), _cause(detail, path))
    raise problems.error()


def field_path(*parts: str | int) -> str:
    """Joins keys that came from a file."""
    names = (str(part) for part in parts)
    return ".".join(name if _SAFE_TO_SHOW.fullmatch(name) else "(not shown)" for name in names)


def _cause(detail: ErrorDetails, path: Sequence[str | int]) -> str:
    kind, value, context = detail["type"], detail["input"], detail.get("ctx", {})
    if kind == "extra_forbidden":
        return f"is not a known field{_field_hint(path)}"
    if kind == "value_error":
        return str(context["error"])
    if kind == "string_pattern_mismatch":
        return _PATTERN_CAUSES[context["pattern"]]
    if kind == "string_type" and isinstance(value, int | float):
        return "must be text: quote it"
    if kind != "literal_error":
        return _CAUSES.get(kind) or re.sub(r"^\w+ should", "must", detail["msg"])
    if path == ["version"]:
        return "must be 1, without quotes" if value == "1" else _LATER_VERSION
    if path[-2:-1] == ["policy"] and path[-1] in settings.PolicySettings.model_fields:
        return _BAD_LEVEL
    cause = not_one_of(str(value), re.findall("'(.+?)'", context["expected"]))
    return f"{cause}, or {{ users: [...], teams: [...] }}" if path == ["dismissals"] else cause


def _field_hint(path: Sequence[str | int]) -> str:
    name = str(path[-1])
    if not _SAFE_TO_SHOW.fullmatch(name):
        return ": look for a non-breaking space, or a colon with no space after it"
    return did_you_mean(name, _fields(Settings, path[:-1]))


def _fields(shape: Any, path: Sequence[str | int]) -> list[str]:
    """The field names of the section that `path` leads to from the type `shape`."""
    origin, arguments = get_origin(shape), get_args(shape)
    if origin in (dict, list):
        return _fields(arguments[-1], path[1:])
    if origin is not None:
        forms = arguments[:1] if origin is Annotated else arguments
        return [name for form in forms for name in _fields(form, path)]
    if not (isinstance(shape, type) and issubclass(shape, Section)):
        return []
    fields = {field.alias or name: field for name, field in shape.model_fields.items()}
    return _fields(fields[str(path[0])].annotation, path[1:]) if path else list(fields)
