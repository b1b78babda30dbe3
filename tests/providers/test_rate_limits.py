"""Token accounting for each vendor's rate limits."""

import pytest

from termgate.providers.rate_limits import TokenCounts, compute_rate_interval, parse_rate_limit_headers
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import ModelPrice, ModelSettings
from tests.fakes import GENERATOR_A, FakeHttpResponse
from tests.fakes.http_server import serve_http
from tests.providers.question_builders import GLOSSARY, build_generation_queries


def create_generator(fake, **model_settings):
    settings = fake.build_settings(generator_a=ModelSettings(**model_settings))
    settings.prices["other"] = ModelPrice(input=1, output=1)
    return LiveServiceFactory(settings).create_generator("generator_a", GLOSSARY)


@pytest.mark.parametrize("term_count", [1, 20])
def test_openai_request_is_paced_by_max_completion_tokens(fake_vendors, term_count):
    fake_vendors.token_rate_limit = lambda call: {"tokens": 60_000}
    service, questions = (
        create_generator(fake_vendors, provider="openai", model=GENERATOR_A),
        build_generation_queries(term_count),
    )
    service.send_request(questions)
    [call] = fake_vendors.log
    assert call.count_limited_tokens() == {"tokens": call.body["max_completion_tokens"]}
    assert compute_rate_interval(service.rate_limit, service.estimate_total_tokens(questions)) == pytest.approx(
        call.max_tokens / 1000
    )


def test_azure_adds_the_prompt_to_max_tokens_and_other_servers_count_usage(fake_vendors):
    """No request is sent."""
    questions = build_generation_queries(1)
    azure = create_generator(
        fake_vendors, provider="openai", model=GENERATOR_A, base_url="https://example.openai.azure.com/v1"
    )
    other = create_generator(fake_vendors, provider="openai", model="other", base_url=fake_vendors.url)
    counts = other.estimate_total_tokens(questions)
    assert counts.total == counts.input + counts.output < other.build_prompt(questions).max_tokens
    assert azure.estimate_total_tokens(questions) == TokenCounts(
        counts.input + azure.build_prompt(questions).max_tokens
    )


@pytest.mark.parametrize("direction", ["input", "output"])
def test_anthropic_request_is_paced_by_the_tighter_limit(fake_vendors, direction):
    fake_vendors.token_rate_limit = lambda call: {
        "input-tokens": 10**9,
        "output-tokens": 10**9,
        f"{direction}-tokens": 60,
    }
    fake_vendors.reasoning_tokens = 300
    service, questions = (
        create_generator(fake_vendors, provider="anthropic", model="claude-haiku-5-5"),
        build_generation_queries(10),
    )
    service.send_request(questions)
    expected_seconds = fake_vendors.log[0].count_limited_tokens()[f"{direction}-tokens"]
    assert compute_rate_interval(service.rate_limit, service.estimate_total_tokens(questions)) == pytest.approx(
        expected_seconds, rel=0.3
    )


def test_anthropic_cache_reads_are_exempt_from_the_input_limit(fake_vendors):
    usage = {"input_tokens": 10, "output_tokens": 10, "cache_read_input_tokens": 100}
    body = {"content": [], "model": "other", "usage": usage, "stop_reason": "end_turn"}
    with serve_http(lambda request: FakeHttpResponse(200, body)) as url:
        service, questions = (
            create_generator(fake_vendors, provider="anthropic", model="other", base_url=url),
            build_generation_queries(1),
        )
        uncached_tokens = service.estimate_total_tokens(questions).input
        service.send_request(questions)
    assert service.estimate_total_tokens(questions).input == uncached_tokens - 100


@pytest.mark.parametrize(
    ("headers", "expected_seconds"),
    [
        ({"x-ratelimit-limit-requests": "60"}, 0),
        ({"x-ratelimit-limit-requests": "60", "x-ratelimit-remaining-requests": "900"}, 60),
        (
            {
                "anthropic-ratelimit-requests-limit": "60",
                "anthropic-ratelimit-requests-remaining": "59",
                "anthropic-ratelimit-output-tokens-limit": "6000",
                "anthropic-ratelimit-output-tokens-remaining": "1000",
            },
            10,
        ),
    ],
)
def test_burst_is_the_smallest_remaining_allowance(headers, expected_seconds):
    assert parse_rate_limit_headers(headers).burst_seconds == pytest.approx(expected_seconds)
