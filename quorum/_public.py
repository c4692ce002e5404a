"""Everything that `import quorum` offers."""

from quorum.config.load import load_config
from quorum.config.model import Config
from quorum.errors import ChangeTooLargeError, ConfigError, GitError, QuorumError, UsageError
from quorum.library.functions import (
    areview_diff,
    areview_range,
    areview_staged,
    areview_working_tree,
    review_diff,
    review_range,
    review_staged,
    review_working_tree,
)
from quorum.providers.interface import Message, Provider, ProviderError, Reply, Request, Usage
from quorum.reports.formats import render
from quorum.review.finding import Edit, Finding, Patch
from quorum.review.options import Progress
from quorum.review.result import Result

__all__ = [
    "ChangeTooLargeError",
    "Config",
    "ConfigError",
    "Edit",
    "Finding",
    "GitError",
    "Message",
    "Patch",
    "Progress",
    "Provider",
    "ProviderError",
    "QuorumError",
    "Reply",
    "Request",
    "Result",
    "Usage",
    "UsageError",
    "areview_diff",
    "areview_range",
    "areview_staged",
    "areview_working_tree",
    "load_config",
    "render",
    "review_diff",
    "review_range",
    "review_staged",
    "review_working_tree",
]
