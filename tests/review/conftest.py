import itertools
import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.wrappers import Response

from termgate.model import JudgeVerdict, NeighborConcept
from termgate.review.invitations import Reviewer
from tests.editing.slot_helpers import record_attempt
from tests.glossary_factory import add_test_concept, create_glossary
from tests.review.review_client import MARKUP, ReviewTestClient, create_test_app
from tests.review.session_helpers import TIMEOUT_SECONDS, serve_wsgi_app, wait_until_idle

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
CHROMIUM_ARGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-sync",
         "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]  # fmt: skip
_SERVER_COUNTER = itertools.count()


@pytest.fixture
def termbase(sqlite_store):
    """Five slots in the queue, in this order: skin in de, ja and ar, filler in de, and MARKUP in th."""
    termbase = create_glossary(sqlite_store, targets=("de", "ja", "ar", "th"))
    skin = add_test_concept(
        termbase, "skin", {"th": "ผิวหนัง"}, origin="consensus", definition="The body's cover", order=1
    )
    record_attempt(
        termbase, skin, "de", "Fell", "Haut", back="hide", distance=0.3, rival=NeighborConcept("r", "leather")
    )
    record_attempt(termbase, skin, "ja", "肌", "皮膚")
    record_attempt(termbase, skin, "ar", "جلد")
    filler = add_test_concept(termbase, "filler", {"ja": "フィラー"}, category="injectables", order=2)
    record_attempt(
        termbase, filler, "de", "Füller", drop="judge", attempt_count=3, verdict=JudgeVerdict(False, "That is a pen.")
    )
    record_attempt(termbase, filler, "ar", "حشو", drop="judge")
    markup_concept = add_test_concept(
        termbase, MARKUP, definition=MARKUP, category=MARKUP, synonyms=[MARKUP * 2], order=3
    )
    record_attempt(
        termbase,
        markup_concept,
        "th",
        MARKUP,
        "=1+1",
        back=MARKUP,
        doubt=MARKUP,
        holder=NeighborConcept(MARKUP, MARKUP, MARKUP),
    )
    return termbase


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("The review page's browser tests need chromium on PATH.")
    with sync_playwright() as playwright:
        expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_ARGS, timeout=TIMEOUT_SECONDS * 1000)


class FaultInjectionMiddleware:
    """WSGI middleware that delays or fails correction and undo requests.

    Playwright's `route` cannot be used: on an already open page, it sometimes misses the next request.
    """

    def __init__(self, app):
        self.app, self.failure, self._released = app, None, threading.Event()
        """`failure` is an HTTP status code, or "no answer" to close the connection."""
        self._released.set()

    @contextmanager
    def block_requests(self):
        """Block correction and undo requests until the context exits."""
        self._released.clear()
        try:
            yield
        finally:
            self._released.set()

    def __call__(self, environ, start_response):
        app = self.app
        if environ["PATH_INFO"].endswith(("/correct", "/undo")):
            assert self._released.wait(TIMEOUT_SECONDS)
            if self.failure == "no answer":
                environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
                app = Response()
            elif self.failure:
                app = Response('{"message": ""}', self.failure, mimetype="application/json")
        return app(environ, start_response)


@pytest.fixture
def fault_injector(termbase):
    return FaultInjectionMiddleware(create_test_app(termbase))


@pytest.fixture(scope="module")
def browser_tab(browser):
    """A tab shared by the module's tests, since opening one takes longer than most tests."""
    tab = browser.new_context().new_page()
    tab.set_default_timeout(TIMEOUT_SECONDS * 1000)
    return tab


@pytest.fixture
def page(browser_tab, fault_injector):
    """The tab, showing the queue of a per-test server that is mounted under a path prefix as in a deployed stack."""
    path = f"/team-{next(_SERVER_COUNTER)}"  # The browser stores drafts by path, and a port may be reused.
    errors = []

    def record_error(error):
        if getattr(error, "type", "error") == "error" and "Failed to load resource" not in str(error):
            errors.append(str(error))

    with serve_wsgi_app(DispatcherMiddleware(NotFound(), {path: fault_injector})) as address:
        for event in ("pageerror", "console"):
            browser_tab.on(event, record_error)
        browser_tab.root = address + path
        try:
            browser_tab.set_viewport_size({"width": 1280, "height": 800})
            browser_tab.goto(f"{browser_tab.root}/")
            wait_until_idle(browser_tab)
            yield browser_tab
            wait_until_idle(browser_tab)
            browser_tab.goto("about:blank")
        finally:
            for event in ("pageerror", "console"):
                browser_tab.remove_listener(event, record_error)
    assert errors == []


@pytest.fixture(scope="module")
def second_browser_tab(browser):
    tab = browser.new_page()
    tab.set_default_timeout(TIMEOUT_SECONDS * 1000)
    return tab


@pytest.fixture
def colleague_page(second_browser_tab, termbase):
    """The queue in another browser profile, for a reviewer who is invited to German and Japanese."""
    path = f"/colleague-{next(_SERVER_COUNTER)}"
    app = create_test_app(termbase, Reviewer("bo", ("de", "ja"), edits_concepts=False))
    with serve_wsgi_app(DispatcherMiddleware(NotFound(), {path: app})) as address:
        second_browser_tab.root = address + path
        second_browser_tab.goto(f"{second_browser_tab.root}/")
        wait_until_idle(second_browser_tab)
        yield second_browser_tab
        second_browser_tab.goto("about:blank")


@pytest.fixture
def review_client(termbase):
    return ReviewTestClient(termbase)
