"""The services that quorum knows by name. A new OpenAI-compatible service is one more row."""

import re
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from quorum.providers.endpoint import DEFAULT_REPLY_TOKENS, KeyHeader, VendorName, WireProtocol

BEARER = KeyHeader("authorization", "Bearer ")
AWS_REGION = r"[a-z]{2}(?:-[a-z]+)+-\d+"


class Preset(NamedTuple):
    """The defaults of a provider. Each of the provider's own fields wins over them."""

    base_url: str | None = None
    key_variable: str | None = None
    """Read only while the base URL keeps this preset's origin."""
    protocol: WireProtocol = "openai-compatible"
    key_header: KeyHeader = BEARER
    structured_output: Literal["prompt", "json", "schema"] = "schema"
    temperature: float | None = 0
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    max_tokens: int | None = None
    """For a service that, given no limit, applies a small one or bills for the largest."""
    hosts: str | None = None
    """For a service with an https host for each customer or region: a pattern of those hosts."""
    base_path: str = ""
    """Follows one of those hosts, unless the base URL has a path."""
    is_regional: bool = False
    """Its base URL follows from `region`."""
    vendor: VendorName | None = None
    """Who gives short-lived credentials for it."""
    scope: str = ""
    """Of an Entra token."""
    tool_models: tuple[str, ...] = ()
    """Lower-case globs of the models that run tools unasked, which a diff could then direct."""
    variants: tuple["Preset", ...] = ()
    """The same service over its other protocols."""
    models: tuple[str, ...] = ()
    """Of a variant: globs of the models that choose it when no protocol is named."""

    def variant_for(self, protocol: str | None, model: str) -> "Preset":
        for variant in self.variants:
            serves_model = any(fnmatchcase(model, glob) for glob in variant.models)
            if variant.protocol == protocol or (protocol is None and serves_model):
                return variant
        return self

    def has_host(self, host: str) -> bool:
        return bool(self.hosts and re.fullmatch(self.hosts, host))


def _with_responses(chat: Preset) -> Preset:
    return chat._replace(variants=(chat._replace(protocol="openai-responses"),))


# Greedy decoding sends small thinking models into endless loops, so local servers choose.
_OLLAMA = Preset(protocol="ollama", temperature=None, max_tokens=DEFAULT_REPLY_TOKENS)

_AZURE_HOSTS = r".+\.(openai|services\.ai|cognitiveservices)\.azure\.com"
# Each cloud refuses a schema for some Claude models, or until an administrator allows it.
_CLAUDE_IN_A_CLOUD = Preset(protocol="anthropic", structured_output="prompt", temperature=None)
_BEDROCK = _CLAUDE_IN_A_CLOUD._replace(
    key_variable="AWS_BEARER_TOKEN_BEDROCK",
    key_header=KeyHeader("x-api-key"),
    hosts=(
        rf"(vpce-[\w-]+\.)?bedrock-(runtime|mantle)(-fips)?\.{AWS_REGION}"
        r"\.((vpce\.)?amazonaws\.com|api\.aws)"
    ),
    base_path="/anthropic",
    is_regional=True,
    vendor="aws",
)
_BEDROCK_OPENAI = _BEDROCK._replace(
    protocol="openai-compatible",
    key_header=BEARER,
    structured_output="schema",
    max_tokens_field="max_completion_tokens",
    max_tokens=DEFAULT_REPLY_TOKENS,
    base_path="/openai/v1",
    models=("openai.*", "*.openai.*"),
)
_VERTEX = _CLAUDE_IN_A_CLOUD._replace(
    hosts=r"(([a-z0-9-]+-)?aiplatform|aiplatform\.(us|eu)\.rep)\.googleapis\.com",
    is_regional=True,
    vendor="google",
)
_GEMINI = Preset(
    protocol="gemini",
    key_header=KeyHeader("x-goog-api-key"),
    temperature=None,
    tool_models=("*deep-research*", "*antigravity*", "*computer-use*"),
)
_VERTEX_GEMINI = _GEMINI._replace(
    key_variable="GOOGLE_API_KEY",
    hosts=_VERTEX.hosts,
    is_regional=True,
    vendor="google",
    models=("gemini*",),
)


