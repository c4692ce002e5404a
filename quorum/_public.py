"""Everything that `import quorum` offers."""

from quorum.config.load import load_config
from quorum.config.model import Config
from quorum.errors import ChangeTooLargeError, ConfigError, GitError, QuorumError, UsageError
from quorum.library.functions import (
    areview_diff,
    areview_range,
    areview_staged,
    review_diff,
    review_range,
    review_staged,
)
from quorum.providers.interface import Message, Provider, ProviderError, Reply, Request, Usage
from quorum.reports.formats import render
from quorum.review.finding import Finding
from quorum.review.options import Progress
from quorum.review.result import Result

__all__ = [
    "ChangeTooLargeError",
    "Config",
    "ConfigError",
    "Finding",
    "GitError",
    "Message",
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
    "load_config",
    "render",
    "review_diff",
    "review_range",
    "review_staged",
]
