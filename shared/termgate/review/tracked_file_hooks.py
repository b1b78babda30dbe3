"""Keeps the tracked glossary file and the store synchronized while a review server runs."""

import logging

from flask import Flask, Response, g, request

from termgate.errors import TermgateError
from termgate.termbase import Termbase
from termgate.workspace import Workspace


def install_tracked_file_hooks(app: Flask, workspace: Workspace, termbase: Termbase) -> None:
    if workspace.tracked_file is None:
        return

    @app.before_request
    def read_file_changes() -> None:
        if "reviewer" in g:  # Not for assets or the login page: the error for an invalid file may quote it.
            workspace.synchronize_file()
            termbase.reload_glossary()

    @app.after_request
    def write_store_changes(response: Response) -> Response:
        if request.method == "POST" and response.status_code < 400:
            try:
                workspace.synchronize_file()
            except TermgateError as error:  # The decision is stored, and the next request reports the error.
                logging.getLogger(__name__).error("%s", error)
        return response
