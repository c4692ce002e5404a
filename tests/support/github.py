"""A GitHub on loopback: one repository, its git over HTTP, and the API that the gate uses.

with GitHub(repo) as github:
    github.push("main", {"app.py": ...})
    pull = github.open_pull_request({"app.py": ...})
    run_quorum("ci", env=pull.env(tmp_path) | model.env)
    github.check_runs[-1]["conclusion"]
"""

import base64
import json
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote

import jwt

from tests.support.forge import ForgeServer, suggestion_in
from tests.support.forge_diffs import diffs, listed, review_comment_problems, traced
from tests.support.git_http import serve_git
from tests.support.github_limits import check_run_problems, status_problems
from tests.support.github_rules import Rules
from tests.support.server import Response

REPOSITORY = "org/app"
TOKEN = "fake-actions-token-7c41d0"
READ_TOKEN = "fake-read-token-52be19"
PERSONAL_TOKEN = "fake-personal-token-e08a63"
INSTALLATION_TOKEN = "fake-installation-token-91fd27"
APP_ID = "4242"
ORG_TOKEN = "fake-organisation-token-3d77b4"
SUGGEST_TOKEN = "fake-suggest-token-58c2ae"
BOT = "github-actions[bot]"
RERUN_TOKEN = "fake-rerun-token-a6c410"
NO_COMMIT = "0" * 40

_WRITES = {
    TOKEN: {"checks"},
    SUGGEST_TOKEN: {"checks", "pull-requests"},
    READ_TOKEN: set(),
    PERSONAL_TOKEN: {"statuses"},
    INSTALLATION_TOKEN: {"checks"},
    ORG_TOKEN: set(),
    RERUN_TOKEN: {"actions"},
}
_SEE_THE_ORGANISATION = (INSTALLATION_TOKEN, ORG_TOKEN)
_API = "/api/v3"
_REPO = f"{_API}/repos/{REPOSITORY}"
_GIT = re.compile(r"/(org/[\w-]+)(?:\.git)?(?=/)")
_TEAM = re.compile(rf"{_API}/orgs/([^/]+)/teams/([^/]+)(?:/memberships/([^/]+))?")
_FORBIDDEN = Response({"message": "Resource not accessible by integration"}, 403)
_NOT_FOUND = Response({"message": "Not Found"}, 404)


