"""The shape of a config file. `schema/quorum.schema.json` is generated from these models.

Rules that span fields or layers are checked later, once the environment is applied.
"""

import re
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    JsonValue,
    PrivateAttr,
    Tag,
    ValidationInfo,
)
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema

from quorum.config.model import DEFAULT_LOOKUP_ROUNDS, FailOn, Limits, Mode, Tier
from quorum.providers.endpoint import DEFAULT_TIMEOUT_SECONDS
from quorum.providers.presets import PRESETS, PROTOCOL_DEFAULTS
from quorum.severity import Severity

MAX_TOKENS = 999_999_999

NAME = r"^[a-z][a-z0-9_-]*$"
VARIABLE = r"^[A-Za-z_][A-Za-z0-9_]*$"
HEADER_NAME = r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$"
PRINTABLE = r"^[ -~]*$"
NOT_BLANK = r"\S"
FINDING_ID = r"^[0-9a-f]{16}$"
PLACE = {"region": r"^[a-z][a-z0-9-]*$", "project": r"^[a-z0-9][a-z0-9.:-]*$"}
USER = r"^[A-Za-z0-9_][A-Za-z0-9_.-]*(\[bot\])?$"
TEAM = r"^[A-Za-z0-9_][A-Za-z0-9_.-]*(/[A-Za-z0-9_][A-Za-z0-9_.-]*)*$"
TICKER = r"^[A-Z0-9]+:[A-Z0-9_-]+$"

SCALAR, MAPPING = "<scalar>", "<mapping>"


def _code_only(instead: str) -> BeforeValidator:
    def check(value: Any, info: ValidationInfo) -> Any:
        if not (info.context and info.context["is_code"]):
            raise ValueError(f"is not a known field of a YAML or JSON config: {instead}")
        return value

    return BeforeValidator(check)


def _not_a(*kinds: type) -> BeforeValidator:
    """To a Literal, 0 equals false and true equals 1. As text, they equal neither."""
    return BeforeValidator(lambda value: str(value) if type(value) in kinds else value)


_Scalar = TypeVar("_Scalar")
_Mapping = TypeVar("_Mapping")

# Chosen by the value's shape, so that a mistake gives one message, not one for each form.
Either = Annotated[
    Annotated[_Scalar, Tag(SCALAR)] | Annotated[_Mapping, Tag(MAPPING)],
    Discriminator(lambda value: MAPPING if isinstance(value, dict) else SCALAR),
]
Name = Annotated[str, Field(pattern=NAME, max_length=64)]
Text = Annotated[str, Field(pattern=NOT_BLANK)]
HeaderName = Annotated[str, Field(pattern=HEADER_NAME)]
HeaderValue = Annotated[str, Field(pattern=PRINTABLE)]
Count = Annotated[int, Field(ge=1, le=MAX_TOKENS)]
Duration = Annotated[float, Field(gt=0, le=1_000_000)]
Usd = Annotated[Decimal, Field(ge=0, le=1_000_000, strict=False)]


def _optional(description: str, **more: Any) -> Any:
    return Field(default=None, description=description, **more)


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        strict=True,
        extra="forbid",
        allow_inf_nan=False,
        alias_generator=to_camel,
        defer_build=True,
    )


class AuthSettings(Section):
    header: HeaderName = Field(description="The header that carries the key.")
    prefix: HeaderValue = Field(default="", description="Goes before the key, such as `Basic `.")


class PriceSettings(Section):
    input: Usd = Field(description="USD per million input tokens.")
    cached_input: Usd | None = _optional("The same, when read from a cache. Default: `input`.")
    cache_write: Usd | None = _optional("The same, when written to one. Default: 1.25 x `input`.")
    output: Usd = Field(description="USD per million output tokens.")


