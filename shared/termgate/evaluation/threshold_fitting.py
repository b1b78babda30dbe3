"""Fits one language's thresholds to labeled distances, and cross-validates them."""

import math
import random
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from termgate.evaluation.statistics import Proportion, compute_binomial_tail, estimate_proportion
from termgate.model import DistanceThresholds

FOLD_COUNT = 10
MIN_TRIAL_COUNT = 30
SIGNIFICANCE_LEVEL = 0.05
"""The probability of rejecting valid thresholds, over a whole calibration."""
DISTANCE_RESOLUTION = 0.0001
"""The pipeline stages round distances to this resolution."""


class CalibrationTrial(NamedTuple):
    """A trusted pair, and a negative pair that combines its concept with the nearest other concept's translation."""

    concept: str
    neighbour: str
    right_back: float
    wrong_back: float
    """The distances from the source term to each back-translation."""
    wrong_gap: float
    """The distance between the two translations."""
    right_gap: float | None = None
    """The distance between the translation and a trusted synonym, if there is one."""


class CalibrationErrorRates(msgspec.Struct):
    """The first three rates are bounded by the target error rate. The last two measure the resulting recall."""

    wrong_agree: Proportion
    """Incorrect translations within `agree` of the correct one."""
    wrong_pass: Proportion
    """Incorrect translations whose back-translation is within `back`."""
    right_dropped: Proportion
    """Correct translations whose back-translation is beyond `reject`."""
    right_pass: Proportion
    """Correct translations whose back-translation is within `back`."""
    synonyms_agree: Proportion


class DistanceCurvePoint(msgspec.Struct):
    """The cumulative proportions of pairs within `distance`."""

    distance: float
    right_back: float
    wrong_back: float
    wrong_gap: float


class ThresholdFit(msgspec.Struct):
    thresholds: DistanceThresholds
    """Fitted on all pairs."""
    tuning: CalibrationErrorRates
    """The error rates of `thresholds` on all pairs."""
    held_out: CalibrationErrorRates
    """Cross-validated error rates, which estimate the rates on new pairs."""
    previous: DistanceThresholds | None
    previous_held_out: CalibrationErrorRates | None
    curve: list[DistanceCurvePoint]
    unfit: str = ""
    """The reason why these thresholds must not be saved, or empty."""


def compute_min_training_size(error_rate: float) -> int:
    """Return the minimum sample size at which the most extreme distance bounds the rate on new pairs by
    `error_rate`.
    """
    return math.ceil(round(1 / error_rate, 6)) - 1


def compute_min_pair_count(error_rate: float) -> int:
    """Return the approximate number of pairs required, given that one fold is held out and mutual neighbors share one
    distance.
    """
    return math.ceil(max(MIN_TRIAL_COUNT, compute_min_training_size(error_rate) / (1 - 1 / FOLD_COUNT) / 0.7))


def split_folds(trials: Sequence[CalibrationTrial], seed: int) -> list[list[CalibrationTrial]]:
    """Split `trials` into folds of similar size. Neighbors share a fold, so no translation occurs in two."""
    components: dict[str, set[str]] = {}
    for trial in trials:
        smaller, larger = sorted((components.setdefault(key, {key}) for key in trial[:2]), key=len)
        if smaller is not larger:
            larger |= smaller
            components.update(dict.fromkeys(smaller, larger))
    unique_components = {id(component): component for component in components.values()}.values()
    shuffled_components = sorted(unique_components, key=min)
    random.Random(seed).shuffle(shuffled_components)
    by_concept, fold_lists = (
        {trial.concept: trial for trial in trials},
        [list[CalibrationTrial]() for _ in range(FOLD_COUNT)],
    )
    for component in shuffled_components:
        min(fold_lists, key=len).extend(by_concept[key] for key in sorted(component & by_concept.keys()))
    return [fold for fold in fold_lists if fold]


def select_thresholds(trials: Sequence[CalibrationTrial], error_rate: float) -> DistanceThresholds | None:
    """Select thresholds for `error_rate`, or return None if there are too few trials.

    A new distance is below the k-th smallest of n with probability k / (n + 1). The largest k that keeps this within
    `error_rate` bounds the expected rate on new pairs, which the empirical quantile of a small sample does not.
    """
    gaps = _collect_negative_distances(trials)
    if len(gaps) < compute_min_training_size(error_rate):
        return None

    def select_order_statistic(distances: Iterable[float], *, largest: bool = False) -> float:
        ranked = sorted(distances, reverse=largest)
        return ranked[math.floor(round(error_rate * (len(ranked) + 1), 6)) - 1]

    agree = max(0.0, round(select_order_statistic(gaps) - DISTANCE_RESOLUTION, 4))
    back = max(0.0, round(select_order_statistic(trial.wrong_back for trial in trials) - DISTANCE_RESOLUTION, 4))
    return DistanceThresholds(
        agree, back, max(back, select_order_statistic((trial.right_back for trial in trials), largest=True))
    )


