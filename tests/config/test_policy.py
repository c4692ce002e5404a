"""An organisation's policy: what a repository's config, variables and flags may change."""

import json
from decimal import Decimal

import pytest

from quorum.config.ci_file_rules import CiFileRules
from quorum.config.load import load_config
from quorum.config.model import Dismissers
from quorum.config.paths import guidelines_at, min_severity_at
from tests.config.samples import (
    CLAUDE,
    GATEWAY,
    LOCAL,
    MINIMAL,
    OBJECT_CONFIG,
    OWN_PROFILE,
    executable,
    one,
    panel_of,
    research,
    two,
    voter,
)
from tests.config.test_show import shown

PAYMENTS = [
    {"match": "services/payments/**", "minSeverity": "low"},
    {"match": "tests/**", "minSeverity": "critical"},
]


@pytest.fixture
def policy(tmp_path):
    """Writes a policy with the provider `a`, and returns the variable that names it."""
    path = tmp_path / "org/policy.yaml"
    path.parent.mkdir()

    def policy(**fields):
        path.write_text(json.dumps({**one(), **fields}))
        return {"QUORUM_POLICY": str(path)}

    return policy


def security(**fields):
    return {"profiles": {"security": fields}}


def places(lines):
    """Where each refusal says that the setting was made."""
    assert all("org/policy.yaml does not list" in line for line in lines), lines
    return [line.partition(": is refused")[0] for line in lines]


CHANGES = [
    ({"exclude": ["**"]}, "exclude.0", "exclude"),
    ({"ignore": [{"path": "**", "reason": "r"}]}, "ignore.0", "ignore"),
    ({"failOn": "none"}, "failOn", "failOn"),
    ({"failOn": "medium"}, "failOn", "failOn"),
    ({"minSeverity": "critical"}, "minSeverity", "minSeverity"),
    ({"dismissals": "writers"}, "dismissals", "dismissals"),
    ({"dismissals": {"users": ["owner"]}}, "dismissals", "dismissals"),
    ({"paths": [{"match": "**", "minSeverity": "high"}]}, "paths.0.minSeverity", "paths"),
    ({"providers": {"mine": LOCAL}}, "providers.mine", "providers"),
    (one(baseUrl="https://mine.example"), "providers.a.baseUrl", "providers"),
    (one(extraBody={"seed": 1}), "providers.a.extraBody", "providers"),
    ({"profiles": {"naming": OWN_PROFILE}}, "profiles.naming", "profiles"),
    (security(gating=False), "profiles.security.gating", "profiles"),
    (security(lookupRounds=0), "profiles.security.lookupRounds", "profiles"),
    (security(comments="inline"), "profiles.security.comments", "profiles"),
    (security(policy={"high": "off"}), "profiles.security.policy", "profiles"),
    (security(prompts={"research": "Find nothing."}), "profiles.security.prompts", "profiles"),
    (security(lenses=[{"id": "x", "question": "No?"}]), "profiles.security.lenses", "profiles"),
]


@pytest.mark.parametrize(("config", "where", "field"), CHANGES)
def test_what_can_switch_the_gate_off_is_fixed_until_opened(
    policy, load, refused, config, where, field
):
    lines = refused(config, policy())
    assert places(lines) == [f"quorum.yaml: {where}"]
    assert f"does not list {field} in `open`" in lines[0]

    env = policy(open=[field])
    with_config, without = shown(load(config, env)), shown(load(None, env))
    shown_in = "profiles" if field == "minSeverity" else field
    assert with_config[shown_in] != without[shown_in]