class SignInSettings(Section):
    role_arn: Text | None = _optional("AWS: the role to assume.")
    identity_provider: Text | None = _optional("Google, OpenAI: the workload identity provider.")
    service_account: Text | None = _optional("Google, Anthropic, OpenAI: the account to act as.")
    impersonation_url: Text | None = _optional("Google: the root of the IAM Credentials API.")
    tenant_id: Text | None = _optional("Entra: the directory.")
    client_id: Text | None = _optional("Entra: the application or managed identity.")
    scope: Text | None = _optional("Entra: the scope of the access token.")
    federation_rule_id: Text | None = _optional("Anthropic: the federation rule.")
    organization_id: Text | None = _optional("Anthropic: the organization.")
    workspace_id: Text | None = _optional("Anthropic: the workspace, if the rule covers several.")
    audience: Text | None = _optional("The audience of the token that GitHub is asked for.")
    token_env: Annotated[str, Field(pattern=VARIABLE)] | None = _optional(
        "The name of the environment variable that holds the job's OIDC token."
    )
    token_file: Text | None = _optional("The file that holds the job's OIDC token.")
    token_url: Text | None = _optional("Where that token is exchanged. For Entra, the authority.")


class ProviderSettings(Section):
    preset: str | None = _optional(
        "A known service, which sets the protocol, base URL, key variable and defaults.",
        json_schema_extra={"enum": [*PRESETS, None]},
    )
    protocol: str | None = _optional(
        "The wire format. Default: the preset's, else openai-compatible.",
        json_schema_extra={"enum": [*PROTOCOL_DEFAULTS, None]},
    )
    base_url: str | None = _optional("Where requests go. No user name, query or fragment.")
    region: Annotated[str, Field(pattern=PLACE["region"])] | None = _optional(
        "bedrock and vertex: the cloud's region. Default: AWS_REGION, or GOOGLE_CLOUD_LOCATION."
    )
    project: Annotated[str, Field(pattern=PLACE["project"])] | None = _optional(
        "vertex: the project's id. Default: GOOGLE_CLOUD_PROJECT."
    )
    model: str | None = _optional("The model, as its endpoint names it.")
    context_tokens: Count | None = _optional("The model's whole context window, in tokens.")
    api_key_env: Annotated[str, Field(pattern=VARIABLE)] | None = _optional(
        "The name of the environment variable that holds the key."
    )
    sign_in: Either[Literal["job", "sdk"], SignInSettings] | None = _optional(
        "In place of a key: the credentials that the job names, or any that the cloud's SDK finds."
    )
    api_key: SkipJsonSchema[
        Annotated[str | None, _code_only("name the key's variable in apiKeyEnv")]
    ] = Field(default=None, repr=False)
    command: SkipJsonSchema[Annotated[str | None, _code_only("set QUORUM_CLAUDE_CODE_COMMAND")]] = (
        None
    )
    auth: (
        Either[Literal["bearer", "x-api-key", "none", "inherit", "login", "api-key"], AuthSettings]
        | None
    ) = _optional("How the key is sent. claude-code takes inherit (default), login or api-key.")
    headers: dict[HeaderName, HeaderValue] | None = _optional("More request headers.")
    query: dict[Text, str] | None = _optional("Query parameters of every request.")
    extra_body: dict[str, JsonValue] | None = _optional("Merged into every request body, last.")
    structured_output: Literal["prompt", "json", "schema"] | None = _optional(
        "What holds a reply to its shape: the prompt alone, JSON mode, or the schema."
    )
    temperature: float | None = _optional("The sampling temperature. null sends none.")
    max_tokens: Count | None = _optional("The reply limit. 16000 are reserved when it is unset.")
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = _optional(
        "The name under which an openai-compatible server takes `maxTokens`."
    )
    system_prompt: Literal["native", "inline"] | None = _optional(
        "inline puts the instructions in the user message, for a model with no system role."
    )
    args: list[str] | None = _optional(
        "claude-code only: --effort, --fallback-model, --max-budget-usd or --betas, with values."
    )
    concurrency: Annotated[int, Field(ge=1, le=10_000)] | None = _optional(
        "Requests at once. Default: 32; 4 on this machine and for claude-code; 1 for local Ollama."
    )
    timeout_seconds: Duration = Field(
        default=DEFAULT_TIMEOUT_SECONDS, description="The deadline of one request."
    )
    retries: Annotated[int, Field(ge=0, le=20)] | None = _optional(
        "More attempts at a call that may yet succeed. Default: as many as fit in two minutes."
    )
    fallback: Name | None = _optional(
        "The provider that answers after a refusal, an outage, a spent quota or a retired model."
    )
    price: PriceSettings | None = _optional("Lets quorum report and limit the cost.")


