"""The only stage that decides whether a run continues, waits, moves to a new execution or finishes."""

import math
import time
from collections.abc import Collection

import msgspec

from termgate.errors import InputError
from termgate.pipeline.run_records import BatchRecord, PlanStageResult, RunRecord, RunReport, SlotOutcomeCounts
from termgate.pipeline.stages import leases, run_cleanup, source_vectors
from termgate.pipeline.stages.batch_scheduler import BatchScheduler, open_new_languages
from termgate.pipeline.stages.context import PipelineContext
from termgate.providers.dispatch.budget import BudgetLedger
from termgate.providers.dispatch.request_dispatcher import PausedError

MAX_FAILED_BATCHES = 20
"""A run stops once this many batches have failed and none has been committed."""


def run_plan_stage(
    context: PipelineContext,
    run_id: str,
    wave: int,
    *,
    capacity: int,
    running_ids: Collection[str] = (),
    execution_limit: int | None = None,
) -> PlanStageResult:
    """Count the ended batches and schedule up to `capacity` more.

    `wave` is 0 at first and then that of the last result; a repeated call returns the same result. `running_ids` lists
    the batches still being processed; any other that is neither committed nor pending has failed. `execution_limit`
    bounds the calls in one state machine execution.
    """
    if (run := context.run_table.get(run_id)) is None:
        raise InputError(f"There is no run {run_id!r}.")
    previous_plan = run.last
    if previous_plan is None or (wave == previous_plan.wave and previous_plan.action != "finish"):
        run.last = _compute_next_plan(context, run, wave + 1, capacity, running_ids, execution_limit)
        updated_run = run
        run = context.run_table.update(
            run_id, lambda stored: stored if stored and stored.last != previous_plan else updated_run
        )
    assert run.last is not None
    # These steps follow the write, so a repeated call repeats them and a crash in between loses nothing.
    context.batch_table.delete(run.counted)
    if run.last.action == "finish":
        run_cleanup.compact_expired_runs(context)
    surplus_ratio = (
        max(0.0, context.get_budget(run_id).read_ledger().limit / run.promised - 1)
        if run.batch_api and run.promised
        else 0
    )

    def resume_batch(_: str, batch: BatchRecord | None) -> BatchRecord | None:
        if batch is None or batch.state != "running":
            return None
        batch.resume = 0  # Unless a stage sets it again, the batch will have ended or failed.
        batch.may_hold = batch.for_judge + batch.estimate * surplus_ratio
        return batch

    context.batch_table.update_many(run.resumed, resume_batch)
    return run.last


def _compute_next_plan(
    context: PipelineContext,
    run: RunRecord,
    wave: int,
    capacity: int,
    running_ids: Collection[str],
    execution_limit: int | None,
) -> PlanStageResult:
    budget = context.get_budget(run.id)
    ledger = budget.read_ledger()
    is_stopping = ledger.halted or context.limits.cancelled.is_set()
    active_batches = _count_ended_batches(context, run, running_ids, is_stopping)
    pending = [batch for batch in active_batches if batch.id not in running_ids]
    if (
        is_stopping
        or ledger.trouble == "budget"
        or (run.report.failed_batches >= MAX_FAILED_BATCHES and not run.report.languages)
    ):
        run.queues = []

    for token in ledger.held:
        # A reservation with no in-flight request results from a crash, and could block other requests indefinitely.
        reservation_owner, is_immediate, _ = token.partition("/now/")
        if is_immediate and reservation_owner not in running_ids:
            budget.abandon_reservations(token)

    run.resumed, run.load = [], run.load + 1
    if execution_limit is not None and run.load > execution_limit and (active_batches or run.queues):
        run.load = 0
        return PlanStageResult("hand_over", run.id, wave)
    resumable_ids = [batch.id for batch in pending if batch.resume <= time.time()][:capacity]
    new_batches = _schedule_new_batches(
        context, run, capacity - len(resumable_ids), ledger.remaining_budget - sum(b.estimate for b in active_batches)
    )
    context.batch_table.put_many({batch.id: batch for batch in new_batches})
    run.batches += [batch.id for batch in new_batches]
    run.resumed = resumable_ids
    _update_report_costs(run, budget.read_ledger())
    if resumable_ids or new_batches:
        return PlanStageResult("continue", run.id, wave, resumable_ids + [batch.id for batch in new_batches])
    if active_batches or run.queues:
        earliest_resume = min((batch.resume for batch in pending), default=0)
        return PlanStageResult("wait", run.id, wave, seconds=max(0, math.ceil(earliest_resume - time.time())))
    budget.abandon_reservations("")
    return PlanStageResult("finish", run.id, wave, report=_finalize_report(context, run, budget.read_ledger()))


