"""Noun phrases in English. A word's class follows from the lexicon, its neighbors and its use in the corpus."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import override

from termgate.languages.rules.english import ENGLISH_COPULAS, ENGLISH_PREPOSITIONS, ENGLISH_VERB_MARKERS
from termgate.languages.rules.phrases.base import Chunk, PartOfSpeech, PhraseParser, Words, WordSequence
from termgate.languages.rules.phrases.english_lexicon import find_lemmas
from termgate.languages.rules.phrases.english_vocabulary import (
    APPLICATION_WORDS,
    ATTRIBUTE_NOUNS,
    COMPUTING_WORDS,
    GENERAL_MODIFIERS,
    GENERAL_WORDS,
    PLURAL_TERMS,
)
from termgate.languages.rules.phrases.english_words import WordAnalysis, analyze_word, estimate_verb_share
from termgate.languages.word_frequencies import get_word_frequency
from termgate.languages.word_lists import parse_word_set

_OBJECT_STARTS = parse_word_set("the a an this these those your our my its their his her them it another any all")
_ARTICLES = parse_word_set("a an the your")
_AUXILIARIES = ENGLISH_COPULAS | parse_word_set("has have had not")
_RELATIVE_PRONOUNS = parse_word_set("that which who he she this")
_COMMAND_VERBS = parse_word_set(
    "change check clear click close copy display download edit export filter hide import load lock move open paste"
    " pause pick play press preview print quit reset restart run save scan search send set share show skip sort split"
    " start stop switch sync toggle update upload view"
)
"""Verbs that usually start a label as an imperative, although they are also nouns or adjectives."""
_ADVERB = "<adverb>"
_ACRONYMS = ("IT", "US", "WHO")
_POSSESSIVE = re.compile(r"(.{2,})['’]s")
_VERB_PRIOR_WEIGHT = 2
"""The number of corpus occurrences that a word's use in everyday language is worth."""


def _get_pair(words: Words, index: int) -> str:
    return " ".join(words[index : index + 2]).lower()


