"""Plans the reading: which files are too large, the parts, and how each shares the window."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from quorum.change.exclusion import oversize_advice
from quorum.change.model import FileChange, Selection, Skipped
from quorum.config.model import Profile
from quorum.providers.model import Model
from quorum.providers.size import text_size
from quorum.review.asking.conversation import LEAST_ROUND_BYTES
from quorum.review.asking.requests import finder_request
from quorum.review.budget import BYTES_PER_TOKEN
from quorum.review.finder.locate import Locator
from quorum.review.planning.parts import Part, split, without_repeats
from quorum.review.voting.policy import Policy

# Small requests find more than large ones, however large the window.
PART_BYTES = 32 * 1024

_SURROUNDINGS_BYTES = 16 * 1024
_PARTS_OF_AN_ORDINARY_CHANGE = 4
_DIRECTORIES_BYTES = 600
_USUAL_ROUND_BYTES = 10_000
_FINDERS_SHARE = 0.7
# What a line's number and sign usually take. `listing.line_size` gives an upper bound instead.
_USUAL_GUTTER_BYTES = 8


class Allotment(NamedTuple):
    """How the requests of one kind, code or prose, use the window."""

    part_bytes: int
    surroundings_bytes: int
    rounds: int
    directories: tuple[str, ...]
    base_bytes: int
    """What a request takes before any of the change is in it."""


class Plan(NamedTuple):
    """Every part that one profile's finder must read."""

    model: Model
    code_parts: list[Part]
    prose_parts: list[Part]
    code: Allotment
    prose: Allotment
    profiles: Mapping[str, Profile]
    """By path, with the guidelines of that file. The files of one part have the same."""

    @property
    def parts(self) -> list[Part]:
        return [*self.code_parts, *self.prose_parts]

    @property
    def most_parts(self) -> int:
        return max(len(self.code_parts), len(self.prose_parts))

    def allotment(self, part: Part) -> Allotment:
        return self.prose if part.prose else self.code

    def surroundings_bytes(self, part: Part) -> int:
        """In a large change they shrink, or they would cost as much as the change itself."""
        allotted = self.allotment(part).surroundings_bytes
        is_ordinary = len(self.code_parts) <= _PARTS_OF_AN_ORDINARY_CHANGE
        return allotted if is_ordinary else min(allotted, part.size // 4)

    def has_later_calls(self, part: Part) -> bool:
        """Calls that start together cannot read each other's prefix, only pay to write it."""
        return len(self.prose_parts if part.prose else self.code_parts) > self.model.concurrency

    def least_requests(self) -> Iterator[tuple[Model, int]]:
        for part in self.parts:
            yield self.model, self.allotment(part).base_bytes + part.size


def plan(policy: Policy, model: Model, locator: Locator, most_tokens: int | None) -> Plan:
    evidence = locator.evidence
    paths = {file.path for file in (*evidence.code, *evidence.prose)}
    profiles = {path: policy.profile_for([path, *locator.origins.get(path, ())]) for path in paths}
    # Every part must fit beside the longest guidelines.
    profile = max(
        profiles.values(), key=lambda each: text_size(each.guidelines), default=policy.profile
    )
    # What the check of a lockfile found goes straight to the panel.
    files = [file for file in evidence.code if file.content != "lockfile"]
    code_files = [without_repeats(file) for file in files if file.path not in evidence.documents]
    documents = [file for file in files if file.path in evidence.documents]
    rounds = profile.lookup_rounds if code_files else 0
    directories = _fitting(evidence.lookups.top_directories) if rounds else ()
    code = _allot(profile, model, rounds, directories, prose=False)
    prose = _allot(profile, model, 0, (), prose=True)
    code_parts = _split(code_files, profiles, code.part_bytes)
    # If the limits run out, it is on the file that takes most of them.
    pieces = Counter(part.files[0].path for part in code_parts)
    code_parts.sort(key=lambda part: pieces[part.files[0].path])
    if most_tokens and len(code_parts) > _PARTS_OF_AN_ORDINARY_CHANGE:
        code = code._replace(rounds=_affordable_rounds(code, code_parts, most_tokens))
    prose_parts = _split([*documents, *evidence.prose], profiles, prose.part_bytes, prose=True)
    return Plan(model, code_parts, prose_parts, code, prose, profiles)


def estimate(profile: Profile, model: Model, size: int) -> tuple[int, int]:
    """About how many bytes of requests, and how many parts, a listing of this size comes to."""
    allotment = _allot(profile, model, profile.lookup_rounds, (), prose=False)
    parts = size * 9 // 8 // allotment.part_bytes + 1  # The pieces of a file overlap.
    return parts * allotment.base_bytes + size * 9 // 8, parts


def _split(
    files: Sequence[FileChange],
    profiles: Mapping[str, Profile],
    budget: int,
    *,
    prose: bool = False,
) -> list[Part]:
    """Files with different guidelines are read apart, so that each gets only its own."""
    groups: dict[str, list[FileChange]] = {}
    for file in files:
        groups.setdefault(profiles[file.path].guidelines, []).append(file)
    return [part for group in groups.values() for part in split(group, budget, prose=prose)]


def _allot(
    profile: Profile, model: Model, rounds: int, directories: tuple[str, ...], *, prose: bool
) -> Allotment:
    bare = finder_request(profile, (), prose=prose, rounds=rounds, directories=directories)
    room = model.room(bare)
    if rounds and room is not None and room < 3 * LEAST_ROUND_BYTES:
        return _allot(profile, model, 0, (), prose=prose)
    part_bytes, surroundings_bytes = PART_BYTES, 0 if prose else _SURROUNDINGS_BYTES
    # With no room at all, parts keep their usual size and the size guard refuses each.
    if room is not None and room > 0:
        # Look-ups get what these leave: a third of a tight window.
        part_bytes = min(part_bytes, room // 2 if rounds else room * 4 // 5)
        surroundings_bytes = min(surroundings_bytes, room // 6)
    base_bytes = len(bare.system) + len(bare.messages[0].content)
    return Allotment(part_bytes, surroundings_bytes, rounds, directories, base_bytes)


def _affordable_rounds(allotment: Allotment, parts: list[Part], most_tokens: int) -> int:
    """Each round sends its part again, and a very large change must still be read to its end."""
    first = sum(allotment.base_bytes + part.size * 5 // 4 for part in parts)
    room = most_tokens * BYTES_PER_TOKEN * _FINDERS_SHARE - first
    for done in range(allotment.rounds):
        room -= first + (done + 1) * _USUAL_ROUND_BYTES * len(parts)
        if room < 0:
            return done
    return allotment.rounds


def _fitting(names: list[str]) -> tuple[str, ...]:
    names = list(names)
    while text_size("/ ".join(names)) > _DIRECTORIES_BYTES:
        names.pop()
    return tuple(names)


def without_oversized(selection: Selection, could_afford: Callable[[int], bool]) -> Selection:
    """While the change is over the limits, a file that alone takes half of them is a gap."""
    sizes = {file.path: _text_size(file) for file in selection.files}
    lines = {file.path: sum(map(len, file.hunks)) for file in selection.files}
    listed = {path: sizes[path] + _USUAL_GUTTER_BYTES * lines[path] for path in sizes}
    total = sum(listed.values())
    gaps = {}
    for path in sorted(listed, key=listed.__getitem__, reverse=True):
        if listed[path] <= PART_BYTES or could_afford(total) or could_afford(2 * listed[path]):
            break
        total -= listed[path]
        advice = oversize_advice(
            path, f"its diff of {sizes[path]:,} bytes is too large for the limits"
        )
        gaps[path] = Skipped(path, advice, "limit-exceeded")
    files = tuple(file for file in selection.files if file.path not in gaps)
    return selection._replace(files=files, skipped=(*selection.skipped, *gaps.values()))


def heaviest_folder(files: Sequence[FileChange]) -> str | None:
    """The deepest folder that holds most of the change, as a vendored library does."""
    sizes: Counter[PurePosixPath] = Counter()
    for file in files:
        sizes.update(dict.fromkeys(PurePosixPath(file.path).parents, _text_size(file)))
    total = sizes.pop(PurePosixPath(), 0)
    heavy = [str(folder) for folder, size in sizes.items() if 2 * size > total]
    return max(heavy, key=len, default=None)


def _text_size(file: FileChange) -> int:
    return sum(text_size(line.text) + 1 for line in file.lines())
