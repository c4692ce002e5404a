import base64
import random
import re
import zlib

import pytest

from quorum.ci.carried_answers import CarriedAnswers
from quorum.providers.signing import MAX_PLAIN_BYTES, Signer

SIGNER = Signer.from_secret("secret")
REPOSITORY = "https://github.example/org/app"
LIMIT = 65_535


def store(*inherited):
    return CarriedAnswers(SIGNER, REPOSITORY, inherited)


def text_with(*inherited, **entries):
    written = store(*inherited)
    for key, value in entries.items():
        written.put(key, value, priority=1)
    return written.to_text(LIMIT)


def noise(size, seed=0):
    return random.Random(seed).randbytes(size).hex()


def signed(plain):
    packed = base64.b64encode(zlib.compress(plain))
    signature = SIGNER.sign(f"quorum-answers-1 {REPOSITORY}\n".encode() + packed)
    return f"<!-- quorum-answers-1 {signature} {packed.decode()} -->"


@pytest.mark.parametrize("value", ["", "é漢 --> \x00\n", "a lone \ud800 surrogate"])
def test_a_value_comes_back(value):
    assert store(text_with(key=value)).get("key") == value


def test_another_key_repository_or_format_is_a_miss():
    text = text_with(key="value")
    assert CarriedAnswers(Signer.from_secret("other"), REPOSITORY, [text]).get("key") is None
    assert CarriedAnswers(SIGNER, f"{REPOSITORY}2", [text]).get("key") is None
    assert store(text.replace("answers-1", "state-1")).get("key") is None


def test_any_damage_is_a_miss():
    text = text_with(key="value")
    for at in range(text.index("<!--"), len(text)):
        changed = text[:at] + ("1" if text[at] == "0" else "0") + text[at + 1 :]
        assert store(changed, text[:at]).get("key") is None


@pytest.mark.parametrize(
    "plain",
    [b"[]", b'{"key":["value"]}', b"\xff", b"[" * 100_000, b'{"key":["%s",1,1,1]}'],
    ids=["list", "short entry", "bytes", "deep", "bomb"],
)
def test_signed_nonsense_is_a_miss(plain):
    assert store(signed(b'{"key":["value",1,1,1]}')).get("key") == "value"
    assert store(signed(plain.replace(b"%s", b"a" * MAX_PLAIN_BYTES))).get("key") is None


def test_the_later_value_wins_whichever_state_is_found_first():
    old = text_with(key="old")
    new = text_with(old, key="new")
    passed_on = text_with(old, other="kept")
    for states in ([new, passed_on], [passed_on, new]):
        assert (store(*states).get("key"), store(*states).get("other")) == ("new", "kept")


def test_what_the_run_used_stays_first_and_of_that_the_costliest():
    earlier = store()
    earlier.put("stale", noise(1000, 1), priority=10**6)
    earlier.put("reused", noise(1000, 2), priority=500)
    run = store(earlier.to_text(LIMIT))
    run.get("reused")
    run.put("oversized", noise(60_000), priority=10**6)
    for number in range(100):
        run.put(f"answer {number}", noise(1000, 3 + number), priority=number)

    text = run.to_text(LIMIT)

    assert LIMIT - 2000 < len(text.encode()) <= LIMIT
    assert re.fullmatch(r"[^<]*<!-- [\w+/= -]* -->", text)
    kept = {key: store(text).get(key) is not None for key in ("reused", "answer 99")}
    lost = {key: store(text).get(key) is None for key in ("stale", "oversized", "answer 0")}
    assert all(kept.values()), kept
    assert all(lost.values()), lost


def test_what_is_written_can_be_read_back_however_well_it_compresses():
    text = text_with(**{f"key{n}": "a" * 1_000_000 for n in range(20)})
    assert store(text).get("key0")
