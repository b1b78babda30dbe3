"""Runs that are interrupted by a signal or that crash."""

import logging
import os
import signal
import time

import pytest

from termgate.pipeline import local_runner
from termgate.pipeline.run_records import RunRequest
from tests.glossary_factory import create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, create_test_context, run_scripted_fill
from tests.pipeline.test_local_runner import add_generated_terms


@pytest.fixture
def termbase(sqlite_store):
    termbase = create_glossary(sqlite_store, targets=["de"])
    add_generated_terms(termbase, 40)
    return termbase


def test_signal_interrupts_run_without_duplicate_requests(termbase, stop_signal):
    providers, sent = ScriptedProviders(), [False]
    pipeline_context = create_test_context(termbase, providers, batch_size=5, concurrency=2)

    def send_stop_signal(role, *_):
        if role == "generator_a" and sent and not sent.pop():
            time.sleep(0.05)
            os.kill(os.getpid(), stop_signal)
        if role == "generator_a":
            assert pipeline_context.limits.cancelled.wait(10)

    providers.on_reply = send_stop_signal
    assert local_runner.run_locally(pipeline_context, RunRequest(budget=100)).outcome == "interrupted"
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    assert providers.questions_by_role["generator_a"]
    providers.on_reply = lambda *_: None
    assert (
        run_scripted_fill(termbase, providers).total.accepted == len(providers.questions_by_role["generator_a"]) == 40
    )


def test_failed_batch_logs_traceback(termbase, caplog):
    providers = ScriptedProviders()
    providers.on_reply = lambda role, *_: role == "back_translator" and 1 / 0
    with caplog.at_level(logging.DEBUG, "termgate"):
        report = run_scripted_fill(termbase, providers)
    assert (report.outcome, "--verbose" in report.message) == ("failed", True)
    assert "Traceback" in caplog.text
    assert "1 / 0" in caplog.text
