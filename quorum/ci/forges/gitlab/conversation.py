"""The comments on a merge request, and the roles of those who wrote them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from quorum.ci.forges.gitlab.access import TOKEN_VARIABLE
from quorum.ci.forges.gitlab.merge_request import MergeRequest
from quorum.ci.forges.gitlab.records import Note, User
from quorum.ci.forges.interface import Comment, Conversation, ForgeError, Push

_DEVELOPER = 30
# Whoever holds such a token can write as its user, and a pipeline's author may hold one.
_TOKEN_USER = re.compile(r"(?:project|group)_\d+_bot\w*")
_REPORT = "<!-- quorum-"
# GitLab records each push in a note by the pusher. Its last link names the commit before the push.
_PUSH = re.compile(r"added \d+ commits?\b")
_BEFORE_PUSH = re.compile(r"[?&]start_sha=([0-9a-f]{40,64})(?:&diff_id=\d+)?\)\Z")
_QUOTE_FENCE = re.compile(r"\s*>{3,}\s*")


@dataclass(kw_only=True)
class GitLabConversation(Conversation):
    request: MergeRequest
    _notes: dict[int, Note] = field(default_factory=dict)
    _pushes: list[Note] = field(default_factory=list)
    _users: dict[str, User] = field(default_factory=dict)

    def comments(self) -> Sequence[Comment]:
        timeline = self.request.timeline()
        self._pushes = [note for note in timeline if note.system and _PUSH.match(note.body)]
        notes = [note for note in timeline if not (note.system or note.body.startswith(_REPORT))]
        self._notes |= {note.id: note for note in notes}
        self._users |= {note.author.username: note.author for note in notes if note.author}
        return [
            Comment(note.id, note.author.username if note.author else None, _commonmark(note.body))
            for note in notes
        ]

    def was_edited(self, comment: Comment) -> bool:
        note = self._notes[comment.id]
        if note.updated_at != note.created_at:
            self._need_access_token("tell an edit from a reaction")
        return self.request.last_editor(note) is not None

    def is_token_user(self, login: str) -> bool:
        bot = self.request.bot
        is_own = bot is not None and bot.username.lower() == login.lower()
        return is_own or _TOKEN_USER.fullmatch(login) is not None

    def pushes_by(self, login: str) -> list[Push]:
        links = (_BEFORE_PUSH.search(note.body) for note in self._pushes)
        heads = [*(link[1] if link else None for link in links), self.head]
        return [
            Push(heads[index], heads[index + 1])
            for index, note in enumerate(self._pushes)
            if note.is_by(self._users[login])
        ]

    def can_write(self, login: str) -> bool:
        self._need_access_token("read roles")
        member = self.request.project_member(self._users[login])
        return member is not None and member.access_level >= _DEVELOPER

    def is_member(self, login: str, team: str) -> bool:
        return self._is_in_group(self._users[login], team)

    def check_team(self, team: str) -> None:
        if bot := self.request.bot:
            self._is_in_group(bot, team)

    def _is_in_group(self, user: User, team: str) -> bool:
        self._need_access_token("read groups")
        try:
            return self.request.group_member(team, user) is not None
        except ForgeError as error:
            if not error.forbidden:
                raise
            raise ForgeError(
                f"{error}: the group {team} does not exist, or the user of {TOKEN_VARIABLE} lacks "
                "the permission to read its members, which takes a role in that group"
            ) from None

    def _need_access_token(self, purpose: str) -> None:
        if not self.request.api.has_access_token:
            raise ForgeError(f"the job token has no permission to {purpose}: set {TOKEN_VARIABLE}")


def _commonmark(body: str) -> str:
    """GitLab also quotes what stands between lines of `>>>`, and those may be nested."""
    lines = re.split(r"\r\n?|\n", body)
    fences = [number for number, line in enumerate(lines) if _QUOTE_FENCE.fullmatch(line)]
    if not fences:
        return body
    start, end = fences[0], len(lines) if len(fences) % 2 else fences[-1] + 1
    return "\n".join(
        [*lines[:start], *(f"> {line}" for line in lines[start:end]), "", *lines[end:]]
    )
