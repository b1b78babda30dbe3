"""Tests of the DynamoDB store for service behavior that moto does not simulate."""

import json
import subprocess
import sys
import time
from email.utils import formatdate

import pytest

from termgate.errors import InputError
from termgate.storage import StoreItem, dynamodb
from termgate.storage import dynamodb_layout as layout
from termgate.storage.dynamodb import DynamoStore
from termgate.storage.dynamodb_client import AwsError
from tests.aws.store import get_aws_client

COLLECTION = "g:concepts"


@pytest.fixture
def store(dynamodb_store, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    dynamodb_store.put("warm", [StoreItem("up", b"")])
    return dynamodb_store


def get_event_emitter(store):
    return store._requests.connection.client.meta.events


def record_requests(store):
    requests = []
    get_event_emitter(store).register(
        "before-call.*", lambda model, params, **_: requests.append((model.name, params["body"])) and None
    )
    return requests


def create_second_store():
    return DynamoStore("termgate", "termgate")


def test_reads_use_one_consistent_request_each(store):
    requests = record_requests(store)
    store.get(COLLECTION, map(str, range(100)))
    store.list_page("glossaries")
    store.list_group("g:log", "id")
    assert [name for name, _ in requests] == ["BatchGetItem", "Query", "Query"]
    assert all(b'"ConsistentRead"' in body for _, body in requests)


def test_only_writes_store_format_version(dynamodb_store, monkeypatch):
    dynamodb_store.get(COLLECTION, ["a"])
    assert get_aws_client("dynamodb").scan(TableName="termgate")["Count"] == 0
    dynamodb_store.compare_and_swap(COLLECTION, [StoreItem("a", b"1")])
    monkeypatch.setattr("termgate.storage.FORMAT", 1)
    second_store = create_second_store()
    for _ in range(2):
        with pytest.raises(InputError, match="has format 3"):
            second_store.get(COLLECTION, ["a"])


def test_unprocessed_items_and_keys_are_retried(store, monkeypatch):
    connection = store._requests.connection
    send = connection._make_api_call

    def process_partial_batch(operation, arguments):
        request_items = arguments["RequestItems"]["termgate"]
        if operation == "BatchGetItem":
            processed, unprocessed = (
                request_items | {"Keys": request_items["Keys"][:3]},
                {"UnprocessedKeys": {"termgate": {"Keys": request_items["Keys"][3:]}}},
            )
        else:
            processed, unprocessed = request_items[:3], {"UnprocessedItems": {"termgate": request_items[3:]}}
        return send(operation, {"RequestItems": {"termgate": processed}}) | unprocessed

    monkeypatch.setattr(connection, "_make_api_call", process_partial_batch)
    keys = [str(n) for n in range(40)]
    store.put(COLLECTION, [StoreItem(key, b"x") for key in keys])
    assert set(store.get(COLLECTION, keys)) == set(keys)
    store.delete(COLLECTION, keys)
    assert store.get(COLLECTION, keys) == {}


def test_persistent_throttling_raises_error(store, monkeypatch):
    def return_all_unprocessed(_, arguments):
        return {"UnprocessedItems": arguments["RequestItems"], "ResponseMetadata": {"HTTPHeaders": {}}}

    monkeypatch.setattr(store._requests.connection, "_make_api_call", return_all_unprocessed)
    with pytest.raises(AwsError, match="throttling"):
        store.put(COLLECTION, [StoreItem("a", b"x")])


def drop_first_response(store, *, is_committed, concurrent_write_count=0):
    """Simulate a timeout on the next write, followed by `concurrent_write_count` writes from another client."""
    dropped_requests = []

    def intercept_first_request(request, **_):
        if not dropped_requests:
            dropped_requests.append(request)
            if not is_committed:
                request.body = json.dumps(json.loads(request.body) | {"TableName": "nowhere"}).encode()

    def trigger_retry(attempts, **_):
        if attempts == 1 and len(dropped_requests) == 1:
            dropped_requests.append(None)
            second_store = create_second_store()
            for _ in range(concurrent_write_count):
                current = second_store.get(COLLECTION, ["a"]).get("a", StoreItem("a", b""))
                assert not second_store.compare_and_swap(COLLECTION, [current._replace(data=b"theirs")])
            return 0  # Retry delay in seconds; botocore retries as after a timeout.
        return None

    get_event_emitter(store).register_first("before-send.dynamodb.UpdateItem", intercept_first_request)
    get_event_emitter(store).register_first("needs-retry.dynamodb.UpdateItem", trigger_retry)


@pytest.mark.parametrize(
    ("is_committed", "concurrent_write_count", "expected_conflicts"),
    [(True, 0, set()), (True, 3, set()), (False, 0, set()), (False, 1, {"a"})],
)
def test_retried_write_reports_actual_outcome(store, is_committed, concurrent_write_count, expected_conflicts):
    drop_first_response(store, is_committed=is_committed, concurrent_write_count=concurrent_write_count)
    assert store.compare_and_swap(COLLECTION, [StoreItem("a", b"mine")]) == expected_conflicts
    assert store.get(COLLECTION, ["a"])["a"].version == concurrent_write_count + (not expected_conflicts)


def test_retried_write_with_unknown_outcome_raises_error(store):
    drop_first_response(store, is_committed=True, concurrent_write_count=layout.WRITE_TOKEN_COUNT)
    with pytest.raises(AwsError, match="Cannot tell"):
        store.compare_and_swap(COLLECTION, [StoreItem("a", b"mine")])


@pytest.fixture
def fake_clock(store, monkeypatch):
    """A one-element list with the store's time in seconds, which the test advances."""
    now = [1_000_000]
    monkeypatch.setattr(store._requests, "get_server_time_ms", lambda: now[0] * 1000)
    return now


def test_list_changes_tolerates_index_lag(store, fake_clock):
    changes, cursor, start = {}, store.get_change_cursor(), fake_clock[0]
    for elapsed in range(0, 80, 4):
        if elapsed == 60:
            fake_clock[0] = start
            store.compare_and_swap(COLLECTION, [StoreItem("late", b"x")], tracked=True)
        fake_clock[0] = start + elapsed
        since, cursor = cursor, store.get_change_cursor()
        changes |= store.list_changes(COLLECTION, since)
    assert changes == {"late": 1}


def test_incremental_polls_do_not_reread_changes(store, fake_clock):
    store.compare_and_swap(COLLECTION, [StoreItem(str(n), b"x") for n in range(10)], tracked=True)
    queried_items = []
    get_event_emitter(store).register(
        "after-call.dynamodb.Query", lambda parsed, **_: queried_items.extend(parsed["Items"])
    )
    fake_clock[0] += 20
    for _ in range(5):
        fake_clock[0] += 1
        assert len(store.list_changes(COLLECTION, store.get_change_cursor())) == 10
    assert len(queried_items) == 10
    fake_clock[0] += 100
    assert store.list_changes(COLLECTION, store.get_change_cursor()) == {}


def test_slow_write_updates_timestamp(store, fake_clock, monkeypatch):
    monkeypatch.setattr(dynamodb, "SLOW_WRITE_MS", 0)
    get_event_emitter(store).register(
        "after-call.dynamodb.UpdateItem", lambda **_: fake_clock.__setitem__(0, 1_000_500)
    )
    store.compare_and_swap(COLLECTION, [StoreItem("a", b"x")], tracked=True)
    assert store.list_changes(COLLECTION, store.get_change_cursor()) == {"a": 1}


def test_change_cursor_uses_server_clock(store):
    def advance_date_header(parsed, **_):
        parsed["ResponseMetadata"]["HTTPHeaders"]["date"] = formatdate(time.time() + 3600, usegmt=True)

    get_event_emitter(store).register("after-call.*", advance_date_header)
    store.get(COLLECTION, ["a"])
    assert store.get_change_cursor() / 1000 - time.time() == pytest.approx(3600, abs=30)


def test_large_items_are_compressed_and_keys_use_all_shards():
    assert (
        len(layout.encode_attributes(COLLECTION, StoreItem("a", b'{"state":"accepted"}' * 200), 1)[layout.DATA]["B"])
        < 1000
    )
    assert {layout.compute_shard_index(COLLECTION, f"{n:012x}") for n in range(100)} == set(range(layout.SHARD_COUNT))


def test_missing_table_raises_one_line_error(store):
    with pytest.raises(AwsError, match=r"^DynamoDB table absent: [^\n]*ResourceNotFound[^\n]*$"):
        DynamoStore("absent", "termgate").get(COLLECTION, ["a"])


def test_publish_document_is_idempotent(store):
    store.publish_document("cache/a b", b"first")
    link = store.publish_document("cache/a b", b"not written")
    assert link.startswith("https://termgate.s3.")
    assert all(part in link for part in ("/cache/a%20b?", "X-Amz-Expires=300"))
    assert store.read_blob("cache/a b") == b"first"


def test_store_initialization_skips_s3_imports():
    code = "import sys, termgate.storage.dynamodb as d; d.DynamoStore('t', 'b'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"boto3", "termgate.storage.s3_blobs"}.intersection(modules)
