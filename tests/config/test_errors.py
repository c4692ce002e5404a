"""Each mistake gives one line, which names its place and its cause."""

import pytest

from tests.config.samples import (
    CLAUDE,
    GATEWAY,
    LOCAL,
    MINIMAL,
    OBJECT_CONFIG,
    OWN_PROFILE,
    SIZED,
    one,
    research,
    two,
    voter,
    with_profile,
)

NAMING = {**one(), "profiles": {"naming": OWN_PROFILE}}
PANEL = voter(model="v", context_tokens=65536)
NOT_A_URL = "must be an http:// or https:// URL with a host"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"path": ""}, "--config: must name a file"),
        ({"profiles": [""]}, "--profile: must be a profile id matching ^[a-z][a-z0-9_-]*$"),
        ({"profiles": ["Naming"]}, "--profile: must be a profile id matching"),
        ({"profiles": ["security\n"]}, "--profile: must be a profile id matching"),
        ({"profiles": ["security"] * 2}, "--profile: names a profile more than once"),
        ({"profiles": ["nope"]}, '--profile: unknown profile "nope": the profiles are security'),
        (
            {"content": NAMING, "profiles": ["nmaing"]},
            '--profile: unknown profile "nmaing" (did you mean "naming"?)',
        ),
        ({"fail_on": "critical"}, "--fail-on: must be one of high, medium, low, none"),
    ],
)
def test_flags(refused, options, expected):
    [line] = refused(env=MINIMAL, **options)
    assert line.startswith(expected)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"QUORUM_CONFIG": "quorum.yaml"}, "must be an absolute path"),
        ({"QUORUM_PROFILES": "security,"}, "must list profile ids separated by commas"),
        ({"QUORUM_PROFILES": "a b"}, "must list profile ids separated by commas"),
        ({"QUORUM_PROFILES": "security,security"}, "names a profile more than once"),
        ({"QUORUM_PROFILES": "secruity"}, 'unknown profile "secruity" (did you mean "security"?)'),
        *(
            (role(base_url=url), cause)
            for role in (research, voter)
            for url, cause in [
                ("localhost:11434/v1", NOT_A_URL),
                ("ftp://h.example", NOT_A_URL),
                ("https://", NOT_A_URL),
                ("https://h.example:port", NOT_A_URL),
                ("https://[::1", NOT_A_URL),
                ("http://192.168.1.300", NOT_A_URL),
                ("https://h.example\\@other.example", NOT_A_URL),
                ("https://user:pw@h.example", "must not hold a user name or password"),
                ("https://h.example/v1?a=b", "must not hold a query or a fragment"),
                ("https://h.example/v1#", "must not hold a query or a fragment"),
            ]
        ),
        *(
            (role(api_key=key), "must only contain visible ASCII characters")
            for role in (research, voter)
            for key in ("two words", "line\nbreak", "clé")
        ),
        *(
            (role(context_tokens=size), "must be a whole number of tokens, from 1 to 999999999")
            for role in (research, voter)
            for size in ("32k", "1e5", "0x10", "1.5", "0", "-1", "1000000000", "65_536", "٦٥٥٣٦")
        ),
        (research(context_tokens=16512), "must be more than 16512"),
        (research(model="two words"), "must be visible ASCII"),
        (research(preset="opnai"), "must be one of ollama, ollama-cloud, "),
        (voter(preset="claude-code"), "must be one of ollama, ollama-cloud, "),
        (research(protocol="grpc"), "must be one of openai-compatible, openai-responses, "),
        ({"QUORUM_CLAUDE_CODE_COMMAND": "bin/claude"}, "must be an absolute path, or a name"),
        ({"QUORUM_CLAUDE_CODE_COMMAND": "/opt/claude.CMD"}, "is a Windows script"),
        ({"QUORUM_CLAUDE_CODE_COMMAND": "claude.bat"}, "is a Windows script"),
    ],
)
def test_a_bad_variable_is_named(refused, env, expected):
    [line] = refused(env={**MINIMAL, **PANEL, **env})
    assert line.startswith(f"{next(iter(env))}: {expected}")


