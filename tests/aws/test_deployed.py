"""The synthesized template on moto, with the real handlers and SDKs against the fake vendors."""

import json
import math
import os
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import msgspec
import pytest
import tomlkit
from aws_lambda_powertools.utilities.parameters import GetParameterError

from functions import worker
from termgate.api import ROUTES
from termgate.aws import StackDeployment
from termgate.errors import InputError
from termgate.example import CLINIC
from termgate.pipeline import execution_input, stack_runner, stages
from termgate.pipeline.run_records import RunRequest, TermInput
from termgate.settings.stack import StackSettings
from termgate.termbase import GlossaryRegistry
from tests.api.gateway_client import send_get_request, send_request
from tests.aws import iam_policies
from tests.aws.assembly import build_test_settings
from tests.aws.deployment_fixtures import (
    get_slot_states,
    open_termbase,
    parse_published_metrics,
    shared_deployment,
    stack,
)
from tests.aws.moto_deployment import AwsCall
from tests.aws.store import get_aws_client
from tests.fakes import GENERATOR_A, KEY, FakeModelBehavior
from tests.glossary_factory import add_test_concept, create_glossary

__all__ = ["shared_deployment", "stack"]


def build_execution_input(*terms, **extra_fields):
    return {"source": "en", "languages": ["de"], "terms": list(terms), **extra_fields}


def test_state_machine_and_local_runner_produce_same_glossary(stack, cli, sqlite_store, monkeypatch):
    stack.fake.behavior = FakeModelBehavior.from_recording(CLINIC)
    lines = (CLINIC / "terms.csv").read_text(encoding="utf-8").splitlines()
    Path("terms.csv").write_text("\n".join([lines[0], *lines[1::4]]), encoding="utf-8")
    fill = ("fill", "terms.csv", "--from", "en", "--to", "ja,th,zh-Hant", "--json")
    remote = cli(*fill, "--stack", "termgate")
    for name, value in stack.fake.environment.items():
        monkeypatch.setenv(name, value)
    Path("termgate.toml").write_text(tomlkit.dumps(msgspec.to_builtins(stack.fake.build_settings())))
    local = cli(*fill)
    assert (remote.status, local.status) == (0, 0), remote.err + local.err

    def snapshot_slots(concepts):
        return {
            (concept.term, language): (slot.state, slot.forms, slot.attempts, slot.reason, slot.evidence)
            for concept in concepts
            for language, slot in concept.slots.items()
        }

    slots = snapshot_slots(open_termbase(stack))
    assert slots == snapshot_slots(GlossaryRegistry(sqlite_store).open_termbase())
    assert {"accepted", "open"} <= {state for state, *_ in slots.values()}
    assert stack.fake.filter_calls(task="judge")
    assert not any(concept.leases for concept in open_termbase(stack))


def test_start_execution_adds_terms_and_reports_metrics(stack, capsys, caplog):
    execution = stack.run_execution(
        build_execution_input("bruise", {"term": "scar", "definition": "A healed wound"}), "first"
    )
    report = json.loads(execution["output"])["report"]
    assert (execution["status"], report["run"], report["languages"]["de"]["accepted"]) == ("SUCCEEDED", "first", 2)
    out = capsys.readouterr().out
    values = parse_published_metrics(out)
    assert (values["Accepted"], values["Agreed"], values["Backlog"], values["Spend"]) == (2, 2, 0, report["cost"])
    [dashboard] = stack.assembly.get_resources("AWS::CloudWatch::Dashboard").values()
    assert [name for name in values if f'\\"{name}\\"' not in json.dumps(dashboard)] == []
    logs = out + "".join(str(vars(record)) for record in caplog.records)
    assert "generate_a" in logs
    assert KEY not in logs
    assert "healed" not in logs

    duplicate_execution = stack.run_execution(build_execution_input("burn", id="first"))
    assert json.loads(duplicate_execution["output"])["action"] == "duplicate"
    assert set(get_slot_states(stack)) == {"bruise", "scar"}


