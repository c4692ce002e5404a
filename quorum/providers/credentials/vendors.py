"""What each vendor needs to know to exchange a job's OIDC token, and what its refusals mean."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from quorum.providers.endpoint import VendorName


@dataclass(frozen=True, slots=True, kw_only=True)
class Vendor:
    """What one vendor's sign-in needs, and the advice for when it fails."""

    title: str
    required: Mapping[str, str]
    """The variable behind each field of `signIn` that the exchange needs."""
    optional: Mapping[str, str | None] = field(default_factory=dict)
    token_variable: str
    """Holds the OIDC token. With `_FILE` added, it names a file that does."""
    audience: str
    """Of the OIDC token. May hold `{identity_provider}`."""
    extra: str = ""
    library: str = ""
    """The module that the extra installs."""
    trust: str
    """What has to hold for the vendor to accept the job's token."""
    access: str
    """What has to hold for the signed-in identity to call the model."""


VENDORS: dict[VendorName, Vendor] = {
    "aws": Vendor(
        title="AWS",
        required={"role_arn": "AWS_ROLE_ARN"},
        optional={"token_url": "AWS_ENDPOINT_URL_STS"},
        token_variable="AWS_WEB_IDENTITY_TOKEN",
        audience="sts.amazonaws.com",
        extra="aws",
        library="botocore",
        trust="the role's trust policy allows sts:AssumeRoleWithWebIdentity to this job",
        access="the role has bedrock:InvokeModel on this model",
    ),
    "google": Vendor(
        title="Google Cloud",
        required={"identity_provider": "GOOGLE_WORKLOAD_IDENTITY_PROVIDER"},
        optional={"service_account": "GOOGLE_SERVICE_ACCOUNT", "impersonation_url": None},
        token_variable="GOOGLE_IDENTITY_TOKEN",
        audience="https://iam.googleapis.com/{identity_provider}",
        extra="google",
        library="google.auth",
        trust=(
            "the workload identity provider accepts this job, and any service account grants it"
            " roles/iam.workloadIdentityUser"
        ),
        access="the identity has roles/aiplatform.user, and the project has this model enabled",
    ),
    "entra": Vendor(
        title="Microsoft Entra",
        required={"client_id": "AZURE_CLIENT_ID", "tenant_id": "AZURE_TENANT_ID"},
        optional={"token_url": "AZURE_AUTHORITY_HOST", "scope": None},
        token_variable="AZURE_FEDERATED_TOKEN",
        audience="api://AzureADTokenExchange",
        extra="azure",
        library="azure.identity",
        trust="the application has a federated credential for this job",
        access="the application has the role Cognitive Services User on the resource",
    ),
    "anthropic": Vendor(
        title="Anthropic",
        required={
            "federation_rule_id": "ANTHROPIC_FEDERATION_RULE_ID",
            "organization_id": "ANTHROPIC_ORGANIZATION_ID",
        },
        optional={
            "service_account": "ANTHROPIC_SERVICE_ACCOUNT_ID",
            "workspace_id": "ANTHROPIC_WORKSPACE_ID",
        },
        token_variable="ANTHROPIC_IDENTITY_TOKEN",
        audience="https://api.anthropic.com",
        trust=(
            "the federation rule matches this job, and ANTHROPIC_WORKSPACE_ID is set if the rule"
            " covers several workspaces"
        ),
        access="the service account may use this model in the workspace",
    ),
    "openai": Vendor(
        title="OpenAI",
        required={
            "identity_provider": "OPENAI_IDENTITY_PROVIDER_ID",
            "service_account": "OPENAI_SERVICE_ACCOUNT_ID",
        },
        token_variable="OPENAI_IDENTITY_TOKEN",
        audience="https://api.openai.com/v1",
        trust="the workload identity provider maps this job to the service account",
        access="the service account may use this model in its project",
    ),
}
