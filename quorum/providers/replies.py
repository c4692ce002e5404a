"""Reads a reply that must be exactly one JSON object of a known shape."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from quorum.providers.interface import ProviderError, Reply
from quorum.providers.text import well_formed

Shape = TypeVar("Shape", bound=BaseModel)

# Far more than a model can write, and small enough to keep a hostile reply cheap to refuse.
MAX_OBJECT_CHARS = 2 * 1024 * 1024
MAX_VALUES = 50_000
MAX_DEPTH = 32

_THINKING = re.compile(r"<(think|thinking)>.*?</\1>", re.DOTALL)
_END_OF_THINKING = re.compile("</think>")
_MOST_ENDS_TRIED = 32
_FENCE = re.compile(r"(`{3,}+|~{3,}+)[ \t]*+(?:json)?", re.IGNORECASE)


def closed_object(**properties: object) -> dict[str, Any]:
    """The one form of object schema that all vendors take: no titles, references or optionals."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def read_object(reply: Reply, shape: type[Shape]) -> Shape:
    """A code fence and leading thoughts, closed by their tag, may surround it. Nothing else."""
    if reply.truncated:
        advice = "Raise maxTokens, or lower the model's thinking effort."
        raise ProviderError("truncated", f"the reply was cut off at its limit. {advice}")
    value = _object_in(reply.text, shape.model_fields)
    try:
        # Strict JSON mode fills a tuple from an array, and never takes "false" for a boolean.
        document = well_formed(json.dumps(value, ensure_ascii=False, allow_nan=False))
        return shape.model_validate_json(document, strict=True)
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        where = ".".join(map(str, first["loc"]))
        raise _invalid("does not have the shape asked for", f"{where}: {first['msg']}") from None
    except ValueError:
        raise _invalid("holds a number that JSON cannot") from None


def _object_in(text: str, fields: Iterable[str]) -> dict[str, Any]:
    text = text.removeprefix("\ufeff").strip()
    thinking = _THINKING.match(text)
    try:
        return _parse(_unfenced(text[thinking.end() :] if thinking else text))
    except ProviderError:
        # Some chat templates put the opening tag in the prompt. This comes second, since an
        # object may well quote the closing one.
        if (split := _split_at_end_of_thinking(text)) is None:
            raise
    thoughts, answer = split
    if any(_says_more(thoughts, field, answer.get(field)) for field in fields):
        advice = "Have the server keep thinking apart from the reply, or use another model."
        raise ProviderError("invalid-response", f"the reply holds two answers. {advice}")
    return answer


def _split_at_end_of_thinking(text: str) -> tuple[str, dict[str, Any]] | None:
    """Thoughts may quote the tag too, so their end is the first that an object follows."""
    for tag in islice(_END_OF_THINKING.finditer(text), _MOST_ENDS_TRIED):
        with suppress(ProviderError):
            return text[: tag.start()], _parse(_unfenced(text[tag.end() :]))
    return None


def _says_more(thoughts: str, field: str, answered: object) -> bool:
    """Whether they give the field a value that is neither the answer's, nor empty or false.

    They may then be the real answer, and the tag and all after it a quotation from the diff.
    """
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    for key in re.finditer(rf"""["']{field}["']\s*+:\s*+""", thoughts):
        try:
            drafted, _ = decoder.raw_decode(thoughts, key.end())
        except (ValueError, RecursionError):
            return True
        if drafted and drafted != answered:
            return True
    return False


def _unfenced(text: str) -> str:
    text = text.strip()
    if (fence := _FENCE.match(text)) and text.endswith(fence[1], fence.end()):
        text = text[fence.end() : -len(fence[1])].strip()
    return text


def _parse(text: str) -> dict[str, Any]:
    if not text:
        raise _invalid("is empty")
    if len(text) > MAX_OBJECT_CHARS:
        raise _invalid(f"is over {MAX_OBJECT_CHARS:,} characters long")
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise _invalid("is not exactly one JSON object")
    _check_extent(value)
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {well_formed(key): value for key, value in pairs}
    if len(mapping) < len(pairs):
        raise _invalid("repeats a key")
    return mapping


def _check_extent(value: dict[str, Any]) -> None:
    level: list[Any] = [value]
    count = 0
    for _ in range(MAX_DEPTH):
        containers = (each for each in level if isinstance(each, dict | list))
        level = [v for each in containers for v in (each.values() if type(each) is dict else each)]
        count += len(level)
        if count > MAX_VALUES:
            raise _invalid(f"holds more than {MAX_VALUES:,} values")
        if not level:
            return
    raise _invalid(f"is nested more than {MAX_DEPTH} levels deep")


def _invalid(problem: str, server_message: str = "") -> ProviderError:
    advice = "Set structuredOutput to schema if the server supports it, or use another model."
    return ProviderError(
        "invalid-response", f"the reply {problem}. {advice}", server_message=server_message
    )
