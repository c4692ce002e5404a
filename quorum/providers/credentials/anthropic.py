"""Anthropic's workload identity federation. It is one request, so its large SDK is not needed."""

from time import time

from quorum.providers.credentials.id_token import id_token
from quorum.providers.credentials.interface import BearerToken, Headers
from quorum.providers.credentials.session import TokenSession
from quorum.providers.credentials.sign_in import SignIn

_OAUTH_BETA = "oauth-2025-04-20"
_FEDERATION_BETA = "oidc-federation-2026-04-01"


class _FederatedToken(BearerToken):
    """A token that Anthropic accepts only together with its OAuth beta header."""

    def authorize(self, url: str, headers: Headers, body: bytes) -> Headers:
        betas = ",".join(filter(None, [headers.get("anthropic-beta"), _OAUTH_BETA]))
        return super().authorize(url, {**headers, "anthropic-beta": betas}, body)


def obtain(sign_in: SignIn, session: TokenSession) -> BearerToken:
    fields = {
        "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
        "assertion": id_token(sign_in, session),
        "federation_rule_id": sign_in.federation_rule_id,
        "organization_id": sign_in.organization_id,
        "service_account_id": sign_in.service_account,
        "workspace_id": sign_in.workspace_id,
    }
    issued = session.post(
        sign_in.token_url,
        json={name: value for name, value in fields.items() if value},
        headers={"anthropic-beta": f"{_OAUTH_BETA},{_FEDERATION_BETA}"},
    ).json()
    return _FederatedToken(issued["access_token"], time() + float(issued["expires_in"]))
