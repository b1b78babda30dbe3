"""Browser tests of the situations in which input could be lost, or a decision could hit the wrong row."""

import pytest
from playwright.sync_api import expect

from termgate.editing import apply_term_correction
from termgate.editing.concepts import ConceptEdit, edit_concept
from termgate.model import NeighborConcept
from termgate.termbase.lookup import resolve_concept
from tests.glossary_factory import add_test_concept
from tests.review.browser_helpers import (
    add_term_candidates,
    assert_element_text,
    assert_last_step_text,
    assert_status_message,
    click_button,
    enter_custom_translation,
    find_button,
    navigate_to,
    open_concept_page,
    press_keys_without_waiting,
)
from tests.review.review_client import get_admitted_forms, get_form_and_state
from tests.review.session_helpers import click_link, press_keys, wait_until_idle

PHONE, LANDSCAPE = {"width": 390, "height": 760}, {"width": 844, "height": 390}


@pytest.mark.parametrize("viewport", [PHONE, LANDSCAPE])
def test_repeated_tap_at_one_position_approves_each_row(page, termbase, viewport):
    page.set_viewport_size(viewport)
    page.locator(".item").first.click()
    box = page.locator(".row-actions .primary").bounding_box()
    for _ in range(3):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] - 2)
        wait_until_idle(page)
        assert page.locator(".row-actions .primary").bounding_box() == box
    assert [get_form_and_state(termbase, "skin", tag)[0] for tag in ("de", "ja", "ar")] == ["Haut", "肌", "جلد"]


@pytest.mark.parametrize("typing_order", [(0, 1), (1, 0)])
def test_second_tab_keeps_its_text_after_conflict(page, termbase, typing_order):
    with page.context.new_page() as other_tab:
        other_tab.goto(page.url)
        wait_until_idle(other_tab)
        for index in typing_order:
            enter_custom_translation((page, other_tab)[index], ("Kutis", "Pelle")[index])
        press_keys(page, "Enter")
        press_keys(other_tab, "Enter")
        assert_element_text(other_tab, "#detail [role=alert]", "Approve “Pelle”*changed meanwhile")
        expect(other_tab.locator(".editor [name=form]")).to_have_value("Pelle")
    assert get_form_and_state(termbase, "skin", "de")[0] == "Kutis"


@pytest.mark.parametrize("undoing_name", ["ana", "bo"])
def test_second_approval_is_recorded_and_undone_separately(page, colleague_page, termbase, undoing_name):
    def list_approvers():
        return {vote.who for vote in resolve_concept(termbase, "skin").slots["de"].votes}

    press_keys(colleague_page, "j a k")
    press_keys(page, "a")
    colleague_page.locator(".item").first.click()
    press_keys(colleague_page, "a")
    assert list_approvers() == {"ana", "bo"}
    press_keys(page if undoing_name == "ana" else colleague_page, "u")
    assert [get_form_and_state(termbase, "skin", tag)[0] for tag in ("de", "ja")] == ["Haut", "肌"]
    assert list_approvers() == {"ana"} if undoing_name == "bo" else "bo" in list_approvers()


def test_undo_after_repeated_own_approval_reverts_nothing(page, termbase):
    press_keys(page, "j a k k")
    apply_term_correction(termbase, "skin", "de", "accept", ["Haut"], actor="ana")
    press_keys(page, "a")
    assert_status_message(page, "already made that decision")
    press_keys(page, "u")
    assert [get_form_and_state(termbase, "skin", tag)[0] for tag in ("de", "ja")] == ["Haut", "肌"]


def test_failed_decision_returns_to_its_row_and_ignores_next_key(page, fault_injector, termbase):
    apply_term_correction(termbase, "skin", "de", "override", ["Kutis"], actor="bo")
    press_keys_without_waiting(page, "r")
    page.evaluate("""() => new Promise((resolve) => {
        const poll = () => document.querySelector("#message.error") ? resolve(
            document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "a", code: "KeyA", bubbles: true}))
        ) : setTimeout(poll, 5);
        poll();
    })""")
    assert_element_text(page, "#detail [role=alert]", "Reject “Haut”*changed meanwhile by bo")
    press_keys(page, "j")
    assert_element_text(page, "#unsaved", "skin in German: Reject “Haut”")
    assert [get_form_and_state(termbase, "skin", tag)[0] for tag in ("de", "ja")] == ["Kutis", None]


