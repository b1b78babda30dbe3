"""Seeded fault injection. `SCHEDULES=5000 pytest tests/pipeline/test_fault_injection.py` runs more seeds."""

import os
import random

import pytest

from termgate.storage.sqlite import SqliteStore
from tests.pipeline.fault_simulation import FaultSimulation

SCHEDULES = int(os.environ.get("SCHEDULES", "1050"))


@pytest.fixture(autouse=True)
def serial_dispatch(monkeypatch):
    """Disable request concurrency, so that threads do not consume the seeded generator in a nondeterministic order."""
    monkeypatch.setattr("termgate.providers.dispatch.request_dispatcher.MAX_CONCURRENT_REQUESTS", 1)


@pytest.mark.parametrize("first_seed", range(0, SCHEDULES, 50))
def test_no_data_loss_on_sqlite(first_seed):
    simulations = [
        FaultSimulation(SqliteStore(":memory:"), seed).run_simulation() for seed in range(first_seed, first_seed + 50)
    ]
    assert sum(simulation.crash_count for simulation in simulations) > 50
    assert sum(len(simulation.accepted) for simulation in simulations) > 50


@pytest.mark.parametrize("seed", range(3))
def test_no_data_loss_on_dynamodb_with_unprocessed_items(dynamodb_store, monkeypatch, seed):
    connection, rng, unprocessed_batches = dynamodb_store._requests.connection, random.Random(seed), []
    send = connection._make_api_call

    def process_items_partially(operation, arguments):
        request_items = arguments.get("RequestItems", {}).get("termgate", [])
        is_read = operation == "BatchGetItem"
        items = request_items["Keys"] if is_read else request_items
        if len(items) < 2 or rng.random() > 0.1:
            return send(operation, arguments)
        processed, unprocessed = (
            (request_items | {"Keys": part} if is_read else part) for part in (items[:1], items[1:])
        )
        unprocessed_batches.append(unprocessed)
        reply = send(operation, {"RequestItems": {"termgate": processed}})
        return reply | {"UnprocessedKeys" if is_read else "UnprocessedItems": {"termgate": unprocessed}}

    monkeypatch.setattr(connection, "_make_api_call", process_items_partially)
    simulation = FaultSimulation(dynamodb_store, seed)
    simulation.budget = 3.0  # Crashes can consume all of the smaller budget.
    simulation.run_simulation()
    assert simulation.crash_count
    assert simulation.accepted
    assert unprocessed_batches
