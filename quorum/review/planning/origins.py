"""Which files the code of a changed file came from, so that a move loosens no rule on paths."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from quorum.change.exclusion import matcher
from quorum.change.model import FileChange
from quorum.config.model import Config
from quorum.review.diff_index import is_telling
from quorum.review.history.trail import line_key

# A few lines, such as imports, are in many files that have nothing to do with each other.
_LEAST_LINES = 3
_LEAST_SHARE = 1 / 4

Matches = Callable[[str], bool]


def origins(files: Sequence[FileChange], config: Config) -> dict[str, list[str]]:
    """By path. git sees no rename in a file that was edited much, or in a function that moved."""
    found = {file.path: [file.old_path] for file in files if file.old_path != file.path}
    rules: list[Matches] = [rule.matches for rule in config.paths]
    rules += [matcher([rule.path]) for rule in config.ignore if rule.path]
    if not rules:
        return found
    removed = [_lines(file, "-") for file in files]
    removed_by: dict[int, list[int]] = defaultdict(list)
    for number, keys in enumerate(removed):
        for key in keys:
            removed_by[key].append(number)
    namesakes = defaultdict(list)
    for file in files:
        if file.status == "deleted":
            namesakes[_name(file)].append(file.path)

    for file in files:
        added = _lines(file, "+")
        shared = Counter(number for key in added for number in removed_by.get(key, ()))
        sources = [
            files[number].old_path
            for number, count in sorted(shared.items())
            if _is_a_move(count, len(added), len(removed[number]), files[number])
        ]
        if file.status == "added":
            sources += namesakes[_name(file)]
        found[file.path] = _one_per_rule_set(
            file.path, [*found.get(file.path, ()), *sources], rules
        )
    return found


def _is_a_move(shared: int, added: int, removed: int, source: FileChange) -> bool:
    # A file that is gone need not have had many lines.
    least = min(_LEAST_LINES, (removed + 1) // 2) if source.status == "deleted" else _LEAST_LINES
    return shared >= max(least, min(added, removed) * _LEAST_SHARE)


def _one_per_rule_set(path: str, sources: Sequence[str], rules: Sequence[Matches]) -> list[str]:
    """One source for each set of matching rules, other than the set that `path` has itself."""
    by_rule_set: dict[tuple[bool, ...], str] = {}
    for each in (path, *sources):
        by_rule_set.setdefault(tuple(matches(each) for matches in rules), each)
    return list(by_rule_set.values())[1:]


def _lines(file: FileChange, kind: str) -> set[int]:
    texts = (line.text for line in file.lines() if line.kind == kind)
    return set(map(line_key, filter(is_telling, texts)))


def _name(file: FileChange) -> str:
    return file.path.rpartition("/")[2]
