"""Reads YAML 1.2 as plain data: no aliases, no repeated keys, and no types beyond JSON's.

Values are built from the parser's events, so that a limit stops the parse as soon as it is passed.
"""

from typing import Any

from strictyaml import ruamel  # type: ignore[import-untyped]

from quorum.config.formats import MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY, UnusableFileError

_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}
_ALLOWED_TAGS = {None, *_TYPED, *(f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map"))}


def parse_yaml(text: str) -> Any:
    """The parser's own messages quote the file, so only their positions are passed on."""
    try:
        return _Reader(text).document()
    except ruamel.error.MarkedYAMLError as error:
        mark = error.problem_mark
        raise _invalid(mark, _likely_cause(text, mark.index)) from None
    except ruamel.reader.ReaderError:
        raise UnusableFileError("holds a control character: save it as UTF-8 text") from None
    except (AssertionError, ValueError, OverflowError):
        # The scanner's answer to an unknown %YAML version, or to an escape beyond Unicode.
        raise UnusableFileError("is not valid YAML 1.2") from None


def _likely_cause(text: str, index: int) -> str:
    if text.startswith("\t", index):
        return "use spaces, not tabs"
    if text.startswith("```", index):
        return "remove the Markdown fence"
    if "\N{NO-BREAK SPACE}" in text:
        return "replace the non-breaking spaces with plain ones"
    return "check the indentation, quotes and brackets"


def _invalid(mark: Any, cause: str) -> UnusableFileError:
    place = f"line {mark.line + 1}, column {mark.column + 1}"
    return UnusableFileError(f"is not valid YAML at {place}: {cause}")


class _Reader:
    """Builds the values of one document from the parser's events."""

    def __init__(self, text: str) -> None:
        self._loader = ruamel.SafeLoader(text)
        self._count = 0

    def document(self) -> Any:
        self._take(ruamel.StreamStartEvent)
        start = self._take(ruamel.DocumentStartEvent)
        if not start:
            return None
        if start.version not in (None, (1, 2)):
            raise _invalid(start.start_mark, "only YAML 1.2 is read")
        value = self._value(depth=0)
        self._take(ruamel.DocumentEndEvent)
        if another := self._take(ruamel.DocumentStartEvent):
            raise _invalid(another.start_mark, "a config is one document")
        return value

    def _take(self, kind: type) -> Any:
        return self._loader.get_event() if self._loader.check_event(kind) else None

    def _node(self) -> Any:
        event = self._loader.get_event()
        self._count += 1
        if self._count > MAX_VALUES:
            raise UnusableFileError(TOO_MANY)
        if isinstance(event, ruamel.AliasEvent):
            raise _invalid(event.start_mark, "an alias is refused; quote text that starts with *")
        if event.tag not in _ALLOWED_TAGS:
            raise _invalid(event.start_mark, "this tag is refused; quote text that starts with !")
        return event

    def _value(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise UnusableFileError(TOO_DEEP)
        event = self._node()
        if isinstance(event, ruamel.ScalarEvent):
            return self._scalar(event)
        if isinstance(event, ruamel.MappingStartEvent):
            return self._mapping(depth)
        items = []
        while not self._take(ruamel.SequenceEndEvent):
            items.append(self._value(depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping = {}
        while not self._take(ruamel.MappingEndEvent):
            key = self._node()
            if not isinstance(key, ruamel.ScalarEvent):
                raise _invalid(key.start_mark, "a key must be text; quote text that starts with {")
            if key.value in mapping:
                raise _invalid(key.start_mark, "this key is repeated")
            mapping[key.value] = self._value(depth + 1)
        return mapping

    def _scalar(self, event: Any) -> Any:
        tag = event.tag or self._loader.resolve(ruamel.ScalarNode, event.value, event.implicit)
        if tag not in _TYPED:
            return event.value  # a date too: `api-version: 2024-10-21` is text in YAML 1.2
        try:
            return self._loader.construct_object(ruamel.ScalarNode(tag, event.value))
        except (ValueError, LookupError):
            raise _invalid(event.start_mark, "this value cannot be read; quote it") from None
