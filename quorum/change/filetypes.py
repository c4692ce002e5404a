"""What a file's name says about it, and what its first bytes do."""

import re
from typing import Literal, NamedTuple

from identify.extensions import EXTENSIONS, NAMES
from identify.interpreters import INTERPRETERS

from quorum.languages.table import language_of

Kind = Literal["media", "binary", "executable"]


class Format(NamedTuple):
    """A kind of file that no model can read. `identify` knows few of them, and no signatures."""

    kind: Kind
    description: str
    extensions: str
    signature: bytes

    def match(self, sample: bytes) -> re.Match[bytes] | None:
        return re.match(self.signature, sample, re.DOTALL)


_ZIP = rb"PK(?:\x03\x04|\x05\x06)"
FORMATS = (
    Format("media", "PNG image", "png apng", rb"\x89PNG\r\n\x1a\n"),
    Format("media", "JPEG image", "jpg jpeg jfif", rb"\xff\xd8\xff"),
    Format("media", "GIF image", "gif", rb"GIF8[79]a"),
    Format("media", "RIFF media", "webp wav avi", rb"RIFF"),
    Format("media", "bitmap", "bmp", rb"BM"),
    Format("media", "icon", "ico cur icns", rb"\0\0[\x01\x02]\0|icns"),
    Format("media", "TIFF image", "tif tiff", rb"II[*+]\0|MM\0[*+]"),
    Format("media", "layered image", "psd xcf", rb"8BPS|gimp xcf "),
    Format("media", "PDF document", "pdf ai", rb"%PDF-"),
    Format("media", "MPEG-4 media", "avif heic mp4 m4a m4v mov", rb"....(?:ftyp|moov|mdat|wide)"),
    Format("media", "audio", "mp3 aac flac", rb"ID3|\xff[\xe0-\xfd]|fLaC"),
    Format("media", "audio", "aif aiff", rb"FORM....AIF[FC]"),
    Format("media", "Windows media", "wma wmv asf", rb"0&\xb2u\x8ef\xcf\x11"),
    Format("media", "Ogg media", "ogg oga ogv opus", rb"OggS"),
    Format("media", "Matroska video", "webm mkv", rb"\x1a\x45\xdf\xa3"),
    Format("media", "font", "ttf otf ttc woff woff2", rb"\0\x01\0\0|OTTO|true|ttcf|wOF[F2]"),
    Format("media", "font", "eot", rb".{34}LP"),
    Format("binary", "zip archive", "zip epub docx xlsx pptx odt ods odp", _ZIP),
    Format("binary", "compressed file", "gz tgz bz2", rb"\x1f\x8b|BZh"),
    Format("binary", "compressed file", "xz zst", rb"\xfd7zXZ\0|\x28\xb5\x2f\xfd"),
    Format("binary", "archive", "7z rar", rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07"),
    Format("binary", "tar archive", "tar", rb".{257}ustar"),
    Format("binary", "SQLite database", "sqlite sqlite3", rb"SQLite format 3\0"),
    Format("binary", "message catalogue", "mo", rb"\xde\x12\x04\x95|\x95\x04\x12\xde"),
    Format("binary", "table of data", "npy parquet", rb"\x93NUMPY|PAR1"),
    Format("executable", "code archive", "jar war ear aar apk whl egg nupkg", _ZIP),
    Format("executable", "code archive", "pyz", rb"(?:#![^\n]*\n)?" + _ZIP),
    Format("executable", "code archive", "hpi vsix xpi ipa", _ZIP),
    Format("executable", "code archive", "gem", rb".{257}ustar"),
    Format("executable", "ELF executable", "so o ko node", rb"\x7fELF"),
    Format("executable", "Mach-O executable", "dylib", rb"[\xce\xcf]\xfa\xed\xfe"),
    Format("executable", "Windows executable", "exe dll pyd", rb"MZ.{0,2}[\0\x90]"),
    Format("executable", "Java class or Mach-O executable", "class", rb"\xca\xfe\xba\xbe"),
    Format("executable", "WebAssembly module", "wasm", rb"\0asm"),
    Format("executable", "Python bytecode", "pyc", rb"..\r\n[\0-\3]\0\0\0"),
    Format("executable", "library or package", "a lib deb rpm", rb"!<arch>\n|\xed\xab\xee\xdb"),
    Format("executable", "Bun lockfile", "lockb", rb"#!/usr/bin/env bun\nbun-lockfile-format"),
)
_BY_EXTENSION = {name: each for each in FORMATS for name in each.extensions.split()}

# What `identify` lacks. A server runs the first seven, whatever bytes stand before their code.
_MORE_SOURCE = ("jsp", "jspx", "asp", "aspx", "cshtml", "cfm", "cgi", "ksh", "pth", "tcl", "vbs")
_MARKUP = (".md", ".markdown", ".rst", ".adoc", ".asciidoc", ".rdoc", ".textile")
_PLAIN_DOCUMENT = (
    r"(?i)(readme|change(s|log)|history|news|licen[cs]e|copying|notice|authors|contribut(ing|ors))"
    r"(\.txt)?"
)
_TEMPLATE = r"(?i)(^|/)(_?templates?|_?layouts|_includes|views|prompts)/|\.(tm?pl|j2|jinja|erb)\."
# Not `#![no_std]`, with which Rust sets an attribute.
_INTERPRETER = (
    r"#!(?!\[[^\s/]*(?!\S))\s*(?:\S*/)?(?:env\s+(?:-\S+\s+|\w+=\S*\s+)*(?:\S*/)?)?([^\s\d]*)"
)

_DATA = r"(\.(ya?ml|json|toml|ini|cfg|conf|xml|txt|properties|csv))"
_SECRET_WORD = (
    r"(secrets?([_-]?keys?)?|credentials|passwords?|(api|access|private)[_-]?keys?|kubeconfig"
    r"|vault[_-](pass|password|token))"
)
_HOLDS_SECRETS = re.compile(
    r"(^|/)#?("
    r"[^/]*\.env|\.env[._-][^/]*|\.envrc|\.dev\.vars"
    r"|[^/]*\.(pem|key|p8|p12|pfx|pkcs12|jks|jceks|keystore|keytab|ppk|kdbx|gpg|ovpn|secrets?)"
    r"|[^/]*\.(tfvars|tfstate)(\.json)?"
    r"|id_(rsa|dsa|ecdsa|ed25519)[^/]*|[._]netrc"
    r"|\.(npmrc|pypirc|htpasswd|pgpass|dockercfg|s3cfg|my\.cnf)"
    rf"|([^/]*[._-])?{_SECRET_WORD}(([._-][\w-]+)?{_DATA})?"
    r"|(service[_-]?account|client_secret)[^/]*\.json|\.docker/config\.json"
    rf"|\.(ssh|aws|gnupg|kube)/.*|\.?(secrets|credentials)/(.*/)?([^/.]+|[^/]+{_DATA})"
    r")(\.(bak|backup|old|orig|save|enc|sw[op]|\d+)|[~#]){0,3}\Z",
    re.IGNORECASE,
)
# What a file manager or a browser adds to the name of a copy.
_COPY_MARK = r"(?i) (?:- )?\(?(?:copy|\d+)\)?"


def format_named(path: str) -> Format | None:
    return _BY_EXTENSION.get(_extension(path))


def has_source_name(path: str) -> bool:
    return "text" in _tags(path)


def is_document(path: str) -> bool:
    """Whether a file is only for people to read. Most `.txt` files are a program's input."""
    name = path.rpartition("/")[2]
    is_prose = name.lower().endswith(_MARKUP) or re.fullmatch(_PLAIN_DOCUMENT, name)
    return bool(is_prose) and not re.search(_TEMPLATE, path)


def holds_secrets(path: str) -> bool:
    """Whether a file's name says so, or that of the file which it is a copy of."""
    return bool(_HOLDS_SECRETS.search(re.sub(_COPY_MARK, "", path) if " " in path else path))


def is_dotenv(path: str) -> bool:
    return "dotenv" in _tags(path)


def languages(path: str, first_line: str) -> frozenset[str]:
    """All that the name and the `#!` line say the file is written in."""
    names = _tags(path) or {_extension(path)}
    if shebang := re.match(_INTERPRETER, first_line):
        names = names | INTERPRETERS.get(shebang[1], {shebang[1]})
    if "shell" in names:
        names = {name for name in names if not name.endswith("sh")}  # All shells count as one.
    return frozenset(names - {"text", ""})


def _tags(path: str) -> set[str]:
    """Our own languages, and then the table of file types that `identify` keeps."""
    if language := language_of(path):
        return {"text", "shell" if language == "bash" else language}
    name, extension = path.rpartition("/")[2], _extension(path)
    if extension in _MORE_SOURCE:
        return {"text", extension}
    stem = "" if extension in _BY_EXTENSION else name.partition(".")[0]  # As in `Dockerfile.dev`.
    tags = EXTENSIONS.get(extension) or NAMES.get(name) or NAMES.get(stem, set())
    if not tags and re.match(r"\.env[._-]", name) and extension not in _BY_EXTENSION:
        return {"text", "dotenv"}  # As in `.env.example`.
    return tags


def _extension(path: str) -> str:
    _, dot, extension = path.rpartition("/")[2].rpartition(".")
    return extension.lower() if dot else ""
