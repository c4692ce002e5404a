import pytest

from quorum.config.ci_file_rules import CiFileRules
from quorum.providers.presets import PRESETS
from tests.config.samples import CLAUDE, GATEWAY, MINIMAL, SIZED, executable, one, research, two

OPENAI = {"preset": "openai", **SIZED}
AZURE = {"preset": "azure-openai", **SIZED}
ENV = {"NAMED": " named\n", "OPENAI_API_KEY": "preset", "AZURE_OPENAI_API_KEY": "azure"}


def python_config(provider):
    return {"content": f"config = {one(provider)!r}", "name": "quorum.config.py"}


@pytest.mark.parametrize(
    ("provider", "variable", "key"),
    [
        ({**OPENAI, "apiKey": "literal", "apiKeyEnv": "NAMED"}, "role", "role"),
        ({**OPENAI, "apiKeyEnv": "UNSET"}, "role", "role"),
        ({**OPENAI, "apiKey": "literal", "apiKeyEnv": "NAMED"}, " ", "literal"),
        ({**OPENAI, "apiKey": "", "apiKeyEnv": "NAMED"}, "", "named"),
        ({**OPENAI, "apiKey": None}, "", "preset"),
        ({**OPENAI, "baseUrl": "https://API.openai.com:443/v2"}, "", "preset"),
        ({**OPENAI, "auth": "none"}, "", None),
        ({**AZURE, "baseUrl": "https://mine.openai.azure.com/openai/v1"}, "", "azure"),
        ({**GATEWAY, "baseUrl": "https://api.openai.com/v1"}, "", None),
    ],
)
def test_the_first_source_wins(load, provider, variable, key):
    config = load(**python_config(provider), env={**ENV, **research(api_key=variable)})
    assert (config.providers["a"].api_key, config.warnings) == (key, ())


@pytest.mark.parametrize(
    ("provider", "url"),
    [
        (OPENAI, "https://gw.example/v1"),
        (OPENAI, "http://api.openai.com/v1"),
        (AZURE, "http://mine.openai.azure.com"),
        (AZURE, "https://mine.openai.azure.com.other.example"),
        (AZURE, "https://notopenai.azure.com"),
    ],
)
def test_a_presets_key_is_not_read_at_another_origin(load, provider, url):
    config = load(one(provider, baseUrl=url), ENV)
    [warning] = config.warnings
    assert config.providers["a"].api_key is None
    assert f"{PRESETS[provider['preset']].key_variable} is not read" in warning


@pytest.mark.parametrize("name", [name for name, preset in PRESETS.items() if preset.base_url])
def test_every_preset_loads_from_variables(load, name):
    preset = PRESETS[name]
    key = {preset.key_variable: "k"} if preset.key_variable else {}
    config = load(env={**MINIMAL, **research(preset=name), **key})
    endpoint = config.providers["default"]
    assert (endpoint.base_url, endpoint.api_key) == (preset.base_url, "k" if key else None)
    assert config.warnings == ()


def test_only_the_keys_of_used_providers_are_read(load, refused):
    gateway = {**GATEWAY, "apiKeyEnv": "UNSET"}
    content = {
        **two(gateway, research="a"),
        "profiles": {"security": None, "paid": {"extends": "security", "roles": {"voter": "b"}}},
    }
    assert list(load(content, profiles=["security"]).providers) == ["a"]
    [line] = refused(content)
    assert line.startswith("providers.b: UNSET is not set. Export it")


def test_a_missing_key_in_ci_explains_forks_and_dependabot(refused):
    [line] = refused(one(OPENAI), ci_rules=CiFileRules(None))
    assert all(word in line for word in ("api_key", "pull_request_target", "Dependabot"))


@pytest.mark.parametrize(
    ("host", "warns"),
    [
        ("localhost", False),
        ("llm.localhost", False),
        ("127.8.9.10:8000", False),
        ("[::1]", False),
        ("10.0.0.1", True),
        ("localhost.example", True),
        ("127.0.0.1.example", True),
    ],
)
def test_a_key_over_plain_http_warns_unless_it_stays_here(load, host, warns):
    warning = "providers.a.baseUrl: sends the key over plain http to a host other than this machine"
    config = load(one(baseUrl=f"http://{host}/v1", apiKeyEnv="NAMED"), ENV)
    assert config.warnings == ((warning,) if warns else ())
    assert load(one(baseUrl=f"http://{host}/v1")).warnings == ()


@pytest.mark.parametrize(
    ("provider", "env", "expected"),
    [
        ({**GATEWAY, "apiKeyEnv": "K"}, {"K": " "}, "providers.a: K is not set"),
        ({**GATEWAY, "apiKeyEnv": "K"}, {"K": "a b"}, "K: must only contain visible ASCII"),
        ({**GATEWAY, "apiKeyEnv": "gsk_Pasted1"}, {}, "providers.a: the variable that apiKeyEnv"),
        ({**GATEWAY, "apiKey": "k", "query": {"t": "k"}}, {}, "providers.a.query: must not hold"),
        ({**GATEWAY, "apiKey": "k", "auth": "none"}, {}, "providers.a.apiKey: is set, but auth is"),
        ({**CLAUDE, "auth": "api-key"}, {}, "providers.a: ANTHROPIC_API_KEY is not set"),
        ({**CLAUDE, "apiKey": "k"}, {}, "providers.a.apiKey: is set, but auth is not api-key"),
        (CLAUDE, research(api_key="k"), "QUORUM_RESEARCH_API_KEY: is set, but auth is not api-key"),
    ],
)
def test_unusable_keys(refused, tmp_path, provider, env, expected):
    path = str(executable(tmp_path / "claude").parent)
    [line] = refused(**python_config(provider), env={"PATH": path, **env})
    assert line.startswith(expected)


@pytest.mark.parametrize(
    ("fields", "key", "billing_warnings"),
    [
        ({}, None, 1),
        ({"auth": "inherit"}, None, 1),
        ({"auth": "login"}, None, 0),
        ({"auth": "api-key"}, "anthropic", 0),
        ({"auth": "api-key", "apiKeyEnv": "NAMED"}, "named", 0),
    ],
)
def test_claude_code_auth_modes(load, tmp_path, fields, key, billing_warnings):
    path = str(executable(tmp_path / "claude").parent)
    config = load(one(CLAUDE, **fields), {**ENV, "PATH": path, "ANTHROPIC_API_KEY": "anthropic"})
    assert config.providers["a"].api_key == key
    assert ["bills that key" in warning for warning in config.warnings] == [True] * billing_warnings


@pytest.mark.parametrize(
    ("finder", "inherited"),
    [
        ({"preset": "anthropic", **SIZED}, True),
        (GATEWAY | {"apiKeyEnv": "ANTHROPIC_API_KEY"}, False),
    ],
)
def test_claude_code_shares_a_key_only_with_its_own_host(load, tmp_path, finder, inherited):
    executable(tmp_path / "bin" / "claude")
    env = {"PATH": str(tmp_path / "bin"), "ANTHROPIC_API_KEY": "fake-shared-key"}
    content = {"providers": {"a": finder, "b": CLAUDE}, "roles": {"research": "a", "voter": "b"}}
    assert ("ANTHROPIC_API_KEY" in load(content, env).providers["b"].environment) == inherited
