"""Request sizing. Latency grows with reply length, so several short requests finish sooner than one long request.

Each request repeats the instruction and reasoning tokens and consumes part of the model's rate limit. A request is
therefore split while the time saved outweighs that cost, and merged again if its parts would only wait in the queue.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from termgate.providers.base import BatchService, ModelService
from termgate.providers.partitioning import partition_evenly
from termgate.providers.rate_limits import RateLimit, TokenCounts, compute_rate_interval, get_rate_limit

OUTPUT_TOKENS_PER_SECOND = 60
MIN_REPLY_TOKENS = 200
"""A shorter reply saves little time, since a model's time to first token is a few seconds."""
MAX_REQUEST_PARTS = 48
"""The limit for one dispatch, and the number of requests into which a short queue is divided."""
LONG_QUEUE_REPLY_SECONDS = 8
"""The minimum reply time in a long queue. Shorter requests would add cost and make a large run CPU-bound."""
QUEUE_TIME_FRACTION = 0.75
"""A merged request's reply may take this fraction of the time until the queue is empty. Below 1, earlier batches finish
first, so that they do not all reach the next stage at once.
"""


@runtime_checkable
class ChatModelService(Protocol):
    """A service whose latency grows with reply length and whose responses may report a rate limit."""

    def connect(self) -> None:
        """Import the SDK and build its client, so that requests can start on schedule."""

    def estimate_output_tokens(self, questions: Sequence[Any]) -> int: ...

    def estimate_total_tokens(self, questions: Sequence[Any]) -> TokenCounts:
        """What the vendor is expected to count against its token limits for this request."""


class RequestPartition(NamedTuple):
    """A full-size request split into parts, each a list of question indexes."""

    parts: list[list[int]]
    reply_tokens: int = 0
    total_tokens: TokenCounts = TokenCounts()
    """The tokens of all parts as one request."""
    overhead_tokens: TokenCounts = TokenCounts()
    """The tokens that each additional request adds."""

    def estimate_reply_tokens(self, part_count: int) -> int:
        return self.reply_tokens * part_count // len(self.parts)

    def estimate_tokens(self, part_count: int) -> TokenCounts:
        """Return the tokens of one request that consists of `part_count` parts."""
        return TokenCounts._make(
            overhead + (total - overhead) * part_count // len(self.parts)
            for total, overhead in zip(self.total_tokens, self.overhead_tokens, strict=True)
        )


def group_by_concept(questions: Sequence[Any], question_indexes: Sequence[int]) -> list[list[int]]:
    """Group `question_indexes` by concept id. A question without a concept forms its own group."""
    if not (question_indexes and hasattr(questions[question_indexes[0]], "subject")):
        return [[index] for index in question_indexes]
    groups: dict[str, list[int]] = {}
    for index in question_indexes:
        groups.setdefault(questions[index].subject.id, []).append(index)
    return list(groups.values())


def build_unsplit_partition[Q, A](
    service: ModelService[Q, A], questions: Sequence[Q], question_indexes: list[int]
) -> RequestPartition:
    if not isinstance(service, ChatModelService):
        return RequestPartition([question_indexes])
    selected_questions = [questions[index] for index in question_indexes]
    return RequestPartition(
        [question_indexes],
        service.estimate_output_tokens(selected_questions),
        service.estimate_total_tokens(selected_questions),
    )


def partition_requests[Q, A](
    service: ModelService[Q, A], questions: Sequence[Q], latency_value: float
) -> list[RequestPartition]:
    """Split each request of `service` into the optimal number of parts, valuing one second at `latency_value` US
    dollars.

    Only hosted chat models are split: a self-hosted server processes the parts sequentially.
    """
    partitions = [
        build_unsplit_partition(service, questions, request) for request in service.partition_questions(questions)
    ]
    if not (
        latency_value
        and isinstance(service, ChatModelService)
        and (get_rate_limit(service) or isinstance(service, BatchService))
    ):
        return partitions
    seconds_per_part = service.estimate_cost(questions[:1]) / latency_value * len(partitions)
    overhead_tokens = service.estimate_total_tokens(questions[:1])

    def split_partition(partition: RequestPartition) -> RequestPartition:
        part_count = min(
            # The k that minimizes `k * seconds_per_part + reply_seconds / k`.
            math.sqrt(partition.reply_tokens / OUTPUT_TOKENS_PER_SECOND / max(seconds_per_part, 1e-9)),
            partition.reply_tokens / MIN_REPLY_TOKENS,
            MAX_REQUEST_PARTS / len(partitions),
        )
        parts = partition_evenly(group_by_concept(questions, partition.parts[0]), max(1, round(part_count)))
        return partition._replace(parts=parts, overhead_tokens=overhead_tokens)

    return list(map(split_partition, partitions))


def count_parts_to_merge(
    partition: RequestPartition,
    remaining_count: int,
    rate: RateLimit | None,
    queued_reply_tokens: int,
    credit_seconds: float,
) -> int:
    """Return how many of the `remaining_count` parts of `partition` to send as the next request.

    A request that ends before the queue is empty delays nothing, so requests start large and shrink with the queue.
    `credit_seconds` of the `rate` limit can be used at once.
    """
    if remaining_count == 1:
        return 1
    overhead_seconds = compute_rate_interval(rate, partition.overhead_tokens)
    content_seconds = max(0.0, compute_rate_interval(rate, partition.total_tokens) - overhead_seconds)
    content_seconds *= queued_reply_tokens / partition.reply_tokens
    # If reply times fall linearly from T to 0, there are 2 * reply_seconds / T requests, and the queue takes
    # T = content_seconds + overhead_seconds * 2 * reply_seconds / T.
    reply_seconds = queued_reply_tokens / OUTPUT_TOKENS_PER_SECOND
    queue_seconds = (content_seconds + math.sqrt(content_seconds**2 + 8 * reply_seconds * overhead_seconds)) / 2
    part_seconds = partition.reply_tokens / len(partition.parts) / OUTPUT_TOKENS_PER_SECOND
    target_seconds = max(
        QUEUE_TIME_FRACTION * (queue_seconds - credit_seconds),
        min(LONG_QUEUE_REPLY_SECONDS, reply_seconds / MAX_REQUEST_PARTS),
    )
    part_count = max(1, target_seconds / part_seconds)
    # Equal requests, rather than a large one and a small remainder.
    return round(remaining_count / max(1, math.ceil(remaining_count / part_count - 0.4)))
