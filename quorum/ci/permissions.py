"""Whose comments count, under the config's `dismissals`."""

from collections.abc import Callable
from functools import cache

from quorum.ci.forges.interface import Conversation, ForgeError, Push
from quorum.config.model import Config, Dismissers

_WHO = {"others": "a maintainer other than the author", "writers": "a maintainer"}


class Permissions:
    """Each `against_` method gives the reason why a command does not count, or None if it does."""

    def __init__(
        self,
        conversation: Conversation,
        config: Config,
        alters_the_change: Callable[[Push], bool],
        warn: Callable[[str], None],
    ) -> None:
        self._warn = warn
        self._conversation = conversation
        self._dismissals = config.dismissals
        self._can_write = cache(conversation.can_write)
        self._is_member = cache(conversation.is_member)
        self._pushes_by = cache(conversation.pushes_by)
        self._alters_the_change = cache(alters_the_change)

    def against_any_command(self, login: str) -> str | None:
        try:
            is_token = self._conversation.is_token_user(login)
        except ForgeError as error:
            return f"its author could not be told from the job's own user ({error})"
        return "a job's access token can write as its author" if is_token else None

    def against_overruling(self, login: str) -> str | None:
        dismissals = self._dismissals
        if dismissals == "nobody":
            return "the config says `dismissals: nobody`"
        if isinstance(dismissals, Dismissers):
            if self._is_author(login):
                return "it is by the pull request's author"
            return self._against_being_named(login, dismissals) or self._against_a_push(login)
        if dismissals == "writers":
            return self._against_being_a_writer(login)
        if self._is_author(login):
            return "it is by the pull request's author (`dismissals: writers` allows that)"
        return self._against_being_a_writer(login) or self._against_a_push(login)

    def against_rechecking(self, login: str) -> str | None:
        """A recheck overrules nothing, but there are few, so strangers must not use them up."""
        if self._is_author(login):
            return None
        objection = self._against_being_a_writer(login)
        if objection and isinstance(self._dismissals, Dismissers):
            return self._against_being_named(login, self._dismissals) and objection
        return objection

    def who_may_overrule(self) -> str | None:
        """As the subject of a sentence. None if no comment could count with these credentials."""
        dismissals, knows_roles = self._dismissals, self._conversation.knows_roles
        if not isinstance(dismissals, Dismissers):
            return _WHO.get(dismissals) if knows_roles else None
        others = (user for user in dismissals.users if not self._is_author(user))
        people = [user for user in others if not self.against_any_command(user)]
        teams = [team for team in dismissals.teams if knows_roles and self._can_see(team)]
        if teams:
            people.append(f"a member of {' or '.join(teams)} other than the author")
        return " or ".join(people) or None

    def _is_author(self, login: str) -> bool:
        return login.lower() == self._conversation.author.lower()

    def _against_a_push(self, login: str) -> str | None:
        """Or anyone could push a flaw to a bot's pull request, and dismiss it alone."""
        try:
            pushes = self._pushes_by(login)
        except ForgeError as error:
            if error.status == 404:  # A gateway that passes on only checks and comments.
                self._warn(f"cannot tell whether {login} pushed to the pull request ({error}).")
                return None
            return f"it is not known whether its author pushed to the pull request ({error})"
        if any(map(self._alters_the_change, pushes)):
            return "its author pushed code to the pull request, so someone else must write it"
        return None

    def _against_being_a_writer(self, login: str) -> str | None:
        try:
            return None if self._can_write(login) else "its author has no write permission"
        except ForgeError as error:
            return f"its author's permission could not be confirmed ({error})"

    def _against_being_named(self, login: str, named: Dismissers) -> str | None:
        if login.lower() in map(str.lower, named.users):
            return None
        unchecked = []
        for team in named.teams:
            try:
                if self._is_member(login, team):
                    return None
            except ForgeError as error:
                unchecked.append(f"membership of {team} could not be checked ({error})")
        return "; ".join(unchecked) or "`dismissals` names neither its author nor a team of theirs"

    def _can_see(self, team: str) -> bool:
        try:
            self._conversation.check_team(team)
        except ForgeError as error:
            self._warn(f"cannot check who is a member of {team} ({error}).")
            return error.transient
        return True
