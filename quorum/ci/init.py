"""The workflows and the config that `quorum init` writes, and the steps that it leaves."""

import json
import tempfile
import textwrap
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from string import Template

from quorum.config.load import load_config
from quorum.config.problems import unknown_name
from quorum.config.provider.urls import origin_of
from quorum.errors import ConfigError, UsageError
from quorum.providers.credentials.vendors import VENDORS, Vendor
from quorum.providers.presets import PRESETS, Preset

WORKFLOW = ".github/workflows/quorum.yml"
COMMENTS_WORKFLOW = ".github/workflows/quorum-comments.yml"
CONFIG = ".github/quorum.yaml"

DEFAULT_MODELS = {
    "anthropic": ("claude-sonnet-5-6", 1_000_000),
    "openai": ("gpt-6.2-sol", 922_000),  # its limit on input, which is less than its window
    # Google keeps this one for at least a year. Its short-term releases can go in 45 days.
    "gemini": ("gemini-3.8-flash", 1_048_576),
    "bedrock": ("global.anthropic.claude-sonnet-5-6", 1_000_000),
    "vertex": ("claude-sonnet-5-6", 1_000_000),
    "foundry": ("claude-sonnet-5-6", 1_000_000),
}
_KEYLESS_BY_DEFAULT = ("bedrock", "vertex", "foundry")

_SAME_REPOSITORY = """
  pull_request:"""
_FORKS = """
  # This trigger gives a fork's pull request your secrets. That is safe here because quorum never
  # checks out or runs the change. Add no step that does.
  pull_request_target: # zizmor: ignore[dangerous-triggers]"""
_ID_TOKEN = """
      id-token: write # signing in to the model's service"""
_CACHE_SECRET = "QUORUM_CACHE_KEY"


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice:
    """The options of `quorum init`, completed with the preset's defaults."""

    preset: str
    model: str
    context_tokens: int
    base_url: str | None
    region: str | None
    project: str | None
    keyless: bool
    forks: bool

    @property
    def defaults(self) -> Preset:
        return PRESETS[self.preset].variant_for(None, self.model)

    @property
    def is_elsewhere(self) -> bool:
        """Whether the URL is another server than the preset's own."""
        origin = origin_of(self.base_url)
        return bool(origin and not origin.belongs_to(self.defaults))

    @property
    def vendor(self) -> Vendor | None:
        """Who the job signs in to."""
        return VENDORS[self.defaults.vendor] if self.keyless and self.defaults.vendor else None

    @property
    def key_secret(self) -> str | None:
        """The secret that holds the model's key. A vendor's key is never asked for elsewhere."""
        variable = None if self.keyless else self.defaults.key_variable
        return "MODEL_API_KEY" if variable and self.is_elsewhere else variable

    @property
    def secrets(self) -> dict[str, str]:
        """By the input that takes each."""
        key = {"api_key": self.key_secret} if self.key_secret else {}
        return key | {"cache_key": _CACHE_SECRET}


def choose(
    *,
    preset: str,
    model: str | None,
    context_tokens: int | None,
    base_url: str | None,
    region: str | None,
    project: str | None,
    keyless: bool | None,
    forks: bool,
) -> Choice:
    """Completes the options with the preset's defaults. Raises UsageError if they cannot work."""
    if preset not in PRESETS:
        raise UsageError(f"--preset: {unknown_name('preset', preset, PRESETS)}")
    default_model, default_tokens = DEFAULT_MODELS.get(preset, (None, None))
    model = model or default_model
    if not model:
        raise UsageError(f"{preset} has no default model. Give --model and --context-tokens.")
    context_tokens = context_tokens or (default_tokens if model == default_model else None)
    if not context_tokens:
        raise UsageError("--model needs --context-tokens: the model's context window, in tokens.")
    choice = Choice(
        preset=preset,
        model=model,
        context_tokens=context_tokens,
        base_url=base_url,
        region=region,
        project=project,
        keyless=preset in _KEYLESS_BY_DEFAULT if keyless is None else keyless,
        forks=forks,
    )
    _check_access(choice)
    _check(_config(choice))
    return choice


def _check_access(choice: Choice) -> None:
    preset, defaults = choice.preset, choice.defaults
    if not (choice.base_url or defaults.base_url or defaults.is_regional):
        raise UsageError(f"{preset} has no fixed address. Give --base-url.")
    if preset == "bedrock" and not choice.region:
        raise UsageError("bedrock needs --region, such as us-east-1.")
    if preset == "vertex" and not choice.project:
        raise UsageError("vertex needs --project: the id of the Google Cloud project.")
    if choice.keyless and not defaults.vendor:
        able = ", ".join(name for name, each in PRESETS.items() if each.vendor)
        raise UsageError(f"--keyless is only for the presets {able}.")
    if not choice.keyless and defaults.vendor and not defaults.key_variable:
        raise UsageError(f"{preset} takes no key for this model. Leave out --with-key.")


