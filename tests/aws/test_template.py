"""The synthesized template, and the limits of Step Functions and Lambda that moto does not enforce."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from functions import discover, run
from functions.worker import SETTINGS_FILE
from infra import app
from termgate.api import ROUTES
from termgate.errors import InputError
from termgate.model import Concept, Slot, TermForm
from termgate.pipeline.run_records import RunRequest
from termgate.pipeline.stages import PipelineContext, start_run
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import Settings, parse_settings_table
from termgate.storage import MAX_ITEM_BYTES, StoreItem
from termgate.storage.dynamodb_layout import build_table_schema
from termgate.storage.table import encode
from tests.aws.assembly import build_test_settings
from tests.aws.iam_policies import ensure_list
from tests.glossary_factory import create_glossary

MAX_HISTORY_EVENTS, MAX_PAYLOAD_BYTES = 25_000, 256 * 1024


def get_allowed_actions(assembly, handler):
    role = assembly.get_resources("AWS::IAM::Role")[assembly.lambda_properties[handler]["Role"]["Fn::GetAtt"][0]]
    assert "ManagedPolicyArns" not in role
    [policy] = role["Policies"]
    statements = policy["PolicyDocument"]["Statement"]
    return [(action, json.dumps(s["Resource"])) for s in statements for action in ensure_list(s["Action"])]


def test_cfn_lint_passes(assembly):
    # W3005 is about the CDK's redundant DependsOn.
    command = [Path(sys.executable).with_name("cfn-lint"), "--ignore-checks", "W3005", "--", assembly.path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout.strip()) == (0, "")


def test_every_cdk_nag_suppression_has_reason(assembly):
    """Synthesis fails on any finding without one."""
    resources = assembly.template["Resources"].values()
    suppressions = [
        rule for r in resources for rule in r.get("Metadata", {}).get("cdk_nag", {}).get("rules_to_suppress", ())
    ]
    assert suppressions
    assert all(len(rule["reason"]) > 20 for rule in suppressions)


def test_table_matches_store_schema_and_is_retained(assembly):
    # A new logical id would replace the table with an empty one.
    table, expected_schema = assembly.template["Resources"]["StoreTable0CCFA19B"], build_table_schema("")
    assert (table["DeletionPolicy"], table["UpdateReplacePolicy"]) == ("Retain", "Retain")
    assert table["Properties"]["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
    del expected_schema["TableName"]
    assert {name: table["Properties"][name] for name in expected_schema} == expected_schema


def test_api_can_write_only_download_cache(assembly):
    read_actions = {"dynamodb:BatchGetItem", "dynamodb:Query", "s3:GetObject", "s3:ListBucket"}

    def get_write_permissions(handler):
        return [
            (a, resource)
            for a, resource in get_allowed_actions(assembly, handler)
            if a not in read_actions and a[:5] != "logs:"
        ]

    assert get_write_permissions("api.read") == []
    [(action, resource)] = get_write_permissions("api.download")
    assert (action, "/cache/*" in resource) == ("s3:PutObject", True)


@pytest.mark.parametrize(
    ("handler", "keys"),
    [("batch.generate_a", {"OPENAI"}), ("batch.generate_b", {"ANTHROPIC"}), ("batch.commit", set())],
)
def test_stage_can_read_only_its_own_api_key(assembly, handler, keys):
    assert {key for key in ("OPENAI", "ANTHROPIC") if key in str(get_allowed_actions(assembly, handler))} == keys


def test_every_route_requires_iam_auth_and_is_throttled(assembly):
    methods = [
        method_properties
        for key, method_properties in assembly.get_resources("AWS::ApiGateway::Method").items()
        if "Reviewers" not in key
    ]
    assert [method["AuthorizationType"] for method in methods] == ["AWS_IAM"] * len(ROUTES)
    assert sum("ApiDownload" in json.dumps(method) for method in methods) == 1
    stages = assembly.get_resources("AWS::ApiGateway::Stage").values()
    rates = {stage["StageName"]: stage["MethodSettings"][0]["ThrottlingRateLimit"] for stage in stages}
    assert rates == {"v1": 100, "review": 20}


def test_review_function_is_optional_and_accesses_only_store(assembly):
    assert not Settings().stack.review
    permissions = get_allowed_actions(assembly, "review.page")
    assert {action.partition(":")[0] for action, _ in permissions} == {"dynamodb", "s3", "logs"}
    assert all("/cache/*" in resource for action, resource in permissions if action.endswith("Object"))
    assert not (assembly.get_code_directory("review.page") / SETTINGS_FILE).exists()
    unsigned = [
        m for m in assembly.get_resources("AWS::ApiGateway::Method").values() if m["AuthorizationType"] != "AWS_IAM"
    ]
    assert [("ReviewersReview" in json.dumps(method["Integration"])) for method in unsigned] == [True, True]


def test_function_architecture_environment_and_log_retention(assembly):
    groups = assembly.get_resources("AWS::Logs::LogGroup")
    for handler, function in assembly.lambda_properties.items():
        assert function["Architectures"] == ["arm64"]
        assert groups[function["LoggingConfig"]["LogGroup"]["Ref"]]["RetentionInDays"] == 30
        assert len(json.dumps(function["Environment"])) < 4096
        if not handler.startswith(("api.", "review.")):
            assert function["Environment"]["Variables"]["TERMGATE_MODEL_GENERATOR_A"] == "gpt-6-luna"
    bundled = msgspec.json.decode((assembly.get_code_directory("run.plan") / SETTINGS_FILE).read_bytes(), type=Settings)
    assert {model.model for model in bundled.models.values()} == {""}
    assert not (assembly.get_code_directory("api.read") / SETTINGS_FILE).exists()


def test_schedule_and_alarm_configuration(assembly):
    [rule] = (rule for rule in assembly.get_resources("AWS::Events::Rule").values() if "EventPattern" not in rule)
    assert rule["ScheduleExpression"] == "cron(0 2 * * ? *)"
    alarms, [topic] = assembly.get_resources("AWS::CloudWatch::Alarm"), assembly.get_resources("AWS::SNS::Topic")
    by_name = {key.removeprefix("Alarms")[:-8]: alarm for key, alarm in alarms.items()}
    assert {"RunFailed", "NoNightlyRun", "AgreementCollapsed"} <= set(by_name)
    for name, function in (("ReportFailed", "WorkersReport"), ("DiscoveryCrashed", "WorkersDiscover")):
        assert by_name[name]["MetricName"] == "Errors"
        assert by_name[name]["Dimensions"][0]["Value"]["Ref"].startswith(function)
    assert all(alarm["AlarmActions"] == [{"Ref": topic}] for alarm in alarms.values())
    assert by_name["NoNightlyRun"]["TreatMissingData"] == "breaching"
    assert "cloudwatch.amazonaws.com" in json.dumps(assembly.get_resources("AWS::SNS::TopicPolicy"))


@pytest.mark.parametrize("table", [{"nightly": "25:00"}, {"name": "a b"}, {"log_days": 2}, {"nighty": "off"}])
def test_invalid_stack_setting_is_reported_by_key(table):
    with pytest.raises(InputError, match=next(iter(table))):
        parse_settings_table({"stack": table}, Settings)


@pytest.mark.parametrize("url", ["https://me:s3cret@llm.example/v1", "https://llm.example/v1?api-key=s3cret"])
def test_secret_in_base_url_is_rejected(url):
    stack_config = build_test_settings()
    stack_config.models["judge"].base_url = url
    with pytest.raises(InputError, match="header_env") as raised:
        app.validate_deployment_settings(stack_config)
    assert "s3cret" not in str(raised.value)


def count_max_history_events(state):
    """Return the history events that `state` adds to its execution if every retry is used."""
    if state["Type"] == "Task":
        return 5 + 3 * sum(retry.get("MaxAttempts", 3) for retry in state["Retry"])
    return {"Map": 6, "Parallel": 4}.get(state["Type"], 2) + sum(
        count_max_history_events(inner) for branch in state.get("Branches", ()) for inner in branch["States"].values()
    )


def test_execution_history_stays_within_event_limit(assembly):
    states = assembly.state_machine_definition["States"]
    batches = states["Batches"]
    assert batches["ItemProcessor"]["ProcessorConfig"]["Mode"] == "DISTRIBUTED"
    assert (batches["MaxConcurrencyPath"], batches["ResultPath"]) == ("$.group_count", None)
    events_per_plan = sum(count_max_history_events(states[name]) for name in ("Plan", "Next?", "Batches"))
    extraction_events = discover.MAX_PASSES * sum(
        count_max_history_events(states[name]) for name in ("Discover", "Started?")
    )
    assert (
        sum(map(count_max_history_events, states.values()))
        + extraction_events
        + run.MAX_STEPS_PER_EXECUTION * events_per_plan
        < MAX_HISTORY_EVENTS
    )
    # Allows a batch to repeat the judge stage dozens of times.
    assert sum(map(count_max_history_events, batches["ItemProcessor"]["States"].values())) * 50 < MAX_HISTORY_EVENTS


def test_100_000_concepts_in_11_languages_stay_within_service_limits(sqlite_store, monkeypatch):
    """Run the real plan stage with the longest names and largest waves. The batch stages are skipped."""
    languages = ["ar", "de", "es", "fr", "id", "ja", "ko", "pt", "th", "vi", "zh-Hans"]
    termbase, stack_config = create_glossary(sqlite_store, targets=languages, name="医" * 64), build_test_settings()
    stack_config.run.concurrency = 256
    del stack_config.models["embedder"]
    data = encode(Concept("ID", [TermForm("term")], slots=dict.fromkeys(languages, Slot())))
    keys = [f"{number:012x}" for number in range(100_000)]
    sqlite_store.put(
        termbase.concepts.collection, [StoreItem(k, data.replace(b"ID", k.encode()), 0, "open") for k in keys]
    )
    context, leased_ids = PipelineContext(termbase, LiveServiceFactory(stack_config, {}), stack_config), []

    def mark_batch_done(_, batch):
        leased_ids.extend(batch.concepts)
        return msgspec.structs.replace(batch, state="done")

    monkeypatch.setattr(run, "MAX_STEPS_PER_EXECUTION", 1)
    monkeypatch.setattr(
        "termgate.pipeline.stages.batch_scheduler.BatchScheduler._estimate_pending_cost", lambda *_: (0, 0)
    )
    monkeypatch.setattr(run, "get_lambda_quota", lambda: 1000)
    monkeypatch.setattr(run, "create_context", lambda *_: context)
    monkeypatch.setattr(run, "load_worker_settings", lambda: stack_config)
    start_run(context, RunRequest(id="r" * 80), "owner", check_keys=False)
    state, plan_results = {"glossary": termbase.glossary.name, "run": "r" * 80, "wave": 0}, []
    while state.get("action") != "finish":
        plan_results.append(state := run.plan(state, SimpleNamespace(aws_request_id="request")))
        context.batch_table.update_many([key for group in state["groups"] for key in group], mark_batch_done)
        assert len(encode(context.run_table.get("r" * 80))) < MAX_ITEM_BYTES / 2
    assert (sorted(leased_ids), state["report"]["outcome"]) == (keys, "complete")
    assert max(len(json.dumps(plan_result)) for plan_result in plan_results) < MAX_PAYLOAD_BYTES / 4
    names = [plan_result["next"] for plan_result in plan_results if plan_result["action"] == "hand_over"]
    assert len(set(names)) == len(names) >= 1
    assert max(map(len, names)) <= 80
