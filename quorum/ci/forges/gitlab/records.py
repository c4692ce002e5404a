"""The parts of GitLab's replies that are read."""

from pydantic import AliasPath, BaseModel, Field


class User(BaseModel):
    id: int
    username: str


class Token(BaseModel):
    scopes: list[str]


class Member(BaseModel):
    id: int
    access_level: int
    state: str
    membership_state: str = "active"


class Grant(BaseModel):
    """To a role and those above it, or else to whoever one of the ids names."""

    access_level: int | None
    user_id: int | None = None
    group_id: int | None = None
    deploy_key_id: int | None = None
    member_role_id: int | None = None


class BranchRule(BaseModel):
    name: str
    """A branch, or a pattern with `*`."""
    push_access_levels: list[Grant]
    merge_access_levels: list[Grant]


class DiffRefs(BaseModel):
    base_sha: str | None
    start_sha: str | None
    head_sha: str | None


class Details(BaseModel):
    """Of a merge request."""

    author: User
    target_branch: str
    sha: str | None
    diff_refs: DiffRefs | None = None
    """Filled in some time after a push."""


class FileDiff(BaseModel):
    old_path: str
    new_path: str
    diff: str = ""
    """Empty when it is over GitLab's limits."""


class Note(BaseModel):
    id: int
    author: User | None
    body: str
    system: bool
    created_at: str
    updated_at: str
    resolved: bool = False
    path: str | None = Field(None, validation_alias=AliasPath("position", "new_path"))
    line: int | None = Field(None, validation_alias=AliasPath("position", "new_line"))
    head: str | None = Field(None, validation_alias=AliasPath("position", "head_sha"))

    def is_by(self, user: User | None) -> bool:
        return bool(user and self.author and self.author.id == user.id)


class Discussion(BaseModel):
    id: str = Field(pattern="^[0-9a-f]+$")
    notes: list[Note]


class Reaction(BaseModel):
    id: int
    name: str
    user: User


class _Editor(BaseModel):
    username: str


class LastEdit(BaseModel):
    editor: _Editor | None = Field(validation_alias=AliasPath("data", "note", "lastEditedBy"))
