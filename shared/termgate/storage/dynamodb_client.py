"""Client for one DynamoDB table: batches within service limits, retries unprocessed items, and raises one-line errors.

Uses PynamoDB's connection without its models, whose batch operations retry without backoff and then fail or loop.
"""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from itertools import batched
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, NoRegionError, ProfileNotFound
from pynamodb.connection.base import Connection, MetaTable
from pynamodb.exceptions import PynamoDBException, UpdateError
from pynamodb.expressions.condition import Condition
from pynamodb.expressions.update import Action

from termgate.errors import InputError, TermgateError
from termgate.storage.dynamodb_layout import KEY, PARTITION, Row, build_table_schema

THREAD_COUNT = 16
_GET_BATCH_SIZE, _WRITE_BATCH_SIZE = 100, 25
_MAX_STALLED_ATTEMPTS = 10


class AwsError(TermgateError):
    """AWS rejected a request or was unreachable."""


@contextmanager
def translate_aws_errors(resource_name: str) -> Iterator[None]:
    """Raise InputError for missing credentials or region, otherwise AwsError naming `resource_name`."""
    try:
        yield
    except (BotoCoreError, ClientError, PynamoDBException) as error:
        cause = getattr(error, "cause", None) or error
        if isinstance(cause, NoCredentialsError | ProfileNotFound):
            raise InputError(f"No AWS credentials: set AWS_PROFILE, or sign in with the AWS CLI. ({cause})") from error
        if isinstance(cause, NoRegionError):
            raise InputError("No AWS region: set AWS_REGION, or give your AWS profile one.") from error
        raise AwsError(f"{resource_name}: {' '.join(str(cause).split())}") from error


class ConditionFailedError(Exception):
    def __init__(self, was_retried: bool) -> None:
        self.was_retried = was_retried
        """The SDK retried the write, so an earlier attempt may have caused the condition to fail."""


class DynamoTableClient:
    def __init__(self, table: str, *, region: str | None, endpoint: str | None) -> None:
        self.table, self._resource_name = table, f"DynamoDB table {table}"
        self.connection = Connection(
            region,
            endpoint,
            connect_timeout_seconds=3,
            read_timeout_seconds=10,
            max_retry_attempts=7,
            max_pool_connections=4 * THREAD_COUNT,
        )
        self.connection.add_meta_table(MetaTable(build_table_schema(table)))
        self._pool = ThreadPoolExecutor(THREAD_COUNT, thread_name_prefix="dynamodb")
        self._last_response_date: tuple[str | None, float] = (None, 0)

    def get_server_time_ms(self) -> int:
        """Return DynamoDB's time in milliseconds, accurate to about a second. The local clock can be off by minutes."""
        date, received_at = self._last_response_date
        offset = parsedate_to_datetime(date).timestamp() - received_at if date else 0
        return int((time.time() + offset) * 1000)

    def map_concurrently[T, R](self, function: Callable[[T], R], inputs: Sequence[T]) -> list[R]:
        """Apply `function` to `inputs` in parallel. No request is in flight after this returns or raises."""
        if len(inputs) < 2:
            return [function(item) for item in inputs]
        futures = [self._pool.submit(function, item) for item in inputs]
        try:
            return [future.result() for future in futures]
        finally:
            for running_future in [future for future in futures if not future.cancel()]:
                running_future.exception()

    def _send_request(self, operation: Callable[..., dict[str, Any]], *values: Any, **options: Any) -> dict[str, Any]:
        with translate_aws_errors(self._resource_name):
            response = operation(self.table, *values, **options)
        self._last_response_date = (response["ResponseMetadata"]["HTTPHeaders"].get("date"), time.time())
        return response

    def _retry_unprocessed(self, pending: list[Any], send: Callable[[list[Any]], list[Any]]) -> None:
        """Call `send` with backoff until it returns no unprocessed items."""
        delay_seconds, stalled_attempts = 0.02, 0
        while unprocessed := send(pending):
            stalled_attempts = stalled_attempts + 1 if len(unprocessed) == len(pending) else 0
            if stalled_attempts == _MAX_STALLED_ATTEMPTS:
                raise AwsError(f"{self._resource_name} is throttling requests. Try again.")
            pending, delay_seconds = unprocessed, min(2 * delay_seconds, 2)
            time.sleep(random.uniform(0, delay_seconds))

    def get_rows(self, primary_keys: list[Row]) -> list[Row]:
        rows: list[Row] = []

        def send_get_batch(keys: list[Row]) -> list[Row]:
            response = self._send_request(self.connection.batch_get_item, keys, consistent_read=True)
            rows.extend(response["Responses"].get(self.table, ()))
            return list(response.get("UnprocessedKeys", {}).get(self.table, {}).get("Keys", ()))

        self.map_concurrently(
            lambda keys: self._retry_unprocessed(keys, send_get_batch), _split_batches(primary_keys, _GET_BATCH_SIZE)
        )
        return rows

    def put_rows(self, rows: list[Row]) -> None:
        self._write_rows(rows, "put_items", lambda request: request["PutRequest"]["Item"])

    def delete_rows(self, primary_keys: list[Row]) -> None:
        self._write_rows(primary_keys, "delete_items", lambda request: request["DeleteRequest"]["Key"])

    def _write_rows(self, rows: list[Row], parameter: str, unwrap: Callable[[Any], Row]) -> None:
        def send_write_batch(batch: list[Row]) -> list[Row]:
            response = self._send_request(self.connection.batch_write_item, **{parameter: batch})
            return [unwrap(request) for request in response.get("UnprocessedItems", {}).get(self.table, ())]

        self.map_concurrently(
            lambda some: self._retry_unprocessed(some, send_write_batch), _split_batches(rows, _WRITE_BATCH_SIZE)
        )

    def update_row(self, primary_key: Row, actions: Sequence[Action], condition: Condition) -> None:
        partition, key = primary_key[PARTITION]["S"], primary_key[KEY]["S"]
        try:
            self._send_request(self.connection.update_item, partition, key, actions=actions, condition=condition)
        except AwsError as error:
            failure = error.__cause__
            if isinstance(failure, UpdateError) and failure.cause_response_code == "ConditionalCheckFailedException":
                original: Any = failure.cause.__cause__  # type: ignore[union-attr]  # PynamoDB's copy drops metadata.
                raise ConditionFailedError(original.response["ResponseMetadata"].get("RetryAttempts", 0) > 0) from None
            raise

    def query_rows(
        self, partition: str, condition: Condition | None, *, index: str | None = None, limit: int | None = None
    ) -> list[Row]:
        rows: list[Row] = []
        start = None
        while limit is None or len(rows) < limit:
            response = self._send_request(
                self.connection.query,
                partition,
                condition,
                index_name=index,
                consistent_read=index is None,
                exclusive_start_key=start,
                limit=limit and limit - len(rows),
            )
            rows += response["Items"]
            if not (start := response.get("LastEvaluatedKey")):
                break
        return rows

    def close(self) -> None:
        self._pool.shutdown()


def _split_batches(rows: list[Row], size: int) -> list[list[Row]]:
    return list(map(list, batched(rows, size, strict=False)))