@pytest.mark.parametrize(
    ("content", "env", "expected"),
    [
        (None, {}, "no model configured: set QUORUM_RESEARCH_MODEL"),
        ({"failOn": "low"}, research(preset="openai"), "no model configured"),
        (None, research(model="m"), "no context size configured: set QUORUM_RESEARCH_CONTEXT_"),
        (one({"preset": "ollama", "model": "m"}), {}, "providers.a.contextTokens: is required: "),
        (one({"preset": "ollama", "contextTokens": 65536}), {}, "providers.a.model: is required"),
        (one(SIZED), {}, "providers.a.baseUrl: is required"),
        (one(SIZED, preset="azure-openai"), {}, "providers.a.baseUrl: is required"),
        (None, {**MINIMAL, **research(protocol="gemini")}, "QUORUM_RESEARCH_BASE_URL: is required"),
        (one(contextTokens=16512), {}, "providers.a.contextTokens: must be more than 16512"),
        (one(maxTokens=65024), {}, "providers.a.contextTokens: must be more than 65536"),
        (one(), research(model="n"), "QUORUM_RESEARCH_CONTEXT_TOKENS: must be set when the res"),
        (one(), voter(model="n"), "QUORUM_VOTER_CONTEXT_TOKENS: must be set when the voter var"),
        (
            one(),
            research(preset="ollama", context_tokens=65536),
            "QUORUM_RESEARCH_MODEL: must be set when the research variables name a preset",
        ),
        *(
            (one(), voter(context_tokens=65536, **moved), "QUORUM_VOTER_MODEL: must be set when")
            for moved in ({"base_url": "https://other.example"}, {"preset": "ollama"})
        ),
        (two(), {}, "roles.research: is required when several providers are defined"),
        (two(research="aa"), {}, 'roles.research: unknown provider "aa" (did you mean "a"?)'),
        (two(research="a", voter="z"), {}, 'roles.voter: unknown provider "z": the providers are'),
        (with_profile(roles={"voter": "z"}), {}, "profiles.security.roles.voter: unknown provider"),
        (one(apiKeyEnv="GATEWAY_KEY"), {}, "providers.a: GATEWAY_KEY is not set"),
        (one(SIZED, preset="openai"), {}, "providers.a: OPENAI_API_KEY is not set"),
        (
            None,
            {**MINIMAL, **research(protocol="claude-code")},
            "providers.default: claude CLI not found; install Claude Code or set QUORUM_CLAUDE_",
        ),
        (
            one(CLAUDE),
            {"QUORUM_CLAUDE_CODE_COMMAND": "/nonexistent/claude"},
            "QUORUM_CLAUDE_CODE_COMMAND: names no executable file",
        ),
        ({"providers": {"voter": LOCAL}}, PANEL, "providers.voter: is the name of the provider"),
        (
            {**one(), "limits": {"reviewUsd": 5}},
            {},
            "limits.reviewUsd: cannot be enforced, since providers.a has no price",
        ),
        ({**one(), "ignore": [{"reason": "r"}]}, {}, "ignore.0: must set either id or path"),
        (
            {**one(), "ignore": [{"id": "a" * 16, "category": "CWE-89", "reason": "r"}]},
            {},
            "ignore.0.category: goes with path",
        ),
        ({**one(), "exclude": ["vendor\\"]}, {}, "exclude.0: must be a gitignore-style pattern"),
    ],
)
def test_after_the_layers_merge(refused, content, env, expected):
    [line] = refused(content, env)
    assert line.startswith(expected)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (one(modl="m"), 'providers.a.modl: is not a known field (did you mean "model"?)'),
        (one(base_url="x"), 'providers.a.base_url: is not a known field (did you mean "baseUrl"?)'),
        ({"provider": {}}, 'provider: is not a known field (did you mean "providers"?)'),
        (
            with_profile(lenses=[{"id": "a", "question": "q", "provder": "a"}]),
            'profiles.security.lenses.0.provder: is not a known field (did you mean "provider"?)',
        ),
        (
            one(auth={"header": "h", "prefx": "p"}),
            'providers.a.auth.prefx: is not a known field (did you mean "prefix"?)',
        ),
        (one(apiKey="sk-1"), "providers.a.apiKey: is not a known field"),
        (one(CLAUDE, command="/bin/sh"), "providers.a.command: is not a known field"),
        *(({"version": v}, "version: must be 1, the only config version") for v in (2, True)),
        ({"version": "1"}, "version: must be 1, without quotes"),
        ({"providers": {"Main": LOCAL}}, "providers.Main: must be a name matching"),
        ({"providers": [LOCAL]}, "providers: must be a mapping"),
        ({"providers": {"a": "ollama"}}, "providers.a: must be a mapping"),
        (one(contextTokens="128k"), "providers.a.contextTokens: must be a whole number"),
        (one(contextTokens=True), "providers.a.contextTokens: must be a whole number"),
        (one(contextTokens=10**9), "providers.a.contextTokens: must be less than or equal to 9"),
        (one(concurrency=0), "providers.a.concurrency: must be greater than or equal to 1"),
        (one(apiKeyEnv="sk-1"), "providers.a.apiKeyEnv: must be the name of an environment var"),
        (one(auth="baerer"), "providers.a.auth: must be one of bearer, x-api-key, none"),
        (one(headers={"x": "a\r\nb: c"}), "providers.a.headers.x: must only contain printable"),
        (one(headers={"x": 2}), "providers.a.headers.x: must be text: quote it"),
        (one(price={"input": 1}), "providers.a.price.output: is required"),
        (one(price={"input": -1, "output": 1}), "providers.a.price.input: must be greater than"),
        ("providers: {a: {temperature: .nan}}", "providers.a.temperature: must be a finite number"),
        ("providers: {a: {extraBody: {x: [.inf]}}}", "providers.a.extraBody.x"),
        ({"failOn": "hihg"}, 'failOn: must be one of high, medium, low, none (did you mean "high'),
        ({"exclude": "vendor/**"}, "exclude: must be a list"),
        ("ignore: [{id: 1234567890123456, reason: r}]", "ignore.0.id: must be text: quote it"),
        ("ignore: [{id: 0012345670123456, reason: r}]", "ignore.0.id: must be text: quote it"),
        ("ignore: [{id: 1234e56789012345, reason: r}]", "ignore.0.id: must be text: quote it"),
        ("ignore: [{id: 0b10101010101010, reason: r}]", "ignore.0.id: must be text: quote it"),
        ("ignore: [{id: abc, reason: r}]", "ignore.0.id: must be a finding's id"),
        ("ignore: [{path: a.py}]", "ignore.0.reason: is required"),
        (with_profile(extends="other"), "profiles.security.extends: must be one of security"),
        (with_profile(gating="no"), "profiles.security.gating: must be true or false"),
        (with_profile(lenses=[]), "profiles.security.lenses: must not be empty"),
        *(
            (with_profile(policy={"high": bare}), "profiles.security.policy.high: must be unanim")
            for bare in (2, 0, 0.5, True)
        ),
        (
            with_profile(prompts={"research": {"file": "gone.md"}}),
            "profiles.security.prompts.research.file: does not exist",
        ),
        (with_profile(guidelines="threats.md"), "profiles.security.guidelines: looks like a path"),
        (with_profile(prompts={"vote": "./vote"}), "profiles.security.prompts.vote: looks like a"),
        ("roles: {research:a}", "roles.(not shown): is not a known field: look for a non-breaking"),
        ({"modes": {"standard": {"seats": ["a"]}}}, "modes.standard: must be a ticker"),
    ],
)
def test_a_problem_of_the_file_is_named_by_its_path(refused, content, expected):
    [line] = refused(content)
    assert line.startswith(f"quorum.yaml: {expected}")


