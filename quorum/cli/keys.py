"""`quorum keys`."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from quorum.cli.extras import needs_extra
from quorum.errors import UsageError

if TYPE_CHECKING:
    from sqlalchemy import Connection


class _Matching(click.ParamType[str]):
    def __init__(self, name: str, pattern: str, advice: str) -> None:
        self.name, self._pattern, self._advice = name, pattern, advice

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not re.fullmatch(self._pattern, value):
            self.fail(f"write {self._advice}.")
        return value


_ORG = _Matching("NAME", r"\w([\w .&'@-]{0,98}[\w.])?", "up to 100 letters, digits and . & ' @ _ -")
_TICKER = _Matching("TICKER", r"[A-Z0-9]+:[A-Z0-9_-]+", "one ticker in capitals, such as QRUM:STAN")
_USD = _Matching("USD", r"(?=.*[1-9])[0-9]{0,9}(\.[0-9]{1,12})?", "an amount over 0, such as 0.50")
_KEY = _Matching("KEY", r"(key|qk)_\w+", "an id from `quorum keys list`, or the key itself")


@contextmanager
def _transaction() -> Iterator["Connection"]:
    with needs_extra("serve"):
        from quorum.serve.database import open_database

    with open_database() as database, database.transaction() as connection:
        yield connection


@click.group("keys")
def command() -> None:
    """Manage the API keys of `quorum serve`, at QUORUM_DATABASE_URL."""


@command.command()
@click.option("--org", required=True, type=_ORG, help="The organisation that is billed.")
@click.option("--test", is_flag=True, help="Make a qk_test_ key, which is billed zero.")
@click.option(
    "--mode", "modes", multiple=True, type=_TICKER, help="Allow only this Mode. Repeatable."
)
@click.option("--ceiling", type=_USD, help="The most that one call is billed.")
@click.option(
    "--requests-per-minute",
    type=click.IntRange(1, 10**9),
    default=600,
    show_default=True,
    help="The rate limit.",
)
def create(
    org: str, test: bool, modes: tuple[str, ...], ceiling: str | None, requests_per_minute: int
) -> None:
    """Print a new key. It is stored hashed, so this is its only showing."""
    from decimal import Decimal

    with _transaction() as connection:
        from quorum.serve.keys import create_key

        key_id, secret = create_key(
            connection,
            org,
            test=test,
            modes=modes,
            ceiling_usd=Decimal(ceiling) if ceiling else None,
            requests_per_minute=requests_per_minute,
        )
    click.echo(secret)
    click.echo(f"Created {key_id} for {org}. Keep the key now: it cannot be shown again.", err=True)


@command.command("list")
def list_() -> None:
    """List the keys, without their secrets."""
    with _transaction() as connection:
        from quorum.serve.keys import list_keys

        keys = list_keys(connection)
    rows = [("ID", "ORG", "KIND", "STATE", "CREATED", "CEILING", "PER MINUTE", "MODES")]
    rows += [
        (
            key.id,
            key.org,
            "test" if key.test else "live",
            "revoked" if key.revoked else "active",
            time.strftime("%Y-%m-%d", time.gmtime(key.created_at)),
            f"${key.ceiling_usd:f}" if key.ceiling_usd else "default",
            str(key.requests_per_minute),
            ",".join(key.modes) or "all",
        )
        for key in keys
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


@command.command()
@click.argument("key", type=_KEY)
def revoke(key: str) -> None:
    """Refuse a key from now on. KEY is its id, or the key itself."""
    with _transaction() as connection:
        from quorum.serve.keys import revoke_key

        key_id = revoke_key(connection, key)
    if key_id is None:
        raise UsageError("There is no such key. `quorum keys list` shows the ids.")
    click.echo(f"Revoked {key_id}.")
