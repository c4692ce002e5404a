"""One result, many formats. A format is a module of this package with a `render` function."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from quorum.review.result import Result


def render(result: "Result", format_name: str) -> str:
    """The whole report as `json`, `text`, `markdown`, `sarif`, `gitlab`, `sast` or `patch`."""
    report: str = importlib.import_module(f"quorum.reports.{format_name}").render(result)
    return report
