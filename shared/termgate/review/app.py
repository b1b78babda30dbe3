"""The Flask application factory."""

import hashlib
import logging
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from flask import Flask, jsonify, render_template, request
from flask.typing import ResponseReturnValue, RouteCallable
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from termgate.editing.comments import MAX_COMMENT_LENGTH
from termgate.errors import ConflictError, InputError, TermgateError
from termgate.gate.active_translations import get_active_translations
from termgate.languages import bidi, language_tags
from termgate.model import MAX_DEFINITION_LENGTH, MAX_TERM_LENGTH
from termgate.review.authorization import get_current_reviewer
from termgate.review.cases import build_correction_payload, build_proposal_payload
from termgate.review.concept_routes import ConceptController
from termgate.review.correction_routes import CorrectionController
from termgate.review.deployment_options import LOCAL_OPTIONS, MAX_REQUEST_BYTES, DeploymentOptions
from termgate.review.drafts import load_drafts
from termgate.review.file_routes import UPLOAD_PATH, FileController
from termgate.review.inbox_routes import InboxController
from termgate.review.list_routes import ListController, get_editable_languages
from termgate.review.local_auth import AuthGuard
from termgate.review.overview import FILTER_STATES, SnapshotProvider
from termgate.review.request_helpers import MAX_ROWS_PER_REQUEST, build_url, get_last_undoable_step, has_edit_permission
from termgate.review.review_status import REVIEW_REASONS, STATUS_LABELS
from termgate.review.team_routes import TeamController
from termgate.review.undo_log import MAX_STEPS
from termgate.storage import StoreError
from termgate.termbase import Termbase
from termgate.termbase.views import IncompleteViewError
from termgate.workspace import Workspace

OVERVIEW_READ_TIMEOUT_SECONDS = 12
"""Maximum time that a request may spend reading concepts for the overview. The API Gateway timeout is 29 seconds."""

_SERVER_ERROR_MESSAGE = (
    "The server could not complete the request. Try again, and tell the glossary's owner if it persists."
)


class Controller(Protocol):
    def get_routes(self) -> Mapping[str, Callable[[], ResponseReturnValue]]:
        """Map each route, such as `GET /inbox`, to its view function."""


def create_app(
    termbase: Termbase,
    *,
    guard: AuthGuard,
    overview: SnapshotProvider | None = None,
    options: DeploymentOptions = LOCAL_OPTIONS,
    workspace: Workspace | None = None,
    fill_controller: Controller | None = None,
) -> Flask:
    """Create the application. Without `fill_controller`, it cannot start a run and reads no API key."""
    assets = b"".join(path.read_bytes() for path in sorted(Path(__file__).with_name("static").iterdir()))
    # The scripts import each other, so their version is in the path and not in a query.
    app = Flask(__name__, static_url_path=f"/static/{hashlib.sha256(assets).hexdigest()[:10]}")
    app.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES, SEND_FILE_MAX_AGE_DEFAULT=365 * 86_400)
    _configure_templates(app, termbase)
    # A trailing-slash redirect would use the origin address behind the proxy, which reviewers cannot reach.
    app.url_map.strict_slashes = False

    @app.before_request
    def raise_upload_limit() -> None:
        if request.endpoint == f"POST {UPLOAD_PATH}":
            request.max_content_length = options.max_upload_request_bytes

    guard(app)
    snapshots = overview or SnapshotProvider(termbase, OVERVIEW_READ_TIMEOUT_SECONDS)

    def render_fill_schedule() -> str:
        next_run_time = options.compute_next_run_time(datetime.now(UTC))
        return render_template("fill_schedule.html", snapshot=snapshots.get_snapshot(), next_run_time=next_run_time)

    routes: dict[str, RouteCallable] = {"GET /fill": render_fill_schedule}
    controllers: list[Controller] = [
        ListController(termbase, snapshots),
        ConceptController(termbase, snapshots),
        InboxController(termbase, snapshots),
        CorrectionController(termbase, snapshots),
        TeamController(termbase, snapshots),
        FileController(termbase, snapshots, options, workspace),
    ]
    for controller in filter(None, [*controllers, fill_controller]):
        routes.update(controller.get_routes())
    for name, view in routes.items():
        method, path = name.split()
        app.add_url_rule(path, name, view, methods=[method])
    app.register_error_handler(HTTPException, _handle_error)
    app.register_error_handler(TermgateError, _handle_error)
    return app


def _configure_templates(app: Flask, termbase: Termbase) -> None:
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "undefined": StrictUndefined}
    functions = (
        build_correction_payload,
        build_proposal_payload,
        build_url,
        get_active_translations,
        get_current_reviewer,
        get_editable_languages,
        get_last_undoable_step,
        has_edit_permission,
        load_drafts,
    )
    app.jinja_env.globals.update(
        {function.__name__: function for function in functions},
        termbase=termbase,
        STATUS_LABELS=STATUS_LABELS,
        REVIEW_REASONS=REVIEW_REASONS,
        FILTER_STATES=FILTER_STATES,
        MAX_ROWS_PER_REQUEST=MAX_ROWS_PER_REQUEST,
        MAX_STEPS=MAX_STEPS,
        MAX_TERM_LENGTH=MAX_TERM_LENGTH,
        MAX_DEFINITION_LENGTH=MAX_DEFINITION_LENGTH,
        MAX_COMMENT_LENGTH=MAX_COMMENT_LENGTH,
    )
    app.jinja_env.filters.update(
        language_name=lambda tag: language_tags.get_display_name(tag) if tag else "Source term",
        text_direction=language_tags.get_text_direction,
        isolate_rtl=bidi.isolate_rtl_runs,
        isolate_code=bidi.isolate_code_spans,
        format_number="{:,}".format,
        format_count=lambda number, noun: f"{number:,} {noun}{'s' * (number != 1)}",
        format_usd=lambda amount: f"${amount:,.{4 if 0 < amount < 0.1 else 2}f}",
        format_timestamp=lambda timestamp: datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="minutes"),
    )


def _handle_error(error: HTTPException | TermgateError) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        status = error.code or 500
        message = (error.description or error.name) if status < 500 else _SERVER_ERROR_MESSAGE
    elif isinstance(error, IncompleteViewError):
        status, message = 503, f"The glossary is being prepared for review: {error.read_count:,} terms so far."
    elif isinstance(error, InputError | ConflictError) and not isinstance(error, StoreError):
        status, message = 400 if isinstance(error, InputError) else 409, str(error)
    else:
        logging.getLogger(__name__).error("%s", error)
        status, message = 502, _SERVER_ERROR_MESSAGE
    if request.method == "POST":
        return jsonify(message=message), status
    return render_template("error.html", status=status, message=message), status
