"""Lease a batch's slots and gather their prompt context. The plan stage leaves this to the batches, which run in
parallel.
"""

from termgate.model import Concept
from termgate.pipeline.stages import case_builder, leases
from termgate.pipeline.stages.context import PipelineContext
from termgate.pipeline.stages.stage_execution import BatchContext, StageStatus, execute_stage, update_batch


def run_prepare_stage(context: PipelineContext, batch_id: str) -> StageStatus:
    def build_cases(batch_context: BatchContext) -> None:
        batch = batch_context.batch
        run = context.run_table.get(batch.run)
        assert run is not None, "a run outlives its batches"

        def lease_slots(concept: Concept) -> None:
            active_owners = leases.get_active_lease_owners(context, [concept]) if concept.leases else ()
            for language in leases.get_pending_run_languages(run, concept):
                if concept.leases.get(language) not in active_owners:
                    concept.leases[language] = batch.id

        concepts = context.termbase.edit_concepts(batch.concepts, lease_slots).values()
        owners = (c.leases.get(tag, batch.id) for c in concepts for tag in leases.get_pending_run_languages(run, c))
        if held_count := sum(not owner.startswith(f"{run.id}/") for owner in owners):
            update_batch(context, batch_id, lambda stored: setattr(stored, "held", held_count))
        leased_slots = [(c, [tag for tag in run.languages if c.leases.get(tag) == batch.id]) for c in concepts]
        batch_context.write_output("planned", case_builder.build_batch_state(context, run, batch, leased_slots))

    return execute_stage(context, batch_id, "planned", build_cases)
