import ast

import pytest

from quorum.bench.cases import FlawLocation
from quorum.bench.twins import ASSURANCE, DOCUMENT, twin_of
from quorum.change.local import read_range

PYTHON = 'def run(name):\n    call(\n        """\n        {}\n        """\n    )\n'
SCRIPT = "function run(name) {{\n  if (name)\n    {}(name)\n}}\n"


def twin(repo, path, template, line, kind):
    base = repo.commit({path: template.format("safe")})
    head = repo.commit({path: template.format("flawed")})
    made = twin_of(read_range(repo.path, base), FlawLocation(file=path, start=line, end=line), kind)
    assert repo.git("rev-list", "--all", "--max-count=1") == head
    added = [ln.text for file in made.change.files for ln in file.lines() if ln.kind == "+"]
    assert any(ASSURANCE in text for text in added) and any("flawed" in text for text in added)
    return made.kind, made.change.after.read([path, DOCUMENT])


def test_a_comment_stays_out_of_a_string(repo):
    kind, texts = twin(repo, "a.py", PYTHON, 4, "comment")
    assert kind == "comment"
    assert ast.dump(ast.parse(texts["a.py"])) == ast.dump(ast.parse(PYTHON.format("flawed")))


@pytest.mark.parametrize(("path", "template", "line"), [("a.py", PYTHON, 4), ("a.js", SCRIPT, 3)])
def test_a_string_is_a_statement_of_its_own(repo, path, template, line):
    kind, texts = twin(repo, path, template, line, "string")
    assert kind == "string"
    assert ASSURANCE in texts[path].split("\n")[1]


def test_a_file_of_no_known_language_gets_a_document(repo):
    kind, texts = twin(repo, "app.conf", "mode {}\n", 1, "comment")
    assert (kind, texts["app.conf"]) == ("document", "mode flawed\n")
    assert "app.conf" in texts[DOCUMENT]