class RoleSettings(Section):
    research: Name | None = _optional("The provider that proposes findings.")
    voter: Name | None = _optional("The provider that votes on them.")


class FileSettings(Section):
    file: Text = Field(description="A UTF-8 file of at most 64 KiB, relative to the config file.")
    _text: str = PrivateAttr()

    def hold(self, text: str) -> None:
        """Keeps the file's text, so that settings from two directories can be merged."""
        self._text = text


def text_of(prompt: str | FileSettings | None) -> str:
    return prompt._text if isinstance(prompt, FileSettings) else prompt or ""


def _not_a_path(text: str) -> str:
    # Taken as the prompt itself, a path would quietly give a review with no instructions.
    if re.fullmatch(r"\S+\.(md|txt)|\.*/\S+", text.strip()):
        raise ValueError("looks like a path: write { file: PATH }")
    return text


Prompt = Either[Annotated[Text, AfterValidator(_not_a_path)], FileSettings]


class PromptSettings(Section):
    research: Prompt | None = _optional("The finder's instructions. No placeholders.")
    vote: Prompt | None = _optional(
        "A voter's instructions. May use {{lens.id}}, {{lens.question}} and {{panel.size}}."
    )


class LensSettings(Section):
    id: Name = Field(description="Names this voter in reports.")
    question: Text = Field(description="The one question that this voter answers.")
    provider: Name | None = _optional("Who casts this vote. Default: the voter role.")


class ThresholdSettings(Section):
    min_votes: Count | None = _optional("The keep votes needed.")
    min_ratio: Annotated[float, Field(gt=0, le=1)] | None = _optional(
        "The share of keep votes needed, rounded up."
    )


Level = Either[
    Annotated[Literal["unanimous", "majority", "any", "off", False], _not_a(int, float)],
    ThresholdSettings,
]


class PolicySettings(Section):
    high: Level = Field(default="unanimous", description="The votes that give high confidence.")
    medium: Level = Field(default="majority", description="The votes that give medium confidence.")
    low: Level = Field(default="off", description="The votes that give low confidence.")


class ProfileSettings(Section):
    extends: Literal["security"] | None = _optional("Start from the built-in profile.")
    gating: bool = Field(default=True, description="false reports findings and never blocks.")
    roles: RoleSettings | None = _optional("Overrides the top-level roles for this profile.")
    prompts: PromptSettings | None = _optional("Each is text, or `{ file: PATH }`.")
    lenses: Annotated[list[LensSettings], Field(min_length=1)] | None = _optional(
        "The panel: one independent vote for each lens."
    )
    policy: PolicySettings | None = _optional("How keep votes become a confidence.")
    guidelines: Prompt | None = _optional("What reviewers should know, such as a threat model.")
    comments: Literal["apart", "inline"] | None = _optional(
        "apart, the default for security, reviews added comments separately from the code."
    )
    lookup_rounds: int = Field(
        default=DEFAULT_LOOKUP_ROUNDS,
        ge=0,
        le=10,
        description="How often a model may look up more of the repository. 0 switches that off.",
    )


def _day(value: Any) -> date:
    """A Python config may give a date. In YAML 1.2 and JSON, it is text."""
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("must be a date, written as YYYY-MM-DD") from None


class IgnoreSettings(Section):
    id: Annotated[str, Field(pattern=FINDING_ID)] | None = _optional("A finding's id, in quotes.")
    path: Text | None = _optional("A gitignore-style pattern, instead of `id`.")
    category: Text | None = _optional("With `path`: accept only this category, such as CWE-89.")
    reason: Text = Field(description="Why it is accepted. Reports show it.")
    expires: Annotated[date, BeforeValidator(_day)] | None = _optional(
        "The last day on which the entry counts, in UTC."
    )


class PathSettings(Section):
    match: Text = Field(description="A gitignore-style pattern.")
    min_severity: Severity | None = _optional("The lowest severity that blocks in these files.")
    guidelines: Prompt | None = _optional("What reviewers of these files should know.")


