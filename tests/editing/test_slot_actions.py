from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from termgate.editing import Action, SlotCorrection, apply_corrections, apply_term_correction
from termgate.errors import InputError
from termgate.gate.active_translations import get_active_translations
from termgate.model import NeighborConcept, TermForm
from termgate.review.invitations import Reviewer
from termgate.review.step_recorder import StepRecorder
from termgate.review.undo import undo_step
from termgate.storage.sqlite import SqliteStore
from tests.editing.slot_helpers import load_concept, load_slot, record_attempt
from tests.glossary_factory import add_test_concept, create_glossary


@pytest.fixture
def termbase(sqlite_store):
    return create_glossary(sqlite_store)


def apply_action(termbase, action, *texts):
    return apply_term_correction(termbase, "skin", "de", action, texts, actor="ana")


@pytest.mark.parametrize("origin", ["consensus", "imported", "scraped"])
def test_removing_override_restores_previous_form(termbase, origin):
    skin = add_test_concept(termbase, "skin", {"de": "Fell"}, origin=origin)
    apply_action(termbase, "override", "Pelle")
    assert (translation := apply_action(termbase, "override", " Haut\u200b")).form == "Haut"
    assert (translation.origin, translation.admitted, translation.state) == ("override", [], "accepted")
    assert (translation := apply_action(termbase, "remove")).form == "Fell"
    assert translation.state == ("open" if origin == "scraped" else "accepted")
    history = [(d.action, d.forms, d.who) for d in termbase.list_decisions(load_concept(termbase, skin))]
    assert history == [("override", ["Pelle"], "ana"), ("override", ["Haut"], "ana"), ("remove", ["Haut"], "ana")]


def test_admitted_override_preserves_preferred_form(termbase):
    add_test_concept(termbase, "skin", {"de": "Haut"}, origin="consensus")
    assert ((translation := apply_action(termbase, "admit", "Kutis")).form, translation.admitted) == ("Haut", ["Kutis"])


def test_forbidding_active_form_reopens_slot(termbase):
    add_test_concept(termbase, "skin", {"de": "Fell"}, origin="consensus")
    assert (
        (translation := apply_action(termbase, "forbid", "fell")).form,
        translation.forbidden,
        translation.state,
    ) == (None, ["fell"], "open")
    assert ((translation := apply_action(termbase, "unforbid", "Fell")).form, translation.state) == ("Fell", "accepted")


def test_forbidding_pending_candidate_clears_needs_judge(termbase):
    skin = record_attempt(termbase, add_test_concept(termbase, "skin"), "de", "Fell")
    assert apply_action(termbase, "forbid", "Fell").state == "open"
    assert not load_slot(termbase, skin, "de").needs_judge


@pytest.mark.parametrize(("origin", "expected_form"), [("consensus", None), ("override", None), ("imported", "Fell")])
def test_reject_reopens_slot_and_lift_restores_imported_form(termbase, origin, expected_form):
    skin = add_test_concept(termbase, "skin", {"de": "Fell"}, origin=origin)
    assert ((translation := apply_action(termbase, "reject", "fell")).form, translation.state) == (None, "open")
    assert load_slot(termbase, skin, "de").rejected == ["Fell"]
    assert apply_action(termbase, "lift", "Fell").form == expected_form


def test_rejection_resets_attempt_count_once(termbase):
    skin = record_attempt(termbase, add_test_concept(termbase, "skin"), "de", "Fell", drop="judge", attempt_count=3)
    apply_action(termbase, "reject", "Fell")
    assert (load_slot(termbase, skin, "de").state, load_slot(termbase, skin, "de").attempts) == ("open", 0)
    record_attempt(termbase, skin, "de", "Fell", drop="rejected")
    apply_action(termbase, "reject", "Fell")
    assert load_slot(termbase, skin, "de").attempts == 1


def test_accept_creates_override_and_links_duplicate_concept(termbase):
    skin = record_attempt(
        termbase, add_test_concept(termbase, "skin"), "de", "Haut", holder=NeighborConcept("h1", "hide")
    )
    assert apply_action(termbase, "accept", "Haut").origin == "override"
    assert (load_slot(termbase, skin, "de").linked, load_slot(termbase, skin, "de").evidence) == (["h1"], None)


@pytest.mark.parametrize(
    ("action", "texts", "message"),
    [
        ("override", ["\u200b "], "empty"),
        ("override", ["x" * 251], "at most 250"),
        ("override", ["a", "b"], "at most 1 translation"),
        ("remove", [], "no override"),
        ("remove", ["Haut"], "not an override"),
        ("unforbid", ["Haut"], "not forbidden"),
        ("lift", ["Haut"], "not rejected"),
        ("admit", ["Haut"], "already the preferred"),
        ("reopen", [], "has a translation"),
    ],
)
def test_invalid_correction_does_not_modify_concept(termbase, action, texts, message):
    skin = add_test_concept(termbase, "skin", {"de": "Haut"})
    with pytest.raises(InputError, match=message):
        apply_action(termbase, action, *texts)
    assert load_concept(termbase, skin) == skin


