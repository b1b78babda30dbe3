"""The WSGI application of a deployed stack. It mounts each glossary of a store at its own path."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment
from wsgiref.util import shift_path_info

from flask import Flask
from werkzeug.exceptions import NotFound

from termgate.review import invitations
from termgate.review.app import create_app
from termgate.review.deployment_options import LAMBDA_OPTIONS
from termgate.review.invitation_auth import create_invitation_guard
from termgate.storage import Store
from termgate.termbase import GlossaryRegistry, Termbase


class HostedReviewApp:
    def __init__(self, store: Store, nightly_time: str = "") -> None:
        self._store, self._options = store, LAMBDA_OPTIONS._replace(nightly_time=nightly_time)
        self._apps_by_path: dict[str, tuple[Termbase, str, Flask]] = {}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        app = self._get_glossary_app(shift_path_info(environ) or "") or NotFound(
            "Open the personal link that you were sent."
        )
        return app(environ, start_response)

    def _get_glossary_app(self, path: str) -> Flask | None:
        if path in self._apps_by_path:
            termbase, key, app = self._apps_by_path[path]
            # The site key changes when the glossary is deleted or restored.
            if (site := invitations.get_site_config(termbase)) and site.key == key:
                termbase.reload_glossary()
                return app
            del self._apps_by_path[path]
        for name, glossary in GlossaryRegistry(self._store).glossaries.iter_records():
            termbase = Termbase(self._store, glossary)
            if invitations.get_glossary_path(name) == path and (site := invitations.get_site_config(termbase)):
                app = create_app(termbase, guard=create_invitation_guard(termbase, site.key), options=self._options)
                self._apps_by_path[path] = termbase, site.key, app
                return app
        return None
