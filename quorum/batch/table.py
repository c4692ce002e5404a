"""The pieces that the tables of `quorum bench` and `quorum replay` are made of."""

from collections.abc import Collection, Sequence

from quorum.review.result import Usage


def aligned(rows: Sequence[Sequence[str]], *, gap: int, right: Collection[int] = ()) -> list[str]:
    """One line for each row. The columns whose numbers are in `right` are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        return cell.rjust(widths[column]) if column in right else cell.ljust(widths[column])

    return [(" " * gap).join(map(padded, range(len(row)), row)).rstrip() for row in rows]


def dollars(used: Usage) -> str | None:
    """None when no price is known."""
    return None if used.cost_usd is None else f"${used.cost_usd:,.4f}"


def duration(seconds: float) -> str:
    return f"{seconds:,.1f} s"
