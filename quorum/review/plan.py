"""Plans one profile's reading: the parts, and how each shares the model's window."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from quorum.change.model import FileChange
from quorum.config.model import Profile
from quorum.providers.model import Model
from quorum.providers.size import text_size
from quorum.review.budget import BYTES_PER_TOKEN
from quorum.review.conversation import LEAST_ROUND_BYTES
from quorum.review.locate import Locator
from quorum.review.long_lines import without_repeats
from quorum.review.parts import Part, split
from quorum.review.policy import Policy
from quorum.review.requests import finder_request

# Small requests find more than large ones, however large the window.
PART_BYTES = 32 * 1024

_SURROUNDINGS_BYTES = 16 * 1024
_PARTS_OF_AN_ORDINARY_CHANGE = 4
_DIRECTORIES_BYTES = 600
_USUAL_ROUND_BYTES = 10_000
_FINDERS_SHARE = 0.7


@dataclass(frozen=True, slots=True)
class Allotment:
    """How the requests of one kind, code or prose, use the window."""

    part_bytes: int
    surroundings_bytes: int
    rounds: int
    directories: tuple[str, ...]
    base_bytes: int
    """What a request takes before any of the change is in it."""


@dataclass(frozen=True, slots=True)
class Plan:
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
        code = replace(code, rounds=_affordable_rounds(code, code_parts, most_tokens))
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