ANTHROPIC, GEMINI = ({**GATEWAY, "protocol": name} for name in ("anthropic", "gemini"))


@pytest.mark.parametrize(
    ("base", "fields", "expected"),
    [
        (LOCAL, {"protocol": "gemini"}, "protocol: contradicts the preset"),
        (LOCAL, {"baseUrl": ""}, f"baseUrl: {NOT_A_URL}"),
        (SIZED, {"preset": "openai", "model": "x-Search-1"}, "model: names a model that runs tool"),
        (SIZED, {"preset": "groq", "model": "groq/compound"}, "model: names a model that runs to"),
        (
            GATEWAY,
            {"baseUrl": "https://OpenRouter.ai./other", "model": "a/b:online"},
            "model: names a model that runs tools",
        ),
        (GATEWAY, {"auth": "login"}, "auth: must be bearer, x-api-key, none or"),
        (GATEWAY, {"auth": {"header": "Host"}}, "auth: names a header that quorum sets"),
        (GATEWAY, {"auth": "none", "apiKeyEnv": "K"}, "apiKeyEnv: is set, but auth is none"),
        (GATEWAY, {"args": []}, "args: is only for protocol claude-code"),
        (GATEWAY, {"headers": {"Host": "x"}}, "headers.Host: is set by quorum"),
        (GATEWAY, {"headers": {"Authorization": "x"}}, "headers.Authorization: carries the key"),
        (GATEWAY, {"headers": {"x-a": "1", "X-A": "2"}}, "headers.X-A: repeats another header"),
        (GATEWAY, {"extraBody": {"Tool_Choice": 1}}, "extraBody.Tool_Choice: cannot be set"),
        (GATEWAY, {"extraBody": {"maxTokens": 1}}, "extraBody.maxTokens: cannot be set"),
        (GATEWAY, {"extraBody": {"__proto__": 1}}, "extraBody.__proto__: cannot be set"),
        (LOCAL, {"extraBody": {"truncate": True}}, "extraBody.truncate: cannot be set"),
        (LOCAL, {"extraBody": {"options": {"num_ctx": 1}}}, "extraBody.options.num_ctx: cannot"),
        (LOCAL, {"extraBody": {"options": None}}, "extraBody.options: must be a mapping"),
        (LOCAL, {"maxTokensField": "max_tokens"}, "maxTokensField: is only for protocol openai"),
        (ANTHROPIC, {"extraBody": {"mcp_servers": []}}, "extraBody.mcp_servers: cannot be set"),
        (ANTHROPIC, {"structuredOutput": "json"}, "structuredOutput: must be schema or prompt"),
        (GEMINI, {"query": {"key": "x"}}, "query: must not hold `key`"),
        (
            GEMINI,
            {"extraBody": {"generation_config": {"max_output_tokens": 1}}},
            "extraBody.generation_config.max_output_tokens: cannot be set",
        ),
        *(
            (CLAUDE, {field: value}, f"{field}: cannot be used with protocol claude-code")
            for field, value in {
                "baseUrl": "https://h.example",
                "headers": {},
                "query": {},
                "extraBody": {},
                "temperature": 0,
                "maxTokens": 100,
                "systemPrompt": "inline",
            }.items()
        ),
        (CLAUDE, {"contextTokens": 20096}, "contextTokens: must be more than 20096"),
        (CLAUDE, {"auth": "bearer"}, "auth: must be inherit, login or api-key"),
        (CLAUDE, {"structuredOutput": "json"}, "structuredOutput: must be schema or prompt"),
        (CLAUDE, {"apiKeyEnv": "K"}, "apiKeyEnv: is set, but auth is not api-key"),
        (CLAUDE, {"args": ["--tools", "Bash"]}, "args.0: must be one of --effort, "),
        (CLAUDE, {"args": ["--effort"]}, "args.0: --effort takes low, "),
        (CLAUDE, {"args": ["--effort=low", "--effort=max"]}, "args.1: repeats --effort"),
        (CLAUDE, {"args": ["--fallback-model", "--tools"]}, "args.0: --fallback-model takes"),
        (CLAUDE, {"args": ["--max-budget-usd=0.0"]}, "args.0: --max-budget-usd takes a positive"),
        (CLAUDE, {"args": ["--betas=x"]}, "args.0: --betas needs auth api-key"),
    ],
)
def test_options_are_checked_even_on_an_unused_provider(refused, base, fields, expected):
    [line] = refused(two({**base, **fields}, research="a"))
    assert line.startswith(f"providers.b.{expected}")


