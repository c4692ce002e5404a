"""Builds requests with shared text first and whatever differs last, for providers to cache."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from quorum.change.model import FileChange
from quorum.config.model import Lens, Profile
from quorum.evidence.listing import list_files, visible
from quorum.providers.interface import Message, Request
from quorum.review.asking.replies import FINDER_SCHEMA, PATCH_SCHEMA, VOTE_SCHEMA, PatchReply
from quorum.review.fence import fenced
from quorum.review.finding import Finding

_LONGEST_CLAIM = 1500
_LONGEST_CATEGORY = 100
_LONGEST_EXPLANATION = 600
_PLACEHOLDER = re.compile(r"\{\{(lens\.id|lens\.question|panel\.size)\}\}")


class VoteEvidence(NamedTuple):
    """What every voter is shown about one claim."""

    claim: str
    prose: bool
    rounds: int
    change: str = ""
    trace: str = ""
    cited: str = ""
    """The code that a recheck points to."""
    earlier: str = ""
    """Set when a vote is asked for a second time: the earlier verdict, and what has changed."""


def finder_request(
    profile: Profile,
    changed: Sequence[FileChange],
    *,
    prose: bool,
    rounds: int,
    directories: Sequence[str] = (),
    has_siblings: bool = False,
) -> Request:
    task = _prompt("prose") if prose else _paragraphs(profile.research_prompt, _scale(profile))
    listed = " ".join(visible(f"{name}/") for name in directories)
    material = _paragraphs(
        listed and fenced("DIRECTORIES", listed), fenced("CHANGE", list_files(changed))
    )
    return Request(
        _system(profile, task, rounds, "finder_reply"),
        (Message("user", material),),
        FINDER_SCHEMA,
        shared_chars=0 if has_siblings else None,
        may_continue=rounds > 0,
    )


def correction_request(request: Request, texts: Sequence[str], faults: Sequence[str]) -> Request:
    """Continues the finder's conversation, to have it mend the findings in `texts`."""
    numbered = "\n".join(f"{number}. {fault}" for number, fault in enumerate(faults, 1))
    messages = (
        Message("assistant", f'{{"findings": [{", ".join(texts)}]}}'),
        Message("user", _paragraphs(numbered, _prompt("correction"))),
    )
    return replace(request, messages=(*request.messages, *messages), may_continue=False)


def vote_request(
    profile: Profile, evidence: VoteEvidence, lens: Lens, *, has_siblings: bool = True
) -> Request:
    """A paragraph of the vote prompt that names the lens moves to the end of the request."""
    values = {
        "lens.id": lens.id,
        "lens.question": lens.question.strip(),
        "panel.size": str(len(profile.lenses)),
    }
    shared: list[str] = []
    own: list[str] = []
    for paragraph in re.split(r"\n\s*\n", profile.vote_prompt.strip()):
        filled = _PLACEHOLDER.sub(lambda match: values[match[1]], paragraph)
        (own if "{{lens." in paragraph else shared).append(filled)
    prefix = _paragraphs(
        fenced("CHANGE", evidence.change),
        evidence.trace and fenced("TRACE", evidence.trace),
        fenced("CLAIM", evidence.claim),
        _prompt("prose_claim") if evidence.prose else "",
        evidence.cited and _paragraphs(fenced("CITED", evidence.cited), _prompt("recheck")),
        evidence.earlier
        and _paragraphs(fenced("EARLIER", evidence.earlier), _prompt("second_vote")),
    )
    return Request(
        _system(profile, _paragraphs(*shared, _scale(profile)), evidence.rounds, "vote_reply"),
        (Message("user", _paragraphs(prefix, *own)),),
        VOTE_SCHEMA,
        shared_chars=len(prefix) if has_siblings else None,
        may_continue=evidence.rounds > 0,
    )


def patch_request(profile: Profile, finding: Finding, evidence: VoteEvidence) -> Request:
    advice = visible(f"Suggested fix: {_one_line(finding.fix, _LONGEST_EXPLANATION)}")
    material = _paragraphs(
        fenced("CHANGE", evidence.change),
        evidence.trace and fenced("TRACE", evidence.trace),
        fenced("CLAIM", evidence.claim),
        fenced("REVIEW", f"{describe_verdict(finding)}\n{advice}"),
    )
    return Request(
        _system(profile, _prompt("patch"), evidence.rounds, "patch_reply"),
        (Message("user", material),),
        PATCH_SCHEMA,
        may_continue=evidence.rounds > 0,
    )


def second_patch_request(request: Request, reply: PatchReply, fault: str) -> Request:
    """Continues the conversation, to have the model mend edits that could not be used."""
    again = "No edit was made. Give all of them again without this fault, or none. This is final."
    messages = (
        Message("assistant", json.dumps(reply.model_dump(include={"edits"}))),
        Message("user", _paragraphs(fenced("FAULT", visible(fault)), again)),
    )
    return replace(request, messages=(*request.messages, *messages), may_continue=False)


def on_patched_code(profile: Profile) -> Profile:
    """Code stays reachable once it is fixed, so by their own questions some voters would keep."""
    lenses = tuple(
        replace(lens, question=_paragraphs(lens.question, _prompt("patch_vote")))
        for lens in profile.lenses
    )
    return replace(profile, lenses=lenses)


def describe_claim(finding: Finding, first: int | None, last: int | None) -> str:
    """`first` and `last` are the numbers that the cited lines have in the listing."""
    where = finding.file
    if first is not None:
        where += ", removed " if finding.removed else ", "
        where += f"line {first}" if first == last else f"lines {first} to {last}"
    rows = (
        f"Where: {where}",
        f"Category: {finding.category[:_LONGEST_CATEGORY]}",
        f"Flaw: {_one_line(finding.summary, _LONGEST_CLAIM)}",
    )
    return "\n".join(map(visible, rows))


def describe_verdict(finding: Finding) -> str:
    keeps = [vote for vote in finding.votes if vote.keep]
    rows = [
        f"Verdict: kept by {len(keeps)} of {len(finding.votes)}, {finding.severity} severity.",
        f"Cited then: {json.dumps(finding.evidence[:_LONGEST_EXPLANATION])}",
    ]
    share = _LONGEST_EXPLANATION * 2 // max(len(keeps), 1)
    rows += [f"Reason: {_one_line(vote.explanation, share)}" for vote in keeps if vote.explanation]
    return "\n".join(map(visible, rows))


def _system(profile: Profile, task: str, rounds: int, reply: str) -> str:
    guidelines = profile.guidelines and f"## The maintainers' guidelines\n\n{profile.guidelines}"
    return _paragraphs(
        task,
        guidelines,
        _prompt("listing"),
        _prompt("lookups").replace("{{rounds}}", str(rounds)) if rounds else _prompt("no_lookups"),
        _prompt(reply),
    )


def _scale(profile: Profile) -> str:
    """It goes with a security profile's own prompts too, since `minSeverity` relies on it."""
    return _prompt("severity") if profile.is_security else ""


def _one_line(text: str, length: int) -> str:
    return " ".join(text[:length].split())


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, map(str.strip, texts)))


@cache
def _prompt(name: str) -> str:
    return files("quorum.review").joinpath("prompts", f"{name}.md").read_text(encoding="utf-8")
