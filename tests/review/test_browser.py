"""End-to-end tests of the review UI in headless Chromium."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from termgate.editing import apply_term_correction
from termgate.model import TermForm, TranslationUsage
from termgate.termbase.lookup import find_concepts, get_translation, resolve_concept
from tests.glossary_factory import add_test_concept, create_glossary
from tests.review.browser_helpers import (
    add_pending_concepts,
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
    reload_page,
)
from tests.review.review_client import MARKUP, get_admitted_forms, get_form_and_state, set_fields
from tests.review.session_helpers import (
    TIMEOUT_SECONDS,
    click_link,
    press_keys,
    start_server_process,
    wait_until_idle,
)


def test_undo_history_and_drafts_persist_across_server_restart(browser, termbase, tmp_path):
    @contextmanager
    def start_server_and_browser():
        with (
            start_server_process("review", "--reviewer=ana", cwd=tmp_path) as startup_info,
            browser.new_context() as browser_context,
        ):
            (tab := browser_context.new_page()).set_default_timeout(TIMEOUT_SECONDS * 1000)
            tab.goto(startup_info["url"])
            wait_until_idle(tab)
            yield tab

    with start_server_and_browser() as tab:
        press_keys(tab, "2")
        with tab.expect_response("**/drafts"):
            enter_custom_translation(tab, "素肌")
    assert get_form_and_state(termbase, "skin", "de")[0] == "Fell"
    with start_server_and_browser() as tab:
        expect(tab.locator(".editor [name=form]")).to_have_value("素肌")
        press_keys(tab, "u")
        assert_status_message(tab, "Undone: Approved “Fell” for “skin”")
    assert get_form_and_state(termbase, "skin", "de")[0] is None


def test_queue_keyboard_shortcuts(page, termbase):
    assert_element_text(page, ".history", "Sent to the queue")
    press_keys(page, "a 2")
    assert_last_step_text(page, "皮膚")
    assert [get_form_and_state(termbase, "skin", tag) for tag in ("de", "ja")] == [
        ("Haut", "accepted"),
        ("皮膚", "accepted"),
    ]
    press_keys(page, "e")
    page.keyboard.type("بشرة rat")  # In an input field, these letters must not trigger shortcuts.
    field = page.locator(".editor [name=form]")
    for composing in ({"isComposing": True}, {"keyCode": 229}):
        field.dispatch_event("keydown", {"key": "Escape", **composing})
    expect(field).to_be_focused()
    press_keys(page, "Backspace Backspace Backspace Enter")
    assert_last_step_text(page, "Approved “بشرة” for “skin” in Arabic")
    press_keys(page, "r u u u u")
    assert_status_message(page, "Undone: Approved “Haut”")
    expect(page.locator("#queued")).to_have_text("5")
    assert get_form_and_state(termbase, "filler", "de") == (None, "exhausted")
    press_keys(page, "Shift+X a")
    assert_element_text(page, "h1", "1 translation still to sign off")
    assert_last_step_text(page, "Approved 5 translations")
    press_keys(page, "u")
    expect(page.locator(".item")).to_have_count(5)


def test_bulk_reject_skips_resolved_rows(page, termbase):
    press_keys(page, "a a")
    enter_custom_translation(page, "بشرة")
    press_keys(page, "Enter Shift+X r")
    assert_last_step_text(page, "Rejected 2 translations")
    assert [get_form_and_state(termbase, "skin", tag)[0] for tag in ("de", "ja", "ar")] == ["Haut", "肌", "بشرة"]


def test_bulk_add_skips_dismissed_terms(page, termbase):
    add_term_candidates(termbase, "cutis", "home", "peel", "scar")
    navigate_to(page, "/inbox")
    press_keys(page, "r r")
    assert_last_step_text(page, "Dismissed “home”")
    page.get_by_label("Select all").check()
    click_button(page, "Add 2 selected")
    assert_last_step_text(page, "Added 2 terms")
    assert [term for term, found in find_concepts(termbase, ["cutis", "home", "peel", "scar"]).items() if found] == [
        "peel",
        "scar",
    ]


def test_rejecting_one_candidate_preserves_the_other(page, termbase):
    click_button(page, "Reject", ".option")
    assert_last_step_text(page, "Rejected “Haut”")
    assert get_form_and_state(termbase, "skin", "de") == (None, "review")
    click_button(page, "Approve Fell")
    assert_last_step_text(page, "Approved “Fell”")


def test_adding_variant_keeps_slot_in_review(page, termbase):
    enter_custom_translation(page, "Kutis")
    click_button(page, "Add as variant", ".editor")
    assert_last_step_text(page, "Added the variant “Kutis”")
    assert get_form_and_state(termbase, "skin", "de") == (None, "review")
    press_keys(page, "a")
    assert_last_step_text(page, "Approved “Haut”")
    assert get_admitted_forms(termbase, "skin", "de") == ["Kutis"]


def test_approval_preserves_variants(page, termbase):
    add_test_concept(termbase, "scar", {"de": [TermForm("Narbe"), TermForm("Wundmal", "admitted")]})
    navigate_to(page, "/signoff?q=scar")
    click_button(page, "Approve Narbe and 1 variant")
    assert_last_step_text(page, "Approved “Narbe”")
    assert (get_form_and_state(termbase, "scar", "de")[0], get_admitted_forms(termbase, "scar", "de")) == (
        "Narbe",
        ["Wundmal"],
    )


def test_shortcut_matches_visible_primary_button(page, termbase):
    press_keys(page, "x j j")
    expect(page.locator("button.primary:visible")).to_have_text(re.compile("Approve 1 selected"))
    press_keys(page, "Escape")
    expect(page.locator("button.primary:visible")).to_contain_text("جلد")
    press_keys(page, "a")
    assert_last_step_text(page, "جلد")
    assert get_form_and_state(termbase, "skin", "de") == (None, "review")


def test_pagination_skips_no_rows_and_counts_match(page, termbase):
    add_pending_concepts(termbase, 60)
    navigate_to(page, "/?language=ja&q=term")
    enter_custom_translation(page, "別")
    click_button(page, "Add as variant", ".editor")
    press_keys(page, "j")
    click_button(page, "Forbid", ".option")
    press_keys(page, "j a")
    assert_last_step_text(page, "Approved “語2”")
    expect(page.locator("#total")).to_have_text("58")
    expect(page.locator("#language-menu option:checked")).to_have_text("Japanese (58)")
    expect(page.locator("#queued")).to_have_text("63")
    for number in (10, 11, 12):
        apply_term_correction(termbase, f"term {number:03}", "ja", "override", ["他"], actor="bo")
    press_keys(page, "n")
    expect(page.locator(".item .term")).to_have_text([f"term {number:03}" for number in range(50, 60)])
    navigate_to(page, "/")
    expect(page.locator("#total")).to_have_text("60")
    expect(page.locator("#queued")).to_have_text("60")
    expect(page.locator("#language-menu option:checked")).to_have_text("All languages (60)")


def test_draft_persists_across_navigation_and_conflict(page, termbase):
    field = page.locator(".editor [name=form]")
    enter_custom_translation(page, "Pelz")
    page.locator(".item").nth(2).click()
    assert_element_text(page, "#unsaved", "skin in German: Pelz")
    navigate_to(page, "/coverage")
    page.get_by_text("Not saved yet").click()
    click_link(page, "Pelz")
    expect(field).to_have_value("Pelz")
    press_keys(page, "a a")
    assert_status_message(page, "Save or discard what you typed")
    apply_term_correction(termbase, "skin", "de", "override", ["Kutis"], actor="bo")
    field.press("Enter")
    assert_element_text(page, "#detail [role=alert]", "changed meanwhile by bo")
    assert_element_text(page, ".option", "Kutis")
    expect(field).to_have_value("Pelz")
    field.press("Enter")
    assert_last_step_text(page, "Approved “Pelz”")
    expect(page.locator(".unsaved")).to_have_count(0)


def test_input_is_preserved_during_pending_save(page, fault_injector):
    page.get_by_text("Forbid another translation").click()
    (field := page.get_by_label("Translation to forbid")).fill("Pelz")
    with fault_injector.block_requests():
        press_keys_without_waiting(page, "Enter")
        field.fill("Schw")
    assert_last_step_text(page, "Forbade “Pelz”")
    page.keyboard.type("arte")
    expect(field).to_have_value("Schwarte")


@pytest.mark.parametrize("previous_action", ["a variant", "an undo"])
def test_delayed_response_preserves_input_focus(page, fault_injector, previous_action):
    press_keys(page, "j a k k")
    with fault_injector.block_requests():
        find_button(
            page, "Add as variant", ".option"
        ).click() if previous_action == "a variant" else press_keys_without_waiting(page, "u")
        press_keys_without_waiting(page, "e")
    wait_until_idle(page)
    page.keyboard.type("rar")
    expect(page.locator(".editor [name=form]")).to_have_value("rar")


def test_shortcuts_are_queued_while_requests_are_pending(page, fault_injector, termbase):
    with fault_injector.block_requests():
        press_keys_without_waiting(page, "a 2 e x Enter r u")
    assert_status_message(page, "Undone: Rejected “Füller”")
    assert [get_form_and_state(termbase, "skin", tag)[0] for tag in ("de", "ja", "ar")] == ["Haut", "皮膚", "x"]
    open_concept_page(page, termbase, "filler", "de")
    with fault_injector.block_requests():
        press_keys_without_waiting(page, "e x Enter j e y Enter")
    assert_last_step_text(page, "Approved “y” for “filler” in Japanese")


def test_undo_queued_after_failed_decision_preserves_previous_step(page, fault_injector, termbase):
    press_keys(page, "a")
    apply_term_correction(termbase, "skin", "ja", "override", ["素肌"], actor="bo")
    with fault_injector.block_requests():
        press_keys_without_waiting(page, "a u")
    assert_status_message(page, "changed meanwhile by bo")
    assert get_form_and_state(termbase, "skin", "de")[0] == "Haut"


@pytest.mark.parametrize(("failure", "expected_text"), [("no answer", "no answer"), (401, "your session has ended")])
def test_failed_row_shows_error_until_resolved(page, fault_injector, failure, expected_text):
    fault_injector.failure = failure
    enter_custom_translation(page, "Pelz")
    press_keys(page, "Enter")
    assert_status_message(page, expected_text)
    fault_injector.failure = None
    press_keys(page, "j a")
    assert_last_step_text(page, "Approved “肌”")
    reload_page(page)
    expect(page.locator(".item.failed .term")).to_have_text(["skin"])
    assert_element_text(page, "#detail [role=alert]", expected_text)
    page.locator(".editor [name=form]").press("Enter")
    assert_last_step_text(page, "Approved “Pelz”")
    expect(page.locator(".failed")).to_have_count(0)


def test_reason_filter_returns_matching_rows(page):
    page.locator("#reason-menu").select_option(label="Suggestions differ (3)")
    wait_until_idle(page)
    expect(page.locator(".item .state")).to_have_text(["Suggestions differ"] * 3)
    page.locator("#reason-menu").select_option(label="Back-translation differs (1)")
    wait_until_idle(page)
    expect(page.locator(".item")).to_have_count(1)
    assert_element_text(page, ".note.waiting", "does not translate back")


def test_completed_language_links_to_change_history(page):
    navigate_to(page, "/?language=de")
    press_keys(page, "a r")
    assert_element_text(page, "h1", "German is done")
    click_link(page, "See your changes")
    assert_element_text(page, ".entry-list", "Rejected “Füller”*Approved “Haut”")
    navigate_to(page, "/?q=Füller&language=de")
    click_link(page, "Show the 1 others")
    assert_element_text(page, "#detail .entry-list", "Rejected*Füller")


def test_replaced_form_can_be_forbidden(page, termbase):
    open_concept_page(page, termbase, "skin", "th")
    enter_custom_translation(page, "ผิว")
    press_keys(page, "Enter")
    click_button(page, "Forbid", ".replaced")
    assert_last_step_text(page, "Forbade “ผิวหนัง”")
    enter_custom_translation(page, "หนัง")
    page.get_by_label("Also forbid the old translation").check()
    click_button(page, "Approve", ".editor")
    assert_last_step_text(page, "Approved “หนัง” and forbade “ผิว”")
    active_translation = get_translation(resolve_concept(termbase, "skin"), "th")
    assert (active_translation.form, active_translation.forbidden) == ("หนัง", ["ผิวหนัง", "ผิว"])


def test_bulk_approval_applies_only_to_selected_unchanged_rows(page, termbase):
    dominant_usage = [
        (term, [TranslationUsage(form, 9, 9)])
        for term, form in (("page", "Seite"), ("tag", "Schlagwort"), ("map", "Karte"))
    ]
    for term, usage in (*dominant_usage, ("site", [TranslationUsage("Website", 5), TranslationUsage("Seite", 4)])):
        add_test_concept(termbase, term)
        set_fields(termbase, term, "de", usage=usage)
    reload_page(page)
    click_link(page, "3 can be approved together")
    expect(page.locator("[data-correction]:checked")).to_have_count(0)
    page.get_by_label("Select all").check()
    page.get_by_label("Karte").uncheck()
    reload_page(page)
    expect(page.locator("[data-correction]:checked")).to_have_count(2)
    set_fields(termbase, "tag", "de", usage=[TranslationUsage("Etikett", 30, 30)])
    set_fields(termbase, "site", "de", usage=[TranslationUsage("Website", 50, 50)])
    click_button(page, "Approve selected")
    assert_last_step_text(page, "Approved “Seite” for “page”")
    assert_status_message(page, "Changed meanwhile, and so not approved: 1")
    assert [get_form_and_state(termbase, term, "de")[0] for term in ("site", "tag", "map")] == [None] * 3


def test_coverage_page_sorts_languages_and_shows_reasons(page, termbase, sqlite_store):
    create_glossary(sqlite_store, targets=["es", "fr", "id", "it", "ko", "ru", "vi"])
    for tag in ("de", "ja", "th", "es", "fr", "id", "it", "ko", "ru"):
        apply_term_correction(create_glossary(sqlite_store), MARKUP, tag, "override", ["x"], actor="bo")
    navigate_to(page, "/coverage")
    expect(page.locator(".language-cards strong").first).to_have_text("Vietnamese")
    expect(page.locator(".language-cards strong").nth(1)).to_have_text("Arabic")
    expect(page.locator(".language-cards li").last).to_be_in_viewport()
    expect(page.locator("tr:has-text('filler') td").nth(1)).to_have_text("Failed the automatic check")