@pytest.mark.parametrize("role", [research, voter])
def test_a_variable_cannot_change_a_provider_object(refused, role):
    env = role(model="m")
    assert refused(OBJECT_CONFIG, env, name="quorum.config.py") == [
        f"{next(iter(env))}: cannot change providers.mine, an object implementing Provider"
    ]


def test_a_step_reports_all_its_problems_and_no_later_step_runs(refused):
    env = {**MINIMAL, **research(base_url="gpu:8000", api_key="a b")}
    assert [line.split(":")[0] for line in refused(env=env)] == [
        "QUORUM_RESEARCH_BASE_URL",
        "QUORUM_RESEARCH_API_KEY",
    ]
    lines = refused({**one(modl="m"), "version": 2}, env)
    assert [line.split(": ")[1] for line in lines] == ["version", "providers.a.modl"]


@pytest.mark.parametrize("size", [None, "32k", "100"])
def test_a_panel_that_shares_the_context_size_adds_no_second_line(refused, size):
    env = {**voter(api_key="k"), **(research(context_tokens=size) if size else {})}
    [line] = refused(one(contextTokens=None), env)
    assert line.startswith("QUORUM_RESEARCH_CONTEXT_TOKENS" if size else "providers.a.contextTo")


def test_no_model_offers_the_scanner_and_shows_a_misspelt_variable(refused):
    error, warning = refused(env={"QUORUM_RESEARCH_MODLE": "m"})
    assert "--no-model" in error
    assert warning.endswith('(did you mean "QUORUM_RESEARCH_MODEL"?)')


def test_a_flood_of_problems_is_cut_short(refused):
    lines = refused({f"field{n}": 1 for n in range(5000)})
    assert len(lines) == 51
    assert lines[-1].startswith("There are more problems")
