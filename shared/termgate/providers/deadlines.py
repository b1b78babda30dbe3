"""A total timeout for httpx2 requests. Its own `read` timeout restarts with every byte, such as a keep-alive line."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import httpx2

_DEADLINE_EXTENSION = "termgate.deadline"


def create_deadline_hooks(timeout: float) -> dict[str, list[Callable[..., Any]]]:
    """Return `event_hooks` that raise `ReadTimeout` if a body is incomplete `timeout` seconds after its request."""

    def set_deadline(request: httpx2.Request) -> None:
        # A redirect inherits the extensions, and so the deadline, of the original request.
        request.extensions.setdefault(_DEADLINE_EXTENSION, time.monotonic() + timeout)

    def enforce_deadline(response: httpx2.Response) -> None:
        if not response.is_closed:
            response.stream = _DeadlineStream(response, response.request.extensions[_DEADLINE_EXTENSION])

    return {"request": [set_deadline], "response": [enforce_deadline]}


class _DeadlineStream(httpx2.SyncByteStream):
    """Shuts the socket down at `deadline`, which interrupts a blocked read."""

    def __init__(self, response: httpx2.Response, deadline: float) -> None:
        assert isinstance(response.stream, httpx2.SyncByteStream)
        self._stream = response.stream
        self._socket = response.extensions["network_stream"].get_extra_info("socket")
        self._lock = threading.Lock()
        self._is_closed = self._is_expired = False
        self._timer = threading.Timer(deadline - time.monotonic(), self._abort_read)
        self._timer.daemon = True
        self._timer.start()

    def _abort_read(self) -> None:
        with self._lock, suppress(OSError):
            # After `close`, the pool may have given the connection to another request.
            if not self._is_closed:
                self._is_expired = True
                # `SSLSocket.shutdown` would discard the TLS state while the reading thread uses it.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def __iter__(self) -> Iterator[bytes]:
        try:
            yield from self._stream
        except httpx2.TransportError:
            if not self._is_expired:
                raise
        if self._is_expired:
            raise httpx2.ReadTimeout("The response body was incomplete at the request's deadline.")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._timer.cancel()
        self._stream.close()
