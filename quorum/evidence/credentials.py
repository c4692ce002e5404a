"""Finds credentials in well-known formats, and masks their values.

Masking must not become a way to hide code. So a value holds no quote, bracket, space or
expansion, is never something that is called, and keeps any word that an operator sets apart.
"""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from quorum.change.hints import Hints

MASK = "[masked"
"""How every masked value starts."""
PASSWORD = "password in a URL"
PRIVATE_KEY = "private key"


class Credential(NamedTuple):
    """Where one secret value stands in a text. It never spans lines."""

    start: int
    end: int
    kind: str


def _token(prefix: str, value: str) -> str:
    return rf"{prefix}({value}+)(?![A-Za-z0-9(])"


# Kind, a hint that every match holds, and a pattern whose group is the secret. Each
# repeat is bounded or cannot hold its own prefix, which keeps the search linear.
_FORMATS = (
    ("AWS access key", "AKIA", _token("AKIA", "[A-Z0-9]{16}")),
    ("AWS access key", "ASIA", _token("ASIA(?<![A-Z]ASIA)", "[A-Z0-9]{16}")),
    *(
        ("AWS secret key", name, _token(rf"{name}[\"' ]*+[:=]>?[\"' ]*+", "[A-Za-z0-9+/]{40}"))
        for name in ("secret_access_key", "SECRET_ACCESS_KEY", "ecretAccessKey")
    ),
    ("Azure storage key", "AccountKey=", _token("AccountKey=", "[A-Za-z0-9+/]{86}")),
    ("GitHub token", "gh[pousr]_", _token("gh[pousr]_", "[A-Za-z0-9]{36,255}")),
    ("GitHub token", "github_pat_", _token("github_pat_", r"\w{60,255}")),
    ("GitLab token", "glpat-", _token("glpat-", r"[\w-]{20,255}")),
    ("Google API key", "AIza", _token("AIza", r"[\w-]{35}")),
    ("Google OAuth secret", "GOCSPX-", _token("GOCSPX-", r"[\w-]{28}")),
    ("Anthropic API key", "sk-ant-", _token(r"sk-ant-(?:[a-z]{3,5}\d\d-)?", r"[\w-]{32,255}")),
    ("OpenAI API key", "sk-", _token("sk-(?:proj|svcacct|admin)-", r"[\w-]{32,255}")),
    ("API key", "sk-", _token(r"sk-(?<![A-Za-z]sk-)(?:or-v1-)?", "[A-Za-z0-9]{32,255}")),
    ("Groq API key", "gsk_", _token("gsk_", "[A-Za-z0-9]{52}")),
    ("Hugging Face token", "hf_", _token("hf_", "[A-Za-z0-9]{34,40}")),
    ("Quorum API key", "qk_", _token("qk_(?:live|test)_", r"[\w-]{24,255}")),
    ("Stripe key", "k_live_", _token("k_live_(?<=[sr]k_live_)", "[A-Za-z0-9]{20,255}")),
    ("Stripe webhook secret", "whsec_", _token("whsec_", "[A-Za-z0-9]{32,255}")),
    ("Slack token", "xox", _token("xox[abeprs]-", r"\d{1,15}-[A-Za-z0-9-]{10,255}")),
    ("Slack webhook", "slack.com/", _token(r"slack\.com/services/T\w++/B\w++/", r"\w{20,64}")),
    ("SendGrid key", r"SG\.", _token(r"SG\.", r"[\w-]{22}\.[\w-]{43}")),
    ("npm token", "npm_", _token("npm_", "[A-Za-z0-9]{36}")),
    ("PyPI token", "pypi-AgE", _token("pypi-AgE", r"[\w-]{50,500}")),
    ("Docker Hub token", "dckr_pat_", _token("dckr_pat_", r"[\w-]{27,64}")),
    ("DigitalOcean token", "_v1_", _token("do[opr]_v1_", "[a-f0-9]{64}")),
    ("Shopify token", "shp", _token("shp(?:at|ca|pa|ss)_", "[a-f0-9]{32}")),
    ("age secret key", "AGE-SECRET-KEY-1", _token("AGE-SECRET-KEY-1", "[A-Z0-9]{58}")),
    ("signed JWT", r"\.eyJ", _token(r"eyJ(?<![\w-]eyJ)[\w-]++\.eyJ[\w-]++\.", r"[\w-]{20,700}")),
)

# What follows a shell's operator may be code, so beyond one only random pieces are masked.
_URL_USER_INFO = r"://[\w.~%+-]*+:([^\s\"'/@]{3,128}+)@[\w\[]"
_RANDOM_PIECE = r"(?<![\w$])(?=\w*[A-Z])(?=\w*[a-z])(?=\w*\d)[A-Za-z0-9]{4,}+(?![\w(])"
_OPEN_EXPANSION = r"\A[$<]|\{[^}]*\Z|[$%]\([^)]*\Z|`"
_URL_PASSWORD = (
    r"://[\w.~%+-]*+:((?:[\w.~%+=*!^#?,:-]|\$(?![A-Za-z_({])){3,128}+)"
    r"(?=(?:[$&;|][^\s\"'/@]{0,64})?@[\w\[])"
)
# In `https://a.example:443?@b.example`, what looks like a user is the host.
_HOST_AND_PORT = r"://(?:localhost|[\w-]*+\.[\w.-]*+):(?:\d{0,5}[?#]|\d{1,5}[,$&;|])"
_PLACEHOLDER = r"(?i)(?:my|your|the)?[_-]?(?:pass(?:word|wd)?|pwd|secret|token)|x+|\W+|%\w+%"

