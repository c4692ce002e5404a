"""Reviews each commit of a repository by itself, and keeps what the scripted model was sent."""

import json
from dataclasses import dataclass

import quorum
from quorum.change.local import read_range
from tests.support.model import KEY

_PROSE_PROMPT = "were set apart from its code"


@dataclass
class Seen:
    pushes: "Pushes"
    result: quorum.Result
    sent: str
    code: str
    """What the finder was shown as code."""

    def piped(self, *options, **settings):
        """The result for the same commit as a diff."""
        diff = self.pushes.repo.git_bytes("diff", *options, "HEAD~", "HEAD")
        return self.pushes.review_diff(diff, **settings)


class Pushes:
    def __init__(self, repo, model):
        self.repo, self.model = repo, model
        self.stage, self.commit = repo.stage, repo.commit
        repo.commit({})

    def __call__(self, files, **settings):
        self.commit(files)
        return self.review(**settings)

    def change(self):
        return read_range(self.repo.path, "HEAD~")

    def review(self, leads=(), **settings):
        model = self.model
        model.received.clear()
        config = self.config(**settings)
        result = quorum.review_range(self.repo.path, "HEAD~", "HEAD", config, leads=leads)
        code = [prompt for prompt in model.finder_prompts if _PROSE_PROMPT not in prompt]
        # Requests that are sent side by side arrive in any order.
        sent = sorted(model.finder_prompts) + sorted(model.vote_prompts)
        return Seen(self, result, "".join(sent), "".join(sorted(code)))

    def review_diff(self, diff, **settings):
        return quorum.review_diff(diff, self.config(**settings))

    def config(self, **settings):
        provider = {"baseUrl": f"{self.model.url}/v1", "model": "m", "contextTokens": 65536}
        provider |= {"apiKeyEnv": "MODEL_KEY", "retries": 0}
        path = self.repo.path.parent / "quorum.json"
        path.write_text(json.dumps({"providers": {"main": provider}, **settings}))
        return quorum.load_config(path, env={"MODEL_KEY": KEY})
