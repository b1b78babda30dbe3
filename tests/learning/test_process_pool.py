"""Parallel learning. It runs in a subprocess, since a test worker has threads and so never forks."""

import os
import subprocess
import sys

import pytest

from tests.learning.sample_projects import FRENCH, write_po_file

pytestmark = pytest.mark.skipif(sys.platform != "linux" or os.process_cpu_count() < 2, reason="Nothing is forked.")


def run_python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=120)


def test_items_are_mapped_in_order_in_workers_and_errors_are_raised():
    result = run_python("""
import os
from termgate.learning.process_pool import map_in_processes
parent_id = os.getpid()
for value in map_in_processes(lambda divisor: (6 // divisor, os.getpid() != parent_id), [1, 2, 0]):
    print(value)
""")
    assert result.stdout.splitlines() == ["(6, True)", "(3, True)"]
    assert "ZeroDivisionError" in result.stderr


def test_parallel_learn_equals_serial_learn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    strings = {f"{source} {copy}": f"{target} {copy}" for copy in range(20) for source, target in FRENCH.items()}
    for language in ("fr", "oc"):
        write_po_file(f"{language}.po", language, strings)
    parallel, serial = (
        run_python(f"{setup}from termgate.cli import main; main()", "learn", ".", "--propose=3", "--dry-run", "--json")
        for setup in ("", "import os; os.process_cpu_count = lambda: 1; ")
    )
    assert "sous-page" in parallel.stdout
    assert parallel.stdout == serial.stdout
