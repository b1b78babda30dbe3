"""Rate limits parsed from providers' response headers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

type TokenAccounting = Literal["openai", "azure", "usage"]

_LIMIT_NAMES = ("requests", "tokens", "output-tokens", "input-tokens")


@dataclass(frozen=True)
class RateLimit:
    """An account's per-minute limits for one model. A limit that the provider does not report is None."""

    requests: int | None = None
    tokens: int | None = None
    output_tokens: int | None = None
    input_tokens: int | None = None
    burst_seconds: float = field(default=0, compare=False)
    """The largest unused allowance that a response has reported, in seconds of the limit."""

    def merge_burst(self, previous: RateLimit | None) -> RateLimit:
        """Return this limit, with the burst of `previous` if that is the same limit with a larger burst."""
        return previous if previous and previous == self and previous.burst_seconds > self.burst_seconds else self


class TokenCounts(NamedTuple):
    """What one request counts against `RateLimit.tokens`, `.input_tokens` and `.output_tokens`."""

    total: int = 0
    input: int = 0
    output: int = 0


def count_limited_tokens(
    accounting: TokenAccounting, *, input_tokens: int, output_tokens: int, max_tokens: int
) -> TokenCounts:
    """OpenAI and Azure count `max_tokens` when a request arrives. Anthropic counts the tokens that it generates."""
    match accounting:
        case "openai":
            return TokenCounts(max(input_tokens, max_tokens))
        case "azure":
            return TokenCounts(input_tokens + max_tokens)
    return TokenCounts(input_tokens + output_tokens, input_tokens, output_tokens)


def compute_rate_interval(rate: RateLimit | None, tokens: TokenCounts) -> float:
    """Return the seconds of the `rate` limit that a request of `tokens` tokens consumes."""
    if not rate:
        return 0
    counts_and_limits = (
        (1, rate.requests),
        (tokens.total, rate.tokens),
        (tokens.input, rate.input_tokens),
        (tokens.output, rate.output_tokens),
    )
    return 60 * max(count / (limit or math.inf) for count, limit in counts_and_limits)


def parse_rate_limit_headers(headers: Mapping[str, str]) -> RateLimit | None:
    """Parse OpenAI's headers (also sent by Azure and many compatible servers) or Anthropic's."""
    values = {name.lower(): value for name, value in headers.items()}

    def parse_count(kind: str, limit_name: str) -> int:
        value = values.get(f"x-ratelimit-{kind}-{limit_name}") or values.get(
            f"anthropic-ratelimit-{limit_name}-{kind}", ""
        )
        return int(value) if value.isdecimal() else 0  # Azure sends -1 for an untracked limit.

    limits = {name: parse_count("limit", name) or None for name in _LIMIT_NAMES}
    bursts = [60 * min(1, parse_count("remaining", name) / limit) for name, limit in limits.items() if limit]
    requests, tokens, output_tokens, input_tokens = limits.values()
    return RateLimit(requests, tokens, output_tokens, input_tokens, min(bursts)) if bursts else None


def get_rate_limit(service: object) -> RateLimit | None:
    """Return the limit from the latest response or error of `service`, or None if none has been reported."""
    rate_limit: RateLimit | None = getattr(service, "rate_limit", None)
    return rate_limit
