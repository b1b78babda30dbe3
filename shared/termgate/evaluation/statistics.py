"""Proportions with confidence intervals, and the sign test."""

import math

import msgspec

_Z_SCORE_95 = 1.959964


class Proportion(msgspec.Struct, frozen=True):
    """`low` and `high` bound the 95% Wilson interval. `rate` is None if `of` is 0."""

    count: int
    of: int
    rate: float | None
    low: float
    high: float

    def __str__(self) -> str:
        return "–" if self.rate is None else f"{self.rate:.1%} ({self.low * 100:.1f}–{self.high * 100:.1f})"


def estimate_proportion(count: int, total: int) -> Proportion:
    if not total:
        return Proportion(0, 0, None, 0, 1)
    center = (count + _Z_SCORE_95**2 / 2) / (total + _Z_SCORE_95**2)
    margin = _Z_SCORE_95 * math.sqrt(count * (total - count) / total + _Z_SCORE_95**2 / 4) / (total + _Z_SCORE_95**2)
    return Proportion(
        count, total, count / total, center - margin if count else 0, center + margin if count < total else 1
    )


def compute_sign_test(win_count: int, loss_count: int) -> float:
    """Return the exact two-sided p-value of the sign test."""
    combinations = tail = 1
    for success_count in range(min(win_count, loss_count)):
        combinations = combinations * (win_count + loss_count - success_count) // (success_count + 1)
        tail += combinations
    return min(1.0, 2 * tail / (1 << win_count + loss_count))


def compute_binomial_tail(count: int, total: int, rate: float) -> float:
    """Return the probability of at least `count` successes in `total` trials with probability `rate`."""
    log_combinations = (
        math.lgamma(total + 1) - math.lgamma(n + 1) - math.lgamma(total - n + 1) for n in range(total + 1)
    )
    log_probabilities = [
        log_combination + n * math.log(rate) + (total - n) * math.log1p(-rate)
        for n, log_combination in enumerate(log_combinations)
    ]
    return math.fsum(map(math.exp, log_probabilities[count:]))


def format_p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
