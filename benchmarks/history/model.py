"""A model that looks things up and proposes findings, but never lets one block."""

import random
import re
from typing import NamedTuple

from tests.support.model import ScriptedModel, files, finding, read, search, shown_change, vote

SUMMARY = "The scripted finder chose this line by chance."

_HEADING = re.compile(r"=== (.+?) \((?:added|modified|deleted|renamed from )")
_ROW = re.compile(r"(\d+)([-+ ]?) (.*)")
_SHARE_WITH_SEARCH = 0.5
_SHARE_WITH_FINDING = 0.25
# Or the votes on a large change would spend its limits.
_MOST_FINDINGS = 10
_LONGEST_QUOTE = 200


class Row(NamedTuple):
    path: str
    number: int
    sign: str
    text: str


def rows_of(prompt):
    """The numbered lines of the change that a prompt shows."""
    path = None
    for line in shown_change(prompt).split("\n"):
        if row := _ROW.fullmatch(line):
            yield Row(path, int(row[1]), row[2], row[3])
        elif heading := _HEADING.match(line):
            path = heading[1]


class CuriousModel(ScriptedModel):
    def __init__(self):
        super().__init__()
        self.finder, self.voter = self._find, _vote
        self.shown = set()
        """Every row that the finder was given."""
        self._proposed = 0

    @property
    def env(self):
        return super().env | {"QUORUM_RESEARCH_CONTEXT_TOKENS": "200000"}

    def forget(self):
        self.received.clear()
        self.shown.clear()
        self._proposed = 0

    def _find(self, prompt):
        rows = list(rows_of(prompt))
        self.shown.update(rows)
        chance = random.Random(shown_change(prompt))
        changed = [r for r in rows if r.sign in ("+", "-") and re.search(r"\w{4}", r.text)]
        if not changed:
            return {"findings": []}
        row, source = chance.choice(changed), chance.choice(changed)
        has_finding = chance.random() < _SHARE_WITH_FINDING
        if _may_look_up(prompt):
            return {"lookups": _lookups(row, chance)}
        if not has_finding or self._proposed >= _MOST_FINDINGS:
            return {"findings": []}
        self._proposed += 1
        trace = [{"file": r.path, "line": r.number, "note": "It passes."} for r in (source, row)]
        quote = row.text.strip()[:_LONGEST_QUOTE]
        return {"findings": [finding(row.path, quote, row.number, summary=SUMMARY, trace=trace)]}


def _vote(prompt):
    rows = [row for row in rows_of(prompt) if re.search(r"\w{4}", row.text)]
    chance = random.Random(shown_change(prompt))
    # A scanner's lead is rejected: one for a credential blocks at any severity.
    keep = chance.random() < 0.5 and SUMMARY in prompt
    if rows and chance.random() < 0.3 and _may_look_up(prompt):
        return {"lookups": _lookups(chance.choice(rows), chance)}
    return vote(keep, severity="low")


def _may_look_up(prompt):
    instructions = prompt.partition("<<<CHANGE ")[0]
    return '- "search"' in instructions and not re.search(r"(?m)^<<<RESULTS ", prompt)


def _lookups(row, chance):
    folder = row.path.rpartition("/")[0]
    lookups = [
        read(row.path, max(row.number - 30, 1), row.number + 30),
        files(f"{folder}/*" if folder else "*.md"),
    ]
    if chance.random() < _SHARE_WITH_SEARCH:
        lookups.append(search(chance.choice(re.findall(r"\w{4,40}", row.text))))
    return lookups
