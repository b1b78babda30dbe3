"""The IAM permissions that a stack grants for its models, and publishing after a nightly run."""

import json
import re
import subprocess
import sys

import pytest

from functions import worker
from infra.workers import parse_bedrock_ids
from termgate.settings import ModelSettings
from tests.aws import iam_policies
from tests.aws.assembly import ROOT, SynthesizedAssembly
from tests.aws.moto_deployment import deploy_to_moto
from tests.aws.test_template import get_allowed_actions
from tests.fakes import KEY, FakeVendors


def test_nightly_run_triggers_publishing(assembly):
    [rule] = (rule for rule in assembly.get_resources("AWS::Events::Rule").values() if "EventPattern" in rule)
    [prefix] = rule["EventPattern"]["detail"]["name"]
    with FakeVendors().start_server() as fake, deploy_to_moto(assembly, fake) as stack:
        worker.load_worker_settings().publish["deepl"].base_url = fake.url
        stack.run_execution({"source": "en", "languages": ["de"], "terms": ["scar"]})
        stack.invoke_handler("nightly.trigger", {"time": "2027-01-05T02:00:00Z"})
        [nightly_execution] = (
            execution for execution in stack.wait_for_executions() if execution["name"].startswith(prefix["prefix"])
        )
        assert nightly_execution["status"] in rule["EventPattern"]["detail"]["status"]
        keys = []
        fake.glossaries.middleware = lambda request, serve: keys.append(request.headers["authorization"]) or serve()
        results = [
            stack.invoke_handler("publish.publish", {"detail": {"input": nightly_execution["input"]}}) for _ in range(2)
        ]
        assert iam_policies.find_denied_calls(stack) == []
    assert results == [{"deepl": {"de": action}, "amazon": {"de": action}} for action in ("created", "unchanged")]
    assert fake.glossaries.amazon["termgate-default-de"]["terms"] == {"scar": "scar-de"}
    assert f"DeepL-Auth-Key {KEY}" in keys


def test_publisher_has_no_model_api_key_or_delete_permission(assembly):
    permissions = get_allowed_actions(assembly, "publish.publish")
    assert [action for action, _ in permissions if action.startswith("translate:")] == [
        "translate:ListTerminologies",
        "translate:ImportTerminology",
    ]
    [secrets] = (resource for action, resource in permissions if action.startswith("secretsmanager:"))
    assert ("DEEPL_API_KEY" in secrets, "OPENAI" in secrets) == (True, False)
    assert "PublishFailed" in json.dumps(list(assembly.get_resources("AWS::CloudWatch::Alarm")))


def test_header_secret_is_readable_only_by_its_stage(assembly):
    assert "GATEWAY_KEY" in str(get_allowed_actions(assembly, "batch.judge"))
    assert "GATEWAY_KEY" not in str(get_allowed_actions(assembly, "batch.generate_b"))


@pytest.mark.parametrize(
    ("model", "deployment", "expected"),
    [
        ("openai.gpt-oss-120b-1:0", "", ("openai.gpt-oss-120b-1:0", "")),
        ("deepseek.v3.2", "", ("deepseek.v3.2", "")),
        ("zai.glm-4.7", "", ("zai.glm-4.7", "")),
        ("us.cohere.embed-v4:0", "", ("cohere.embed-v4:0", "us.cohere.embed-v4:0")),
        ("claude-x", "global.anthropic.claude-x", ("anthropic.claude-x", "global.anthropic.claude-x")),
        (
            "anthropic.claude-x",
            "arn:aws:bedrock:r:1:profile/a",
            ("anthropic.claude-x", "arn:aws:bedrock:r:1:profile/a"),
        ),
    ],
)
def test_bedrock_ids_separate_model_from_inference_profile(model, deployment, expected):
    assert parse_bedrock_ids(ModelSettings(provider="bedrock", model=model, deployment=deployment)) == expected


def test_bedrock_roles_may_invoke_the_default_project(tmp_path):
    program = f"""
from pathlib import Path
from termgate.settings import ModelSettings, ModelPrice
from tests.aws import assembly

settings = assembly.build_test_settings()
for role, model in (("generator_a", "deepseek.v3.2"), ("judge", "us.anthropic.claude-x")):
    settings.models[role] = ModelSettings(provider="bedrock", model=model, region="eu-west-1")
    settings.prices[model] = ModelPrice(input=1, output=1)
assembly.build_test_settings = lambda: settings
assembly.synthesize_assembly(Path({str(tmp_path)!r}))
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
    (tmp_path / "done").touch()
    for handler in ("batch.generate_a", "batch.judge"):
        resources = str(
            [
                arn
                for action, arn in get_allowed_actions(SynthesizedAssembly(tmp_path), handler)
                if action == "bedrock:InvokeModel"
            ]
        )
        assert re.search(r":bedrock:eu-west-1:.{0,40}AccountId.{0,10}:project/default", resources), resources