def compute_error_rates(*tests: tuple[Sequence[CalibrationTrial], DistanceThresholds]) -> CalibrationErrorRates:
    """Pool error rates over sets of trials, each with its own thresholds."""

    def compute_proportion(outcomes: Iterable[bool]) -> Proportion:
        values = list(outcomes)
        return estimate_proportion(sum(values), len(values))

    trial_thresholds = [(trial, limits) for trials, limits in tests for trial in trials]
    return CalibrationErrorRates(
        wrong_agree=compute_proportion(
            gap <= limits.agree for trials, limits in tests for gap in _collect_negative_distances(trials)
        ),
        wrong_pass=compute_proportion(trial.wrong_back <= limits.back for trial, limits in trial_thresholds),
        right_dropped=compute_proportion(trial.right_back > limits.reject for trial, limits in trial_thresholds),
        right_pass=compute_proportion(trial.right_back <= limits.back for trial, limits in trial_thresholds),
        synonyms_agree=compute_proportion(
            t.right_gap <= limits.agree for t, limits in trial_thresholds if t.right_gap is not None
        ),
    )


def fit_thresholds(
    trials: Sequence[CalibrationTrial],
    error_rate: float,
    seed: int,
    previous: DistanceThresholds | None,
    language_count: int = 1,
) -> ThresholdFit | None:
    """Fit and cross-validate thresholds, or return None if there are too few trials. `language_count` sets the
    multiple-testing correction.
    """
    fold_lists = split_folds(trials, seed)
    tests = [
        (fold, limits)
        for fold in fold_lists
        if (
            limits := select_thresholds(
                [trial for other in fold_lists if other is not fold for trial in other], error_rate
            )
        )
    ]
    if (
        sum(len(fold) for fold, _ in tests) < MIN_TRIAL_COUNT
        or (selected_thresholds := select_thresholds(trials, error_rate)) is None
    ):
        return None
    tuning, held_out = compute_error_rates((trials, selected_thresholds)), compute_error_rates(*tests)
    previous_error_rates = compute_error_rates((trials, previous)) if previous else None
    return ThresholdFit(
        selected_thresholds,
        tuning,
        held_out,
        previous,
        previous_error_rates,
        _build_distance_curve(trials),
        _get_rejection_reason(tuning, held_out, error_rate, language_count),
    )


def _get_rejection_reason(
    tuning: CalibrationErrorRates, held_out: CalibrationErrorRates, error_rate: float, language_count: int
) -> str:
    for name, measure in (("agree", "wrong_agree"), ("back", "wrong_pass"), ("reject", "right_dropped")):
        training_rate, held_out_rate = getattr(tuning, measure), getattr(held_out, measure)
        if training_rate.rate > error_rate:
            return (
                f"No value of `{name}` meets the rate: {training_rate.count:,} of {training_rate.of:,} wrong "
                f"translations "
                f"are at distance 0."
            )
        if compute_binomial_tail(held_out_rate.count, held_out_rate.of, error_rate) < SIGNIFICANCE_LEVEL / (
            3 * language_count
        ):
            return (
                f"`{name}` errs on {held_out_rate.count:,} of {held_out_rate.of:,} held-out pairs, more than "
                f"chance explains. Add pairs."
            )
    return ""


def _collect_negative_distances(trials: Sequence[CalibrationTrial]) -> list[float]:
    return list({frozenset(trial[:2]): trial.wrong_gap for trial in trials}.values())


def _build_distance_curve(trials: Sequence[CalibrationTrial]) -> list[DistanceCurvePoint]:
    series = [
        sorted(t.right_back for t in trials),
        sorted(t.wrong_back for t in trials),
        sorted(_collect_negative_distances(trials)),
    ]
    distances = sorted({0.0, *(distance for values in series for distance in values)})
    return [
        DistanceCurvePoint(threshold, *(round(bisect_right(values, threshold) / len(values), 4) for values in series))
        for threshold in distances
    ]
