"""Tests of other vendors' errors, billing and limits, and of the example configurations in docs/providers.md."""

import logging
import re
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from termgate import Client
from termgate.errors import InputError
from termgate.providers.base import BackTranslationQuery, FatalError, GenerationQuery, PromptConcept, TransientError
from termgate.providers.connection import ProviderConnection
from termgate.providers.service_factory import LiveServiceFactory, is_same_model
from termgate.settings import ModelPrice, ModelSettings, Settings, parse_settings_table
from tests.fakes import GENERATOR_A, KEY, FakeHttpResponse, compatible_servers
from tests.fakes.compatible_servers import build_openai_error, serve_compatible_api
from tests.providers.question_builders import GLOSSARY, build_generation_queries, has_expected_answers

DOCS = (Path(__file__).parents[2] / "docs" / "providers.md").read_text()
MIDDLEWARE_BY_VENDOR = {
    "Azure OpenAI": compatible_servers.simulate_azure,
    "DeepSeek": compatible_servers.simulate_deepseek,
    "Gemini": compatible_servers.simulate_gemini,
    "Ollama": compatible_servers.simulate_ollama,
    "OpenRouter": compatible_servers.simulate_openrouter,
    "Amazon Bedrock": None,
}


def build_settings(fake, url, **overrides):
    model = ModelSettings(provider="openai", base_url=url, **{"model": "m", "key_env": "OPENAI_API_KEY"} | overrides)
    settings = fake.build_settings(generator_a=model)
    settings.prices["m"] = ModelPrice(input=1, output=10)
    return settings


def create_generator(fake, url, **overrides):
    return LiveServiceFactory(build_settings(fake, url, **overrides)).create_generator("generator_a", GLOSSARY)


def run_fill(tmp_path, settings, count, **options):
    with Client(tmp_path / "termgate.db", settings=settings) as client:
        report = client.fill([f"term {n}" for n in range(count)], to=["de"], source="en", **options)
        return report, [form.text for concept in client.termbase for form in concept.slots["de"].forms]


@pytest.mark.parametrize("vendor", MIDDLEWARE_BY_VENDOR)
def test_documented_provider_settings_complete_fill(fake_vendors, tmp_path, monkeypatch, vendor):
    block = re.search(rf"### {vendor}\n.*?```toml\n(.*?)```", DOCS, re.DOTALL)[1]
    documented_settings = parse_settings_table(tomllib.loads(block), Settings)
    with serve_compatible_api(fake_vendors, MIDDLEWARE_BY_VENDOR[vendor]) as url:
        for model in documented_settings.models.values():
            model.base_url = model.base_url and url + urlsplit(model.base_url).path
            monkeypatch.setenv(model.key_env or "UNUSED", KEY)
        documented_settings.models = fake_vendors.build_settings().models | documented_settings.models
        report, forms = run_fill(tmp_path, documented_settings, 120)
    assert (report.outcome, sorted(forms)) == ("complete", sorted(f"term {n}-de" for n in range(120)))
    if vendor == "Amazon Bedrock":
        assert {call.vendor for call in fake_vendors.log} == {"bedrock", "amazon-translate"}


def build_choice_response(**choice):
    return FakeHttpResponse(200, {"choices": [{"message": {"content": '{"items":['}, **choice}]})


TRANSIENT_ERRORS = [
    build_openai_error(200, "Provider returned error", code=502, metadata={"raw": "upstream is down"}),
    FakeHttpResponse(200, {"choices": [], "error": {"message": "upstream is down"}}),
    build_choice_response(finish_reason="error", error={"code": 503, "message": "upstream is down"}),
    FakeHttpResponse(503, [{"error": {"code": 503, "message": "upstream is down", "status": "UNAVAILABLE"}}]),
    FakeHttpResponse(502, b"<html><head><title>upstream is down</title></head></html>"),
    FakeHttpResponse(500, b"upstream is down"),
]
CONTENT_REJECTIONS = [
    build_openai_error(400, "We limit access to this", code="bio_policy"),
    build_openai_error(400, "We limit access to this", code="a_code_of_next_year"),
    build_openai_error(400, "We limit access to this", code="content_filter", param="prompt"),
    build_openai_error(
        403, "We limit access to this: your input was flagged", code=403, metadata={"reasons": ["violence"]}
    ),
    build_openai_error(200, "We limit access to this", code="bio_policy"),
    FakeHttpResponse(422, {"detail": [{"msg": "We limit access to this"}]}),
    FakeHttpResponse(200, {"choices": [{"message": {"refusal": "We limit access to this"}}]}),
]
SIZE_LIMIT_ERRORS = [
    build_openai_error(400, "request (9000 tokens) exceeds the available context size (4096 tokens)"),
    build_openai_error(500, "Context size has been exceeded."),
    FakeHttpResponse(400, {"error": "The model is loaded with context length of only 4096 tokens"}),
    FakeHttpResponse(
        400, [{"error": {"message": "The input token count (9) exceeds the maximum number of tokens allowed"}}]
    ),
    build_openai_error(400, "This model's maximum prompt length is 131072 but the request contains 200000 tokens."),
    build_openai_error(
        429, "Request too large for gpt on tokens per min (TPM): Limit 30000", code="rate_limit_exceeded"
    ),
    build_openai_error(200, "This endpoint's maximum context length is 4096 tokens", code=400),
]


