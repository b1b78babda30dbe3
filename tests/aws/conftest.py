import fcntl
import os

import pytest

from tests.aws.assembly import SynthesizedAssembly


@pytest.fixture(scope="session")
def assembly(tmp_path_factory):
    """Synthesized once per test session, across all xdist workers."""
    base = tmp_path_factory.getbasetemp()
    directory = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "assembly"
    directory.mkdir(exist_ok=True)
    with (directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return SynthesizedAssembly(directory)
