"""Delete obsolete run data, so that store size depends on the glossary's size and not on its age."""

import time
from collections.abc import Iterable

from termgate.gate import slot_transitions
from termgate.model import Concept
from termgate.pipeline.run_records import PlanStageResult, RunRecord, RunReport
from termgate.pipeline.stages.context import PipelineContext
from termgate.providers.dispatch.budget import BudgetLedger
from termgate.providers.dispatch.response_cache import ResponseCache

SECONDS_PER_DAY = 86_400
RETENTION_SECONDS = 90 * SECONDS_PER_DAY
"""The period for which Step Functions retains an execution name."""
AGGREGATE_RUN_ID = "(earlier runs)"
"""The id of the run and ledger that aggregate the cost of all expired runs. It is not a valid run id."""
MAX_RUNS_PER_COMPACTION = 2_000


def delete_obsolete_responses(context: PipelineContext, concepts: Iterable[Concept]) -> None:
    ResponseCache(context.termbase).delete_responses(
        concept.id for concept in concepts if not (concept.leases or slot_transitions.get_queue_name(concept))
    )


def compact_expired_runs(context: PipelineContext) -> None:
    """Aggregate the cost of expired runs and delete their records, at most once a day. Idempotent."""
    ledgers, now = context.termbase.get_table("ledgers", BudgetLedger), time.time()
    if (aggregate := ledgers.get(AGGREGATE_RUN_ID)) and now < aggregate.opened + SECONDS_PER_DAY:
        return
    runs, ledgers_by_id = dict(context.run_table.iter_records()), dict(ledgers.iter_records())
    # A ledger without a run, such as that of term extraction, is not part of the glossary's cost.
    start_times = {key: ledger.opened for key, ledger in ledgers_by_id.items()} | {
        key: run.started for key, run in runs.items()
    }
    expired_ids = [
        key for key, started in start_times.items() if key != AGGREGATE_RUN_ID and started < now - RETENTION_SECONDS
    ][:MAX_RUNS_PER_COMPACTION]

    def aggregate_costs(stored: BudgetLedger | None) -> BudgetLedger:
        if stored != aggregate:  # Another run is compacting concurrently.
            return stored or BudgetLedger(0.0)
        stored = stored or BudgetLedger(0.0)
        for key in (set(expired_ids) & runs.keys() & ledgers_by_id.keys()) - set(stored.folded):
            for role, by_language in ledgers_by_id[key].spent.items():
                sums = stored.spent.setdefault(role, {})
                for language, cost in by_language.items():
                    sums[language] = sums.get(language, 0) + cost
        stored.folded, stored.opened = (
            list(dict.fromkeys([*(key for key in stored.folded if key in start_times), *expired_ids])),
            now,
        )
        return stored

    if aggregated_ids := ledgers.update(AGGREGATE_RUN_ID, aggregate_costs).folded:
        report = RunReport(AGGREGATE_RUN_ID)
        context.run_table.put_many(
            {
                AGGREGATE_RUN_ID: RunRecord(
                    AGGREGATE_RUN_ID,
                    "",
                    0,
                    [],
                    report,
                    last=PlanStageResult("finish", AGGREGATE_RUN_ID, 0, report=report),
                )
            }
        )
        context.run_table.delete(aggregated_ids)
        ledgers.delete(aggregated_ids)