def send_with_stub_response(fake, response, count=2):
    with serve_compatible_api(fake, lambda *_: response) as url:
        return create_generator(fake, url).send_request(build_generation_queries(count, ["de"]))


@pytest.mark.parametrize("response", TRANSIENT_ERRORS)
def test_transient_error_is_parsed_from_any_body_format(fake_vendors, response):
    with pytest.raises(TransientError, match="upstream is down"):
        send_with_stub_response(fake_vendors, response)


@pytest.mark.parametrize(
    "response",
    [
        FakeHttpResponse(200, b" \n"),
        FakeHttpResponse(200, b'{"choices": ['),
        build_choice_response(finish_reason="insufficient_system_resource"),
    ],
)
def test_incomplete_response_raises_billed_transient_error(fake_vendors, response):
    with pytest.raises(TransientError) as exc_info:
        send_with_stub_response(fake_vendors, response)
    assert exc_info.value.billed


@pytest.mark.parametrize(
    "response",
    [
        FakeHttpResponse(
            429, [{"error": {"message": "Check your billing details.", "details": [{"retryDelay": "7s"}]}}]
        ),
        FakeHttpResponse(402, {"error": {"message": "Requests in flight hold your credits"}}, {"retry-after": "7"}),
    ],
)
def test_throttling_error_includes_retry_after(fake_vendors, response):
    with pytest.raises(TransientError) as exc_info:
        send_with_stub_response(fake_vendors, response)
    assert (exc_info.value.throttled, exc_info.value.retry_after) == (True, 7)


@pytest.mark.parametrize("response", CONTENT_REJECTIONS)
def test_content_rejection_returns_refusal_with_vendor_message(fake_vendors, response):
    reply = send_with_stub_response(fake_vendors, response)
    assert (reply.failure, "We limit access" in reply.message) == ("refused", True)


@pytest.mark.parametrize("response", SIZE_LIMIT_ERRORS)
def test_context_overflow_splits_request(fake_vendors, response):
    assert send_with_stub_response(fake_vendors, response).failure == "cut_off"


