"""What the doubles of GitHub and GitLab have in common."""

import itertools
import threading

from tests.support.server import Server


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

    def _answer(self, received):
        raise NotImplementedError
