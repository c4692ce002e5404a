"""The statements that let one replica, and only one, run and bill a call."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from quorum.serve.tables import NOW, calls, receipts

_ABANDONED_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class CallResponse:
    """An HTTP status and a JSON body."""

    status: int
    body: str


@dataclass(frozen=True, slots=True)
class Call:
    """A call that is running under a lease, or whose outcome has not expired."""

    id: str
    fingerprint: str
    outcome: CallResponse | None = None


@dataclass(frozen=True, slots=True)
class Ending:
    """All that a finished call leaves behind."""

    outcome: CallResponse
    """For the caller that started it."""
    replay: CallResponse
    """For its duplicates."""
    replayable: bool
    """Whether duplicates that arrive later get the replay too, or run again."""
    receipt: Mapping[str, object]


_EXPIRY = NOW + sa.bindparam("seconds", type_=sa.Double)
_RUNNING = calls.c.status.is_(None)
_NEW = {
    "id": sa.bindparam("call"),
    "fingerprint": sa.bindparam("print"),
    "status": sa.null(),
    "body": sa.null(),
    "expires_at": _EXPIRY,
}
# Taking over replaces the id, so whatever the former owner writes afterwards matches no row.
_CLAIM = {
    name: insert.values(slot=sa.bindparam("wanted"), **_NEW)
    .on_conflict_do_update(index_elements=["slot"], set_=_NEW, where=calls.c.expires_at < NOW)
    .returning(calls.c.id)
    for name, insert in (("sqlite", sqlite.insert(calls)), ("postgresql", postgresql.insert(calls)))
}
_SELECT = sa.select(calls.c.id, calls.c.fingerprint, calls.c.status, calls.c.body)
_BY_SLOT = _SELECT.where(calls.c.slot == sa.bindparam("wanted"))
_BY_ID = _SELECT.where(calls.c.id == sa.bindparam("call"), calls.c.expires_at >= NOW)
_FINISH = (
    calls.update().where(calls.c.id == sa.bindparam("call"), _RUNNING).values(expires_at=_EXPIRY)
)
_RECORD = receipts.insert().values(created_at=NOW)


def _call(connection: sa.Connection, query: sa.Executable, **values: str) -> Call | None:
    row = connection.execute(query, values).first()
    if row is None:
        return None
    return Call(row.id, row.fingerprint, CallResponse(row.status, row.body) if row.status else None)


def claim(connection: sa.Connection, slot: str, call: Call, lease: float) -> Call | None:
    """The call that holds the slot, which is `call` if the slot was free or had expired."""
    values = {"wanted": slot, "call": call.id, "print": call.fingerprint, "seconds": lease}
    if connection.execute(_CLAIM[connection.dialect.name], values).first():
        return call
    return _call(connection, _BY_SLOT, wanted=slot)


def look_up(connection: sa.Connection, call_id: str) -> Call | None:
    return _call(connection, _BY_ID, call=call_id)


def renew(connection: sa.Connection, call_ids: Collection[str], lease: float) -> None:
    renewal = calls.update().where(calls.c.id.in_(call_ids), _RUNNING).values(expires_at=_EXPIRY)
    connection.execute(renewal, {"seconds": lease})


def finish(connection: sa.Connection, call_id: str, ending: Ending, lifetime: float) -> bool:
    """Stores the outcome and the receipt together, or neither if the call was taken over."""
    values: dict[str, object] = {
        "call": call_id,
        "seconds": lifetime,
        "status": ending.replay.status,
        "body": ending.replay.body,
    }
    if not ending.replayable:
        values["slot"] = None
    if not connection.execute(_FINISH, values).rowcount:
        # After a commit whose reply was lost, the receipt is already there.
        return bool(connection.scalar(sa.select(receipts.c.id).where(receipts.c.id == call_id)))
    connection.execute(_RECORD, {"id": call_id, **ending.receipt})
    return True


def sweep(connection: sa.Connection) -> None:
    """Deletes expired answers. A lapsed lease stays a while, since its owner may yet finish."""
    over = ~_RUNNING | (calls.c.expires_at < NOW - _ABANDONED_SECONDS)
    connection.execute(calls.delete().where(calls.c.expires_at < NOW, over))


def find_receipt(connection: sa.Connection, org: str, call_id: str) -> str | None:
    own = sa.select(receipts.c.body).where(receipts.c.id == call_id, receipts.c.org == org)
    body: str | None = connection.scalar(own)
    return body