@pytest.mark.parametrize(
    ("response", "message_pattern"),
    [
        (build_openai_error(400, "This response_format type is unavailable now"), "`json_mode`.*unavailable now"),
        (build_openai_error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."), "`deployment`"),
        (build_openai_error(400, "anthropic-workspace-id is required"), "`headers"),
        (FakeHttpResponse(400, [{"error": {"message": "API key not valid."}}]), "refused the key.*not valid"),
        (build_openai_error(401, f"Incorrect API key: {KEY}, or sk-fa*****6789"), r"API key: \[key\], or \[key\]\)"),
        (build_openai_error(200, "No credits", code=402), "billing.*No credits"),
        (FakeHttpResponse(200, b"<html>Welcome</html>"), "check the address"),
    ],
)
def test_configuration_error_is_fatal_and_includes_hint(fake_vendors, response, message_pattern):
    with pytest.raises(FatalError, match=message_pattern):
        send_with_stub_response(fake_vendors, response)


def test_fill_reports_refused_term_and_completes_other_terms(fake_vendors, tmp_path):
    def reject_one_term(request, body, forward_request):
        return CONTENT_REJECTIONS[0] if re.search(rb"term 17(?!\d)", request.body) else forward_request(body)

    with serve_compatible_api(fake_vendors, reject_one_term) as url:
        report, forms = run_fill(tmp_path, build_settings(fake_vendors, url), 300)
    assert (len(set(forms) - {"term 17-de"}), report.outcome) == (299, "complete")
    assert re.search("term 17.*We limit access", str(report))


def test_fill_splits_requests_until_within_context_limit(fake_vendors, tmp_path):
    def reject_large_request(request, body, forward_request):
        return SIZE_LIMIT_ERRORS[0] if request.body.count(b"term ") > 12 else forward_request(body)

    with serve_compatible_api(fake_vendors, reject_large_request) as url:
        report, forms = run_fill(tmp_path, build_settings(fake_vendors, url), 100)
    assert (report.outcome, len(forms)) == ("complete", 100)


def build_long_questions(count):
    return [
        GenerationQuery(PromptConcept(f"c{n}", f"term {n}", "a long definition, " * 40), "de") for n in range(count)
    ]


def test_requests_are_partitioned_by_context_length(fake_vendors):
    with serve_compatible_api(fake_vendors, compatible_servers.simulate_ollama) as url:
        service, questions = create_generator(fake_vendors, url, context=4096), build_long_questions(25)
        requests = [[questions[n] for n in indexes] for indexes in service.partition_questions(questions)]
        replies = [service.send_request(request) for request in requests]
    assert 1 < len(requests) < 9
    assert all(has_expected_answers(q, r) and len(r.answers) == len(q) for q, r in zip(requests, replies, strict=True))
    assert max(call.input_tokens + call.body["max_tokens"] for call in fake_vendors.log) <= 4096
    assert (
        ProviderConnection(ModelSettings(provider="openai", base_url="http://localhost:11434/v1"), {}).context_length
        == 4096
    )


@pytest.mark.parametrize(("count", "context"), [(25, 4096), (25, 2048), (25, 3000)])
def test_response_to_truncated_prompt_is_discarded(fake_vendors, count, context):
    with serve_compatible_api(
        fake_vendors, lambda *overrides: compatible_servers.simulate_ollama(*overrides, context)
    ) as url:
        reply = create_generator(fake_vendors, url).send_request(build_long_questions(count))
    assert (reply.answers, reply.failure, "set `context`" in reply.message) == ({}, "cut_off", True)


def test_term_exceeding_context_is_refused_without_request(fake_vendors):
    reply = create_generator(fake_vendors, f"{fake_vendors.url}/v1", context=2048).send_request(
        [GenerationQuery(PromptConcept("c", "t", "語" * 4000), "de")]
    )
    assert (reply.failure, fake_vendors.log) == ("refused", [])


def test_reasoning_tokens_in_total_tokens_are_billed(fake_vendors):
    with serve_compatible_api(fake_vendors, compatible_servers.simulate_gemini) as url:
        reply = create_generator(fake_vendors, url).send_request(build_generation_queries(1))
    assert reply.cost == pytest.approx(
        (
            fake_vendors.log[0].input_tokens
            + 10 * (fake_vendors.log[0].output_tokens + compatible_servers.REASONING_TOKENS)
        )
        / 1e6
    )


@pytest.mark.parametrize(
    "usage", [None, {"prompt_tokens": 0}, {"prompt_tokens": 900, "total_tokens": 90_000}, {"cost": 3}]
)
def test_max_cost_adapts_to_reported_usage(fake_vendors, usage):
    with serve_compatible_api(
        fake_vendors,
        lambda _, body, forward_request: FakeHttpResponse(200, forward_request(body).body | {"usage": usage}),
    ) as url:
        service = create_generator(fake_vendors, url)
        assert (
            service.estimate_cost(build_generation_queries(1))
            < service.send_request(build_generation_queries(1)).cost
            <= service.estimate_max_cost(build_generation_queries(1))
        )


def test_multipart_content_is_parsed(fake_vendors):
    def return_multipart_content(request, body, forward_request):
        parts = [
            {"type": "thinking", "thinking": []},
            {"type": "text", "text": forward_request(body) and fake_vendors.log[-1].reply},
        ]
        return FakeHttpResponse(200, {"choices": [{"message": {"content": parts}}], "model": None})

    assert len(send_through_middleware(fake_vendors, return_multipart_content).answers) == 2


def send_through_middleware(fake, middleware):
    with serve_compatible_api(fake, middleware) as url:
        return create_generator(fake, url).send_request(build_generation_queries(1))


@pytest.mark.parametrize(("batch_size", "sizes"), [(None, [100, 50]), (64, [64, 64, 22])])
def test_embedding_batch_size_for_compatible_server(fake_vendors, batch_size, sizes):
    model = ModelSettings(provider="openai", model="e", base_url=fake_vendors.url, batch_size=batch_size)
    assert (
        list(
            map(
                len,
                LiveServiceFactory(fake_vendors.build_settings(embedder=model))
                .create_embedder()
                .partition_questions(["a"] * 150),
            )
        )
        == sizes
    )


@pytest.mark.parametrize("provider", ["openai", "anthropic", "deepl"])
def test_custom_headers_are_sent_and_secrets_are_not_logged(fake_vendors, caplog, provider):
    caplog.set_level(logging.DEBUG, "termgate")
    model = fake_vendors.deepl_settings if provider == "deepl" else ModelSettings(provider=provider, model=GENERATOR_A)
    model.headers, model.header_env = {"anthropic-workspace-id": "w1"}, {"X-Gate": "GATE"}
    keys = fake_vendors.environment | {"GATE": "hush-1"}
    service, question = (
        LiveServiceFactory(fake_vendors.build_settings(back_translator=model), keys).create_back_translator(GLOSSARY),
        [BackTranslationQuery("a-de", "de")],
    )
    service.send_request(question)
    keys["GATE"] = "hush-2"
    fake_vendors.inject_fault("unauthorised")
    with pytest.raises(FatalError):
        service.send_request(question)
    assert [(call.headers["anthropic-workspace-id"], call.headers["x-gate"]) for call in fake_vendors.log] == [
        ("w1", "hush-1"),
        ("w1", "hush-2"),
    ]
    assert caplog.text.count("asked 1") == 2
    assert not re.search(f"hush|{KEY}", caplog.text)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"headers": {"Authorization": "Bearer hush"}}, "`header_env`"),
        ({"headers": {"api-key": "hush"}}, "`header_env`"),
        ({"headers": {"X-A": "hush\nX-B: c"}}, "one line"),
        ({"header_env": {"X-A": "hush-1"}}, "names of environment variables"),
        ({"header_env": {"X-A": "UNSET_VARIABLE"}}, "set UNSET_VARIABLE"),
    ],
)
def test_invalid_header_error_omits_header_value(fake_vendors, overrides, message):
    with pytest.raises(InputError, match=message) as exc_info:
        LiveServiceFactory(build_settings(fake_vendors, fake_vendors.url, **overrides)).validate_configuration(
            GLOSSARY, ["de"]
        )
    assert "hush" not in str(exc_info.value)


