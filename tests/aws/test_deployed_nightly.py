"""Nightly runs of the synthesized template on moto."""

import json
import threading
from itertools import groupby
from unittest import mock

import pytest

from functions import metrics, worker
from termgate.aws import nightly_lock
from termgate.extraction.discovery_report import DiscoveryReport
from termgate.settings import GlossarySettings
from termgate.settings.discover import DiscoverSettings, SiteSettings
from termgate.termbase import GlossaryRegistry
from tests.aws.deployment_fixtures import (
    get_slot_states,
    open_termbase,
    parse_published_metrics,
    shared_deployment,
    stack,
)
from tests.fakes.http_server import FakeHttpResponse, serve_http
from tests.glossary_factory import add_test_concept, create_glossary

__all__ = ["shared_deployment", "stack"]


def trigger_nightly_run(stack, date):
    [run] = stack.invoke_handler("nightly.trigger", {"time": f"{date}T02:00:00Z"})["runs"]
    [execution] = [execution for execution in stack.wait_for_executions() if execution["name"] == run]
    return execution


def test_nightly_run_uses_batch_apis_and_trigger_is_idempotent(stack, capsys):
    add_test_concept(create_glossary(stack.deployment.store, targets=["de"]), "bruise")
    worker.load_worker_settings().glossary = GlossarySettings(source="en", languages=["de", "ja"], domain="Clinic")
    stack.fake.polls = 1
    stack.invoke_handler("nightly.trigger", {"time": "2030-01-01T02:00:00Z"})
    execution = trigger_nightly_run(stack, "2030-01-01")
    assert json.loads(execution["input"])["budget"] == 2
    assert set(json.loads(execution["output"])["report"]["languages"]) == {"de", "ja"}
    assert [call.batched for call in stack.fake.filter_calls(task="generate")] == [True, True]
    assert trigger_nightly_run(stack, "2030-01-01")["stopDate"] == execution["stopDate"]
    assert stack.states.count("Start") == 1
    assert (get_slot_states(stack), open_termbase(stack).glossary.domain) == ({"bruise": "accepted"}, "Clinic")
    assert parse_published_metrics(capsys.readouterr().out)[metrics.NIGHTLY_TRIGGERS] == 1


def test_nightly_runs_of_multiple_glossaries_are_serialized(stack, monkeypatch):
    monkeypatch.setattr(nightly_lock, "LOCK_RETRY_SECONDS", 1)
    worker.load_worker_settings().stack.batch_api = False
    for name in ("one", "two"):
        catalog = GlossaryRegistry(stack.deployment.store)
        add_test_concept(catalog.save_draft(catalog.build_draft(name, source="en", targets=["de"])), "bruise")
    processed_glossaries, is_waiting = [], threading.Event()

    def record_batch_order(handler, event, invoke):
        if handler.startswith("batch."):
            is_waiting.wait(60)
            processed_glossaries.append(event["glossary"])
        result = invoke()
        if handler == "run.plan" and result["action"] == "wait":
            is_waiting.set()
        return result

    stack.invocation_hook = record_batch_order
    runs = stack.invoke_handler("nightly.trigger", {"time": "2030-03-01T02:00:00Z"})["runs"]
    assert [execution["status"] for execution in stack.wait_for_executions() if execution["name"] in runs] == [
        "SUCCEEDED"
    ] * 2
    assert "Wait" in stack.states
    assert sorted(name for name, _ in groupby(processed_glossaries)) == ["one", "two"]
    assert get_slot_states(stack, "one") == get_slot_states(stack, "two") == {"bruise": "accepted"}


def test_nightly_lock_expires_after_timeout(sqlite_store, monkeypatch):
    assert nightly_lock.acquire_lock(sqlite_store, "one")
    nightly_lock.release_lock(sqlite_store, "two")
    assert not nightly_lock.acquire_lock(sqlite_store, "two")
    monkeypatch.setattr(nightly_lock, "LOCK_TIMEOUT_SECONDS", -1)
    assert nightly_lock.acquire_lock(sqlite_store, "one")
    assert nightly_lock.acquire_lock(sqlite_store, "two")


def test_nightly_fill_continues_after_extraction_crash(stack):
    add_test_concept(create_glossary(stack.deployment.store, targets=["de"]), "bruise")
    worker.load_worker_settings().stack.batch_api = False
    requested_paths = []
    with serve_http(lambda request: requested_paths.append(request.path) or FakeHttpResponse(404, {})) as url:
        worker.load_worker_settings().discover = DiscoverSettings(
            sites=[SiteSettings(url=url)], allow_private=["127.0.0.1"]
        )

        def crash_extraction_handler(handler, event, invoke):
            result = invoke()
            if handler == "discover.discover":
                raise MemoryError
            return result

        stack.invocation_hook = crash_extraction_handler
        assert trigger_nightly_run(stack, "2030-01-02")["status"] == "SUCCEEDED"
    assert "/robots.txt" in requested_paths
    assert get_slot_states(stack) == {"bruise": "accepted"}


@pytest.mark.parametrize(("unfinished", "problems"), [([True, False], 0), ([True] * 3, 1)])
def test_extraction_repeats_until_finished_or_pass_limit(stack, monkeypatch, capsys, unfinished, problems):
    create_glossary(stack.deployment.store, targets=["de"])
    extraction_mock = mock.Mock(side_effect=[DiscoveryReport(unfinished=is_unfinished) for is_unfinished in unfinished])
    monkeypatch.setattr("functions.discover.run_scheduled_discovery", extraction_mock)
    monkeypatch.setattr("functions.discover.MAX_PASSES", 3)
    assert trigger_nightly_run(stack, f"2030-02-0{len(unfinished)}")["status"] == "SUCCEEDED"
    assert extraction_mock.call_count == len(unfinished)
    assert parse_published_metrics(capsys.readouterr().out)[metrics.DISCOVERY_FAILED] == problems
