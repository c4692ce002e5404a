"""What the doubles of GitHub and GitLab have in common."""

import itertools
import threading

from markdown_it import MarkdownIt

from tests.support.server import Server


def suggestion_in(body):
    """The tag and the text of a comment's one suggestion, as Markdown reads it. Or None."""
    blocks = [each for each in MarkdownIt().parse(body) if each.info.startswith("suggestion")]
    assert len(blocks) <= 1
    return (blocks[0].info, blocks[0].content.encode()) if blocks else None


class ForgeServer(Server):
    """`repo` is the origin: a private repository with the default branch `main`.

    Set `fault` to a function of the request and of `answer`, which carries the request out. It
    returns a `Response`, or None to drop the connection.
    """

    def __init__(self, repo):
        super().__init__(lambda received: self.fault(received, lambda: self._answer(received)))
        self.fault = lambda received, answer: answer()
        self.repo = repo
        self.ids = itertools.count(1001)
        self.violations = []
        """Why each invalid request was refused, and each quick action in a note."""
        self._lock = threading.Lock()

    def push(self, branch, files, start=None):
        """Commits `files` to `branch`, which is first created at, or reset to, `start`."""
        if branch == "main" and not start:
            return self.repo.commit(files)
        target = ["--force-create", branch, start] if start else [branch]
        self.repo.git("switch", "--quiet", *target)
        commit = self.repo.commit(files, f"Change {next(self.ids)}")
        self.repo.git("switch", "--quiet", "main")
        return commit

    def merge(self, base, branch):
        """As the button that brings a branch up to date does."""
        self.repo.git("switch", "--quiet", branch)
        self.repo.git("merge", "--quiet", "--no-edit", base)
        self.repo.git("switch", "--quiet", "main")
        return self.repo.git("rev-parse", branch)

    def lines_at(self, commit, path):
        return self.repo.git_bytes("show", f"{commit}:{path}").splitlines(keepends=True)

    def _answer(self, received):
        raise NotImplementedError
