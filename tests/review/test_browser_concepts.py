"""End-to-end tests of the review UI's concept forms in headless Chromium."""

from playwright.sync_api import expect

from termgate.editing.concepts import ConceptEdit, delete_concepts, edit_concept
from termgate.model import NeighborConcept
from termgate.termbase import term_candidates
from termgate.termbase.lookup import find_concepts, get_translation, resolve_concept
from tests.glossary_factory import add_test_concept
from tests.review.browser_helpers import (
    add_term_candidates,
    assert_element_text,
    assert_last_step_text,
    assert_status_message,
    click_button,
    enter_custom_translation,
    navigate_to,
    open_concept_page,
    reload_page,
)
from tests.review.review_client import MARKUP, get_form_and_state
from tests.review.session_helpers import (
    click_link,
    press_keys,
)


def test_merge_supports_search_preview_and_undo(page, termbase):
    add_test_concept(termbase, "nose job", {"de": "Nasen-OP"}, origin="override", definition="Surgery on the nose")
    add_test_concept(termbase, "rhinoplasty", {"de": "Rhinoplastik"}, origin="consensus")
    press_keys(page, "a")
    assert_last_step_text(page, "Approved “Haut”")
    open_concept_page(page, termbase, "nose job")
    click_link(page, "Merge…")
    page.get_by_label("Search for the other term").fill("rhino")
    press_keys(page, "Enter")
    click_link(page, "See the result")
    assert_element_text(page, ".preview tr:last-child td:last-child", "Nasen-OP*Approved")
    assert_element_text(
        page, ".fields", "Nasen-OP becomes the translation, because a person*No longer active: Rhinoplastik"
    )
    click_button(page, "Merge them")
    assert_last_step_text(page, "Merged “nose job” into “rhinoplasty”")
    merged = get_translation(resolve_concept(termbase, "nose job"), "de")
    assert (merged.form, merged.stale, merged.state) == ("Nasen-OP", False, "accepted")
    press_keys(page, "u")
    assert_status_message(page, "Undone: Merged “nose job” into “rhinoplasty”")
    assert [get_form_and_state(termbase, term, "de") for term in ("nose job", "rhinoplasty", "skin")] == [
        (form, "accepted") for form in ("Nasen-OP", "Rhinoplastik", "Haut")
    ]
    assert resolve_concept(termbase, "rhinoplasty").definition == ""
    assert_last_step_text(page, "Approved “Haut”")


def test_restoring_duplicate_term_requires_confirmation(page, termbase):
    delete_concepts(termbase, ["skin"], actor="bo")
    add_test_concept(termbase, "skin", definition="The look of a program")
    navigate_to(page, "/deleted")
    click_button(page, "Restore")
    assert_element_text(page, ".confirmation", "skin is a term already*The look of a program")
    page.get_by_label("It has another meaning here").check()
    click_button(page, "Restore")
    assert_last_step_text(page, "Restored the term “skin”")


def test_delete_supports_preview_and_restore(page, termbase):
    open_concept_page(page, termbase, "filler")
    click_link(page, "Delete…")
    assert_element_text(page, ".entry-list", "フィラー")
    click_button(page, "Delete the term")
    assert_last_step_text(page, "Deleted the term “filler”")
    navigate_to(page, "/coverage")
    click_link(page, "Deleted terms")
    click_button(page, "Restore")
    assert_last_step_text(page, "Restored the term “filler”")
    assert get_form_and_state(termbase, "filler", "ja") == ("フィラー", "accepted")


def test_undo_after_add_and_edit_reverts_only_edit(page, termbase):
    add_term_candidates(termbase, "peel", definition=MARKUP, pages=["javascript:alert(1)"])
    navigate_to(page, "/inbox")
    expect(page.locator("a[href^=javascript]")).to_have_count(0)
    press_keys(page, "a")
    assert_element_text(page, "h1", "The inbox is empty")
    open_concept_page(page, termbase, "peel")
    click_link(page, "Edit the term")
    page.get_by_label("Definition").fill("A treatment")
    click_button(page, "Save")
    assert_last_step_text(page, "Edited the term “peel”")
    press_keys(page, "u")
    assert_status_message(page, "Undone: Edited the term “peel”")
    assert resolve_concept(termbase, "peel").definition == MARKUP
    press_keys(page, "u")
    assert_status_message(page, "Undone: Added “peel”")
    assert [term.term for term in term_candidates.list_candidates(termbase).items] == ["peel"]


