"""What the gate reads about a repository and its pull requests. Each may raise ForgeError."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import AliasPath, BaseModel, ConfigDict, Field

from quorum.ci.forges.interface import ForgeError, Push

if TYPE_CHECKING:
    from quorum.ci.forges.github.api import GitHubApi

FORCE_PUSHES_QUERY = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      timelineItems(itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT], last: 100) {
        nodes { ... on HeadRefForcePushedEvent { createdAt beforeCommit { oid } } }
      }
    }
  }
}"""
LAST_EDIT_QUERY = "query($id: ID!) { node(id: $id) { ... on IssueComment { lastEditedAt } } }"

MOST_COMMITS = 250
"""GitHub lists no more of a pull request."""
MOST_FORCE_PUSHES = 100
RUNS_PER_PAGE = 30

_COMMENT_PAGES = 30
_COMMIT_PAGES = 3
_MOST_PUSHES = 100


class GitHubRecord(BaseModel):
    """The part of a reply that is read."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class PullRequest(GitHubRecord):
    author: str = Field(validation_alias=AliasPath("user", "login"))
    head: str = Field(validation_alias=AliasPath("head", "sha"))
    base_branch: str = Field(validation_alias=AliasPath("base", "ref"))
    created_at: datetime | None = None
    branch: str = Field(default="", validation_alias=AliasPath("head", "ref"))
    source: str | None = Field(
        default=None, validation_alias=AliasPath("head", "repo", "full_name")
    )
    """The repository of `branch`. None once a fork is deleted."""


class IssueComment(GitHubRecord):
    id: int
    node_id: str = ""
    author: str | None = Field(default=None, validation_alias=AliasPath("user", "login"))
    """None once the account is deleted."""
    body: str | None = None
    created_at: str
    updated_at: str


class CheckRun(GitHubRecord):
    id: int
    external_id: str | None = None
    head: str = Field(default="", validation_alias="head_sha")
    conclusion: str | None = None
    started_at: datetime | None = None
    summary: str | None = Field(default=None, validation_alias=AliasPath("output", "summary"))
    text: str | None = Field(default=None, validation_alias=AliasPath("output", "text"))
    annotations: int = Field(default=0, validation_alias=AliasPath("output", "annotations_count"))


class ForcePush(GitHubRecord):
    before: str | None = Field(default=None, validation_alias=AliasPath("beforeCommit", "oid"))
    at: datetime | None = Field(default=None, validation_alias="createdAt")


class _CheckRuns(GitHubRecord):
    check_runs: list[CheckRun]


class _Activity(GitHubRecord):
    before: str
    after: str
    timestamp: datetime
    activity_type: str


class _Commit(GitHubRecord):
    sha: str
    author: str | None = Field(default=None, validation_alias=AliasPath("author", "login"))
    committer: str | None = Field(default=None, validation_alias=AliasPath("committer", "login"))
    parent: str | None = Field(default=None, validation_alias=AliasPath("parents", 0, "sha"))


class _Comparison(GitHubRecord):
    commits: list[_Commit]


class _Membership(GitHubRecord):
    state: str
    """`pending` until an invitation is accepted."""


class _Permission(GitHubRecord):
    permission: str


@dataclass(frozen=True, slots=True)
class Queries:
    """Each method reads one thing from the API."""

    api: "GitHubApi"

    def pull_request(self, number: int) -> PullRequest:
        return self.api.get(f"/pulls/{number}", PullRequest)

    def comments(self, number: int) -> list[IssueComment]:
        return list(
            self.api.pages(f"/issues/{number}/comments", list[IssueComment], _COMMENT_PAGES)
        )

    def was_edited(self, comment: IssueComment) -> bool:
        """Timestamps are whole seconds, so only GraphQL shows an edit within the first one."""
        if comment.updated_at != comment.created_at:
            return True
        try:
            return self.api.query(
                LAST_EDIT_QUERY,
                lambda data: data["node"]["lastEditedAt"] is not None,
                id=comment.node_id,
            )
        except ForgeError as error:
            if error.status == 404:  # A gateway that passes on the REST API alone.
                return False
            raise

    def can_write(self, login: str) -> bool:
        try:
            found = self.api.get(f"/collaborators/{quote(login, safe='')}/permission", _Permission)
        except ForgeError as error:
            if error.status == 404:
                return False
            raise
        return found.permission in ("admin", "write")

    def is_member(self, login: str, team: str) -> bool:
        """`team` is ORG/SLUG. A member of one of its child teams counts."""
        organisation, _, slug = (quote(part, safe="") for part in team.partition("/"))
        url = f"/orgs/{organisation}/teams/{slug}"
        try:
            found = self.api.get_outside(f"{url}/memberships/{quote(login, safe='')}", _Membership)
        except ForgeError as error:
            if error.status != 404:
                raise
            # A team that the token cannot see answers the same, so this raises for one.
            self.api.get_outside(url, dict[str, Any])
            return False
        return found.state == "active"

    def commits(self, number: int) -> list[str]:
        """Newest first."""
        return [commit.sha for commit in self._commits(number)][::-1]

    def pushes_by(self, login: str, number: int) -> list[Push]:
        """From the branch's activity. Where that is hidden, from the names in the commits."""
        pull = self.pull_request(number)
        try:
            if pull.source:
                return self._pushes_in_activity(login, pull.source, pull)
        except ForgeError as error:
            # As for a private fork, or a server that is too old to have the list.
            if not error.forbidden:
                raise
        commits = self._commits(number)
        return [Push(c.parent, c.sha) for c in commits if login in (c.author, c.committer)]

    def _pushes_in_activity(self, login: str, repository: str, pull: PullRequest) -> list[Push]:
        query = {"ref": f"refs/heads/{pull.branch}", "actor": login, "per_page": _MOST_PUSHES}
        url = f"/repos/{quote(repository)}/activity"
        listed = self.api.get_outside(url, list[_Activity], **query)
        # The branch's name may have served earlier pull requests.
        recent = [a for a in listed if not pull.created_at or a.timestamp >= pull.created_at]
        if len(recent) == _MOST_PUSHES:
            return [Push()]
        return [Push(a.before, a.after) for a in recent if a.activity_type != "branch_deletion"]

    def _commits(self, number: int) -> Iterator[_Commit]:
        return self.api.pages(f"/pulls/{number}/commits", list[_Commit], _COMMIT_PAGES)

    def commits_between(self, branch: str, commit: str) -> list[str]:
        """The last 250 that lead to `commit` and are not on `branch`, newest first."""
        found = self.api.get(f"/compare/{quote(branch)}...{quote(commit, safe='')}", _Comparison)
        return [each.sha for each in found.commits][::-1]

    def force_pushes(self, number: int) -> list[ForcePush]:
        """Newest first. The REST API does not tell what each replaced."""

        def read(repository: Any) -> list[ForcePush]:
            events = repository["pullRequest"]["timelineItems"]["nodes"]
            return [ForcePush.model_validate(each) for each in events][::-1]

        return self.api.query_repository(FORCE_PUSHES_QUERY, read, number=number)

    def check_runs(self, commit: str, name: str, page: int = 1) -> list[CheckRun]:
        """The first page has the latest ones."""
        path = f"/commits/{quote(commit, safe='')}/check-runs"
        query = {"check_name": name, "filter": "all", "per_page": RUNS_PER_PAGE, "page": page}
        return self.api.get(path, _CheckRuns, **query).check_runs
