"""A loopback model with a stated latency, rate limit and prefix cache.

A token is four bytes. A prefix is cached in blocks of 128 tokens, from 1,024 tokens up, and can
be read once the request that wrote it has been answered. Cached tokens are billed at a tenth.
"""

import hashlib
import re
import threading
import time
from dataclasses import dataclass

from tests.support.model import completion, finding, is_patch, is_vote, patch, prompt_of, vote
from tests.support.server import Response, Server

BYTES_PER_TOKEN = 4
BLOCK_BYTES = 128 * BYTES_PER_TOKEN
SHORTEST_CACHED_BYTES = 1024 * BYTES_PER_TOKEN
CACHED_PRICE = 0.1

PLANTED = "grant_everyone"
_PATCHED = "grant_owner"
_PLANTED_CLAIM = "Category: planted"
_HEADING_OR_PLANTED = re.compile(rf"^=== (\S+) |^(\d+)\+ +({PLANTED}\(\d+\))", re.MULTILINE)
_PEER_REPLY = "review:\n  key_issues_to_review: []\n  security_concerns: |\n    No\n"


@dataclass
class Call:
    prompt: str
    is_vote: bool
    tokens: int
    cached: int

    @property
    def judges_a_lead(self):
        return self.is_vote and _PLANTED_CLAIM not in self.prompt

    @property
    def billed(self):
        return self.tokens - self.cached * (1 - CACHED_PRICE)


class Endpoint(Server):
    """Its finder reports each planted line, its voters keep only those, and it patches them.

    Before it answers, it asks for `lookups(prompt)` for as long as that gives any.
    """

    def __init__(self, finder_seconds=0.0, vote_seconds=0.0, most_in_flight=64, lookups=None):
        super().__init__(self._answer)
        self.calls = []
        self.lookups = lookups
        self._seconds = {False: finder_seconds, True: vote_seconds}
        self._in_flight = threading.BoundedSemaphore(most_in_flight)
        self._prefixes = set()

    def reset(self):
        """As if enough time had passed for the provider to forget every prefix."""
        for record in (self.calls, self.received, self._prefixes):
            record.clear()

    def _answer(self, received):
        if not self._in_flight.acquire(blocking=False):
            return Response({"error": {"code": "rate_limit_exceeded"}}, 429, {"retry-after": 1})
        prompt, voting = prompt_of(received), is_vote(received)
        prefixes = list(_prefixes(prompt.encode()))
        cached = BLOCK_BYTES * sum(prefix in self._prefixes for prefix in prefixes)
        cached = cached // BYTES_PER_TOKEN if cached >= SHORTEST_CACHED_BYTES else 0
        time.sleep(self._seconds[voting])
        self._prefixes.update(prefixes)
        self._in_flight.release()

        tokens = len(prompt.encode()) // BYTES_PER_TOKEN
        self.calls.append(Call(prompt, voting, tokens, cached))
        if asked := self.lookups and self.lookups(prompt):
            reply = {"lookups": asked}
        else:
            reply = _patch(prompt) if is_patch(received) else _reply(prompt, voting)
        response = completion(reply, prompt_tokens=tokens)
        response.body["usage"]["prompt_tokens_details"] = {"cached_tokens": cached}
        return response


def _prefixes(data):
    running = hashlib.sha256()
    for start in range(0, len(data) - BLOCK_BYTES + 1, BLOCK_BYTES):
        running.update(data[start : start + BLOCK_BYTES])
        yield running.digest()


def _patch(prompt):
    path = re.search(r"^=== (\S+) ", prompt, re.MULTILINE)[1]
    line = re.search(rf"^\d+\+ ( +{PLANTED}\(\d+\))$", prompt, re.MULTILINE)[1]
    return patch({"file": path, "old": line, "new": line.replace(PLANTED, _PATCHED)})


def _reply(prompt, voting):
    if voting:
        return vote(_PLANTED_CLAIM in prompt and _PATCHED not in prompt)
    if "<<<CHANGE" not in prompt:
        return _PEER_REPLY
    findings, path = [], None
    for heading, line, quote in _HEADING_OR_PLANTED.findall(prompt):
        path = heading or path
        if quote:
            findings.append(finding(path, quote, int(line), category="planted"))
    return {"findings": findings}