def test_progress_polling_follows_continuation_executions(stack, monkeypatch):
    worker.load_worker_settings().run.batch_size = 1
    monkeypatch.setattr("termgate.pipeline.concurrency.MAX_WAVE_SIZE", 1)
    monkeypatch.setattr("functions.run.MAX_STEPS_PER_EXECUTION", 1)
    monkeypatch.setattr(execution_input, "MAX_INLINE_BYTES", 10)
    create_glossary(stack.deployment.store, targets=["de"], name="医療")
    accepted_counts = []
    request = RunRequest(terms=[TermInput(term) for term in ("bruise", "scar", "burn")])
    report = stack_runner.run_on_stack(
        stack.deployment, "医療", request, lambda report: accepted_counts.append(report.total.accepted)
    )
    assert (report.outcome, report.total.accepted) == ("complete", 3)
    assert stack.states.count("Hand over") >= 2
    assert accepted_counts == sorted(accepted_counts)
    assert {1, 2} & set(accepted_counts)


def test_run_concurrency_stays_below_new_account_lambda_limit(stack):
    """A new account allows ten concurrent functions. Each generator blocks until concurrency has peaked."""
    worker.load_worker_settings().run.batch_size = 1
    active_handlers, counts, is_saturated = [], [], threading.Event()

    def track_concurrency(handler, event, invoke):
        active_handlers.append(handler)
        counts.append(len(active_handlers))
        try:
            if handler.startswith("batch.generate") and not is_saturated.wait(3):
                is_saturated.set()
            return invoke()
        finally:
            active_handlers.remove(handler)

    stack.invocation_hook = track_concurrency
    assert (
        stack.run_execution(build_execution_input(*(f"term {number}" for number in range(6))))["status"] == "SUCCEEDED"
    )
    assert set(get_slot_states(stack).values()) == {"accepted"}
    assert 2 <= max(counts) <= 6


@pytest.mark.parametrize(
    "stage_name", ["run_prepare_stage", "run_generate_stage", "run_back_translate_stage", "run_commit_stage"]
)
def test_failed_batch_does_not_block_its_group(stack, monkeypatch, stage_name):
    worker.load_worker_settings().run.batch_size, stack.lambda_quota = 1, 6
    run_stage, batch_ids = getattr(stages, stage_name), []

    def fail_first_batch(context, batch_id, **options):
        batch_ids.append(batch_id)
        if batch_id == batch_ids[0]:
            raise MemoryError
        return run_stage(context, batch_id, **options)

    monkeypatch.setattr(stages, stage_name, fail_first_batch)
    assert stack.run_execution(build_execution_input("bruise", "scar", "burn"))["status"] == "FAILED"
    assert stack.states.count("Generate") == 1
    assert sorted(get_slot_states(stack).values()) == ["accepted", "accepted", "open"]
    assert iam_policies.find_denied_calls(stack) == []


def test_failed_batch_fails_run_without_stopping_other_batches(stack):
    worker.load_worker_settings().run.batch_size = 1
    failing_batches, failed_handlers = [], []

    def inject_handler_errors(handler, event, invoke):
        if (
            handler == "batch.generate_b"
            and failing_batches.append(event["batches"]) is None
            and failing_batches[0] == event["batches"]
        ):
            raise MemoryError
        result = invoke()
        if handler in ("run.start", "run.plan", "batch.commit") and handler not in failed_handlers:
            failed_handlers.append(handler)
            raise TimeoutError("after its work was done")
        return result

    stack.invocation_hook = inject_handler_errors
    execution = stack.run_execution(build_execution_input("bruise", "scar", "burn"))
    assert (execution["status"], execution["error"]) == ("FAILED", "failed")
    assert sorted(get_slot_states(stack).values()) == ["accepted", "accepted", "open"]
    assert not any(concept.leases or concept.slots["de"].attempts for concept in open_termbase(stack))

    stack.invocation_hook = lambda handler, event, invoke: invoke()
    assert stack.run_execution({})["status"] == "SUCCEEDED"
    assert len(stack.fake.filter_calls(model=GENERATOR_A)) == 3  # The failed batch's response was cached.


def test_invalid_api_key_halts_run_and_reports_provider(stack):
    add_test_concept(create_glossary(stack.deployment.store, targets=["de"]), "bruise")
    stack.fake.inject_fault("unauthorised", times=math.inf, vendor="anthropic")
    report = stack_runner.run_on_stack(stack.deployment, "default", RunRequest())
    assert (report.outcome, report.total.accepted) == ("refused", 0)
    assert "Anthropic" in report.message
    assert stack.states[-1] == "Incomplete"


