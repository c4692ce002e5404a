"""Finds how a provider signs in without a key, from its `signIn` and the vendor's variables."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel

from quorum.config.ci_file_rules import IN_CHECKOUT, CiFileRules
from quorum.config.problems import Problems
from quorum.config.provider.addresses import require_place
from quorum.config.provider.keys import NOT_A_KEY, VISIBLE_ASCII
from quorum.config.provider.partial import PartialProvider
from quorum.config.provider.urls import origin_of, url_problem
from quorum.config.settings import SignInSettings
from quorum.config.variables import value_of
from quorum.providers.credentials.sign_in import IdTokenSource, Method, SignIn
from quorum.providers.credentials.vendors import VENDORS, Vendor
from quorum.providers.endpoint import VendorName
from quorum.providers.presets import PRESETS

_FOR_EVERY_VENDOR = ("audience", "token_env", "token_file", "token_url")
_ACCESS_KEY = "AWS_ACCESS_KEY_ID"
_CREDENTIALS_FILE = "GOOGLE_APPLICATION_CREDENTIALS"
_ACCESS_KEY_FIELDS = {
    "access_key_id": _ACCESS_KEY,
    "secret_access_key": "AWS_SECRET_ACCESS_KEY",
    "session_token": "AWS_SESSION_TOKEN",
}
# The variables that name a file for a library's search to read.
_SEARCHED_FILES = {
    "aws": ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    "entra": ("AZURE_FEDERATED_TOKEN_FILE", "AZURE_CLIENT_CERTIFICATE_PATH"),
}
_GOOGLE_PROVIDER = re.compile(
    r"projects/\d+/locations/[\w-]+/workloadIdentityPools/[\w-]+/providers/[\w-]+"
)
_NO_ID_TOKEN = (
    "has no OIDC token to sign in with. In GitHub Actions, give the job `id-token: write`, which a"
    " fork's pull request gets only under pull_request_target. Elsewhere, put the token in {0},"
    " or name its file in {0}_FILE."
)


def check_sign_in(provider: PartialProvider, problems: Problems) -> None:
    """What can be checked of a `signIn` without reading a variable."""
    settings, where = provider.settings, provider.where("sign_in")
    if provider.defaults.vendor is None:
        presets = ", ".join(name for name, preset in PRESETS.items() if preset.vendor)
        problems.add(where, f"is only for the presets {presets}")
        return
    vendor = VENDORS[provider.defaults.vendor]
    if settings.api_key_env or settings.auth:
        problems.add(where, "takes the place of a key, so remove apiKeyEnv and auth")
    if settings.sign_in == "sdk" and not vendor.extra:
        problems.add(where, f"cannot be sdk for {vendor.title}: use job, or a key")
    known = {*_FOR_EVERY_VENDOR, *vendor.required, *vendor.optional}
    for field in _configured(provider):
        if field not in known:
            problems.add(f"{where}.{to_camel(field)}", f"is not used by {vendor.title}")


def find_sign_in(
    provider: PartialProvider,
    env: Mapping[str, str],
    ci_rules: CiFileRules | None,
    problems: Problems,
) -> SignIn | None:
    """For a provider that may sign in. None when nothing names a way to."""
    assert provider.defaults.vendor
    return _Search(provider, provider.defaults.vendor, env, ci_rules, problems).run()


def _configured(provider: PartialProvider) -> dict[str, str]:
    section = provider.settings.sign_in
    return section.model_dump(exclude_none=True) if isinstance(section, SignInSettings) else {}


@dataclass(frozen=True, slots=True)
class _Search:
    """Looks through one provider's settings and the environment for a way to sign in."""

    provider: PartialProvider
    name: VendorName
    env: Mapping[str, str]
    ci_rules: CiFileRules | None
    problems: Problems

    @property
    def vendor(self) -> Vendor:
        return VENDORS[self.name]

    def run(self) -> SignIn | None:
        method = self._method()
        if method is None:
            return None
        self._check_library()
        require_place(self.provider, self.problems)
        if self.provider.origin and not self.provider.origin.is_private:
            self.problems.add(self.provider.where("base_url"), "must be https, to be sent a token")
        fields: dict[str, Any] = {"scope": self.provider.defaults.scope}
        if self.name == "aws":
            fields["region"] = self.provider.settings.region or ""
        if method == "oidc":
            fields |= self._exchange()
        elif method == "access-key":
            fields |= self._access_key()
        elif method == "credentials-file":
            fields["credentials_file"] = self._google_file()
        else:
            self._check_searched_files()
        return SignIn(vendor=self.name, method=method, **fields)

    def _method(self) -> Method | None:
        section = self.provider.settings.sign_in
        if section == "sdk":
            return "sdk"
        if self._field(next(iter(self.vendor.required))):
            return "oidc"
        if self.name == "aws" and self._read(_ACCESS_KEY):
            return "access-key"
        if self.name == "google" and self._read(_CREDENTIALS_FILE):
            return "credentials-file"
        return None if section is None else "oidc"

    def _exchange(self) -> dict[str, Any]:
        vendor = self.vendor
        fields = {f: self._field(f) for f in ("token_url", *vendor.required, *vendor.optional)}
        for field, variable in vendor.required.items():
            if not fields[field]:
                self.problems.add(self._where(field), f"is required: set it, or {variable}")
        if self.name == "google":
            fields["identity_provider"] = self._google_provider(fields["identity_provider"])
        if self.name == "entra" and not re.fullmatch(r"[\w.-]*", fields["tenant_id"], re.ASCII):
            self.problems.add(self._where("tenant_id"), "must be a tenant's id or its domain")
        for field in ("token_url", "impersonation_url"):
            self._check_url(field, fields.get(field))
        if self.name == "anthropic" and not fields["token_url"]:
            # Not at `baseUrl`: a gateway that had the job's token could sign in as the job.
            fields["token_url"] = f"{PRESETS['anthropic'].base_url}/v1/oauth/token"
        fields["audience"] = self._field("audience") or vendor.audience.format_map(fields)
        return {**{f: value for f, value in fields.items() if value}, "id_token": self._id_token()}

    def _google_provider(self, given: str) -> str:
        """Google's console shows it with a host in front."""
        name = re.sub(r"^(https:)?//iam\.googleapis\.com/", "", given)
        if name and not _GOOGLE_PROVIDER.fullmatch(name):
            form = "projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME"
            self.problems.add(self._where("identity_provider"), f"must have the form {form}")
        return name

    def _google_file(self) -> str:
        file = self._file(_CREDENTIALS_FILE, self._read(_CREDENTIALS_FILE))
        if self.ci_rules and not self.ci_rules.reaches_checkout(Path(file)):
            # Signing in says what is wrong with a file that cannot be read.
            with suppress(OSError, ValueError, KeyError, TypeError):
                token_file = json.loads(Path(file).read_bytes())["credential_source"]["file"]
                self._file(f"{_CREDENTIALS_FILE}: credential_source.file", token_file)
        return file

    def _check_searched_files(self) -> None:
        if self.name == "google" and self._read(_CREDENTIALS_FILE):
            self._google_file()
        for variable in filter(self._read, _SEARCHED_FILES.get(self.name, ())):
            self._file(variable, os.path.expanduser(self._read(variable)))  # noqa: PTH111

    def _access_key(self) -> dict[str, str]:
        if not self._read("AWS_SECRET_ACCESS_KEY"):
            self.problems.add(_ACCESS_KEY, "is set without AWS_SECRET_ACCESS_KEY")
        for variable in filter(self._read, _ACCESS_KEY_FIELDS.values()):
            if not VISIBLE_ASCII.fullmatch(self._read(variable)):
                self.problems.add(variable, NOT_A_KEY)
        return {field: self._read(variable) for field, variable in _ACCESS_KEY_FIELDS.items()}

    def _id_token(self) -> IdTokenSource:
        variable = self.vendor.token_variable
        if named := self._field("token_env"):
            if not self._read(named):
                self.problems.add(self._where("token_env"), "names a variable that is not set")
            return IdTokenSource(token=self._read(named))
        if file := self._field("token_file"):
            return IdTokenSource(file=self._file(self._where("token_file"), file))
        if token := self._read(variable):
            return IdTokenSource(token=token)
        if file := self._read(f"{variable}_FILE"):
            return IdTokenSource(file=self._file(f"{variable}_FILE", file))
        url, token = (self._read(f"ACTIONS_ID_TOKEN_REQUEST_{part}") for part in ("URL", "TOKEN"))
        if not (url and token):
            self.problems.add(self.provider.label, _NO_ID_TOKEN.format(variable))
        return IdTokenSource(request_url=url, request_token=token)

    def _file(self, where: str, name: str) -> str:
        path = Path(name).absolute()
        if self.ci_rules and self.ci_rules.reaches_checkout(path):
            self.problems.add(where, IN_CHECKOUT)
        return str(path)

    def _check_url(self, field: str, url: str | None) -> None:
        # Azure's tools take an authority without its scheme.
        if not url or (self.name == "entra" and "/" not in url):
            return
        origin = origin_of(url)
        if cause := url_problem(url) or (origin and not origin.is_private and "must be https"):
            self.problems.add(self._where(field), cause)

    def _check_library(self) -> None:
        library, extra = self.vendor.library, self.vendor.extra
        package = library.partition(".")[0]
        if library and not (find_spec(package) and find_spec(library)):
            self.problems.add(
                self.provider.label,
                f"signing in to {self.vendor.title} needs the `{extra}` extra."
                f" In a clone of quorum, run: pip install '.[{extra}]'",
            )

    def _field(self, field: str) -> str:
        return _configured(self.provider).get(field, "").strip() or self._read(
            self._variable(field)
        )

    def _where(self, field: str) -> str:
        variable = self._variable(field)
        if field not in _configured(self.provider) and self._read(variable):
            return variable
        return f"{self.provider.where('sign_in')}.{to_camel(field)}"

    def _variable(self, field: str) -> str:
        return self.vendor.required.get(field) or self.vendor.optional.get(field) or ""

    def _read(self, variable: str) -> str:
        return value_of(self.env, variable) or ""
