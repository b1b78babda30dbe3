"""Lemmatization of phrases that occur only inflected in the corpus."""

import re

from termgate.languages.lemmas import lemmatize_words, to_display_lowercase
from termgate.languages.rules import get_rules
from termgate.languages.word_lists import get_function_words
from termgate.learning.noun_phrases import convert_to_nominative, iter_noun_phrases
from termgate.learning.tokenized_corpus import TokenizedCorpus
from termgate.learning.word_lemmatization import WordLemmatizer


class PhraseLemmatizer:
    """Applies the language's `LanguageRules` with the evidence of one corpus."""

    def __init__(self, corpus: TokenizedCorpus) -> None:
        self._corpus, self._language, self._rules = corpus, corpus.language, get_rules(corpus.language)
        self.word_lemmatizer = WordLemmatizer(corpus)

    def is_usually_lowercase(self, word: str) -> bool:
        """Return True if `word` is not a noun, in a language that capitalizes nouns."""
        counts = self._corpus.mid_sentence_counts
        lowercase_count, capitalized_count = counts[word.lower()], counts[word.capitalize()]
        if lowercase_count or capitalized_count:
            return lowercase_count > capitalized_count
        return lemmatize_words([word.capitalize()], self._language)[0].islower()

    def strip_clitics(self, text: str) -> str:
        return self._rules.strip_clitics(text, self.word_lemmatizer)

    def strip_suffixed_article(self, label: str) -> str:
        """Strip the article if the corpus has the last word without it. Otherwise it may be part of the stem."""
        stem = label.removesuffix(self._rules.suffixed_article)
        return stem if self._corpus.words[re.split("[ -]", stem.lower())[-1]] else label

    def strip_linking_element(self, text: str) -> str:
        """Strip the linking s from `text`, the first component of a compound."""
        stripped = text.removesuffix("s")
        is_word = (
            self._corpus.words[to_display_lowercase(stripped, self._language)]
            or self.word_lemmatizer.has_dictionary_entry(stripped)
            or stripped.endswith(self._rules.suffixes_before_linking_s)
        )
        return stripped if is_word and not self._corpus.words[to_display_lowercase(text, self._language)] else text

    def normalize_plural(self, text: str) -> str:
        """Return the citation form of `text`, which translates a plural or otherwise inflected term."""
        if self._corpus.morphology:
            words = text.split()
            has_plural = any(phrase.head.is_plural for phrase in iter_noun_phrases(words, self._corpus.morphology))
            return self._convert_to_nominative(text, is_plural=has_plural) or text
        return " ".join(self._rules.normalize_plural(text.split(), self.word_lemmatizer))

    def _convert_to_nominative(self, text: str, *, is_plural: bool | None) -> str:
        assert self._corpus.morphology
        count_word = self.word_lemmatizer.count_word
        return " ".join(
            convert_to_nominative(text.split(), self._corpus.morphology, count_word, is_plural=is_plural) or ()
        )

    def lemmatize_adjective(self, text: str) -> str:
        """Convert the adjective `text` to the masculine singular."""
        if " " in text and text.split()[0] in get_function_words(self._language):
            return text
        singular = self.lemmatize_noun_phrase(text)
        if " " in singular or self._rules.has_noun_cases:
            return singular
        return self._rules.to_masculine(singular, self.word_lemmatizer)

    def lemmatize_noun_phrase(self, text: str, *, is_plural: bool = False, keep_number: bool = False) -> str:
        """`is_plural` means that `text` translates the plural of the term. `keep_number` preserves a plural."""
        if self._corpus.morphology:
            if " " not in text and not self._corpus.morphology.analyze_word(text.rpartition("-")[2]):
                return self.word_lemmatizer.lemmatize_preserving_case(text, is_plural=is_plural)
            citation_form = self._convert_to_nominative(text, is_plural=None if keep_number else False)
            return citation_form or (text if " " in text else self.word_lemmatizer.lemmatize_preserving_case(text))
        return " ".join(self._rules.lemmatize_noun_phrase(text.split(), self.word_lemmatizer, is_plural=is_plural))

    def lemmatize_verb_phrase(self, text: str, *, is_label: bool = False) -> str:
        words, index = text.split(), -1 if self._rules.is_verb_final else 0
        if (morphology := self._corpus.morphology) and not any(
            analysis.part_of_speech == "verb" for word in words for analysis in morphology.analyze_word(word)
        ):
            return self.lemmatize_noun_phrase(text)
        words[index] = self._rules.to_infinitive(words[index], self.word_lemmatizer, is_label=is_label)
        return " ".join(words)
