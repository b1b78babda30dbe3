"""Review steps through the routes: corrections, concept edits and undo."""

import json

import pytest

from termgate.editing import apply_term_correction
from termgate.editing.concepts import ConceptEdit, delete_concepts, edit_concept, hash_editable_fields
from termgate.errors import InputError
from termgate.model import (
    ChangeProposal,
    DecisionRecord,
    GateEvidence,
    GeneratorResponse,
    TermForm,
)
from termgate.review import undo_log
from termgate.termbase.lookup import find_concepts, resolve_concept
from tests.glossary_factory import add_test_concept
from tests.review.review_client import JAPANESE_REVIEWER, ReviewTestClient, get_form_and_state, set_fields


def test_undo_skips_and_reports_modified_slots(review_client, termbase):
    key = resolve_concept(termbase, "filler").id
    versions = {tag: slot.version for tag, slot in resolve_concept(termbase, "filler").slots.items()}
    corrections = [
        {"concept": key, "language": t, "action": "accept", "forms": ["x"], "version": versions[t]}
        for t in ("de", "ar")
    ]
    step = review_client.post_json("/correct", corrections=corrections)["step"]
    apply_term_correction(termbase, "filler", "de", "override", ["Filler"], actor="bo")
    assert "in German" in review_client.undo_last_step()["problem"]
    assert [get_form_and_state(termbase, "filler", tag)[0] for tag in ("de", "ar")] == ["Filler", None]
    assert "in German" in review_client.post_json("/undo", id=step["id"])["problem"]


def test_partial_undo_is_reported_and_retryable(review_client, termbase):
    first = review_client.click_button(review_client.get_rows()[0], "Approve")["step"]
    review_client.click_button(review_client.get_rows("/?state=decided")[0], "Forbid")
    assert "Not fully undone" in review_client.post_json("/undo", id=first["id"])["problem"]
    assert "Not fully undone" in review_client.get_document("/changes").xpath("string(//ol/li[2])")
    assert "Forbade" in review_client.undo_last_step()["message"]
    assert "problem" not in review_client.post_json("/undo", id=first["id"])
    assert get_form_and_state(termbase, "skin", "de") == (None, "review")
    assert "undone already" in review_client.post_json("/undo", 409, id=first["id"])["message"]


def test_undo_skips_steps_without_current_permission(review_client, termbase):
    german_row, japanese_row, *_ = review_client.get_rows()
    for row in (japanese_row, german_row):
        review_client.click_button(row, "Approve")
    assert (
        "in Japanese" in ReviewTestClient(termbase, JAPANESE_REVIEWER._replace(name="ana")).undo_last_step()["message"]
    )


def test_step_summary_counts_rows_with_unchanged_translation(review_client, termbase):
    set_fields(termbase, "filler", proposals=[ChangeProposal("form", "充填剤", "draft", "ja")])
    rows = review_client.get_rows("/?language=ja")
    payloads = [
        (json.loads(row.get("data-slot")), row.xpath(".//*[@class='primary']/@data-payloads")[0]) for row in rows
    ]
    response = review_client.post_json(
        "/correct", corrections=[slot | payload for slot, encoded in payloads for payload in json.loads(encoded)]
    )
    assert response["step"]["summary"] == "Approved 2 translations in Japanese"


def test_admitting_preferred_form_raises_input_error(termbase):
    apply_term_correction(termbase, "skin", "th", "override", ["ผิว"], actor="bo")
    with pytest.raises(InputError, match="already the preferred"):
        apply_term_correction(termbase, "skin", "th", "admit", ["ผิว"], actor="bo")


def test_new_variant_does_not_replace_preferred_form(termbase):
    add_test_concept(termbase, "image", {"de": [TermForm("Bild"), TermForm("Foto", "admitted")]})
    apply_term_correction(termbase, "image", "de", "reject", ["Bild"], actor="bo")
    active_translation = apply_term_correction(termbase, "image", "de", "admit", ["Bild"], actor="bo")
    assert (
        active_translation.form,
        active_translation.admitted,
        resolve_concept(termbase, "image").slots["de"].rejected,
    ) == ("Foto", ["Bild"], [])


def test_accepting_forbidden_form_raises_input_error(termbase):
    apply_term_correction(termbase, "skin", "de", "forbid", ["Pelle"], actor="bo")
    with pytest.raises(InputError, match="forbidden"):
        apply_term_correction(termbase, "skin", "de", "accept", ["Pelle"], actor="ana")


def test_failed_audit_history_omits_pass_label_and_run_id(review_client, termbase):
    skin = resolve_concept(termbase, "skin")
    evidence = GateEvidence(GeneratorResponse("ผิวหนัง"), GeneratorResponse("ผิวหนัง"))
    audit_decisions = [
        DecisionRecord("finding", "th", ["ผิวหนัง"], detail="Too narrow."),
        DecisionRecord("audit", "th", evidence=evidence),
    ]
    termbase.edit_concepts([skin.id], lambda _: audit_decisions, actor="run-603a75")
    text = review_client.get_document(f"/history?id={skin.id}&language=th").text_content()
    assert [expected_text in text for expected_text in ("Too narrow.", "Passed", "603a75")] == [True, False, False]


@pytest.mark.parametrize("action", ["merge", "delete"])
def test_merge_and_delete_reject_stale_preview(review_client, termbase, action):
    def get_preview_fields():
        return dict(review_client.get_document(f"/concept/{action}?id={filler}&into={skin}").forms[0].fields)

    filler, skin = resolve_concept(termbase, "filler").id, resolve_concept(termbase, "skin").id
    fields = get_preview_fields()
    apply_term_correction(termbase, "filler", "th", "override", ["ฟิลเลอร์"], actor="bo")
    assert review_client.post_json(f"/concept/{action}", 409, **fields)["reload"]
    assert termbase.get_concepts([filler])
    review_client.post_json(f"/concept/{action}", **get_preview_fields())
    assert not termbase.get_concepts([filler])


