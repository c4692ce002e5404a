"""What can be asked of one merge request, and done to it. Each call may raise ForgeError."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from urllib.parse import quote

from quorum.ci.forges.gitlab.access import GitLabAccess
from quorum.ci.forges.gitlab.api import GitLabApi
from quorum.ci.forges.gitlab.records import (
    BranchRule,
    Details,
    Discussion,
    FileDiff,
    LastEdit,
    Member,
    Note,
    Reaction,
    Token,
    User,
)

_LAST_EDIT = "query($id: NoteID!) { note(id: $id) { lastEditedBy { username } } }"
# Some versions answer a larger page of diffs with an error.
_DIFFS_A_PAGE = 30


class MergeRequest:
    """Each method is one endpoint of the API."""

    def __init__(self, api: GitLabApi, access: GitLabAccess) -> None:
        self.api = api
        self._project = f"/projects/{access.project_id}"
        self._path = f"{self._project}/merge_requests/{access.iid}"

    @property
    def bot(self) -> User | None:
        """The user that the access token acts as. None with the job token."""
        return self._token_user if self.api.has_access_token else None

    @cached_property
    def _token_user(self) -> User:
        return self.api.get("/user", User)

    def token_scopes(self) -> list[str]:
        return self.api.get("/personal_access_tokens/self", Token).scopes

    def details(self) -> Details:
        return self.api.get(self._path, Details)

    def diffs(self) -> Iterator[FileDiff]:
        return self.api.pages(f"{self._path}/diffs", list[FileDiff], per_page=_DIFFS_A_PAGE)

    def branch_rules(self) -> Iterator[BranchRule]:
        return self.api.pages(f"{self._project}/protected_branches", list[BranchRule])

    def project_member(self, user: User) -> Member | None:
        """Directly, or through any group."""
        return self._member(f"{self._project}/members/all", user)

    def group_member(self, group: str, user: User) -> Member | None:
        """Directly: a subgroup inherits every member of the groups above it."""
        return self._member(f"/groups/{quote(group, safe='')}/members", user)

    def notes(self) -> list[Note]:
        """What people and tokens wrote, replies in discussions included."""
        return [note for note in self.timeline() if not note.system]

    def timeline(self) -> list[Note]:
        """The oldest first, with the notes in which GitLab itself records what happened."""
        notes = self.api.pages(f"{self._path}/notes", list[Note], sort="asc")
        return sorted(notes, key=lambda note: note.id)

    def last_editor(self, note: Note) -> str | None:
        """`updated_at` also moves when a note is resolved or gets a reaction."""
        if note.updated_at == note.created_at:
            return None
        edit = self.api.query(_LAST_EDIT, LastEdit, id=f"gid://gitlab/Note/{note.id}")
        return edit.editor.username if edit.editor else None

    def add_note(self, body: str) -> None:
        def find() -> Note | None:
            return next((note for note in self.notes() if self._wrote(note, body)), None)

        self.api.create(f"{self._path}/notes", Note, find, body=body)

    def edit_note(self, note: Note, body: str) -> None:
        if body != note.body:
            self.api.update(f"{self._path}/notes/{note.id}", body=body)

    def delete_note(self, note: Note) -> None:
        self.api.delete(f"{self._path}/notes/{note.id}")

    def discussions(self) -> list[Discussion]:
        found = self.api.pages(f"{self._path}/discussions", list[Discussion])
        return [discussion for discussion in found if discussion.notes]

    def add_discussion(self, body: str, position: Mapping[str, object] | None) -> None:
        def find() -> Discussion | None:
            same = (each for each in self.discussions() if self._wrote(each.notes[0], body))
            return next(same, None)

        place = {"position": position} if position else {}
        self.api.create(f"{self._path}/discussions", Discussion, find, body=body, **place)

    def set_resolved(self, discussion: Discussion, resolved: bool) -> None:
        if discussion.notes[0].resolved != resolved:
            self.api.update(f"{self._path}/discussions/{discussion.id}", resolved=resolved)

    def own_reactions(self) -> list[Reaction]:
        found = self.api.pages(f"{self._path}/award_emoji", list[Reaction])
        return [reaction for reaction in found if reaction.user.id == self._token_user.id]

    def add_reaction(self, name: str) -> Reaction:
        def find() -> Reaction | None:
            return next((each for each in self.own_reactions() if each.name == name), None)

        return self.api.create(f"{self._path}/award_emoji", Reaction, find, name=name)

    def delete_reaction(self, reaction_id: int) -> None:
        self.api.delete(f"{self._path}/award_emoji/{reaction_id}")

    def _wrote(self, note: Note, body: str) -> bool:
        return note.is_by(self.bot) and note.body == body

    def _member(self, path: str, user: User) -> Member | None:
        """From the list, where a 404 can only mean that the token may not see it."""
        members = self.api.pages(path, list[Member], **{"user_ids[]": user.id})
        active = (each for each in members if each.state == each.membership_state == "active")
        return next((each for each in active if each.id == user.id), None)
