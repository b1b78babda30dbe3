"""Store size depends on the glossary's size, not on the number of runs."""

import time

import pytest

from termgate.pipeline.glossary_status import get_glossary_status
from termgate.pipeline.stages import run_cleanup
from termgate.providers.dispatch.budget import BudgetLedger, RunBudget
from termgate.storage import iter_pages
from termgate.termbase.termbase import COLLECTIONS
from tests.glossary_factory import add_test_concept, create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, create_test_context, run_scripted_fill


@pytest.fixture
def termbase(sqlite_store):
    return create_glossary(sqlite_store, targets=["de"])


@pytest.fixture
def advance_clock(monkeypatch):
    now, offsets = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: now() + sum(offsets))
    return lambda days=1: offsets.append(days * run_cleanup.SECONDS_PER_DAY)


def list_collection_keys(termbase, name):
    return [item.key for page in iter_pages(termbase.store, termbase.get_collection_name(name)) for item in page]


def test_responses_are_cached_only_for_concepts_with_pending_slots(termbase):
    add_test_concept(termbase, "scar")
    mole = add_test_concept(termbase, "mole")
    run_scripted_fill(termbase, ScriptedProviders(forms={"mole": "Falsch"}, rejected_texts=["Falsch"]))
    assert {key.partition("/")[0] for key in list_collection_keys(termbase, "answers")} == {mole.id}


def test_store_size_is_bounded_and_total_cost_is_preserved(termbase, advance_clock):
    providers, counts = ScriptedProviders(forms={"mole": "Falsch"}, rejected_texts=["Falsch"]), []
    add_test_concept(termbase, "scar"), add_test_concept(termbase, "mole")
    for day in range(365):
        RunBudget(termbase.get_table("ledgers", BudgetLedger), f"discover-{day}").open_ledger(1)
        last_report = run_scripted_fill(termbase, providers)
        advance_clock()
        if day in (120, 364):
            counts.append({name: len(list_collection_keys(termbase, name)) for name in COLLECTIONS})
    assert counts[0] == counts[1]
    assert (get_glossary_status(termbase).cost, get_glossary_status(termbase).last_run) == (
        pytest.approx(providers.billed_cost),
        last_report,
    )


def test_compaction_counts_each_run_once_after_crash(termbase, advance_clock, monkeypatch):
    add_test_concept(termbase, "scar")
    run_scripted_fill(termbase, providers := ScriptedProviders())
    advance_clock(100)
    with monkeypatch.context() as patch_context:
        patch_context.setattr(termbase.store, "delete", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run_cleanup.compact_expired_runs(create_test_context(termbase, providers))
    advance_clock(2)
    run_cleanup.compact_expired_runs(create_test_context(termbase, providers))
    assert (list_collection_keys(termbase, "runs"), get_glossary_status(termbase).cost) == (
        [run_cleanup.AGGREGATE_RUN_ID],
        pytest.approx(providers.billed_cost),
    )
