"""A rollback preserves manual edits made after the retirement."""

from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from termgate.editing import apply_term_correction
from termgate.editing.concept_merge import merge_concepts
from termgate.editing.concepts import ConceptEdit, delete_concepts, edit_concept
from termgate.errors import ConflictError
from termgate.gate.active_translations import get_active_translations
from termgate.gate.attempts import apply_outcome
from termgate.gate.policies import AcceptOutcome, DropOutcome
from termgate.model import GateEvidence, GeneratorResponse, TermForm, TranslationCandidate
from termgate.operations.origin_replacement import OriginReplacement
from termgate.operations.retirement import retire_origin
from termgate.operations.rollback import roll_back_retirement
from termgate.pipeline.fill import FillOperation
from termgate.pipeline.run_records import RunRequest
from termgate.storage.sqlite import SqliteStore
from termgate.termbase.changesets import begin_changeset, finish_changeset
from termgate.termbase.lookup import lookup_translations, resolve_concept
from termgate.termbase.revert import revert_changeset
from tests.glossary_factory import add_test_concept, create_glossary
from tests.operations.helpers import (
    build_terms,
    create_populated_termbase,
    create_step_observer,
    create_workspace,
    dump_stored_items,
    import_terms,
    lookup_translation,
    snapshot_concepts,
    write_recording,
)


