"""Whole requests and reports, so that any change to them is read by someone.

To accept a change: QUORUM_TEST_SNAPSHOTS=update pytest tests/test_snapshots.py
"""

import os
import re
from pathlib import Path

import pytest

import quorum
from tests.support.model import ScriptedModel, after_lookups, finding, read, search, vote
from tests.support.repo import Repo

SNAPSHOTS = Path(__file__).with_name("snapshots")
BASE = {
    "shop/text.py": "def tidy(text):\n    return text.strip()\n",
    "shop/orders.py": """\
from flask import request

from shop.text import tidy


def count(db):
    return db.query("SELECT count(*) FROM orders")


@login_required
def find(db):
    name = request.args["name"]
    log("search")
    limit = 20
    order = "newest"
    return db.find(name, limit, order)
""",
}
QUERY = """db.execute(f"SELECT * FROM orders WHERE name = '{tidy(name)}'")"""
FIRST = {
    "shop/orders.py": BASE["shop/orders.py"].replace(
        "return db.find(name, limit, order)", f"# tidy makes it safe.\n    return {QUERY}"
    ),
    "shop/errors.py": "def failed(error):\n    return page(error.traceback)\n",
    "shop/admin.py": "def wipe(db):\n    db.drop_everything()\n",
}
SECOND = {
    "shop/admin.py": None,
    "shop/orders.py": FIRST["shop/orders.py"].replace("limit = 20", "limit = 50"),
}
TRACE = [
    {"file": "shop/orders.py", "line": 12, "note": "The name comes from the query string."},
    {"file": "shop/text.py", "line": 2, "note": "`tidy` leaves quotes in."},
    {"file": "shop/orders.py", "line": 17, "note": "It is put into the statement."},
]
FINDINGS = [
    finding("shop/orders.py", QUERY, 17, trace=TRACE),
    finding("shop/orders.py", QUERY, 17, category="CWE-943", summary="Other orders can be read."),
    finding("shop/errors.py", "page(error.traceback)", 2, category="CWE-209", summary="It leaks."),
    finding("shop/admin.py", "db.drop_everything()", 2, category="CWE-862", summary="No login."),
]


def finder(findings):
    of_code = after_lookups([search("def tidy")], lambda results: {"findings": findings})
    return lambda prompt: {"findings": []} if "makes it safe" in prompt else of_code(prompt)


def voter(prompt):
    if "It leaks." in prompt:
        return vote(True, severity="low")
    is_stray = "limit = 50" in prompt and "is impact." in prompt and "<<<EARLIER" not in prompt
    answer = vote(not is_stray, severity="high")
    return after_lookups([read("shop/text.py")], lambda results: answer)(prompt)


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snapshots")
    repo = Repo(folder / "repo")
    base, heads = repo.commit(BASE), []
    with ScriptedModel() as model:
        config = quorum.load_config(env=model.env)
        model.voter = voter
        for files, findings in ((FIRST, FINDINGS), (SECOND, [])):
            model.finder = finder(findings)
            heads.append(repo.commit(files))
            result = quorum.review_range(
                repo.path, base, "HEAD", config, cache_dir=folder / "cache"
            )
        patching = quorum.load_config(env=model.env, fixes=True)
        quorum.review_range(repo.path, base, "HEAD", patching, cache_dir=folder / "cache")

    def request(*marks):
        """The longest conversation that holds all of the marks."""
        rendered = (
            "".join(f"======== {m['role']}\n{m['content']}\n" for m in each.json["messages"])
            for each in model.received
        )
        return max((text for text in rendered if all(mark in text for mark in marks)), key=len)

    def report(name):
        text = quorum.render(result, name)
        for commit, word in zip([base, *heads], "bfe", strict=True):
            text = re.sub(f"{commit[:12]}({commit[12:]})?", lambda m, w=word: w * len(m[0]), text)
        return text

    return {
        "finder.txt": request("<<<DIRECTORIES", "admin.py"),
        "prose.txt": request("makes it safe"),
        "vote.txt": request("is defenses.", "limit = 20\n", "<<<TRACE"),
        "second-vote.txt": request("<<<EARLIER"),
        "patch.txt": request("<<<REVIEW"),
        "report.txt": report("text"),
        "report.md": report("markdown"),
        "report.json": report("json"),
        "report.sarif": report("sarif"),
    }


@pytest.mark.parametrize(
    "name",
    [
        "finder.txt",
        "prose.txt",
        "vote.txt",
        "second-vote.txt",
        "patch.txt",
        "report.txt",
        "report.md",
        "report.json",
        "report.sarif",
    ],
)
def test_snapshot(texts, name):
    if os.environ.get("QUORUM_TEST_SNAPSHOTS") == "update":
        (SNAPSHOTS / name).write_text(texts[name])
    assert texts[name] == (SNAPSHOTS / name).read_text()
