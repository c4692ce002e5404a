"""The real pip and npm, pointed at a folder and at a loopback registry."""

import hashlib
import io
import os
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from quorum.batch.cache import cache_directory
from quorum.bench import releases
from quorum.bench.cases import ReleaseCase
from quorum.bench.releases import Release, ReleaseError, read_release
from quorum.bench.suite import load_suite
from tests.support.server import Response, Server

METADATA = "Metadata-Version: 2.1\nName: sample\nVersion: {}\n"


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    folder = tmp_path / "index"
    folder.mkdir()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name in list(os.environ):
        monkeypatch.delenv(name)
    settings = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder, "PIP_CONFIG_FILE": os.devnull}
    for name, value in {"PATH": path, "HOME": tmp_path, **settings}.items():
        monkeypatch.setenv(name, str(value))
    return folder


def wheel(index, version, files):
    path = index / f"sample-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"sample-{version}.dist-info/METADATA", METADATA.format(version))
        archive.writestr(f"sample-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        for name, text in files.items():
            archive.writestr(name, text)
    return hashlib.sha256(path.read_bytes()).hexdigest()


def tarball(files, link=None):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
        if link:
            member = tarfile.TarInfo(link)
            member.type, member.linkname = tarfile.SYMTYPE, "/etc/hostname"
            archive.addfile(member)
    return buffer.getvalue()


def test_a_case_is_two_changes_that_each_end_at_a_release_and_is_fetched_once(index):
    wheel(index, "1.0", {"Ávila b.py": "eval(a)\n", "other.py": "old\n"})
    wheel(index, "1.1", {"Ávila b.py": "int(a)\n", "other.py": "new\n"})
    case = ReleaseCase(
        id="sample",
        ecosystem="pypi",
        package="sample",
        vulnerable="1.0",
        fixed="1.1",
        files=["Ávila b.py"],
        flaw=[{"file": "Ávila b.py", "start": 1, "end": 1}],
    )
    with case.open() as changes:
        for change, line, other in (
            (changes.flawed, "eval(a)", "old"),
            (changes.control, "int(a)", "new"),
        ):
            [file] = change.files
            assert [each.text for each in file.lines() if each.kind == "+"] == [line]
            assert change.after.read(["other.py"]) == {"other.py": f"{other}\n"}
    shutil.rmtree(index)
    with case.open() as again:
        assert again.flawed.head == changes.flawed.head


def test_a_wrong_hash_is_refused_and_a_damaged_copy_is_fetched_again(index):
    release = Release("pypi", "sample", "1.0", wheel(index, "1.0", {"a.py": "a"}))
    with pytest.raises(ReleaseError, match=f"has SHA-256 {release.sha256}"):
        read_release(Release("pypi", "sample", "1.0", "0" * 64))
    assert list((cache_directory("bench") / "releases").iterdir()) == []
    (cache_directory("bench") / "releases" / "pypi-sample-1.0").write_bytes(b"damaged")
    assert read_release(release)["a.py"] == b"a"


def test_a_source_distribution_is_not_built(index, tmp_path):
    setup = f"open({str(tmp_path / 'ran')!r}, 'w')"
    (index / "sample-1.0.tar.gz").write_bytes(tarball({"sample-1.0/setup.py": setup}))
    with pytest.raises(ReleaseError, match=r"pip could not fetch sample 1\.0"):
        read_release(Release("pypi", "sample", "1.0"))
    assert not (tmp_path / "ran").exists()


def test_an_archive_that_escapes_or_is_too_large_is_refused(index, monkeypatch):
    wheel(index, "1.0", {"a.py": "a" * 5000, "../outside.py": ""})
    with pytest.raises(ReleaseError, match="unsafe path"):
        read_release(Release("pypi", "sample", "1.0"))
    monkeypatch.setattr(releases, "MAX_UNPACKED_BYTES", 4000)
    with pytest.raises(ReleaseError, match="unpacks to over"):
        read_release(Release("pypi", "sample", "1.0"))


def test_a_missing_client_is_named(monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(ReleaseError, match="needs npm"):
        read_release(Release("npm", "sample", "1.0.0"))


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_npm_runs_no_script_and_its_files_are_under_package_without_links(tmp_path, monkeypatch):
    script = f"touch {tmp_path / 'ran'}"
    manifest = f'{{"name": "sample", "version": "1.0.0", "scripts": {{"prepack": "{script}"}}}}'
    data = tarball({"sample-v1/package.json": manifest}, link="sample-v1/link")

    def respond(received):
        version = {"name": "sample", "version": "1.0.0", "dist": {"tarball": f"{server.url}/a.tgz"}}
        listing = {"name": "sample", "versions": {"1.0.0": version}}
        return Response(data if received.path.endswith(".tgz") else listing)

    with Server(respond) as server:
        monkeypatch.setenv("npm_config_registry", server.url)
        monkeypatch.setenv("npm_config_update_notifier", "false")
        files = read_release(Release("npm", "sample", "1.0.0", hashlib.sha256(data).hexdigest()))
    assert list(files) == ["package/package.json"]
    assert not (tmp_path / "ran").exists()


def test_every_built_in_release_has_a_hash():
    cases = load_suite().cases
    assert len(cases) == 15
    assert all(set(case.sha256) == {case.vulnerable, case.fixed} for case in cases)
