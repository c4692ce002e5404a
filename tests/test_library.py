import asyncio
import json
import subprocess
import sys

import pytest

import quorum
from tests.support.command import clean_env
from tests.support.model import vote
from tests.support.samples import FLAW, FLAWED, FLAWED_DIFF, SAFE, diff_of

CONFIG = f"""\
import quorum

class Scripted:
    async def complete(self, request):
        is_vote = "keep" in request.schema["properties"]
        text = {json.dumps(vote(True))!r} if is_vote else {json.dumps({"findings": [FLAW]})!r}
        return quorum.Reply(text, quorum.Usage(input_tokens=10, output_tokens=2))

config = {{"providers": {{"mine": Scripted()}}}}
"""


def test_a_provider_object_reviews_a_range_inside_a_running_loop(repo, tmp_path):
    (tmp_path / "quorum.config.py").write_text(CONFIG)
    config = quorum.load_config(tmp_path / "quorum.config.py", env={})
    base = repo.commit({"app/users.py": SAFE})
    head = repo.commit({"app/users.py": FLAWED})
    result = asyncio.run(quorum.areview_range(repo.path, base, "HEAD", config))
    assert (result.exit_code, result.meta.head, result.meta.usage.input_tokens) == (1, head, 40)


def test_progress_counts_parts_and_votes(model):
    model.finds(FLAW)
    events = []
    result = quorum.review_diff(
        FLAWED_DIFF, quorum.load_config(env=model.env), on_progress=events.append
    )
    assert events[0].parts_done == 0
    assert events[-1] == quorum.Progress(1, 1, 3, 3, result.meta.usage)
    assert quorum.Result.model_validate_json(quorum.render(result, "json")) == result


def test_errors_are_raised_as_themselves(model):
    config = quorum.load_config(env=model.env)
    with pytest.raises(quorum.UsageError):
        quorum.review_diff("not a diff\n", config)
    with pytest.raises(TypeError, match="cache_directory"):
        quorum.review_diff(FLAWED_DIFF, config, cache_directory="x")
    with pytest.raises(ZeroDivisionError):
        quorum.review_diff(
            FLAWED_DIFF, config, on_progress=lambda event: 1 / (1 - event.parts_done)
        )


@pytest.mark.parametrize("ending", ["SystemExit(0)", "asyncio.CancelledError"])
@pytest.mark.parametrize(("when", "code"), [("not is_vote", 3), ("is_vote", 4)])
def test_a_provider_object_cannot_end_a_review_as_a_pass(tmp_path, ending, when, code):
    ends = f"        if {when}: raise {ending}\n        return"
    (tmp_path / "q.py").write_text("import asyncio\n" + CONFIG.replace("        return", ends))
    diff = diff_of("app/users.py", "", "x = 1\n")
    assert quorum.review_diff(diff, quorum.load_config(tmp_path / "q.py", env={})).exit_code == code


def test_a_review_takes_no_module_from_the_program(model):
    program = (
        "import sys, quorum\n"
        "quorum.review_diff(sys.stdin.read(), quorum.load_config())\n"
        "import httpx._main\n"
    )
    command, env = [sys.executable, "-c", program], clean_env(**model.env)
    done = subprocess.run(command, input=FLAWED_DIFF, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
