"""GitHub's API, git and the model behind a private certificate authority, over real TLS."""

import subprocess

import pytest

from tests.ci.harness import BASE_FILES, CONFIG, FLAWED
from tests.support.github import READ_TOKEN, GitHub
from tests.support.model import ScriptedModel
from tests.support.repo import Repo
from tests.support.tls import Authority


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "company")


@pytest.fixture
def github(tmp_path, authority):
    with authority.secure(GitHub(Repo(tmp_path / "origin"))) as server:
        server.push("main", BASE_FILES)
        yield server


@pytest.fixture
def model(authority):
    with authority.secure(ScriptedModel()) as server:
        yield server


@pytest.fixture
def pull(github):
    return github.open_pull_request({"app.py": FLAWED})


def gitlab(gate, pull, **variables):
    variables |= {
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_DEFAULT_BRANCH": "main",
        "CI_COMMIT_SHA": pull.head,
        "CI_REPOSITORY_URL": gate.github.clone_url.replace("://", f"://job:{READ_TOKEN}@"),
    }
    return gate.command(gate.model.env | variables, "--config-path", CONFIG)


@pytest.mark.parametrize("setting", ["INPUT_CA_FILE", "SSL_CERT_FILE"])
def test_one_setting_serves_every_client(gate, pull, authority, setting, tmp_path):
    (tmp_path / "temporary").mkdir()
    variables = {setting: str(authority.file), "TMPDIR": str(tmp_path / "temporary")}
    ended = gate.command(gate.env(pull) | variables)
    assert (ended.exit_code, len(gate.check["annotations"])) == (1, 1), ended.log
    assert list((tmp_path / "temporary").iterdir()) == []


def test_gitlabs_own_file_needs_no_setting(gate, pull, authority):
    assert gitlab(gate, pull, CI_SERVER_TLS_CA_FILE=str(authority.file)).exit_code == 1


def test_what_each_client_trusted_already_is_kept(gate, pull, authority, tmp_path):
    subprocess.run(["openssl", "rehash", authority.directory], check=True, capture_output=True)
    variables = {
        "SSL_CERT_FILE": str(Authority(tmp_path / "another").file),
        "SSL_CERT_DIR": str(authority.directory),
        "REQUESTS_CA_BUNDLE": str(authority.file),
        "GIT_SSL_CAINFO": str(authority.file),
    }
    assert gate.command(gate.env(pull) | variables).exit_code == 1


def test_an_untrusted_api_is_named_and_not_tried_again(gate, github, pull):
    ended = gate.command(gate.env(pull))
    assert (ended.exit_code, github.received) == (3, [])
    assert "is not trusted (unable to get local issuer certificate)" in ended.log
    assert "`ca_file`" in ended.step_summary
    assert "pull-requests: read" not in ended.log
    assert github.connections == 2  # One to open the check run, and one for the verdict.


def test_an_untrusted_git_server_is_named_and_not_tried_again(gate, github, pull):
    ended = gitlab(gate, pull)
    assert (ended.exit_code, github.received) == (3, [])
    assert github.connections == 1
    assert "SSL_CERT_FILE" in ended.log
    assert "its token" not in ended.log


def test_a_missing_file_is_blamed_on_the_input(gate, github, pull, tmp_path):
    ended = gate.command(gate.env(pull) | {"INPUT_CA_FILE": str(tmp_path / "absent.pem")})
    assert (ended.exit_code, github.connections) == (2, 0)
    assert "cannot be read" in ended.log
    assert "the input `ca_file`" in ended.log


@pytest.mark.parametrize(
    ("setting", "path"),
    [
        ("INPUT_CA_FILE", "ca.pem"),
        ("INPUT_CA_FILE", "{workspace}/link.pem"),
        ("SSL_CERT_FILE", "{workspace}/ca.pem"),
        ("REQUESTS_CA_BUNDLE", "ca.pem"),
        ("GIT_SSL_CAINFO", "{workspace}/ca.pem"),
        ("SSL_CERT_DIR", "/nonexistent:{workspace}"),
    ],
)
def test_the_pull_request_cannot_supply_an_authority(gate, github, authority, setting, path):
    pull = github.open_pull_request({"app.py": FLAWED, "ca.pem": authority.file.read_text()})
    github.check_out(gate.workspace, pull.head)
    (gate.workspace / "link.pem").symlink_to(authority.file)

    ended = gate.command(gate.env(pull) | {setting: path.format(workspace=gate.workspace)})

    assert (ended.exit_code, github.connections, gate.model.received) == (2, 0, [])
    assert "the pull request's checkout" in ended.log


def test_a_trusted_authority_does_not_excuse_another_hosts_certificate(
    gate, github, pull, authority
):
    github.url = github.url.replace("127.0.0.1", "localhost")
    trusted = {"SSL_CERT_FILE": str(authority.file)}
    for ended in (gate.command(gate.env(pull) | trusted), gitlab(gate, pull, **trusted)):
        assert (ended.exit_code, "is not trusted" in ended.log) == (3, True), ended.log
    assert github.received == []
