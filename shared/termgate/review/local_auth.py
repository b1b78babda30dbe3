"""Authentication for the local review server: requests need the token cookie and a same-origin loopback address."""

import hmac
import re
from collections.abc import Callable
from urllib.parse import urlencode

from flask import Flask, jsonify, make_response, redirect, render_template, request
from werkzeug.wrappers import Response

from termgate.review.authorization import set_current_reviewer
from termgate.review.invitations import Reviewer

AuthGuard = Callable[[Flask], None]
"""Registers hooks on an app that authenticate a reviewer before each request, or reject the request."""

# Any port is allowed, for tunnels. Other host names that resolve to loopback are rejected to prevent DNS rebinding.
LOOPBACK_HOST_PATTERN = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::(\d{1,5}))?")

_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


def create_token_guard(token: str, local_reviewer: Reviewer) -> AuthGuard:
    """Return a guard that authenticates any request with `token` as `local_reviewer`."""

    def is_valid_token(text: str) -> bool:
        return hmac.compare_digest(text.encode(errors="replace"), token.encode())

    def authenticate_request() -> Response | None:
        host = request.headers.get("Host", "")
        if not (loopback := LOOPBACK_HOST_PATTERN.fullmatch(host)):
            return build_denial_response(403, "This page answers only as 127.0.0.1 or localhost.")
        if not is_same_origin(f"http://{host}"):
            return build_denial_response(403, "The request did not come from this page.")
        if request.endpoint == "static":
            return None
        # Browsers share cookies between ports, so the cookie name includes the port.
        cookie = f"termgate-{loopback[1] or 80}"
        if is_read_request() and request.url_rule and is_valid_token(request.args.get("token", "")):
            query_string = urlencode([pair for pair in request.args.items(multi=True) if pair[0] != "token"])
            response = redirect(request.url_rule.rule + (f"?{query_string}" if query_string else ""))
            response.set_cookie(cookie, token, httponly=True, samesite="Lax")
            return response
        if not is_valid_token(request.cookies.get(cookie, "")):
            return build_denial_response(
                403, "Open the address that termgate printed when it started. It is new at each start."
            )
        set_current_reviewer(local_reviewer)
        return None

    def install_guard(app: Flask) -> None:
        app.before_request(authenticate_request)
        app.after_request(add_security_headers)
        app.jinja_env.globals["csrf_token"] = (
            str  # No session exists to bind a token to; writes are checked by their Origin header.
        )

    return install_guard


def is_read_request() -> bool:
    return request.method in ("GET", "HEAD")


def is_same_origin(origin: str) -> bool:
    """Return whether the Origin header equals `origin`.

    Browsers send it with every write request; reads may omit it.
    """
    return request.headers.get("Origin", origin if is_read_request() else "") == origin


def build_denial_response(status: int, message: str) -> Response:
    """Build an error response that contains no glossary data, including its name."""
    body = (
        render_template("login.html", message=message, is_login=False)
        if is_read_request()
        else jsonify(message=message)
    )
    return make_response(body, status)


def add_security_headers(response: Response) -> Response:
    response.headers.update(_SECURITY_HEADERS)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response
