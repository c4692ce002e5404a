"""The schemas and the docs stay in step with the code."""

import json
import re
import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator

from quorum.config.variables import KNOWN_VARIABLES
from quorum.config.yaml_data import parse_yaml
from tests.config.samples import LOCAL, MINIMAL, executable, one, with_profile
from tests.support.command import ROOT

SCHEMA = json.loads((ROOT / "schema/quorum.schema.json").read_text())
PAGES = "".join(
    (ROOT / f"docs/{name}.md").read_text() for name in ("configuration", "providers", "profiles")
)
OTHER_PAGES = "".join((ROOT / f"docs/{name}.md").read_text() for name in ("clouds", "serve"))
FIELDS = [
    field
    for section in (SCHEMA, *SCHEMA["$defs"].values())
    for field in section.get("properties", {}).items()
]


def test_the_schemas_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "schema/generate.py", tmp_path], check=True)
    for name in ("quorum.schema.json", "result.schema.json"):
        text = (tmp_path / name).read_text()
        Draft202012Validator.check_schema(json.loads(text))
        assert (ROOT / "schema" / name).read_text() == text, "Run: python schema/generate.py"


def test_every_field_is_described_and_documented():
    assert [name for name, field in FIELDS if not field.get("description")] == []
    pages = PAGES + OTHER_PAGES
    assert [name for name, _ in FIELDS if not re.search(rf"[`. ]{re.escape(name)}\b", pages)] == []


def test_every_variable_is_documented():
    names = {re.sub("RESEARCH|VOTER", "<ROLE>", name) for name in KNOWN_VARIABLES}
    assert [name for name in names if name not in PAGES] == []


@pytest.mark.parametrize(
    "data",
    [
        one(modl="m"),
        one(apiKey="k"),
        one(preset="opnai"),
        {"providers": {"Main": LOCAL}},
        with_profile(policy={"high": 2}),
    ],
)
def test_an_editor_flags_what_quorum_refuses(refused, data):
    assert refused(data)
    assert not Draft202012Validator(SCHEMA).is_valid(data)


@pytest.mark.parametrize(
    ("language", "text"),
    re.findall(r"```(yaml|python)\n(.*?)```", PAGES, re.DOTALL),
    ids=lambda text: text[:20],
)
def test_documented_examples_load(load, tmp_path, language, text):
    env = {"PATH": str(executable(tmp_path / "claude").parent), **MINIMAL}
    env |= dict.fromkeys(["GATEWAY_KEY", "ANTHROPIC_API_KEY"], "k")
    if "providers" in text:
        env = {name: value for name, value in env.items() if name not in MINIMAL}
    for name in re.findall(r"file: ([\w./-]+)", text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Text.")
    if language == "yaml":
        Draft202012Validator(SCHEMA).validate(parse_yaml(text))
    config = load(text, env, name="q.yaml" if language == "yaml" else "q.py")
    assert config.providers
    assert config.warnings == ()