def create_bedrock_generator(fake, **overrides):
    settings = fake.build_settings(
        generator_a=ModelSettings(provider="bedrock", model="us.anthropic.claude-haiku-5-5", **overrides)
    )
    settings.prices["us.anthropic.claude-haiku-5-5"] = ModelPrice(input=1, output=10)
    return LiveServiceFactory(settings).create_generator("generator_a", GLOSSARY)


@pytest.mark.parametrize(("mode", "output"), [(None, {"effort"}), ("schema", {"effort", "textFormat"})])
def test_bedrock_returns_answers_and_cost(fake_vendors, mode, output):
    reply = create_bedrock_generator(fake_vendors, json_mode=mode).send_request(build_generation_queries(3))
    (call,) = fake_vendors.log
    assert (
        len(reply.answers),
        has_expected_answers(build_generation_queries(3), reply),
        set(call.body["outputConfig"]),
    ) == (6, True, output)
    assert reply.cost == pytest.approx((call.input_tokens + 10 * call.output_tokens) / 1e6)


@pytest.mark.parametrize(
    ("fault", "failure"), [("refusal", "refused"), ("cut_off", "cut_off"), ("too_large", "cut_off")]
)
def test_bedrock_maps_stop_reason_to_failure(fake_vendors, fault, failure):
    fake_vendors.inject_fault(fault)
    assert create_bedrock_generator(fake_vendors).send_request(build_generation_queries(3)).failure == failure


def test_aws_region_variable_sets_region(fake_vendors, monkeypatch):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    monkeypatch.setenv("AWS_REGION", "eu-west-3")
    providers = LiveServiceFactory(fake_vendors.build_settings())
    providers.validate_configuration(GLOSSARY, ["de"])
    providers.create_back_translator(GLOSSARY).send_request([BackTranslationQuery("a-de", "de")])
    assert "/eu-west-3/translate/" in fake_vendors.log[0].headers["authorization"]


def test_is_same_model_ignores_bedrock_affixes():
    assert is_same_model("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5")
    assert not any(is_same_model(*names) for names in (("a.gguf", "b.gguf"), ("gpt-6.1-terra", "gpt-6.2-terra")))


def test_rate_limits_are_parsed_from_openai_and_anthropic_headers(fake_vendors):
    fake_vendors.request_rate_limit = lambda call: (50, 49)
    for role in ("generator_a", "generator_b"):
        service = LiveServiceFactory(fake_vendors.build_settings()).create_generator(role, GLOSSARY)
        service.send_request(build_generation_queries(1))
        assert (service.rate_limit.requests, service.rate_limit.tokens) == (50, None)


@pytest.mark.parametrize(("name", "authorization"), [("api-key", None), ("authorization", "hush")])
def test_header_env_key_suppresses_default_authorization(fake_vendors, monkeypatch, name, authorization):
    monkeypatch.setenv("GATE", "hush")
    create_generator(fake_vendors, f"{fake_vendors.url}/v1", key_env="", header_env={name: "GATE"}).send_request(
        build_generation_queries(1)
    )
    assert (fake_vendors.log[0].headers[name], fake_vendors.log[0].headers.get("authorization")) == (
        "hush",
        authorization,
    )