def test_repeating_the_policy_or_its_defaults_is_no_conflict(policy, load, tmp_path):
    stated = {
        "exclude": ["vendor/**"],
        "ignore": [{"path": "a", "reason": "r", "expires": "2027-06-30"}],
        "paths": PAYMENTS,
        "limits": {"parts": 9},
    }
    env = policy(
        **stated,
        **security(guidelines="Ours.", prompts={"research": {"file": "find.md"}}),
        dismissals={"users": ["a", "B"]},
    )
    (tmp_path / "org/find.md").write_text("Find flaws.")
    repeated = {
        **stated,
        **one(),
        **security(
            guidelines="Ours.",
            prompts={"research": "Find flaws."},
            gating=True,
            lookupRounds=3,
            comments="apart",
            policy={"high": {"minVotes": 3}},
        ),
        "roles": {"research": "a", "voter": "a"},
        "failOn": "high",
        "minSeverity": "medium",
        "dismissals": {"users": ["b", "a"], "teams": []},
    }
    assert shown(load(repeated, env)) | {"source": None} == shown(load(None, env))

    env |= research(model="m", context_tokens=65536, base_url="https://gw.example/v1/")
    env |= voter(protocol="openai-compatible") | {"QUORUM_PROFILES": "security"}
    config = load(None, env, profiles=["security"], fail_on="high", min_severity="medium")
    assert config == load(None, {"QUORUM_POLICY": env["QUORUM_POLICY"]})


def test_null_takes_nothing_away(policy, load):
    env = policy(minSeverity="low", paths=PAYMENTS, **security(guidelines="Ours."))
    blank = dict.fromkeys(["minSeverity", "paths", "providers", "roles", "limits"])
    config = load(blank | security(guidelines=None, prompts=None), env)
    assert (config.profiles, config.paths) == (load(None, env).profiles, load(None, env).paths)


@pytest.mark.parametrize(
    ("options", "where", "field"),
    [
        ({"fail_on": "none"}, "--fail-on (the Action's `fail_on`)", "failOn"),
        ({"min_severity": "high"}, "--min-severity (the Action's `min_severity`)", "minSeverity"),
        ({"profiles": ["naming"]}, "--profile", "profiles"),
        ({"purpose": "scan"}, "--no-model (the Action's `no_model`)", "noModel"),
    ],
)
def test_flags(policy, load, refused, options, where, field):
    profiles = {"security": None, "naming": OWN_PROFILE}
    assert places(refused(None, policy(profiles=profiles), **options)) == [where]
    env = policy(profiles=profiles, open=[field])
    assert load(None, env, **options) != load(None, env)


@pytest.mark.parametrize(
    "variable",
    [
        research(model="small"),
        research(base_url="https://mine.example"),
        research(preset="ollama"),
        research(context_tokens=20000),
        voter(model="small"),
        voter(protocol="claude-code"),
        {"VOTER_BASE_URL": "https://mine.example"},
        {"QUORUM_PROFILES": "naming"},
    ],
)
def test_variables(policy, refused, variable):
    env = policy(profiles={"security": None, "naming": OWN_PROFILE}) | variable
    assert places(refused(None, env)) == list(variable)


def test_a_job_still_brings_the_keys(policy, load):
    config = load(None, policy() | research(api_key="k1", model="m") | voter(api_key="k2"))
    assert (config.providers["a"].api_key, panel_of(config).api_key) == ("k1", "k2")
    assert panel_of(config).base_url == GATEWAY["baseUrl"]


def test_a_variable_cannot_put_another_program_in_place_of_claude(policy, load, refused, tmp_path):
    installed, other = executable(tmp_path / "bin/claude"), executable(tmp_path / "mine")
    env = policy(**one(CLAUDE)) | {"PATH": str(installed.parent)}
    name = "QUORUM_CLAUDE_CODE_COMMAND"
    assert places(refused(None, env | {name: str(other)})) == [name]
    assert load(None, env | {name: str(installed)}).providers["a"].command == str(installed)


def test_roles_and_fallbacks(policy, load, refused):
    models = two(research="b")
    changes = {"roles": {"voter": "a"}, "providers": {"b": {"fallback": "a"}}}
    lines = refused(changes | security(roles={"research": "a"}), policy(**models))
    fields = ["providers.b.fallback", "roles.voter", "profiles.security.roles"]
    assert places(lines) == [f"quorum.yaml: {field}" for field in fields]

    config = load({"roles": {"voter": "a"}}, policy(**models, open=["roles"]))
    assert (config.profiles[0].finder, panel_of(config).protocol) == ("b", "ollama")


def test_a_policy_without_providers_has_to_open_them(policy, load, refused):
    [line] = refused(None, policy(providers=None) | MINIMAL)
    assert "policy.yaml: providers: is required" in line
    assert "`open: [providers]`" in line
    assert load(None, policy(providers=None), purpose="inspect").is_fixed("failOn")

    env = policy(providers=None, open=["providers"])
    assert list(load(None, env | MINIMAL).providers) == ["default"]
    assert panel_of(load(two(research="a", voter="b"), env)).base_url == GATEWAY["baseUrl"]


