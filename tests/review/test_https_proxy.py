"""`reviewer serve` behind a proxy that terminates HTTPS, in a browser."""

from urllib.parse import urlsplit

from werkzeug.exceptions import NotFound
from werkzeug.middleware.http_proxy import ProxyMiddleware

from tests.review.review_client import get_form_and_state
from tests.review.session_helpers import (
    TIMEOUT_SECONDS,
    press_keys,
    serve_wsgi_app,
    start_server_process,
    wait_until_idle,
)


def test_reviewer_works_through_https_proxy_with_secure_cookie(browser, cli, termbase):
    proxy = ProxyMiddleware(NotFound(), {})
    with serve_wsgi_app(proxy, ssl_context="adhoc") as address:
        link = cli("reviewer", "invite", "Aiko", "--to=ja", f"--url={address}/glossary").out.strip()
        with (
            start_server_process("reviewer", "serve") as startup_info,
            browser.new_context(ignore_https_errors=True) as context,
        ):
            proxy.targets = ProxyMiddleware(NotFound(), {"/glossary": {"target": startup_info["listening"]}}).targets
            (tab := context.new_page()).set_default_timeout(TIMEOUT_SECONDS * 1000)
            tab.goto(link, wait_until="commit")
            wait_until_idle(tab)
            [cookie] = context.cookies()
            assert (urlsplit(tab.url).scheme, urlsplit(tab.url).path) == ("https", "/glossary/signoff")
            assert (cookie["name"].startswith("__Host-"), cookie["secure"], cookie["httpOnly"]) == (True, True, True)
            press_keys(tab, "a")
    assert get_form_and_state(termbase, "skin", "ja")[0] == "肌"
