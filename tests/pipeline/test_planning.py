"""Batch cost estimates, and the separation of planning from leasing."""

import pytest

from termgate.pipeline import stages
from termgate.pipeline.run_records import RunRequest
from termgate.pipeline.stages import batch_scheduler
from termgate.pipeline.stages.batch_scheduler import MIN_SAMPLE_SIZE
from tests.glossary_factory import add_test_concept, create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, create_test_context, run_scripted_fill
from tests.pipeline.test_local_runner import add_generated_terms, count_rounds


@pytest.mark.parametrize(("budget", "expected_estimate_count"), [(1_000, 1), (8, 3)])
def test_estimate_is_extrapolated_only_far_below_the_budget(sqlite_store, monkeypatch, budget, expected_estimate_count):
    add_generated_terms(termbase := create_glossary(sqlite_store, targets=["de"]), 3 * MIN_SAMPLE_SIZE)
    context = create_test_context(termbase, ScriptedProviders(), batch_size=MIN_SAMPLE_SIZE)
    estimate_cost, case_counts = batch_scheduler.estimate_cost_by_role, []

    def count_cases(context, cases, policy):
        case_counts.append(len(cases))
        return estimate_cost(context, cases, policy)

    monkeypatch.setattr(batch_scheduler, "estimate_cost_by_role", count_cases)
    plan = stages.run_plan_stage(context, stages.start_run(context, RunRequest(budget=budget), "me").id, 0, capacity=3)
    estimates = [batch.estimate for batch in context.batch_table.get_many(plan.batches).values()]
    assert estimates == pytest.approx([estimates[0]] * 3)
    assert case_counts.count(MIN_SAMPLE_SIZE) == expected_estimate_count


def test_planned_batch_skips_slots_that_another_run_fills_first(sqlite_store):
    add_test_concept(termbase := create_glossary(sqlite_store, targets=["de"]), "scar")
    context = create_test_context(termbase, providers := ScriptedProviders())
    stages.run_plan_stage(context, stages.start_run(context, RunRequest(id="slow"), "rounds").id, 0, capacity=1)
    assert run_scripted_fill(termbase, providers).total.accepted == 1
    _, report = count_rounds(context, RunRequest(id="slow"))
    assert (report.outcome, report.total.slot_count) == ("complete", 0)
    assert len(providers.questions_by_role["generator_a"]) == 1


@pytest.mark.parametrize("is_leased_before_plan", [False, True])
def test_slot_that_another_run_leases_is_reported_once(sqlite_store, is_leased_before_plan):
    add_test_concept(termbase := create_glossary(sqlite_store, targets=["de", "fr"]), "scar")
    context = create_test_context(termbase, ScriptedProviders())
    other_id = stages.start_run(context, RunRequest(languages=["de"]), "other").id
    [other_batch] = stages.run_plan_stage(context, other_id, 0, capacity=1).batches
    if is_leased_before_plan:
        stages.run_prepare_stage(context, other_batch)
    stages.run_plan_stage(context, stages.start_run(context, RunRequest(id="late"), "rounds").id, 0, capacity=1)
    stages.run_prepare_stage(context, other_batch)
    _, report = count_rounds(context, RunRequest(id="late"))
    assert (report.held, report.total.accepted) == (1, 1)
