"""The review page for invited reviewers. It can access the store, but has no model API key and cannot start a run."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from apig_wsgi import make_lambda_handler

from functions.environment import NIGHTLY_TIME, get_store, logger
from termgate.review.hosted import HostedReviewApp

Event = dict[str, Any]


def page(event: Event, context: object) -> Event:
    response = _get_wsgi_handler()(event, context)
    # Never log the query, headers or body: they contain user text and the session.
    logger.info("request", method=event["httpMethod"], path=event["path"], status=response["statusCode"])
    return response


@cache
def _get_wsgi_handler() -> Callable[[Event, object], Event]:
    pages = HostedReviewApp(get_store(), os.environ.get(NIGHTLY_TIME, ""))

    def handle_wsgi_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # The request path starts with the API Gateway stage name, which `event["path"]` omits.
        event = environ["apig_wsgi.full_event"]
        environ["SCRIPT_NAME"] = event["requestContext"]["path"].rstrip("/").removesuffix(event["path"].rstrip("/"))
        return pages(environ, start_response)

    return make_lambda_handler(handle_wsgi_request)
