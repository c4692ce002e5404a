"""A GitLab on loopback: one project, its git over HTTP, and the API that the gate uses.

with GitLab(repo) as gitlab:
    gitlab.push("main", {"app.py": ...})
    request = gitlab.open_merge_request({"app.py": ...})
    run_quorum("ci", env=request.env() | model.env)
    request.notes[-1]["body"]
"""

import base64
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, unquote

from tests.support.forge import ForgeServer, suggestion_in
from tests.support.forge_diffs import diffs, listed, position_problem, traced
from tests.support.git_http import serve_git
from tests.support.server import Response

PROJECT, PROJECT_ID = "org/app", 42
BOT, NEXT_BOT = "project_42_bot_5f1c", "project_42_bot_a97e"
TOKEN = "fake-access-token-6d20c4"
NEXT_TOKEN = "fake-next-token-83b1f5"
READ_TOKEN = "fake-read-token-1e77a9"
PERSONAL_TOKEN = "fake-personal-token-c4058d"
JOB_TOKEN = "fake-job-token-0b93e2"
REPORTER, DEVELOPER, MAINTAINER = 20, 30, 40
LONGEST_NOTE = 1_000_000

_TOKENS = {
    TOKEN: (BOT, "api"),
    NEXT_TOKEN: (NEXT_BOT, "api"),
    READ_TOKEN: (BOT, "read_api"),
    PERSONAL_TOKEN: ("lead", "api"),
}
_GIT = re.compile(rf"/{PROJECT}\.git(?=/)")
_UNAUTHORIZED = Response({"message": "401 Unauthorized"}, 401, {"www-authenticate": "Basic"})
_FORBIDDEN = Response({"message": "403 Forbidden"}, 403)
_NOT_FOUND = Response({"message": "404 Not found"}, 404)


def branch_rule(name, *, push=MAINTAINER, merge=MAINTAINER, **pusher):
    return {
        "name": name,
        "push_access_levels": [{"access_level": push, **pusher}],
        "merge_access_levels": [{"access_level": merge}],
    }


