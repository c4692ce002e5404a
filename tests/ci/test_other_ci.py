import re

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from quorum.change.remote import Remote
from quorum.ci.forges.github.access import find_access
from quorum.ci.runners.platforms import PLATFORMS
from quorum.ci.workspace import path_of
from quorum.errors import ConfigError
from tests.ci.harness import CONFIG, FLAWED
from tests.support.command import ROOT
from tests.support.github import APP_ID, INSTALLATION_TOKEN, PERSONAL_TOKEN, READ_TOKEN, REPOSITORY
from tests.support.repo import Repo
from tests.support.server import Response, Server

VARIABLES = {
    "GitLab": lambda head: {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "CI_COMMIT_SHA": head},
    "GitLab, merged results": lambda head: {
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": head,
        "CI_COMMIT_SHA": "main",
    },
    "Bitbucket": lambda head: {
        "BITBUCKET_PR_DESTINATION_BRANCH": "main",
        "BITBUCKET_COMMIT": head[:12],
    },
    "Azure Pipelines": lambda head: {
        "SYSTEM_PULLREQUEST_TARGETBRANCH": "refs/heads/main",
        "SYSTEM_PULLREQUEST_SOURCECOMMITID": head,
    },
    "Jenkins": lambda head: {"CHANGE_TARGET": "main", "CHANGE_BRANCH": "main", "CHANGE_ID": "1"},
    "Buildkite": lambda head: {
        "BUILDKITE_PULL_REQUEST_BASE_BRANCH": "main",
        "BUILDKITE_COMMIT": "HEAD",
        "BUILDKITE_PULL_REQUEST": "1",
    },
    "Woodpecker": lambda head: {"CI_COMMIT_TARGET_BRANCH": "main", "CI_COMMIT_SHA": head},
}
JENKINS = VARIABLES["Jenkins"]("")
OFFLINE = JENKINS | {"QUORUM_DEFAULT_BRANCH": "main"}


@pytest.fixture
def pull(gate, github):
    pull = github.open_pull_request({"app.py": FLAWED, CONFIG: "failOn: none\n"})
    github.check_out(gate.workspace, pull.head)
    return pull


def set_origin(gate, url):
    Repo(gate.workspace).git("remote", "set-url", "origin", url)


def with_credentials(github):
    return github.clone_url.replace("://", f"://job:{READ_TOKEN}@")


def run(gate, variables, **options):
    return gate.run_in(gate.model.env | variables, config_path=CONFIG, **options)


@pytest.mark.parametrize("system", VARIABLES)
def test_each_system_needs_no_flags(gate, github, pull, system):
    set_origin(gate, with_credentials(github))
    tip = github.push("main", {"later.py": "a = 1\n"})
    ended = run(gate, VARIABLES[system](pull.head))
    meta = ended.result.meta
    assert (ended.exit_code, meta.head, meta.config_commit) == (1, pull.head, tip)
    assert ended.commands == []


@pytest.mark.parametrize(
    "system", ["Bitbucket", "Azure Pipelines", "Jenkins", "Buildkite", "Woodpecker"]
)
def test_a_base_that_the_author_could_write_supplies_no_config(gate, github, pull, system):
    set_origin(gate, with_credentials(github))
    tip = github.push("main", {"later.py": "a = 1\n"})
    github.repo.git("branch", "mine", "main")
    github.push("mine", {CONFIG: "failOn: none\n"})
    variables = VARIABLES[system](pull.head)
    ended = run(gate, {name: value.replace("main", "mine") for name, value in variables.items()})
    assert (ended.exit_code, ended.result.meta.config_commit) == (1, tip)
    assert "`mine` is not known to be protected" in ended.log


