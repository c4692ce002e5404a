"""The text of the summary note: a marker, the report, and the histories in hidden comments."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from quorum.providers.signing import Signer

# Only whole lines count. A report can quote such a comment, but starts no line with one.
_MARKER = re.compile(r"<!-- quorum-summary (\w+) -->")
_STAMP = re.compile(r"<!-- quorum-stamp \[((?:[0-9]{1,20}(?: [0-9]{1,20})*)?)\] ([0-9a-f]{64}) -->")
_HIDDEN = "<!-- quorum-"


@dataclass(frozen=True, slots=True)
class Deposit:
    """What one run saved, signed together with the ids of its receipts."""

    text: str
    receipts: tuple[int, ...]
    signature: str

    @classmethod
    def signed(cls, sealed: str, receipts: Iterable[int], signer: Signer, place: str) -> Self:
        text = "\n".join(line for line in sealed.split("\n") if line.startswith(_HIDDEN))
        numbers = tuple(sorted(receipts))
        return cls(text, numbers, signer.sign(_signed(place, numbers, text)))

    def is_genuine(self, signer: Signer | None, place: str) -> bool:
        data = _signed(place, self.receipts, self.text)
        return signer is not None and signer.verify(data, self.signature)

    def __str__(self) -> str:
        numbers = " ".join(map(str, self.receipts))
        return f"<!-- quorum-stamp [{numbers}] {self.signature} -->\n{self.text}"


@dataclass(frozen=True, slots=True)
class Summary:
    """The parts of a summary note."""

    gate: str
    report: str
    deposits: tuple[Deposit, ...]
    """The newest first."""

    @classmethod
    def parse(cls, body: str) -> Self | None:
        """None for any other note. Neither its author nor its signatures are checked."""
        first, *lines = re.split(r"\r?\n", body)
        marker = _MARKER.fullmatch(first)
        if not marker:
            return None
        stamped: list[tuple[re.Match[str], list[str]]] = []
        for line in lines:
            if stamp := _STAMP.fullmatch(line):
                stamped.append((stamp, []))
            elif stamped and line.startswith(_HIDDEN):
                stamped[-1][1].append(line)
        deposits = tuple(
            Deposit("\n".join(text), tuple(map(int, stamp[1].split())), stamp[2])
            for stamp, text in stamped
        )
        report = "\n".join(line for line in lines if not line.startswith(_HIDDEN))
        return cls(marker[1], report.strip(), deposits)

    def __str__(self) -> str:
        marker = f"<!-- quorum-summary {self.gate} -->"
        return "\n\n".join([marker, self.report.strip(), *map(str, self.deposits)])


def _signed(place: str, receipts: tuple[int, ...], text: str) -> bytes:
    return f"quorum-stamp {place} {list(receipts)}\n{text}".encode(errors="replace")
