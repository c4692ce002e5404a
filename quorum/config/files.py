"""Reads the named config file and the prompt files that it names."""

import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from quorum.config import formats
from quorum.config.ci_file_rules import IN_CHECKOUT, CiFileRules
from quorum.config.formats import UnusableFileError
from quorum.config.problems import Problems
from quorum.config.settings import FileSettings, Settings
from quorum.config.validation import validate
from quorum.errors import ConfigError
from quorum.providers.interface import Provider

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True, slots=True)
class ConfigFile:
    """A file whose shape is valid. With no arguments, the absence of one."""

    settings: Settings = field(default_factory=Settings.model_construct)
    path: Path | None = None
    objects: Mapping[str, Provider] = field(default_factory=dict)
    """The providers that a Python config gives as objects."""
    prompt_paths: tuple[Path, ...] = ()
    label: str = ""
    """Names it in messages."""


def read_config(
    name: str, ci_rules: CiFileRules | None, label: str, *, is_confined: bool = False
) -> ConfigFile:
    """A confined config may name no prompt file outside its repository."""
    path = Path(name).absolute()
    try:
        formats.check_extension(path)
        data = formats.parse(_read_text(path, MIB, ci_rules), path)
    except UnusableFileError as error:
        raise ConfigError(f"{label}: {error}") from None
    objects = _provider_objects(data)
    if objects:
        data = {**data, "providers": {**data["providers"], **{key: {} for key in objects}}}
    problems = Problems(f"{label}: ")
    settings = validate(data, problems, is_code=formats.is_code(path))
    root = _repository_of(path) if is_confined else None
    prompt_paths = _read_prompts(settings, path.parent, root, ci_rules, problems)
    problems.raise_any()
    return ConfigFile(settings, path, objects, prompt_paths, label)


def _repository_of(path: Path) -> Path:
    """Its own directory, for a file that is in none."""
    roots = (each for each in path.parents if (each / ".git").exists())
    return next(roots, path.parent).resolve()


def _provider_objects(data: dict[str, Any]) -> dict[str, Provider]:
    providers = data.get("providers")
    if not isinstance(providers, dict):
        return {}
    return {
        name: value
        for name, value in providers.items()
        if isinstance(value, Provider) and not isinstance(value, type)
    }


def _read_prompts(
    settings: Settings,
    directory: Path,
    root: Path | None,
    ci_rules: CiFileRules | None,
    problems: Problems,
) -> tuple[Path, ...]:
    texts: dict[str, str] = {}
    total = 0
    for where, prompt in _prompts(settings):
        if not isinstance(prompt, FileSettings):
            continue
        if prompt.file not in texts:
            try:
                texts[prompt.file] = _read_text(directory / prompt.file, 64 * KIB, ci_rules, root)
            except UnusableFileError as error:
                problems.add(f"{where}.file", str(error))
                continue
            total += len(texts[prompt.file].encode())
        prompt.hold(texts[prompt.file])
        if total > MIB:
            problems.add(f"{where}.file", "takes the prompt files over 1 MiB in all")
            break
    return tuple((directory / name).resolve() for name in texts)


def _prompts(settings: Settings) -> Iterator[tuple[str, str | FileSettings | None]]:
    for profile_id, profile in (settings.profiles or {}).items():
        if profile is None:
            continue
        named = {f"prompts.{role}": prompt for role, prompt in profile.prompts or ()}
        for place, prompt in {**named, "guidelines": profile.guidelines}.items():
            yield f"profiles.{profile_id}.{place}", prompt
    for index, entry in enumerate(settings.paths or ()):
        yield f"paths.{index}.guidelines", entry.guidelines


def _read_text(
    path: Path, limit: int, ci_rules: CiFileRules | None, root: Path | None = None
) -> str:
    try:
        if ci_rules:
            ci_rules.fetch(path)
            if ci_rules.reaches_checkout(path):
                raise UnusableFileError(IN_CHECKOUT)
        if root and not Path(os.path.realpath(path)).is_relative_to(root):
            raise UnusableFileError("must lie in the config's own repository: commit it there")
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnusableFileError("is not a file")
        if status.st_size > limit:
            raise UnusableFileError(f"is over {'1 MiB' if limit == MIB else f'{limit // KIB} KiB'}")
        return path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        raise UnusableFileError("does not exist") from None
    except UnicodeDecodeError:
        raise UnusableFileError("is not UTF-8 text: save it as UTF-8") from None
    except (OSError, ValueError):
        raise UnusableFileError("cannot be read") from None
