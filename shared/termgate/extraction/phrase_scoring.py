"""The probability that a word or phrase is a term, by logistic regression on `phrase_features`.

`python -m benchmarks.term_weights` fits the weights to labelled candidates. docs/discovery.md describes the labels.
"""

from math import exp

from termgate.extraction.phrase_features import Features

_MIN_UI_PROBABILITY, _MIN_PROSE_PROBABILITY = 0.6, 0.7
MIN_SMALL_CORPUS_PROBABILITY = 0.2
_FREQUENCY_EXPONENT = 0.3

WEIGHTS: dict[str, dict[str, float]] = {
    "ui_word": {
        "bias": -3.87,
        "application_head": -1.42,
        "attribute_head": -1.74,
        "computing_head": -2.9,
        "contexts": 0.51,
        "corpus_size": -0.75,
        "frequency": 0.71,
        "general_head": -3.21,
        "label": -0.41,
        "label_and_sentence": 1.24,
        "length": 0.36,
        "rarity": 1.47,
        "short_word": -0.86,
        "singular_and_plural": 0.44,
    },
    "ui_phrase": {
        "bias": -0.79,
        "attribute_head": -1.14,
        "capitalized": 1.08,
        "computing_modifier": -0.79,
        "contexts": 0.99,
        "core_share": -0.76,
        "corpus_size": -0.43,
        "frequency": 0.51,
        "general_modifier": -0.74,
        "has_article": 0.21,
        "label": 0.69,
        "modifier_compounds": -0.16,
        "name_modifier": -0.4,
        "only_inflected": -0.56,
        "single_occurrence": -1.01,
        "three_words": -0.76,
        "unknown_head": -0.63,
        "unknown_modifier": -0.65,
        "vague_modifier": -1.86,
    },
    "prose_word": {
        "bias": -3.49,
        "abbreviated": 1.18,
        "adjective": -0.93,
        "burstiness": 0.67,
        "capitalized": -0.76,
        "compounds": 0.2,
        "computing_head": -0.83,
        "core_share": 0.81,
        "corpus_size": -0.43,
        "general_head": -1.58,
        "no_frequency_list": -0.91,
        "rarity": 2.4,
        "rarity_by_frequency": 0.26,
        "short_word": -1.45,
    },
    "prose_phrase": {
        "bias": -0.91,
        "abbreviated": 2.66,
        "acronym": -0.83,
        "burstiness": 0.31,
        "cohesion": 0.37,
        "corpus_size": -0.67,
        "frequency": 0.63,
        "function_words": -0.77,
        "general_head": -0.32,
        "general_modifier": -0.91,
        "has_article": 0.45,
        "head_keyness": 0.39,
        "name_modifier": -1.06,
        "no_frequency_list": -1.33,
        "only_inflected": -0.46,
        "participle_modifier": -1.09,
        "single_occurrence": -0.85,
        "unknown_head": -1.32,
        "vague_modifier": -0.7,
    },
}


def get_model_name(features: Features, *, is_prose: bool) -> str:
    """Return the key of `WEIGHTS` that applies to `features`."""
    return f"{'prose' if is_prose else 'ui'}_{'phrase' if 'cohesion' in features else 'word'}"


def estimate_probability(features: Features, *, is_prose: bool) -> float:
    weights = WEIGHTS[get_model_name(features, is_prose=is_prose)]
    return 1 / (1 + exp(-sum(weight * features[name] for name, weight in weights.items())))


def get_min_probability(*, is_prose: bool) -> float:
    """Return the quality cut-off. Prose needs a higher one for the same precision."""
    return _MIN_PROSE_PROBABILITY if is_prose else _MIN_UI_PROBABILITY


def compute_score(probability: float, count: int) -> float:
    """Return the sort key of the inbox. Of two equally probable terms, the more frequent one matters more."""
    return round(10 * probability * float(count**_FREQUENCY_EXPONENT), 2)
