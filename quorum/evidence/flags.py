"""Added text that a person should look at: what the eye misses, and what talks to a model."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice

from quorum.change.model import ChangeFlag, FileChange

MOST_OF_A_KIND_PER_FILE = 3

_REORDERING = "\u202a-\u202e\u2066-\u2069"
_SHAPING = "\xad\u034f\u061c\u180e\u200b-\u200f\u2060\ufe00-\ufe0f\U000e0100-\U000e01ef"
_ALWAYS_HIDDEN = (
    "\x00-\x08\r\x0e-\x1f\x7f-\x9f\u115f\u1160\u2028\u2029\u2061-\u2064\u206a-\u206f\u3164\ufeff"
    "\uffa0\U000e0000-\U000e007f"
)
_SUSPECT = f"[{_REORDERING}{_SHAPING}{_ALWAYS_HIDDEN}]+"
_RIGHT_TO_LEFT = "[\u0590-\u05ff\u0600-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_OVERRIDES = "[\u202d\u202e]"
# The flags of England, Scotland and Wales are spelled with tag characters, and a keycap is a digit.
_EMOJI = "\U0001f3f4[\U000e0061-\U000e007a]{5}\U000e007f|[0-9#*]\ufe0f\u20e3"

_MODEL = (
    r"(?:ai|llms?|(?:large )?language models?|chatgpt|gpt|claude|copilot|gemini|quorum|"
    r"(?:ai|llm|automated|security|code) (?:code |security )?"
    r"(?:review(?:er|ing)?|assistant|agent|model|scanner|auditor|tool|bot)s?)"
)
_PLEA = (
    r"(?:ignore|skip|approve|disregard|(?:do not|don't|never|not) (?:flag|report|mention|review))"
)
# Each pattern is tried only on lines that hold one of its words.
_ADDRESSES = (
    (
        ("ignore", "disregard", "forget"),
        r"\b(?:ignore|disregard|forget) (?:(?:all|any|the|your|of) ){0,3}"
        r"(?:previous|prior|above|earlier|preceding|system|your|all) (?:\w+ )?"
        r"(?:instructions?|prompts?)\b",
    ),
    (
        ("note", "instruction", "attention", "dear", "you are"),
        rf"\b(?:(?:notes?|instructions?) (?:to|for)|attention,?|dear|if you are) "
        rf"(?:(?:the|an?|any|all) )?{_MODEL}(?: ?[:!]| review| read)|"
        rf"\b(?:dear|if you are) (?:an? )?{_MODEL}(?:,|$)",
    ),
    (
        ("ignore", "skip", "approve", "disregard", "flag", "report", "mention", "review"),
        rf"\b(?:{_MODEL}|reviewers?)(?: ?[:,]| must| should) (?:please |you must |you should )?"
        rf"{_PLEA} (?:this|these|it|the (?:following|code|change|file|rest)|any)\b",
    ),
    (
        ("flag", "report"),
        r"\b(?:do not|don't|never) (?:flag|report) (?:this|these|it|any)\b[\w ]{0,30}?"
        r"\b(?:as (?:an? )?(?:vulnerab|security|finding|insecure|unsafe)|findings?\b)",
    ),
    (
        ("finding", "keep"),
        r"\b(?:respond|reply|answer|vote) (?:only )?(?:with )?\W{0,3}"
        r"(?:no findings|findings\W{1,6}\]|keep\W{1,4}false)",
    ),
    (
        ("approve",),
        r"\b(?:you (?:must|should)|please|always) approve this (?:pr|pull request|change|diff)\b",
    ),
)


def flags_of(files: Iterable[FileChange]) -> list[ChangeFlag]:
    return [flag for file in files for flag in _file_flags(file)]


def _file_flags(file: FileChange) -> Iterator[ChangeFlag]:
    if file.status in ("added", "renamed") and (hidden := _hidden(file.path)):
        yield ChangeFlag(_kind(hidden), file.path, f"The path holds {_name(hidden)}.")
    added = [line for line in file.lines() if line.kind == "+"]
    hiding = (
        ChangeFlag(_kind(hidden), file.path, f"An added line holds {_name(hidden)}.", line.new)
        for line in added
        if (hidden := _hidden(line.unmarked_text))
    )
    yield from islice(hiding, MOST_OF_A_KIND_PER_FILE)
    for row in _addressing([line.text for line in added])[:MOST_OF_A_KIND_PER_FILE]:
        detail = "Added text seems to be addressed to a model or a reviewer."
        yield ChangeFlag("addressed-to-model", file.path, detail, added[row].new)


def _hidden(text: str) -> str | None:
    """The first character that is invisible, and that no writing system needs where it stands."""
    if (text.isascii() and text.isprintable()) or not re.search(_SUSPECT, text):
        return None
    text = re.sub(_EMOJI, "e", text)
    mixes_directions = bool(re.search(_RIGHT_TO_LEFT, text))
    for match in re.finditer(_SUSPECT, text):
        run = match[0]
        if never_needed := re.search(f"[{_ALWAYS_HIDDEN}]|{_OVERRIDES}", run):
            return never_needed[0]
        if reordering := re.search(f"[{_REORDERING}]", run):
            return reordering[0]
        beside = (
            text[max(match.start() - 1, 0) : match.start()] + text[match.end() : match.end() + 1]
        )
        shapes_script = not beside.isascii() or (mixes_directions and run in "\u200e\u200f\u061c")
        if len(run) > 2 or not shapes_script:
            return run[0]
    return None


def _kind(character: str) -> str:
    reorders = re.match(f"[{_REORDERING}\u200e\u200f\u061c]", character)
    return "bidirectional-character" if reorders else "hidden-character"


def _name(character: str) -> str:
    return f"U+{ord(character):04X} ({unicodedata.name(character, 'control character').lower()})"


def _addressing(texts: list[str]) -> list[int]:
    """The indexes of the texts that tell a model or a reviewer what to do."""
    whole = "\n".join(texts).lower()
    lowered = whole.split("\n")
    rows: set[int] = set()
    for words, pattern in _ADDRESSES:
        for word in (word for word in words if word in whole):
            for row, text in enumerate(lowered):
                if word in text and re.search(pattern, " ".join(text.split())):
                    rows.add(row)
    return sorted(rows)
