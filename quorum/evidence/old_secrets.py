"""Editing or deleting a file of secrets must not send what it held. New values are read."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from quorum.change.filetypes import holds_secrets, languages
from quorum.change.flags import is_workflow
from quorum.change.model import READABLE, FileChange, Line
from quorum.evidence.credentials import mask_assignment, mask_setting
from quorum.languages.table import language_of

_PADDING = " \t\r,\ufeff"
_MASKED = "[masked]"
_VALUE = r""""[^"]*"|'[^']*'|\S+"""


class OldSecrets:
    """The values that a change's files of secrets held before it."""

    def __init__(self, files: Iterable[FileChange]) -> None:
        self._values: set[str] = set()
        for file in files:
            if hide := _masker(file):
                for line in (line for line in file.lines() if line.kind != "+"):
                    if value := _value_in(line.text, hide):
                        self._values.add(_unquoted(value))

    def masked_in(self, file: FileChange) -> FileChange:
        if not (hide := _masker(file)):
            return file
        # A line that moves, or gains a comma or a line ending, is added again.
        removed = {line.text.strip(_PADDING) for line in file.lines() if line.kind == "-"}

        def shown(line: Line) -> Line:
            if line.kind != "+" or line.text.strip(_PADDING) in removed:
                return line._replace(text=hide(line.text))
            # So is a value that is realigned, commented out, renamed or moved to another file.
            value = _value_in(line.text, hide)
            if value and _unquoted(value) in self._values:
                start, end = value.span()
                return line._replace(text=line.text[:start] + _MASKED + line.text[end:])
            return line

        return replace(file, hunks=tuple(tuple(map(shown, hunk)) for hunk in file.hunks))


def _masker(file: FileChange) -> Callable[[str], str] | None:
    if not holds_secrets(file.old_path) or file.content not in READABLE:
        return None
    # One such as `sync-secrets.yml` only names secrets, and each of its values is code.
    if is_workflow(file.old_path):
        return None
    return mask_assignment if _was_program(file) else mask_setting


def _value_in(text: str, hide: Callable[[str], str]) -> re.Match[str] | None:
    """The first word, or quoted text, of what `hide` would mask."""
    start = hide(text).find(_MASKED)
    return re.compile(_VALUE).match(text, start) if start >= 0 else None


def _unquoted(value: re.Match[str]) -> str:
    return value[0].strip("\"',;")


def _was_program(file: FileChange) -> bool:
    """By its name or by its `#!` line, as `.envrc` and `bin/rotate-secrets` are."""
    named = languages(file.old_path, "")
    has_interpreter = bool(file.before and file.before.languages - named)
    is_source = language_of(file.old_path) not in (None, "hcl", "toml", "xml", "yaml")
    return has_interpreter or is_source or "shell" in named
