"""The comments on a pull request on GitHub, and the people behind them."""

from dataclasses import dataclass, field

from quorum.ci.forges.github.queries import IssueComment, Queries
from quorum.ci.forges.interface import Comment, Conversation, ForgeError, Push

_CANNOT_SEE_TEAM = (
    "the token cannot see it. That takes the organisation permission `Members: read`, which "
    "a workflow's own token never has: pass one as `org_token` (or QUORUM_GITHUB_ORG_TOKEN)"
)


@dataclass(kw_only=True)
class GitHubConversation(Conversation):
    """Each method is one or two requests."""

    queries: Queries
    teams: Queries
    """With the credentials that may see the organisation."""
    number: int
    _listed: dict[int, IssueComment] = field(default_factory=dict, init=False)

    def comments(self) -> list[Comment]:
        self._listed = {each.id: each for each in self.queries.comments(self.number)}
        return [Comment(each.id, each.author, each.body or "") for each in self._listed.values()]

    def was_edited(self, comment: Comment) -> bool:
        return self.queries.was_edited(self._listed[comment.id])

    def pushes_by(self, login: str) -> list[Push]:
        return self.queries.pushes_by(login, self.number)

    def can_write(self, login: str) -> bool:
        return self.queries.can_write(login)

    def is_member(self, login: str, team: str) -> bool:
        try:
            return self.teams.is_member(login, team)
        except ForgeError as error:
            if error.forbidden:
                raise ForgeError(_CANNOT_SEE_TEAM, status=error.status) from None
            raise

    def check_team(self, team: str) -> None:
        self.is_member(self.author, team)