def _count_ended_batches(
    context: PipelineContext, run: RunRecord, running_ids: Collection[str], is_stopping: bool
) -> list[BatchRecord]:
    """Add the batches that have ended to the report, and return the others."""
    active_batches, run.counted = [], []
    for batch in context.batch_table.get_many(run.batches).values():
        is_pending = batch.state == "running" and batch.resume and not is_stopping
        if batch.id in running_ids or is_pending:
            active_batches.append(batch)
            continue
        if batch.state != "done":
            leases.release_batch(context, batch)
            context.get_budget(run.id).abandon_reservations(f"{batch.id}/")
            run.report.failed_batches += not batch.resume
        for language, counts in batch.tallies.items():
            run.report.languages.setdefault(language, SlotOutcomeCounts()).add_counts(counts)
        run.report.held += batch.held
        run.counted.append(batch.id)
    run.batches = [batch.id for batch in active_batches]
    return active_batches


def _schedule_new_batches(
    context: PipelineContext, run: RunRecord, capacity: int, remaining_budget: float
) -> list[BatchRecord]:
    if not run.queues or capacity <= 0:
        return []
    checkpoint = (run.queues, run.cursor, run.report.held, run.promised)
    try:
        open_new_languages(context, run)
        scheduler = BatchScheduler(context, run)
        batches = scheduler.create_batches(capacity, remaining_budget)
        if batches and run.sources is None:
            embedder = context.embedder if run.report.policy == "strict" else None
            run.sources = (
                source_vectors.update_vector_index(
                    context.termbase, embedder, context.create_dispatcher(run.id, "plan")
                )
                if embedder
                else ""
            )
    except PausedError:
        run.queues, run.cursor, run.report.held, run.promised = checkpoint
        return []
    if scheduler.is_over_budget and run.batch_api and (batches or run.batches):
        # Jobs release budget as they end, but using it would take two more job rounds of up to a day each.
        budget = context.get_budget(run.id)
        budget.record_outcome(
            "budget", f"The budget of ${budget.read_ledger().limit:g} does not cover another batch job."
        )
        run.queues = []
    elif scheduler.is_over_budget and not batches and not run.batches:
        context.get_budget(run.id).record_budget_exhausted()
        run.queues = []
    return batches


def _update_report_costs(run: RunRecord, ledger: BudgetLedger) -> None:
    report = run.report
    report.cost, report.unconfirmed, report.unbatched = ledger.total_cost, ledger.unconfirmed, ledger.unbatched
    report.notes = ledger.notes
    report.cost_by_role = {role: sum(by_language.values()) for role, by_language in ledger.spent.items()}
    shared_cost = sum(by_language.get("", 0) for by_language in ledger.spent.values()) / max(1, len(report.languages))
    for language, counts in report.languages.items():
        counts.cost = shared_cost + sum(by_language.get(language, 0) for by_language in ledger.spent.values())


def _finalize_report(context: PipelineContext, run: RunRecord, ledger: BudgetLedger) -> RunReport:
    report = run.report
    _update_report_costs(run, ledger)
    report.languages = {
        language: report.languages[language] for language in run.languages if language in report.languages
    }
    if context.limits.cancelled.is_set():
        report.outcome, report.message = "interrupted", "Interrupted."
    elif ledger.trouble:
        report.outcome, report.message = ledger.trouble, ledger.message
    elif report.failed_batches:
        report.outcome, report.message = "failed", f"{report.failed_batches} of the run's batches failed."
    run.listed = []
    return msgspec.structs.replace(report)
