"""A file of cases."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import (
    Discriminator,
    Tag,
    ValidationError,
    field_validator,
)
from pydantic_core import ErrorDetails

from quorum.bench.cases import Case, CommitCase, PairCase, RangeCase, ReleaseCase, SuiteSection
from quorum.bench.sets import SETS
from quorum.errors import ConfigError, UsageError

# Pydantic's own words for these name its patterns and our classes.
_PATTERNS = {
    "github": "write the repository as OWNER/NAME",
    "commit": "write the full id of a commit",
    "fix_commit": "write the full id of a commit",
    "file": "write a path from the root of the repository",
}
_PROBLEMS = {
    "string_pattern_mismatch": "write a plain package name or version, or a range as BASE..HEAD",
    "extra_forbidden": "unknown key",
    "model_type": "must be a JSON object",
}


_TAGS = ("<releases>", "<ranges>", "<commit>", "<pair>")


def _tag(case: object) -> str:
    fields = case if isinstance(case, dict) else {}
    if fields.get("kind") == "pair":
        return "<pair>"
    if "kind" in fields or "github" in fields:
        return "<commit>"
    return "<releases>" if "package" in fields else "<ranges>"


class Suite(SuiteSection):
    """The cases of one file."""

    about: str | None = None
    cases: tuple[
        Annotated[
            Annotated[ReleaseCase, Tag("<releases>")]
            | Annotated[RangeCase, Tag("<ranges>")]
            | Annotated[CommitCase, Tag("<commit>")]
            | Annotated[PairCase, Tag("<pair>")],
            Discriminator(_tag),
        ],
        ...,
    ]

    @field_validator("cases")
    @classmethod
    def _named_once(cls, cases: tuple[Case, ...]) -> tuple[Case, ...]:
        if not cases or len({case.id for case in cases}) < len(cases):
            raise ValueError("list at least one case, and give each an `id` of its own")
        return cases


def load_suite(path: Path = SETS["advisories"]) -> Suite:
    try:
        return Suite.model_validate(json.loads(path.read_bytes()), context=path.parent)
    except OSError as error:
        raise UsageError(f"Cannot read the suite {path}: {error.strerror}.") from None
    except ValidationError as error:
        problems = (f"{path}: {_field(each)}: {_problem(each)}" for each in error.errors())
        raise ConfigError(*problems) from None
    except ValueError as error:
        raise UsageError(f"{path}: a suite is a JSON file, and this is not: {error}.") from None


def _field(error: ErrorDetails) -> str:
    return ".".join(str(step) for step in error["loc"] if step not in _TAGS) or "top"


def _problem(error: ErrorDetails) -> str:
    if error["type"] == "string_pattern_mismatch" and error["loc"][-1] in _PATTERNS:
        return _PATTERNS[str(error["loc"][-1])]
    if error["type"] == "literal_error" and error["loc"][-1] == "kind":
        return "write pair, introducing, everyday or everyday-flawed"
    return _PROBLEMS.get(error["type"], error["msg"])
