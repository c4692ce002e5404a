"""Every binary format that is known by its signature."""

import pytest

from quorum.change.filetypes import FORMATS, format_named
from quorum.change.local import read_range
from tests.change.support import NOISE
from tests.support.command import run_quorum

OPENINGS = {
    "png apng": [b"\x89PNG\r\n\x1a\n"],
    "jpg jpeg jfif": [b"\xff\xd8\xff\xe0"],
    "gif": [b"GIF87a", b"GIF89a"],
    "webp wav avi": [b"RIFF"],
    "bmp": [b"BM"],
    "ico cur": [b"\x00\x00\x01\x00", b"\x00\x00\x02\x00", b"\x89PNG\r\n\x1a\n"],
    "icns": [b"icns"],
    "tif tiff": [b"II*\x00", b"MM\x00*", b"II+\x00"],
    "psd": [b"8BPS"],
    "pdf": [b"%PDF-1.7"],
    "avif heic mp4 m4a m4v mov": [b"\x00\x00\x00\nftyp", b"\x00\x00\x00\x08wide"],
    "mp3 aac": [b"ID3", b"\xff\xfb"],
    "ogg oga ogv opus": [b"OggS"],
    "flac": [b"fLaC"],
    "aif aiff": [b"FORM\x00\x01\xac\xbeAIFF", b"FORM\x00\x01\xac\xbeAIFC"],
    "wma wmv asf": [b"0&\xb2u\x8ef\xcf\x11"],
    "webm mkv": [b"\x1aE\xdf\xa3"],
    "ttf otf ttc": [b"\x00\x01\x00\x00", b"OTTO", b"true", b"ttcf"],
    "woff woff2": [b"wOFF", b"wOF2"],
    "eot": [bytes(34) + b"LP"],
    "zip jar war aar apk whl nupkg epub docx xlsx pptx odt ods odp": [b"PK\x03\x04", b"PK\x05\x06"],
    "gz tgz": [b"\x1f\x8b"],
    "bz2": [b"BZh"],
    "xz": [b"\xfd7zXZ\x00"],
    "zst": [b"(\xb5/\xfd"],
    "7z": [b"7z\xbc\xaf'\x1c"],
    "rar": [b"Rar!\x1a\x07"],
    "tar": [bytes(257) + b"ustar"],
    "xcf": [b"gimp xcf v011"],
    "ai": [b"%PDF-1.5"],
    "gem": [bytes(257) + b"ustar"],
    "ear egg pyz hpi vsix xpi ipa": [b"PK\x03\x04"],
    "sqlite sqlite3": [b"SQLite format 3\x00"],
    "mo": [b"\xde\x12\x04\x95", b"\x95\x04\x12\xde"],
    "npy parquet": [b"\x93NUMPY", b"PAR1"],
    "so o ko node": [b"\x7fELF"],
    "dylib": [b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"],
    "exe dll pyd": [b"MZ\x90\x00", b"MZP\x00"],
    "class": [b"\xca\xfe\xba\xbe"],
    "wasm": [b"\x00asm"],
    "pyc": [b"\xa7\r\r\n\x00\x00\x00\x00"],
    "a lib deb rpm": [b"!<arch>\n", b"\xed\xab\xee\xdb"],
    "lockb": [b"#!/usr/bin/env bun\nbun-lockfile-format-v0\n"],
}
FILES = {
    f"sample{number}.{extension}": opening + NOISE
    for extensions, openings in OPENINGS.items()
    for extension in extensions.split()
    for number, opening in enumerate(openings)
}


def test_every_known_format_has_a_sample():
    known = {extension for each in FORMATS for extension in each.extensions.split()}
    assert {name.partition(".")[2] for name in FILES} == known


@pytest.mark.parametrize("deleted", [False, True])
def test_each_format_is_recognised_when_added_or_deleted(repo, deleted):
    repo.commit({})
    repo.commit(FILES)
    if deleted:
        repo.commit(dict.fromkeys(FILES))
    files = read_range(repo.path, "HEAD~").files
    assert {file.path: file.content for file in files} == {p: format_named(p).kind for p in FILES}
    assert run_quorum("--base", "HEAD~", "--no-model", cwd=repo.path).returncode == 4


def test_an_extension_without_its_signature_is_no_known_format(repo):
    repo.commit({})
    repo.commit(dict.fromkeys(FILES, b"run(this)\n" + b"\x07" * 300 + NOISE))
    assert {file.content for file in read_range(repo.path, "HEAD~").files} == {"mixed"}
