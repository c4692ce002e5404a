import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from unittest import mock

import pytest

from quorum.serve import calls
from tests.real.rig import wait_until
from tests.serve.support import DOWN, QUESTION, Client, refusal, verdict

NEVER = 3600
RECEIPTS = "SELECT id FROM receipts"


@pytest.fixture
def pool(panel):
    with ThreadPoolExecutor(16) as threads:
        yield threads
        panel.gate.set()


def duplicates_on_two_replicas(service, panel, pool, **fields):
    first = service.start()
    second = Client(service.start().url, first.key)
    claim, holders = calls.claim, []

    def counted(*arguments):
        holders.append(holder := claim(*arguments))
        return holder

    panel.hold()
    # A request is admitted before its body is read, so only its claim shows that it has joined.
    with mock.patch.object(calls, "claim", counted):
        sent = [pool.submit(each.chat, **fields) for each in (first, second) * 4]
        wait_until(lambda: len(holders) >= len(sent), "every duplicate")
    panel.wait_for(3)
    panel.gate.set()
    return [each.result() for each in sent]


def test_a_repeat_is_replayed_with_a_shorter_block(client, panel, service):
    first, second = client.chat().json(), client.chat(temperature=0.3, tier="plus").json()

    full, short = first.pop("quorum"), second.pop("quorum")
    assert first == second and short["replayed"] and short["request_id"] == full["request_id"]
    left_out = {"converged", "remaining_friction", "contested_passage", "billed_usd"}
    assert set(full) - set(short) == left_out
    assert (len(panel.received), len(service.sql(RECEIPTS))) == (4, 1)


def test_a_derived_key_covers_the_api_key_mode_tier_and_messages(service):
    client = service.start({"QRUM:FAST": {"seats": ["a", "b"]}})
    client.block()

    assert not client.block(tier="pro")["replayed"]
    assert not client.block(model="QRUM:FAST")["replayed"]
    assert not client.block("Another question")["replayed"]
    assert not client.block(idempotency_key="one")["replayed"]
    assert not service.client().block()["replayed"]


def test_an_explicit_key_is_shared_by_one_organisations_live_keys_only(client, service):
    client.block(idempotency_key="one")

    assert service.client().block(idempotency_key="one")["replayed"]
    assert not service.client(org="other").block(idempotency_key="one")["replayed"]
    assert not service.client(test=True).block(idempotency_key="one")["replayed"]
    barred = service.client(modes=["QRUM:FAST"])
    assert refusal(barred.chat(idempotency_key="one")) == (404, "model_not_found")


@pytest.mark.parametrize(
    "other", [{"content": "Else?"}, {"tier": "pro"}, {"quorum": {"max_cost_usd": 1}}]
)
def test_the_same_key_with_another_body_gets_422(client, panel, pool, other):
    panel.hold()
    first = pool.submit(client.block, idempotency_key="one")
    panel.wait_for(3)
    assert refusal(client.chat(idempotency_key="one", **other)) == (422, "idempotency_key_reused")

    panel.gate.set()
    first.result()
    assert refusal(client.chat(idempotency_key="one", **other)) == (422, "idempotency_key_reused")


def test_duplicates_join_across_replicas(service, panel, pool):
    blocks = [each.json()["quorum"] for each in duplicates_on_two_replicas(service, panel, pool)]

    assert sorted(block["replayed"] for block in blocks) == [False] + [True] * 7
    assert {(block["request_id"],) for block in blocks} == set(service.sql(RECEIPTS))
    assert len(panel.received) == 4


def test_duplicates_share_a_failure_and_a_later_call_runs_again(service, panel, pool):
    panel.replies["j"] = DOWN

    responses = duplicates_on_two_replicas(service, panel, pool, idempotency_key="one")

    assert {refusal(each) for each in responses} == {(502, "judge_failed")}
    assert {each.headers["x-should-retry"] for each in responses} == {"false"}
    assert len(panel.received) == 4
    panel.replies["j"] = verdict()
    assert not service.client().block(idempotency_key="one")["replayed"]


