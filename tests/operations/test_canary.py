"""Tests of retirement with live providers, through their SDKs against the fake vendors."""

import math
from types import SimpleNamespace

import pytest

from termgate.operations.canary import is_acceptable_model
from termgate.operations.retirement import retire_origin
from termgate.pipeline import local_runner
from termgate.pipeline.stages import PipelineContext
from termgate.providers.chat import ChatService
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import ModelSettings
from termgate.termbase import GlossaryRegistry
from tests.fakes import GENERATOR_A
from tests.fakes.fixtures import fake_vendors  # noqa: F401
from tests.operations.helpers import (
    build_terms,
    create_populated_termbase,
    create_workspace,
    lookup_translation,
    snapshot_concepts,
)


@pytest.fixture
def retirement_environment(fake_vendors, sqlite_store, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    workspace = create_workspace(sqlite_store, settings=fake_vendors.build_settings(embedder=None))
    termbase = create_populated_termbase(sqlite_store, 12)
    return SimpleNamespace(
        fake=fake_vendors, workspace=workspace, termbase=termbase, original=snapshot_concepts(termbase)
    )


def patch_reported_model(monkeypatch, name):
    """Make generator A's responses report `name` as their model."""
    original_send = ChatService.send_request

    def send_with_patched_model(self, questions):
        reply = original_send(self, questions)
        reply.model = name if self.model == GENERATOR_A else reply.model
        return reply

    monkeypatch.setattr(ChatService, "send_request", send_with_patched_model)


@pytest.mark.parametrize(
    ("requested_model", "reported_model", "expected"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("gpt-4", "gpt-4-0613", True),
        ("claude-haiku-4-5", "claude-haiku-4-5-20251001", True),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku-20241022", True),
        ("claude-opus-4-0", "claude-opus-4-20250514", True),
        ("qwen3", "qwen3:latest", True),
        ("gpt-4o", "gpt-4o-mini", False),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", False),
        ("claude-opus-4", "claude-opus-4-5", False),
        ("gpt-4o-2024-08-06", "gpt-4o-2024-05-13", False),
        ("gpt-4o", "", False),
    ],
)
def test_is_acceptable_model_matches_aliases_and_snapshots(requested_model, reported_model, expected):
    assert is_acceptable_model(requested_model, reported_model) is expected


def test_model_mismatch_aborts_retirement_and_reverts_canary(retirement_environment, monkeypatch, tmp_path):
    patch_reported_model(monkeypatch, "a-cheaper-model")
    result = retire_origin(retirement_environment.workspace, "scraped", pause=0)
    assert (result.is_successful, result.outcome, result.removed) == (False, "canary", 0)
    assert f"asked {GENERATOR_A}, but a-cheaper-model answered" in result.message
    assert snapshot_concepts(retirement_environment.termbase) == retirement_environment.original
    assert (retirement_environment.termbase.reload_glossary().retired, list(tmp_path.glob("*.tgbackup"))) == (
        ["scraped"],
        [],
    )

    assert (
        retire_origin(retirement_environment.workspace, "scraped", pause=0, accept_models=["a-cheaper-model"]).removed
        == 24
    )


def test_canary_accepts_dated_model_snapshot(retirement_environment, monkeypatch):
    patch_reported_model(monkeypatch, f"{GENERATOR_A}-2026-09-01")
    result = retire_origin(retirement_environment.workspace, "scraped", pause=0)
    assert (result.is_successful, result.removed) == (True, 24)
    assert result.canary[0].answered == f"{GENERATOR_A}-2026-09-01"


def test_canary_fails_when_stack_uses_different_models(retirement_environment, monkeypatch):
    store = retirement_environment.workspace.store
    workspace = create_workspace(store, stack="production", settings=retirement_environment.workspace.settings)

    def run_in_process(deployment, name, request, on_progress):
        settings = deployment.settings
        return local_runner.run_locally(
            PipelineContext(GlossaryRegistry(store).open_termbase(name), LiveServiceFactory(settings), settings),
            request,
        )

    outdated_model = ModelSettings(provider="anthropic", model="claude-sonnet-5-6")
    workspace.deployment = SimpleNamespace(
        settings=retirement_environment.fake.build_settings(generator_a=outdated_model, embedder=None)
    )
    monkeypatch.setattr("termgate.pipeline.stack_runner.run_on_stack", run_in_process)
    result = retire_origin(workspace, "scraped", pause=0)
    assert f"generator_a should be {GENERATOR_A}, but the workers asked claude-sonnet-5-6" in result.message
    assert snapshot_concepts(retirement_environment.termbase) == retirement_environment.original

    workspace.deployment.settings = workspace.settings
    assert retire_origin(workspace, "scraped", pause=0).is_successful
    assert lookup_translation(retirement_environment.termbase, "term 0") == "term 0-de"


def test_empty_generator_responses_abort_retirement(retirement_environment):
    retirement_environment.fake.behavior.generate = lambda model, subject, language: (
        "" if model == GENERATOR_A else f"{subject.term}-x"
    )
    result = retire_origin(retirement_environment.workspace, "scraped", pause=0, drop=True)
    assert (result.outcome, result.removed) == ("refused", 0)
    assert GENERATOR_A in result.message
    assert [lookup_translation(retirement_environment.termbase, name) for name in build_terms(12)] == [
        f"alt de {name}" for name in build_terms(12)
    ]


def test_budget_spans_batches_and_exhaustion_drops_no_translations(retirement_environment):
    estimate = retire_origin(retirement_environment.workspace, "scraped", dry_run=True).estimate
    assert (estimate > 0, retirement_environment.fake.log) == (True, [])
    retirement_environment.fake.reasoning_tokens = 500
    partial_budget = 0.08  # Enough for a few batches, each of which first reserves its maximum cost.
    results = [
        retire_origin(retirement_environment.workspace, "scraped", pause=0, batch=1, drop=True, budget=b)
        for b in (0, partial_budget, 5)
    ]
    assert [result.outcome for result in results] == ["budget", "budget", "complete"]
    assert 0 < results[1].cost <= partial_budget
    assert 0 < results[1].removed < 24
    assert not any(result.dropped or result.fell for result in results)
    assert [lookup_translation(retirement_environment.termbase, name) for name in build_terms(12)] == [
        f"{name}-de" for name in build_terms(12)
    ]


def test_authentication_failure_drops_no_translations(retirement_environment):
    retirement_environment.fake.inject_fault("unauthorised", times=math.inf, after=1, model=GENERATOR_A)
    result = retire_origin(retirement_environment.workspace, "scraped", pause=0, drop=True)
    assert (result.outcome, result.dropped, result.fell) == ("refused", [], [])