@dataclass
class MergeRequest:
    gitlab: "GitLab"
    number: int
    base: str
    author: str
    head: str = ""
    versions: list = field(default_factory=list)
    notes: list = field(default_factory=list)
    reactions: list = field(default_factory=list)

    def push(self, files, *, force=False, by=None):
        """With `force`, the branch starts again from its base."""
        start = self.base if force or not self.head else None
        return self.move_to(self.gitlab.push(f"change-{self.number}", files, start), by)

    def merge_base_branch(self, by):
        self.move_to(self.gitlab.merge(self.base, f"change-{self.number}"), by)

    def move_to(self, head, pusher):
        repo, before, self.head = self.gitlab.repo, self.head, head
        repo.git("update-ref", f"refs/merge-requests/{self.number}/head", self.head)
        shas = repo.git("merge-base", self.base, self.head), repo.git("rev-parse", self.base)
        self.versions.append({"base_sha": shas[0], "start_sha": shas[1], "head_sha": self.head})
        for note in self.notes:
            if note["position"]:
                note["position"] = traced(repo, note["position"], self.head)
        if before:
            link = f"/{PROJECT}/-/merge_requests/{self.number}/diffs?diff_id=7&start_sha={before}"
            said = f"added 1 commit\n\n<ul></ul>\n\n[Compare with previous version]({link})"
            self.add_note(pusher or self.author, said, system=True)
        return self.head

    def comment(self, author, body, *, edited_after=None, reply_to=None):
        thread = {"discussion": reply_to["discussion"], "resolvable": True} if reply_to else {}
        note = self.add_note(author, body, **thread)
        if edited_after is not None:
            self.edit(note, author, body)
        return note

    def add_note(self, author, body, **fields):
        number, now = next(self.gitlab.ids), self.gitlab.now()
        note = {"id": number, "author": self.gitlab.user(author), "body": body.rstrip()}
        note |= {"created_at": now, "updated_at": now, "system": False, "position": None}
        note |= {"resolvable": False, "resolved": False}
        self.notes.append(note | {"discussion": f"{number:040x}", "editor": None} | fields)
        return self.notes[-1]

    def edit(self, note, editor, body):
        note.update(body=body.rstrip(), editor=editor, updated_at=self.gitlab.now())

    def resolve(self, discussion, resolved=True):
        for note in self.notes:
            if note["discussion"] == discussion:
                note.update(resolved=resolved, updated_at=self.gitlab.now())

    @property
    def threads(self):
        """The first note of each discussion that can be resolved."""
        first = {note["discussion"]: note for note in reversed(self.notes) if note["resolvable"]}
        return sorted(first.values(), key=lambda note: note["id"])

    @property
    def suggestions(self):
        """The notes that offer "Apply suggestion"."""
        current = (
            n for n in self.notes if n["position"] and n["position"]["head_sha"] == self.head
        )
        return [note for note in current if suggestion_in(note["body"])]

    def apply(self, note):
        """The text takes the ending of the last line that it replaces, and a blank one deletes."""
        tag, text = suggestion_in(note["body"].replace("\r", ""))
        reach = re.fullmatch(r"suggestion:-(\d+)\+(\d+)", tag).groups()
        above, below = (min(int(each), 100) for each in reach)
        path, line = note["position"]["new_path"], note["position"]["new_line"]
        lines = self.gitlab.lines_at(self.head, path)
        ending = re.search(rb"\r?\n|\Z", lines[line + below - 1])[0]
        lines[line - above - 1 : line + below] = [text[:-1] + ending] if text.strip() else []
        self.resolve(note["discussion"])
        self.push({path: b"".join(lines)})

    def env(self):
        url = self.gitlab.url
        return {
            "GITLAB_CI": "true",
            "CI_SERVER_URL": url,
            "CI_JOB_TOKEN": JOB_TOKEN,
            "CI_PROJECT_URL": f"{url}/{PROJECT}",
            "CI_REPOSITORY_URL": f"{url}/{PROJECT}.git".replace(
                "://", f"://gitlab-ci-token:{JOB_TOKEN}@"
            ),
            "CI_DEFAULT_BRANCH": "main",
            "CI_COMMIT_SHA": self.head,
            "CI_MERGE_REQUEST_IID": str(self.number),
            "CI_MERGE_REQUEST_PROJECT_ID": str(PROJECT_ID),
            "CI_MERGE_REQUEST_PROJECT_PATH": PROJECT,
            "CI_MERGE_REQUEST_PROJECT_URL": f"{url}/{PROJECT}",
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": self.base,
            "QUORUM_GITLAB_TOKEN": TOKEN,
        }


@dataclass
class _Call:
    user: str
    scope: str
    fields: dict
    request: MergeRequest | None