@pytest.fixture
def retirement_runner(sqlite_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    directory = write_recording(tmp_path / "recording", build_terms(8))
    return lambda origin, **options: retire_origin(
        create_workspace(sqlite_store), origin, recording=directory, pause=0, **options
    )


@pytest.mark.parametrize("origin", ["scraped", "vendor"])
def test_rollback_preserves_later_edits(sqlite_store, retirement_runner, origin):
    termbase = create_populated_termbase(sqlite_store, 8, origin)
    retirement_runner(origin)
    apply_term_correction(termbase, "term 0", "de", "override", ["Marke"], actor="tester")
    apply_term_correction(termbase, "term 1", "de", "reject", ["neu de term 1"], actor="tester")
    apply_term_correction(termbase, "term 2", "de", "forbid", ["alt de term 2"], actor="tester")
    import_terms(termbase, ["term 3", "term 30"], "agency", prefix="besser")
    delete_concepts(termbase, ["term 4"], actor="tester")
    edit_concept(termbase, "term 5", ConceptEdit(definition="Something else."), actor="tester")

    stored_items = dump_stored_items(termbase)
    dry_run_report = roll_back_retirement(termbase, origin, actor="tester", dry_run=True)
    assert dump_stored_items(termbase) == stored_items
    assert roll_back_retirement(termbase, origin, actor="tester") == replace(dry_run_report, dry_run=False)

    assert dry_run_report.deleted == 1
    assert [lookup_translation(termbase, f"term {number}") for number in (0, 1, 2, 3, 30, 6)] == [
        "Marke", "alt de term 1", "neu de term 2", "besser de term 3", "besser de term 30", "alt de term 6",
    ]  # fmt: skip
    assert resolve_concept(termbase, "term 1").slots["de"].rejected == ["neu de term 1"]
    assert lookup_translations(termbase, ["term 4"], "de") == {"term 4": []}
    redefined_concept = resolve_concept(termbase, "term 5")
    assert redefined_concept.definition == "Something else."
    assert TermForm("alt de term 5", origin=origin, stale=origin == "scraped") in redefined_concept.slots["de"].forms


@pytest.mark.parametrize("merged_first", [False, True])
def test_rollback_preserves_merged_translations(sqlite_store, retirement_runner, tmp_path, merged_first):
    termbase = create_populated_termbase(sqlite_store, 0)
    job = FillOperation(create_workspace(sqlite_store), ["term 1"], RunRequest(), recording=tmp_path / "recording")
    job.add_terms()
    job.run_fill()
    import_terms(termbase, ["term 0"], "scraped")
    steps = [lambda: retirement_runner("scraped"), lambda: merge_concepts(termbase, "term 1", "term 0", actor="tester")]
    for step in reversed(steps) if merged_first else steps:
        step()
    roll_back_retirement(termbase, "scraped", actor="tester")
    assert {f.text for f in resolve_concept(termbase, "term 0").slots["de"].forms} == {"alt de term 0", "neu de term 1"}
    assert lookup_translation(termbase, "term 1") == "neu de term 1"


def test_concurrent_rollback_aborts_retirement(sqlite_store, retirement_runner):
    termbase = create_populated_termbase(sqlite_store, 8)
    original = snapshot_concepts(termbase)

    def roll_back_after_first_batch(step, done, total):
        if step == "Replacing translations" and done:
            roll_back_retirement(termbase, "scraped", actor="tester")

    with pytest.raises(ConflictError, match="rolled back meanwhile"):
        retirement_runner("scraped", batch=4, on_step=create_step_observer(roll_back_after_first_batch))
    assert snapshot_concepts(termbase) == original


def test_retirements_roll_back_independently(sqlite_store, retirement_runner):
    termbase = create_populated_termbase(sqlite_store, 4)
    import_terms(termbase, build_terms(2), "vendor", prefix="teuer")
    original = snapshot_concepts(termbase)
    retirement_runner("scraped")
    retirement_runner("vendor")
    roll_back_retirement(termbase, "vendor", actor="tester")
    assert [lookup_translation(termbase, "term 0"), lookup_translation(termbase, "term 3")] == [
        "teuer de term 0",
        "neu de term 3",
    ]
    assert termbase.reload_glossary().retired == ["scraped"]
    roll_back_retirement(termbase, "scraped", actor="tester")
    assert snapshot_concepts(termbase) == original


FORMS = st.builds(
    TermForm,
    st.sampled_from(["a", "b", "c"]),
    st.sampled_from(["preferred", "admitted", "forbidden"]),
    st.sampled_from(["override", "imported", "vendor", "scraped"]),
) | st.builds(TermForm, st.sampled_from(["a", "d"]), stale=st.booleans())
GATE_OUTCOMES = st.sampled_from(
    [AcceptOutcome([TranslationCandidate("e", "ab")]), DropOutcome("noise", ""), DropOutcome("judge", "")]
)


@settings(max_examples=200)
@given(
    st.lists(FORMS, min_size=2, max_size=5, unique_by=lambda f: (f.text, f.origin)),
    st.sampled_from(["imported", "vendor", "scraped"]),
    GATE_OUTCOMES,
)
def test_replacement_is_reversible_and_preserves_active_and_forbidden_forms(forms, origin, outcome):
    def get_forbidden_texts(state):
        return {f.text for f in state.slots["de"].forms if f.status == "forbidden" and f.is_approved}

    def apply_and_check_invariants(change):
        [edited] = recorder.edit_concepts([original.id], change).values()
        assert get_active_translations(edited, "de").preferred or not get_active_translations(original, "de").preferred
        assert get_forbidden_texts(edited) == get_forbidden_texts(original)
        return edited

    with closing(SqliteStore(":memory:")) as store:
        termbase, swap = create_glossary(store, targets=["de"]), OriginReplacement(origin, "imported")
        original = add_test_concept(termbase, "term", {"de": forms}, terms=[TermForm("term", origin=origin)])
        recorder, progress = begin_changeset(termbase, "retire", "", actor=""), swap.update_progress(original, None)
        concept = apply_and_check_invariants(swap.open_slots)
        if swap.list_pending_languages(concept, progress):
            evidence = GateEvidence(GeneratorResponse(), GeneratorResponse())
            apply_and_check_invariants(lambda c: [apply_outcome(c.slots["de"], "de", evidence, outcome)])
        concept = apply_and_check_invariants(lambda c: swap.remove_replaced_forms(c, progress, drop=False))
        assert swap.list_affected_languages(concept) == swap.list_unreplaced_languages(concept)
        assert not (swap.list_unreplaced_languages(concept) and isinstance(outcome, AcceptOutcome))
        for _ in range(2 if (changeset := finish_changeset(recorder)) else 0):
            revert_changeset(termbase, changeset.id, actor="tester")
            [concept] = termbase
            assert (concept.terms, concept.slots["de"].forms) == (original.terms, original.slots["de"].forms)
            assert concept.slots["de"].state == original.slots["de"].state
