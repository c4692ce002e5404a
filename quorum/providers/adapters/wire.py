"""What every adapter reads from a reply, and the lenient types that it reads it with."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from quorum.providers.interface import ProviderError, Reply, Usage

T = TypeVar("T")

Ending = Literal["complete", "truncated", "refusal", "off-schema"]
Endings = Mapping[str | None, Ending]
"""What each stop reason means. One that is not listed is a failed call."""

Count = Annotated[int, BeforeValidator(lambda n: n if type(n) is int and 0 <= n < 10**12 else 0)]
"""A count of tokens. A bad one does not spoil the answer that it comes with."""

Items = Annotated[list[T], Field(fail_fast=True)]


class Wire(BaseModel):
    """The base of a vendor's JSON. It ignores unknown fields, and takes null for absent."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if type(data) is dict else data


class CamelWire(Wire):
    """`Wire`, for a format whose names are in camel case."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class WireReply(NamedTuple):
    """A reply taken out of its vendor's format, before its stop reason is judged."""

    text: str
    stop: str | None
    usage: Usage
    detail: str = ""
    """The server's explanation of the stop."""
    error: object = None
    """An error that it reports beside the text."""

    def reply(self, endings: Endings) -> Reply:
        ending = endings.get(self.stop)
        if ending in ("complete", "truncated"):
            return Reply(self.text, self.usage, truncated=ending == "truncated")
        server_message = f"stop reason: {self.stop or 'none'} {self.detail}"
        if ending == "refusal":
            message = "the model refused the request. Try another model."
            raise ProviderError("refusal", message, usage=self.usage, server_message=server_message)
        if ending == "off-schema":
            message = (
                "the server could not hold the reply to the schema."
                " If that keeps happening, set `structuredOutput: prompt`."
            )
            raise ProviderError(
                "invalid-response", message, usage=self.usage, server_message=server_message
            )
        message = "the reply did not end as a finished answer does. Check protocol and baseUrl."
        raise ProviderError(
            "invalid-response", message, usage=self.usage, server_message=server_message
        )