class GitLab(ForgeServer):
    """Its attributes hold a project's merge requests, members and rules."""

    def __init__(self, repo):
        super().__init__(repo)
        self.requests = {}
        self.roles = dict.fromkeys((BOT, NEXT_BOT, "author", "lead"), DEVELOPER)
        self.roles |= {"maintainer": MAINTAINER, "reader": REPORTER}
        self.branch_rules = [branch_rule("main")]
        self.blocked = set()
        self.groups = {}
        """The direct members of each group that the tokens can see."""
        self.job_token_reads = True
        """False as on versions that let it read no merge request."""
        self._users = {}

    def now(self):
        moment = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(milliseconds=next(self.ids))
        return moment.isoformat(timespec="milliseconds")

    def user(self, name):
        return {"id": self._users.setdefault(name, len(self._users) + 1), "username": name}

    def open_merge_request(self, files, *, base="main", author="author"):
        request = MergeRequest(self, len(self.requests) + 1, base, author)
        self.requests[request.number] = request
        request.push(files)
        return request

    def _answer(self, received):
        path, _, query = received.path.partition("?")
        scheme, _, credentials = received.headers.get("authorization", "").partition(" ")
        if _GIT.match(path):
            if scheme != "Basic" or not base64.b64decode(credentials).endswith(JOB_TOKEN.encode()):
                return _UNAUTHORIZED
            local = _GIT.sub(f"/{self.repo.path.name}", received.path, count=1)
            return serve_git(self.repo.path.parent, replace(received, path=local))
        token = received.headers.get("private-token", credentials)
        if token in _TOKENS:
            user, scope = _TOKENS[token]
        elif received.headers.get("job-token") == JOB_TOKEN and self.job_token_reads:
            user, scope = "author", "job"
        else:
            return _UNAUTHORIZED
        fields = dict(parse_qsl(query)) | (received.json if received.body else {})
        with self._lock:
            return self._route(received.method, path, _Call(user, scope, fields, None))

    def _route(self, method, path, call):
        if (method, path) == ("POST", "/api/graphql"):
            return _UNAUTHORIZED if call.scope == "job" else self._graphql(**call.fields)
        if found := re.match(rf"/api/v4/projects/{PROJECT_ID}/merge_requests/(\d+)", path):
            call.request, path = self.requests.get(int(found[1])), "!" + path[found.end() :]
            if call.request is None or self.roles.get(call.user, 0) < REPORTER:
                return _NOT_FOUND
        for verb, pattern, handle in _ROUTES:
            if verb == method and (found := re.fullmatch(pattern, path)):
                if call.scope == "job" and (verb, pattern) not in _FOR_JOB_TOKEN:
                    return _UNAUTHORIZED
                if call.scope == "read_api" and verb != "GET":
                    return Response({"error": "insufficient_scope"}, 403)
                return handle(self, call, *map(unquote, found.groups()))
        return _NOT_FOUND

    def _graphql(self, query, variables):
        assert "note(id: $id)" in query and "lastEditedBy" in query
        notes = (note for request in self.requests.values() for note in request.notes)
        note = next((n for n in notes if variables["id"] == f"gid://gitlab/Note/{n['id']}"), None)
        editor = note and note["editor"] and {"username": note["editor"]}
        return Response({"data": {"note": note and {"lastEditedBy": editor}}})

    def _refusal(self, call, position=None):
        body = call.fields.get("body", "")
        self.violations += re.findall(r"^/[a-z_]+", body, re.MULTILINE | re.IGNORECASE)
        problem = position and position_problem(self.repo, call.request.versions, position)
        if not 0 < len(body) <= LONGEST_NOTE:
            problem = "Note is blank or too long"
        if problem:
            self.violations.append(problem)
        return problem and Response({"message": f"400 Bad request - {problem}"}, 400)

    def _get_user(self, call):
        return Response(self.user(call.user))

    def _get_token(self, call):
        return Response({"scopes": [call.scope]})

    def _list_branch_rules(self, call):
        return _page(self.branch_rules, call)

    def _list_project_members(self, call):
        return self._members(call, self.roles)

    def _list_group_members(self, call, group, inherited):
        if group not in self.groups:
            return _NOT_FOUND
        above = [each for each in self.groups if inherited and group.startswith(f"{each}/")]
        names = [name for each in (group, *above) for name in self.groups[each]]
        return self._members(call, dict.fromkeys(names, DEVELOPER))

    def _members(self, call, roles):
        members = [
            self.user(name)
            | {"access_level": role, "state": "blocked" if name in self.blocked else "active"}
            for name, role in roles.items()
        ]
        wanted = call.fields.get("user_ids[]")
        return _page([each for each in members if wanted in (None, str(each["id"]))], call)

    def _get_request(self, call):
        request = call.request
        record = {"iid": request.number, "author": self.user(request.author), "sha": request.head}
        record |= {"target_branch": request.base, "title": "Title that no model may see"}
        return Response(record | {"diff_refs": request.versions[-1] if request.versions else None})

    def _list_diffs(self, call):
        refs = call.request.versions[-1]
        return _page(list(map(listed, diffs(self.repo, refs["base_sha"], refs["head_sha"]))), call)

    def _list_notes(self, call):
        notes = call.request.notes[:: 1 if call.fields.get("sort") == "asc" else -1]
        return _page(notes, call, _shown)

    def _create_note(self, call):
        return self._refusal(call) or Response(
            _shown(call.request.add_note(call.user, call.fields["body"])), 201
        )

    def _change_note(self, call, number, *, delete=False):
        note = next((each for each in call.request.notes if each["id"] == int(number)), None)
        if note is None:
            return _NOT_FOUND
        if note["author"]["username"] != call.user and self.roles[call.user] < MAINTAINER:
            return _FORBIDDEN
        if delete:
            call.request.notes.remove(note)
            return Response(b"", 204)
        if refusal := self._refusal(call):
            return refusal
        call.request.edit(note, call.user, call.fields["body"])
        return Response(_shown(note))

    def _delete_note(self, call, number):
        return self._change_note(call, number, delete=True)

    def _list_discussions(self, call):
        names = list(dict.fromkeys(note["discussion"] for note in call.request.notes))
        return _page(names, call, lambda name: _discussion(call.request, name))

    def _create_discussion(self, call):
        position = call.fields.get("position")
        if refusal := self._refusal(call, position):
            return refusal
        body = call.fields["body"]
        note = call.request.add_note(call.user, body, position=position, resolvable=True)
        return Response(_discussion(call.request, note["discussion"]), 201)

    def _resolve_discussion(self, call, name):
        first = next((each for each in call.request.threads if each["discussion"] == name), None)
        if first is None:
            return _NOT_FOUND
        authors = first["author"]["username"], call.request.author
        if call.user not in authors and self.roles[call.user] < DEVELOPER:
            return _FORBIDDEN
        call.request.resolve(name, call.fields["resolved"])
        return Response(_discussion(call.request, name))

    def _list_reactions(self, call):
        return _page(call.request.reactions, call)

    def _create_reaction(self, call):
        reaction = {"name": call.fields["name"], "user": self.user(call.user)}
        if any(reaction.items() <= each.items() for each in call.request.reactions):
            return Response({"message": "404 Award Emoji Name has already been taken"}, 404)
        call.request.reactions.append(reaction | {"id": next(self.ids)})
        return Response(call.request.reactions[-1], 201)

    def _delete_reaction(self, call, number):
        found = next((each for each in call.request.reactions if each["id"] == int(number)), None)
        if found is None or found["user"]["username"] != call.user:
            return _UNAUTHORIZED if found else _NOT_FOUND
        call.request.reactions.remove(found)
        return Response(b"", 204)


