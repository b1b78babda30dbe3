import pytest

from tests.extraction.site_server import build_clinic_pages, serve_pages
from tests.fakes.fixtures import fake_vendors  # noqa: F401


@pytest.fixture
def site_server():
    with serve_pages(build_clinic_pages()) as server:
        yield server
