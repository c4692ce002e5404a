import json

import pytest

import quorum
from tests.support.model import KEY


@pytest.fixture
def configure(model, tmp_path):
    """A config for the scripted model: keyword arguments are settings of the config file."""

    def load(provider=None, **settings):
        main = {
            "protocol": "openai-compatible",
            "baseUrl": f"{model.url}/v1",
            "model": "scripted",
            "contextTokens": 65536,
            "retries": 0,
            "concurrency": 8,
        }
        providers = {"main": main | (provider or {})} | settings.pop("providers", {})
        path = tmp_path / "quorum.json"
        path.write_text(json.dumps({"providers": providers, **settings}))
        return quorum.load_config(path, env={"MODEL_KEY": KEY})

    return load


@pytest.fixture
def review(configure):
    def run(diff, *, extras=None, **settings):
        return quorum.review_diff(diff, configure(**settings), **extras or {})

    return run