# `!` stands for the path of a merge request.
_ROUTES = (
    ("GET", "/api/v4/user", GitLab._get_user),
    ("GET", "/api/v4/personal_access_tokens/self", GitLab._get_token),
    ("GET", f"/api/v4/projects/{PROJECT_ID}/members/all", GitLab._list_project_members),
    ("GET", f"/api/v4/projects/{PROJECT_ID}/protected_branches", GitLab._list_branch_rules),
    ("GET", "/api/v4/groups/([^/]+)/members(/all|)", GitLab._list_group_members),
    ("GET", "!", GitLab._get_request),
    ("GET", "!/diffs", GitLab._list_diffs),
    ("GET", "!/notes", GitLab._list_notes),
    ("POST", "!/notes", GitLab._create_note),
    ("PUT", r"!/notes/(\d+)", GitLab._change_note),
    ("DELETE", r"!/notes/(\d+)", GitLab._delete_note),
    ("GET", "!/discussions", GitLab._list_discussions),
    ("POST", "!/discussions", GitLab._create_discussion),
    ("PUT", r"!/discussions/(\w+)", GitLab._resolve_discussion),
    ("GET", "!/award_emoji", GitLab._list_reactions),
    ("POST", "!/award_emoji", GitLab._create_reaction),
    ("DELETE", r"!/award_emoji/(\d+)", GitLab._delete_reaction),
)
_FOR_JOB_TOKEN = {("GET", "!"), ("GET", "!/notes")}


def _page(items, call, show=lambda item: item):
    """What is hidden from the token is left out after paging, so a page can be short."""
    size, page = min(int(call.fields.get("per_page", 20)), 100), int(call.fields.get("page", 1))
    shown = map(show, items[(page - 1) * size : page * size])
    following = page + 1 if page * size < len(items) else ""
    return Response([each for each in shown if each], headers={"x-next-page": following})


def _shown(note):
    if note.get("hidden"):
        return None
    absent = {"discussion", "editor"}
    absent |= {"position"} if note["position"] is None else set()
    absent |= set() if note["resolvable"] else {"resolved"}
    return {name: value for name, value in note.items() if name not in absent}


def _discussion(request, name):
    notes = [_shown(note) for note in request.notes if note["discussion"] == name]
    return {"id": name, "notes": notes} if all(notes) else None