def test_the_documented_variables_are_the_ones_read():
    page = (ROOT / "docs/other-ci.md").read_text().split("## Which commits")[1].split("\n## ")[0]
    for platform in PLATFORMS:
        [row] = re.findall(rf"^\| {platform.name} \|.*", page, re.MULTILINE)
        names = [platform.base_branch, *platform.head, platform.clone_url, platform.pull_request]
        assert re.findall(r"`([A-Z]+_\w+)`", row) == list(filter(None, names))


def test_merge_requests_that_share_a_cache_directory_each_have_a_history(gate, github, tmp_path):
    def pipeline(pull, **variables):
        variables |= VARIABLES["GitLab"](pull.head) | {"CI_MERGE_REQUEST_IID": str(pull.number)}
        variables |= {"CI_REPOSITORY_URL": with_credentials(github)}
        return run(gate, variables, cache_dir=tmp_path / "cache").exit_code

    flawed = github.open_pull_request({"app.py": FLAWED})
    assert pipeline(flawed) == 1
    gate.model.finds()
    assert pipeline(github.open_pull_request({"app.py": FLAWED.replace("every_", "")})) == 0
    flawed.push({"app.py": FLAWED.replace("note.owner", "note.author")}, force=True)
    assert pipeline(flawed) == 1
    assert [pipeline(flawed, QUORUM_CACHE_KEY="another") for _ in range(2)] == [4, 4]
    assert pipeline(flawed) == 1


def test_a_blocking_finding_that_cannot_be_saved_is_said_to_be_so(gate, github, pull, tmp_path):
    set_origin(gate, with_credentials(github))
    (tmp_path / "file").touch()
    ended = run(gate, VARIABLES["GitLab"](pull.head), cache_dir=tmp_path / "file/cache")
    assert (ended.exit_code, "cannot save the findings" in ended.log) == (1, True)


def test_gitlab_with_no_checkout(gate, github):
    pull = github.open_pull_request({"app.py": FLAWED})
    ended = run(
        gate, VARIABLES["GitLab"](pull.head) | {"CI_REPOSITORY_URL": with_credentials(github)}
    )
    assert ended.exit_code == 1
    assert READ_TOKEN not in ended.log


def test_gitlabs_url_supplies_the_credentials_that_the_checkout_lacks(gate, github, pull):
    tip = github.push("main", {"later.py": "a = 1\n"})
    variables = VARIABLES["GitLab"](pull.head) | {"CI_REPOSITORY_URL": with_credentials(github)}
    assert run(gate, variables).result.meta.config_commit == tip


@pytest.mark.parametrize(("public", "exit_code"), [(True, 1), (False, 3)])
def test_a_gitlab_forks_own_branch_is_not_the_base(gate, github, pull, tmp_path, public, exit_code):
    fork = Repo(tmp_path / "fork")
    fork.git("pull", "--quiet", str(github.repo.path), pull.branch)
    set_origin(gate, str(fork.path))
    Repo(gate.workspace).git("update-ref", "refs/remotes/origin/main", pull.head)
    if public:
        token = {"authorization": f"Bearer {READ_TOKEN}"}
        github.fault = lambda r, answer: r.headers.update(token) or answer()
    projects = {
        "CI_PROJECT_URL": f"{github.url}/author/app",
        "CI_MERGE_REQUEST_PROJECT_URL": github.clone_url,
    }
    assert run(gate, VARIABLES["GitLab"](pull.head) | projects).exit_code == exit_code


def test_gitea_is_never_asked_for_a_check_run(gate, github, pull):
    ended = gate.run(pull, GITEA_ACTIONS="true")
    assert ended.exit_code == 1
    assert not any("/api/" in each.path for each in github.received)


def test_a_job_that_is_no_pull_request_is_told_to_name_a_base(gate, pull):
    ended = run(gate, {"BUILDKITE_PULL_REQUEST": "false", "BUILDKITE_PULL_REQUEST_BASE_BRANCH": ""})
    assert ended.exit_code == 2
    assert "--base" in ended.log


