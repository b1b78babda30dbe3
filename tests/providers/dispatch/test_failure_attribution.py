"""Attribution and reporting of refusals and malformed responses."""

import pytest

from termgate.termbase.lookup import resolve_concept
from tests.glossary_factory import add_test_concept, create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, run_scripted_fill
from tests.pipeline.test_local_runner import add_generated_terms


@pytest.fixture
def termbase(sqlite_store):
    return create_glossary(sqlite_store, targets=["de", "fr"])


def create_failing_providers(roles, failure, term_filter=""):
    providers = ScriptedProviders()

    def inject_failure(role, questions, reply):
        texts = (
            question.subject.term if hasattr(question, "subject") else question.form[::-1] for question in questions
        )
        if role.startswith(roles) and any(term_filter in text for text in texts):
            reply.answers, reply.failure, reply.message = {}, failure, "Acme says no."

    providers.on_reply = inject_failure
    return providers


@pytest.mark.parametrize("failure", [None, "cut_off", "refused"])
@pytest.mark.parametrize("roles", ["generator", "back_translator", "judge"])
@pytest.mark.parametrize("count", [1, 3, 50])
def test_failing_model_is_reported_and_consumes_no_attempt(termbase, count, roles, failure):
    add_generated_terms(termbase, count)
    for _ in range(3):
        report = run_scripted_fill(termbase, create_failing_providers(roles, failure))
        assert (report.outcome, report.total.dropped) == ("refused", {})
        assert f"The {roles}" in report.message
        assert "Acme says no." in report.message
    assert run_scripted_fill(termbase, ScriptedProviders()).total.accepted == 2 * count


def test_model_with_only_malformed_replies_is_detected_in_few_requests(termbase):
    add_generated_terms(termbase, 100)
    providers, requests = create_failing_providers("generator_a", None), []
    original_hook = providers.on_reply
    providers.on_reply = lambda role, *arguments: requests.append(role) or original_hook(role, *arguments)
    run_scripted_fill(termbase, providers, batch_size=100)
    assert requests.count("generator_a") < 60


def test_refused_term_is_reported_and_does_not_halt_run(termbase):
    add_generated_terms(termbase, 30), add_test_concept(termbase, "poison")
    for accepted in (60, 0, 0):
        report = run_scripted_fill(termbase, create_failing_providers("generator", "refused", "poison"))
        assert (report.outcome, report.total.accepted) == ("complete", accepted)
        assert sorted(report.notes) == [
            f"The {role}, {role}, refused 'poison'. Acme says no." for role in ("generator_a", "generator_b")
        ]
    assert resolve_concept(termbase, "poison").slots["de"].state == "exhausted"


@pytest.mark.parametrize("failure", [None, "cut_off", "refused"])
@pytest.mark.parametrize("roles", ["generator", "back_translator", "judge"])
@pytest.mark.parametrize("count", [1, 12])
def test_unanswered_question_is_retried_for_three_runs_without_run_failure(termbase, count, roles, failure):
    add_generated_terms(termbase, count)
    for run in range(4):
        report = run_scripted_fill(termbase, providers := create_failing_providers(roles, failure, "term"))
        assert (report.outcome, bool(report.notes), providers.billed_cost > 0) == ("complete", run < 3, run < 3)
    states = {slot.state for concept in termbase for slot in concept.slots.values()}
    assert states == {"review" if roles == "judge" else "exhausted"}


def test_changing_judge_model_retries_failed_questions(termbase):
    add_test_concept(termbase, "poison")
    for _ in range(3):
        run_scripted_fill(termbase, create_failing_providers("judge", None, "poison"))
    providers = ScriptedProviders()
    providers.get_model_name = lambda role: f"new {role}"
    assert run_scripted_fill(termbase, providers).total.accepted == 2


@pytest.mark.parametrize("failure", [None, "cut_off"])
def test_single_malformed_reply_consumes_no_attempt(termbase, failure):
    add_test_concept(termbase, "scar")
    providers = create_failing_providers("judge", failure)
    original_hook, injected_failures = providers.on_reply, []
    providers.on_reply = lambda role, *arguments: (
        role == "judge" and not injected_failures and injected_failures.append(original_hook(role, *arguments))
    )
    report = run_scripted_fill(termbase, providers, languages=["de"])
    assert (report.outcome, report.total.accepted, report.notes) == ("complete", 1, [])


@pytest.mark.parametrize(("term_filter", "outcome", "findings"), [("poison", "complete", 1), ("", "refused", 0)])
def test_audit_creates_finding_when_judge_returns_no_verdict(termbase, term_filter, outcome, findings):
    add_test_concept(termbase, "poison", {"de": "Gift"})
    key = resolve_concept(termbase, "poison").id
    assert (
        run_scripted_fill(
            termbase, create_failing_providers("judge", None, term_filter), audit="unchecked", concepts=[key]
        ).outcome
        == outcome
    )
    slot = resolve_concept(termbase, "poison").slots["de"]
    assert ([form.text for form in slot.forms], len(slot.findings)) == (["Gift"], findings)
