"""The stages, through the local runner."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from termgate.editing import apply_term_correction
from termgate.model import TermForm
from termgate.pipeline import local_runner, stages
from termgate.pipeline.glossary_status import get_glossary_status
from termgate.pipeline.run_records import RunRequest, TermInput
from termgate.pipeline.stages import source_vectors
from termgate.providers.base import FatalError, TransientError
from termgate.providers.dispatch.request_dispatcher import RequestDispatcher
from termgate.termbase import GlossaryRegistry
from termgate.termbase.lookup import lookup_translations, resolve_concept
from tests.glossary_factory import add_test_concept, create_glossary
from tests.pipeline.scripted_providers import (
    ScriptedProviders,
    build_fake_vector,
    create_test_context,
    run_scripted_fill,
)


@pytest.fixture
def termbase(sqlite_store):
    return create_glossary(sqlite_store, targets=["de"])


def count_rounds(context, request):
    """Count the batch job rounds. `context` must have zero delays, so that every plan returns every pending batch."""
    run, wave, rounds = stages.start_run(context, request, "rounds").id, 0, 0
    with ThreadPoolExecutor(1) as executor:
        while not (plan := stages.run_plan_stage(context, run, wave, capacity=1_000)).report:
            for batch in plan.batches:
                local_runner.process_batch(context, batch, executor)
            rounds += any(batch.resume for batch in context.batch_table.get_many(plan.batches).values())
            wave = plan.wave
    return rounds, plan.report


def get_slot(termbase, term, language="de"):
    return resolve_concept(termbase, term).slots[language]


def lookup_translation(termbase, term, language="de"):
    return lookup_translations(termbase, [term], language)[term][0].form


def add_generated_terms(termbase, count):
    for number in range(count):
        add_test_concept(termbase, "term" + "".join(chr(97 + int(digit)) for digit in str(number)))


def test_run_fills_each_store_backend_and_records_evidence(store):
    termbase, providers = (
        create_glossary(store, targets=["de", "fr"]),
        ScriptedProviders(back_translations={"racsfr": "mark"}),
    )
    report = run_scripted_fill(termbase, providers, terms=[TermInput("scar"), TermInput("mole", "on the skin")])
    assert (report.outcome, report.total.accepted, report.total.judged) == ("complete", 4, 4)
    assert report.cost == pytest.approx(providers.billed_cost) == pytest.approx(report.total.cost)
    [decision] = [d for d in termbase.list_decisions(resolve_concept(termbase, "scar")) if d.language == "fr"]
    assert decision.evidence.candidates[0].back == "mark"
    assert decision.evidence.models["judge"].answered == "judge-snapshot"
    assert not any(concept.leases for concept in termbase)


def test_slot_is_exhausted_after_three_uncached_attempts(termbase):
    add_test_concept(termbase, "scar")
    providers = ScriptedProviders(forms={"scar": "Falsch"}, rejected_texts=["Falsch"])
    for attempts, state in ((1, "open"), (2, "open"), (3, "exhausted"), (3, "exhausted")):
        run_scripted_fill(termbase, providers)
        assert (get_slot(termbase, "scar").attempts, get_slot(termbase, "scar").state) == (attempts, state)
        assert (len(providers.questions_by_role["generator_a"]), len(providers.questions_by_role["judge"])) == (
            attempts,
            1,
        )
    assert len(providers.questions_by_role["back_translator"]) == 1


def test_noise_term_closes_slot_on_first_attempt(termbase):
    add_test_concept(termbase, "Click here")
    assert run_scripted_fill(termbase, ScriptedProviders(forms={"Click here": None})).total.dropped == {"noise": 1}
    assert get_slot(termbase, "Click here").state == "closed"


def test_review_slot_is_judged_later_from_stored_evidence(termbase):
    add_test_concept(termbase, "scar")
    assert (
        run_scripted_fill(termbase, ScriptedProviders(forms={"scar": "Narbe"}, missing_roles=["judge"])).total.waiting
        == 1
    )
    assert (
        get_slot(termbase, "scar").state,
        get_slot(termbase, "scar").attempts,
        lookup_translation(termbase, "scar"),
    ) == (
        "review",
        0,
        None,
    )
    assert run_scripted_fill(termbase, ScriptedProviders(missing_roles=["judge"])).total.slot_count == 0
    judge_providers = ScriptedProviders()
    run_scripted_fill(termbase, judge_providers)
    assert (lookup_translation(termbase, "scar"), set(judge_providers.questions_by_role)) == ("Narbe", {"judge"})


@pytest.mark.parametrize("batch_size", [1, 25])
def test_translation_shared_by_two_concepts_requires_verdict(termbase, batch_size):
    add_test_concept(termbase, "rhinoplasty"), add_test_concept(termbase, "nose job")
    providers = ScriptedProviders(
        forms=dict.fromkeys(["rhinoplasty", "nose job"], "Nasen-OP"), back_translations={"Nasen-OP": "surgery"}
    )
    run_scripted_fill(termbase, providers, batch_size=batch_size)
    assert lookup_translation(termbase, "rhinoplasty") == lookup_translation(termbase, "nose job") == "Nasen-OP"
    assert sum(bool(concept.slots["de"].linked) for concept in termbase) == 1


def test_rejected_duplicate_translation_closes_slot(termbase):
    holder = add_test_concept(termbase, "lessee", {"de": "Mieter"})
    add_test_concept(termbase, "lessor")
    providers = ScriptedProviders(
        forms={"lessor": "Mieter"}, back_translations={"Mieter": "lessee"}, rejected_texts=["Mieter"]
    )
    assert run_scripted_fill(termbase, providers).total.dropped == {"duplicate": 1}
    [question] = providers.questions_by_role["judge"]
    assert question.holder.id == question.rival.id == holder.id


def test_expired_claim_does_not_assign_holder(termbase):
    other = add_test_concept(termbase, "mark", {"de": "Mal"})
    termbase.claims.add_entries([("racsde", "de", other.id)])
    add_test_concept(termbase, "scar")
    run_scripted_fill(termbase, providers := ScriptedProviders())
    assert [question.holder for question in providers.questions_by_role["judge"]] == [None]


def test_judge_question_includes_homograph(termbase):
    (
        add_test_concept(termbase, "mole", {"de": "Mol"}, definition="unit"),
        add_test_concept(termbase, "mole", definition="on the skin"),
    )
    run_scripted_fill(termbase, providers := ScriptedProviders())
    assert providers.questions_by_role["judge"][0].rival.definition == "unit"


def test_nearest_concept_is_reported_as_conflict(termbase):
    add_test_concept(termbase, "lessee", {"de": "Pächter"}), add_test_concept(termbase, "lessor")
    providers = ScriptedProviders(forms={"lessor": "Mieter"}, back_translations={"Mieter": "tenant"})
    answer = providers.build_response
    providers.build_response = lambda role, question: (
        build_fake_vector("lessee") if question == "tenant" else answer(role, question)
    )
    run_scripted_fill(termbase, providers)
    assert providers.questions_by_role["judge"][0].rival.term == "lessee"


def test_source_embeddings_are_requested_once_per_embedder(termbase):
    for term, embedder, expected_texts in (
        ("scar", "one", ["scar"]),
        ("mole", "one", ["mole"]),
        ("rash", "two", ["mole", "rash", "scar"]),
    ):
        add_test_concept(termbase, term)
        run_scripted_fill(termbase, providers := ScriptedProviders(embedder=embedder))
        assert sorted(providers.questions_by_role["embedder"]) == expected_texts


def test_generator_prompt_has_only_approved_related_and_blocked_translations(termbase):
    (
        add_test_concept(termbase, "laser", {"de": "Laser"}),
        add_test_concept(termbase, "toning", {"de": "Tönung"}, origin="consensus"),
    )
    add_test_concept(termbase, "laser toning", {"de": [TermForm("Lasertonung", "forbidden", "imported")]})
    providers = ScriptedProviders(forms={"laser toning": "Falsch"}, rejected_texts=["Falsch"])
    run_scripted_fill(termbase, providers), run_scripted_fill(termbase, providers)
    assert [(q.related, q.avoid) for q in providers.questions_by_role["generator_b"]] == [
        ({"laser": "Laser"}, ["Lasertonung"])
    ] * 2


def test_definition_change_keeps_translation_active_until_replaced(termbase):
    run_scripted_fill(termbase, ScriptedProviders(), terms=[TermInput("mole", "an animal")])
    mole = resolve_concept(termbase, "mole").id
    termbase.edit_concepts([mole], lambda concept: setattr(concept, "definition", "on the skin"))
    for _ in range(3):
        run_scripted_fill(termbase, ScriptedProviders(forms={"mole": "Falsch"}, rejected_texts=["Falsch"]))
        assert lookup_translation(termbase, "mole") == "elomde"
    assert get_slot(termbase, "mole").state == "review"
    termbase.edit_concepts([mole], lambda concept: setattr(concept, "definition", "a dark spot"))
    run_scripted_fill(termbase, ScriptedProviders(forms={"mole": "Muttermal"}))
    assert get_slot(termbase, "mole").forms == [TermForm("Muttermal", checked=True)]


def test_scraped_translation_is_active_until_replaced(termbase):
    add_test_concept(termbase, "scar", {"de": "Narbe 300 shots"}, origin="scraped")
    assert (lookup_translation(termbase, "scar"), get_slot(termbase, "scar").state) == ("Narbe 300 shots", "open")
    run_scripted_fill(termbase, ScriptedProviders())
    assert lookup_translation(termbase, "scar") == "racsde"


def test_adding_language_opens_slots(termbase):
    add_test_concept(termbase, "scar", {"de": "Narbe"})
    catalog = GlossaryRegistry(termbase.store)
    report = run_scripted_fill(catalog.save_draft(catalog.build_draft(targets=["fr"])), ScriptedProviders())
    assert {language: tally.accepted for language, tally in report.languages.items()} == {"fr": 1}


def test_concurrent_override_takes_precedence_over_run(termbase):
    add_test_concept(termbase, "scar")
    providers = ScriptedProviders()
    providers.on_reply = lambda role, *_: (
        role == "back_translator" and apply_term_correction(termbase, "scar", "de", "override", ["Narbe"], actor="me")
    )
    assert run_scripted_fill(termbase, providers).total.accepted == 0
    assert [f.text for f in get_slot(termbase, "scar").forms] == ["Narbe"]


def test_refused_term_is_dropped_without_affecting_other_terms(termbase):
    add_generated_terms(termbase, 15), add_test_concept(termbase, "poison")
    providers = ScriptedProviders()

    def inject_refusal(role, questions, reply):
        if role.startswith("generator") and any(question.subject.term == "poison" for question in questions):
            reply.answers, reply.failure = {}, "refused"

    providers.on_reply = inject_refusal
    total = run_scripted_fill(termbase, providers).total
    assert (total.accepted, total.dropped) == (15, {"malformed": 1})


@pytest.mark.parametrize("role", ["generator_b", "back_translator", "judge"])
@pytest.mark.parametrize(
    ("error", "outcome"), [(FatalError("Acme: no credit"), "refused"), (TransientError("Acme: 529"), "outage")]
)
def test_provider_error_consumes_no_attempt_and_keeps_cached_responses(termbase, role, error, outcome):
    add_test_concept(termbase, "scar")
    providers = ScriptedProviders(forms={"scar": "Narbe"})

    def raise_provider_error(requested_role, *_):
        if requested_role == role:
            raise error

    providers.on_reply = raise_provider_error
    report = run_scripted_fill(termbase, providers)
    assert (report.outcome, report.message, report.total.unanswered) == (outcome, str(error), 1)
    assert (get_slot(termbase, "scar").state, get_slot(termbase, "scar").attempts) == ("open", 0)
    providers.on_reply = lambda *_: None
    assert run_scripted_fill(termbase, providers).total.accepted == 1
    assert len(providers.questions_by_role["generator_a"]) == len(providers.questions_by_role["generator_b"]) == 1


@pytest.mark.parametrize("batch_api", [False, True])
@pytest.mark.parametrize("budget", [0, 0.03, 1.0, 2.0])
def test_concurrent_batches_share_budget_and_next_run_resumes(termbase, budget, batch_api):
    add_generated_terms(termbase, 80)
    providers = ScriptedProviders(missing_roles=["embedder"])
    report = run_scripted_fill(termbase, providers, budget=budget, batch_size=5, concurrency=8, batch_api=batch_api)
    assert report.cost <= budget + 1e-9
    assert report.outcome == "budget" or report.total.accepted == 80
    assert report.total.accepted >= 20 * int(budget)
    assert report.total.accepted + run_scripted_fill(termbase, providers).total.accepted == 80
    assert len(providers.questions_by_role["generator_a"]) == 80


def test_batch_failure_does_not_stop_other_batches(termbase):
    add_generated_terms(termbase, 5), add_test_concept(termbase, "poison")
    providers = ScriptedProviders()
    providers.on_reply = lambda role, questions, _: (
        role == "generator_a" and 1 / (questions[0].subject.term != "poison")
    )
    report = run_scripted_fill(termbase, providers, batch_size=1)
    assert (report.outcome, report.failed_batches, report.total.accepted) == ("failed", 1, 5)
    assert not resolve_concept(termbase, "poison").leases


def test_second_run_skips_leased_slots_until_lease_expires(termbase):
    add_test_concept(termbase, "scar")
    first_context = create_test_context(termbase, providers := ScriptedProviders())
    [batch] = stages.run_plan_stage(
        first_context, stages.start_run(first_context, RunRequest(), "one").id, 0, capacity=1
    ).batches
    stages.run_prepare_stage(first_context, batch)
    assert (run_scripted_fill(termbase, providers).held, providers.questions_by_role["generator_a"]) == (1, [])
    first_context.batch_table.update(batch, lambda stored: setattr(stored, "expires", 0) or stored)
    assert run_scripted_fill(termbase, providers).total.accepted == 1
    stages.run_generate_stage(first_context, batch, "generator_a")
    assert len(providers.questions_by_role["generator_a"]) == 1


@pytest.mark.parametrize(("expire", "cost"), [(False, 0.005), (True, 0.01)])
def test_batch_jobs_cost_half_and_fall_back_to_synchronous_requests(termbase, expire, cost):
    add_test_concept(termbase, "scar")
    providers = ScriptedProviders(forms={"scar": "Narbe"})
    providers.expire_jobs = expire
    report = run_scripted_fill(termbase, providers, batch_api=True)
    assert (report.total.accepted, len(providers.jobs), report.unbatched) == (1, 3, 3 * expire)
    assert report.cost_by_role["generator_a"] == report.cost_by_role["judge"] == pytest.approx(cost)


def test_next_run_collects_batch_job_of_interrupted_run(termbase):
    add_test_concept(termbase, "scar")
    first_context = create_test_context(termbase, providers := ScriptedProviders())
    providers.pending_poll_count = 0
    [batch] = stages.run_plan_stage(
        first_context, stages.start_run(first_context, RunRequest(batch_api=True), "one").id, 0, capacity=1
    ).batches
    stages.run_prepare_stage(first_context, batch)
    assert stages.run_generate_stage(first_context, batch, "generator_a") == "pending"
    first_context.limits.cancelled.set()
    interrupted_report = stages.run_plan_stage(first_context, batch.partition("/")[0], 1, capacity=1).report
    assert (interrupted_report.outcome, interrupted_report.unconfirmed) == ("interrupted", 0.01)
    report = run_scripted_fill(termbase, providers)
    assert (report.total.accepted, len(providers.questions_by_role["generator_a"])) == (1, 1)
    assert get_glossary_status(termbase).cost == pytest.approx(interrupted_report.cost + 0.005 + report.cost)


def test_vector_index_reflects_glossary_changes_across_chunks(termbase, monkeypatch):
    monkeypatch.setattr(source_vectors, "CHUNK_SIZE", 3)
    pipeline_context = create_test_context(termbase, ScriptedProviders())
    dispatcher = RequestDispatcher(pipeline_context.get_budget("search").open_ledger(100))

    def find_nearest_ids(terms):
        vector_index = source_vectors.load_vector_index(
            termbase,
            pipeline_context.embedder,
            source_vectors.update_vector_index(termbase, pipeline_context.embedder, dispatcher),
        )
        return [
            key if distance < 0.01 else None
            for key, distance in vector_index.find_nearest_concepts([build_fake_vector(t) for t in terms])
        ]

    ids = [add_test_concept(termbase, term).id for term in "abcdefg"]
    assert find_nearest_ids("abcdefg") == ids
    termbase.edit_concepts(ids[:4], lambda concept: setattr(concept, "deleted", True))
    termbase.edit_concepts(ids[4:5], lambda concept: setattr(concept, "terms", [TermForm("x")]))
    added = add_test_concept(termbase, "y").id
    assert find_nearest_ids("adexfy") == [None, None, None, ids[4], ids[5], added]


@pytest.mark.parametrize("role", ["generator_b", "back_translator", "judge"])
@pytest.mark.parametrize("count", [10, 60])
def test_model_with_only_malformed_replies_halts_run_without_attempts(termbase, role, count):
    add_generated_terms(termbase, count)
    providers = ScriptedProviders(forms={concept.term: f"Wort {concept.term[::-1]}" for concept in termbase})
    providers.on_reply = lambda requested_role, _, reply: requested_role == role and reply.answers.clear()
    report = run_scripted_fill(termbase, providers)
    assert (report.outcome, report.total.slot_count) == ("refused", report.total.unanswered)
    assert role in report.message
    providers.on_reply = lambda *_: None
    assert run_scripted_fill(termbase, providers).total.accepted == count


def test_malformed_verdict_is_requested_again(termbase):
    add_test_concept(termbase, "scar")
    providers = ScriptedProviders(forms={"scar": "Narbe"})
    providers.on_reply = lambda role, _, reply: role == "judge" and reply.answers.clear()
    assert run_scripted_fill(termbase, providers).total.accepted == 0
    providers.on_reply = lambda *_: None
    assert run_scripted_fill(termbase, providers).total.accepted == 1
    assert len(providers.questions_by_role["generator_a"]) == 1


def test_oversized_response_is_dropped_as_malformed(termbase):
    add_test_concept(termbase, "scar")
    assert run_scripted_fill(termbase, ScriptedProviders(forms={"scar": "Narbe " * 40_000})).total.dropped == {
        "malformed": 1
    }


@pytest.mark.parametrize("budget", [1, 4, 100])
def test_batch_api_run_has_at_most_three_job_rounds(termbase, budget):
    add_generated_terms(termbase, 200)
    providers = ScriptedProviders(missing_roles=["embedder"])
    providers.pending_poll_count = 0
    request = RunRequest(budget=budget, batch_api=True)
    rounds, report = count_rounds(create_test_context(termbase, providers, batch_size=2), request)
    assert (report.total.unanswered, report.outcome) == (0, "complete" if budget == 100 else "budget")
    assert rounds <= (2 if budget == 100 else 3)
    assert report.total.accepted >= min(200, 25 * budget)