_SETTING_NAME = r"""\ufeff?[\s#-]*+(?:export )?["']?[\w./-]{1,64}+["']?\s*+(?::|=(?![=\s]*\Z))\s*"""
_PLAIN_VALUE = r"(?i)\W*+(?:true|false|yes|no|on|off|null|\d{1,3}|(?<=\$\{)\w++(?=\}))?\W*"
_SHELL_ASSIGNMENT = (
    r"""\A([\s#]*+(?:(?:export|local|readonly) )?\w++=)"""
    r"""('[^']*+'|"(?:[^"$`]|\$(?![({]))*+"|[^\s"'`();&|]++)(?![^\s;])"""
)
_QUOTED_SETTING = r"""(\w["']?(?: ?= ?|: | => ))("[^\s"`(){}]*+"|'[^\s']*+')"""

_WORDS = r"(?:[A-Z]?[a-z]{2,14}+(?![a-z])|_)++"
_WORD = r"(?:[A-Z]|(?<![a-z]))[a-z]{3,14}+(?![a-z])|(?<=_)[A-Z]{3,14}(?=_|\Z)|\A[A-Z]{3,14}_"
_UNSPEAKABLE = r"(?i)[^aeiouy_]{5}|\A[^aeiouy]+\Z|q(?!u)|j[^aeious]|[^aeiouy][xz]"
_SHARE_OF_WORDS = 2 / 3
_SHORT_NAME, _LONG_NAME = 8, 32

_KEY_MARKER = r"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_BASE64 = r"(?:(?<![A-Za-z0-9\\])|(?<=\\n))[A-Za-z0-9](?=[A-Za-z0-9+/=]{3})[A-Za-z0-9+/]++={0,2}"
_NARROW_LINE, _WIDE_LINE = 16, 40
_BARE_BEFORE = r"""(?:\A|[\s"'`>;]|\\n)[+/]*\Z"""
_BARE_AFTER = r"""["'`<&]|\\[nr]|[ \t\r\\]*+(?:\n|\Z|-----END |[A-Za-z0-9+/]{16})"""
_BEFORE_END = r"(?:\\[nr]|\W){0,80}?-----END "
# As wide as PEM or OpenSSH wraps them, and not a digest in hex.
_FULL_KEY_LINE = (
    r"""[ \t"'+]*(?![0-9a-fA-F]{64})[A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?(?![\w+/=])"""
)
_KEY_GAP = 200  # room for indentation, quotes, and the headers of an encrypted key

_PASSWORD_HINT, _KEY_HINT = r"://[\w.~%+-]*:", "PRIVATE KEY"
_HINTS = Hints([*(hint for _, hint, _ in _FORMATS), _PASSWORD_HINT, _KEY_HINT])


def mask(text: str) -> str:
    """`text` with each credential's value replaced. Lines keep their numbers."""
    pieces = []
    done = 0
    for start, end, kind in find_credentials(text):
        pieces += [text[done:start], "[masked]" if kind == PASSWORD else _masked(text[start:end])]
        done = end
    return "".join([*pieces, text[done:]])


def mask_excerpt(text: str) -> str:
    """`mask` for lines from the middle of a file, which may lie between a key's two markers."""
    if not re.match(_FULL_KEY_LINE, text):
        return mask(text)
    return mask(f"-----BEGIN PRIVATE KEY-----\n{text}").partition("\n")[2]


def mask_setting(line: str) -> str:
    """A line of a file of secrets, where any value can be one. Names and switches stay."""
    name = re.match(_SETTING_NAME, line)
    start = name.end() if name else len(line) - len(line.lstrip())
    return line if re.fullmatch(_PLAIN_VALUE, line[start:]) else f"{line[:start]}[masked]"


def mask_assignment(line: str) -> str:
    """A line of a program that is named like a file of secrets. Its code stays."""

    def masked(match: re.Match[str]) -> str:
        return match[0] if re.fullmatch(_PLAIN_VALUE, match[2]) else f"{match[1]}[masked]"

    for pattern in (_SHELL_ASSIGNMENT, _QUOTED_SETTING):
        line = re.sub(pattern, masked, line)
    return line


def find_credentials(text: str) -> list[Credential]:
    """In order, and without overlaps."""
    if not (hints := _HINTS.found_in(text)):
        return []
    candidates = list(_tokens(text, hints))
    candidates += _passwords(text) if _PASSWORD_HINT in hints else ()
    candidates += _key_lines(text) if _KEY_HINT in hints else ()
    found: list[Credential] = []
    for each in sorted(candidates, key=lambda c: (c.start, -c.end)):
        if not found or each.start >= found[-1].end:
            found.append(each)
    return found


