"""A transcript as text files: one for each conversation, and an index."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from quorum.providers.interface import Exchange, Request
from quorum.reports.escape import line, plain
from quorum.review.asking.transcript import Topic, Transcript
from quorum.review.finding import Finding
from quorum.review.result import Result

INDEX = "index.txt"

_NO_VOTE = "no conversation: its verdict is from an earlier run, or it was not put to the panel"


def pages(transcript: Transcript, result: Result | None) -> Iterator[tuple[str, str]]:
    """The name and the text of each file. A review that was cut short has no `result`."""
    conversations = {}
    for number, (topic, exchanges) in enumerate(transcript.conversations, 1):
        name = f"{number:04}-{topic.role.split()[0]}.txt"
        conversations[name] = topic, exchanges
        yield name, "\n".join(_conversation(topic, exchanges)) + "\n"
    yield INDEX, "\n".join(_index(conversations, result)) + "\n"


def _conversation(topic: Topic, exchanges: Sequence[Exchange]) -> Iterator[str]:
    yield _speaker(topic)
    yield from (f"File: {line(path)}" for path in topic.files)
    if topic.finding:
        yield f"Finding: {_described(topic.finding)}"
    sent: list[tuple[str, str]] = []
    for number, exchange in enumerate(exchanges, 1):
        source = " (answered from the cache, and not sent)" * exchange.is_cached
        yield f"\n==== Request {number}, to {line(exchange.provider)}{source}"
        earlier, sent = sent, _sections(exchange.request)
        is_sequel = bool(earlier) and sent[: len(earlier)] == earlier
        if is_sequel:
            yield f"It repeats all of request {number - 1}."
        for heading, text in sent[len(earlier) if is_sequel else 0 :]:
            yield _quoted(heading, text)
        if exchange.reply:
            yield _quoted("Reply" + ", cut off" * exchange.reply.truncated, exchange.reply.text)
        if exchange.error:
            yield _quoted("Not usable" if exchange.reply else "Failed", exchange.error)
        elif not exchange.reply:
            yield "\n---- No reply: the review ended first."
    if not exchanges:
        yield "\nNothing was sent."


def _sections(request: Request) -> list[tuple[str, str]]:
    schema = [("Schema of the reply", json.dumps(request.schema))] if request.schema else []
    messages = [(message.role.title(), message.content) for message in request.messages]
    return [("System", request.system), *schema, *messages]


def _quoted(heading: str, text: str) -> str:
    """Indented, so that no line of a diff or a reply can pass for a heading."""
    body = "\n".join(f"  {row}" if row else "" for row in plain(text).split("\n"))
    return f"\n---- {heading}\n{body}"


def _index(
    conversations: Mapping[str, tuple[Topic, Sequence[Exchange]]], result: Result | None
) -> Iterator[str]:
    by_file, by_claim = defaultdict(list), defaultdict(list)
    claims = {}
    for name, (topic, exchanges) in conversations.items():
        entry = f"    {name}  {_speaker(topic)}{_outcome(exchanges)}"
        for path in topic.files:
            by_file[path].append(entry)
        if claim := topic.finding:
            by_claim[claim.identity].append(entry)
            claims[claim.identity] = f"{_described(claim)}\n    not reported by itself"

    if result is None:
        yield "The review ended before it had a result.\n"
    yield "Files"
    coverage = {each.file: each for each in result.meta.coverage} if result else {}
    for path in sorted({*coverage, *by_file}):
        yield f"  {line(path)}"
        if known := coverage.get(path):
            yield f"    {known.status}" + (f": {line(known.reason)}" if known.reason else "")
        yield from by_file[path]

    yield "\nFindings"
    if result:
        for finding in (*result.kept, *result.unreviewed, *result.dismissed, *result.discarded):
            claims[finding.identity] = "\n    ".join(_reported(finding))
    for identity, heading in claims.items():
        yield f"  {heading}"
        yield from by_claim.get(identity, [f"    {_NO_VOTE}"])


def _reported(finding: Finding) -> Iterator[str]:
    yield _described(finding)
    yield "blocking" if finding.blocking else finding.status
    for claim in finding.folded:
        yield line(f"folded into it: line {claim.line}, {claim.category}: {claim.summary}")


def _outcome(exchanges: Sequence[Exchange]) -> str:
    is_answered = exchanges and exchanges[-1].reply and not exchanges[-1].error
    return "" if is_answered else " (no usable answer)"


def _speaker(topic: Topic) -> str:
    return line(f"{topic.role}, profile {topic.profile}")


def _described(finding: Finding) -> str:
    return line(f"{finding.id} {finding.file}:{finding.line} {finding.summary}")
