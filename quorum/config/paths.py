"""`paths`: the guidelines and the threshold of severity that hold for one file."""

from collections.abc import Sequence

from quorum.config.exemptions import check_pattern
from quorum.config.model import PathRule
from quorum.config.problems import Problems
from quorum.config.settings import Settings, text_of
from quorum.severity import Severity, gravity


def min_severity_at(rules: Sequence[PathRule], path: str, default: Severity) -> Severity:
    """The lowest severity that blocks in this file. `default` is the profile's."""
    level = default
    for rule in rules:
        if rule.min_severity and rule.matches(path):
            is_looser = gravity(rule.min_severity) > gravity(level)
            if not (rule.only_stricter and is_looser):
                level = rule.min_severity
    return level


def guidelines_at(rules: Sequence[PathRule], path: str) -> tuple[str, ...]:
    """Those of every entry that matches, in order, each once."""
    texts = (rule.guidelines for rule in rules if rule.guidelines and rule.matches(path))
    return tuple(dict.fromkeys(texts))


def path_rules(settings: Settings, problems: Problems) -> tuple[PathRule, ...]:
    entries = settings.paths or ()
    for index, entry in enumerate(entries):
        where = f"paths.{index}"
        if entry.match.startswith(("!", "#")):
            cause = "would match no file: for an exception to an entry, add a later one"
            problems.add(f"{where}.match", cause)
        elif entry.match.startswith("./"):
            problems.add(f"{where}.match", "would match no file: write it without the ./")
        else:
            check_pattern(entry.match, f"{where}.match", problems)
        if entry.min_severity is None and entry.guidelines is None:
            problems.add(where, "must set minSeverity or guidelines")
    return tuple(
        PathRule(entry.match, entry.min_severity, text_of(entry.guidelines)) for entry in entries
    )
