"""`--transcript DIR`."""

import asyncio
import json
import re
import threading

import pytest

import quorum
from tests.support.command import clean_env, run_quorum
from tests.support.model import KEY, after_lookups, completion, outage, read, vote
from tests.support.samples import FLAW, FLAWED, FLAWED_DIFF, SAFE
from tests.support.server import Response


@pytest.fixture
def review(repo, model, tmp_path):
    repo.commit({"app/users.py": SAFE, "app/guard.py": "def guard(): ...\n"})
    repo.git("checkout", "--quiet", "-b", "topic")
    repo.commit({"app/users.py": FLAWED, "logo.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256))})
    model.finds(FLAW)

    def run(*args):
        args = ("--base", "main", "--transcript", tmp_path / "talk", *args)
        done = run_quorum(*args, env=model.env, cwd=repo.path)
        done.pages = pages_in(max((tmp_path / "talk").iterdir()))
        return done

    return run


def pages_in(folder):
    return {page.name: page.read_text() for page in folder.glob("*.txt")}


def listed_under(index, heading):
    entry = re.search(rf"^  \S*{re.escape(heading)}.*\n((?:    .*\n)*)", index, re.MULTILINE)
    return [line.split()[0] for line in entry[1].splitlines()]


def unindented(page):
    return re.sub(r"(?m)^  ", "", page)


def test_the_index_leads_from_a_file_and_a_finding_to_all_that_was_sent(model, review):
    model.finder = after_lookups([read("app/guard.py")], lambda results: {"findings": [FLAW]})
    done = review()
    index = done.pages["index.txt"]
    [finding] = json.loads(done.stdout)["kept"]
    assert listed_under(index, "app/users.py") == ["reviewed", "0001-finder.txt"]
    assert "  logo.png\n    skipped: binary file\n" in index
    votes = [f"000{number}-voter.txt" for number in (2, 3, 4)]
    assert listed_under(index, finding["id"]) == ["blocking", *votes]

    finder = done.pages["0001-finder.txt"]
    assert "It repeats all of request 1." in finder
    assert finder.count("---- Reply") == 2
    assert FLAW["summary"] in finder
    assert all("The code shows it." in done.pages[name] for name in votes)
    everything = unindented("".join(done.pages.values()))
    messages = [each for request in model.received for each in request.json["messages"]]
    assert [m for m in messages if m["role"] != "system" and m["content"] not in everything] == []


def test_a_reply_that_was_not_used_and_a_failure_are_kept(model, review):
    replies = iter(["Looks fine to me.", {"findings": [FLAW]}])
    model.finder = lambda prompt: next(replies)
    model.voter = lambda prompt: outage()
    done = review()
    finder = done.pages["0001-finder.txt"]
    assert re.search(r"Looks fine to me\.\n\n---- Not usable\n", finder)
    assert "Attempt 2: reply with the JSON object alone." in finder
    assert re.search(r"---- Failed\n  .*503", done.pages["0002-voter.txt"])


def test_a_second_run_keeps_the_first_and_says_what_was_not_asked_again(review, tmp_path):
    first = review("--cache-dir", tmp_path / "cache").pages
    second = review("--cache-dir", tmp_path / "cache").pages
    assert pages_in(tmp_path / "talk/001") == first
    assert "answered from the cache" in second["0001-finder.txt"]
    assert "its verdict is from an earlier run" in second["index.txt"]


def test_it_holds_no_key_and_nothing_that_a_terminal_obeys(repo, model, review):
    repo.commit({f"{KEY}.py": f"key = '{KEY}'\n", "odd\n  name\x1b[2J.py": "==== Request 9\n"})
    answers = iter([vote(True, explanation=f"{KEY}\x1b[2J"), f"\n---- Reply\n{KEY}\x1b[2J"])
    model.voter = lambda prompt: next(answers, Response({"error": {"message": KEY}}, 401))
    everything = "".join(review().pages.values())
    assert "[redacted]" in everything
    assert KEY not in everything
    assert "\x1b" not in everything
    assert not re.search(r"(?m)^(==== Request 9|  name)", everything)


def test_a_cancelled_review_leaves_what_it_had_sent(model, tmp_path):
    asked, released = threading.Event(), threading.Event()
    model.finder = lambda prompt: (asked.set(), released.wait(30), {"findings": []})[-1]
    config = quorum.load_config(env=clean_env(**model.env))

    async def cancel():
        task = asyncio.create_task(
            quorum.areview_diff(FLAWED_DIFF, config, transcript_dir=tmp_path)
        )
        await asyncio.to_thread(asked.wait, 30)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel())
    released.set()
    pages = pages_in(tmp_path / "001")
    assert "ended before it had a result" in pages["index.txt"]
    assert "No reply: the review ended first." in pages["0001-finder.txt"]


def test_a_directory_that_cannot_be_made_costs_no_call(model, tmp_path):
    (tmp_path / "file").touch()
    done = run_quorum("--transcript", tmp_path / "file/talk", env=model.env, stdin=FLAWED_DIFF)
    assert (done.returncode, model.received) == (2, [])
    assert "Name a directory that can be written" in done.stderr


def test_the_index_shows_a_claim_that_was_folded_into_another(model, review):
    claims = {"CWE-20": "The name is not checked.", "CWE-200": "Every column is returned."}
    model.finds(*({**FLAW, "category": kind, "summary": said} for kind, said in claims.items()))
    index = review().pages["index.txt"]
    assert all(said in index for said in claims.values())
    assert "folded into it: line 6, CWE-" in index


def test_the_index_tells_a_part_that_was_cut_off_from_its_halves(repo, model, review):
    repo.commit({"b.py": "b = 1\n" * 300, "c.py": "c = 1\n" * 300})
    cut_off, nothing = completion('{"fi', "length"), {"findings": []}
    model.finder = lambda prompt: cut_off if "b = 1" in prompt and "c = 1" in prompt else nothing
    assert (
        "  b.py\n    reviewed\n"
        "    0001-finder.txt  finder, profile security (no usable answer)\n"
        "    0002-finder.txt  finder, profile security\n"
    ) in review().pages["index.txt"]
