"""Runs one stage for a group of batches, in one Lambda invocation."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from termgate.pipeline.stages.stage_execution import StageStatus

_STATUS_PRIORITY: tuple[StageStatus, ...] = ("judge_again", "done", "pending")


def run_stage_for_group(run_stage: Callable[[str], StageStatus], batch_ids: Sequence[str]) -> StageStatus:
    """Return `pending` only if every batch is pending. An exception is raised after all other batches have finished."""
    with ThreadPoolExecutor(len(batch_ids)) as pool:
        futures = [pool.submit(run_stage, batch_id) for batch_id in batch_ids]
    return min((future.result() for future in futures), key=_STATUS_PRIORITY.index)