PROTOCOL_DEFAULTS: dict[str, Preset] = {
    # An unknown server may not take a schema, while nearly all take JSON mode.
    "openai-compatible": Preset(structured_output="json"),
    "openai-responses": Preset(protocol="openai-responses", temperature=None),
    "anthropic": Preset(protocol="anthropic", temperature=None),
    "gemini": Preset(protocol="gemini", key_header=KeyHeader("x-goog-api-key"), temperature=None),
    "ollama": _OLLAMA,
    "claude-code": Preset(protocol="claude-code", temperature=None),
}

PRESETS: dict[str, Preset] = {
    "ollama": _OLLAMA._replace(base_url="http://localhost:11434"),
    "ollama-cloud": _OLLAMA._replace(
        base_url="https://ollama.com",
        key_variable="OLLAMA_API_KEY",
        structured_output="prompt",
    ),
    "lmstudio": Preset("http://localhost:1234/v1", temperature=None),
    "llamacpp": Preset("http://127.0.0.1:9931/v1", temperature=None),
    "vllm": Preset("http://localhost:8000/v1", temperature=None),
    "openai": _with_responses(
        Preset(
            "https://api.openai.com/v1",
            "OPENAI_API_KEY",
            temperature=None,
            max_tokens_field="max_completion_tokens",
            vendor="openai",
            tool_models=("*search*", "*computer-use*"),
        )
    ),
    "azure-openai": _with_responses(
        Preset(
            key_variable="AZURE_OPENAI_API_KEY",
            key_header=KeyHeader("api-key"),
            temperature=None,
            max_tokens_field="max_completion_tokens",
            hosts=_AZURE_HOSTS,
            base_path="/openai/v1",
            vendor="entra",
            scope="https://cognitiveservices.azure.com/.default",
        )
    ),
    "foundry": _CLAUDE_IN_A_CLOUD._replace(
        key_variable="ANTHROPIC_FOUNDRY_API_KEY",
        key_header=KeyHeader("x-api-key"),
        hosts=_AZURE_HOSTS,
        base_path="/anthropic",
        vendor="entra",
        scope="https://ai.azure.com/.default",
    ),
    "bedrock": _BEDROCK._replace(
        variants=(_BEDROCK_OPENAI, _BEDROCK_OPENAI._replace(protocol="openai-responses"))
    ),
    "vertex": _VERTEX._replace(variants=(_VERTEX_GEMINI,)),
    "openrouter": Preset(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        structured_output="prompt",
        max_tokens=DEFAULT_REPLY_TOKENS,
        tool_models=(
            "*:online*",
            "*@preset/*",
            "openrouter/fusion*",
            "openrouter/auto*",
            "perplexity/*",
            "*search*",
        ),
    ),
    "groq": Preset(
        "https://api.groq.com/openai/v1",
        "GROQ_API_KEY",
        structured_output="json",
        max_tokens_field="max_completion_tokens",
        max_tokens=DEFAULT_REPLY_TOKENS,
        tool_models=("groq/compound*", "compound-beta*"),
    ),
    "mistral": Preset(
        "https://api.mistral.ai/v1", "MISTRAL_API_KEY", max_tokens=DEFAULT_REPLY_TOKENS
    ),
    "deepseek": Preset("https://api.deepseek.com", "DEEPSEEK_API_KEY", structured_output="json"),
    "together": Preset(
        "https://api.together.ai/v1", "TOGETHER_API_KEY", max_tokens=DEFAULT_REPLY_TOKENS
    ),
    # It refuses a large limit unless the reply is streamed.
    "fireworks": Preset("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    "xai": Preset(
        "https://api.x.ai/v1",
        "XAI_API_KEY",
        max_tokens_field="max_completion_tokens",
        tool_models=("*multi-agent*",),
    ),
    "anthropic": Preset(
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        protocol="anthropic",
        temperature=None,
        vendor="anthropic",
    ),
    "gemini": _GEMINI._replace(
        base_url="https://generativelanguage.googleapis.com", key_variable="GEMINI_API_KEY"
    ),
    "quorum-dog": Preset(
        "https://www.quorum.dog/v1", "QUORUM_API_KEY", structured_output="prompt", temperature=None
    ),
}
