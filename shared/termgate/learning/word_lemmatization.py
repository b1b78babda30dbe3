"""Lemmatization of a single word by weighted voting.

The dictionary lacks product-specific words and confuses nouns with verbs, so it is combined with the ending tables and
with suffix analogy. Corpus evidence then weights the candidates.
"""

import re
from collections import Counter, defaultdict
from functools import cache, cached_property, partial

from termgate.languages.casing import has_capitalized_nouns
from termgate.languages.grammar import stem_words
from termgate.languages.lemmas import has_dictionary, is_in_dictionary, lemmatize_words, to_display_lowercase
from termgate.languages.morphology import Morphology, get_morphology
from termgate.languages.rules import get_rules
from termgate.languages.rules.base import WordClass
from termgate.languages.word_lists import LINKING_WORDS_WITHOUT_ARTICLE, get_particles
from termgate.learning.tokenized_corpus import TokenizedCorpus, get_common_prefix_length

_MAX_ENDING_LENGTH = 6
# Vote weights for a dictionary entry, a dictionary guess, a paradigm, the stemmer, an attested prefix of the word, and
# the unchanged word. Suffix analogy has a total weight of 1.
_DICTIONARY_VOTE, _GUESS_VOTE, _PARADIGM_VOTE, _STEMMER_VOTE, _PREFIX_VOTE, _IDENTITY_VOTE = (
    0.5,
    0.3,
    0.1,
    0.1,
    0.03,
    0.05,
)
_PENALTY_FACTOR = 0.03


