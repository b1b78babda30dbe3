"""The evidence that a word or phrase is a term, as named numbers for `phrase_scoring`."""

from functools import cache
from math import log, log1p

from termgate.extraction.phrase_statistics import CorpusStatistics, PhraseStatistics
from termgate.languages.rules.phrases.base import Words
from termgate.languages.tokenization import is_unspaced_script
from termgate.languages.word_frequencies import get_word_frequency, has_frequency_list

_COMMON_FREQUENCY, _RARE_FREQUENCY = 1e-3, 1e-7
_TYPICAL_WORD_COUNT = 5_000
MIN_FITTED_WORD_COUNT = 600
"""The size of the smallest corpus that the weights were fitted on."""

type Features = dict[str, float]


class FeatureExtractor:
    def __init__(self, corpus: CorpusStatistics) -> None:
        self._corpus, self._parser = corpus, corpus.parser
        self._word_count = max(corpus.word_count, MIN_FITTED_WORD_COUNT)
        self._has_frequency_list = has_frequency_list(corpus.parser.language)
        self._get_rarity = cache(self._estimate_rarity)
        self._get_word_name_share = cache(lambda key: self._get_name_share(corpus.phrases.get(key)))

    def compute_features(self, words: Words, phrase: PhraseStatistics) -> Features:
        """`words` are the content words of `phrase`, with the head last."""
        parser, head = self._parser, words[-1]
        lemma, count = parser.get_lemma(head), phrase.independent_count
        inflections = set(map(parser.is_uninflected, set(phrase.spellings)))
        features: Features = {
            "bias": 1,
            "corpus_size": log(self._word_count / _TYPICAL_WORD_COUNT),
            "no_frequency_list": not self._has_frequency_list,
            "frequency": log(count),
            "single_occurrence": count == 1,
            "burstiness": log(phrase.count / len(phrase.passages)),
            "contexts": log1p(len(phrase.contexts)),
            "compounds": log1p(phrase.compound_count),
            "core_share": phrase.core_count / (phrase.count + 0.5),
            "has_article": phrase.marked_count > 0,
            "label": phrase.label_count > 0,
            "label_and_sentence": 0 < phrase.label_count < phrase.count,
            "singular_and_plural": len(inflections) > 1,
            "only_inflected": True not in inflections,
            "capitalized": self._get_name_share(phrase),
            "acronym": any(word.isupper() and len(word) > 1 for word in words),
            "short_word": any(len(word) <= 3 and not (word.isupper() or is_unspaced_script(word)) for word in words),
            "general_head": lemma in parser.general_words,
            "computing_head": lemma in parser.computing_words,
            "application_head": lemma in parser.application_words,
            "attribute_head": lemma in parser.attribute_nouns,
            "unknown_head": not parser.is_known_word(head),
        }
        if len(words) > 1:
            return features | self._compute_phrase_features(words, phrase)
        rarity = self._get_rarity(head)
        return features | {
            "rarity": rarity,
            "rarity_by_frequency": rarity * log(count),
            "length": log(len(head) * (3 if is_unspaced_script(head) else 1)),
            "adjective": parser.is_adjective(head),
        }

    def _compute_phrase_features(self, words: Words, phrase: PhraseStatistics) -> Features:
        parser, modifier = self._parser, words[0]
        lemmas = list(map(parser.get_lemma, words))
        word_counts = [max(phrase.count, self._corpus.word_counts[parser.get_word_key(word)]) for word in words]
        head_frequency = _COMMON_FREQUENCY * (_RARE_FREQUENCY / _COMMON_FREQUENCY) ** self._get_rarity(words[-1])
        modifier_phrase = self._corpus.phrases.get(parser.get_word_key(modifier))
        return {
            "three_words": len(words) > 2,
            "function_words": max(0, len(phrase.spellings[0]) - len(words) - 1),
            "cohesion": phrase.count / min(word_counts),
            "head_keyness": log1p(word_counts[-1] / self._word_count / head_frequency) / 3,
            "vague_modifier": not parser.general_modifiers.isdisjoint(lemmas),
            "general_modifier": lemmas[0] in parser.general_words,
            "computing_modifier": lemmas[0] in parser.computing_words,
            "unknown_modifier": not parser.is_known_word(modifier),
            "name_modifier": self._get_word_name_share(parser.get_word_key(modifier)),
            "participle_modifier": parser.is_participle(modifier),
            "modifier_compounds": log1p(modifier_phrase.compound_count if modifier_phrase else 0),
        }

    def _get_name_share(self, phrase: PhraseStatistics | None) -> float:
        spellings = phrase.mid_sentence_spellings if phrase else []
        return sum(map(self._parser.is_capitalized, spellings)) / (len(spellings) + 0.5)

    def _estimate_rarity(self, word: str) -> float:
        """Return the rarity of `word` in everyday language, from 0 to 1."""
        parser = self._parser
        if self._has_frequency_list:
            frequency = max(
                get_word_frequency(form, parser.language) for form in (word.lower(), parser.get_lemma(word))
            )
            frequency = min(max(frequency, _RARE_FREQUENCY), _COMMON_FREQUENCY)
            return log(_COMMON_FREQUENCY / frequency, _COMMON_FREQUENCY / _RARE_FREQUENCY)
        is_common = len(word) < 3 if is_unspaced_script(word) else parser.is_known_word(word)
        return 0.6 if is_common else 0.9
