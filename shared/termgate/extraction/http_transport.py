"""Sends one HTTP request to a validated IP address, with a size limit and a timeout."""

import socket
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import cache
from http.client import HTTPException
from typing import NamedTuple
from urllib.parse import urlsplit

from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError

from termgate.extraction.address_guard import DEFAULT_PORTS, FetchError

CONNECT_TIMEOUT_SECONDS = 10


class PageRequest(NamedTuple):
    url: str
    addresses: list[str]
    headers: dict[str, str]
    max_bytes: int
    """After decompression."""
    timeout_seconds: float
    """The timeout for the entire request and response."""
    content_types: tuple[str, ...] = ()
    """If given, a body of another content type is not read."""


class PageResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """By lower-case name."""
    body: bytes = b""


PageTransport = Callable[[PageRequest], PageResponse]


def send_page_request(request: PageRequest) -> PageResponse:
    """Send `request` without redirects or proxies, because either would connect to an unvalidated address."""
    deadline = time.monotonic() + request.timeout_seconds
    try:
        with closing(_open_connection(request, deadline)) as connection:
            # A socket timeout resets on every byte, so a slow server could otherwise keep the connection open
            # indefinitely.
            watchdog = threading.Timer(deadline - time.monotonic(), _shutdown_socket, [connection.sock])
            watchdog.start()
            try:
                response = _perform_request(connection, request)
            finally:
                watchdog.cancel()
        if time.monotonic() < deadline:
            return response
    except (OSError, HTTPError, HTTPException, ValueError) as error:
        if time.monotonic() < deadline:
            cause = error.__cause__ or error
            raise FetchError(getattr(cause, "strerror", None) or f"a broken reply ({type(cause).__name__})") from error
    raise FetchError(f"no whole reply within {request.timeout_seconds:g} seconds")


def _open_connection(request: PageRequest, deadline: float) -> HTTPConnection:
    parts = urlsplit(request.url)
    port = parts.port or DEFAULT_PORTS[parts.scheme]
    for address in request.addresses:
        timeout = max(0.001, min(CONNECT_TIMEOUT_SECONDS, deadline - time.monotonic()))
        connection = (
            HTTPSConnection(
                address, port, timeout=timeout, server_hostname=parts.hostname, ssl_context=_get_tls_context()
            )
            if parts.scheme == "https"
            else HTTPConnection(address, port, timeout=timeout)
        )
        try:
            connection.connect()
            break
        except OSError, HTTPError:
            connection.close()
            if address == request.addresses[-1]:
                raise
    connection.timeout = request.timeout_seconds
    return connection


@cache
def _get_tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()


def _shutdown_socket(connection: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


def _perform_request(connection: HTTPConnection, request: PageRequest) -> PageResponse:
    parts = urlsplit(request.url)
    headers = {"Host": parts.netloc, "Accept-Encoding": "gzip", "Connection": "close", **request.headers}
    target = parts.path + (f"?{parts.query}" if parts.query else "")
    connection.request("GET", target, headers=headers, preload_content=False)
    with closing(connection.getresponse()) as response:
        response_headers = {name.lower(): value for name, value in response.headers.items()}
        content_type = response_headers.get("content-type", "").lower()
        if response.status != 200 or (
            request.content_types and content_type and not content_type.startswith(request.content_types)
        ):
            return PageResponse(response.status, response_headers)
        body = bytearray()
        while chunk := response.read(1 << 16):
            body += chunk
            if len(body) > request.max_bytes:
                raise FetchError(f"larger than {request.max_bytes:,} bytes")
        return PageResponse(response.status, response_headers, bytes(body))
