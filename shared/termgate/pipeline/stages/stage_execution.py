"""Stage execution. A batch's intermediate outputs pass between stages through the store, not the state machine."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Literal

import msgspec

from termgate.pipeline.run_records import BatchRecord
from termgate.pipeline.stages.context import PipelineContext
from termgate.providers.dispatch.request_dispatcher import PausedError

StageStatus = Literal["done", "pending", "judge_again"]
"""After `pending`, skip the batch's remaining stages: the plan stage will schedule it again."""

LEASE_SECONDS = 3600
MAX_WAIT_SECONDS = 1800
MAX_JOBS_BY_ROLE = {"judge": 2}
"""The limit per batch; other roles get one job. A run therefore waits for jobs at most three times."""
STAGE_OUTPUT_NAMES = ("planned", "generator_a", "generator_b", "agreed", "checked", "judged")


class BatchContext:
    """The dispatcher and stored stage outputs of a running batch whose leases have been renewed."""

    def __init__(self, context: PipelineContext, batch: BatchRecord) -> None:
        self.context, self.batch, self.store = context, batch, context.termbase.store
        self.dispatcher = context.create_dispatcher(batch.run, batch.id, batch.haste)
        self.dispatcher.rank = batch.ordinal
        exhausted_roles = {role: -1.0 for role in batch.jobs if batch.jobs.count(role) >= MAX_JOBS_BY_ROLE.get(role, 1)}
        self.dispatcher.job_reservation_limits = {"judge": batch.may_hold} | exhausted_roles

    def _build_blob_key(self, name: str) -> str:
        return f"work/{self.context.termbase.glossary.name}/{self.batch.id}/{name}"

    def has_output(self, name: str) -> bool:
        if (outputs := self.context.memory_outputs) is not None:
            return self._build_blob_key(name) in outputs
        return self.store.read_blob(self._build_blob_key(name)) is not None

    def read_output[T](self, name: str, output_type: type[T]) -> T:
        if (outputs := self.context.memory_outputs) is not None:
            if isinstance(value := outputs.get(self._build_blob_key(name)), output_type):
                return value
        elif (data := self.store.read_blob(self._build_blob_key(name))) is not None:
            return msgspec.msgpack.decode(data, type=output_type)
        raise _StageNotReadyError

    def write_output(self, name: str, value: object) -> None:
        if (outputs := self.context.memory_outputs) is not None:
            outputs[self._build_blob_key(name)] = value
        else:
            self.store.write_blob(self._build_blob_key(name), msgspec.msgpack.encode(value))

    def delete_outputs(self, *names: str) -> None:
        keys = [self._build_blob_key(name) for name in names or STAGE_OUTPUT_NAMES]
        if (outputs := self.context.memory_outputs) is not None:
            for key in keys:
                outputs.pop(key, None)
        else:
            self.store.delete_blobs(keys)


class _StageNotReadyError(Exception):
    """An earlier stage is pending."""


def update_batch(context: PipelineContext, batch_id: str, change: Callable[[BatchRecord], None]) -> BatchRecord | None:
    """Apply `change` to the batch if it is still running."""

    def apply_if_running(_: str, batch: BatchRecord | None) -> BatchRecord | None:
        if batch is None or batch.state != "running":
            return None
        change(batch)
        return batch

    return context.batch_table.update_many([batch_id], apply_if_running).get(batch_id)


def execute_stage(
    context: PipelineContext,
    batch_id: str,
    output: str | None,
    stage_function: Callable[[BatchContext], StageStatus | None],
) -> StageStatus:
    """Call `stage_function`, unless `output` already exists or the batch has ended."""

    def renew_lease(batch: BatchRecord) -> None:
        if batch.expires < time.time() + LEASE_SECONDS - 60:
            batch.expires = time.time() + LEASE_SECONDS

    def pause_batch(batch: BatchRecord) -> None:
        if seconds and batch.resume <= time.time():  # Both generators may request a pause; count it once.
            batch.pauses += 1
        delay = min(MAX_WAIT_SECONDS, seconds * 1.5 ** min(batch.pauses - 1, 10)) * context.limits.time_scale
        batch.resume = max(batch.resume, time.time() + delay)
        batch.expires = batch.resume + LEASE_SECONDS
        batch.jobs += [submitted_role] if submitted_role else []

    if (batch := update_batch(context, batch_id, renew_lease)) is None:
        return "done"
    batch_context = BatchContext(context, batch)
    # With stored outputs, a stage also waits for the store and for batch APIs, so the lock would serialize I/O.
    compute_lock = nullcontext() if context.memory_outputs is None else context.limits.compute_lock.hold_lock()
    try:
        with compute_lock:
            return "done" if output and batch_context.has_output(output) else stage_function(batch_context) or "done"
    except _StageNotReadyError:
        return "pending"
    except PausedError as error:
        seconds, submitted_role = error.seconds, error.submitted_role
        update_batch(context, batch_id, pause_batch)
        return "pending"
