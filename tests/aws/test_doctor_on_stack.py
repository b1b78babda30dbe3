"""`doctor --stack` on a deployed stack: every check runs in a function, with that function's role."""

import pytest
from botocore.client import BaseClient
from botocore.exceptions import ClientError

from functions import worker
from termgate.aws import StackDeployment
from tests.aws import iam_policies
from tests.aws.moto_deployment import current_handler, deploy_to_moto
from tests.fakes import KEY, FakeVendors


@pytest.fixture(scope="module")
def shared_stack(assembly):
    with FakeVendors().start_server() as fake, deploy_to_moto(assembly, fake) as stack:
        stack.fake = fake
        fake.behavior.chat = lambda *_: {"items": [{"id": 1, "terms": [{"term": "Internet"}]}]}
        yield stack


@pytest.fixture
def stack(shared_stack, monkeypatch):
    # moto has no GetAccountSettings.
    monkeypatch.setattr("termgate.aws.lambda_quota.fetch_lambda_quota", lambda: 10)
    shared_stack.reset_state()
    shared_stack.fake.log.clear()
    worker.load_worker_settings.cache_clear()
    worker.load_worker_settings().publish["deepl"].base_url = shared_stack.fake.url
    return shared_stack


def run_doctor(cli, *options):
    result = cli("doctor", "--stack", "termgate", "--json", *options)
    assert KEY not in result.out + result.err
    failures = {check["subject"]: check["detail"] for check in result.json["checks"] if check["state"] == "failed"}
    assert result.status == bool(failures)
    return result.json, failures


def deny_operations(monkeypatch, handler, *operations):
    """Simulate IAM, which moto does not enforce. The operator's `handler` is the empty string."""
    make_api_call = BaseClient._make_api_call

    def authorize_call(client, operation, parameters):
        if current_handler.get() == handler and operation in operations:
            error = {"Error": {"Code": "AccessDeniedException"}, "ResponseMetadata": {"HTTPStatusCode": 403}}
            raise ClientError(error, operation)
        return make_api_call(client, operation, parameters)

    monkeypatch.setattr(BaseClient, "_make_api_call", authorize_call)


def test_operator_needs_no_access_to_secrets_or_models(cli, stack, monkeypatch):
    deny_operations(monkeypatch, "", "GetSecretValue", "DescribeSecret", "TranslateText", "ListTerminologies")
    report, failures = run_doctor(cli)
    assert failures == {}
    assert 0 < report["cost"] <= 0.01
    assert {check["subject"] for check in report["checks"]} >= {
        "secrets in Start",
        "store in Commit",
        "generator_a in GenerateA",
        "embedder in Plan",
        "embedder in Agree",
        "judge in Judge",
        "discover.model in Discover",
        "publish.deepl in Publish",
    }
    assert iam_policies.find_denied_calls(stack) == []
    assert not {call.operation for call in stack.calls} & {"UpdateItem", "BatchWriteItem", "PutObject"}


@pytest.mark.parametrize(
    ("handler", "operation", "expected_subject"),
    [
        ("batch.back_translate", "TranslateText", "back_translator in BackTranslate"),
        ("publish.publish", "ListTerminologies", "publish.amazon in Publish"),
        ("batch.judge", "GetSecretValue", "judge in Judge"),
    ],
)
def test_permission_missing_from_one_role_fails(cli, stack, monkeypatch, handler, operation, expected_subject):
    deny_operations(monkeypatch, handler, operation)
    assert list(run_doctor(cli)[1]) == [expected_subject]


def test_denied_invocation_is_a_failure(cli, stack, monkeypatch):
    deny_operations(monkeypatch, "", "Invoke")
    assert "could not be invoked" in run_doctor(cli)[1]["judge in Judge"]


def test_zero_budget_sends_no_model_request(cli, stack):
    assert (run_doctor(cli, "--budget", "0")[0]["cost"], stack.fake.log) == (0, [])


def test_stack_without_probes_must_be_redeployed(cli, stack, monkeypatch):
    monkeypatch.setattr(StackDeployment, "get_probe_targets", lambda _: [])
    assert "deploy it again" in run_doctor(cli)[1]["stack termgate"]
