"""Authentication for remote reviewers. The invitation is validated on every request."""

from datetime import timedelta

from flask import Flask, jsonify, render_template, request, session
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.wrappers import Response

from termgate.review import invitations
from termgate.review.authorization import set_current_reviewer
from termgate.review.invitations import Reviewer
from termgate.review.local_auth import AuthGuard, add_security_headers, build_denial_response
from termgate.termbase import Termbase

_DENIAL_MESSAGES = {
    "expired": "Your link has expired. Ask the person who invited you for a new one.",
    "revoked": "Your link has been withdrawn. Ask the person who invited you for a new one.",
    "unknown": "Open the personal link that you were sent. If it no longer works, ask for a new one.",
}


def create_invitation_guard(termbase: Termbase, key: str, *, https: bool = True) -> AuthGuard:
    """Return a guard that signs sessions with the site `key`. If `https` is False (loopback testing), the cookie is not
    marked Secure.
    """

    def authenticate_token(token: str) -> Response | None:
        invitation = invitations.find_invitation_by_token(termbase, token) if token else None
        if invitation is None or invitation.state != "valid":
            return build_denial_response(401, _DENIAL_MESSAGES[invitation.state if invitation else "unknown"])
        invitations.record_activity(termbase, token, invitation)
        set_current_reviewer(
            Reviewer(invitation.name, tuple(invitation.languages), invitation.edits_concepts, invitation.person)
        )
        return None

    def authenticate_request() -> Response | None:
        return None if request.endpoint in ("static", "join") else authenticate_token(session.get("token", ""))

    def handle_login() -> ResponseReturnValue:
        if request.method != "POST":
            return render_template("login.html", message="Opening the glossary…", is_login=True)
        token = request.form.get("token") or session.get("token", "")
        if denial_response := authenticate_token(token):
            return denial_response
        if session.get("token", token) != token:
            # Also clears the CSRF token, so a page loaded by one reviewer cannot write as another.
            session.clear()
        session["token"], session.permanent = token, True
        return jsonify(redirect=f"{request.script_root}/signoff")

    def handle_logout() -> Response:
        session.clear()
        return jsonify()

    def install_guard(app: Flask) -> None:
        app.config.update(
            SECRET_KEY=key,
            SESSION_COOKIE_NAME=f"{'__Host-' * https}termgate-{invitations.get_glossary_path(termbase.glossary.name)}",
            SESSION_COOKIE_SECURE=https,
            SESSION_COOKIE_SAMESITE="Lax",
            SESSION_REFRESH_EACH_REQUEST=False,
            PERMANENT_SESSION_LIFETIME=timedelta(days=30),
            WTF_CSRF_TIME_LIMIT=None,  # A page left open overnight must still save.
            WTF_CSRF_SSL_STRICT=False,  # It compares the Referer with the Host header, which proxies rewrite.
        )
        app.before_request(authenticate_request)
        CSRFProtect(app)
        csrf_error_message = "This page is from an earlier sign-in, or cookies are blocked. Open your link again."
        app.register_error_handler(CSRFError, lambda _: build_denial_response(401, csrf_error_message))
        app.add_url_rule("/join", "join", handle_login, methods=["GET", "POST"])
        app.add_url_rule("/leave", "leave", handle_logout, methods=["POST"])
        app.after_request(add_security_headers)
        app.jinja_env.globals["can_sign_out"] = True

    return install_guard
