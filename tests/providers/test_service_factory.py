import subprocess
import sys

import pytest

from termgate.errors import InputError
from termgate.providers.prices import get_price, is_private_url
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import ModelPrice, load_settings
from termgate.settings import ModelSettings as Model
from tests.fakes import GENERATOR_A, FakeVendors
from tests.providers.question_builders import GLOSSARY

KEYS = {"OPENAI_API_KEY": "sk-1", "ANTHROPIC_API_KEY": "sk-2"}


def validate_providers(keys=KEYS, languages=("de",), with_keys=True, **roles):
    providers = LiveServiceFactory(FakeVendors.build_settings(**roles), keys)
    providers.validate_configuration(GLOSSARY, languages, keys=with_keys)
    return providers


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"generator_b": None}, r"add \[models.generator_b\]"),
        ({"back_translator": None}, r"add \[models.back_translator\]"),
        ({"judge": Model(provider="openai")}, r"\[models.judge\] needs a `model`"),
        ({"judge": Model(provider="deepl")}, "deepl cannot do this job; use openai or anthropic"),
        ({"embedder": Model(provider="anthropic", model="m")}, "anthropic cannot do this job"),
        ({"embedder": Model(provider="bedrock", model="amazon.nova")}, "cohere.embed"),
        ({"back_translator": Model(provider="deepl", model="best")}, "remove `model`"),
        ({"generator_b": Model(provider="openai", model=f"openai/{GENERATOR_A}-2026-09-01")}, "Both generators"),
        ({"judge": Model(provider="openai", model="gpt-9")}, "No price is known for gpt-9"),
        ({"judge": Model(provider="openai", model="m", base_url="https://example.com/v1")}, "No price"),
        ({"judge": Model(provider="openai", model="m", base_url="localhost:11434")}, "whole address"),
        ({"judge": Model(provider="openai", model="m", base_url="http://localhost:port")}, "whole address"),
        ({"judge": Model(provider="openai", model=GENERATOR_A, effort="lo")}, "`effort` must be"),
        ({"judge": Model(provider="openai", model=GENERATOR_A, key_env="sk-secret")}, "not the key"),
        ({"judge": Model(provider="openai", model=GENERATOR_A, key_env="MY_KEY")}, "set MY_KEY"),
        ({"keys": {"OPENAI_API_KEY": "sk-1", "ANTHROPIC_API_KEY": " "}}, "set ANTHROPIC_API_KEY"),
        ({"keys": KEYS | {"OPENAI_API_KEY": "“sk-secret”"}}, "OPENAI_API_KEY holds"),
        ({"back_translator": Model(provider="deepl")}, "set DEEPL_API_KEY"),
        ({"languages": ["de", "yo"]}, r"amazon-translate cannot translate Yoruba \(yo\) into English"),
    ],
)
def test_invalid_configuration_raises_single_line_error(overrides, message):
    with pytest.raises(InputError, match=message) as exc_info:
        validate_providers(**overrides)
    assert "\n" not in str(exc_info.value)
    assert "sk-secret" not in str(exc_info.value)


@pytest.mark.parametrize(
    ("variable", "message"), [("AWS_DEFAULT_REGION", "a region"), ("AWS_ACCESS_KEY_ID", "credentials")]
)
def test_amazon_requires_region_and_credentials(monkeypatch, variable, message):
    monkeypatch.delenv(variable)
    with pytest.raises(InputError, match=message):
        validate_providers()


def test_missing_local_extra_is_reported(monkeypatch):
    monkeypatch.setattr("termgate.providers.local.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"\.\[local\]"):
        validate_providers(embedder=Model(provider="local", model="m"))


def test_judge_and_embedder_are_optional():
    providers = validate_providers(judge=None, embedder=None)
    assert (providers.create_judge(GLOSSARY), providers.create_embedder(), providers.get_model_name("judge")) == (
        None,
        None,
        "",
    )


def test_cost_estimate_requires_no_key_and_imports_no_sdk():
    program = """
import sys
from termgate.providers.service_factory import LiveServiceFactory
from tests.fakes import FakeVendors
from tests.providers.question_builders import GLOSSARY, build_generation_queries
providers = LiveServiceFactory(FakeVendors.build_settings(), {})
providers.validate_configuration(GLOSSARY, ["de"], keys=False)
generation_cost = providers.create_generator("generator_b", GLOSSARY).estimate_cost(build_generation_queries(1))
assert generation_cost > providers.create_embedder().estimate_cost(["a"]) > 0
assert not {"openai", "anthropic", "boto3", "httpx2"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("host", ["localhost:11434", "127.0.0.1", "[::1]:8000", "192.168.1.4", "ollama", "gpu.local"])
def test_private_server_price_defaults_to_zero(host):
    private_model, proxied_model = (
        Model(provider="openai", model=name, base_url=f"http://{host}/v1") for name in ("m", GENERATOR_A)
    )
    assert get_price(private_model, {}) == ModelPrice()
    assert get_price(private_model, {"m": ModelPrice(input=1)}) == ModelPrice(input=1)
    assert get_price(proxied_model, {}).output == 0.5


@pytest.mark.parametrize("url", ["", "https://localhost.example.com", "https://8.8.8.8/v1"])
def test_is_private_url_is_false_for_public_hosts(url):
    assert not is_private_url(url)


def test_audit_does_not_require_generators():
    providers = LiveServiceFactory(FakeVendors.build_settings(generator_a=None, generator_b=None), KEYS)
    providers.validate_configuration(GLOSSARY, ["de"], generating=False)
    with pytest.raises(InputError, match="generator_a"):
        providers.validate_configuration(GLOSSARY, ["de"])


@pytest.mark.parametrize(
    ("text", "key_path"),
    [
        ('[models.embedder]\nprovider = "local"\n[models.judge]\nprovider = "antropic"', "`models.judge.provider`"),
        ('[models.judge]\nprovider = "openai"\nmodle = "x"\n[models.embedder]\nmodle = "x"', "`models.judge`"),
        ('[models.judge]\nprovider = "openai"\nheaders = { a = "b", c = 1 }', "`models.judge.headers.c`"),
        ('[prices]\nx = { input = 1 }\n"gpt-6.2" = { input = "1" }', '`prices."gpt-6.2".input`'),
        ('[publish.deepl]\nlanguages = ["de", 5]', "`publish.deepl.languages[1]`"),
        ("[run]\nbudget = -1", "`run.budget`"),
    ],
)
def test_settings_error_includes_key_path(tmp_path, text, key_path):
    (path := tmp_path / "termgate.toml").write_text(text)
    with pytest.raises(InputError) as exc_info:
        load_settings(path)
    assert str(exc_info.value).endswith(f"at {key_path}.")
