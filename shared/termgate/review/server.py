"""HTTP servers for the review UI: single-user on loopback, or multi-user behind an HTTPS proxy."""

import logging
import secrets
import socket
from urllib.parse import urlsplit

from flask import Flask
from waitress.server import BaseWSGIServer, MultiSocketServer, create_server

from termgate.errors import InputError
from termgate.model import Glossary
from termgate.review import invitations
from termgate.review.app import create_app
from termgate.review.deployment_options import LOCAL_OPTIONS, TEAM_OPTIONS, DeploymentOptions
from termgate.review.invitations import Reviewer
from termgate.review.local_auth import create_token_guard
from termgate.review.overview import SnapshotProvider
from termgate.review.tracked_file_hooks import install_tracked_file_hooks
from termgate.termbase.index import compute_digest
from termgate.workspace import Workspace


class LocalReviewServer:
    """Binds its socket on construction and handles requests in `serve_forever`. Port 0 selects a free port."""

    def __init__(self, workspace: Workspace, local_reviewer: Reviewer, *, port: int | None = None) -> None:
        from termgate.review.fill_routes import FillController

        termbase, token = workspace.open(), secrets.token_urlsafe(24)
        listener = _bind_stable_port(termbase.glossary) if port is None else _bind_socket("127.0.0.1", port)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
        self.overview = SnapshotProvider(termbase)
        self._fill_controller = FillController(workspace, self.overview)
        guard = create_token_guard(token, local_reviewer)
        app = create_app(
            termbase, guard=guard, overview=self.overview, workspace=workspace, fill_controller=self._fill_controller
        )
        install_tracked_file_hooks(app, workspace, termbase)
        self._server = _create_wsgi_server(app, listener, LOCAL_OPTIONS)

    def serve_forever(self) -> None:
        """Handle requests until interrupted. Then stop a running fill, and wait for it to store its responses."""
        try:
            self._server.run()
        finally:
            self._fill_controller.stop_and_wait()


class TeamReviewServer:
    """The server for invited reviewers. Its public URL is `address`, or the previously stored one."""

    def __init__(self, workspace: Workspace, *, host: str, port: int, address: str | None = None) -> None:
        from termgate.review.invitation_auth import create_invitation_guard

        termbase = workspace.open()
        stored_config = invitations.get_site_config(termbase)
        public_url = (
            invitations.validate_site_url(address) if address else stored_config.address if stored_config else ""
        )
        is_https = public_url.startswith("https:")
        if host not in invitations.LOOPBACK_HOSTS and not is_https:
            raise InputError(f"To listen on {host}, put an HTTPS proxy in front, and give its address with --url.")
        if is_https and not any(invitation.state == "valid" for invitation in invitations.list_invitations(termbase)):
            raise InputError("Nobody has a valid invitation. Make one first: termgate reviewer invite NAME --to LANG.")
        listener = _bind_socket(host, port)
        self.listen_url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        self.url = public_url or self.listen_url
        site = invitations.ensure_site_config(termbase, address, self.listen_url)
        app = create_app(
            termbase,
            guard=create_invitation_guard(termbase, site.key, https=is_https),
            options=TEAM_OPTIONS,
            workspace=workspace,
        )
        install_tracked_file_hooks(app, workspace, termbase)
        self._server = _create_wsgi_server(app, listener, TEAM_OPTIONS, self.url)

    def serve_forever(self) -> None:
        self._server.run()


def _bind_stable_port(glossary: Glossary) -> socket.socket:
    """Bind a port derived from `glossary`, or any free port. Browsers store drafts by origin, so the port must survive
    restarts.
    """
    try:
        return _bind_socket(
            "127.0.0.1", 20_000 + int(compute_digest(glossary.name, str(glossary.created)), 16) % 10_000
        )
    except InputError:
        return _bind_socket("127.0.0.1", 0)


def _bind_socket(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error


def _create_wsgi_server(
    app: Flask, listener: socket.socket, options: DeploymentOptions, address: str = "http:"
) -> BaseWSGIServer | MultiSocketServer:
    # It logs a warning for every queued request.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    url_parts = urlsplit(address)
    return create_server(
        app,
        sockets=[listener],
        threads=6,
        ident="termgate",
        max_request_body_size=2 * options.max_upload_request_bytes,
        url_scheme=url_parts.scheme,
        url_prefix=url_parts.path,
    )
