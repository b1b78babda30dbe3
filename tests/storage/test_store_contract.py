"""Contract tests of `Store`, run against both implementations."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.errors import InputError
from termgate.storage import StoreItem, iter_pages
from termgate.storage.sqlite import SqliteStore
from termgate.storage.table import RecordTable

COLLECTION = "g:concepts"


def collect_pages(fetch, key=lambda found: found):
    result_pages, after = [], ""
    while page := fetch(after):
        result_pages.append(page)
        after = key(page[-1])
    return result_pages


def test_items_round_trip(store):
    data = {"empty": b"", "高血圧/ß #1": b"\0\1\xff", "text": b"term " * 70_000, "noise": os.urandom(350_000)}
    store.put(COLLECTION, [StoreItem("text", b"replaced"), *(StoreItem(key, value) for key, value in data.items())])
    items = store.get(COLLECTION, [*data, "text", "missing", "", "k" * 2000])
    assert items == {key: StoreItem(key, value, 1) for key, value in data.items()}
    assert store.get(COLLECTION, []) == store.get("other:concepts", data) == {}


def test_operations_exceeding_batch_size_succeed(store):
    keys = [f"k{n}" for n in range(130)]
    store.put(COLLECTION, (StoreItem(key, key.encode()) for key in keys))
    assert {key: item.data.decode() for key, item in store.get(COLLECTION, iter(keys)).items()} == {k: k for k in keys}
    store.delete(COLLECTION, iter([*keys[3:], "k5", "missing"]))
    assert set(store.get(COLLECTION, keys)) == set(keys[:3])


def test_compare_and_swap_requires_matching_version(store):
    assert store.compare_and_swap(
        COLLECTION, [StoreItem("a", b"1"), StoreItem("b", b"1"), StoreItem("ghost", b"1", 4)]
    ) == {"ghost"}
    assert store.compare_and_swap(COLLECTION, [StoreItem("a", b"2", 1, "open"), StoreItem("b", b"2", 0)]) == {"b"}
    assert store.compare_and_swap(COLLECTION, [StoreItem("a", b"3", 1)]) == {"a"}
    assert store.compare_and_swap(COLLECTION, []) == set()
    assert store.get(COLLECTION, ["a", "b", "ghost"]) == {
        "a": StoreItem("a", b"2", 2, "open"),
        "b": StoreItem("b", b"1", 1),
    }
    store.delete(COLLECTION, ["a"])
    assert store.compare_and_swap(COLLECTION, [StoreItem("a", b"4", 2)]) == {"a"}
    assert store.compare_and_swap(COLLECTION, [StoreItem("a", b"4")]) == set()


def test_concurrent_updates_are_not_lost(store):
    counter = RecordTable(store, "g:ledgers", int)
    with ThreadPoolExecutor(4) as pool:
        counter_values = list(pool.map(lambda _: counter.update("n", lambda n: (n or 0) + 1), range(16)))
    assert sorted(counter_values) == list(range(1, 17))


@pytest.mark.parametrize("collection", [COLLECTION, "glossaries"])
def test_pagination_is_stable_and_complete(store, collection):
    keys = {f"k{n}" for n in range(23)}
    store.put(collection, [StoreItem(key, b"x") for key in keys])
    store.put(collection + "2", [StoreItem("stranger", b"x")])
    result_pages = collect_pages(
        lambda after: store.list_page(collection, after=after, limit=10), lambda item: item.key
    )
    assert [len(page) for page in result_pages] == [10, 10, 3]
    ordered_keys = [item.key for page in result_pages for item in page]
    assert set(ordered_keys) == keys
    assert [item.key for page in iter_pages(store, collection) for item in page] == ordered_keys
    store.delete(collection, [ordered_keys[9]])
    assert store.list_page(collection, after=ordered_keys[9], limit=10) == result_pages[1]


def test_page_of_large_items_reaches_limit(store):
    store.put(COLLECTION, [StoreItem(f"group/{n}", os.urandom(300_000)) for n in range(5)])
    assert len(store.list_page(COLLECTION, limit=5)) == len(store.list_group(COLLECTION, "group")) == 5


def test_list_group_returns_only_matching_prefix(store):
    store.put(COLLECTION, [StoreItem(key, b"x") for key in ("a", "a/1", "a/2/x", "a/😀", "a0", "ab/1", "b/1")])
    assert [item.key for item in store.list_group(COLLECTION, "a")] == ["a/1", "a/2/x", "a/😀"]
    assert store.list_group(COLLECTION, "c") == []


def test_queue_index_reflects_item_writes(store):
    keys = [f"k{n}" for n in range(12)]
    store.compare_and_swap(COLLECTION, [StoreItem(key, b"x", 0, "open") for key in keys])
    store.compare_and_swap(COLLECTION, [StoreItem("k0", b"x", 1), StoreItem("k1", b"x", 1, "judge")])
    store.delete(COLLECTION, ["k2"])
    store.put(COLLECTION, [StoreItem("put", b"x", 0, "open")])
    result_pages = collect_pages(lambda after: store.list_queued_keys(COLLECTION, "open", after=after, limit=4))
    assert [len(page) for page in result_pages] == [4, 4, 2]
    assert {key for page in result_pages for key in page} == {*keys[3:], "put"}
    assert store.list_queued_keys(COLLECTION, "judge") == ["k1"]
    assert store.list_queued_keys("other:concepts", "open") == []


def test_list_changes_returns_latest_tracked_versions(store):
    store.compare_and_swap(COLLECTION, [StoreItem("a", b"1")], tracked=True)
    cursor = store.get_change_cursor()
    store.compare_and_swap(
        COLLECTION, [StoreItem("a", b"2", 1), StoreItem("b", b"1"), StoreItem("lost", b"1", 9)], tracked=True
    )
    store.compare_and_swap(COLLECTION, [StoreItem("untracked", b"1")])
    assert store.list_changes(COLLECTION, cursor) == {"a": 2, "b": 1}
    later_cursor = store.get_change_cursor()
    store.compare_and_swap(COLLECTION, [StoreItem("b", b"2", 1)], tracked=True)
    assert store.list_changes(COLLECTION, later_cursor)["b"] == 2
    assert store.list_changes(COLLECTION, cursor) == {"a": 2, "b": 2}
    assert store.list_changes("other:concepts", cursor) == {}


def test_blobs_round_trip_and_delete(store):
    assert store.read_blob("cache/医療/x") is None
    for data in (b"first", b"", os.urandom(2_000_000)):
        store.write_blob("cache/医療/x", data)
        assert store.read_blob("cache/医療/x") == data
    store.delete_blobs([])
    store.delete_blobs(iter(["cache/医療/x", "missing"]))
    assert store.read_blob("cache/医療/x") is None


def test_delete_blobs_by_prefix_matches_literal_prefix(store):
    names = ["cache/a_/x", "cache/a_/y/z", "cache/ab/x", "cache/A_/x"]
    for name in names:
        store.write_blob(name, b"x")
    store.delete_blobs_by_prefix("cache/a_/")
    assert [name for name in names if store.read_blob(name)] == names[2:]


def test_sqlite_rejects_newer_format_version(tmp_path, monkeypatch):
    SqliteStore(tmp_path / "db").close()
    monkeypatch.setattr("termgate.storage.FORMAT", 1)
    with pytest.raises(InputError, match="has format 3"):
        SqliteStore(tmp_path / "db")


KEYS = st.text("ab/é", min_size=1, max_size=3)
ITEMS = st.lists(
    st.builds(StoreItem, KEYS, st.binary(max_size=3), st.integers(0, 2), st.sampled_from(["", "open"])),
    max_size=4,
    unique_by=lambda item: item.key,
)


@given(st.lists(st.tuples(st.sampled_from(["put", "swap", "swap", "delete"]), ITEMS), max_size=12))
def test_sqlite_matches_dict_model(steps):
    store, model = SqliteStore(":memory:"), {}
    for action, items in steps:
        cursor, written_items = store.get_change_cursor(), {}
        if action == "put":
            store.put(COLLECTION, items)
            model |= {item.key: item._replace(version=1) for item in items}
        elif action == "delete":
            store.delete(COLLECTION, [item.key for item in items])
            model = {key: item for key, item in model.items() if key not in {i.key for i in items}}
        else:
            successful_items = [i for i in items if i.version == (model[i.key].version if i.key in model else 0)]
            written_items = {item.key: item._replace(version=item.version + 1) for item in successful_items}
            assert store.compare_and_swap(COLLECTION, items, tracked=True) == {item.key for item in items} - set(
                written_items
            )
            model |= written_items
        assert store.list_changes(COLLECTION, cursor) == {key: item.version for key, item in written_items.items()}
        assert store.get(COLLECTION, [*model, *(item.key for item in items)]) == model
        assert {item.key: item for item in store.list_page(COLLECTION)} == model
        assert set(store.list_queued_keys(COLLECTION, "open")) == {key for key, item in model.items() if item.queue}
        assert {item.key for item in store.list_group(COLLECTION, "a")} == {
            key for key in model if key.startswith("a/")
        }
    store.close()
