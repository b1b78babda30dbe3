"""Actions and assertions for browser tests."""

import re

from playwright.sync_api import expect

from termgate.termbase import term_candidates
from termgate.termbase.lookup import resolve_concept
from tests.editing.slot_helpers import record_attempt
from tests.glossary_factory import add_test_concept
from tests.review.session_helpers import click_and_wait, press_keys, wait_until_idle


def navigate_to(page, path):
    page.goto(page.root + path)
    wait_until_idle(page)


def reload_page(page):
    page.reload()
    wait_until_idle(page)


def press_keys_without_waiting(page, key_sequence):
    """Press keys without waiting for responses, which `block_requests` delays."""
    for key in key_sequence.split():
        page.keyboard.press(key)


def click_button(page, name, container_selector="body"):
    click_and_wait(page, find_button(page, name, container_selector))


def find_button(page, name, container_selector="body"):
    return page.locator(container_selector).get_by_role("button", name=name).first


def assert_element_text(page, selector, expected_text):
    """Assert that `selector` contains `expected_text`, in which * is a wildcard."""
    pattern = ".*".join("[\u2068\u2069]?".join(map(re.escape, part)) for part in expected_text.split("*"))
    wait_until_idle(page)
    expect(page.locator(selector)).to_contain_text(re.compile(pattern, re.DOTALL))


def assert_last_step_text(page, expected_text):
    assert_element_text(page, "#last-change", expected_text)


def assert_status_message(page, expected_text):
    assert_element_text(page, "#message", expected_text)


def enter_custom_translation(page, text):
    press_keys(page, "e")
    page.keyboard.insert_text(text)


def open_concept_page(page, termbase, term, language=""):
    navigate_to(page, f"/concept?id={resolve_concept(termbase, term).id}&language={language}")


def add_term_candidates(termbase, *terms, **fields):
    candidates = [
        term_candidates.TermCandidate(term_candidates.compute_candidate_id(term, "en"), term, **fields)
        for term in terms
    ]
    term_candidates.get_inbox_table(termbase).put_many({term.id: term for term in candidates})


def add_pending_concepts(termbase, concept_count):
    for index in range(concept_count):
        record_attempt(termbase, add_test_concept(termbase, f"term {index:03}", order=10 + index), "ja", f"語{index}")