def test_inbox_term_can_be_added_as_synonym_and_undone(page, termbase):
    add_term_candidates(
        termbase, "laugh lines", "peel", similar=[NeighborConcept(resolve_concept(termbase, "skin").id, "skin")]
    )
    add_test_concept(termbase, "nasolabial folds")
    navigate_to(page, "/inbox")
    page.get_by_label("Search the glossary").fill("nasolab")
    assert_element_text(page, "#synonym-targets", "nasolabial folds")
    click_button(page, "Add as its synonym")
    assert_last_step_text(page, "Added “laugh lines” as a synonym of “nasolabial folds”")
    assert resolve_concept(termbase, "laugh lines").term == "nasolabial folds"
    press_keys(page, "u")
    assert_status_message(page, "Undone: Added “laugh lines”")
    assert resolve_concept(termbase, "nasolabial folds").names == ["nasolabial folds"]
    expect(page.locator(".item .state")).to_have_text(["New", "New"])


def test_edit_and_add_preserves_definition_and_reports_edited_term(page, termbase):
    add_term_candidates(termbase, "peels", "scar")
    navigate_to(page, "/inbox")
    enter_custom_translation(page, "skin")
    page.get_by_label("Definition").fill("A treatment")
    press_keys(page, "Enter")
    assert_status_message(page, "“skin” is in the glossary already")
    expect(page.get_by_label("Definition")).to_have_value("A treatment")
    enter_custom_translation(page, "chemical peel")
    press_keys(page, "Enter")
    assert_last_step_text(page, "Added “chemical peel”")
    assert resolve_concept(termbase, "chemical peel").definition == "A treatment"
    expect(page.locator("#unsaved")).to_be_hidden()


def test_duplicate_synonym_prompts_for_merge(page, termbase):
    navigate_to(page, f"/concept/edit?id={resolve_concept(termbase, 'skin').id}")
    page.get_by_label("Synonyms").fill("Filler")
    click_button(page, "Save")
    click_link(page, "Merge the two…")
    assert_element_text(page, ".fields", "filler becomes a synonym of skin")
    expect(page.locator("#unsaved")).to_be_hidden()
    assert resolve_concept(termbase, "skin").names == ["skin"]


def test_case_change_or_reverted_definition_preserves_slots(page, termbase):
    def get_slot_states():
        return [(slot.state, slot.forms, slot.evidence) for slot in resolve_concept(termbase, "skin").slots.values()]

    before = get_slot_states()
    for label, text in (("Term", "Skin"), ("Definition", "A hide"), ("Definition", "The body’s cover.")):
        navigate_to(page, f"/concept/edit?id={resolve_concept(termbase, 'skin').id}")
        page.get_by_label(label).first.fill(text)
        click_button(page, "Save")
        expect(page.locator(".split-view")).to_be_visible()
        assert (get_slot_states() == before) == (text != "A hide")


def test_edit_draft_is_discarded_on_cancel_and_preserved_on_conflict(page, termbase):
    open_concept_page(page, termbase, "skin")
    click_link(page, "Edit the term")
    page.get_by_label("Definition").fill("A hide")
    click_button(page, "Cancel")
    click_link(page, "Edit the term")
    expect(page.get_by_label("Definition")).to_have_value("The body's cover")
    page.get_by_label("Definition").fill("A cover")
    edit_concept(termbase, "skin", ConceptEdit(category="anatomy"), actor="bo")
    click_button(page, "Save")
    assert_status_message(page, "changed meanwhile by bo")
    click_button(page, "Save")
    assert_last_step_text(page, "Edited the term")
    assert ((skin := resolve_concept(termbase, "skin")).definition, skin.category) == ("A cover", "anatomy")


def test_add_concept_form_creates_homograph(page, termbase):
    click_link(page, "Add a term")
    for label, text in (("Term", "skin"), ("Definition", "The look of a program"), ("Japanese", "スキン")):
        page.get_by_label(label).first.fill(text)
    reload_page(page)
    click_button(page, "Add the term")
    page.get_by_label("It has another meaning here").check()
    click_button(page, "Add the term")
    assert_last_step_text(page, "Added the term “skin”")
    assert [get_translation(concept, "ja").form for concept in find_concepts(termbase, ["skin"])["skin"]] == [
        None,
        "スキン",
    ]
