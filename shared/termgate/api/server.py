"""WSGI adapter for the resolver, restricted to loopback hosts."""

import base64
import re
import threading
from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import msgspec
from aws_lambda_powertools.event_handler import APIGatewayRestResolver
from aws_lambda_powertools.utilities.typing import LambdaContext

from termgate.api import openapi
from termgate.api.protocol import MAX_BODY_BYTES, ApiErrorBody
from termgate.errors import TermgateError

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


def create_wsgi_app(
    resolver: APIGatewayRestResolver, before_request: Callable[[], None] = lambda: None
) -> WSGIApplication:
    lock = threading.Lock()  # Powertools keeps the current event in a class attribute.

    def dispatch_request(environ: WSGIEnvironment) -> dict[str, Any]:
        # Prevent DNS rebinding: a page can resolve its host name to 127.0.0.1 but cannot change the Host header.
        if not _LOOPBACK.fullmatch(environ.get("HTTP_HOST", "")):
            return _build_proxy_response(
                403, msgspec.json.encode(ApiErrorBody("wrong_host", "Call this server as 127.0.0.1."))
            )
        if environ["REQUEST_METHOD"] == "GET" and environ["PATH_INFO"] in ("/", "/openapi.json"):
            return _build_proxy_response(200, openapi.serialize_document())
        try:
            event = _build_proxy_event(environ)
        except UnicodeError:
            return _build_proxy_response(
                400, msgspec.json.encode(ApiErrorBody("bad_request", "The query string is not UTF-8."))
            )
        with lock:
            try:
                before_request()
            except TermgateError as error:
                return _build_proxy_response(503, msgspec.json.encode(ApiErrorBody("unavailable", str(error))))
            return resolver.resolve(event, LambdaContext())

    def handle_wsgi_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        result = dispatch_request(environ)
        status, body = HTTPStatus(result["statusCode"]), result["body"].encode()
        headers = [(name, value) for name, values in result["multiValueHeaders"].items() for value in values]
        if body:
            headers.append(("Content-Length", str(len(body))))
        start_response(f"{status.value} {status.phrase}", headers)
        return [body] if body and environ["REQUEST_METHOD"] != "HEAD" else []

    return handle_wsgi_request


def _build_proxy_response(status: int, body: bytes) -> dict[str, Any]:
    return {"statusCode": status, "body": body.decode(), "multiValueHeaders": {"Content-Type": ["application/json"]}}


def _build_proxy_event(environ: WSGIEnvironment) -> dict[str, Any]:
    # Read one byte over the limit, so that the resolver rejects an oversized body.
    body = environ["wsgi.input"].read(min(int(environ.get("CONTENT_LENGTH") or 0), MAX_BODY_BYTES + 1))
    query = environ.get("QUERY_STRING", "").encode("latin-1").decode()
    return {
        "httpMethod": environ["REQUEST_METHOD"],
        "path": environ["PATH_INFO"],
        "headers": {name[5:].replace("_", "-"): value for name, value in environ.items() if name.startswith("HTTP_")},
        "multiValueQueryStringParameters": parse_qs(query, keep_blank_values=True, errors="strict"),
        "body": base64.b64encode(body).decode(),
        "isBase64Encoded": True,
    }
