"""HTTP request and response types, and a loopback server."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class FakeHttpRequest:
    method: str
    path: str
    headers: dict[str, str]
    """Names in lower case."""
    body: bytes = b""


@dataclass
class FakeHttpResponse:
    status: int
    """0 closes the connection with no reply."""
    body: Any = b""
    """Bytes, or anything else to be sent as JSON."""
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def content(self) -> bytes:
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


@dataclass
class VendorCallRecord:
    """One request or batch item, with its billable usage."""

    vendor: str
    """openai, anthropic, deepl, amazon-translate or bedrock."""
    task: str
    """generate, back_translate, judge, chat (any other prompt), translate, embed, or batch (managing one)."""
    model: str = ""
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)
    status: int = 200
    batched: bool = False
    items: int = 0
    prompt: str = ""
    reply: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    """Reasoning included."""
    characters: int = 0
    max_tokens: int = 0

    def count_limited_tokens(self) -> dict[str, int]:
        """Return what the vendor's documentation counts against each token limit, by the limit's name in headers."""
        if self.vendor == "anthropic":
            return {"input-tokens": self.input_tokens, "output-tokens": self.output_tokens}
        if self.vendor == "openai" and self.max_tokens:
            return {"tokens": max(self.max_tokens, len(self.prompt) // 4)}
        return {"tokens": self.input_tokens + self.output_tokens}


@contextmanager
def serve_http(handler: Callable[[FakeHttpRequest], FakeHttpResponse]) -> Iterator[str]:
    """Serve `handler` on a loopback port and yield the base URL."""

    class LoopbackRequestHandler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def dispatch_request(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            response = handler(
                FakeHttpRequest(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body)
            )
            if not response.status:
                self.close_connection = True
                return
            content = response.content
            self.send_response(response.status)
            headers = {"content-type": "application/json", "content-length": str(len(content)), **response.headers}
            for name, value in headers.items():
                self.send_header(name, value)
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_DELETE = dispatch_request

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class LoopbackHttpServer(ThreadingHTTPServer):
        request_queue_size = 512

    with LoopbackHttpServer(("127.0.0.1", 0), LoopbackRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