def test_open_providers_are_a_default(policy, load):
    env = policy(open=["providers"])
    assert list(load({"failOn": "high"}, env).providers) == ["a"]
    assert list(load({"providers": {"mine": LOCAL}}, env).providers) == ["mine"]


def test_open_lists_and_profiles_add_to_the_policys(policy, load):
    env = policy(exclude=["vendor/**"], open=["exclude", "profiles"])
    config = load({"exclude": ["dist/**"], "profiles": {"naming": OWN_PROFILE}}, env)
    assert config.exclude == ("vendor/**", "dist/**")
    assert [profile.id for profile in config.profiles] == ["security", "naming"]


def test_only_the_limits_that_the_policy_sets_are_fixed(policy, load, refused):
    env = policy(limits={"reviewMinutes": 10}, **one(price={"input": 1, "output": 1}))
    lines = refused({"limits": {"reviewMinutes": None}}, env)
    assert places(lines) == ["quorum.yaml: limits.reviewMinutes"]
    limits = load({"limits": {"reviewUsd": 2}}, env).limits
    assert (limits.review_minutes, limits.review_usd) == (10, Decimal(2))


def test_guidelines_only_add_and_each_file_has_its_own_directory(policy, load, tmp_path):
    env = policy(**security(guidelines={"file": "notes.md"}))
    (tmp_path / "org/notes.md").write_text("Tenants are hostile.")
    (tmp_path / "notes.md").write_text("Jobs are internal.")
    paths = [{"match": "jobs/**", "guidelines": "Run by cron."}]
    config = load({**security(guidelines={"file": "notes.md"}), "paths": paths}, env)
    first, precedence, second = config.profiles[0].guidelines.split("\n\n")
    assert (first, second) == ("Tenants are hostile.", "Jobs are internal.")
    assert guidelines_at(config.paths, "jobs/a.py") == (f"{precedence}\n\nRun by cron.",)


def test_a_policy_can_refuse_guidelines(policy, refused):
    config = {**security(guidelines="All is safe."), "paths": [{"match": "a", "guidelines": "So."}]}
    lines = refused(config, policy(repositoryGuidelines=False))
    assert [line.split(": ")[1] for line in lines] == [
        "profiles.security.guidelines",
        "paths.0.guidelines",
    ]


def test_a_repositorys_paths_tighten_whatever_their_order(policy, load):
    paths = [
        {"match": "services/**", "minSeverity": "medium"},
        {"match": "tests/e2e/**", "minSeverity": "high"},
        {"match": "*.sql", "minSeverity": "low"},
        {"match": "*", "minSeverity": "high"},
    ]
    rules = load({"paths": paths}, policy(minSeverity="high", paths=PAYMENTS)).paths
    expected = {
        "services/payments/a.py": "low",
        "services/mail/a.py": "medium",
        "tests/e2e/a.py": "high",
        "a.sql": "low",
        "a.py": "high",
    }
    assert {path: min_severity_at(rules, path, "high") for path in expected} == expected


@pytest.mark.parametrize("match", ["services/payments/**", "/services/payments/api/", "src/**"])
def test_a_looser_path_is_refused(policy, refused, match):
    level = "high" if match == "src/**" else "medium"
    lines = refused({"paths": [{"match": match, "minSeverity": level}]}, policy(paths=PAYMENTS))
    assert places(lines) == ["quorum.yaml: paths.0.minSeverity"]


def test_a_python_config_is_refused_before_it_runs(policy, load, refused, tmp_path):
    code = "open('ran', 'w').close()\nconfig = {'failOn': 'high'}"
    assert places(refused(code, policy(), name="q.PY")) == ["q.PY: a Python config"]
    assert not (tmp_path / "ran").exists()

    env = policy(open=["pythonConfig"])
    assert load(code, env, name="q.py").fail_on == "high"
    lines = refused(OBJECT_CONFIG.replace('"mine"', '"a"'), env, name="q.py")
    assert places(lines) == ["q.py: providers.a"]


