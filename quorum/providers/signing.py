"""Signs and packs what is kept where a pull request could write."""

import base64
import hashlib
import hmac
import json
import zlib
from typing import Any, Self

MAX_PLAIN_BYTES = 8 * 1024 * 1024

_PURPOSE = b"quorum answer cache"
# Bedrock's short-term keys, and Google's access tokens.
_SHORT_LIVED_PREFIXES = ("bedrock-api-key-", "ya29.")
_SHORT_LIFE_SECONDS = 25 * 3600  # a day, and the minutes by which issuers backdate a token


class Signer:
    """Signs and verifies bytes with one HMAC key."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    @classmethod
    def from_secret(cls, secret: str) -> Self:
        """For a secret that serves no other purpose."""
        return cls(hmac.digest(secret.encode(errors="surrogatepass"), _PURPOSE, "sha256"))

    @classmethod
    def from_api_key(cls, api_key: str) -> Self:
        """Signatures can be public, so testing a guess at the API key against one is made slow."""
        return cls(hashlib.scrypt(api_key.encode(), salt=_PURPOSE, n=2**14, r=8, p=1, dklen=32))

    def sign(self, data: bytes) -> str:
        return hmac.digest(self._key, data, "sha256").hex()

    def verify(self, data: bytes, signature: str) -> bool:
        return signature.isascii() and hmac.compare_digest(self.sign(data), signature)


def is_short_lived(api_key: str) -> bool:
    """The next run will have another, so what is signed with this one could never be opened."""
    claims = jwt_claims(api_key) or {}
    issued, expires = claims.get("iat"), claims.get("exp")
    if isinstance(issued, int) and isinstance(expires, int):
        return expires - issued <= _SHORT_LIFE_SECONDS
    return api_key.startswith(_SHORT_LIVED_PREFIXES)


def jwt_claims(token: str) -> dict[str, Any] | None:
    """Unverified. None when `token` is not a JWT."""
    try:
        _, payload, _ = token.split(".")
        claims = json.loads(base64.urlsafe_b64decode(payload + "=="))
    except ValueError:
        return None
    return claims if isinstance(claims, dict) else None


def pack(data: bytes) -> str:
    """`data` compressed into ASCII text. Empty if it is more than `unpack` would give back."""
    return base64.b64encode(zlib.compress(data, 9)).decode() if len(data) < MAX_PLAIN_BYTES else ""


def unpack(text: str) -> bytes | None:
    try:
        return zlib.decompressobj().decompress(base64.b64decode(text), MAX_PLAIN_BYTES)
    except (ValueError, zlib.error):
        return None
