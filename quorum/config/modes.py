"""Builds the panels that `quorum serve` offers."""

from collections.abc import Iterator, Mapping
from typing import get_args

from quorum.config.model import Mode, Seat, Tier
from quorum.config.problems import Problems
from quorum.config.provider.table import ProviderTable
from quorum.config.settings import ModeSettings, Seats


def build_mode(
    ticker: str, settings: ModeSettings, table: ProviderTable, problems: Problems
) -> Mode:
    def seats(listed: Seats, where: str) -> tuple[Seat, ...]:
        built = [Seat(s) if isinstance(s, str) else Seat(s.provider, s.backup) for s in listed]
        for index, seat in enumerate(built):
            table.check_name(f"{where}.{index}", seat.provider, problems)
            table.check_name(f"{where}.{index}.backup", seat.backup, problems)
        if len(built) < settings.min_seats:
            problems.add(where, f"has fewer seats than minSeats, which is {settings.min_seats}")
        return tuple(built)

    where = f"modes.{ticker}"
    by_tier = dict.fromkeys(get_args(Tier), seats(settings.seats, f"{where}.seats"))
    for tier, listed in (settings.tiers or {}).items():
        by_tier[tier] = seats(listed, f"{where}.tiers.{tier}")
    table.check_name(f"{where}.judge", settings.judge, problems)
    return Mode(
        seats=by_tier,
        judge=settings.judge,
        rounds=settings.rounds,
        min_seats=settings.min_seats,
        input_tokens=settings.input_tokens,
        surcharge_usd=settings.surcharge_usd,
        platform_fee_usd=settings.platform_fee_usd,
    )


def providers_of(modes: Mapping[str, Mode]) -> Iterator[str | None]:
    for mode in modes.values():
        yield mode.judge
        for seats in mode.seats.values():
            for seat in seats:
                yield from (seat.provider, seat.backup)
