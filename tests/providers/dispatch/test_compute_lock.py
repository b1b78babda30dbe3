import threading

from tests.glossary_factory import create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, run_scripted_fill
from tests.pipeline.test_local_runner import add_generated_terms


def test_requests_of_different_batches_are_concurrent(sqlite_store):
    add_generated_terms(termbase := create_glossary(sqlite_store, targets=["de"]), 3)
    providers, barrier = ScriptedProviders(), threading.Barrier(3, timeout=30)
    providers.on_reply = lambda role, questions, reply: role == "judge" and barrier.wait()
    assert run_scripted_fill(termbase, providers, batch_size=1).total.accepted == 3
