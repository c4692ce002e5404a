"""What a look-up gives, and what it never does."""

import re

import pytest

from quorum.change.diff import parse_diff
from quorum.change.exclusion import matcher
from quorum.change.filetypes import holds_secrets
from quorum.change.local import read_range
from quorum.change.selection import select
from quorum.evidence.gather import Evidence
from quorum.evidence.lookups import corpus
from quorum.evidence.lookups.answers import ROUND_BYTES
from quorum.evidence.lookups.readings import Lookup
from quorum.providers.size import text_size
from tests.change.support import link
from tests.support.samples import diff_of

TOKEN = f"ghp_{'Zq81' * 9}"
GUARD = "import html\n\n\n@cached\ndef clean(text):\n    text = text.strip()\n    return text\n"
LONG = "".join(f"def step_{n}(order):\n" + "    order.save()\n" * 9 + "\n" for n in range(200))
BASE = {
    "app/guard.py": GUARD,
    "app/long.py": LONG,
    "app/pages/[id].tsx": "export const page = 1\n",
    "app/settings.py": f'TOKEN = "{TOKEN}"\n',
    "app/views.py": "def show():\n    check()\n    return 1\n",
    "a_tests/test_guard.py": "clean(x)\n" * 9,
    ".env": "PASSWORD=HIDDEN\n",
    "deploy/.env.production": "PASSWORD=HIDDEN\n" + "A=1\n" * 9,
    "deploy/moved.env": "PASSWORD=HIDDEN\n",
    "private/plan.py": "HIDDEN = 1\n",
    "README.md": "An old line.\n",
}
EDITS = {
    "app/views.py": 'def show():\n    """HIDDEN"""\n    return 1  # HIDDEN\n',
    "README.md": "An old line.\nHIDDEN\n",
    "docs/new.md": "HIDDEN\n",
    "private/new.py": "HIDDEN = 2\n",
    "deploy/.env.production": "PASSWORD=HIDDEN\n" + "A=1\n" * 9 + "B=2\n",
    "deploy/moved.env": None,
    "deploy/moved.cfg": "PASSWORD=HIDDEN\n",
}


@pytest.fixture
def ask(repo, tmp_path):
    (tmp_path / "outside.txt").write_text("HIDDEN\n")
    link(repo, "outside", str(tmp_path / "outside.txt"))
    link(repo, "alias", ".env")
    repo.commit(BASE)
    repo.commit(EDITS)
    change = read_range(repo.path, "HEAD~", exclude=["private/"])
    files = select(change, ["private/"]).files
    lookups = Evidence(change, files, apart=True, is_excluded=matcher(["private/"])).lookups
    return lambda *asked, budget=ROUND_BYTES: lookups.answer(asked, budget).text


def body(text):
    return text.partition("\n")[2]


def test_a_few_matches_come_with_their_definition_once(ask):
    assert body(ask(Lookup("search", r"text\.strip|return text"))).startswith(
        "=== app/guard.py\n4  @cached\n5  def clean(text):\n6      text = text.strip()\n"
        "7      return text\nSome files were withheld"
    )


def test_many_matches_are_lines_and_tests_come_last(ask):
    assert re.findall("=== (.*)", ask(Lookup("search", r"clean\("))) == [
        "app/guard.py",
        "a_tests/test_guard.py",
    ]
    assert "Cut short: more lines match" in ask(Lookup("search", "."))


def test_a_read_of_a_changed_file_shows_what_was_added_and_removed(ask):
    assert "2-     check()\n" in ask(Lookup("read", path="app/views.py"))
    assert "3+     return 1" in ask(Lookup("read", path="./app/views.py"))


def test_a_read_ends_with_a_definition_and_says_where_to_go_on(ask):
    assert ask(Lookup("read", "", "app/long.py", 12, 14)).endswith("21      order.save()")
    whole = ask(Lookup("read", path="app/long.py"))
    resume = int(re.search(r"read on from line (\d+)", whole)[1])
    assert LONG.split("\n")[resume - 1].startswith("def step_")
    assert f"Later definitions start at:\n{resume}  def step_" in whole


@pytest.mark.parametrize(
    ("glob", "paths"),
    [
        ("*.tsx", ["app/pages/[id].tsx"]),
        ("app/pages/[id].tsx", ["app/pages/[id].tsx"]),
        ("app/pages", ["app/pages/[id].tsx"]),
        ("**/{guard,long}.py", ["app/guard.py", "app/long.py"]),
        ("./app/[gl]*.p?", ["app/guard.py", "app/long.py"]),
        ("*guard*", ["app/guard.py", "a_tests/test_guard.py"]),
        ("views.py", ["app/views.py (changed)"]),
        ("*.go", ["No file matches the glob."]),
    ],
)
def test_globs(ask, glob, paths):
    assert body(ask(Lookup("files", path=glob))).split("\n") == paths


def test_nothing_withheld_is_ever_shown(ask, tmp_path):
    paths = [*BASE, *EDITS, "outside", "alias", "../outside.txt", str(tmp_path / "outside.txt")]
    paths += [".git/config", "HEAD:.env", "app/../.env", "/.env", " .env"]
    asked = [Lookup("read", path=path) for path in paths]
    asked += [
        Lookup("search", query, path) for query in (".", "(?i)hid+en") for path in ["", *paths]
    ]
    for lookup in [*asked, Lookup("files")]:
        shown = body(ask(lookup))
        assert "HIDDEN" not in shown, lookup
        assert "Zq81" not in shown, lookup
    assert "Withheld" in ask(Lookup("read", path=".env"))
    assert "Withheld" in ask(Lookup("read", path="private/plan.py"))
    assert "plan.py" not in ask(Lookup("files"))
    assert "An old line." in ask(Lookup("read", path="README.md"))