def test_stale_version_returns_conflict(store):
    termbase = create_glossary(store)
    skin = record_attempt(termbase, add_test_concept(termbase, "skin"), "de", "Haut", "Fell")
    expected_version = skin.slots["de"].version
    corrections = [
        SlotCorrection(skin.id, "de", "accept", [text], expected_version) for text in ("Haut", "Fell", "Haut")
    ]
    other_language = SlotCorrection(skin.id, "ja", "override", ["肌"], 0)
    results = [
        apply_corrections(termbase, [correction], actor="x")[0].result for correction in [*corrections, other_language]
    ]
    assert results == ["applied", "conflict", "unchanged", "applied"]
    assert get_active_translations(load_concept(termbase, skin), "de").preferred.text == "Haut"


def test_concurrent_corrections_apply_exactly_once(termbase):
    skin = add_test_concept(termbase, "skin")
    with ThreadPoolExecutor(8) as pool:
        corrections = [[SlotCorrection(skin.id, "de", "override", [f"Haut {n}"], 0)] for n in range(16)]
        results = [
            outcomes[0].result
            for outcomes in pool.map(lambda wish: apply_corrections(termbase, wish, actor="x"), corrections)
        ]
    assert sorted(results) == ["applied"] + ["conflict"] * 15
    assert len(termbase.list_decisions(load_concept(termbase, skin))) == 1


def test_slot_corrections_are_atomic(termbase):
    skin = add_test_concept(termbase, "skin", {"de": "Fell"})
    corrections = [("de", "forbid", "Fell"), ("de", "accept", " "), ("ja", "accept", "肌")]
    outcomes = apply_corrections(
        termbase, [SlotCorrection(skin.id, tag, action, [text]) for tag, action, text in corrections], actor="ana"
    )
    assert [outcome.result for outcome in outcomes] == ["refused", "refused", "applied"]
    assert load_slot(termbase, skin, "de") == skin.slots["de"]


def test_rejecting_misspelling_preserves_correct_candidate(termbase):
    skin = record_attempt(termbase, add_test_concept(termbase, "skin"), "de", "Zins Satz", "Zinssatz")
    assert apply_action(termbase, "reject", "Zins Satz").state == "review"
    assert not load_slot(termbase, skin, "de").needs_judge
    assert apply_action(termbase, "reject", "Zinssatz").state == "open"


@pytest.mark.parametrize(("text", "variants"), [("Kutis", ["Haut", "Pelle"]), ("Derma", ["Kutis", "Pelle"])])
def test_accept_preserves_approved_variants(termbase, text, variants):
    forms = [
        TermForm("Haut", origin="imported"),
        TermForm("Kutis", "admitted", "imported"),
        TermForm("Pelle", "admitted", "imported"),
    ]
    add_test_concept(termbase, "skin", {"de": forms})
    assert ((translation := apply_action(termbase, "accept", text)).form, translation.admitted) == (text, variants)


def test_correction_supports_newly_added_language(termbase, sqlite_store):
    add_test_concept(termbase, "skin")
    extended_termbase = create_glossary(sqlite_store, targets=["ko"])
    assert (
        apply_term_correction(extended_termbase, "skin", "Korean", "override", ["피부"], actor="ana").state
        == "accepted"
    )


ACTION_SEQUENCES = st.lists(
    st.tuples(st.sampled_from(get_args(Action)), st.sampled_from(["Haut", "haut", "Fell"])), max_size=6
)


@given(ACTION_SEQUENCES, st.sampled_from(["consensus", "imported", "scraped", None]))
def test_corrections_are_idempotent_and_undoable(steps, origin):
    termbase = create_glossary(SqliteStore(":memory:"))
    skin = add_test_concept(termbase, "skin", {"de": "Fell"} if origin else {}, origin=origin)
    if origin in (None, "scraped"):
        record_attempt(termbase, skin, "de", "Haut", "Fell")
    history = []
    for action, text in steps:
        before = load_slot(termbase, skin, "de")
        corrections = [SlotCorrection(skin.id, "de", action, [text], before.version)]
        apply_corrections(recorder := StepRecorder(termbase, Reviewer("x"), ["de"]), corrections, actor="x")
        history.append((before, recorder.finalize_step(action)))
        after = load_concept(termbase, skin)
        assert apply_corrections(termbase, corrections, actor="x")[0].result != "applied"
        assert load_concept(termbase, skin) == after
        if action == "reject":
            assert text not in [form.text for form in get_active_translations(after, "de").allowed_forms]
    for before, step in reversed(history):
        assert not (step and undo_step(termbase, step, Reviewer("x")).skipped_slots)
        assert replace(load_slot(termbase, skin, "de"), version=0, turn=0) == replace(before, version=0, turn=0)