def test_keyboard_interrupt_halts_run(stack, monkeypatch):
    worker.load_worker_settings().run.batch_size = 1
    monkeypatch.setattr("termgate.pipeline.concurrency.MAX_WAVE_SIZE", 1)
    create_glossary(stack.deployment.store, targets=["de"])
    interruptions = []

    def raise_interrupt_once(report):
        if not interruptions:
            interruptions.append(report)
            raise KeyboardInterrupt

    report = stack_runner.run_on_stack(
        stack.deployment, "default", RunRequest(terms=[TermInput(f"term {n}") for n in range(20)]), raise_interrupt_once
    )
    assert report.outcome == "interrupted"
    assert "open" in get_slot_states(stack).values()
    assert not any(concept.leases for concept in open_termbase(stack))


@pytest.mark.parametrize(
    ("request_data", "message"),
    [
        ({}, "There is no glossary"),
        ([], "Expected `object`"),
        (build_execution_input("bruise", budgit=1), "budgit"),
        (build_execution_input("bruise", languages=["klingonese"]), "Unknown language"),
    ],
)
def test_invalid_input_fails_immediately_with_input_error(stack, request_data, message):
    execution = stack.run_execution(request_data)
    assert (execution["status"], execution["error"]) == ("FAILED", "InputError")
    assert message in json.loads(execution["cause"])["errorMessage"]
    assert GlossaryRegistry(stack.deployment.store).list_names() == stack.fake.log == []


def test_missing_secret_or_model_is_reported_before_any_request(stack, monkeypatch):
    add_test_concept(create_glossary(stack.deployment.store), "bruise")
    monkeypatch.setenv("TERMGATE_STACK", "other")
    with pytest.raises(InputError, match="no secret other/OPENAI_API_KEY"):
        stack_runner.run_on_stack(stack.deployment, "default", RunRequest())
    get_aws_client("secretsmanager").create_secret(Name="other/OPENAI_API_KEY", SecretString='{"key": "sk-1"}')
    with pytest.raises(InputError, match="the key alone"):
        stack_runner.run_on_stack(stack.deployment, "default", RunRequest())
    assert {handler for handler, *_ in iam_policies.find_denied_calls(stack)} == {
        "run.start"
    }  # Another stack's secrets.
    stack.reset_state()
    worker.load_worker_settings.cache_clear()
    monkeypatch.delenv("TERMGATE_MODEL_GENERATOR_B")
    with pytest.raises(InputError, match="TERMGATE_MODEL_GENERATOR_B"):
        stack.invoke_handler("batch.generate_b", {"glossary": "default", "batches": ["any"]})
    assert stack.fake.log == []


@pytest.mark.parametrize(
    "error_message", ["(AccessDeniedException) when calling", "because it was marked for deletion."]
)
def test_inaccessible_secret_is_reported_by_name(stack, monkeypatch, error_message):
    monkeypatch.setattr(
        "functions.worker.parameters.get_secret", mock.Mock(side_effect=GetParameterError(error_message))
    )
    with pytest.raises(InputError, match="no secret termgate/OPENAI_API_KEY"):
        stack.invoke_handler("run.start", {"input": build_execution_input("bruise"), "execution": "any"})


def test_api_serves_every_route_without_writes(stack, monkeypatch):
    monkeypatch.setattr("termgate.termbase.views.MIN_CHANGES_TO_SAVE", 1)
    add_test_concept(create_glossary(stack.deployment.store), "bruise", {"de": "Bluterguss"})
    read, download = (
        SimpleNamespace(resolve=lambda event, _, name=name: stack.invoke_handler(name, event))
        for name in ("api.read", "api.download")
    )
    texts = {"source": "A bruise.", "target": "Ein Bluterguss."}
    requests = {
        ("GET", "/lookup"): {"term": "BRUISE", "to": "de"},
        ("POST", "/lookup"): {"terms": ["bruise"], "to": "de"},
        ("GET", "/terms"): {"to": "de"},
        ("GET", "/coverage"): {},
        ("GET", "/changes"): {"since": "2020-01-01"},
        ("GET", "/decisions"): {"concept": "bruise"},
        ("GET", "/glossaries"): {},
        ("POST", "/match"): {"text": "A bruise.", "to": "de"},
        ("POST", "/check"): texts | {"to": "de"},
        ("POST", "/check-segments"): {"segments": [], "to": "de"},
    }
    assert {*requests, ("GET", "/download")} == {(route.method, route.path) for route in ROUTES}
    for (method, path), request_data in requests.items():
        reply = send_request(read, method, path, **{"query" if method == "GET" else "body": request_data})
        assert reply.status == 200, reply.body
    reply = send_get_request(download, "/download", to="de")
    key = reply.headers["Location"].partition(".com/")[2].partition("?")[0]
    object_location = {"Bucket": stack.deployment.outputs["Bucket"], "Key": key}
    # A presigned URL uses the signer's role.
    stack.calls.append(AwsCall("api.download", "s3", "GetObject", object_location))
    stored = get_aws_client("s3").get_object(**object_location)
    assert (reply.status, stored["ETag"]) == (303, reply.headers["ETag"])
    assert json.load(stored["Body"])["entries"][0]["form"] == "Bluterguss"


