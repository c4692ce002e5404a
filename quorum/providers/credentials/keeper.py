"""Keeps a credential fresh for all the calls that share it."""

import asyncio
import importlib
import math
import threading
from concurrent.futures import Future
from functools import cache
from time import time

from quorum.errors import QuorumError
from quorum.providers.credentials.interface import Credential, refused
from quorum.providers.credentials.session import TokenSession
from quorum.providers.credentials.sign_in import SignIn
from quorum.providers.credentials.vendors import VENDORS
from quorum.providers.interface import ProviderError

_RENEW_EARLY_SECONDS = 120


class Keeper:
    """Holds one sign-in's credential and renews it. It is safe to share between event loops."""

    def __init__(self, sign_in: SignIn) -> None:
        self.vendor = VENDORS[sign_in.vendor]
        self._sign_in = sign_in
        self._lock = threading.Lock()
        self._held: Credential | None = None
        self._renew_at = -math.inf
        self._has_signed_in = False
        self._renewal: Future[Credential] | None = None

    async def credential(self, *, rejected: Credential | None = None) -> Credential:
        """`rejected` is one that the service has just turned down, whatever its expiry says."""
        with self._lock:
            if self._held is rejected:
                self._held = None
            if self._held and time() < self._renew_at:
                return self._held
            renewal = self._renewal = self._renewal or self._start_renewal()
        return await asyncio.wrap_future(renewal)

    def _start_renewal(self) -> Future[Credential]:
        renewal: Future[Credential] = Future()
        renewal.set_running_or_notify_cancel()  # so that no single caller can cancel it
        # Not asyncio's executor, which a cancelled job would wait for before it posts its verdict.
        threading.Thread(target=self._renew, args=(renewal,), daemon=True).start()
        return renewal

    def _renew(self, renewal: Future[Credential]) -> None:
        outcome = self._obtain()
        with self._lock:
            self._renewal = None
            if isinstance(outcome, ProviderError):
                if not (self._held and time() < self._held.expires_at):
                    renewal.set_exception(outcome)
                    return
                outcome = self._held
            # A credential with little time left is kept for half of it.
            left = outcome.expires_at - time()
            self._renew_at = outcome.expires_at - min(_RENEW_EARLY_SECONDS, left / 2)
            self._held, self._has_signed_in = outcome, True
            renewal.set_result(outcome)

    def _obtain(self) -> Credential | ProviderError:
        try:
            module = importlib.import_module(f"{__package__}.{self._sign_in.vendor}")
            with TokenSession(self._advice()) as session:
                credential: Credential = module.obtain(self._sign_in, session)
        except ProviderError as error:
            return error
        except QuorumError as error:
            return refused(str(error))
        except Exception as error:
            # A library's message can hold a token.
            return self._unexpected(type(error).__name__)
        return credential

    def _advice(self) -> str:
        if self._sign_in.method == "credentials-file":
            return "Check that the credentials in GOOGLE_APPLICATION_CREDENTIALS are still valid."
        return f"Check that {self.vendor.trust}."

    def _unexpected(self, name: str) -> ProviderError:
        failed = f"signing in to {self.vendor.title} failed ({name})."
        # A library's search reports an outage just as it reports that there is nothing to find.
        if self._sign_in.method == "sdk" and self._has_signed_in:
            return ProviderError("network", f"{failed} Its library could not renew the login.")
        if self._sign_in.method == "sdk":
            return refused(f"{failed} Its library found no working credentials on this machine.")
        message = f"{failed} No token came back: check signIn, and any proxy on the way."
        return ProviderError("invalid-response", message)


@cache
def keeper_of(sign_in: SignIn) -> Keeper:
    """One for all providers that sign in alike, since a vendor may take an OIDC token only once."""
    return Keeper(sign_in)