def start(directory: Path, choice: Choice) -> str:
    """Writes the missing files into the repository around `directory`, and says what is next."""
    repositories = (each for each in (directory, *directory.parents) if (each / ".git").exists())
    root = next(repositories, directory)
    texts = {
        WORKFLOW: _workflow(choice),
        CONFIG: _config(choice),
        COMMENTS_WORKFLOW: _template("comments.yml"),
    }
    written = [name for name, text in texts.items() if _create(root / name, text)]
    if not written:
        raise UsageError(f"{', '.join(texts)} already exist. Edit them, or delete them first.")
    done = [f"Wrote {name}" if name in written else f"Kept your {name}" for name in texts]
    steps = [
        textwrap.indent(step, "   ").replace("   ", f"{number}. ", 1)
        for number, step in enumerate(_steps(choice), 1)
    ]
    return "\n\n".join(["\n".join(done), "What is left to do:", *steps])


def _workflow(choice: Choice) -> str:
    variables = [f"\n          {name}: ${{{{ vars.{name} }}}}" for name in _variables(choice)]
    return _fill(
        "workflow.yml",
        id_token=_ID_TOKEN if choice.keyless else "",
        variables="".join(["\n        env:", *variables]) if variables else "",
        trigger=_FORKS if choice.forks else _SAME_REPOSITORY,
        secrets="\n".join(
            f"          {name}: ${{{{ secrets.{secret} }}}}"
            for name, secret in choice.secrets.items()
        ),
    )


def _variables(choice: Choice) -> list[str]:
    """Those that name the identity. GitHub passes an unset one as blank, which counts as unset."""
    if choice.vendor is None:
        return []
    optional = (choice.vendor.optional.get(field) for field in ("service_account", "workspace_id"))
    return [*choice.vendor.required.values(), *filter(None, optional)]


def _config(choice: Choice) -> str:
    place = {"baseUrl": choice.base_url, "region": choice.region, "project": choice.project}
    fields = [
        f"preset: {choice.preset}",
        *(f"{name}: {json.dumps(value)}" for name, value in place.items() if value),
        *(["signIn: job"] if choice.keyless and choice.is_elsewhere else []),
        f"model: {json.dumps(choice.model)}",
        f"contextTokens: {choice.context_tokens}",
    ]
    return _fill("config.yaml", provider=textwrap.indent("\n".join(fields), "    "))


def _template(name: str) -> str:
    return files("quorum.ci").joinpath("templates", name).read_text(encoding="utf-8")


def _fill(name: str, **values: str) -> str:
    # The safe form leaves GitHub's own `${{ }}` alone.
    return Template(_template(name)).safe_substitute(values)


def _check(config: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "quorum.yaml")
        path.write_text(config, encoding="utf-8")
        try:
            load_config(path, env={"QUORUM_RESEARCH_API_KEY": "a-key-to-come"})
        except ConfigError as error:
            problems = str(error).replace(f"{path}: ", "")
            raise UsageError(f"these options give a config that cannot work:\n{problems}") from None


def _create(path: Path, text: str) -> bool:
    if path.exists() or path.is_symlink():
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}.") from None
    return True


def _sign_in_steps(choice: Choice) -> list[str]:
    vendor = choice.vendor
    if vendor is None:
        return []
    audience = vendor.audience.format(identity_provider="<the provider's name>")
    conditions = (
        textwrap.fill(f"{each}.", 88, initial_indent="- ", subsequent_indent="  ")
        for each in (vendor.trust, vendor.access)
    )
    commands = (
        f"  gh variable set {name}" + ("" if name in vendor.required.values() else "  # optional")
        for name in _variables(choice)
    )
    return [
        f"Make {vendor.title} trust this job, in pull requests and in the merge queue.\n"
        "  issuer:   https://token.actions.githubusercontent.com\n"
        f"  audience: {audience}\n"
        "See that:\n" + "\n".join(conditions),
        "\n".join(["Name that identity in the repository's variables:", *commands]),
    ]


def _steps(choice: Choice) -> list[str]:
    secret = choice.key_secret
    key_step = (
        "Store the model's API key as a secret, and again for Dependabot,\n"
        "whose pull requests see only its own secrets:\n"
        f"  gh secret set {secret}\n"
        f"  gh secret set {secret} --app dependabot"
    )
    steps = [
        *([key_step] if secret else []),
        *_sign_in_steps(choice),
        "Store one random key as a secret in both places. It signs the findings that each run\n"
        "hands to the next, so keep it when you change the model's key:\n"
        "  key=$(openssl rand -hex 32)\n"
        f'  gh secret set {_CACHE_SECRET} --body "$key"\n'
        f'  gh secret set {_CACHE_SECRET} --body "$key" --app dependabot',
        "Merge these files into the default branch. The config is read from the base branch,\n"
        "so the check cannot pass on the pull request that adds it.",
        "Then require the job's own check, `quorum` (not `Quorum review`), under\n"
        "Settings > Rules > Rulesets.",
        f"If you are the only maintainer, set `dismissals: writers` in {CONFIG}.\n"
        "Otherwise nobody can dismiss a false alarm on your own pull requests.",
        "In a public repository, allow `pull_request_target` for this workflow under\n"
        "Settings > Actions > Policies. Anyone who opens a pull request can then spend your\n"
        "model budget, so set a spending limit with your vendor."
        if choice.forks
        else "If you take pull requests from forks, which get no secrets under this workflow,\n"
        "delete it and run this command again with --forks.",
    ]
    origin = origin_of(choice.base_url or choice.defaults.base_url)
    if origin and origin.is_this_machine:
        reach = (
            f"Set `baseUrl` in {CONFIG} to an address that the runner can reach.\n"
            f"The Action runs in a container, where {origin.host} is the container itself."
        )
        steps.insert(0, reach)
    return steps
