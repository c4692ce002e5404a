"""One change that fails is a row. A provider that fails on all of them stops the run."""

import json
import threading

import pytest

from tests.replay.conftest import verdicts
from tests.support.model import ScriptedModel, outage
from tests.support.server import Response


def changes_sent(model):
    return len({prompt for prompt in model.finder_prompts if "SIZE_" in prompt})


@pytest.mark.parametrize("failure", [Response({}, 401), Response({}, 404), outage()])
def test_a_provider_that_fails_stops_the_run(project, model, failure):
    project.commit_ordinary(12)
    model.finder = lambda prompt: failure
    done = project.run("--jobs", 2, exit_code=3)
    assert changes_sent(model) <= 2
    assert f"HTTP {failure.status}" in done.stderr.split("Error: The replay was stopped")[1]
    assert "not run" in done.stdout
    assert "passed" not in done.stdout.lower()


def test_a_bad_key_is_an_error_however_few_the_changes(project, model):
    project.commit_ordinary(1)
    model.finder = lambda prompt: Response({}, 401)
    assert "HTTP 401" in project.report(exit_code=3)["stopped"]


def test_a_provider_that_goes_down_midway_loses_nothing(project, model):
    project.commit_ordinary(6)
    working = model.finder
    model.finder = lambda prompt: outage() if len(model.received) > 2 else working(prompt)
    stopped = project.report("--jobs", 1, exit_code=3)
    assert verdicts(stopped) == ["passed", "passed", "incomplete", *["not-run"] * 3]
    model.finder = working
    assert verdicts(project.report()) == ["passed"] * 6
    assert len(model.received) == 4


def test_a_model_that_never_gives_a_usable_answer_stops_the_run(project, model):
    project.commit_ordinary(12)
    model.finder = lambda prompt: "I would rather talk about the weather."
    assert verdicts(project.report("--jobs", 1, exit_code=3)).count("not-run") == 7


def test_failures_on_some_changes_are_rows_however_often_they_are_retried(project, model):
    project.commit_ordinary(8)

    def fails_on_most(prompt):
        return (
            Response({}, 400) if "SIZE_" in prompt and "SIZE_7" not in prompt else {"findings": []}
        )

    model.finder = fails_on_most
    for _ in range(2):
        assert verdicts(project.report("--jobs", 1)) == ["passed", *["incomplete"] * 7]


def test_a_provider_that_is_down_does_not_stop_a_run_that_its_fallback_carries(project, model):
    project.commit_ordinary(3)
    model.finder = lambda prompt: outage()
    with ScriptedModel() as spare:
        spare.finder = lambda prompt: Response({}, 400) if "SIZE_2" in prompt else {"findings": []}
        settings = json.loads(project.config.read_text())
        main = settings["providers"]["main"]
        settings["providers"] = {
            "main": main | {"fallback": "spare"},
            "spare": main | {"baseUrl": f"{spare.url}/v1"},
        }
        project.config.write_text(json.dumps(settings))
        assert verdicts(project.report("--jobs", 1)) == ["incomplete", "passed", "passed"]


def test_a_change_that_is_too_large_is_a_row(project, repo):
    project.commit_ordinary(1)
    repo.commit({f"big{n}.py": f"VALUE = {n}\n" * 2000 for n in range(10)})
    project.configure(limits={"reviewTokens": 10_000})
    table = project.run().stdout
    assert "too large for the limits" in table
    assert "1 incomplete, 1 passed" in table


def test_reviews_overlap_within_the_providers_concurrency(project, model):
    project.commit_ordinary(6)
    project.configure({"concurrency": 3})
    together, room, crowded = threading.Barrier(3, timeout=60), threading.Semaphore(3), []

    def waits_for_two_others(prompt):
        crowded.append(not room.acquire(blocking=False))
        together.wait()
        room.release()
        return {"findings": []}

    model.finder = waits_for_two_others
    assert verdicts(project.report("--jobs", 6)) == ["passed"] * 6
    assert not any(crowded)
