"""Draws commits from a project's whole history, with the awkward kinds in on purpose."""

import random
import re
import subprocess
from collections import Counter
from dataclasses import dataclass

from quorum.languages.table import language_of

# Listing the files of every commit would take longer than the reviews do.
_MOST_INSPECTED = 1500
_VENDORED = re.compile(
    r"(?i)(^|/)(_?vendor(ed)?|third[_-]?party|node_modules|externals?|dist|Pods)/|\.min\.(js|css)$"
)
_ASSET = re.compile(r"(?i)\.(png|jpe?g|gif|ico|svg|webp|woff2?|[ot]tf|eot|pdf|mp[34]|zip|jar|dll)$")
# What is left is ordinary.
_SHARES = {"merge": 0.08, "branch": 0.05, "vendored": 0.08, "assets": 0.08, "widest": 0.02}
_MOST_FIRST_COMMITS = 2


@dataclass(frozen=True)
class Commit:
    project: str
    language: str
    kind: str
    """A `merge` is reviewed against its first parent. A `branch` is what a merge brought in,
    reviewed as the pull request that it was."""
    base: str | None
    head: str
    route: str
    """`library` or `ci`, or `absent` if the repository lacks some of the changed content."""

    @property
    def name(self):
        return f"{self.project.replace('/', '-')}-{self.head[:12]}-{self.kind}".lstrip(".-")


def draw(name, project, size, ci_share, seed):
    """`size` commits that can be reviewed, and those drawn on the way that cannot."""
    chance = random.Random(f"{seed} {name}")
    parents = project.commits()
    paths = project.changed_paths(_spread(list(parents), _MOST_INSPECTED, chance))
    language = _main_language(paths)
    drawn, taken = [], set()
    for kind, candidates in _candidates(parents, paths, size, chance).items():
        quota = _MOST_FIRST_COMMITS if kind == "first" else round(size * _SHARES.get(kind, 1))
        full = min(len(taken) + quota, size)
        for base, head in candidates:
            if len(taken) == full:
                break
            if head in taken:
                continue
            try:
                route = _route(project, base, head, chance.random() < ci_share)
            except subprocess.CalledProcessError:
                continue  # A merge of unrelated histories was never a pull request.
            drawn.append(Commit(name, language, kind, base, head, route))
            if route != "absent":
                taken.add(head)
    return drawn


def _candidates(parents, paths, size, chance):
    """By kind, the base and head of each, in the order to try them in."""

    def shuffled(commits):
        return chance.sample(commits, len(commits))

    def touching(pattern):
        return shuffled([c for c, changed in paths.items() if any(map(pattern.search, changed))])

    def with_bases(commits):
        return [(parents[commit][0], commit) for commit in commits]

    merges = [commit for commit in parents if len(parents[commit]) > 1]
    plain = [commit for commit in parents if len(parents[commit]) == 1]
    return {
        "first": [(None, commit) for commit in parents if not parents[commit]],
        "merge": with_bases(shuffled(merges)),
        "branch": [tuple(parents[commit][:2]) for commit in shuffled(merges)],
        "vendored": with_bases(touching(_VENDORED)),
        "assets": with_bases(touching(_ASSET)),
        "widest": with_bases(sorted(paths, key=lambda commit: -len(paths[commit]))),
        "ordinary": with_bases(shuffled(_spread(plain, size, chance)) + shuffled(plain)),
    }


def _spread(commits, count, chance):
    """One from each of `count` equal stretches."""
    if len(commits) <= count:
        return commits
    return [commits[int((n + chance.random()) * len(commits) / count)] for n in range(count)]


def _route(project, base, head, prefers_ci):
    if project.lacks_content(base, head):
        return "absent"
    # A forge has every file of the head, which a search fetches.
    return "ci" if prefers_ci and not project.lacks_content(None, head) else "library"


def _main_language(paths):
    """The one that most commits touch."""
    counts = Counter(
        language
        for changed in paths.values()
        for language in sorted({language_of(path) or "" for path in changed})
        if language not in ("", "yaml", "json", "toml", "html", "css", "xml", "markdown")
    )
    return max(counts, key=counts.get, default="other")
