"""What the contract suite needs of a forge's double.

The repository is `org/app`. Its branch `main` is protected and holds `BASE_FILES`, and the gate
reads `CONFIG` from it. `author`, `maintainer` and `lead` can write to it, `reader` can only read,
and `stranger` has no role.
"""

from abc import ABC, abstractmethod

from tests.ci.harness import FLAWED


class Rig(ABC):
    """A subclass is a context manager, made from the scripted model and an empty directory.

    Its `server` is the double.
    """

    @abstractmethod
    def push_to_main(self, files): ...

    @abstractmethod
    def open_pull_request(self, files, *, author="author"):
        """Gives an object with `number`, `head`, `push(files, by=None)`, `merge_base_branch(by)`
        and `comment(author, body, edited_after=None)`, where `edited_after` is in seconds.

        Its `suggestions` are the comments that can now be applied, and `apply` takes one of them.
        """

    @abstractmethod
    def run(self, pull, *, cache_dir=None, **variables):
        """Runs the gate with credentials that may do everything, and gives an `Ended`."""

    @abstractmethod
    def run_read_only(self, pull, *, cache_dir=None):
        """The same, with the job's credentials that can post nothing."""

    @abstractmethod
    def report(self, pull):
        """The summary that people now see, or None."""

    @abstractmethod
    def marked_lines(self, pull):
        """The path and line of each annotation or unresolved discussion that people now see."""

    @abstractmethod
    def alter_saved(self, pull, change):
        """Passes each text that holds a history through `change`."""

    @abstractmethod
    def copy_comment(self, pull, comment, author=None):
        """Posts a suggestion's text again on its lines, by default as the gate's own user."""

    @abstractmethod
    def open_comments(self, pull):
        """The text of each comment on a line that is neither deleted nor resolved."""

    @abstractmethod
    def set_team(self, team, members):
        """A team that was never set is one that the credentials cannot see."""


def blocked(forge):
    pull = forge.open_pull_request({"app.py": FLAWED})
    ended = forge.run(pull)
    assert ended.exit_code == 1, ended.log
    return pull, ended.result.blocking[0].id
