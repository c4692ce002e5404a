"""Replaces the bulk that text files carry, and that nothing runs, with a few words on it."""

import binascii
import hashlib
import re
from collections import Counter
from collections.abc import Iterable

from quorum.change.content import holds_commands, holds_server_page, printable_share
from quorum.change.filetypes import FORMATS, languages
from quorum.change.hints import Hints

_LEAST_CHARS = 256
# Looking for these costs far less than the patterns do. The last three open PNG, JPEG and GIF.
_HINTS = Hints(["base64", '"image/', '"mappings"', "iVBORw0KGgo", "/9j/", "R0lGOD"])
# In a shell's script, a line of base64 or a list of mappings could be a command.
_NEVER_SHELL = {"css", "html", "javascript", "json", "map", "markdown", "python", "xml"}
# Wrapped by escaped line ends, as in a notebook's list of strings, or by real ones.
_WRAP = r'(?:(?:\\r)?\\n(?:",\n[ \t]*+")?|\n[ \t]*+)'
_ONE_LINE = r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{60,}+"
_LAST_LINE = r"""[A-Za-z0-9+/]++(?=={0,2}(?:\\n)?["')])"""
_WRAPPED = f"{_ONE_LINE}(?:{_WRAP}[A-Za-z0-9+/]{{60,}}+)*+(?:{_WRAP}{_LAST_LINE})?"
_CLAIMS_CODE = r"(?i)data:[^,;]*(?:text|script|html|xml|wasm)[^,]*,\Z"
_MAPPINGS = (
    r'(?<="mappings":)(\s*")((?:[,;]++[A-Za-z0-9+/]{0,40}+|[A-Za-z0-9+/]{1,40}+(?=[,;]))++)"'
)
# Every letter but Z, which closes a shape, is followed by a number, so none can spell a command.
_OUTLINE = (
    r"""(?i)(\s(?:d|points)=")"""
    r"""((?:[0-9 \t\n,.+-]++|[mlhvcsqtae](?=[ \t\n]*+[0-9.+-])|z)++)(?=")"""
)
_LEAST_OUTLINE_CHARS = 100
_PLACEHOLDER = r"\[left out: ([\w' -]+), [\d,]+ bytes, \w{8}\]"


def without_payloads(text: str, path: str) -> str:
    """Lines keep their numbers."""
    if path.lower().endswith(".svg") and not text.startswith("#!"):
        text = re.sub(_OUTLINE, _without_outline, text)
    if len(text) < _LEAST_CHARS or not _HINTS.found_in(text):
        return text
    written_in = languages(path, text[:_LEAST_CHARS].partition("\n")[0])
    if "shell" in written_in or written_in.isdisjoint(_NEVER_SHELL):
        return re.sub(_ONE_LINE + "={0,2}", _without_media, text)
    return re.sub(_WRAPPED + "={0,2}", _without_media, re.sub(_MAPPINGS, _without_mappings, text))


def name_payloads(lines: Iterable[str]) -> str:
    """Says what was left out of these lines, if anything was."""
    marked = (line for line in lines if "[left out: " in line)
    counts = Counter(name for line in marked for name in re.findall(_PLACEHOLDER, line))
    names = [name if count == 1 else f"{name} ({count:,})" for name, count in counts.items()]
    return f"left out: {', '.join(names)}" if names else ""


def _without_mappings(found: re.Match[str]) -> str:
    if len(found[2]) < _LEAST_CHARS:
        return found[0]
    return found[1] + _placeholder("source map's mappings", found[2].encode()) + '"'


def _without_outline(found: re.Match[str]) -> str:
    if len(found[2]) < _LEAST_OUTLINE_CHARS:
        return found[0]
    return found[1] + _placeholder("outline", found[2].encode()) + "\n" * found[2].count("\n")


def _without_media(found: re.Match[str]) -> str:
    lead_in = found.string[max(found.start() - 80, 0) : found.start()]
    if len(found[0]) < _LEAST_CHARS or re.search(_CLAIMS_CODE, lead_in):
        return found[0]
    try:
        data = binascii.a2b_base64(re.sub(_WRAP, "", found[0]) + "==")
    except binascii.Error:
        return found[0]
    media = next((each for each in FORMATS if each.kind == "media" and each.match(data)), None)
    if not media or printable_share(data) >= 0.7 or holds_server_page(data) or holds_commands(data):
        return found[0]
    return _placeholder(media.description, data) + "\n" * found[0].count("\n")


def _placeholder(name: str, data: bytes) -> str:
    """The digest lets a changed payload show as a changed line."""
    return f"[left out: {name}, {len(data):,} bytes, {hashlib.sha256(data).hexdigest()[:8]}]"
