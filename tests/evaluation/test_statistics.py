import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.evaluation.language_verdicts import OutcomeCounts, build_language_verdict
from termgate.evaluation.statistics import compute_sign_test, estimate_proportion


@pytest.mark.parametrize(
    ("count", "total", "low", "high"), [(81, 263, 0.2553, 0.3662), (0, 20, 0, 0.1611), (1, 29, 0.0061, 0.1718)]
)
def test_proportion_has_wilson_interval(count, total, low, high):
    proportion = estimate_proportion(count, total)
    assert (proportion.low, proportion.high) == pytest.approx((low, high), abs=1e-4)


@given(st.integers(0, 60), st.integers(0, 60))
def test_sign_test_matches_exact_binomial_sum(win_count, loss_count):
    n = win_count + loss_count
    extreme_count = sum(math.comb(n, k) for k in range(n + 1) if abs(2 * k - n) >= abs(win_count - loss_count))
    assert compute_sign_test(win_count, loss_count) == pytest.approx(extreme_count / 2**n)


def test_sign_test_does_not_overflow():
    assert compute_sign_test(9, 1) == 22 / 1024
    assert compute_sign_test(5_000, 5_200) == pytest.approx(0.0488, abs=1e-3)
    assert compute_sign_test(0, 5_000) == 0


@pytest.mark.parametrize(
    ("counts", "expected_text"),
    [
        (OutcomeCounts(15, 0, 0, 0, 0, 0, 5), "No winner: they agree on 15, and 5 could not be compared."),
        (OutcomeCounts(10, 3, 0, 0, 0, 0, 0), "The sample is too small"),
        (OutcomeCounts(10, 0, 0, 4, 0, 0, 0), "the judges disagree or have no preference for 4"),
        (OutcomeCounts(50, 20, 18, 0, 0, 0, 0), "Neither is clearly better."),
    ],
)
def test_even_verdict_states_its_evidence(counts, expected_text):
    verdict = build_language_verdict(counts, "vendor.csv", language_count=1)
    assert verdict.winner == "even"
    assert expected_text in f"{verdict.headline} {verdict.detail}"
