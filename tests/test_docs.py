"""Keeps what the docs name in step with the code."""

import re
import subprocess
import sys

import pytest
from strictyaml import ruamel

import quorum
from quorum.ci.runners.actions import COUNTS, REPORTS
from quorum.cli import COMMANDS, cli
from tests.support.command import ROOT, clean_env
from tests.support.samples import FLAW, FLAWED, SAFE

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
ACTION = ruamel.safe_load((ROOT / "action.yml").read_text())


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def options_of(command):
    below = getattr(command, "commands", {}).values()
    own = {name for each in command.params for name in each.opts if name.startswith("--")}
    return own.union(*map(options_of, below))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_one_page_lists_every_command_and_option(name):
    page = (ROOT / "docs/commands.md").read_text()
    row = re.search(rf"^\| [^|]*`quorum {name}\b.*", page, re.MULTILINE)[0]
    listed = page.partition("## Options of a review")[2] if "#options-of-a-review" in row else row
    assert options_of(cli.get_command(None, name)) <= set(re.findall(r"--[a-z-]+", listed))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_documented_option_exists(name):
    text = "\n".join(page.read_text() for page in PAGES)
    options = options_of(cli.get_command(None, name))
    start = "(?=-)" if name == "review" else f"{name} "
    for command in re.findall(rf"(?:^|`)quorum {start}([^`\n|#]*)", text, re.MULTILINE):
        assert set(re.findall(r"--[a-z-]+", command)) <= {*options, "--help", "--version"}, command


def test_the_action_page_lists_every_input_and_output():
    page = (ROOT / "docs/action.md").read_text()
    assert [
        name for name in (*ACTION["inputs"], *ACTION["outputs"]) if f"`{name}`" not in page
    ] == []
    assert set(ACTION["outputs"]) == {"conclusion", "exit_code", *COUNTS, *REPORTS}


def test_documented_workflows_pass_only_inputs_that_exist():
    texts = [block for page in PAGES for block in blocks(page, "yaml")]
    texts += (file.read_text() for file in ROOT.glob("examples/github*.yml"))
    steps = re.findall(
        r"quorum-action[@:].*\n(?: +id: .*\n)?( +)with:\n((?:\1 +.*\n)+)", "".join(texts)
    )
    assert len(steps) > 3
    for _, inputs in steps:
        assert set(ruamel.safe_load(inputs)) <= {*ACTION["inputs"], "args"}


def test_the_library_examples_run(repo, model, tmp_path):
    script, config = blocks(ROOT / "docs/library.md", "python")
    repo.commit({"app/users.py": SAFE})
    repo.git("checkout", "--quiet", "-b", "topic")
    repo.commit({"app/users.py": FLAWED})
    model.finds(FLAW)
    command, env = [sys.executable, "-c", script], clean_env(**model.env)
    assert b" 6 high\n" in subprocess.check_output(command, cwd=repo.path, env=env)

    (tmp_path / "quorum.config.py").write_text(config)
    result = quorum.review_range(
        repo.path, "main", "HEAD", quorum.load_config(tmp_path / "quorum.config.py", env={})
    )
    assert "Connect this class" in result.meta.incomplete[0].detail


def test_the_security_model_names_tests_that_exist():
    names = re.findall(r"`([\w/]*test_\w+\.py)`", (ROOT / "docs/security.md").read_text())
    assert names
    assert [name for name in names if not (ROOT / "tests" / name).exists()] == []
