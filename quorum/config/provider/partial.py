"""A provider on its way through the layers, which remembers where each field was set."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic.alias_generators import to_camel

from quorum.config.provider.urls import UrlOrigin, origin_of
from quorum.config.settings import ProviderSettings, SignInSettings
from quorum.providers.presets import PRESETS, PROTOCOL_DEFAULTS, Preset


@dataclass(frozen=True, slots=True)
class PartialProvider:
    """A provider's settings so far. It becomes an `Endpoint` once every layer is applied."""

    label: str
    """Such as `providers.main`. A derived voter keeps the finder's, so a mistake is one line."""
    settings: ProviderSettings
    variables: Mapping[str, str] = field(default_factory=dict)
    """By field: the variable that set it, or that now has to."""
    why_required: Mapping[str, str] = field(default_factory=dict)
    """By field: what to say if it is unset."""
    reads_preset_key: bool = True

    def where(self, name: str) -> str:
        return self.variables.get(name) or f"{self.label}.{to_camel(name)}"

    def updated(self, **fields: Any) -> "PartialProvider":
        return replace(self, settings=self.settings.model_copy(update=fields))

    def requiring(self, name: str, variable: str, why: str) -> "PartialProvider":
        """Drops a field, which `variable` then has to set."""
        return replace(
            self.updated(**{name: None}),
            variables={**self.variables, name: variable},
            why_required={**self.why_required, name: why},
        )

    @property
    def defaults(self) -> Preset:
        protocol = self.settings.protocol
        if preset := PRESETS.get(self.settings.preset or ""):
            return preset.variant_for(protocol, self.settings.model or "")
        return PROTOCOL_DEFAULTS.get(protocol or "") or PROTOCOL_DEFAULTS["openai-compatible"]

    @property
    def is_claude_code(self) -> bool:
        return self.defaults.protocol == "claude-code"

    @property
    def base_url(self) -> str | None:
        return self.defaults.base_url if self.settings.base_url is None else self.settings.base_url

    @property
    def origin(self) -> UrlOrigin | None:
        return None if self.is_claude_code else origin_of(self.base_url)

    @property
    def token_variable(self) -> str | None:
        """The one that the config names for the job's OIDC token."""
        section = self.settings.sign_in
        return section.token_env if isinstance(section, SignInSettings) else None

    @property
    def is_at_preset(self) -> bool:
        return bool(self.origin and self.origin.belongs_to(self.defaults))

    @property
    def reads_preset_variables(self) -> bool:
        return self.reads_preset_key and self.is_at_preset
