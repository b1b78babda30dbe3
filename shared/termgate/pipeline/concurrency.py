"""How many batches a run keeps in flight, locally and on a stack."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from termgate.settings import Settings

HOSTED_CONCURRENCY, SELF_HOSTED_CONCURRENCY = 32, 3
NEW_ACCOUNT_QUOTA = 10
"""The concurrent Lambda executions that a new AWS account allows."""
RESERVED_EXECUTIONS = 4
"""Left for the API, the review page and other runs' plan stages."""
MAX_GROUP_COUNT, MAX_GROUP_SIZE = 16, 8
MAX_WAVE_SIZE = 512
"""The batch ids of a wave must fit in the run record and in a Step Functions payload."""


class StackConcurrency(NamedTuple):
    """One invocation processes a group of batches, because a function mostly waits for the network."""

    group_count: int
    """The groups in flight. Each uses up to two Lambda executions, one for each generator."""
    group_size: int

    @property
    def wave_size(self) -> int:
        """The batches between two plans: enough to limit idle workers while the slowest group finishes."""
        return min(4 * self.group_count * self.group_size, MAX_WAVE_SIZE)

    def split_batches(self, batch_ids: Sequence[str]) -> list[list[str]]:
        """Split `batch_ids` into consecutive groups of similar size, none larger than `group_size`."""
        count = max(math.ceil(len(batch_ids) / self.group_size), min(len(batch_ids), self.group_count))
        return [list(batch_ids[len(batch_ids) * n // count : len(batch_ids) * (n + 1) // count]) for n in range(count)]


def _has_only_hosted_models(settings: Settings) -> bool:
    """Hosted vendors report overload by throttling; a self-hosted server queues requests until they time out."""
    models = [model for role, model in settings.models.items() if role not in ("embedder", "translator")]
    return bool(models) and not any(model.base_url or model.provider == "local" for model in models)


def get_batch_concurrency(settings: Settings) -> int:
    """Return the maximum number of concurrent batches in a local run."""
    return settings.run.concurrency or (
        HOSTED_CONCURRENCY if _has_only_hosted_models(settings) else SELF_HOSTED_CONCURRENCY
    )


def get_stack_concurrency(settings: Settings, quota: int) -> StackConcurrency:
    """Return the concurrency for an account that allows `quota` concurrent Lambda executions."""
    if settings.run.concurrency or not _has_only_hosted_models(settings):
        return StackConcurrency(get_batch_concurrency(settings), 1)
    return StackConcurrency(max(1, min(MAX_GROUP_COUNT, (quota - RESERVED_EXECUTIONS) // 2)), MAX_GROUP_SIZE)