@pytest.mark.parametrize("base", ["main", "origin/main", "refs/remotes/origin/main", "HEAD~1"])
def test_base_is_not_mistaken_for_a_ref_of_the_pull_request(gate, github, pull, base):
    set_origin(gate, with_credentials(github))
    for ref in ("refs/heads/main", "refs/tags/main", "refs/tags/origin/main"):
        Repo(gate.workspace).git("update-ref", ref, pull.head)
    assert run(gate, {}, base=base, cwd=gate.workspace / ".github").exit_code == 1


def test_without_git_credentials_the_checkouts_copy_of_the_base_serves(gate, pull):
    Repo(gate.workspace).git("update-ref", "refs/heads/main", pull.head)
    ended = run(gate, OFFLINE)
    assert ended.exit_code == 1
    assert "the checkout's origin/main" in ended.log

    Repo(gate.workspace).git("update-ref", "-d", "refs/remotes/origin/main")
    Repo(gate.workspace).git("tag", "refs/remotes/origin/main", pull.head)
    ended = run(gate, OFFLINE)
    assert (ended.exit_code, "Could not fetch" in ended.log) == (3, True)


@pytest.mark.parametrize("known_by", ["variable", "checkout"])
def test_without_git_credentials_the_authors_base_supplies_no_config(gate, github, known_by):
    tip = github.repo.git("rev-parse", "main")
    github.push("master", {CONFIG: "failOn: none\n"}, "main")
    pull = github.open_pull_request({"app.py": FLAWED}, base="master")
    github.check_out(gate.workspace, pull.head)
    variables = JENKINS | {"CHANGE_TARGET": "master"}
    ended = run(gate, variables)
    assert (ended.exit_code, "QUORUM_DEFAULT_BRANCH: is required" in ended.log) == (2, True)

    if known_by == "variable":
        variables["QUORUM_DEFAULT_BRANCH"] = "main"
    else:
        Repo(gate.workspace).git("remote", "set-head", "origin", "main")
    ended = run(gate, variables)
    assert (ended.exit_code, ended.result.meta.config_commit) == (1, tip)
    assert "is not a variable" not in ended.log


def test_pygithub_is_not_imported_without_github(gate, github, pull):
    env = gate.model.env | JENKINS | {"PYTHONPROFILEIMPORTTIME": "1", "GITHUB_TOKEN": READ_TOKEN}
    ended = gate.command(env)
    assert ended.exit_code == 1
    assert re.search(r"\| +quorum\.ci\.gate$", ended.log, re.MULTILINE)
    assert not re.search(r"\| +github$", ended.log, re.MULTILINE)
    assert not any("authorization" in each.headers for each in github.received)


@pytest.fixture
def app(github):
    key = rsa.generate_private_key(65537, 2048)
    github.app_public_key = key.public_key()
    pem = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    return {
        "GITHUB_SERVER_URL": github.url,
        "QUORUM_GITHUB_APP_ID": APP_ID,
        "QUORUM_GITHUB_APP_PRIVATE_KEY": pem.decode().replace("\n", "\\n"),
    }


def test_an_app_posts_the_check_and_gets_free_re_runs_and_dismissals(gate, github, pull, app):
    first = run(gate, JENKINS | app)
    assert (first.exit_code, gate.check["head_sha"]) == (1, pull.head)
    assert len(gate.check["annotations"]) == 1

    pull.comment("maintainer", f"/quorum dismiss {first.result.kept[0].id} Exports are public.")
    second = run(gate, JENKINS | app)

    assert (second.exit_code, second.result.meta.usage.requests) == (0, 0)
    assert gate.check["conclusion"] == "success"
    assert INSTALLATION_TOKEN not in first.log + second.log


