import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.ci.harness import BASE_FILES, Gate
from tests.support.github import GitHub
from tests.support.model import ScriptedModel
from tests.support.repo import Repo

# Every run tries the same examples, and a busy machine fails none of them.
settings.register_profile(
    "steady", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("steady")

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def github(tmp_path):
    with GitHub(Repo(tmp_path / "origin")) as server:
        server.push("main", BASE_FILES)
        yield server
        assert server.violations == []


@pytest.fixture
def gate(github, model, tmp_path):
    return Gate(github, model, tmp_path / "job")
