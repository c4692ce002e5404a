"""Fuzzes `read_object`: any text gives a value that can be written out, or a ProviderError.

Run from the repository's root, with atheris installed:

    python -m tests.fuzz.reply -max_total_time=60
"""

import sys

import atheris

with atheris.instrument_imports(include=["quorum"]):
    from quorum.providers.interface import ProviderError, Reply
    from quorum.providers.replies import read_object
    from quorum.review.asking.replies import FinderReply, VoteReply

# The JSON parser is compiled and gives the fuzzer no coverage, so the upper bytes spell tokens.
TOKENS = (
    *('{"findings":[', "]}", '{"keep":true,"explanation":"', '"}', '{"a":', '"keep":', '"', ","),
    *("<think>", "</think>", "```", "```json\n", "[" * 20, "]" * 20, "null", "NaN", "1e999"),
    *("9" * 500, "\\ud800", "\\udc00", "\\u0000", "\udcff", "\ufeff", "é"),
)


def check(data):
    text = "".join(chr(byte) if byte < 128 else TOKENS[byte % len(TOKENS)] for byte in data)
    for shape in (FinderReply, VoteReply):
        try:
            value = read_object(Reply(text), shape)
        except ProviderError as error:
            assert error.kind == "invalid-response"
            str(error).encode()
        else:
            assert read_object(Reply(value.model_dump_json()), shape) == value


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