def test_duplicates_share_a_capped_call_and_a_later_call_runs_again(service, panel, pool):
    capped = {"quorum": {"max_cost_usd": 0.001}, "idempotency_key": "one"}

    responses = duplicates_on_two_replicas(service, panel, pool, **capped)

    assert all(each.json()["quorum"]["capped"] for each in responses)
    assert len(service.sql(RECEIPTS)) == 1
    assert not service.client().block(**capped)["replayed"]
    assert len(service.sql(RECEIPTS)) == 2


def test_a_call_outlives_a_caller_that_gave_up(client, panel, service):
    body = {"model": "QRUM:STAN", "messages": [{"role": "user", "content": QUESTION}]}
    headers = {"authorization": f"Bearer {client.key}"}
    panel.hold()
    with closing(HTTPConnection(client.url.removeprefix("http://"))) as connection:
        connection.request("POST", "/v1/chat/completions", json.dumps(body), headers)
        panel.wait_for(3)
    # By the time that it answers this, the server has seen the caller hang up.
    assert client.request("GET", "/health").is_success
    panel.gate.set()

    assert client.block()["replayed"]
    assert (len(panel.received), len(service.sql(RECEIPTS))) == (4, 1)


def test_the_heartbeat_extends_the_lease(service, panel, pool):
    client = service.start(heartbeat=0.02)
    panel.hold()
    pool.submit(client.block)
    panel.wait_for(3)

    [(lease,)] = service.sql("SELECT expires_at FROM calls")
    wait_until(lambda: service.sql("SELECT expires_at FROM calls")[0][0] > lease, "a renewal")


def test_a_replica_that_lost_its_lease_cannot_bill(service, panel, pool):
    stalled = service.start(lease=0.05, heartbeat=NEVER)
    healthy = Client(service.start().url, stalled.key)
    panel.hold()
    overtaken = pool.submit(stalled.block)
    panel.wait_for(3)
    winner = pool.submit(healthy.block)
    panel.wait_for(6)
    panel.gate.set()

    assert overtaken.result()["replayed"] and not winner.result()["replayed"]
    assert service.sql(RECEIPTS) == [(overtaken.result()["request_id"],)]


def test_a_lapsed_lease_that_nobody_took_still_finishes(service, panel):
    client = service.start(lease=0.01, heartbeat=NEVER, sweep=0.01)
    panel.replies["j"] = lambda prompt: time.sleep(0.2) or verdict()

    assert not client.block()["replayed"]
    assert len(panel.received) == 4


def test_an_answer_and_its_receipt_are_stored_together_once_the_database_allows(
    client, service, panel, pool
):
    service.sql("ALTER TABLE receipts RENAME TO away")
    call = pool.submit(client.block)
    panel.wait_for(4)
    time.sleep(0.2)
    assert service.sql("SELECT body FROM calls") == [(None,)] and not call.done()

    service.sql("ALTER TABLE away RENAME TO receipts")

    assert [(call.result()["request_id"],)] == service.sql(RECEIPTS)
    assert len(panel.received) == 4


def test_an_expired_answer_is_not_replayed(service):
    client = service.start(derived_lifetime=-1, sweep=NEVER)
    client.block()
    client.block(idempotency_key="one")

    assert not client.block()["replayed"]
    assert client.block(idempotency_key="one")["replayed"]


def test_expired_answers_are_deleted_and_receipts_stay(service):
    client = service.start(derived_lifetime=0, sweep=0.02)

    request_id = client.block()["request_id"]

    wait_until(lambda: not service.sql("SELECT id FROM calls"), "the sweep")
    receipt = client.receipt(request_id)
    assert receipt.json()["billed_usd"] == 0.002
    assert "shard" not in receipt.text.lower() and "Opinion" not in receipt.text
