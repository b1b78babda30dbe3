import json
import signal
import sys
from typing import NamedTuple

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from termgate.cli import main
from termgate.storage.sqlite import SqliteStore
from tests.credentials import use_dummy_credentials

# Set at import to cover collection and subprocesses. pytest-socket blocks all non-loopback connections.
use_dummy_credentials()

settings.register_profile(
    "quick",
    max_examples=100,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture
def sqlite_store(tmp_path):
    store = SqliteStore(tmp_path / "termgate.db")
    yield store
    store.close()


@pytest.fixture
def dynamodb_store():
    from tests.aws.store import create_moto_store

    with create_moto_store() as store:
        yield store


@pytest.fixture(params=["sqlite", "dynamodb"])
def store(request):
    return request.getfixturevalue(f"{request.param}_store")


@pytest.fixture(params=[signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def stop_signal(request):
    """Each graceful shutdown signal, for tests that send it to their own process."""
    if sys.platform == "win32":
        pytest.skip("os.kill ends the process there")
    # A background job starts with SIGINT ignored.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield request.param
    signal.signal(signal.SIGINT, previous_handler)


class CliResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """A function that runs the CLI in an empty directory whose default store is `sqlite_store`."""
    monkeypatch.chdir(tmp_path)

    def run_cli(*arguments, input=None):
        result = CliRunner().invoke(main, [str(a) for a in arguments], input=input, catch_exceptions=False)
        return CliResult(result.exit_code, result.stdout, result.stderr)

    return run_cli
