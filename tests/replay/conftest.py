import json

import pytest

from tests.support.command import run_quorum
from tests.support.model import KEY, finding, vote

GRAVE = finding("pages.py", "pages.get(key)", 2, category="CWE-639", summary="Any page is shown.")
MINOR = finding("errors.py", "str(error)", 2, category="CWE-209", summary="The error leaks.")
UNOWNED = "def show(user, key):\n    return pages.get(key)\n"
LEAKY = "def explain(error):\n    return str(error)\n"


class Project:
    """A repository, a config beside it, and `quorum replay` to run on them."""

    def __init__(self, repo, model, home):
        self.repo, self.model, self.path = repo, model, repo.path
        self.config = home / "quorum.json"
        self.cache = home / "cache"
        self.env = {
            "XDG_CACHE_HOME": str(self.cache),
            "QUORUM_CONFIG": str(self.config),
            "MODEL_KEY": KEY,
        }
        self.configure()

    def configure(self, provider=None, **settings):
        main = {
            "protocol": "openai-compatible",
            "baseUrl": f"{self.model.url}/v1",
            "model": "scripted",
            "contextTokens": 65536,
            "apiKeyEnv": "MODEL_KEY",
            "price": {"input": 10, "output": 50},
            **(provider or {}),
        }
        main = {name: value for name, value in main.items() if value is not None}
        self.config.write_text(json.dumps({"providers": {"main": main}, **settings}))

    def commit_ordinary(self, number):
        files = ({f"part{n}.py": f"SIZE_{n} = {n}\n"} for n in range(number))
        return [self.repo.commit(each, f"Add part {n}") for n, each in enumerate(files)]

    def run(self, *args, exit_code=0):
        """The model then holds the requests of this run alone."""
        self.model.received.clear()
        done = run_quorum("replay", *args, env=self.env, cwd=self.path)
        assert done.returncode == exit_code, done.stderr
        return done

    def report(self, *args, exit_code=0):
        return json.loads(self.run("--format", "json", *args, exit_code=exit_code).stdout)


def verdicts(report):
    return [change["verdict"] for change in report["changes"]]


@pytest.fixture
def project(repo, model, tmp_path):
    return Project(repo, model, tmp_path)


@pytest.fixture
def month(project, repo, model):
    """From the newest: a change with a minor flaw, one with a grave flaw, and a clean one."""
    project.commit_ordinary(1)
    repo.commit({"pages.py": UNOWNED}, "Show pages")
    repo.commit({"errors.py": LEAKY}, "Explain errors")
    model.finds(GRAVE, MINOR)
    model.voter = lambda prompt: vote(True, severity="low" if "CWE-209" in prompt else "high")
    return project