def test_run_saves_views_and_idle_run_reads_no_language_view(stack, monkeypatch):
    monkeypatch.setattr("termgate.termbase.views.MIN_CHANGES_TO_SAVE", 1)
    monkeypatch.setattr("termgate.storage.dynamodb.LOOKBACK_MS", -1500)
    add_test_concept(create_glossary(stack.deployment.store), "bruise", {"de": "Bluterguss", "ja": "あざ"})

    def collect_accessed_views(operation):
        stack.calls.clear()
        assert stack.run_execution({})["status"] == "SUCCEEDED"
        return {c.parameters["Key"].rpartition("/")[2] for c in stack.calls if c.operation == operation}

    assert collect_accessed_views("PutObject") >= {"coverage", "rows-de", "rows-ja", "saved"}
    # Every run reads the last two to find outdated translations.
    assert collect_accessed_views("GetObject") == {"saved", "standings", "verified"}


def test_cli_commands_succeed_with_stack_option(stack, cli):
    Path("terms.csv").write_text("en,de\nbruise,Bluterguss\nscar,\n")
    Path("source.txt").write_text("A bruise.")
    Path("target.txt").write_text("Ein Bluterguss.")
    Path("de.po").write_text('msgid "A bruise"\nmsgstr "Ein Bluterguss"\n')
    for command in (
        "import terms.csv --from en",
        "fill --dry-run",
        "status",
        "lookup bruise --to de",
        "explain bruise",
        "export out.csv",
        "match source.txt --to de",
        "check source.txt target.txt --to de",
        "reopen",
        "override set scar --to de Narbe",
        "concept edit scar --definition wound",
        "review --export queue.xlsx",
        "hit-rate terms.csv",
        "discover source.txt --no-model --dry-run",
        "inbox",
        "learn de.po",
        "approve",
        "changes --since 2020-01-01",
        "imports",
        "conflicts",
        "audit --dry-run",
        "glossary list",
        "backup saved.backup",
        "restore saved.backup --replace",
    ):
        result = cli(*command.split(), "--stack", "termgate")
        assert result.status == 0, (command, result.err)
    assert "Bluterguss" in Path("out.csv").read_text()
    assert not Path("termgate.db").exists()


def test_retire_command_runs_on_stack_workers(stack, cli):
    Path("terms.csv").write_text("en,de\nbruise,bruise-de\n")
    for command in ("import terms.csv --from en --origin scraped", "retire --origin scraped --pause 0"):
        result = cli(*command.split(), "--stack", "termgate")
        assert result.status == 0, (command, result.out, result.err)
    assert "Removed 1 translation" in result.out
    assert get_slot_states(stack) == {"bruise": "accepted"}


def test_deployment_exposes_settings(stack):
    """Commands use these settings, so `discover --stack` finds the deployed sites and model."""
    assert stack.deployment.settings == msgspec.structs.replace(build_test_settings(), stack=StackSettings())


def test_missing_stack_raises_input_error(stack):
    with pytest.raises(InputError, match="There is no stack 'absent' in us-east-1"):
        StackDeployment("absent")


@pytest.mark.parametrize(("unset", "message"), [("REGION", "No AWS region"), ("KEY", "No AWS credentials")])
def test_missing_aws_configuration_reports_one_line_error(unset, message):
    environment = {name: value for name, value in os.environ.items() if not (name[:4] == "AWS_" and unset in name)}
    # The command fails before any request; this keeps an unexpected request on loopback.
    environment["AWS_ENDPOINT_URL"] = "http://127.0.0.1"
    command = [Path(sys.executable).with_name("termgate"), "backup", "--stack", "termgate"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr
