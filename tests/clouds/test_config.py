"""Which address and which credentials a config and an environment give. Nothing is sent."""

import json
import re
import subprocess
import sys

import pytest

from quorum.ci.cache_signing import signer_for
from quorum.config.ci_file_rules import CiFileRules
from quorum.config.load import load_config
from quorum.config.show import describe_config
from quorum.errors import ConfigError
from quorum.providers.identity import provider_identity
from tests.clouds.cloud import POOL, ROLE, jwt
from tests.config.samples import executable
from tests.support.command import ROOT
from tests.support.samples import FLAWED_DIFF

KEY = {"QUORUM_RESEARCH_API_KEY": "fake-key"}
ACTIONS = {
    "ACTIONS_ID_TOKEN_REQUEST_URL": "https://actions.example/Hush?v=2",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "Hush-request",
}
AWS = {"AWS_REGION": "eu-west-1", "AWS_ROLE_ARN": ROLE, **ACTIONS}
GOOGLE = {"GOOGLE_CLOUD_PROJECT": "acme", "GOOGLE_WORKLOAD_IDENTITY_PROVIDER": POOL, **ACTIONS}
ENTRA = {"AZURE_TENANT_ID": "tenant-1", "AZURE_CLIENT_ID": "client-1", **ACTIONS}
ANTHROPIC = {"ANTHROPIC_FEDERATION_RULE_ID": "r", "ANTHROPIC_ORGANIZATION_ID": "o", **ACTIONS}
OPENAI = {"OPENAI_IDENTITY_PROVIDER_ID": "i", "OPENAI_SERVICE_ACCOUNT_ID": "s", **ACTIONS}
EVERY_VENDOR = AWS | GOOGLE | ENTRA | ANTHROPIC | OPENAI

BEDROCK, VERTEX = {"preset": "bedrock"}, {"preset": "vertex"}
RESOURCE = "https://acme.services.ai.azure.com"
FOUNDRY = {"preset": "foundry", "baseUrl": RESOURCE}
RUNTIME = "https://bedrock-runtime.eu-west-1.amazonaws.com"
PROJECT = "https://aiplatform.googleapis.com/v1/projects/acme/locations/global"


@pytest.mark.parametrize(
    ("fields", "protocol", "url", "vendor"),
    [
        (BEDROCK, "anthropic", f"{RUNTIME}/anthropic", "aws"),
        (BEDROCK | {"model": "us.openai.m"}, "openai-compatible", f"{RUNTIME}/openai/v1", "aws"),
        (
            BEDROCK | {"protocol": "openai-responses", "model": "openai.m"},
            "openai-responses",
            f"{RUNTIME}/openai/v1",
            "aws",
        ),
        (VERTEX, "anthropic", PROJECT, "google"),
        (VERTEX | {"model": "gemini-m"}, "gemini", PROJECT, "google"),
        (VERTEX | {"baseUrl": f"{PROJECT}/"}, "anthropic", PROJECT, "google"),
        (FOUNDRY, "anthropic", f"{RESOURCE}/anthropic", "entra"),
        (
            {"preset": "azure-openai", "baseUrl": "https://acme.cognitiveservices.azure.com/"},
            "openai-compatible",
            "https://acme.cognitiveservices.azure.com/openai/v1",
            "entra",
        ),
        ({"preset": "anthropic"}, "anthropic", "https://api.anthropic.com", "anthropic"),
        ({"preset": "openai"}, "openai-compatible", "https://api.openai.com/v1", "openai"),
    ],
)
def test_the_vendors_variables_are_enough(resolve, fields, protocol, url, vendor):
    endpoint = resolve(fields, EVERY_VENDOR)
    assert (endpoint.protocol, endpoint.base_url) == (protocol, url)
    assert (endpoint.sign_in.vendor, endpoint.sign_in.method) == (vendor, "oidc")


@pytest.mark.parametrize(
    ("fields", "variable"),
    [
        (BEDROCK, "AWS_BEARER_TOKEN_BEDROCK"),
        (VERTEX | {"model": "gemini-m"}, "GOOGLE_API_KEY"),
        (FOUNDRY, "ANTHROPIC_FOUNDRY_API_KEY"),
        (FOUNDRY | {"preset": "azure-openai"}, "AZURE_OPENAI_API_KEY"),
        ({"preset": "anthropic"}, "ANTHROPIC_API_KEY"),
    ],
)
def test_a_key_comes_first_unless_the_config_says_to_sign_in(resolve, fields, variable):
    env = EVERY_VENDOR | {variable: "fake-key"}
    assert (resolve(fields, env).api_key, resolve(fields, env).sign_in) == ("fake-key", None)
    assert resolve(fields | {"signIn": "job"}, env).api_key is None
    assert resolve(fields | {"signIn": "job"}, env | KEY).sign_in is None


