"""Browser tests of comments, notifications, progress, files, the fill and accessibility."""

import threading
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from termgate.editing import apply_term_correction
from termgate.editing.comments import SlotComment, add_comments
from termgate.review.fill_routes import FillController
from termgate.review.overview import SnapshotProvider
from termgate.termbase.lookup import find_concepts, resolve_concept
from termgate.workspace import Workspace
from tests.fakes.fixtures import fake_vendors  # noqa: F401
from tests.glossary_factory import add_test_concept, create_glossary
from tests.review.browser_helpers import (
    add_term_candidates,
    assert_element_text,
    assert_status_message,
    click_button,
    navigate_to,
    reload_page,
)
from tests.review.review_client import MARKUP, create_test_app, get_form_and_state
from tests.review.session_helpers import TIMEOUT_SECONDS, click_link, press_keys, serve_wsgi_app


def test_question_is_answered_and_answer_is_shown_to_its_author(page, colleague_page, termbase):
    press_keys(colleague_page, "c")
    colleague_page.keyboard.insert_text(f"Human or animal? {MARKUP}")
    click_button(colleague_page, "Ask as a question")
    assert get_form_and_state(termbase, "skin", "de") == (None, "review")

    navigate_to(page, "/?state=questions")
    expect(page.locator("#notification-count")).to_have_text("1")
    assert_element_text(page, ".question", f"bo asks: Human or animal? {MARKUP}")
    page.get_by_label("Your answer").fill("Human")
    click_button(page, "Answer")
    assert_element_text(page, ".comments", "bo*asked*ana*answered*Human")
    expect(page.locator("#total")).to_have_text("0")

    click_link(colleague_page, "For you")
    assert_element_text(colleague_page, ".entry-list", "ana answered: Human")
    click_button(colleague_page, "Mark as read")
    expect(colleague_page.locator("#notification-count")).to_have_text("0")


def test_overruled_reviewer_is_notified_with_reason(page, colleague_page):
    press_keys(colleague_page, "2")
    navigate_to(page, "/?state=decided")
    page.locator("#detail").get_by_label("Reason for the decision").fill("Fell is fur")
    press_keys(page, "Enter e")
    page.keyboard.insert_text("Haut")
    press_keys(page, "Enter")
    navigate_to(page, "/?state=disputed")
    assert_element_text(page, ".dispute", "bo approved Fell")
    expect(page.locator("#unsaved")).to_be_hidden()

    click_link(colleague_page, "For you")
    assert_element_text(colleague_page, ".entry-list", "You approved Fell*now Haut*by ana*Fell is fur")
    click_button(colleague_page, "Accept the change")
    reload_page(page)
    assert_element_text(page, "h1", "Nothing matches")


def test_lead_and_reviewer_see_same_progress(page, colleague_page):
    press_keys(colleague_page, "a")
    navigate_to(page, "/progress")
    expect(page.locator("#reviewers tbody td").first).to_have_text("1")
    expect(page.locator("#languages tr:has-text('German') td").nth(1)).to_have_text("1")
    navigate_to(colleague_page, "/signoff?language=de")
    press_keys(colleague_page, "a")
    assert_element_text(colleague_page, "h1", "German is done")
    reload_page(page)
    expect(page.locator("#languages tr:has-text('German') td").nth(1)).to_have_text("Done")


def test_upload_preview_import_undo_and_download(page, termbase, tmp_path):
    (path := tmp_path / "new terms.csv").write_text("en,de\nscar,Narbe\n")
    navigate_to(page, "/files")
    page.locator("[type=file]").set_input_files(path)
    click_button(page, "Preview")
    assert_element_text(page, "#upload-preview", "1 added*scar")
    assert not find_concepts(termbase, ["scar"])["scar"]
    click_button(page, "Import")
    assert_status_message(page, "Imported new terms.csv: 1 added")

    page.get_by_label("Format").select_option("csv")
    with page.expect_download() as download:
        click_button(page, "Download")
    assert "Narbe" in Path(download.value.path()).read_text()
    click_button(page, "Undo the import")
    assert_status_message(page, "1 deleted")
    assert not find_concepts(termbase, ["scar"])["scar"]


@pytest.mark.parametrize("is_stopped", [False, True])
def test_fill_shows_estimate_progress_and_result(browser_tab, sqlite_store, tmp_path, fake_vendors, is_stopped):  # noqa: F811
    termbase, released = create_glossary(sqlite_store, targets=["de"]), threading.Event()
    add_test_concept(termbase, "scar")
    fake_vendors.gate = lambda _: None if released.wait(TIMEOUT_SECONDS) else 0
    controller = FillController(
        workspace := Workspace(tmp_path / "termgate.db", settings=fake_vendors.build_settings()),
        SnapshotProvider(termbase),
    )
    with serve_wsgi_app(create_test_app(termbase, fill_controller=controller)) as browser_tab.root:
        navigate_to(browser_tab, "/fill")
        assert_element_text(browser_tab, "main", "1 in German*Estimated cost")
        click_button(browser_tab, "Start the fill")
        assert_element_text(browser_tab, "#fill-progress", "0 of 1 translation")
        if is_stopped:
            click_button(browser_tab, "Stop")
        released.set()
        expect(browser_tab.locator("#fill-result h1")).to_contain_text("stopped" if is_stopped else "complete")
        browser_tab.goto("about:blank")
    controller.stop_and_wait()
    workspace.close()
    assert get_form_and_state(termbase, "scar", "de")[1] == ("open" if is_stopped else "accepted")


@pytest.mark.parametrize("color_scheme", ["light", "dark"])
def test_pages_have_no_serious_accessibility_violation(page, termbase, color_scheme):
    skin, filler = (resolve_concept(termbase, term).id for term in ("skin", "filler"))
    add_term_candidates(termbase, "peel")
    add_comments(termbase, [SlotComment(skin, "de", "Human or animal?", is_question=True)], actor="bo")
    for actor, text in (("ana", "充填剤"), ("bo", "注入剤")):
        apply_term_correction(termbase, "filler", "ja", "accept", [text], actor=actor)
    paths = ["/signoff", "/?state=disputed", "/notifications", "/coverage", "/inbox", "/progress", "/files"]
    paths += ["/bulk-approval", "/concept/add", f"/concept/merge?id={filler}&into={skin}"]
    violations = []
    page.emulate_media(color_scheme=color_scheme)
    for path in paths if color_scheme == "light" else paths[:4]:
        navigate_to(page, path)
        violations += [
            (path, violation["id"], node["html"][:120])
            for violation in Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
            for node in violation["nodes"]
            if violation["impact"] in ("serious", "critical")
        ]
    page.emulate_media(color_scheme="light")
    assert violations == []