def _tokens(text: str, hints: list[str]) -> Iterator[Credential]:
    for kind, hint, pattern in _FORMATS:
        if hint in hints:
            for match in re.finditer(pattern, text, re.ASCII):
                if not _is_code(match[1]):
                    yield Credential(*match.span(1), kind)


def _is_code(value: str) -> bool:
    """A short random value, or one in lower case, reads as a name too often to go by that."""
    if len(value) < _LONG_NAME or value.islower():
        return bool(re.fullmatch(_WORDS, value))
    return _is_name(value)


def _passwords(text: str) -> Iterator[Credential]:
    for match in re.finditer(_URL_PASSWORD, text, re.ASCII):
        if not _is_port(match) and not re.fullmatch(_PLACEHOLDER, match[1]):
            # A client may end the host at a `?` or a `#`, so they stay in sight.
            for piece in re.compile("[^?#]+").finditer(text, *match.span(1)):
                yield Credential(*piece.span(), PASSWORD)
    for match in re.finditer(_URL_USER_INFO, text, re.ASCII):
        for piece in re.compile(_RANDOM_PIECE, re.ASCII).finditer(text, *match.span(1)):
            is_variable = re.search(_OPEN_EXPANSION, text[match.start(1) : piece.start()])
            if not (is_variable or _is_name(piece[0]) or _is_port(match)):
                yield Credential(*piece.span(), PASSWORD)


def _is_port(url: re.Match[str]) -> bool:
    return bool(re.match(_HOST_AND_PORT, url.string[url.start() : url.end() + 1]))


def _key_lines(text: str) -> Iterator[Credential]:
    """The base64 lines next to a key's marker. A hunk may hold only one of its two markers."""
    pending: list[Credential] = []
    inside = False
    last_end = 0
    above = None
    for match in re.finditer(f"{_KEY_MARKER}|{_BASE64}", text):
        if match.start() - last_end > _KEY_GAP:
            pending, inside, above = [], False, None
        if match[1]:
            if match[1] == "END":
                yield from pending
            pending, inside, above = [], match[1] == "BEGIN", None
        elif _is_key_line(match, above):
            above = match
            line = Credential(*match.span(), PRIVATE_KEY)
            if inside:
                yield line
            else:
                pending.append(line)
        elif len(match[0]) < _NARROW_LINE:
            continue
        last_end = match.end()


def _is_key_line(run: re.Match[str], above: re.Match[str] | None) -> bool:
    """A name is base64 too, so a short run counts only by itself and beside more of the key."""
    text, (start, end) = run.string, run.span()
    if text.startswith("(", end) or not _is_random(run[0]):
        return False
    if end - start >= _WIDE_LINE:
        return True
    before, after = text[max(start - _KEY_GAP, 0) : start], text[end : end + _KEY_GAP]
    if not (re.search(_BARE_BEFORE, before) and re.match(_BARE_AFTER, after)):
        return False
    if above and "\n" not in text[above.end() : start]:
        return True
    if _lead_in(run) not in ([], _lead_in(above or run)):
        return False
    if above and text.count("\n", above.end(), start) == 1:
        return True
    if re.match(_BEFORE_END, after):
        return start < _KEY_GAP and "\n" not in before
    below = re.findall(_BASE64, "\n".join(after.split("\n")[:2]))
    return any(len(each) >= end - start >= _NARROW_LINE and _is_random(each) for each in below)


def _lead_in(run: re.Match[str]) -> list[str]:
    """The words before it on its line, which the lines of a key in source have in common."""
    before = run.string[max(run.start() - _KEY_GAP, 0) : run.start()]
    return re.findall(r"\w+", before.rpartition("\n")[2])


def _is_random(run: str) -> bool:
    """Neither a name, a path, a digest in hex, nor text that a program could decode and run."""
    if len(run) < _NARROW_LINE:
        return not _is_name(run)
    if run.islower() or run.isupper() or _is_name(run):
        return False
    digits = run.rstrip("=")
    return not re.fullmatch(rb"[ -~\s]+", base64.b64decode(digits[: len(digits) // 4 * 4]))


def _is_name(value: str) -> bool:
    """Whether it is words, or mostly words with an acronym or a number among them."""
    if re.fullmatch(_WORDS, value):
        return True
    words = (word for word in re.findall(_WORD, value) if not re.search(_UNSPEAKABLE, word))
    return len(value) >= _SHORT_NAME and sum(map(len, words)) >= _SHARE_OF_WORDS * len(value)


def _masked(value: str) -> str:
    """A digest keeps different values apart, so swapping one for another still shows."""
    hidden = f"[masked {hashlib.sha256(value.encode()).hexdigest()[:8]}]"
    pieces = []
    done = 0
    for operand in re.finditer(r"(^|[-+/.=])([^-+/.=]+)", value):
        if _is_name(operand[2]) if operand[1] else re.fullmatch(_WORDS, operand[2]):
            pieces += [hidden if operand.start() > done else "", operand[0]]
            done = operand.end()
    return "".join([*pieces, hidden if done < len(value) else ""])
