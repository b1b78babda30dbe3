"""Dispatches API Gateway events to route handlers and serializes their results."""

import base64
from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
from aws_lambda_powertools.event_handler import APIGatewayRestResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEvent

from termgate.api.protocol import (
    MAX_BODY_BYTES,
    ApiErrorBody,
    DownloadFile,
    DownloadLink,
    HttpError,
    check_response_size,
)
from termgate.api.reader import CachingGlossaryReader
from termgate.api.routes import ROUTES, ApiRoute
from termgate.errors import InputError
from termgate.storage import Store

DocumentPublisher = Callable[[str, bytes], str]
"""Stores a body under a blob name, unless it is there already, and returns a URL for it."""

_load_route_handler = cache(ApiRoute.load_handler)


def build_resolver(
    store: Store,
    *,
    default_glossary: str | None = None,
    publish: DocumentPublisher | None = None,
    save_views: bool = False,
    max_age: float = 10,
) -> APIGatewayRestResolver:
    """Build the resolver. It reads nothing before the first request and writes nothing unless `save_views` is set.

    If `publish` is set, a download redirects to the stored body. `match` and `check` poll the store for changes at most
    once per `max_age` seconds; the other routes poll on every request.
    """
    app = APIGatewayRestResolver()
    reader = CachingGlossaryReader(store, default_glossary, save_views=save_views, max_age=max_age)

    def build_route_handler(route: ApiRoute) -> Callable[[], Response[str]]:
        def handle_request() -> Response[str]:
            handler, request_type, _ = _load_route_handler(route)
            result = handler(reader, _parse_request(app.current_event, request_type))
            return (
                _build_download_response(result, app.current_event, publish)
                if isinstance(result, DownloadFile)
                else _serialize_response(200, result)
            )

        return handle_request

    def handle_unknown_route(_: Exception) -> Response[str]:
        path = app.current_event.path.rstrip("/")
        if allowed_methods := ", ".join(route.method for route in ROUTES if route.path == path):
            return _serialize_response(
                405, ApiErrorBody("method_not_allowed", f"{path} takes {allowed_methods}."), {"Allow": allowed_methods}
            )
        paths = ", ".join(dict.fromkeys(route.path for route in ROUTES))
        return _serialize_response(404, ApiErrorBody("unknown_route", f"No such route. The routes are {paths}."))

    for route in ROUTES:
        app.route(route.path, route.method)(build_route_handler(route))
    app.not_found(handle_unknown_route)
    app.exception_handler(InputError)(_build_error_response)
    return app


def _parse_request(event: APIGatewayProxyEvent, request_type: Any) -> Any:
    query = event.get("multiValueQueryStringParameters") or {
        name: [value] for name, value in event.query_string_parameters.items()
    }
    try:
        if event.http_method == "POST":
            if query:
                raise InputError("A POST takes its parameters in the JSON body, not in the query string.")
            return msgspec.json.decode(_decode_body(event), type=request_type)
        if duplicate_names := [name for name, values in query.items() if len(values) != 1]:
            raise InputError(f"Give the parameter {duplicate_names[0][:80]!r} once.")
        return msgspec.convert({name: values[0] for name, values in query.items()}, request_type, strict=False)
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(f"Bad request: {str(error).replace('$.', '')[:300]}.") from error


def _decode_body(event: APIGatewayProxyEvent) -> str:
    data = base64.b64decode(event.body or "") if event.is_base64_encoded else (event.body or "").encode()
    if not data:
        raise InputError("This route needs a JSON body.")
    if len(data) > MAX_BODY_BYTES:
        raise HttpError(413, "too_large", f"The body is over {MAX_BODY_BYTES:,} bytes: send it in parts.")
    return data.decode("utf-8-sig")


def _serialize_response(status: int, result: object, headers: dict[str, str] | None = None) -> Response[str]:
    body = msgspec.json.encode(result)
    check_response_size(len(body))
    return _build_json_response(status, body, headers or {})


def _build_json_response(status: int, body: bytes, headers: dict[str, str]) -> Response[str]:
    # As text: Powertools would send bytes in base64, which API Gateway decodes only for binary media types.
    return Response(status, "application/json", body.decode(), {"X-Content-Type-Options": "nosniff", **headers})


def _build_download_response(
    file: DownloadFile, event: APIGatewayProxyEvent, publish: DocumentPublisher | None
) -> Response[str]:
    headers = {"ETag": file.etag, "Cache-Control": "private, no-cache"}
    client_etags = {
        tag.strip().removeprefix("W/").strip('"') for tag in event.headers.get("if-none-match", "").split(",")
    }
    if client_etags & {file.etag.strip('"'), "*"}:
        return Response(304, None, "", headers)
    if publish is None:
        return _build_json_response(200, file.body, headers)
    url = publish(file.name, file.body)
    return _serialize_response(
        303, DownloadLink(url, file.etag), {**headers, "Location": url, "Cache-Control": "no-store"}
    )


def _build_error_response(error: InputError) -> Response[str]:
    status, code = (error.http_status, error.code) if isinstance(error, HttpError) else (400, "bad_request")
    return _serialize_response(status, ApiErrorBody(code, str(error)))
