"""What a verdict rests on, and whether a later push has changed any of it."""

from collections.abc import Sequence
from dataclasses import replace

from quorum.evidence.lookups.readings import Passage, Reading, digest
from quorum.evidence.outline import called_names
from quorum.evidence.source import Source
from quorum.evidence.surroundings import numbers_at
from quorum.review.finder.locate import Locator
from quorum.review.history.model import Basis
from quorum.review.ledger import Claim
from quorum.review.voting.policy import Policy


def basis_of(claim: Claim, readings: Sequence[Reading], voters: str, locator: Locator) -> Basis:
    """`voters` is a digest of their prompts and models."""
    index = claim.site.index
    assert index
    source = locator.source(index)
    places = numbers_at(source, index.cited(claim.site.anchor))
    scope = sorted({number for place in places for number in source.scope(place)})
    inputs = voters, claim.site.scope, _removed_from(source, scope), _helpers_of(source, scope)
    return Basis(
        digest=digest(inputs),
        readings=tuple(dict.fromkeys(readings)),
        head=locator.change.head,
        path=claim.finding.file,
    )


def unchanged_basis(claim: Claim, voters: str, locator: Locator, policy: Policy) -> Basis | None:
    """The claim's earlier basis, brought up to this head, if the voters would read the same."""
    earlier, path = claim.basis, claim.finding.file
    if earlier is None or claim.earlier is None:
        return None
    # A claim may have been rejected because its file was a test, or its line was not new.
    is_recast = earlier.path != path or claim.earlier.trail.kind != claim.site.trail.kind
    if is_recast and not policy.blocks(claim.finding):
        return None

    def renamed(reading: Reading) -> Reading:
        if isinstance(reading, Passage) and reading.path == earlier.path:
            return replace(reading, path=path)
        return reading

    basis = basis_of(claim, list(map(renamed, earlier.readings)), voters, locator)
    if basis.digest != earlier.digest:
        return None
    return basis if all(map(locator.evidence.lookups.still_gives, basis.readings)) else None


def _removed_from(source: Source, scope: Sequence[int]) -> list[str]:
    """Without lines that only seem removed, because the diff pairs the file differently."""
    span = range(scope[0], scope[-1] + 1) if scope else ()
    removed = {line.text.rstrip() for number in span for line in source.removed_before(number)}
    return sorted(removed - {"", *source.code.values()})


def _helpers_of(source: Source, scope: Sequence[int]) -> list[str]:
    """The functions of the same file that the scope calls. A fix often goes into one of them."""
    called = {name for number in scope for name in called_names(source.code[number])}
    names = (number for number in source.outline.names() if number in source.code)
    helpers = [number for number in names if called.intersection(called_names(source.code[number]))]
    return [source.code[each] for number in helpers for each in source.scope(number)]