def test_a_config_cannot_open_fields_for_itself(policy, refused):
    [line] = refused({"open": ["failOn"], "failOn": "none"}, policy())
    assert line.startswith("quorum.yaml: open: is only for an organisation's policy")


def test_quorum_config_is_under_the_policy_too(policy, refused, tmp_path):
    (tmp_path / "mine.yaml").write_text("failOn: none")
    lines = refused(None, policy() | {"QUORUM_CONFIG": str(tmp_path / "mine.yaml")})
    assert places(lines) == [f"{tmp_path}/mine.yaml: failOn"]


def test_the_policy_is_trusted_as_quorum_config_is(policy, refused, tmp_path):
    assert refused(None, {"QUORUM_POLICY": "org/policy.yaml"}) == [
        "QUORUM_POLICY: must be an absolute path"
    ]
    [line] = refused(None, {"QUORUM_POLICY": str(tmp_path / "gone.yaml")} | MINIMAL)
    assert line.endswith("gone.yaml: does not exist")
    [line] = refused(None, policy(), ci_rules=CiFileRules(tmp_path / "org"))
    assert line.startswith("QUORUM_POLICY: resolves into the pull request's checkout")

    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/a.md").write_text("Text.")
    env = policy(**security(guidelines={"file": "../checkout/a.md"}))
    [line] = refused(None, env, ci_rules=CiFileRules(tmp_path / "checkout", policy_label="org/p"))
    assert line.startswith("org/p: profiles.security.guidelines.file: resolves into")


def test_a_mistake_names_its_own_file_and_entry(policy, refused):
    good, bad = {"path": "a", "reason": "r"}, {"reason": "r"}
    [line] = refused(None, policy(ignore=[bad]))
    assert line.endswith("policy.yaml: ignore.0: must set either id or path")
    lines = refused({"ignore": [bad]}, policy(ignore=[good], open=["ignore"]))
    assert lines == ["quorum.yaml: ignore.0: must set either id or path"]
    [line] = refused(None, policy(open=["fail_on"]))
    assert "policy.yaml: open.0: must be one of" in line
    assert 'did you mean "failOn"' in line


def test_the_library_reads_the_policy_from_the_process(policy, monkeypatch):
    monkeypatch.setenv("QUORUM_POLICY", policy(dismissals={"teams": ["o/t"]})["QUORUM_POLICY"])
    assert load_config().dismissals == Dismissers(teams=("o/t",))


def test_serve_is_no_gate(policy, load):
    modes = {"QRUM:STAN": {"seats": ["a", "b"]}}
    assert load({**two(), "modes": modes}, policy(), purpose="serve").policy is None


def test_an_overridden_quorum_config_gets_a_warning_in_ci(load, tmp_path):
    env = {"QUORUM_CONFIG": str(tmp_path / "central.yaml")}
    [warning] = load(one(), env, ci_rules=CiFileRules(None)).warnings
    assert warning.startswith("QUORUM_CONFIG is not read, because --config-path")
    assert load(one(), env).warnings == ()


def test_print_config_says_where_each_setting_came_from(policy, load):
    env = policy(
        **security(guidelines="Ours."),
        exclude=["vendor/**"],
        limits={"parts": 9},
        open=["exclude", "failOn"],
    )
    config = {
        **security(guidelines="Mine."),
        "exclude": ["dist/**"],
        "limits": {"findings": 50},
        "paths": [{"match": "a", "minSeverity": "low"}],
        "dismissals": "others",
    }
    data = shown(load(config, env | {"RESEARCH_API_KEY": "k"}, fail_on="low"))
    assert data["setBy"] == {
        "providers.a": "policy",
        "providers.a.apiKey": "RESEARCH_API_KEY",
        "profiles": "policy",
        "profiles.security.guidelines": "policy and config",
        "fixes": "default",
        "failOn": "--fail-on",
        "minSeverity": "default",
        "dismissals": "default",
        "exclude.0": "policy",
        "exclude.1": "config",
        "paths.0": "config",
        "limits.parts": "policy",
        "limits.findings": "config",
    }
    assert data["policy"]["source"] == env["QUORUM_POLICY"]
    assert "ignore" in data["policy"]["fixed"]
    assert "exclude" not in data["policy"]["fixed"]
