"""Statistical term extraction: ranks the words and noun phrases of a corpus by the probability that each is a term."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from termgate.extraction.abbreviations import find_abbreviations
from termgate.extraction.noise_filter import strip_term_noise
from termgate.extraction.phrase_features import MIN_FITTED_WORD_COUNT, FeatureExtractor, Features
from termgate.extraction.phrase_scoring import (
    MIN_SMALL_CORPUS_PROBABILITY,
    compute_score,
    estimate_probability,
    get_min_probability,
)
from termgate.extraction.phrase_statistics import CorpusStatistics, PhraseStatistics
from termgate.extraction.term_lookup import TermLookup
from termgate.languages.rules.phrases import create_phrase_parser
from termgate.languages.rules.phrases.base import Words
from termgate.termbase.term_candidates import TermCandidate

if TYPE_CHECKING:
    from termgate.extraction.site_corpus import SiteCorpus

EXTRACTOR_NAME = "statistics"
_MIN_SUBJECT_COUNT = 4
_MIN_LOWERCASE_SHARE = 0.2
"""A name is almost never written in lower case, but a common noun is often capitalized."""


class RankedTerm(NamedTuple):
    score: float
    is_strong: bool
    """True if it passes the quality cut-off."""
    part_of_speech: str
    abbreviation: str = ""

    def apply_to_candidate(self, item: TermCandidate) -> TermCandidate:
        synonyms = [self.abbreviation] if self.abbreviation else []
        return replace(item, score=self.score, part_of_speech=self.part_of_speech, synonyms=synonyms)


def extract_ui_terms(
    strings: Iterable[str], language: str, known_terms: TermLookup | None = None
) -> dict[str, RankedTerm]:
    """Return the terms of UI `strings` by descending score. Duplicate strings count once."""
    return TermExtractor(dict.fromkeys(strings, False), language, is_prose=False).rank_terms(known_terms)


def extract_corpus_terms(corpus: SiteCorpus, known_terms: TermLookup | None = None) -> dict[str, RankedTerm]:
    """Return the terms of `corpus` by descending score."""
    return create_corpus_extractor(corpus).rank_terms(known_terms)


def create_corpus_extractor(corpus: SiteCorpus) -> TermExtractor:
    titles = {block.text for block in corpus.blocks if block.kind in ("heading", "item")}
    is_prose = any(block.kind != "string" for block in corpus.blocks)
    texts = {block.text: block.text in titles for block in corpus.blocks}
    return TermExtractor(texts, corpus.language, is_prose=is_prose)


class TermExtractor:
    def __init__(self, texts: Mapping[str, bool], language: str, *, is_prose: bool) -> None:
        """`texts` maps each text to whether it is a heading, list item or cell."""
        self.is_prose, self._parser = is_prose, create_phrase_parser(language)
        texts = {text: is_title for text, is_title in texts.items() if self._parser.is_in_expected_script(text)}
        self._corpus = CorpusStatistics(texts, self._parser)
        self._long_forms = find_abbreviations(texts, self._parser.function_words)

    def iter_candidates(self) -> Iterator[tuple[str, PhraseStatistics, Features]]:
        """Yield the text, statistics and features of each phrase that occurs as more than part of a longer one."""
        feature_extractor = FeatureExtractor(self._corpus)
        long_form_keys = set(map(_make_long_form_key, self._long_forms.values()))
        for phrase in self._corpus.phrases.values():
            if not _occurs_independently(phrase):
                continue
            words = self._select_spelling(phrase)
            if len(text := self._parser.join_words(words)) > 1:
                features = feature_extractor.compute_features(self._parser.get_content_words(words), phrase)
                features["abbreviated"] = _make_long_form_key(text) in long_form_keys
                yield text, phrase, features

    def rank_terms(self, known_terms: TermLookup | None) -> dict[str, RankedTerm]:
        terms = {text: self._rate_phrase(phrase, features) for text, phrase, features in self.iter_candidates()}
        # The abbreviation of a glossary term stays a candidate of its own, to be offered as a synonym.
        _join_abbreviations(
            terms,
            {
                short: long
                for short, long in self._long_forms.items()
                if not (known_terms and known_terms.find_term(long))
            },
        )
        ranked_terms = sorted(terms.items(), key=lambda item: (-item[1].score, item[0]))
        return {text: term for text, term in ranked_terms if not _has_noise(text, term)}

    def _rate_phrase(self, phrase: PhraseStatistics, features: Features) -> RankedTerm:
        probability = estimate_probability(features, is_prose=self.is_prose)
        is_general = features["general_head"] and features.get("general_modifier", True)
        is_strong = not is_general and self._passes_cut_off(phrase, probability)
        return RankedTerm(compute_score(probability, phrase.independent_count), is_strong, _get_part_of_speech(phrase))

    def _passes_cut_off(self, phrase: PhraseStatistics, probability: float) -> bool:
        if self._corpus.word_count < MIN_FITTED_WORD_COUNT:
            # A page or two has few repetitions, so any counts. Headings, lists and frequent nouns are its subjects.
            is_repeated = phrase.head_count > 0 and phrase.independent_count > 1
            is_subject = phrase.title_count or (is_repeated and phrase.independent_count >= _MIN_SUBJECT_COUNT)
            if is_subject or (is_repeated and probability >= MIN_SMALL_CORPUS_PROBABILITY):
                return True
        is_fragment = phrase.head_count > 0 and not phrase.core_count
        is_attested = phrase.count > 1 or phrase.label_count > 0
        return is_attested and not is_fragment and probability >= get_min_probability(is_prose=self.is_prose)

    def _select_spelling(self, phrase: PhraseStatistics) -> Words:
        """Return the singular of `phrase`, with the capitals that it has in the middle of a sentence."""
        parser, vocabulary = self._parser, self._corpus.vocabulary
        counts, mid_sentence_counts = Counter(phrase.spellings), Counter(phrase.mid_sentence_spellings)
        words = max(counts, key=lambda words: (parser.is_uninflected(words), mid_sentence_counts[words], counts[words]))
        lowercase_words = tuple(word if word.isupper() else word.lower() for word in words)
        # UI sentences repeat a label in its title case.
        is_title_case = not self.is_prose and len(words) > 1 and parser.is_capitalized(words)
        if lowercase_words != words and counts[lowercase_words] >= _MIN_LOWERCASE_SHARE * counts[words]:
            words = lowercase_words
        elif is_title_case or words not in mid_sentence_counts:
            words = tuple(word.lower() if self._has_positional_capital(word) else word for word in words)
        elif parser.is_capitalized(words):
            return words
        singular = parser.to_singular(words)
        # An unknown word may only look like a plural: Kubernetes.
        new_words = set(singular) - set(words) - vocabulary
        return singular if all(parser.is_known_word(w) or not parser.is_name(w) for w in new_words) else words

    def _has_positional_capital(self, word: str) -> bool:
        """Return whether the capital of `word` is explained by its being in a label or starting a sentence."""
        if not self._parser.is_capitalized((word,)) or not word[1:].replace("-", "").islower():
            return False
        return word.lower() in self._corpus.vocabulary or not self._parser.is_name(word)


def _has_noise(text: str, term: RankedTerm) -> bool:
    # The test is slow, and most candidates are weak phrases of plain words, from which it would strip nothing.
    is_plain = text.islower() and " " in text and text.replace(" ", "").isalpha()
    return (term.is_strong or not is_plain) and strip_term_noise(text) != text


def _occurs_independently(phrase: PhraseStatistics) -> bool:
    """Return whether `phrase` is more than a modifier or a chance part of a longer phrase."""
    if phrase.independent_count > 1 and (phrase.head_count or phrase.verb_count + phrase.adjective_count > 1):
        return True
    return phrase.independent_count > 0 and phrase.core_count + phrase.title_count > 0


def _get_part_of_speech(phrase: PhraseStatistics) -> str:
    """Return the class of nearly all occurrences of `phrase`, or '' if it has several."""
    # A label of one word does not show its class.
    noun_count = max(0, phrase.count - phrase.verb_count - phrase.adjective_count - phrase.label_count)
    counts = {"noun": noun_count, "verb": phrase.verb_count, "adjective": phrase.adjective_count}
    word_class = max(counts, key=counts.__getitem__)
    if word_class != "noun" and phrase.marked_count:
        return "" if counts[word_class] < 4 * phrase.marked_count else word_class
    return word_class


def _make_long_form_key(text: str) -> str:
    return text.lower().replace("-", " ").removesuffix("s")


def _join_abbreviations(terms: dict[str, RankedTerm], long_forms: dict[str, str]) -> None:
    """Replace each abbreviation in `terms` with its long form, which takes the higher score of the two."""
    texts_by_key = {_make_long_form_key(text): text for text in terms}
    for abbreviation, long_form in long_forms.items():
        long_form = texts_by_key.get(_make_long_form_key(long_form), long_form)
        parts = [term for text in (abbreviation, long_form) if (term := terms.pop(text, None))]
        score, is_strong = max((term.score for term in parts), default=1), any(term.is_strong for term in parts)
        terms[long_form] = RankedTerm(score, is_strong or long_form.islower(), "noun", abbreviation)
