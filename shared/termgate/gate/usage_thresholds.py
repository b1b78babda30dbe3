"""Thresholds that determine whether existing translations are consistent."""

from collections.abc import Sequence

from termgate.model import TranslationUsage

MIN_STRING_COUNT = 3
MIN_MAJORITY_RATIO = 0.75
MIN_CONCLUSIVE_COUNT = 5
"""In fewer strings, the aligner may have found only a part of the translation."""


def count_term_strings(usage: Sequence[TranslationUsage]) -> int:
    """Return the number of translated strings that use the term, whether or not they have one of `usage`."""
    return (usage[0].total or sum(form.strings for form in usage)) if usage else 0


def get_dominant_usage(usage: Sequence[TranslationUsage]) -> TranslationUsage | None:
    """Return the most frequent translation if at least MIN_STRING_COUNT strings use it."""
    return usage[0] if usage and usage[0].strings >= MIN_STRING_COUNT else None


def get_majority_usage(usage: Sequence[TranslationUsage]) -> TranslationUsage | None:
    """Return the most frequent translation if it meets both MIN_STRING_COUNT and MIN_MAJORITY_RATIO."""
    if usage and usage[0].strings >= max(MIN_STRING_COUNT, MIN_MAJORITY_RATIO * count_term_strings(usage)):
        return usage[0]
    return None


def is_usage_conclusive(usage: Sequence[TranslationUsage]) -> bool:
    """Return whether the majority translation is frequent and certain enough for the judge alone to decide.

    Usage with no `total` is unverified.
    """
    form = get_majority_usage(usage)
    return bool(form and form.total and not form.doubt and form.strings >= MIN_CONCLUSIVE_COUNT)


def is_usage_inconsistent(usage: Sequence[TranslationUsage]) -> bool:
    """Return whether the second translation occurs in several strings, and the first has no majority over the rest."""
    if len(usage) < 2 or usage[1].strings < 2:
        return False
    # A string can contain two translations, so their sum can exceed the total.
    translated_count = min(count_term_strings(usage), sum(form.strings for form in usage))
    return usage[0].strings < max(MIN_STRING_COUNT, MIN_MAJORITY_RATIO * translated_count)
