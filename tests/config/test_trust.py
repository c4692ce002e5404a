"""In `quorum ci`, nothing that steers the review may come from the pull request's checkout."""

import json
import shutil

import pytest

from quorum.config.ci_file_rules import CiFileRules
from tests.config.samples import CLAUDE, MINIMAL, executable, one, with_profile

COMMAND = "QUORUM_CLAUDE_CODE_COMMAND"
IN_CHECKOUT = "resolves into the pull request's checkout"
ROUTES = [
    "checkout/files",
    "checkout/../checkout/files",
    "safe/../checkout/files",
    "link-to-checkout/files",
    "file-links",
    "checkout/link-to-safe",
    "link-to-link-inside",
    "checkout/link-to-safe/../safe",
]


@pytest.fixture
def ci_rules(tmp_path):
    """Each of ROUTES, and `safe`, leads to a directory with a config, a prompt and a `claude`."""
    for directory in (tmp_path / "safe", tmp_path / "checkout/files"):
        executable(directory / "claude")
        (directory / "quorum.json").write_text(json.dumps(one()))
        (directory / "prompt.md").write_text("Look closely.")
    (tmp_path / "link-to-checkout").symlink_to("checkout")
    (tmp_path / "checkout/link-to-safe").symlink_to(tmp_path / "safe")
    (tmp_path / "link-to-link-inside").symlink_to("checkout/link-to-safe")
    (tmp_path / "file-links").mkdir()
    for file in (tmp_path / "checkout/files").iterdir():
        (tmp_path / "file-links" / file.name).symlink_to(file)
    return CiFileRules(tmp_path / "checkout")


def settings_that_name(directory):
    config, prompt = str(directory / "quorum.json"), {"file": str(directory / "prompt.md")}
    return {
        "QUORUM_CONFIG": {"env": {"QUORUM_CONFIG": config}},
        config: {"path": config},
        COMMAND: {"content": one(CLAUDE), "env": {COMMAND: str(directory / "claude")}},
        "providers.a.command": {
            "content": f"config = {one(CLAUDE, command=str(directory / 'claude'))!r}",
            "name": "quorum.config.py",
        },
        "quorum.yaml: profiles.security.prompts.vote.file": {
            "content": with_profile(prompts={"vote": prompt})
        },
        "quorum.yaml: profiles.security.guidelines.file": {
            "content": with_profile(guidelines=prompt)
        },
    }


@pytest.mark.parametrize("route", ROUTES)
def test_no_route_into_the_checkout_is_trusted(load, refused, ci_rules, tmp_path, route):
    for setting, options in settings_that_name(tmp_path / route).items():
        [line] = refused(**options, ci_rules=ci_rules)
        assert line.startswith(f"{setting}: {IN_CHECKOUT}")
        assert load(**options).providers


@pytest.mark.parametrize("route", ["safe", "checkout/../safe", "checkout-2"])
def test_files_outside_the_checkout_are_trusted(load, ci_rules, tmp_path, route):
    (tmp_path / "checkout-2").symlink_to("safe")
    for options in settings_that_name(tmp_path / route).values():
        assert load(**options, ci_rules=ci_rules).providers


def test_the_checkout_may_itself_be_named_through_a_link(refused, ci_rules, tmp_path):
    [line] = refused(
        path="checkout/files/quorum.json", ci_rules=CiFileRules(tmp_path / "link-to-checkout")
    )
    assert IN_CHECKOUT in line


def test_a_python_config_in_the_checkout_never_runs(refused, ci_rules, tmp_path):
    refused("open('ran', 'w')", name="checkout/quorum.config.py", ci_rules=ci_rules)
    assert not (tmp_path / "ran").exists()


def test_the_command_must_be_absolute_even_when_unused(refused):
    [line] = refused(env={**MINIMAL, COMMAND: "claude"}, ci_rules=CiFileRules(None))
    assert line.startswith(f"{COMMAND}: must be an absolute path")


def test_path_entries_in_the_checkout_are_skipped_for_the_child_too(load, ci_rules, tmp_path):
    entries = [str(tmp_path / name) for name in ("checkout/files", "checkout/link-to-safe", "safe")]
    endpoint = load(one(CLAUDE), {"PATH": ":".join([".", *entries])}, ci_rules=ci_rules).providers[
        "a"
    ]
    assert endpoint.command == str(tmp_path / "safe/claude")
    assert endpoint.environment["PATH"] == entries[-1]


def test_a_claude_on_path_that_links_into_the_checkout_is_refused(refused, ci_rules, tmp_path):
    [line] = refused(one(CLAUDE), {"PATH": str(tmp_path / "file-links")}, ci_rules=ci_rules)
    assert line.startswith(f"providers.a: the claude on PATH: {IN_CHECKOUT}")


def test_a_link_loop_is_refused(refused, ci_rules, tmp_path):
    (tmp_path / "loop.yaml").symlink_to("loop.yaml")
    [line] = refused(path="loop.yaml", ci_rules=ci_rules)
    assert line.startswith("loop.yaml: ")


def test_each_file_is_provided_before_it_is_read(load, refused, tmp_path):
    store, sparse = tmp_path / "store", tmp_path / "sparse"
    (store / "ci").mkdir(parents=True)
    (store / "ci/quorum.json").write_text(json.dumps(with_profile(guidelines={"file": "../a.md"})))
    (store / "a.md").symlink_to("b.md")
    (store / "b.md").write_text("The threat model.")

    def provide(path):
        source = store / path.relative_to(sparse)
        if source.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, path, follow_symlinks=False)

    ci_rules = CiFileRules(None, provide, label="the config on main")
    (sparse / ".git").mkdir(parents=True)
    config = load(path=sparse / "ci/quorum.json", ci_rules=ci_rules)
    assert config.profiles[0].guidelines == "The threat model."
    assert config.prompt_files == (sparse / "b.md",)
    assert refused(path=sparse / "new.yaml", ci_rules=ci_rules) == [
        "the config on main: does not exist"
    ]