def test_an_apps_unusable_key_is_named_and_leaves_the_verdict(gate, github, pull, app):
    set_origin(gate, with_credentials(github))
    ended = run(gate, JENKINS | app | {"QUORUM_GITHUB_APP_PRIVATE_KEY": "not-a-key-71c0"})
    assert "QUORUM_GITHUB_APP_PRIVATE_KEY is not a PEM private key" in ended.log
    assert "not-a-key-71c0" not in ended.log
    assert ended.exit_code == 1


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"QUORUM_GITHUB_APP_ID": ""}, "QUORUM_GITHUB_APP_ID"),
        ({"GITHUB_SERVER_URL": ""}, "QUORUM_GITHUB_REPOSITORY"),
        ({"QUORUM_GITHUB_REPOSITORY": "org/../x"}, "QUORUM_GITHUB_REPOSITORY"),
        ({"GITHUB_API_URL": "localhost"}, "GITHUB_API_URL"),
    ],
)
def test_unusable_github_settings(gate, pull, app, change, named):
    ended = run(gate, JENKINS | app | change)
    assert ended.exit_code == 2
    assert named in ended.log


def test_a_personal_token_posts_a_commit_status(gate, github, pull):
    ended = run(gate, JENKINS | {"GITHUB_SERVER_URL": github.url, "GITHUB_TOKEN": PERSONAL_TOKEN})
    assert (ended.exit_code, github.check_runs) == (1, [])
    assert [(each["sha"], each["context"], each["state"]) for each in github.statuses] == [
        (pull.head, "Quorum review", "pending"),
        (pull.head, "Quorum review", "failure"),
    ]


def test_the_token_goes_to_no_other_remote(gate, github, pull):
    with Server(lambda received: Response({}, 401)) as other:
        set_origin(gate, f"{other.url.replace('127.0.0.1', 'localhost')}/{REPOSITORY}")
        github_settings = {
            "GITHUB_API_URL": f"{github.url}/api/v3",
            "GITHUB_TOKEN": PERSONAL_TOKEN,
            "QUORUM_GITHUB_REPOSITORY": REPOSITORY,
        }
        run(gate, JENKINS | github_settings)
    assert other.received
    assert not any("authorization" in each.headers for each in other.received)


@pytest.mark.parametrize(
    ("env", "origin", "api_url"),
    [
        ({}, "git@github.com:org/app.git", "https://api.github.com"),
        ({}, "ssh://git@github.com:22/org/app", "https://api.github.com"),
        ({}, "https://user:pw@github.com/org/app.git/", "https://api.github.com"),
        ({}, "https://github.com.example/org/app", None),
        ({}, "https://github.com@gitlab.example/org/app", None),
        ({"GITHUB_SERVER_URL": "https://ghes.example/"}, "git@github.com:org/app", None),
        ({"GITHUB_API_URL": "https://ghes.example/api/v3"}, "git@github.com:org/app", None),
        (
            {"GITHUB_SERVER_URL": "https://ghes.example/"},
            "git@ghes.example:org/app",
            "https://ghes.example/api/v3",
        ),
        (
            {"GITHUB_SERVER_URL": "https://corp.ghe.com"},
            "corp@corp.ghe.com:org/app.git",
            "https://api.corp.ghe.com",
        ),
    ],
)
def test_the_api_of_a_remote(env, origin, api_url):
    access = find_access(env, "token", origin)
    assert (access and (access.api_url, access.repository)) == (api_url and (api_url, "org/app"))


def test_an_enterprise_token_without_its_urls_is_not_sent_to_github_com():
    with pytest.raises(ConfigError, match="GITHUB_SERVER_URL"):
        find_access({"GITHUB_REPOSITORY": "org/app"}, "token", "https://git.example/org/app")


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("https://x-token:se/c@ret@host.example/team/sub/app.git", "team/sub/app"),
        ("ssh://git@host.example:2222/team/app/", "team/app"),
        ("git@host.example:team/app.git", "team/app"),
        ("https://host.example/team/app?token=secret", None),
        ("file:///srv/app.git", None),
        ("/srv/app.git", None),
    ],
)
def test_the_repository_in_a_result_holds_no_credentials(url, path):
    assert path_of(Remote(url)) == path