class WordLemmatizer:
    """Implements `Lexicon` for one corpus."""

    def __init__(self, corpus: TokenizedCorpus) -> None:
        self._corpus, self._language, self._rules = corpus, corpus.language, get_rules(corpus.language)
        self._grammar = self._rules.grammar
        self._oblique = re.compile(f"(?:{self._rules.oblique_pattern})$")
        self._lemmas: dict[tuple[str, WordClass, bool], str] = {}
        self._get_dictionary_lemma = cache(partial(_lookup_lemma, language=corpus.language))
        self._is_dictionary_word = cache(partial(_is_in_dictionary, language=corpus.language))
        self._get_citation_forms = cache(self._grammar.get_citation_forms)
        self._attested_lemmas = {lemma for word, lemma in corpus.lemmas.items() if word != lemma}

    def get_lemma(self, word: str, word_class: WordClass = "", *, is_plural: bool = False) -> str:
        """Return the lemma of the lowercase `word`."""
        if (morphology := self._corpus.morphology) and self._is_dictionary_word(word):
            return _select_lemma(word, word_class, morphology)
        if not has_dictionary(self._language):
            return self._rules.strip_noun_ending(word, self.count_word) or word
        if (cache_key := (word, word_class, is_plural)) not in self._lemmas:
            votes = self._collect_votes(word)
            self._lemmas[cache_key] = max(
                votes, key=lambda lemma: votes[lemma] * self._compute_likelihood(lemma, *cache_key)
            )
        return self._lemmas[cache_key]

    def _collect_votes(self, word: str) -> dict[str, float]:
        votes = self._compute_analogy_votes(word)
        votes[word] += _IDENTITY_VOTE
        if (dictionary_lemma := self._get_dictionary_lemma(word)) != word or self._is_dictionary_word(word):
            votes[dictionary_lemma] += _DICTIONARY_VOTE if self._is_dictionary_word(word) else _GUESS_VOTE
        for citation_form in sorted(self._get_citation_forms(word)) if self._grammar.paradigms else ():
            if len(citation_form) <= len(word) and citation_form != word and self._is_attested(citation_form):
                votes[citation_form] += _PARADIGM_VOTE
        prefixes = [
            word[:-strip_length]
            for strip_length in range(1, self._grammar.max_ending_length + 1)
            if len(word) - strip_length > 2
        ]
        prefixes = [prefix for prefix in prefixes if self._is_attested(prefix)]
        stem, *prefix_stems = stem_words([word, *prefixes], self._language)
        for prefix, prefix_stem in zip(prefixes, prefix_stems, strict=True):
            votes[prefix] += (
                _STEMMER_VOTE if stem in (prefix, prefix_stem) else _PREFIX_VOTE * (len(word) - len(prefix) < 3)
            )
        return votes

    def _compute_likelihood(self, lemma: str, word: str, word_class: WordClass, is_plural: bool) -> float:
        odds: float = 6 if self._is_attested(lemma) else 1
        if lemma == word:
            odds = (0.3 if is_plural else 3) * (3 if word in self._attested_lemmas else 1)
        elif not self._is_inflection(word, lemma, word_class):
            odds *= _PENALTY_FACTOR / 3
        if self._oblique.search(lemma):
            odds *= _PENALTY_FACTOR
        if self._is_dictionary_word(lemma):
            odds *= 2 if self._get_dictionary_lemma(lemma) == lemma or lemma in self._attested_lemmas else 0.3
        if not self._rules.is_infinitive(lemma):
            return odds
        if word_class == "verb" and self._is_dictionary_word(lemma):
            return odds / _PENALTY_FACTOR
        is_other_word = not word.startswith(lemma) and (len(lemma) >= len(word) or not self._is_attested(lemma))
        return odds * _PENALTY_FACTOR if word_class == "noun" and is_other_word else odds

    def _is_inflection(self, word: str, lemma: str, word_class: WordClass) -> bool:
        """Exclude derivations, which the dictionary also reverses: kullanıcı (user) to kullan."""
        prefix_length = get_common_prefix_length(word, lemma)
        if suffix_pattern := self._rules.lemma_suffix_pattern:
            return prefix_length + 1 >= len(lemma) and bool(re.fullmatch(suffix_pattern, word[len(lemma) :]))
        if word_class == "verb" and self._rules.is_infinitive(lemma):
            return True
        if self._grammar.paradigms:
            is_broken_plural = (
                bool(self._grammar.article) and word_class != "verb" and lemma == self._get_dictionary_lemma(word)
            )
            return is_broken_plural or lemma in self._get_citation_forms(word)
        return (
            len(lemma) - prefix_length <= max(2, self._grammar.max_ending_length // 3)
            and len(word) - prefix_length <= self._grammar.max_ending_length
        )

    def _is_attested(self, word: str) -> bool:
        return (
            word in self._corpus.words
            or word in self._corpus.lemmas
            or self._grammar.article + word in self._corpus.words
        )

    def _compute_analogy_votes(self, word: str) -> defaultdict[str, float]:
        """Distribute one vote among the suffix edits of words with the same ending. Longer endings weigh more."""
        votes: defaultdict[str, float] = defaultdict(float)
        for size in range(1, min(len(word) - 2, _MAX_ENDING_LENGTH + 1)):
            changes = self._suffix_edit_counts.get(word[-size:], Counter())
            for (strip_length, ending), frequency in changes.items():
                votes[word[: len(word) - strip_length] + ending] += 2**size * frequency / (changes.total() + 2)
        total = sum(votes.values())
        return defaultdict(float, {lemma: vote / total for lemma, vote in votes.items() if vote > total / 50})

    @cached_property
    def _suffix_edit_counts(self) -> dict[str, Counter[tuple[int, str]]]:
        """Counts of the dictionary's (strip length, appended text) edits for corpus words, by word ending."""
        changes: defaultdict[str, Counter[tuple[int, str]]] = defaultdict(Counter)
        for word, lemma in self._corpus.lemmas.items():
            prefix_length = get_common_prefix_length(word, lemma)
            if prefix_length > 2 and self._is_dictionary_word(word):
                for size in range(max(1, len(word) - prefix_length), min(len(word), _MAX_ENDING_LENGTH + 1)):
                    changes[word[-size:]][len(word) - prefix_length, lemma[prefix_length:]] += 1
        return changes

    def has_dictionary_entry(self, word: str) -> bool:
        return self._is_dictionary_word(word) if self._corpus.morphology else is_in_dictionary(word, self._language)

    def count_word(self, word: str) -> int:
        return self._corpus.words[word]

    def count_preceding_words(self, word: str) -> Counter[str]:
        return self._corpus.count_preceding_words(word)

    def is_lemma(self, word: str, word_class: WordClass = "") -> bool:
        word = word.rpartition("-")[2]
        if word in get_particles(self._language):
            # A glossary has nom de fichier where a sentence has le nom du fichier.
            return word in LINKING_WORDS_WITHOUT_ARTICLE
        return self.get_lemma(word, word_class) == word

    def lemmatize_preserving_case(self, text: str, word_class: WordClass = "noun", *, is_plural: bool = False) -> str:
        leading_part, hyphen, last_part = text.rpartition("-")
        word = to_display_lowercase(last_part, self._language)
        if last_part[1:] != word[1:]:
            return text
        if has_capitalized_nouns(self._language) and last_part == word:
            [lemma] = lemmatize_words([re.sub(self._rules.adjective_ending_pattern, "", word)], self._language)
            return leading_part + hyphen + (lemma if word_class == "verb" or word.startswith(lemma) else word)
        lemma = self.get_lemma(word, word_class, is_plural=is_plural)
        return leading_part + hyphen + (lemma if last_part == word else last_part[0] + lemma[1:])


def _select_lemma(word: str, word_class: WordClass, morphology: Morphology) -> str:
    """Return the lemma of `word` as `word_class` if possible. A gerund or a participle is not converted to its verb."""
    analysis = max(
        morphology.analyze_word(word),
        key=lambda a: (a.part_of_speech == word_class, a.lemma == word or (a.is_nominative and not a.is_plural)),
    )
    if word_class == "verb" or not analysis.case:
        return analysis.lemma
    noun = analysis if analysis.part_of_speech == "noun" else None
    return morphology.to_nominative(analysis, noun, is_plural=False) or analysis.lemma


def _lookup_lemma(word: str, language: str) -> str:
    """Return the dictionary's lemma or guess for `word`, in lowercase."""
    if morphology := get_morphology(language):
        return morphology.get_lemma(word)
    [lemma] = lemmatize_words([word.capitalize() if has_capitalized_nouns(language) else word], language)
    return to_display_lowercase(lemma, language)


def _is_in_dictionary(word: str, language: str) -> bool:
    if morphology := get_morphology(language):
        return any(not analysis.is_guess for analysis in morphology.analyze_word(word))
    return is_in_dictionary(word, language) or (
        has_capitalized_nouns(language) and is_in_dictionary(word.capitalize(), language)
    )
