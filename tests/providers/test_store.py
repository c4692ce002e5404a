import math
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from quorum.providers import store as store_module
from quorum.providers.signing import Signer
from quorum.providers.store import DirectoryStore

SIGNER = Signer.from_secret("a cache key")


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "cache"


@pytest.fixture(params=[None, SIGNER], ids=["unsigned", "signed"])
def store(request, directory):
    return DirectoryStore(directory, request.param)


@pytest.fixture
def entry(store, directory):
    store.put("key", "value", priority=1)
    [path] = directory.glob("*.quorum*")
    return path


@pytest.mark.parametrize("value", ["", "a\r\nb\n", "é\udcff\x00"])
def test_any_text_comes_back_under_any_key(store, value):
    assert store.get("../../key") is None
    store.put("../../key", value, priority=1)
    assert store.get("../../key") == value


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data.replace(b"value", b"other"),
        lambda data: b"\xff" + data,
        lambda data: "é".encode() + data,
    ],
)
def test_a_damaged_entry_is_a_miss(store, entry, damage):
    entry.write_bytes(damage(entry.read_bytes()))
    assert store.get("key") is None


def test_an_entry_cannot_pass_for_another(store, entry, directory):
    store.put("other", "planted", priority=1)
    [other] = set(directory.glob("*.quorum*")) - {entry}
    other.replace(entry)
    assert store.get("key") is None


def test_an_older_format_is_a_miss(store, entry, monkeypatch):
    monkeypatch.setattr(store_module, "FORMAT_VERSION", store_module.FORMAT_VERSION + 1)
    assert store.get("key") is None


@pytest.mark.parametrize("forger", [None, Signer.from_secret("a guess")])
def test_an_unsigned_or_forged_entry_is_a_miss(directory, forger):
    DirectoryStore(directory, forger).put("key", "value", priority=1)
    assert DirectoryStore(directory, SIGNER).get("key") is None


def test_a_link_is_neither_read_nor_written_through(store, entry, tmp_path):
    target = entry.rename(tmp_path / "elsewhere")
    before = target.read_bytes()
    entry.symlink_to(target)
    assert store.get("key") is None
    store.put("key", "new", priority=1)
    assert (store.get("key"), target.read_bytes()) == ("new", before)


def test_a_signed_store_does_not_follow_a_link_in_place_of_its_directory(directory, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    directory.symlink_to(tmp_path / "elsewhere")
    DirectoryStore(directory, SIGNER).put("key", "value", priority=1)
    assert not list(directory.iterdir())


def huge(path):
    path.touch()
    os.truncate(path, 2**36)


@pytest.mark.parametrize("plant", [os.mkfifo, os.mkdir, huge])
def test_a_special_or_huge_file_is_a_miss(store, entry, plant, directory):
    entry.unlink()
    plant(entry)
    assert store.get("key") is None
    store.put("key", "value", priority=1)
    assert list(directory.glob("*.quorum*")) == [entry]


def test_a_directory_that_cannot_be_made_is_an_empty_store(store, directory):
    directory.write_text("a file")
    store.put("key", "value", priority=1)
    assert store.get("key") is None


def test_it_stays_bounded_and_removes_only_its_own_least_used_files(directory):
    store = DirectoryStore(directory, max_bytes=100_000)
    store.put("finding", "blocks", priority=math.inf)
    store.put("used", "often", priority=1)
    notes = directory / "notes.quorum"
    notes.write_text("mine")
    os.utime(notes, (0, 0))
    for number in range(100):
        store.put(str(number), "x" * 5000, priority=1)
        assert store.get("used") == "often"
        assert sum(path.stat().st_size for path in directory.glob("*.quorum*")) <= 100_000
    assert (store.get("finding"), store.get("0"), notes.read_text()) == ("blocks", None, "mine")
    assert store.get("99")


def test_concurrent_writers_never_show_half_an_entry(directory):
    def churn(letter):
        store = DirectoryStore(directory, SIGNER)
        seen = set()
        for _ in range(30):
            store.put("key", letter * 100_000, priority=1)
            seen.add(store.get("key"))
        return seen

    with ThreadPoolExecutor(4) as pool:
        seen = set().union(*pool.map(churn, "abcd"))
    assert seen <= {letter * 100_000 for letter in "abcd"}


@pytest.mark.parametrize("derive", [Signer.from_secret, Signer.from_api_key])
def test_a_signature_holds_for_one_secret_and_one_message(derive):
    signature = derive("one").sign(b"data")
    assert derive("one").verify(b"data", signature)
    assert not derive("one").verify(b"other", signature)
    assert not derive("two").verify(b"data", signature)