def test_typed_inbox_definition_is_saved_by_every_action(page, termbase):
    similar = [NeighborConcept(resolve_concept(termbase, term).id, term) for term in ("filler", "skin")]
    add_term_candidates(termbase, "a gel", "b cutis", "c peel", "d home", similar=similar)
    navigate_to(page, "/inbox")
    for definition, key_sequence in (
        ("Injected", "1"),
        ("Outer layer", "2"),
        ("A treatment", "x a"),
        ("A page", "x r"),
    ):
        press_keys(page, "e")
        page.get_by_label("Definition").fill(definition)
        press_keys(page, f"Escape {key_sequence}")
    assert [resolve_concept(termbase, term).definition for term in ("a gel", "b cutis", "c peel")] == [
        "Injected",
        "The body's cover",
        "A treatment",
    ]
    assert "Outer layer" in termbase.list_decisions(resolve_concept(termbase, "skin"))[-1].detail
    navigate_to(page, "/inbox?state=dismissed")
    assert_element_text(page, ".definition", "A page")
    expect(page.locator("#unsaved")).to_be_hidden()


def test_concurrent_synonym_edits_are_merged(page, termbase):
    edit_concept(termbase, "skin", ConceptEdit(add_synonyms=["hide", "pelt"]), actor="bo")
    navigate_to(page, f"/concept/edit?id={resolve_concept(termbase, 'skin').id}")
    page.get_by_label("Synonyms").fill("pelt\ncutis")
    edit_concept(termbase, "skin", ConceptEdit(add_synonyms=["derma"], remove_synonyms=["pelt"]), actor="bo")
    click_button(page, "Save")
    click_button(page, "Save")
    assert sorted(resolve_concept(termbase, "skin").names) == ["cutis", "derma", "skin"]


def test_add_form_splits_alternatives(page, termbase):
    click_link(page, "Add a term")
    for label, text in (("Term", "scar"), ("German", "Narbe / Wundmal"), ("Arabic", "ندبة؛ أثر جرح")):
        page.get_by_label(label).first.fill(text)
    click_button(page, "Add the term")
    assert [get_admitted_forms(termbase, "scar", tag) for tag in ("de", "ar")] == [["Wundmal"], ["أثر جرح"]]


def test_variant_button_is_hidden_while_old_translation_is_to_be_forbidden(page, termbase):
    open_concept_page(page, termbase, "skin", "th")
    enter_custom_translation(page, "ผิว")
    page.get_by_label("Also forbid the old translation").check()
    expect(page.locator(".editor [value=admit]")).to_be_hidden()


@pytest.mark.parametrize(
    ("text", "warning"),
    [("Ist das die Haut eines Tiers?", "looks like a sentence"), ("Narbe", "translation of “scar”")],
)
def test_suspicious_translation_needs_confirmation(page, termbase, text, warning):
    add_test_concept(termbase, "scar", {"de": "Narbe"})
    enter_custom_translation(page, text)
    press_keys(page, "Enter")
    assert_element_text(page, "#detail [role=alert]", warning)
    assert get_form_and_state(termbase, "skin", "de")[0] is None
    click_button(page, "Approve", ".editor")
    assert get_form_and_state(termbase, "skin", "de")[0] == text


def test_allow_again_restores_suggestion(page, termbase):
    open_concept_page(page, termbase, "skin", "ar")
    press_keys(page, "r")
    click_button(page, "Allow again")
    click_button(page, "Approve جلد")
    assert_last_step_text(page, "Approved “جلد”")


def test_back_returns_from_row_to_list_and_tabs_keep_language(page):
    page.set_viewport_size(PHONE)
    navigate_to(page, "/?language=de")
    page.locator(".item").first.click()
    page.evaluate("history.back()")
    expect(page.locator(".item:visible")).to_have_count(2)
    expect(page.locator(".reviewer-name")).to_be_visible()
    click_link(page, "Sign-off")
    expect(page.locator("#language-menu")).to_have_value("de")


def test_list_and_grid_have_height_in_landscape(page):
    page.set_viewport_size(LANDSCAPE)
    for path, selector in (("/signoff", "#items"), ("/coverage", ".grid")):
        navigate_to(page, path)
        assert page.locator(selector).bounding_box()["height"] > 150


def test_arrow_key_in_filter_menu_does_not_navigate(page):
    (menu := page.locator("#language-menu")).focus()
    press_keys(page, "ArrowDown ArrowDown")
    assert "language" not in page.url
    press_keys(page, "Enter")
    assert page.url.endswith("language=ja")
    expect(menu).to_be_focused()


def test_second_sense_checkbox_is_not_covered(page):
    page.set_viewport_size(PHONE)
    navigate_to(page, "/concept/add")
    page.get_by_label("Term").first.fill("skin")
    click_button(page, "Add the term")
    checkbox_box, button = page.locator(".confirmation input").bounding_box(), find_button(page, "Add the term")
    assert 0 < checkbox_box["y"] + checkbox_box["height"] < button.bounding_box()["y"] - 8