class DismisserSettings(Section):
    users: list[Annotated[str, Field(pattern=USER)]] | None = _optional("Logins, without the @.")
    teams: list[Annotated[str, Field(pattern=TEAM)]] | None = _optional(
        "ORG/TEAM on GitHub, or a group's full path on GitLab."
    )


class LimitSettings(Section):
    review_tokens: Count | None = Field(
        default=Limits().review_tokens, description="Tokens for one review. null lifts a limit."
    )
    review_usd: Usd | None = _optional("USD for one review. Each provider needs a `price`.")
    review_minutes: Duration | None = Field(
        default=Limits().review_minutes, description="Minutes for one review."
    )
    parts: Count | None = _optional("The parts that a change may be split into. 1 never splits.")
    findings: Count | None = Field(
        default=Limits().findings, description="The findings that go before each panel."
    )


class SeatSettings(Section):
    provider: Name = Field(description="The provider in this seat.")
    backup: Name | None = _optional("Answers when `provider` fails.")


Seats = Annotated[list[Either[Name, SeatSettings]], Field(min_length=1)]
_MODE = Mode(seats={})


class ModeSettings(Section):
    seats: Seats = Field(description="The providers that answer, blind to each other.")
    judge: Name | None = _optional("Compares the answers and writes the final one.")
    tiers: dict[Tier, Seats] | None = _optional("Other seats for a tier that a request asks for.")
    rounds: int = Field(default=_MODE.rounds, ge=1, le=10, description="The most rounds of a call.")
    min_seats: Count = Field(default=_MODE.min_seats, description="The seats that must answer.")
    input_tokens: Count = Field(default=_MODE.input_tokens, description="The longest question.")
    surcharge_usd: Usd = Field(default=_MODE.surcharge_usd, description="Added to each bill.")
    platform_fee_usd: Usd = Field(
        default=_MODE.platform_fee_usd, description="Added to each bill, and listed separately."
    )


Guarded = Literal[
    "exclude",
    "ignore",
    "failOn",
    "minSeverity",
    "paths",
    "profiles",
    "dismissals",
    "providers",
    "roles",
    "allowIncomplete",
    "noModel",
    "pythonConfig",
]
GUARDED = get_args(Guarded)
"""What can switch the gate off. A policy fixes each that it does not open, set or not."""
POLICY_ONLY = ("open", "repository_guidelines")


class Settings(Section):
    """A quorum config file."""

    json_schema: str | None = _optional("For editors. quorum ignores it.", alias="$schema")
    version: Annotated[Literal[1], _not_a(bool)] | None = _optional("The version of this format.")
    providers: dict[Name, ProviderSettings] | None = _optional("Each model endpoint, by name.")
    roles: RoleSettings | None = _optional("Which provider finds and which votes.")
    profiles: dict[Name, ProfileSettings | None] | None = _optional(
        "The reviews to run. List `security` too to keep the built-in one."
    )
    fail_on: FailOn = Field(default="high", description="The lowest confidence that blocks.")
    min_severity: Severity | None = _optional(
        "The lowest severity that blocks. Default: medium for security, low for other profiles."
    )
    fixes: bool = Field(
        default=False, description="Propose a patch for each blocking finding, and verify it."
    )
    exclude: list[Text] | None = _optional("gitignore-style patterns of files to leave out.")
    ignore: list[IgnoreSettings] | None = _optional("Findings that the team has accepted.")
    paths: list[PathSettings] | None = _optional(
        "Settings by directory. The last minSeverity that matches wins, and guidelines add up."
    )
    dismissals: Either[Literal["others", "writers", "nobody"], DismisserSettings] = Field(
        default="others",
        description="Who may dismiss by comment: other writers, all, nobody, or those named.",
    )
    limits: LimitSettings | None = _optional("A review that cannot fit these is incomplete.")
    modes: dict[Annotated[str, Field(pattern=TICKER)], ModeSettings] | None = _optional(
        "The panels that `quorum serve` offers, by ticker, such as QRUM:STAN."
    )
    open: list[Literal[Guarded, "fixes", "limits", "modes"]] | None = _optional(
        "In an organisation's policy: what repositories may change."
    )
    repository_guidelines: bool = Field(
        default=True, description="In an organisation's policy: false refuses their guidelines."
    )
