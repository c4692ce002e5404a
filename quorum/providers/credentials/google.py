"""Google Cloud: workload identity federation and service accounts, through google-auth."""

import json
import math
from datetime import UTC
from pathlib import Path
from typing import Any

import google.auth
import requests
from google.auth import identity_pool
from google.auth.transport.requests import Request
from google.oauth2 import service_account

from quorum.certificates import bundle_file
from quorum.errors import name_of
from quorum.providers.credentials.id_token import id_token
from quorum.providers.credentials.interface import BearerToken, refused
from quorum.providers.credentials.session import TokenSession
from quorum.providers.credentials.sign_in import SignIn

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_TOKEN_URL = "https://sts.googleapis.com/v1/token"
_IMPERSONATION_URL = "https://iamcredentials.googleapis.com"


class _GivenToken(identity_pool.SubjectTokenSupplier):
    """Hands google-auth an OIDC token that is already in hand."""

    def __init__(self, token: str) -> None:
        self._token = token

    def get_subject_token(self, context: Any, request: Any) -> str:
        return self._token


def obtain(sign_in: SignIn, session: TokenSession) -> BearerToken:
    if sign_in.method == "sdk":
        # A search tries addresses that may not answer, so the library sees its own failures.
        plain = requests.Session()
        plain.verify = bundle_file() or True
        request = Request(plain)
        credentials, _ = google.auth.default(_SCOPES, request)
    elif sign_in.method == "credentials-file":
        request, credentials = Request(session), _from_file(sign_in.credentials_file)
    else:
        request, credentials = Request(session), _federated(sign_in, id_token(sign_in, session))
    credentials.refresh(request)
    expiry = credentials.expiry
    expires_at = expiry.replace(tzinfo=UTC).timestamp() if expiry else math.inf
    return BearerToken(credentials.token or "", expires_at)


def _federated(sign_in: SignIn, token: str) -> Any:
    iam, account = sign_in.impersonation_url or _IMPERSONATION_URL, sign_in.service_account
    impersonation = f"{iam}/v1/projects/-/serviceAccounts/{account}:generateAccessToken"
    return identity_pool.Credentials(
        audience=f"//iam.googleapis.com/{sign_in.identity_provider}",
        subject_token_type="urn:ietf:params:oauth:token-type:jwt",
        token_url=sign_in.token_url or _TOKEN_URL,
        subject_token_supplier=_GivenToken(token),
        service_account_impersonation_url=impersonation if account else None,
        scopes=_SCOPES,
    )


def _from_file(file: str) -> Any:
    """Other kinds of file can run a program or read instance metadata, so they need `sdk`."""
    try:
        info = json.loads(Path(file).read_bytes())
        if info["type"] == "service_account":
            return service_account.Credentials.from_service_account_info(info, scopes=_SCOPES)
        if info["type"] == "external_account" and "file" in info["credential_source"]:
            return identity_pool.Credentials.from_info(info, scopes=_SCOPES)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise refused(
            f"GOOGLE_APPLICATION_CREDENTIALS names no usable file ({name_of(error)}). Give the "
            "path of the JSON file that Google issued. In a container, it must be mounted."
        ) from None
    raise refused(
        "GOOGLE_APPLICATION_CREDENTIALS is neither a service account's key nor a federation "
        "config that reads its token from a file. To use it, set `signIn: sdk`."
    )
