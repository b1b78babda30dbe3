"""End-to-end tests of the review UI's layout and international text in headless Chromium."""

import re

from playwright.sync_api import expect

from termgate.editing import apply_term_correction
from termgate.model import JudgeVerdict
from termgate.termbase.lookup import resolve_concept
from termgate.termbase.usage import UsageExamples
from tests.editing.slot_helpers import record_attempt
from tests.glossary_factory import add_test_concept, create_glossary
from tests.review.browser_helpers import (
    assert_element_text,
    assert_last_step_text,
    assert_status_message,
    click_button,
    find_button,
    navigate_to,
)
from tests.review.review_client import create_test_app
from tests.review.session_helpers import (
    press_keys,
    serve_wsgi_app,
    wait_until_idle,
)


def test_layout_fits_mobile_viewport(page):
    page.set_viewport_size({"width": 390, "height": 760})
    page.locator(".item").first.click()
    for name in ("Approve Haut", "Type your own", "Help"):
        expect(find_button(page, name)).to_be_in_viewport(ratio=1)
    click_button(page, "Type your own")
    assert page.locator(".editor [name=form]").bounding_box()["width"] > 340
    for path in (
        "/",
        "/signoff",
        "/coverage",
        "/inbox",
        "/changes",
        "/concept/add",
        "/notifications",
        "/progress",
        "/files",
    ):
        navigate_to(page, path)
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_long_rtl_form_is_truncated_at_end(page, termbase):
    record_attempt(termbase, add_test_concept(termbase, "long"), "ar", "بداية " + "علاج البشرة بالليزر " * 8 + "نهاية")
    navigate_to(page, "/?q=long")
    visibility_script = """(box) => [0, box.textContent.length - 1].map((at) => {
        const range = document.createRange(), frame = box.getBoundingClientRect();
        range.setStart(box.firstChild, at), range.setEnd(box.firstChild, at + 1);
        const letter = range.getBoundingClientRect(), outer = box.parentElement.getBoundingClientRect();
        return [frame, outer].every(({ left, right }) => letter.left >= left - 1 && letter.right <= right + 1);
    })"""
    for selector in (".item .translation bdi", "#detail button.primary bdi"):
        assert page.locator(selector).evaluate(visibility_script) == [True, False]


def test_rtl_source_text_has_correct_bidi_order(browser_tab, sqlite_store):
    termbase = create_glossary(sqlite_store, source="ar", targets=["de"], name="arabic")
    page = add_test_concept(termbase, "صفحة", definition="وثيقة واحدة في الموقع " * 7 + "نهاية")
    record_attempt(termbase, page, "de", "Blatt", verdict=JudgeVerdict(False, "ورقة is paper"))
    termbase.get_table("usage", UsageExamples).put_many({page.id: UsageExamples(["حذف %(title)s الآن"])})
    left_offsets_script = """(box, texts) => texts.map((text) => {
        const walker = document.createTreeWalker(box, NodeFilter.SHOW_TEXT), range = document.createRange();
        while (walker.nextNode() && !walker.currentNode.data.includes(text));
        const at = walker.currentNode.data.indexOf(text);
        range.setStart(walker.currentNode, at), range.setEnd(walker.currentNode, at + text.length);
        return range.getBoundingClientRect().left;
    })"""
    with serve_wsgi_app(create_test_app(termbase)) as address:
        browser_tab.set_viewport_size({"width": 1280, "height": 800})
        browser_tab.goto(address)
        wait_until_idle(browser_tab)
        for selector, texts in ((".option dl", ["ورقة", "paper"]), ("blockquote", ["الآن", "%", "title", "s", "حذف"])):
            offsets = browser_tab.locator(selector).evaluate(left_offsets_script, texts)
            assert offsets == sorted(offsets)
        left_edge = browser_tab.locator(".definition").bounding_box()["x"]
        assert browser_tab.locator(".definition").evaluate(left_offsets_script, ["نهاية"])[0] > left_edge + 20
        browser_tab.goto("about:blank")


def test_shortcuts_support_non_us_keyboard_layouts(page, termbase):
    key_events = [
        ("/", "Digit2", False, "2"), ("ฦ", "Slash", True, "?"), ("ฝ", "Slash", False, "/"), (")", "KeyX", True, "x"),
        ("؟", "Slash", True, "?"), ("ظ", "Slash", False, "/"), ("ْ", "KeyX", True, "x"), ("٢", "Digit2", False, "2"),
        ("к", "KeyR", False, "r"), ("é", "Digit2", False, "2"), ("a", "KeyQ", False, "a"), ("/", "Digit7", True, "/"),
        (".", "KeyE", False, ""), ("ı", "KeyR", False, ""),
    ]  # fmt: skip
    command_script = """async (presses) => {
        const { getShortcutKey } = await import(new URL("keyboard.js", document.querySelector("script").src));
        return presses.map(([key, code, shiftKey]) => getShortcutKey({ key, code, shiftKey }));
    }"""
    assert page.evaluate(command_script, [list(press) for press in key_events]) == [press[3] for press in key_events]
    page.locator("body").dispatch_event("keydown", {"key": "/", "code": "Digit2"})
    assert_last_step_text(page, "Approved “Fell”")
    page.locator("body").dispatch_event("keydown", {"key": ")", "code": "KeyX", "shiftKey": True})
    expect(find_button(page, "Approve 4 selected")).to_be_visible()


def test_search_normalizes_punctuation_and_kana(page, termbase):
    add_test_concept(termbase, "crow's feet", {"de": "Laser-Haarentfernung"})
    add_test_concept(termbase, "follow-up", {"ja": "ケミカルピーリング"})
    navigate_to(page, "/coverage")
    for search, term in (
        ("crow’s feet", "crow"),
        ("follow up", "follow"),
        ("laser haar", "crow"),
        ("けみかる", "follow"),
    ):
        page.get_by_role("searchbox").fill(search)
        press_keys(page, "Enter")
        expect(page.locator("tbody th")).to_have_text([re.compile(term)])


def test_ui_omits_internal_terms_and_errors_do_not_overlap_content(page, termbase):
    press_keys(page, "a")
    assert_last_step_text(page, "Approved")
    apply_term_correction(termbase, "skin", "ja", "override", ["皮"], actor="bo")
    press_keys(page, "a")
    assert_status_message(page, "changed meanwhile")
    assert page.locator(".status-bar").bounding_box()["y"] >= sum(
        page.locator(".split-view").bounding_box()[n] for n in ("y", "height")
    )
    key = resolve_concept(termbase, "skin").id
    jargon = re.compile(rf"override|slot|judge|consensus|retry|reopen|termgate|concept|\d\.\d\d|{key}", re.IGNORECASE)
    text_script = """() => [document.body, ...[...document.querySelectorAll("template")].map((row) => row.content)]
        .map((part) => part.textContent)"""
    for path in ("/", "/signoff", "/coverage", "/inbox", "/changes", f"/concept?id={key}", f"/concept/edit?id={key}"):
        navigate_to(page, path)
        if page.locator("[data-history]").count():
            assert_element_text(page, "[data-history]", "History")
        assert jargon.findall(" ".join(page.evaluate(text_script))) == []
