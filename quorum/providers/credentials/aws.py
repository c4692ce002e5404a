"""AWS: a role assumed with the job's OIDC token, and Signature Version 4, through botocore."""

import math
import os
from dataclasses import dataclass, field
from io import BytesIO
from time import time
from typing import Any
from urllib.parse import urlsplit

from botocore import UNSIGNED
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest, AWSResponse
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import NoCredentialsError
from botocore.session import Session
from urllib3 import HTTPResponse

from quorum.certificates import bundle_file
from quorum.providers.credentials.id_token import id_token
from quorum.providers.credentials.interface import Headers, check_header_safe
from quorum.providers.credentials.session import TokenSession
from quorum.providers.credentials.sign_in import SignIn

# botocore hides the expiry of what it finds, and renews it while ten minutes are left.
_FOUND_KEYS_LAST_SECONDS = 600
_NO_PROFILE = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}


@dataclass(frozen=True, slots=True)
class AccessKey:
    """AWS keys, which sign each request."""

    secrets: tuple[str, str, str] = field(repr=False)
    """The key's id, its secret and the session's token, which may be empty."""
    region: str
    expires_at: float

    def __post_init__(self) -> None:
        check_header_safe(*filter(None, self.secrets))

    def authorize(self, url: str, headers: Headers, body: bytes) -> Headers:
        key_id, secret, token = self.secrets
        service = "bedrock-mantle" if "bedrock-mantle." in urlsplit(url).netloc else "bedrock"
        request = AWSRequest("POST", url, dict(headers), body)
        signer = SigV4Auth(Credentials(key_id, secret, token or None), service, self.region)
        signer.add_auth(request)
        return dict(request.headers)


def obtain(sign_in: SignIn, session: TokenSession) -> AccessKey:
    if sign_in.method == "sdk":
        return _search(sign_in.region)
    if sign_in.method == "access-key":
        given = (sign_in.access_key_id, sign_in.secret_access_key, sign_in.session_token)
        return AccessKey(given, sign_in.region, math.inf)
    issued = _sts_client(sign_in, session).assume_role_with_web_identity(
        RoleArn=sign_in.role_arn,
        RoleSessionName="quorum",
        WebIdentityToken=id_token(sign_in, session),
    )["Credentials"]
    secrets = (issued["AccessKeyId"], issued["SecretAccessKey"], issued["SessionToken"])
    return AccessKey(secrets, sign_in.region, issued["Expiration"].timestamp())


def _sts_client(sign_in: SignIn, session: TokenSession) -> Any:
    def send(request: Any, **_: Any) -> Any:
        reply = session.post(request.url, data=request.body, headers=dict(request.headers))
        raw = HTTPResponse(BytesIO(reply.content), preload_content=False)
        return AWSResponse(request.url, reply.status_code, reply.headers, raw)

    # Unsigned, it searches for no credentials. The mode `auto` would probe instance metadata.
    config = Config(
        signature_version=UNSIGNED,
        defaults_mode="standard",
        retries={"total_max_attempts": 1},
        ignore_configured_endpoint_urls=True,  # AWS_ENDPOINT_URL often names an object store
    )
    client = Session(_NO_PROFILE).create_client(
        "sts", sign_in.region, endpoint_url=sign_in.token_url or None, config=config
    )
    client.meta.events.register("before-send", send)
    return client


def _search(region: str) -> AccessKey:
    session = Session()
    if bundle := bundle_file(session.get_config_variable("ca_bundle")):
        session.set_config_variable("ca_bundle", bundle)
    found = session.get_credentials()
    if found is None:
        raise NoCredentialsError
    keys = found.get_frozen_credentials()
    secrets = (keys.access_key, keys.secret_key, keys.token or "")
    return AccessKey(secrets, region, time() + _FOUND_KEYS_LAST_SECONDS)
