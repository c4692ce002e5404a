"""What a branch's rules guarantee, from rulesets and from classic protection.

Each query may raise ForgeError. None needs an administrator's token.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Flag, auto
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

from pydantic import AliasPath, Field

from quorum.ci.forges.github.queries import GitHubRecord
from quorum.ci.forges.interface import ForgeError

if TYPE_CHECKING:
    from quorum.ci.forges.github.api import GitHubApi

T = TypeVar("T")

CLASSIC_RULE_QUERY = """
query($owner: String!, $name: String!, $ref: String!) {
  repository(owner: $owner, name: $name) {
    ref(qualifiedName: $ref) {
      refUpdateRule { pattern requiredApprovingReviewCount blocksCreations allowsDeletions }
    }
  }
}"""
MERGE_QUEUE_QUERY = """
query($owner: String!, $name: String!, $branch: String!) {
  repository(owner: $owner, name: $name) {
    mergeQueue(branch: $branch) { configuration { mergingStrategy } }
  }
}"""

_RULE_PAGES = 10


class _Guard(Flag):
    """The things that stand between a writer and a branch."""

    NONE = 0
    UPDATE = auto()
    CREATION = auto()
    DELETION = auto()
    NAME = auto()
    """A rule names this very branch, so an administrator knows of it."""


_GUARD_OF_RULE = {"update": _Guard.UPDATE, "creation": _Guard.CREATION, "deletion": _Guard.DELETION}
# Rules on updates let anyone create a branch that matches their pattern, with any content.
_ENOUGH = (_Guard.UPDATE | _Guard.CREATION, _Guard.UPDATE | _Guard.DELETION | _Guard.NAME)


class _Branch(GitHubRecord):
    name: str
    protected: bool
    """True under any rule at all, such as one that asks for signed commits."""


class _Rule(GitHubRecord):
    type: str
    ruleset_id: int | None = None
    approvals: int = Field(
        default=0, validation_alias=AliasPath("parameters", "required_approving_review_count")
    )
    grouping: str | None = Field(
        default=None, validation_alias=AliasPath("parameters", "grouping_strategy")
    )

    @property
    def guard(self) -> _Guard:
        # Authors merge their own pull requests unless someone has to approve them.
        if self.type == "pull_request" and self.approvals:
            return _Guard.UPDATE
        return _GUARD_OF_RULE.get(self.type, _Guard.NONE)


class _Ruleset(GitHubRecord):
    patterns: list[str] = Field(
        default=[], validation_alias=AliasPath("conditions", "ref_name", "include")
    )


class _ClassicRule(GitHubRecord):
    pattern: str
    approvals: int | None = Field(validation_alias="requiredApprovingReviewCount")
    blocks_creations: bool = Field(validation_alias="blocksCreations")
    allows_deletions: bool = Field(validation_alias="allowsDeletions")


@dataclass(frozen=True, slots=True)
class BranchRules:
    """The rules of one branch."""

    api: "GitHubApi"
    branch: str

    def keep_authors_out(self) -> bool:
        """Whether a writer can neither change the branch alone nor have made it."""
        found = self.api.get(f"/branches/{quote(self.branch)}", _Branch)
        # A renamed branch redirects to its new name, which vouches for nothing under the old one.
        if not found.protected or found.name != self.branch:
            return False
        guards = _Guard.NONE
        for guard in self._guards():
            guards |= guard
            if any(enough in guards for enough in _ENOUGH):
                return True
        return False

    def gate_every_queue_entry(self) -> bool:
        """Otherwise an entry that fails can merge ahead of one that passes."""
        groupings = [rule.grouping for rule in self._rules() if rule.type == "merge_queue"]
        return set(groupings or [_if_offered(self._classic_grouping)]) == {"ALLGREEN"}

    def _guards(self) -> Iterator[_Guard]:
        """Lazy, since all but the first few cost a request."""
        rules = self._rules()
        yield from (rule.guard for rule in rules)
        if classic := _if_offered(self._classic_rule):
            yield _Guard.UPDATE if classic.approvals else _Guard.NONE
            yield _Guard.CREATION if classic.blocks_creations else _Guard.NONE
            yield _Guard.NONE if classic.allows_deletions else _Guard.DELETION
            yield _Guard.NAME if classic.pattern == self.branch else _Guard.NONE
        for ruleset in {rule.ruleset_id for rule in rules if rule.ruleset_id and rule.guard}:
            if self._is_named_by(ruleset):
                yield _Guard.NAME

    def _rules(self) -> list[_Rule]:
        path = f"/rules/branches/{quote(self.branch)}"
        return _if_offered(lambda: list(self.api.pages(path, list[_Rule], _RULE_PAGES))) or []

    def _is_named_by(self, ruleset: int) -> bool:
        found = _if_offered(lambda: self.api.get(f"/rulesets/{ruleset}", _Ruleset))
        return found is not None and f"refs/heads/{self.branch}" in found.patterns

    def _classic_rule(self) -> _ClassicRule | None:
        def read(repository: Any) -> _ClassicRule | None:
            rule = (repository["ref"] or {}).get("refUpdateRule")
            return _ClassicRule.model_validate(rule) if rule else None

        return self.api.query_repository(CLASSIC_RULE_QUERY, read, ref=f"refs/heads/{self.branch}")

    def _classic_grouping(self) -> str | None:
        def read(repository: Any) -> str | None:
            configuration = (repository["mergeQueue"] or {}).get("configuration") or {}
            return configuration.get("mergingStrategy")

        return self.api.query_repository(MERGE_QUEUE_QUERY, read, branch=self.branch)


def _if_offered(query: Callable[[], T]) -> T | None:
    """An older server, a gateway or the repository's plan may lack one kind of rule."""
    try:
        return query()
    except ForgeError as error:
        if error.transient:
            raise
        return None
