"""Each hunk is shown once, inside its definition, with its file's imports."""

import pytest

from quorum.evidence.gather import Evidence
from quorum.evidence.listing import list_files
from quorum.evidence.surroundings import Shown, surround
from quorum.providers.size import text_size

FILES = {
    "a.py": "from web import guard\n"
    + "def other():\n    far()\nclass Pages:\n  @guard\n  def show():\nBODY",
    "a.js": "const {\n  guard,\n} = require('web');\nfunction other() {\nfar();\n}\n"
    "app.get(\n'/pages',\nguard,\n(req) => {\nBODY});\n",
    "a.ts": "import { guard } from 'web';\nclass Pages {\nother() {\nfar();\n"
    "}\n@guard()\nshow() {\nBODY}\n}\n",
    "a.go": 'package a\nimport (\n"guard"\n)\nfunc other() {\nfar();\n'
    "}\nfunc (p Pages) show(guard G) {\nBODY}\n",
    "A.java": "import web.guard;\nclass Pages {\nvoid other() {\nfar();\n"
    "}\n@guard\nvoid show() {\nBODY}\n}\n",
    "a.rb": "require 'guard'\nclass Pages\ndef other\nfar();\nend\ndef show(guard)\nBODYend\nend\n",
    "a.php": "<?php\nuse Web\\guard;\nclass Pages {\nfunction other() {\nfar();\n"
    "}\nfunction show($guard) {\nBODY}\n}\n",
    "A.cs": "using guard;\nnamespace N {\nclass Pages {\nvoid Other() {\nfar();\n"
    "}\n[guard]\nvoid Show() {\nBODY}\n}\n}\n",
    "a.rs": "use web::guard;\nimpl Pages {\nfn other() {\nfar();\n"
    "}\n#[guard]\nfn show() {\nBODY}\n}\n",
    "a.c": "#include <guard.h>\nvoid other() {\nfar();\n}\nvoid show(int guard) {\nBODY}\n",
}


def body(*edited):
    return "".join(f"    {'edited' if n in edited else 'step'}_{n}();\n" for n in range(40))


@pytest.fixture
def shown(change_of):
    def listing(path, before, after, budget=16_000):
        change = change_of({path: before}, {path: after})
        evidence = Evidence(change, change.files, apart=True)
        [file] = evidence.code
        focus = list(file.changed_lines())
        return list_files(surround([Shown(file, evidence.head.source(path), focus)], budget))

    return listing


@pytest.mark.parametrize("path", FILES)
def test_hunks_stand_in_their_definition_with_the_imports(shown, path):
    before, after = (FILES[path].replace("BODY", text) for text in (body(), body(10, 30)))
    listing = shown(path, before, after)
    assert [listing.count(f"step_{n}()") for n in range(40)] == [1] * 40
    assert (listing.count("guard"), listing.lower().count("pages")) == (
        2,
        "pages" in before.lower(),
    )
    assert "far()" not in listing


def test_a_tight_budget_keeps_the_headers_and_the_nearest_lines(shown):
    before, after = (FILES["a.py"].replace("BODY", text) for text in (body(), body(30)))
    listing = shown("a.py", before, after, budget=200)
    assert "@guard" in listing
    assert ("step_26()" in listing, "step_10()" in listing) == (True, False)
    assert text_size(listing) <= text_size(shown("a.py", before, after, budget=0)) + 200


def test_a_language_without_a_grammar_gets_the_lines_nearby(shown):
    listing = shown("page.html", body() * 2, body(39) + body())
    assert listing.count("step_") == 42


def test_a_file_of_secrets_shows_no_more_than_its_diff(shown):
    listing = shown(".env", body(), body(20))
    assert (listing.count("[masked]"), listing.count("step_")) == (7, 0)


@pytest.mark.parametrize(
    ("removed", "shown_steps"),
    [
        ("def gone():\n    pass\n", (3, 2)),
        ("    check()\n", (40, 2)),
        ("@login_required\n", (3, 40)),
    ],
)
def test_a_removal_brings_only_the_function_that_it_belonged_to(shown, removed, shown_steps):
    first, second = f"def first():\n{body()}", f"def second():\n{body().replace('step', 'next')}"
    listing = shown("a.py", first + removed + second, first + second)
    assert (listing.count("step_"), listing.count("next_")) == shown_steps
