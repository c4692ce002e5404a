"""A scripted model behind the OpenAI chat completions API."""

import json
import re

from tests.support.server import Response, Server

KEY = "fake-model-key-3f9a1c"


def outage(status=503):
    """A failure that a review would otherwise wait out for two minutes."""
    return Response({"error": {"message": "Unavailable"}}, status, {"x-should-retry": "false"})


def completion(content, finish_reason="stop", prompt_tokens=100, **message):
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text, **message},
        "finish_reason": finish_reason,
    }
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 20}
    return Response({"choices": [choice], "usage": usage})


def finding(file, quote, line=1, **fields):
    return {
        "file": file,
        "line": line,
        "category": "CWE-89",
        "severity": "high",
        "summary": "The name reaches the query unescaped.",
        "quote": quote,
        "fix": "Bind it as a parameter.",
        **fields,
    }


def vote(keep, **fields):
    explanation = "The code shows it." if keep else "Not reachable."
    return {"explanation": explanation, "keep": keep, **fields}


def edit(file, old, new, line=0):
    return {"file": file, "line": line, "old": old, "new": new}


def patch(*edits):
    return {"explanation": "It binds the value." if edits else "None is small.", "edits": edits}


def search(query, path=""):
    return {"kind": "search", "query": query, "path": path, "start": 0, "end": 0}


def read(path, start=0, end=0):
    return {"kind": "read", "query": "", "path": path, "start": start, "end": end}


def files(glob):
    return {"kind": "files", "query": "", "path": glob, "start": 0, "end": 0}


def after_lookups(lookups, answer):
    """A finder or a voter that first asks for these, and then gives `answer(results)`."""

    def reply(prompt):
        _, marker, results = prompt.partition("<<<RESULTS ")
        return answer(results) if marker else {"lookups": lookups}

    return reply


def shown_change(prompt):
    """The listing of the change, without the claim or anything that follows it."""
    return re.search(r"<<<CHANGE (\w+)\n(.*?)\nCHANGE \1>>>", prompt, re.DOTALL)[2]


def prompt_of(received):
    return "\n".join(message["content"] for message in received.json["messages"])


def is_vote(received):
    return '"keep"' in received.json["messages"][0]["content"]


def is_patch(received):
    return '"edits"' in received.json["messages"][0]["content"]


class ScriptedModel(Server):
    """Set `finder`, `voter` and `patcher` to functions of the prompt.

    Each returns the reply (an object or text), a whole `Response`, or None to drop the connection.
    By default the finder reports nothing, every voter keeps, and no edit is proposed.
    """

    def __init__(self):
        super().__init__(self._answer)
        self.finder = lambda prompt: {"findings": []}
        self.voter = lambda prompt: vote(True)
        self.patcher = lambda prompt: patch()

    def finds(self, *findings):
        """Reports each finding whenever a request shows its quote."""
        self.finder = lambda prompt: {"findings": [f for f in findings if f["quote"] in prompt]}

    @property
    def env(self):
        return {
            "QUORUM_RESEARCH_BASE_URL": f"{self.url}/v1",
            "QUORUM_RESEARCH_MODEL": "scripted",
            "QUORUM_RESEARCH_CONTEXT_TOKENS": "65536",
            "QUORUM_RESEARCH_API_KEY": KEY,
        }

    @property
    def finder_prompts(self):
        return [prompt_of(each) for each in self.received if not (is_vote(each) or is_patch(each))]

    @property
    def patch_prompts(self):
        return [prompt_of(each) for each in self.received if is_patch(each)]

    @property
    def vote_prompts(self):
        return [prompt_of(each) for each in self.received if is_vote(each)]

    def _answer(self, received):
        prompt = prompt_of(received)
        other = self.patcher if is_patch(received) else self.finder
        reply = (self.voter if is_vote(received) else other)(prompt)
        if reply is None or isinstance(reply, Response):
            return reply
        return completion(reply, prompt_tokens=len(prompt) // 4)
