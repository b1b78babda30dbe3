from collections.abc import Iterator

import pytest

from tests.fakes import FakeVendors


@pytest.fixture
def fake_vendors(monkeypatch: pytest.MonkeyPatch) -> Iterator[FakeVendors]:
    """Serve the fake vendors on a loopback port and point the SDKs at it. Set `behavior` to choose the answers."""
    with FakeVendors().start_server() as vendors:
        for name, value in vendors.environment.items():
            monkeypatch.setenv(name, value)
        yield vendors
