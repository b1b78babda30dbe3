import pytest

from tests.aws.store import get_aws_client, mock_aws_serialized
from tests.fakes import KEY


@pytest.fixture
def doctor_runner(cli, fake_vendors, tmp_path):
    """A callable that runs `termgate doctor` with the settings that `init` writes."""
    cli("init", "--to", "de,ja")

    def run_doctor(*options, replacement=("", "")):
        path = tmp_path / "termgate.toml"
        path.write_text(path.read_text().replace(*replacement))
        result = cli("doctor", "--json", *options)
        assert KEY not in result.out + result.err
        checks = result.json["checks"]
        assert result.status == any(check["state"] == "failed" for check in checks)
        run_doctor.cost = result.json["cost"]
        return {check["subject"]: f"{check['state']} {check['detail']}" for check in checks}

    return run_doctor


def list_check_states(checks):
    return sorted(check.split()[0] for check in checks.values())


def test_doctor_probes_each_role_once_and_creates_no_store(doctor_runner, fake_vendors, tmp_path, cli):
    fake_vendors.request_rate_limit = lambda call: (500, 499)
    checks = doctor_runner()
    assert list_check_states(checks) == ["ok"] * 5
    assert sorted(call.task for call in fake_vendors.log) == [
        "back_translate",
        "embed",
        "generate",
        "generate",
        "judge",
    ]
    assert "'Internet-de'" in checks["generator_a"]
    assert "500 requests a minute" in checks["judge"]
    assert [path.name for path in tmp_path.iterdir()] == ["termgate.toml"]
    assert "Nothing failed. This cost $0.00" in cli("doctor").out


@pytest.mark.parametrize(
    "replacement", [("", ""), ("gpt-6.2-sol", "gpt-6.3-astra"), ("claude-sonnet-5-6", "claude-fable-5-2")]
)
def test_doctor_cost_stays_under_one_cent_with_unbounded_reasoning(doctor_runner, fake_vendors, replacement):
    fake_vendors.reasoning_tokens = 10**6
    checks = doctor_runner(replacement=replacement)
    assert 0 < doctor_runner.cost < 0.01
    assert "--budget" in checks["generator_a"]


def test_doctor_reports_each_role_failure_independently(doctor_runner, fake_vendors, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    fake_vendors.inject_fault("billing", task="generate")
    fake_vendors.inject_fault("garbage", task="back_translate")
    checks = doctor_runner()
    assert list_check_states(checks) == ["failed"] * 4 + ["ok"]
    assert "set ANTHROPIC_API_KEY" in checks["judge"]
    assert "no credits left" in checks["generator_a"]
    assert "`json_mode`" in checks["back_translator"]


def test_doctor_probes_discover_and_compare_models(doctor_runner, fake_vendors):
    def build_chat_response(model, instructions, data):
        return {"items": ["1 A usual"] if "pairs" in data else [{"terms": [{"term": "Internet"}], "id": 1}]}

    fake_vendors.behavior.chat = build_chat_response
    tables = """[discover]
model = { provider = "openai", model = "gpt-6-luna" }
[compare]
judge_a = { provider = "anthropic", model = "claude-haiku-5-5" }
judge_b = { provider = "openai", model = "gpt-6-luna", key_env = "UNSET_KEY" }
[run]"""
    checks = doctor_runner(replacement=("[run]", tables))
    assert checks["discover.model"].startswith("ok Found 1 term")
    assert checks["compare.judge_a"].startswith("ok Chose A")
    assert "set UNSET_KEY" in checks["compare.judge_b"]
    assert doctor_runner.cost < 0.01


def test_doctor_fails_on_invalid_settings(doctor_runner):
    assert "Both generators" in doctor_runner(replacement=("gpt-6.2-sol", "claude-haiku-5-5"))["settings"]


def test_doctor_warns_when_judge_is_also_generator(doctor_runner):
    assert doctor_runner(replacement=("claude-haiku-5-5", "claude-sonnet-5-6"))["settings"].startswith(
        "warning The judge is"
    )


def test_doctor_suggests_init_when_no_models_are_configured(cli):
    result = cli("doctor")
    assert (result.status, "termgate init" in result.err) == (2, True)


@pytest.fixture
def secrets_manager_client(monkeypatch):
    """A moto account with a new account's Lambda quota, stubbed because moto lacks GetAccountSettings."""
    monkeypatch.setattr("termgate.aws.lambda_quota.fetch_lambda_quota", lambda: 10)
    with mock_aws_serialized():
        yield get_aws_client("secretsmanager")


def test_doctor_uses_api_keys_from_stack_secrets(doctor_runner, fake_vendors, secrets_manager_client):
    secrets_manager_client.create_secret(Name="termgate/OPENAI_API_KEY", SecretString="sk-from-the-secret")
    checks = doctor_runner("--stack", "termgate")
    assert "create-secret --name termgate/ANTHROPIC_API_KEY" in checks["secret termgate/ANTHROPIC_API_KEY"]
    assert [checks[name].split()[0] for name in ("Lambda quota", "generator_a", "judge")] == ["ok", "ok", "warning"]
    assert {call.headers["authorization"] for call in fake_vendors.log} == {"Bearer sk-from-the-secret"}


def test_doctor_reports_invalid_secrets_and_insufficient_quota(doctor_runner, secrets_manager_client):
    secrets_manager_client.create_secret(Name="termgate/OPENAI_API_KEY", SecretString='{"key": "sk"}')
    secrets_manager_client.create_secret(Name="termgate/ANTHROPIC_API_KEY", SecretString="sk")
    secrets_manager_client.delete_secret(SecretId="termgate/ANTHROPIC_API_KEY")
    checks = doctor_runner("--stack", "termgate", replacement=("[run]", "[run]\nconcurrency = 16"))
    assert "plain text" in checks["secret termgate/OPENAI_API_KEY"]
    assert "restore-secret" in checks["secret termgate/ANTHROPIC_API_KEY"]
    assert "`concurrency = 4`" in checks["Lambda quota"]


def test_doctor_warns_when_model_echoes_prompt_example(doctor_runner, fake_vendors):
    fake_vendors.behavior.generate = lambda model, subject, language: "Narbe"
    assert "own example" in doctor_runner()["generator_a"]