class EnglishParser(PhraseParser):
    general_modifiers = GENERAL_MODIFIERS
    application_words = APPLICATION_WORDS
    attribute_nouns = ATTRIBUTE_NOUNS
    computing_words = COMPUTING_WORDS

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self.general_words = GENERAL_WORDS
        self._noun_votes, self._verb_votes = Counter[str](), Counter[str]()
        self._compounds: set[str] = set()
        """Pairs of words that occur somewhere as part of one noun phrase."""
        self._attested_nouns: set[str] = set()
        self._analyze_word = cache(self._analyze_in_corpus)

    def _analyze_in_corpus(self, word: str) -> WordAnalysis:
        """Let a verb be a noun too if the corpus gives it an article, which the lexicon may not know: a redirect."""
        analysis = analyze_word(word)
        if not analysis.noun_lemma and analysis.form in ("base", "s") and analysis.verb_lemma in self._attested_nouns:
            return analysis._replace(noun_lemma=analysis.verb_lemma)
        return analysis

    @override
    def split_token(self, token: str) -> list[tuple[str, bool]]:
        if (possessive := _POSSESSIVE.fullmatch(token)) and not self.is_function_word(possessive[1]):
            return [*self.split_token(possessive[1]), ("its", False)]
        if "'" in (lowercase := token.lower().replace("’", "'")):
            return [(lowercase, False)]
        lemmas = find_lemmas(lowercase)
        is_adverb = lemmas.keys() == {"adv"} or (token.endswith("ly") and ("adv" in lemmas or not lemmas))
        return [(_ADVERB, False)] if is_adverb and lowercase not in self.function_words else super().split_token(token)

    @override
    def is_function_word(self, word: str) -> bool:
        return word not in _ACRONYMS and super().is_function_word(word)

    @override
    def observe_sequences(self, sequences: Sequence[WordSequence]) -> None:
        for sequence in sequences:
            words, first = sequence.words, analyze_word(sequence.words[0])
            is_bare_verb = len(words) == 1 and first.verb_lemma and first.form == "base" and not first.is_adjective
            if is_bare_verb and sequence.before in _ARTICLES:
                self._attested_nouns.add(first.verb_lemma)
            if self.has_noun_marker(sequence):
                self._noun_votes[first.verb_lemma] += first.form in ("base", "s")
            elif first.form == "base":
                has_object = len(words) == 1 and sequence.after in _OBJECT_STARTS
                self._verb_votes[first.verb_lemma] += has_object or sequence.before in ENGLISH_VERB_MARKERS
            if self.has_noun_marker(sequence) or (first.form == "base" and sequence.before in ENGLISH_PREPOSITIONS):
                self._compounds.add(_get_pair(words, 0))
            if len(words) > 1 and words[-1].endswith("ing") and sequence.after not in _OBJECT_STARTS:
                self._compounds.add(_get_pair(words, len(words) - 2))

    def _get_verb_share(self, lemma: str) -> float:
        votes = self._verb_votes[lemma] + _VERB_PRIOR_WEIGHT * estimate_verb_share(lemma)
        return votes / (self._verb_votes[lemma] + self._noun_votes[lemma] + _VERB_PRIOR_WEIGHT)

    @override
    def parse_sequence(self, sequence: WordSequence) -> Iterator[Chunk]:
        words, start, follows_verb = sequence.words, 0, False
        for index, word in enumerate(words):
            # A word between a verb and a noun is a modifier: it uses write barriers.
            is_modifier = follows_verb and index < len(words) - 1 and self._analyze_word(word).form == "base"
            if follows_verb := not is_modifier and self._is_verb_at(sequence, start, index):
                yield from self._iter_noun_chunks(sequence, start, index)
                yield self._make_word_chunk(index, word, "verb")
                start = index + 1
            elif self._analyze_word(word).form == "s":  # Only the last word of a compound can be plural.
                yield from self._iter_noun_chunks(sequence, start, index + 1)
                start = index + 1
        yield from self._iter_noun_chunks(sequence, start, len(words))

    def _iter_noun_chunks(self, sequence: WordSequence, start: int, end: int) -> Iterator[Chunk]:
        words = sequence.words
        while start < end and not self.can_be_noun(words[end - 1]):
            end -= 1
            yield self._make_word_chunk(
                end, words[end], "adjective" if self._analyze_word(words[end]).is_adjective else "verb"
            )
        if start == end:
            return
        if (
            end - start == 1
            and not start
            and sequence.before in _AUXILIARIES
            and self._analyze_word(words[0]).is_adjective
        ):
            yield Chunk(0, words[:1], "adjective")
        else:
            yield Chunk(start, words[start:end], "noun", not start and self.has_noun_marker(sequence))

    def _make_word_chunk(self, index: int, word: str, part_of_speech: PartOfSpeech) -> Chunk:
        analysis = self._analyze_word(word)
        is_lemmatized = part_of_speech == "verb" and analysis.is_known and analysis.verb_lemma
        return Chunk(index, (analysis.verb_lemma if is_lemmatized else word,), part_of_speech)

    def _is_verb_at(self, sequence: WordSequence, start: int, index: int) -> bool:
        """Return whether the word at `index` is a verb, given a noun phrase that would begin at `start`."""
        words = sequence.words
        if not (word := self._analyze_word(words[index])).verb_lemma:
            return False
        is_last = index == len(words) - 1
        previous = self._analyze_word(words[index - 1]) if index else None
        follows_noun = (
            previous is not None and index > start and bool(previous.noun_lemma and not previous.is_adjective)
        )
        is_determined = not start and not follows_noun and self.has_noun_marker(sequence)
        if is_determined:
            return False
        if is_last and sequence.after in _OBJECT_STARTS:
            return True
        if word.form == "ed":
            return is_last or follows_noun or (start == index and self._follows_subject(sequence, index))
        if word.form == "ing":
            return self._is_participle_verb(sequence, start, index)
        if not (word.noun_lemma or word.is_adjective):
            return True
        verb_share = self._get_verb_share(word.verb_lemma)
        if previous is None:
            return self._is_initial_verb(sequence, word, verb_share)
        if index == start:  # It follows a verb, or a plural subject.
            return previous.form == "s" and word.form == "base" and verb_share > 0.15 and bool(previous.noun_lemma)
        if word.form == "s":
            return follows_noun and verb_share > (0.6 if is_last else self._get_predicate_share(words[index + 1]))
        return follows_noun and verb_share > 0.85

    def _get_predicate_share(self, word: str) -> float:
        """Return how likely `word` is to be the verb of a plural subject before it: spider veins fade."""
        analysis = self._analyze_word(word)
        return self._get_verb_share(analysis.verb_lemma) if analysis.verb_lemma and analysis.form != "s" else 0

    def _follows_subject(self, sequence: WordSequence, index: int) -> bool:
        if index:
            previous = self._analyze_word(sequence.words[index - 1])
            return previous.form == "s" and bool(previous.noun_lemma)
        return sequence.before in _AUXILIARIES or sequence.before in ENGLISH_VERB_MARKERS | _RELATIVE_PRONOUNS

    def _is_participle_verb(self, sequence: WordSequence, start: int, index: int) -> bool:
        """Tell "by cooling water" from "cooling system" and "load balancing"."""
        words = sequence.words
        if index == start and self._follows_subject(sequence, index) and sequence.before != "to":
            return True
        is_noun = bool(self._analyze_word(words[index]).noun_lemma)
        if index == len(words) - 1:
            return index == start and not is_noun and sequence.before != "of"
        if index > start and (is_noun or _get_pair(words, index - 1) in self._compounds):
            return False
        return _get_pair(words, index) not in self._compounds

    def _is_initial_verb(self, sequence: WordSequence, word: WordAnalysis, verb_share: float) -> bool:
        before = sequence.before
        if word.form == "s":
            is_predicate = before in _RELATIVE_PRONOUNS or before in (_ADVERB, "it", "also")
            has_object = len(sequence.words) > 1 and verb_share > max(0.3, self._get_predicate_share(sequence.words[1]))
            return is_predicate or has_object
        if before in ENGLISH_VERB_MARKERS:
            return before != "to" or verb_share > 0.4
        if before in ENGLISH_PREPOSITIONS or before in ENGLISH_COPULAS:
            return False
        is_command = verb_share > 0.5 or word.verb_lemma in _COMMAND_VERBS
        return is_command and _get_pair(sequence.words, 0) not in self._compounds

    @override
    def is_adjective(self, word: str) -> bool:
        analysis = self._analyze_word(word)
        return analysis.is_adjective or not analysis.noun_lemma

    @override
    def is_participle(self, word: str) -> bool:
        return self._analyze_word(word).form == "ed"

    @override
    def can_be_noun(self, word: str) -> bool:
        analysis = self._analyze_word(word)
        return bool(analysis.noun_lemma) or analysis.form == "ing"

    @override
    def _find_lemma(self, word: str) -> str:
        """Remove only a plural or third-person -s. A participle is a word of its own: lifting, lift."""
        analysis = analyze_word(word)
        return (analysis.noun_lemma or analysis.verb_lemma) if analysis.form == "s" else word.lower()

    @override
    def is_known_word(self, word: str) -> bool:
        return analyze_word(word).is_known

    @override
    def is_name(self, word: str) -> bool:
        return not (self.is_known_word(word) or get_word_frequency(word.lower(), "en"))

    @override
    def to_singular(self, words: Words) -> Words:
        if words[-1].lower() in PLURAL_TERMS:
            return words
        return (*words[:-1], self._copy_case(words[-1], self.get_lemma(words[-1])))
