"""The request timeout covers the whole response, through each real HTTP client."""

import socketserver
import threading
import time
from contextlib import suppress

import pytest

from termgate.providers.base import TransientError
from termgate.providers.connection import ProviderConnection
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import ModelSettings
from tests.providers.question_builders import GLOSSARY, build_generation_queries

TIMEOUT = 1.0


@pytest.mark.parametrize("provider", ["openai", "anthropic", "deepl"])
@pytest.mark.parametrize("keep_alive_seconds", [0.9, 5], ids=["then stalls", "continuous"])
def test_keep_alive_lines_do_not_extend_the_timeout(fake_vendors, monkeypatch, provider, keep_alive_seconds):
    monkeypatch.setattr(ProviderConnection, "timeout_seconds", TIMEOUT)
    start_times, finished = [], threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(65_536)
            start_times.append(time.monotonic())
            with suppress(OSError):
                self.request.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
                while time.monotonic() < start_times[0] + keep_alive_seconds and not finished.wait(0.05):
                    self.request.sendall(b"1\r\n\n\r\n")
            finished.wait(5)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}"
        model = ModelSettings(provider=provider, model="" if provider == "deepl" else "m", base_url=url)
        service = LiveServiceFactory(fake_vendors.build_settings(generator_a=model)).create_generator(
            "generator_a", GLOSSARY
        )
        with pytest.raises(TransientError, match="timed out") as raised:
            service.send_request(build_generation_queries(1, ["de"]))
        elapsed_seconds = time.monotonic() - start_times[0]
        finished.set()
    assert raised.value.billed
    assert elapsed_seconds < 1.7 * TIMEOUT