@pytest.mark.parametrize(
    "url",
    [
        "https://bedrock-mantle.us-east-2.api.aws",
        "https://vpce-1a-2b.bedrock-runtime.us-east-2.vpce.amazonaws.com",
    ],
)
def test_a_bedrock_host_names_the_region_to_sign_for(resolve, url):
    endpoint = resolve(BEDROCK | {"baseUrl": url}, AWS)
    assert (endpoint.base_url, endpoint.sign_in.region) == (f"{url}/anthropic", "us-east-2")


@pytest.mark.parametrize(
    "fields",
    [
        BEDROCK | {"baseUrl": "https://bedrock-runtime.s3-us-west-2.amazonaws.com"},
        BEDROCK | {"baseUrl": f"{RUNTIME}.gateway.example"},
        VERTEX | {"baseUrl": "https://aiplatform.storage.googleapis.com"},
        FOUNDRY | {"baseUrl": "https://acme.azure.com"},
        {"preset": "anthropic", "baseUrl": "https://gateway.example"},
    ],
)
def test_another_origin_gets_a_token_only_when_the_config_says_so(config_file, resolve, fields):
    file = config_file(fields | {"model": "m", "contextTokens": 65536})
    config = load_config(file, env=EVERY_VENDOR)
    assert config.providers["main"].sign_in is None
    assert "to sign in there, set signIn" in config.warnings[0]
    assert resolve(fields | {"signIn": "job"}, EVERY_VENDOR).sign_in


@pytest.mark.parametrize("role", ["RESEARCH", "VOTER"])
def test_a_variable_that_moves_the_provider_leaves_its_sign_in_behind(config_file, role):
    file = config_file(BEDROCK | {"model": "m", "contextTokens": 65536, "signIn": "job"})
    moved = {"BASE_URL": "https://gateway.example", "MODEL": "m", "CONTEXT_TOKENS": "65536"}
    config = load_config(file, env=AWS | {f"QUORUM_{role}_{k}": v for k, v in moved.items()})
    [there] = (each for each in config.providers.values() if "gateway" in each.base_url)
    assert there.sign_in is None


