"""The answers of one provider, kept in a `Store` under a hash of the whole request."""

import json
from dataclasses import dataclass

from quorum.providers.identity import request_key
from quorum.providers.interface import FallbackCause, Receipts, Reply, Request, Store

# Starts an entry that holds more than the reply's text.
_ANNOTATED = "\0"


@dataclass(frozen=True, slots=True)
class AnswerCache:
    """One provider's answers in a store. Without a store it keeps nothing."""

    store: Store | None
    identity: str
    """A fallback's includes those of the providers before it, so it answers for them alone."""

    def get(self, request: Request) -> tuple[Reply, FallbackCause | None] | None:
        entry = None if self.store is None else self.store.get(request_key(self.identity, request))
        if entry is None:
            return None
        if not entry.startswith(_ANNOTATED):
            return Reply(entry), None
        text, model, cause = json.loads(entry.removeprefix(_ANNOTATED))
        return Reply(text, model=model), cause

    def put(self, request: Request, reply: Reply, cause: FallbackCause | None) -> None:
        if self.store is None or reply.truncated:
            return
        entry = reply.text
        if reply.model or cause or entry.startswith(_ANNOTATED):
            entry = _ANNOTATED + json.dumps([reply.text, reply.model, cause])
        priority = reply.usage.input_tokens + reply.usage.output_tokens
        key = request_key(self.identity, request)
        if isinstance(self.store, Receipts):
            self.store.keep_receipt(key, self.identity.split()[-1], reply.usage)
        self.store.put(key, entry, priority=priority)
