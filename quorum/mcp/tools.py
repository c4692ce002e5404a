"""The tools. Their arguments say which change to review, and nothing about how."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import ClassVar

from pydantic import BaseModel, ConfigDict, Field

from quorum.change.diff import parse_diff
from quorum.change.local import read_range
from quorum.change.model import Change
from quorum.change.working_tree import WorkingTree

Read = Callable[[], Change]
Source = AbstractContextManager[Read]

INSTRUCTIONS = (
    "Quorum reviews a change for security flaws, as the project's merge gate does. Call"
    " review_working_tree when you have finished changing code, before you commit or report that"
    " you are done. Fix what blocks, and review again. Only the verdict `passed` is a pass. Never"
    " hide code from the review or loosen its config to get one."
)
_THEN = " It can take minutes and calls paid models. Read `verdict`, then do what `next` says."


class Call(BaseModel):
    """The arguments of one tool."""

    # A misspelt argument that was ignored would have another change reviewed, and perhaps passed.
    model_config = ConfigDict(extra="forbid", frozen=True)

    title: ClassVar[str]
    description: ClassVar[str]

    @abstractmethod
    def source(self, directory: Path, exclude: Sequence[str]) -> Source:
        """Gives the function that reads the change, which lasts until the block ends."""


class RepositoryCall(Call):
    """The arguments of a tool that reads the repository."""

    worktree: str = Field(
        "",
        description="If you work in a linked git worktree of the repository: the absolute path of"
        " its root. Default: the checkout that the server was started for.",
    )


class WorkingTreeCall(RepositoryCall):
    title = "Review the working tree"
    description = (
        "Reviews staged, unstaged and untracked files for security flaws. Use it after you change"
        " code, and again after each fix: what has not changed is not paid for twice." + _THEN
    )

    base: str = Field(
        "",
        description="The branch that the work will merge into, such as origin/main, to review your"
        " commits too. Default: only what is not committed.",
    )

    @contextmanager
    def source(self, directory: Path, exclude: Sequence[str]) -> Iterator[Read]:
        with WorkingTree(directory, self.base or None, exclude) as tree:
            yield tree.read


class RangeCall(RepositoryCall):
    title = "Review a range of commits"
    description = (
        "Reviews the commits of `head` since its merge base with `base` for security flaws. Use it"
        " for a branch or a pull request. It does not see uncommitted work." + _THEN
    )

    base: str = Field(min_length=1, description="A branch, tag or commit, such as origin/main.")
    head: str = Field("HEAD", description="The branch, tag or commit to review.")

    def source(self, directory: Path, exclude: Sequence[str]) -> Source:
        return nullcontext(lambda: read_range(directory, self.base, self.head or "HEAD", exclude))


class DiffCall(Call):
    title = "Review a diff"
    description = (
        "Reviews a unified diff for security flaws. Use it only for a change that is not in the"
        " repository, since the reviewers see no code beyond the diff." + _THEN
    )

    diff: str = Field(
        description="The text of the diff, as `git diff` prints it, with no code fence."
    )

    def source(self, directory: Path, exclude: Sequence[str]) -> Source:
        return nullcontext(lambda: parse_diff(self.diff.encode()))


TOOLS: dict[str, type[Call]] = {
    "review_working_tree": WorkingTreeCall,
    "review_range": RangeCall,
    "review_diff": DiffCall,
}