@pytest.mark.parametrize(
    ("fields", "env", "message"),
    [
        (BEDROCK, KEY, "region: is required: set it, or AWS_REGION"),
        (BEDROCK, AWS | {"AWS_REGION": "evil.example/"}, "AWS_REGION: must be the id of a region"),
        (BEDROCK, {"AWS_REGION": "eu-west-1"}, "To sign in without a key, set AWS_ROLE_ARN"),
        (BEDROCK, AWS | {"ACTIONS_ID_TOKEN_REQUEST_URL": ""}, "give the job `id-token: write`"),
        (BEDROCK, AWS | {"AWS_ENDPOINT_URL_STS": "http://sts.example"}, "_STS: must be https"),
        (BEDROCK | {"region": "eu-west-1"}, {"AWS_ACCESS_KEY_ID": "a"}, "without AWS_SECRET_"),
        (
            BEDROCK | {"region": "eu-west-1"},
            {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_SESSION_TOKEN": "c\nd"},
            "AWS_SESSION_TOKEN: must only contain visible ASCII",
        ),
        (BEDROCK | {"signIn": "job", "baseUrl": "http://gw.example"}, AWS, "must be https"),
        (BEDROCK | {"signIn": {"tenantId": "t"}}, AWS, "signIn.tenantId: is not used by AWS"),
        (BEDROCK | {"signIn": {"tokenEnv": "UNSET"}}, AWS, "names a variable that is not set"),
        (BEDROCK | {"signIn": "job", "apiKeyEnv": "K"}, AWS, "takes the place of a key"),
        (BEDROCK | {"protocol": "gemini"}, AWS, "speaks anthropic or openai-compatible or "),
        (BEDROCK | {"project": "p"}, AWS, "project: is only for vertex"),
        (VERTEX, {"GOOGLE_CLOUD_PROJECT": "p"}, "has no credentials: set GOOGLE_WORKLOAD_"),
        (VERTEX | {"model": "gemini-m"}, GOOGLE | {"GOOGLE_CLOUD_PROJECT": ""}, "project: is requ"),
        (VERTEX | {"signIn": {"identityProvider": "github"}}, GOOGLE, "must have the form proj"),
        (FOUNDRY, ENTRA | {"AZURE_TENANT_ID": ""}, "is required: set it, or AZURE_TENANT_ID"),
        (FOUNDRY, ENTRA | {"AZURE_TENANT_ID": "a/b"}, "AZURE_TENANT_ID: must be a tenant's id"),
        ({"preset": "openai", "signIn": "sdk"}, {}, "cannot be sdk for OpenAI"),
        ({"preset": "groq", "signIn": "job"}, KEY, "signIn: is only for the presets openai, "),
        (
            {"preset": "openai", "protocol": "openai-responses", "extraBody": {"truncation": "a"}},
            KEY,
            "extraBody.truncation: cannot be set",
        ),
    ],
)
def test_a_mistake_is_named(resolve, fields, env, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        resolve(fields, env)


@pytest.mark.parametrize(
    ("fields", "library", "extra"),
    [(BEDROCK, "botocore", "aws"), (VERTEX, "google", "google"), (FOUNDRY, "azure", "azure")],
)
def test_a_missing_extra_gives_its_install_command(resolve, monkeypatch, fields, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ConfigError, match=re.escape(f"pip install '.[{extra}]'")):
        resolve(fields, EVERY_VENDOR)
    assert resolve(fields, EVERY_VENDOR | KEY).api_key


@pytest.mark.parametrize(
    ("fields", "env", "variable"),
    [
        (BEDROCK, AWS, "AWS_WEB_IDENTITY_TOKEN_FILE"),
        (VERTEX, {"GOOGLE_CLOUD_PROJECT": "p"}, "GOOGLE_APPLICATION_CREDENTIALS"),
        (VERTEX | {"signIn": "sdk"}, GOOGLE, "GOOGLE_APPLICATION_CREDENTIALS"),
        (BEDROCK | {"signIn": "sdk"}, AWS, "AWS_CONFIG_FILE"),
        (FOUNDRY | {"signIn": "sdk"}, ENTRA, "AZURE_FEDERATED_TOKEN_FILE"),
    ],
)
def test_a_pull_request_cannot_supply_a_file_of_credentials(
    resolve, tmp_path, fields, env, variable
):
    (checkout := tmp_path / "checkout").mkdir()
    with pytest.raises(ConfigError, match=f"{variable}: resolves into the pull request's"):
        resolve(fields, env | {variable: str(checkout / "file")}, ci_rules=CiFileRules(checkout))


def test_nor_the_token_that_a_google_file_points_to(resolve, tmp_path, monkeypatch):
    (checkout := tmp_path / "checkout").mkdir()
    monkeypatch.chdir(checkout)
    file = tmp_path / "google.json"
    file.write_text(json.dumps({"type": "external_account", "credential_source": {"file": "jwt"}}))
    env = {"GOOGLE_CLOUD_PROJECT": "p", "GOOGLE_APPLICATION_CREDENTIALS": str(file)}
    with pytest.raises(ConfigError, match=r"credential_source\.file: resolves into the pull"):
        resolve(VERTEX, env, ci_rules=CiFileRules(checkout))
    monkeypatch.chdir(tmp_path)
    assert resolve(VERTEX, env, ci_rules=CiFileRules(checkout)).sign_in.method == "credentials-file"


def test_a_gateway_is_not_where_the_jobs_token_is_exchanged(resolve):
    gateway = {"preset": "anthropic", "baseUrl": "https://gateway.example", "signIn": "job"}
    token_url = resolve(gateway, ANTHROPIC).sign_in.token_url
    assert token_url == "https://api.anthropic.com/v1/oauth/token"


def test_claude_code_inherits_no_token_of_another_provider(tmp_path):
    finder = BEDROCK | {"signIn": {"tokenEnv": "ID_TOKEN"}, "fallback": "spare"}
    providers = {"main": finder, "spare": {"protocol": "claude-code"}}
    sized = {name: p | {"model": "m", "contextTokens": 200_000} for name, p in providers.items()}
    (tmp_path / "quorum.json").write_text(json.dumps({"providers": sized}))
    env = AWS | {"ID_TOKEN": "Hush", "PATH": str(executable(tmp_path / "claude").parent)}
    config = load_config(tmp_path / "quorum.json", env=env)
    assert config.profiles[0].finder == "main"
    assert list(config.providers["spare"].environment) == ["PATH"]


def test_no_secret_is_shown(config_file):
    keys = {"AWS_ACCESS_KEY_ID": "Hush1", "AWS_SECRET_ACCESS_KEY": "Hush2", "AWS_ROLE_ARN": ""}
    file = config_file(BEDROCK | {"model": "m", "contextTokens": 65536})
    for env in (AWS, AWS | keys, AWS | {"AWS_WEB_IDENTITY_TOKEN": "Hush3"}):
        config = load_config(file, env=env)
        assert "vendor: aws" in describe_config(config)
        assert "Hush" not in describe_config(config) + repr(config)


def test_saved_answers_outlive_the_token_and_the_author(resolve):
    jobs = [
        OPENAI | {"OPENAI_IDENTITY_TOKEN": jwt(), "GITHUB_REPOSITORY": "a/b", "GITHUB_ACTOR": actor}
        for actor in ("first-author", "second-author", "first-author")
    ]
    first, second, again = (resolve({"preset": "openai"}, env) for env in jobs)
    assert provider_identity(first) == provider_identity(second)
    assert first.safety_identifier == again.safety_identifier != second.safety_identifier
    assert re.fullmatch("[0-9a-f]{64}", first.safety_identifier)


@pytest.mark.parametrize(
    ("key", "signs"),
    [
        ("", False),
        ("bedrock-api-key-YmVk", False),
        ("ya29.a0", False),
        (jwt(iat=1000, exp=4600), False),
        (jwt(iat=1000, exp=10**9), True),
        ("long.lived.key", True),
    ],
    ids=["oidc", "bedrock", "google", "short jwt", "long jwt", "key"],
)
def test_nothing_is_signed_with_a_credential_that_the_next_run_lacks(config_file, key, signs):
    file = config_file(BEDROCK | {"model": "m", "contextTokens": 65536})
    config = load_config(file, env=AWS | {"QUORUM_RESEARCH_API_KEY": key})
    assert bool(signer_for(config, None)) == signs
    assert signer_for(config, "the cache key")


@pytest.mark.parametrize(
    ("fields", "env", "sent"),
    [
        ({}, {"ANTHROPIC_API_KEY": "k", "ANTHROPIC_WORKSPACE_ID": "wrkspc_1"}, ["wrkspc_1"]),
        ({}, {"ANTHROPIC_API_KEY": "k", "ANTHROPIC_WORKSPACE_ID": " "}, []),
        ({}, ANTHROPIC | {"ANTHROPIC_WORKSPACE_ID": "wrkspc_1"}, []),
        ({"baseUrl": "https://gw.example"}, KEY | {"ANTHROPIC_WORKSPACE_ID": "wrkspc_1"}, []),
    ],
)
def test_anthropics_workspace_goes_with_a_key(resolve, fields, env, sent):
    headers = resolve({"preset": "anthropic", **fields}, env).headers
    assert list(headers.items()) == [("anthropic-workspace-id", each) for each in sent]


@pytest.mark.parametrize(
    ("preset", "limit", "temperature"),
    [
        ("openrouter", 16000, 0),
        ("groq", 16000, 0),
        ("fireworks", None, 0),
        ("ollama", 16000, None),
        ("vllm", None, None),
    ],
)
def test_reply_limits_and_temperatures(resolve, preset, limit, temperature):
    endpoint = resolve({"preset": preset, "model": "openai/gpt-oss-120b"}, KEY)
    assert (endpoint.max_tokens, endpoint.temperature) == (limit, temperature)


def test_a_review_with_a_key_imports_nothing_that_signs_in(model, sealed_env):
    command = [sys.executable, "-X", "importtime", "-m", "quorum"]
    done = subprocess.run(
        command, env=sealed_env | model.env, input=FLAWED_DIFF, capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert model.received
    assert not imported & {"requests", "botocore", "azure", "quorum.providers.credentials"}


@pytest.mark.parametrize(
    "text",
    re.findall(r"```yaml\n(providers:.*?)```", (ROOT / "docs/clouds.md").read_text(), re.DOTALL),
    ids=lambda text: text.split("preset: ")[1].split()[0],
)
def test_documented_examples_sign_in(tmp_path, text):
    (tmp_path / "quorum.yaml").write_text(text)
    config = load_config(tmp_path / "quorum.yaml", env=EVERY_VENDOR)
    assert (bool(config.providers["main"].sign_in), config.warnings) == (True, ())
