"""Runs the stages on this machine, as the state machine does on AWS."""

import dataclasses
import logging
import math
import os
import socket
import sys
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

import psutil

from termgate.pipeline import stages
from termgate.pipeline.concurrency import get_batch_concurrency
from termgate.pipeline.run_records import ReportCallback, RunReport, RunRequest
from termgate.pipeline.signals import run_interruptibly
from termgate.pipeline.stages import PipelineContext, leases
from termgate.storage import StoreError

log = logging.getLogger(__name__)

OPEN_FILE_LIMIT = 4096

_active_run_ids: set[str] = set()
"""The ids of this process's runs that have not ended."""


def run_locally(context: PipelineContext, request: RunRequest, on_progress: ReportCallback | None = None) -> RunReport:
    """Run the stages in this process.

    On Ctrl-C or SIGTERM, wait for in-flight requests, commit the completed work, and report the interruption.
    """
    _release_orphaned_batches(context)
    raise_open_file_limit()
    owner = f"{socket.gethostname()}:{os.getpid()}"
    run_record = stages.start_run(context, request, f"{owner}:{os.urandom(4).hex()}", process=owner)
    if run_record.last is not None:
        return RunReport(run_record.id, "duplicate", f"Run {run_record.id} has been started before.")

    if not request.batch_api and context.limits.deadline == math.inf:  # Otherwise a stage may pause.
        context = dataclasses.replace(context, memory_outputs={})

    def run_and_unregister() -> RunReport:
        try:
            return _schedule_batches(context, run_record.id, on_progress)
        finally:
            _active_run_ids.discard(run_record.id)

    _active_run_ids.add(run_record.id)
    return run_interruptibly(run_and_unregister, context.limits.cancelled)


def _schedule_batches(context: PipelineContext, run_id: str, on_progress: ReportCallback | None) -> RunReport:
    max_concurrency, wave = get_batch_concurrency(context.settings), 0
    running_batches: dict[Future[None], str] = {}
    errors: list[BaseException] = []
    with (
        ThreadPoolExecutor(max_concurrency) as pool,
        ThreadPoolExecutor(max_concurrency + 1) as secondary_pool,
        _cancel_on_error(context),
    ):
        secondary_pool.submit(_preload_providers, context, run_id)
        while True:
            plan = stages.run_plan_stage(
                context,
                run_id,
                wave,
                capacity=max_concurrency - len(running_batches),
                running_ids=set(running_batches.values()),
            )
            wave = plan.wave
            if plan.report:
                if errors and plan.report.outcome == "failed":
                    plan.report.message += f" The first error: {errors[0]!r}. `--verbose` shows where it arose."
                if on_progress:
                    on_progress(plan.report)
                return plan.report
            running_batches |= {
                pool.submit(process_batch, context, batch, secondary_pool): batch for batch in plan.batches
            }
            if on_progress and (run_record := context.run_table.get(run_id)):
                on_progress(run_record.report)
            if running_batches:
                has_capacity = plan.batches and len(running_batches) < max_concurrency
                for future in wait(running_batches, 0 if has_capacity else plan.seconds or None, FIRST_COMPLETED).done:
                    if isinstance(error := future.exception(), StoreError):
                        raise error  # The other batches could not store their responses either.
                    if error:
                        log.info("Batch %s failed", running_batches[future], exc_info=error)
                        errors.append(error)
                    del running_batches[future]
            else:
                context.limits.cancelled.wait(plan.seconds)


def _preload_providers(context: PipelineContext, run_id: str) -> None:
    """Import the provider SDKs while the plan stage waits for embeddings."""
    termbase, run = context.termbase, context.run_table.get(run_id)
    has_work = (run and run.listed) or termbase.store.list_queued_keys(termbase.concepts.collection, "open", limit=1)
    if has_work and (connect := getattr(context.providers, "initialize_clients", None)):
        connect()  # If this fails, the first request also fails and reports the error.


@contextmanager
def _cancel_on_error(context: PipelineContext) -> Iterator[None]:
    """Set the cancellation event on an exception, so that running batches stop sending requests for an ended run."""
    try:
        yield
    except BaseException:
        context.limits.cancelled.set()
        raise


def process_batch(context: PipelineContext, batch_id: str, secondary_pool: ThreadPoolExecutor) -> None:
    stages.run_prepare_stage(context, batch_id)
    generator_b_future = secondary_pool.submit(stages.run_generate_stage, context, batch_id, "generator_b")
    try:
        generator_a_status = stages.run_generate_stage(context, batch_id, "generator_a")
    finally:
        wait([generator_b_future])
    if "pending" in (generator_a_status, generator_b_future.result()):
        return
    if (
        stages.run_agree_stage(context, batch_id) == "pending"
        or stages.run_back_translate_stage(context, batch_id) == "pending"
    ):
        return
    while (
        stages.run_judge_stage(context, batch_id) == "done"
        and stages.run_commit_stage(context, batch_id) == "judge_again"
    ):
        pass


def raise_open_file_limit() -> None:
    """Raise RLIMIT_NOFILE: each in-flight request uses a file descriptor, and the macOS default is 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < OPEN_FILE_LIMIT:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(hard, OPEN_FILE_LIMIT) if hard >= 0 else OPEN_FILE_LIMIT, hard)
            )


def _release_orphaned_batches(context: PipelineContext) -> None:
    """Release the leases of killed or failed runs on this host, which would otherwise block slots until they expire."""
    for _, batch in list(context.batch_table.iter_records()):
        host, _, pid = batch.process.rpartition(":")
        if host != socket.gethostname():
            continue
        if batch.run not in _active_run_ids if int(pid) == os.getpid() else not psutil.pid_exists(int(pid)):
            leases.release_batch(context, batch)
            context.batch_table.delete([batch.id])
