"""Fuzzes the state that a check run carries: whatever it holds, reading it never raises.

Run from the repository's root, with atheris installed:

    python -m tests.fuzz.state -max_total_time=60
"""

import base64
import sys
import zlib

import atheris

with atheris.instrument_imports(include=["quorum"]):
    from quorum.ci.carried_answers import CarriedAnswers
    from quorum.providers.signing import Signer

SIGNER = Signer.from_secret("fuzz")
REPOSITORY = "org/app"
LIMIT = 400

# The JSON parser is compiled and gives the fuzzer no coverage, so the upper bytes spell tokens.
TOKENS = (
    *('{"key":["value",', "1,2,3]}", "null,2,3]}", ",1]}", '],"other":["', '",', "1,", "null,"),
    *("NaN,", "1e999,", "-1,", "9" * 4300, "9" * 400 + ",", "\\ud800", "[" * 500, "true,", "{}"),
)


def wrapped(packed, signer):
    signature = signer.sign(f"quorum-answers-1 {REPOSITORY}\n".encode() + packed.encode())
    return f"<!-- quorum-answers-1 {signature} {packed} -->"


def check(data):
    spelled = "".join(chr(byte) if byte < 128 else TOKENS[byte % len(TOKENS)] for byte in data)
    documents = (spelled, f'{{"key":["value",{spelled}1]}}', f'{{"key":["{spelled}",1,1,1]}}')
    packed = [base64.b64encode(zlib.compress(each.encode())).decode() for each in documents]
    untrusted = [data.decode("latin-1"), *(wrapped(each, Signer(b"forger")) for each in packed)]
    assert CarriedAnswers(SIGNER, REPOSITORY, untrusted).to_text(LIMIT) == ""

    # Signed, so that the fuzzer gets past the signature to each layer of the decoding.
    for layer in (data.decode("latin-1"), base64.b64encode(data).decode(), *packed):
        store = CarriedAnswers(SIGNER, REPOSITORY, [wrapped(layer, SIGNER)])
        store.put("new", "answer", priority=1e308)
        text = store.to_text(LIMIT)
        assert len(text.encode()) <= LIMIT
        assert CarriedAnswers(SIGNER, REPOSITORY, [text]).get("new") == "answer"


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