def test_edit_page_of_deleted_concept_offers_restore(review_client, termbase):
    [skin] = delete_concepts(termbase, ["skin"], actor="bo")
    assert "Restore" in review_client.get_document(f"/concept/edit?id={skin.id}").text_content()


def test_undo_of_add_preserves_later_edits(review_client, termbase):
    review_client.post_json("/concept/add", term="scar")
    apply_term_correction(termbase, "scar", "de", "override", ["Narbe"], actor="bo")
    assert "Not fully undone" in review_client.undo_last_step()["problem"]
    assert get_form_and_state(termbase, "scar", "de") == ("Narbe", "accepted")


def test_undo_of_edit_restores_slots_unless_modified(review_client, termbase):
    skin = resolve_concept(termbase, "skin")
    fields = {"id": skin.id, "stamp": hash_editable_fields(skin), "term": "hide", "synonyms": "cutis\r\n\nderma"}
    review_client.post_json("/concept/edit", **fields)
    assert resolve_concept(termbase, "hide").names == ["hide", "cutis", "derma"]
    review_client.undo_last_step()
    assert [get_form_and_state(termbase, "skin", tag) for tag in ("de", "th")] == [
        (None, "review"),
        ("ผิวหนัง", "accepted"),
    ]
    review_client.post_json("/concept/edit", **fields)
    edit_concept(termbase, "hide", ConceptEdit(definition="Leather"), actor="bo")
    review_client.undo_last_step()
    assert resolve_concept(termbase, "skin").definition == "Leather"
    assert get_form_and_state(termbase, "skin", "th") == ("ผิวหนัง", "open")


@pytest.mark.parametrize("action", ["delete", "merge", "edit"])
def test_undo_does_not_create_duplicate_term(review_client, termbase, action):
    filler, skin = resolve_concept(termbase, "filler"), resolve_concept(termbase, "skin")
    homograph = add_test_concept(termbase, "filler", definition="A paste for walls")
    fields = {"id": filler.id, "into": skin.id, "stamp": hash_editable_fields(filler), "term": "gel"}
    step = review_client.post_json(f"/concept/{action}", **fields)["step"]
    review_client.post_json("/concept/add", term="Filler", definition="A gel", other_meaning=True)
    before = list(termbase)
    assert "added to the glossary again" in review_client.post_json("/undo", id=step["id"])["problem"]
    assert list(termbase) == before
    review_client.undo_last_step()
    assert "problem" not in review_client.post_json("/undo", id=step["id"])
    assert {concept.id for concept in find_concepts(termbase, ["filler"])["filler"]} == {filler.id, homograph.id}


def test_restoring_merged_concept_removes_synonym_from_target(review_client, termbase):
    filler = resolve_concept(termbase, "filler")
    review_client.post_json("/concept/merge", id=filler.id, into=resolve_concept(termbase, "skin").id)
    edit_concept(termbase, "skin", ConceptEdit(add_synonyms=["cutis"]), actor="bo")
    review_client.post_json("/concept/undelete", id=filler.id)
    assert [resolve_concept(termbase, term).names for term in ("filler", "skin")] == [["filler"], ["skin", "cutis"]]


def test_drafts_use_last_write_wins(review_client):
    draft, tombstone = {"when": 1, "drafts": {"own": {"form": "Pelz"}}}, {"when": 2}
    for one, other in ((draft, tombstone), (tombstone, draft)):
        stored_drafts = review_client.post_json("/drafts", one=one, other=other)["entries"]
    assert [entry["drafts"] for entry in stored_drafts.values()] == [{}, {}]
    stored_drafts = review_client.post_json(
        "/drafts", open=draft, **{str(number): {"when": 3 + number} for number in range(200)}
    )["entries"]
    assert (len(stored_drafts), stored_drafts["open"]["drafts"]) == (51, draft["drafts"])


def test_undo_history_is_limited_to_max_steps(review_client, termbase, monkeypatch):
    monkeypatch.setattr(undo_log, "MAX_STEPS", 2)
    first, *_ = [review_client.click_button(row, "Approve")["step"] for row in review_client.get_rows()]
    assert len(termbase.store.list_page(termbase.get_collection_name("steps"))) == 1
    review_client.post_json("/undo", 409, id=first["id"])


def test_conflicting_merge_is_reported_and_disabled(review_client, termbase):
    apply_term_correction(termbase, "skin", "ja", "forbid", ["フィラー"], actor="bo")
    filler, skin = resolve_concept(termbase, "filler").id, resolve_concept(termbase, "skin").id
    text = " ".join(review_client.get_document(f"/concept/merge?id={filler}&into={skin}").text_content().split())
    assert "フィラー is used for filler, and forbidden for skin" in text
    assert "Merge them" not in text
    assert "termgate" not in review_client.post_json("/concept/merge", 409, id=filler, into=skin)["message"]


def test_concept_id_takes_precedence_over_matching_term(review_client, termbase):
    termbase.edit_concepts(["skin"], lambda concept: concept.terms.append(TermForm("rind")), create=True)
    review_client.post_json("/concept/delete", id="skin")
    assert "rind" in review_client.get_document("/deleted?q=rin").text_content()
    assert resolve_concept(termbase, "skin").term == "skin"