@pytest.mark.parametrize(
    "pattern", ["ghp_{}", r"ghp_({}|\[masked)", r"ghp_[{}\[]", "PASSWORD={}", "return 1 +# {}"]
)
def test_a_right_guess_at_a_hidden_value_gives_what_a_wrong_one_does(ask, pattern):
    answers = {body(ask(Lookup("search", pattern.format(guess)))) for guess in "ZHX"}
    assert len(answers) == 1


@pytest.mark.parametrize(
    ("lookup", "said"),
    [
        (Lookup("run", "ls"), "Invalid: `kind`"),
        (Lookup("search"), "needs a `query`"),
        (Lookup("search", "clean("), "taken as plain text"),
        (Lookup("search", "(?<=def )clean"), "no look-around"),
        (Lookup("search", "(.{999}){999}"), "taken as plain text"),
        (Lookup("search", "(.*.*)*(.*)*!$"), "No line matches."),
        (Lookup("search", "--open-files-in-pager=touch x", "--cached"), "No file matches"),
        (Lookup("search", "\ud800\0"), "No line matches."),
        (Lookup("files", path="*a" * 400 + "!"), "Invalid"),
        (Lookup("files", path="{a,b"), "Invalid"),
        (Lookup("read", path="guard.py"), "Files of that name: app/guard.py"),
        (Lookup("read", "", "app/guard.py", 999_999_999), "The file has 7 lines."),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_a_lookup_that_cannot_be_answered_says_why(ask, lookup, said):
    assert said in ask(lookup)


@pytest.mark.parametrize("budget", [300, 1300, 5000, ROUND_BYTES])
def test_a_round_keeps_to_its_size_and_names_what_it_dropped(ask, budget):
    text = ask(*(Lookup("read", "", "app/long.py", start) for start in range(1, 13)), budget=budget)
    assert text_size(text) <= budget
    assert f"from number {text.count('# read') + 1} on" in text


@pytest.mark.parametrize(
    ("limit", "value", "said"),
    [
        ("MAX_FILES", 2, "Not searched: "),
        ("MAX_BYTES", 1000, "Not searched: 1 files"),
        ("SEARCH_SECONDS", -1, "ran out of time"),
    ],
)
def test_a_search_that_could_not_cover_the_head_says_so(ask, monkeypatch, limit, value, said):
    monkeypatch.setattr(corpus, limit, value)
    assert said in ask(Lookup("search", "clean"))


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        "api/.env.local",
        "prod.env",
        ".envrc",
        "tls/server.key",
        "a.PEM",
        "release.jks",
        "id_rsa",
        ".ssh/config",
        ".npmrc",
        "config/secrets.yml",
        "config/credentials.yml.enc",
        "app-secret.yaml",
        ".aws/credentials",
        "a.tfvars",
        "service-account.json",
        "secrets/database",
        "kubeconfig",
        "secrets/db.prod.yaml",
        "prod.env.bak",
        ".env~",
        ".secret_key",
        "passwords.txt",
        "api_keys.json",
        ".vault-token",
        ".my.cnf",
        "#.env#",
        ".env copy 2",
        "credentials (1).json",
        "secrets - Copy.yaml",
        ".secrets.yaml.swp",
        "terraform.tfstate.1700000000.backup",
    ],
)
def test_names_that_say_secret(path):
    assert holds_secrets(path)


@pytest.mark.parametrize(
    "path", ["env.py", "app/secrets.py", "credentials/store.go", "keys.js", "secretary.json"]
)
def test_code_that_handles_secrets_is_not_withheld(path):
    assert not holds_secrets(path)


def answer(change, lookup, exclude=()):
    files = select(change, exclude).files
    lookups = Evidence(change, files, apart=True, is_excluded=matcher(exclude)).lookups
    return body(lookups.answer([lookup], ROUND_BYTES).text)


def test_a_definition_that_does_not_fit_says_so(change_of):
    change = change_of({"a.py": "def routes():\n" + "    add_a_route()\n" * 900}, {"b.py": "x\n"})
    assert "only part of lines 1 to 901" in answer(change, Lookup("search", "def routes"))


@pytest.mark.parametrize("lookup", [Lookup("search", "ALLOW"), Lookup("read", "", "a.py", 1, 2)])
def test_a_large_removal_does_not_hide_the_line_after_it(change_of, lookup):
    shown = answer(change_of({"a.py": LONG}, {"a.py": "ALLOW_ALL = True\n"}), lookup)
    assert "removed lines from here on\n1+ ALLOW_ALL = True" in shown


def test_an_empty_head_has_no_files(change_of):
    change = change_of({"a.py": "x\n"}, {"a.py": None})
    assert answer(change, Lookup("files", path="**")) == "No file matches the glob."


def test_a_series_of_patches_is_searched_whole_without_its_added_text():
    patches = [
        diff_of("NOTES.md", "", "HIDDEN\n") + diff_of("a.py", "", "guard()\n"),
        diff_of("NOTES.md", "HIDDEN\n", "HIDDEN\nx\n") + diff_of("a.py", "y\n", "z\n"),
    ]
    shown = answer(parse_diff("".join(patches).encode()), Lookup("search", "HIDDEN|guard"))
    assert ("guard()" in shown, "HIDDEN" in shown) == (True, False)


def test_a_file_that_a_diff_moves_from_an_excluded_path_is_withheld():
    header = "diff --git a/private/a.py b/a.py\nrename from private/a.py\nrename to a.py\n"
    hunk = "--- a/private/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-HIDDEN\n+x\n"
    change = parse_diff((header + hunk).encode())
    assert "Withheld" in answer(change, Lookup("read", path="a.py"), ["private/"])
