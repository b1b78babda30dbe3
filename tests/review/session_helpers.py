"""Helpers for invited-reviewer sessions, with or without a browser, and a minimal API Gateway emulator."""

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from itertools import takewhile
from wsgiref.types import WSGIApplication

from playwright.sync_api import expect
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.test import Client, TestResponse
from werkzeug.wrappers import Request, Response

from termgate.review.app import create_app
from termgate.review.invitation_auth import create_invitation_guard
from termgate.termbase.lookup import resolve_concept
from tests.editing.slot_helpers import record_attempt
from tests.glossary_factory import add_test_concept
from tests.review.review_client import get_form_and_state

STAGE = "/review"
TIMEOUT_SECONDS = int(os.environ.get("TERMGATE_TEST_TIMEOUT", 90))
"""The timeout for every wait."""
ADD_CONCEPT_BODY = {"term": "wrinkle", "forms": {"ja": "しわ"}}


def list_route_paths(termbase, method):
    """Return the path of every route for `method`, so that new routes are tested automatically."""
    rules = create_app(termbase, guard=create_invitation_guard(termbase, "key")).url_map.iter_rules()
    return [rule.rule for rule in rules if method in rule.methods and rule.endpoint not in ("static", "join", "leave")]


def create_gateway_emulator(invoke):
    """Return a WSGI application that converts requests to REST API proxy events and passes them to `invoke`."""

    @Request.application
    def handle_request(request):
        event = {
            "httpMethod": request.method,
            "path": request.path.removeprefix(STAGE),
            "multiValueQueryStringParameters": request.args.to_dict(flat=False) or None,
            "multiValueHeaders": {name: [value] for name, value in request.headers} | {"X-Forwarded-Proto": ["https"]},
            "body": request.get_data(as_text=True) or None,
            "requestContext": {"path": request.path, "stage": STAGE[1:]},
        }
        response = invoke(event)
        assert not response["isBase64Encoded"]
        return Response(response["body"], response["statusCode"], response["multiValueHeaders"])

    return handle_request


class SessionTestClient:
    def __init__(self, app: WSGIApplication, root: str = "") -> None:
        self.client, self.root = Client(app), f"https://glossary.test{root}"
        self.refresh_csrf_token()

    def refresh_csrf_token(self):
        self.csrf = re.search(r'"csrf-token" content="([^"]+)', self.get("/join").text)[1]

    def post_login(self, token: str) -> TestResponse:
        return self.client.post(f"{self.root}/join", data={"token": token}, headers={"X-CSRFToken": self.csrf})

    def get(self, path: str) -> TestResponse:
        return self.client.get(self.root + path)

    def post(self, path, body):
        return self.client.post(self.root + path, json=body, headers={"X-CSRFToken": self.csrf})


@contextmanager
def serve_wsgi_app(app, ssl_context=None):
    class NoLogRequestHandler(WSGIRequestHandler):
        def log(self, *_):
            pass

    condition, closed = threading.Condition(), threading.Event()
    in_flight_requests = []

    def track_request(environ, start_response):
        """Track in-flight requests, so that the page's background requests cannot reach a closed store."""
        with condition:
            if closed.is_set():
                return Response(status=503)(environ, start_response)
            in_flight_requests.append(environ)
        try:
            return app(environ, start_response)
        finally:
            with condition:
                in_flight_requests.pop()
                condition.notify_all()

    server = make_server(
        "127.0.0.1", 0, track_request, threaded=True, request_handler=NoLogRequestHandler, ssl_context=ssl_context
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"{'https' if ssl_context else 'http'}://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
        with condition:
            closed.set()
            assert condition.wait_for(lambda: not in_flight_requests, TIMEOUT_SECONDS)


@contextmanager
def start_server_process(*arguments, cwd=None):
    """Run a server command in a subprocess and yield the first JSON object that it prints."""
    command = [sys.executable, "-c", "from termgate.cli import main; main()", *arguments, "--port=0", "--json"]
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        (kill_timer := threading.Timer(TIMEOUT_SECONDS, process.kill)).start()
        try:
            output = "".join(takewhile(lambda line: line != "}\n", process.stdout))
            kill_timer.cancel()
            yield json.loads(output + "}")
        finally:
            kill_timer.cancel()
            process.kill()


def wait_until_idle(page):
    """Wait until the page's script has loaded and all pending requests and navigations are rendered."""
    page.locator("body[aria-busy=false]").wait_for(state="attached")


def press_keys(page, key_sequence):
    for key in key_sequence.split():
        page.keyboard.press(key)
        wait_until_idle(page)


def click_and_wait(page, target):
    target.click()
    wait_until_idle(page)


def click_link(page, name):
    with page.expect_event("load"):
        page.get_by_role("link", name=name).first.click()
    wait_until_idle(page)


def run_concurrent_reviewer_scenario(browser, termbase, invite, revoke):
    """Run a two-reviewer scenario. `invite(name, language)` must return a link to a glossary with Japanese and Arabic
    targets.
    """
    for number, (term, ja, ar) in enumerate([("scar", "傷跡", "ندبة"), ("pore", "毛穴", "مسام")]):
        concept = add_test_concept(termbase, term, order=number)
        record_attempt(termbase, concept, "ja", ja)
        record_attempt(termbase, concept, "ar", ar)
    links, request_log = [invite("Aiko", "ja"), invite("Omar", "ar")], []
    with browser.new_context() as first_context, browser.new_context() as second_context:
        aiko, omar = tabs = first_context.new_page(), second_context.new_page()
        for tab, link in zip(tabs, links, strict=True):
            tab.set_default_timeout(TIMEOUT_SECONDS * 1000)
            tab.on("request", lambda request: request_log.append(f"{request.url} {request.headers.get('referer')}"))
            tab.goto(link, wait_until="commit")
            wait_until_idle(tab)
            expect(tab.locator(".item")).to_have_count(2)
        for tab, form in zip(tabs, ("傷跡", "ندبة"), strict=True):
            press_keys(tab, "a")
            expect(tab.locator("#last-change")).to_contain_text(form)
        decisions = termbase.list_decisions(resolve_concept(termbase, "scar"))
        assert [(decision.who, decision.language) for decision in decisions[-2:]] == [("Aiko", "ja"), ("Omar", "ar")]

        press_keys(aiko, "u")
        expect(aiko.locator("#message")).to_contain_text("Undone")
        assert [get_form_and_state(termbase, "scar", tag)[0] for tag in ("ja", "ar")] == [None, "ندبة"]

        revoke("Omar")
        press_keys(omar, "e")
        omar.keyboard.insert_text("ثقب")
        press_keys(omar, "Enter")
        expect(omar.locator("#message")).to_contain_text("link")
        assert (
            get_form_and_state(termbase, "pore", "ar")[0],
            "ثقب" in omar.evaluate("JSON.stringify(localStorage)"),
        ) == (None, True)
        omar.reload()
        expect(omar.locator("body")).to_contain_text("withdrawn")

        press_keys(aiko, "e")
        aiko.keyboard.insert_text("瘢痕")
        aiko.get_by_role("button", name="Sign out").click()
        expect(aiko.locator("body")).to_contain_text("personal link")
        assert aiko.evaluate("localStorage.length") == 0
        aiko.goto(links[0], wait_until="commit")
        expect(aiko.locator(".editor [name=form]")).to_have_value("瘢痕")
        assert not [link for link in links if link.partition("#")[2] in " ".join([*request_log, aiko.url, omar.url])]
