from quorum.providers.memory import MemoryStore

VALUE = "x" * 1000


def test_the_entry_unused_for_longest_makes_room():
    store = MemoryStore(max_bytes=2500)
    store.put("first", VALUE, priority=1)
    store.put("second", VALUE, priority=1)
    assert store.get("first") == VALUE
    store.put("third", VALUE, priority=1)
    assert [store.get(key) for key in ("first", "second", "third")] == [VALUE, None, VALUE]


def test_a_replaced_entry_gives_its_room_back():
    store = MemoryStore(max_bytes=2500)
    store.put("kept", VALUE, priority=1)
    for number in range(10):
        store.put("replaced", f"{VALUE}{number}", priority=1)
    assert (store.get("kept"), store.get("replaced")) == (VALUE, f"{VALUE}9")
