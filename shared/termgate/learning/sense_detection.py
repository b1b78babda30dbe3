"""Distinguishes a second sense of a term from an inconsistent translation of one sense.

A translation error affects one language. If several languages deviate from their dominant translation in the same
strings, as for a person's name and a place name, the source term has another sense there.
"""

from collections.abc import Mapping

import numpy as np

from termgate.gate.usage_thresholds import get_dominant_usage
from termgate.languages.language_tags import get_base_language
from termgate.learning.usage_counting import SlotEvidence

_MIN_LANGUAGE_COUNT = 2
_MIN_LANGUAGE_SHARE = 0.25


def detect_other_senses(slots: Mapping[str, SlotEvidence]) -> dict[str, list[str]]:
    """Return, for each language with several translations, those that probably translate another sense."""
    inconsistent_languages = [language for language, slot in slots.items() if len(slot.usage) > 1]
    if not inconsistent_languages:
        return {}
    source_indexes = {
        language: [np.array([pair.source for pair in slot.strings.get(form.text, ())], int) for form in slot.usage]
        for language, slot in slots.items()
    }
    size = 1 + max(int(strings.max(initial=0)) for indexes in source_indexes.values() for strings in indexes)
    # For each language and string: 0 if it shows no form, 1 for the first form and 2 for any other.
    choices = np.zeros((len(slots), size), np.int8)
    for row, indexes in zip(choices, source_indexes.values(), strict=True):
        for rank, strings in enumerate(indexes):
            row[strings] = 2 if rank else 1
    bases = np.array([get_base_language(language) for language in slots])

    def is_other_sense(language: str, rank: int) -> bool:
        if get_dominant_usage(slots[language].usage) is None:
            return False
        primary_choices, secondary_choices = (
            choices[:, source_indexes[language][form_rank]] for form_rank in (0, rank)
        )
        # A language that is inconsistent everywhere gives no evidence about these strings.
        share, baseline_share = (
            (choice_matrix == 2).sum(1) / np.maximum(1, (choice_matrix > 0).sum(1))
            for choice_matrix in (secondary_choices, primary_choices)
        )
        is_other_language = bases != get_base_language(language)
        agreeing_languages, covered_languages = (
            set(bases[is_other_language & (share - baseline_share > 0.4)]),
            set(bases[is_other_language & secondary_choices.any(1)]),
        )
        return len(agreeing_languages) >= max(_MIN_LANGUAGE_COUNT, _MIN_LANGUAGE_SHARE * len(covered_languages))

    return {
        language: [
            form.text for rank, form in enumerate(slots[language].usage) if rank and is_other_sense(language, rank)
        ]
        for language in inconsistent_languages
    }