@dataclass
class PullRequest:
    github: "GitHub"
    number: int
    base: str
    author: str
    fork: bool
    head: str = ""
    before: str | None = None
    overwritten: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    activity: list = field(default_factory=list)
    review_comments: list = field(default_factory=list)
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def branch(self):
        return f"change-{self.number}"

    def push(self, files, *, force=False, by=None):
        """With `force`, the branch starts again from its base."""
        if force:
            self.overwritten.append(self.head)
        start = self.base if force or not self.head else None
        return self.move_to(self.github.push(self.branch, files, start), by)

    def merge_base_branch(self, by):
        self.move_to(self.github.merge(self.base, self.branch), by)

    def move_to(self, head, pusher):
        self.before, self.head = self.head or None, head
        push = {"before": self.before or NO_COMMIT, "after": head, "activity_type": "push"}
        push |= {"ref": f"refs/heads/{self.branch}", "actor": {"login": pusher or self.author}}
        self.activity.append(push | {"timestamp": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"})
        self.github.repo.git("update-ref", f"refs/pull/{self.number}/head", self.head)
        self._move_review_comments()
        return self.head

    def rebase(self):
        """Force-pushes the same commits, on the tip of the base."""
        git = self.github.repo.git
        git("rebase", "--quiet", self.base, self.branch)
        git("switch", "--quiet", "main")
        self.overwritten.append(self.head)
        self.move_to(git("rev-parse", self.branch), None)

    def files(self):
        repo = self.github.repo
        return diffs(repo, repo.git("merge-base", self.base, self.head), self.head)

    def review_comment(self, author, body, path, line, start_line=None, **fields):
        comment = {"id": next(self.github.ids), "user": {"login": author}, "body": body}
        place = {"path": path, "line": line, "start_line": start_line, "commit_id": self.head}
        self.review_comments.append(comment | place | fields)
        return self.review_comments[-1]

    @property
    def suggestions(self):
        """The comments that offer "Commit suggestion"."""
        current = (each for each in self.review_comments if each["line"])
        return [each for each in current if suggestion_in(each["body"])]

    def apply(self, comment):
        tag, text = suggestion_in(comment["body"])
        assert tag == "suggestion"
        lines = self.github.lines_at(self.head, comment["path"])
        lines[(comment["start_line"] or comment["line"]) - 1 : comment["line"]] = [text]
        self.push({comment["path"]: b"".join(lines)})

    def _move_review_comments(self):
        """One whose lines were changed is outdated, and has no `line` any more."""
        for comment in (each for each in self.review_comments if each["line"]):
            position = {"head_sha": comment["commit_id"], "new_path": comment["path"]}
            moved = [
                traced(self.github.repo, position | {"new_line": line}, self.head)
                for line in range(comment["start_line"] or comment["line"], comment["line"] + 1)
            ]
            if all(each["head_sha"] == self.head for each in moved):
                start = comment["start_line"] and moved[0]["new_line"]
                comment.update(start_line=start, line=moved[-1]["new_line"], commit_id=self.head)
            else:
                comment.update(start_line=None, line=None)

    def comment(self, author, body, *, edited_after=None):
        """`edited_after` is in whole seconds, so with 0 the timestamps do not show the edit."""
        number = next(self.github.ids)
        self.comments.append(
            {
                "id": number,
                "node_id": f"IC_{number}",
                "user": author and {"login": author},
                "author_association": "MEMBER",
                "body": body,
                "created_at": "2027-01-01T10:00:00Z",
                "updated_at": f"2027-01-01T10:00:{edited_after or 0:02}Z",
            }
        )
        self.github.last_edits[f"IC_{number}"] = (
            None if edited_after is None else self.comments[-1]["updated_at"]
        )

    def record(self):
        own = self.github.record()
        source = {"full_name": f"{self.author}/app"} if self.fork else own
        base = self.github.repo.git("merge-base", self.base, self.head)  # It lags, as GitHub's can.
        return {
            "number": self.number,
            "title": "Title that no model may see",
            "user": {"login": self.author},
            "created_at": f"{self.created_at:%Y-%m-%dT%H:%M:%SZ}",
            "head": {"ref": self.branch, "sha": self.head, "repo": source},
            "base": {"ref": self.base, "sha": base, "repo": own},
        }

    def event(self):
        pushed = {"action": "synchronize", "before": self.before, "after": self.head}
        return {
            **(pushed if self.before else {"action": "opened"}),
            "number": self.number,
            "pull_request": self.record(),
            "repository": self.github.record(),
        }

    def env(self, directory, event_name="pull_request"):
        token = READ_TOKEN if self.fork and event_name == "pull_request" else TOKEN
        return self.github.actions_env(directory, event_name, self.event(), token)

    def enqueue(self, parent=None):
        """The `merge_group` event for this pull request, on top of `parent` or of its base."""
        git = self.github.repo.git
        parent = parent or git("rev-parse", self.base)
        branch = f"gh-readonly-queue/{self.base}/pr-{self.number}-{parent}"
        git("switch", "--quiet", "--force-create", branch, parent)
        git("merge", "--quiet", "--no-ff", "--no-edit", self.head)
        group = {
            "head_sha": git("rev-parse", "HEAD"),
            "head_ref": f"refs/heads/{branch}",
            "base_sha": parent,
            "base_ref": f"refs/heads/{self.base}",
        }
        git("switch", "--quiet", "main")
        return {"merge_group": group, "repository": self.github.record()}


class GitHub(ForgeServer):
    """Its attributes hold a repository's pull requests, checks and rules."""

    def __init__(self, repo):
        super().__init__(repo)
        self.other_repositories = {}
        """Private ones of the organisation, by full name."""
        self.git_options = {}
        self.pulls = {}
        self.check_runs = []
        self.reruns = []
        """The ids of the jobs that were re-run."""
        self.statuses = []
        self.rules = Rules()
        self.rules.protect("main")
        self.permissions = {"author": "write", "maintainer": "write", "reader": "read"}
        self.teams = {}
        """By ORG/SLUG, each member's state. A workflow's token cannot see them."""
        self.last_edits = {}
        self.app_public_key = None

    @property
    def clone_url(self):
        return f"{self.url}/{REPOSITORY}"

    def record(self):
        return {"full_name": REPOSITORY, "default_branch": "main"}

    def open_pull_request(self, files, *, base="main", author="author", fork=False):
        pull = PullRequest(self, len(self.pulls) + 1, base, author, fork)
        self.pulls[pull.number] = pull
        pull.push(files)
        return pull

    def add_job(self, pull, status="completed", **fields):
        """The check run that a workflow's job has, under the job's own id."""
        job = {
            "id": next(self.ids),
            "name": "quorum",
            "head_sha": pull.head,
            "status": status,
            "app": {"slug": "github-actions"},
            "pull_requests": [] if pull.fork else [{"number": pull.number}],
            "output": {},
            "annotations": [],
        }
        self.check_runs.append(job | fields)
        return self.check_runs[-1]

    def push_event(self, branch, before, after):
        return {
            "ref": f"refs/heads/{branch}",
            "before": before,
            "after": after,
            "repository": self.record(),
        }

    def actions_env(self, directory, event_name, event, token=TOKEN):
        """A step's variables, with its files in `directory`. The workspace is left as it is."""
        files = {"event.json": json.dumps(event), "commands/output": "", "commands/summary": ""}
        for name in ("workspace", "commands"):
            (directory / name).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (directory / name).write_text(text)
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": f"{self.url}{_API}",
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_TOKEN": token,
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": str(directory / "event.json"),
            "GITHUB_WORKSPACE": str(directory / "workspace"),
            "GITHUB_OUTPUT": str(directory / "commands/output"),
            "GITHUB_STEP_SUMMARY": str(directory / "commands/summary"),
        }

    def check_out(self, path, commit, *, depth=None):
        """As actions/checkout leaves it with `persist-credentials: false`."""
        git = type(self.repo)(path).git
        history = [f"--depth={depth}"] if depth else ["+refs/heads/*:refs/remotes/origin/*"]
        git("remote", "add", "origin", self.clone_url)
        git("fetch", "--quiet", "--no-tags", f"file://{self.repo.path}", commit, *history)
        git("switch", "--quiet", "--detach", commit)
        return path

    def _answer(self, received):
        scheme, _, token = received.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic":
            token = base64.b64decode(token).decode().partition(":")[2]
        path, _, query = received.path.partition("?")
        if path in (f"{_REPO}/installation", f"{_API}/app/installations/7/access_tokens"):
            return self._answer_app(token)
        if token not in _WRITES:
            return Response({"message": "Bad credentials"}, 401, {"www-authenticate": "Basic"})
        if named := _GIT.match(path):
            return self._serve_git(received, token, named[1])
        if path == "/api/graphql":
            return Response({"data": self._graphql(**received.json)})
        if team := _TEAM.fullmatch(path):
            return self._get_team(token, *team.groups())
        for method, pattern, permission, handle in _ROUTES:
            if method == received.method and (found := re.fullmatch(_REPO + pattern, path)):
                if permission and permission not in _WRITES[token]:
                    return _FORBIDDEN
                request = received.json if received.body else dict(parse_qsl(query))
                with self._lock:
                    return handle(self, request, *map(unquote, found.groups()))
        return _NOT_FOUND

    def _serve_git(self, received, token, name):
        visible = self.other_repositories if token in _SEE_THE_ORGANISATION else {}
        repo = {**visible, REPOSITORY: self.repo}.get(name)
        if repo is None:
            return _NOT_FOUND
        local = _GIT.sub(f"/{repo.path.name}", received.path, count=1)
        return serve_git(repo.path.parent, replace(received, path=local), **self.git_options)

    def _answer_app(self, token):
        try:
            jwt.decode(token, self.app_public_key or "", ["RS256"], issuer=APP_ID)
        except jwt.PyJWTError:
            return Response({"message": "A JSON web token could not be decoded"}, 401)
        return Response(
            {"id": 7, "token": INSTALLATION_TOKEN, "expires_at": "2100-01-01T00:00:00Z"}
        )

    def _get_team(self, token, organisation, slug, login):
        if token not in _SEE_THE_ORGANISATION:
            return _FORBIDDEN
        members = self.teams.get(f"{organisation}/{slug}".lower())
        if members is None or (login and login not in members):
            return _NOT_FOUND
        return Response({"state": members[login]} if login else {"slug": slug})

    def _graphql(self, query, variables):
        if "viewer" in query:
            return {"viewer": {"login": BOT}}
        if "lastEditedAt" in query:
            return {"node": {"lastEditedAt": self.last_edits[variables["id"]]}}
        if "refUpdateRule" in query:
            rule = self.rules.classic_for(variables["ref"].removeprefix("refs/heads/"))
            return {"repository": {"ref": {"refUpdateRule": rule}}}
        if "mergeQueue" in query:
            return {"repository": {"mergeQueue": self.rules.queue_of(variables["branch"])}}
        heads = self.pulls[variables["number"]].overwritten
        nodes = [{"beforeCommit": {"oid": head}} for head in heads]
        return {"repository": {"pullRequest": {"timelineItems": {"nodes": nodes}}}}

    def _refusal(self, problems, commit=None):
        problems = list(problems)
        if commit and b"missing" in self.repo.git_bytes(
            "cat-file", "--batch-check", stdin=commit.encode()
        ):
            problems.append(f"No commit found for SHA: {commit}")
        self.violations += problems
        return problems and Response({"message": "; ".join(problems)}, 422)

    def _get_branch(self, query, name):
        if not self.repo.git("branch", "--list", name):
            return _NOT_FOUND
        return Response({"name": name, "protected": self.rules.cover(name)})

    def _list_rules(self, query, branch):
        return Response(_page(self.rules.active_for(branch), query))

    def _get_ruleset(self, query, number):
        return Response(self.rules.rulesets[int(number) - 1])

    def _get_pull(self, query, number):
        pull = self.pulls.get(int(number))
        return Response(pull.record()) if pull else _NOT_FOUND

    def _list_commits(self, query, number):
        pull = self.pulls[int(number)]
        commits = self.repo.git("rev-list", "--reverse", f"{pull.base}..{pull.head}").split()
        # Each commit is in its pusher's name, as it is unless someone forges that.
        names = {
            each["after"]: {"author": each["actor"], "parents": [{"sha": each["before"]}]}
            for each in pull.activity
        }
        return Response(_page([{"sha": sha} | names.get(sha, {}) for sha in commits[:250]], query))

    def _list_activity(self, query):
        """A fork's is in a repository of its own, which the tokens cannot see."""
        pushes = (each for pull in self.pulls.values() if not pull.fork for each in pull.activity)
        wanted = query["ref"], query["actor"]
        found = [each for each in pushes if (each["ref"], each["actor"]["login"]) == wanted]
        return Response(_page(found[::-1], query))

    def _compare(self, query, base, head):
        commits = self.repo.git("rev-list", "--reverse", f"{base}..{head}").split()
        return Response({"commits": [{"sha": commit} for commit in commits[-250:]]})

    def _list_comments(self, query, number):
        return Response(_page(self.pulls[int(number)].comments, query))

    def _list_files(self, query, number):
        files = [
            {"filename": file["new_path"]} | ({"patch": file["diff"][:-1]} if file["diff"] else {})
            for file in map(listed, self.pulls[int(number)].files())
        ]
        return Response(_page(files[:3000], query))

    def _list_review_comments(self, query, number):
        return Response(_page(self.pulls[int(number)].review_comments, query))

    def _create_review_comment(self, body, number):
        pull = self.pulls[int(number)]
        problems = review_comment_problems(pull.files(), body)
        return self._refusal(problems, body["commit_id"]) or Response(
            pull.review_comment(BOT, **body), 201
        )

    def _change_review_comment(self, body, number, *, delete=False):
        for pull in self.pulls.values():
            for comment in pull.review_comments:
                if comment["id"] == int(number) and delete:
                    pull.review_comments.remove(comment)
                    return Response(b"", 204)
                if comment["id"] == int(number):
                    comment["body"] = body["body"]
                    return Response(comment)
        return _NOT_FOUND

    def _delete_review_comment(self, query, number):
        return self._change_review_comment(query, number, delete=True)

    def _get_permission(self, query, login):
        permission = self.permissions.get(login)
        return Response({"permission": permission}) if permission else _NOT_FOUND

    def _create_status(self, body, commit):
        if refusal := self._refusal(status_problems(body), commit):
            return refusal
        self.statuses.append({"sha": commit, **body})
        return Response(self.statuses[-1], 201)

    def _create_check_run(self, body):
        if refusal := self._refusal(check_run_problems(body), body.get("head_sha")):
            return refusal
        run = {"id": next(self.ids), "status": "queued", "conclusion": None, "annotations": []}
        run["output"] = {"title": None, "summary": None, "text": None}
        self.check_runs.append(run)
        return Response(_changed(run, body), 201)

    def _update_check_run(self, body, number):
        run = self._check_run(number)
        return self._refusal(check_run_problems(body, run)) or Response(_changed(run, body))

    def _get_check_run(self, query, number):
        return Response(_shown(self._check_run(number)))

    def _list_check_runs(self, query, commit):
        runs = [
            _shown(run)
            for run in reversed(self.check_runs)
            if run["head_sha"] == commit and query.get("check_name") in (None, run["name"])
        ]
        if query.get("filter", "latest") == "latest":
            runs = list({run["name"]: run for run in reversed(runs)}.values())
        return Response({"total_count": len(runs), "check_runs": _page(runs, query)})

    def _rerun_job(self, body, number):
        job = self._check_run(number)
        if job["status"] != "completed":
            return Response({"message": "This workflow is already running"}, 403)
        self.reruns.append(job["id"])
        self.check_runs.append(job | {"id": next(self.ids), "status": "queued"})
        return Response({}, 201)

    def _check_run(self, number):
        return next(run for run in self.check_runs if run["id"] == int(number))


_ROUTES = (
    ("GET", "/branches/(.+)", None, GitHub._get_branch),
    ("GET", "/rules/branches/(.+)", None, GitHub._list_rules),
    ("GET", r"/rulesets/(\d+)", None, GitHub._get_ruleset),
    ("GET", r"/pulls/(\d+)", None, GitHub._get_pull),
    ("GET", r"/pulls/(\d+)/commits", None, GitHub._list_commits),
    ("GET", r"/pulls/(\d+)/files", None, GitHub._list_files),
    ("GET", r"/pulls/(\d+)/comments", None, GitHub._list_review_comments),
    ("POST", r"/pulls/(\d+)/comments", "pull-requests", GitHub._create_review_comment),
    ("PATCH", r"/pulls/comments/(\d+)", "pull-requests", GitHub._change_review_comment),
    ("DELETE", r"/pulls/comments/(\d+)", "pull-requests", GitHub._delete_review_comment),
    ("GET", "/activity", None, GitHub._list_activity),
    ("GET", r"/compare/(.+)\.\.\.(\w+)", None, GitHub._compare),
    ("GET", r"/issues/(\d+)/comments", None, GitHub._list_comments),
    ("GET", "/collaborators/([^/]+)/permission", None, GitHub._get_permission),
    ("POST", r"/statuses/(\w+)", "statuses", GitHub._create_status),
    ("POST", r"/actions/jobs/(\d+)/rerun", "actions", GitHub._rerun_job),
    ("POST", "/check-runs", "checks", GitHub._create_check_run),
    ("PATCH", r"/check-runs/(\d+)", "checks", GitHub._update_check_run),
    ("GET", r"/check-runs/(\d+)", None, GitHub._get_check_run),
    ("GET", r"/commits/(\w+)/check-runs", None, GitHub._list_check_runs),
)


def _page(items, query):
    size = min(int(query.get("per_page", 30)), 100)
    start = (int(query.get("page", 1)) - 1) * size
    return items[start : start + size]


def _changed(run, body):
    """Annotations are appended. The rest of an output replaces the one before."""
    run.update({name: value for name, value in body.items() if name != "output"})
    if "conclusion" in body:
        run["status"] = "completed"
    if "output" in body:
        run["annotations"] += body["output"].get("annotations", [])
        run["output"] = {name: body["output"].get(name) for name in ("title", "summary", "text")}
    return _shown(run)


def _shown(run):
    shown = {name: value for name, value in run.items() if name != "annotations"}
    return shown | {"output": run["output"] | {"annotations_count": len(run["annotations"])}}
