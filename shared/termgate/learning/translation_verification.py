"""Decides whether a learned translation may be activated without a reviewer or the judge."""

from math import inf
from statistics import fmean
from typing import NamedTuple

from termgate.gate.usage_thresholds import MIN_STRING_COUNT
from termgate.languages.lemmas import has_dictionary, is_in_dictionary, lemmatize_words
from termgate.languages.rules import get_rules
from termgate.languages.rules.base import NEVER_MATCHES, UninflectedRules
from termgate.learning.noun_phrases import iter_noun_phrases
from termgate.learning.tokenized_corpus import TokenizedCorpus
from termgate.learning.translation_matches import ObservedTranslation, TranslationMatch, is_on_word_boundaries
from termgate.learning.word_lemmatization import WordLemmatizer
from termgate.model import UsageDoubt

_MIN_MEAN_FIT = 0.75
_MAX_OUTSIDE_WEIGHT = 0.35
_MAX_MATCHES_PER_LABEL = 10
"""A label with more words than the translation makes it partial, unless this many other strings outweigh it."""
_MIN_CONTENT_WEIGHT = 0.8


class SourceTerm(NamedTuple):
    text: str
    is_inflected: bool
    """True if `text` is not a lemma, like `settings`."""
    is_verb: bool
    is_adjective: bool
    is_mass_noun: bool


class TranslationVerifier:
    def __init__(self, corpus: TokenizedCorpus, lemmatizer: WordLemmatizer) -> None:
        self._corpus, self._lemmatizer, self._rules = corpus, lemmatizer, get_rules(corpus.language)

    def find_doubt(self, text: str, form: ObservedTranslation, term: SourceTerm) -> UsageDoubt:
        """Return '' if `text` is a whole label, or if it is complete and a dictionary confirms it."""
        matches = [match for match in form.matches if match.exact]
        verbatim_matches = [match for match in matches if self._is_verbatim(text, match)]
        if all(match.occurrence.pair in self._corpus.untranslated_indexes for match in matches):
            return "unconfirmed"
        labels = [match for match in matches if match.occurrence.alone and match.occurrence.use.match_type == "exact"]
        whole_labels = [match for match in labels if len(match.token_ids) == len(match.occurrence.row)]
        is_label = any(match in whole_labels for match in verbatim_matches)
        # A label may be a plural, a case form or, for an action in progress, a clause: Installing, Installiere.
        is_noun_label = is_label and " " not in text and not (term.is_inflected or term.is_verb)
        is_copy = text.casefold() == term.text.casefold()
        expects_lemma = (is_noun_label or term.text.endswith("ing")) and not is_copy
        if expects_lemma and any(map(self._is_inflected, text.split()[:1])):
            return "unconfirmed"
        if is_label:
            return ""
        if not whole_labels and (len(labels) * _MAX_MATCHES_PER_LABEL > len(matches) or self._is_partial(matches)):
            return "partial"
        if form.is_primary and len(matches) < MIN_STRING_COUNT:
            return "partial"  # `check` may count more strings, but they do not show where the translation ends.
        if verbatim_matches and not is_copy and self._may_be_plural(text, matches, verbatim_matches, term):
            return "unconfirmed"
        if verbatim_matches:
            return "" if self._is_citation_form(text, verbatim_matches, term) else "unconfirmed"
        return "" if self._is_lemma_of(text, matches, term) else "unconfirmed"

    def _is_verbatim(self, text: str, match: TranslationMatch) -> bool:
        """Return whether `match` is spelled `text`, apart from case and an attached article."""
        spelling = self._corpus.join_tokens(match.token_ids).casefold()
        rules = self._rules
        spellings = (
            spelling,
            spelling.removeprefix(rules.grammar.article),
            spelling.removesuffix(rules.suffixed_article),
        )
        return text.casefold() in spellings and is_on_word_boundaries(match, self._corpus)

    def _is_partial(self, matches: list[TranslationMatch]) -> bool:
        """Return whether the term is also aligned with other words, or occurs mostly inside longer ones."""
        matches = [match for match in matches if match.occurrence.use.match_type != "nested"] or matches
        if not any(is_on_word_boundaries(match, self._corpus) for match in matches):
            return True
        # One word for a phrase translates only a part of it if the word is mostly used elsewhere.
        first = matches[0]
        is_shorter = len(first.token_ids) == 1 < first.occurrence.use.after - first.occurrence.use.first
        if is_shorter and self._corpus.frequency[self._corpus.keys[first.token_ids[0]]] > 2 * len(matches):
            return True
        outside_weights = (
            max(
                (
                    weight
                    for position, weight in match.occurrence.weights.items()
                    if not match.first <= position < match.after
                    and not self._corpus.is_function_word[match.occurrence.row[position]]
                    and self._corpus.keys[match.occurrence.row[position]] != self._corpus.keys[match.token_ids[-1]]
                ),
                default=0,
            )
            for match in matches
        )
        return fmean(match.fit for match in matches) < _MIN_MEAN_FIT or fmean(outside_weights) > _MAX_OUTSIDE_WEIGHT

    def _may_be_plural(
        self, text: str, matches: list[TranslationMatch], verbatim_matches: list[TranslationMatch], term: SourceTerm
    ) -> bool:
        """Return whether `text` translates only the plural of the term, or other strings have it without an -s."""
        if term.is_inflected or isinstance(self._rules, UninflectedRules):
            return False
        if all(match.occurrence.use.match_type == "plural" for match in verbatim_matches):
            return True
        head, other_heads = text.split()[0], {self._corpus.texts[match.token_ids[0]].lower() for match in matches}
        return (
            head.endswith("s") and self._is_inflected(head) and self._lemmatizer.get_lemma(head.lower()) in other_heads
        )

    def _is_lemma_of(self, text: str, matches: list[TranslationMatch], term: SourceTerm) -> bool:
        """Return whether the dictionary gives `text`, which nobody wrote, as the lemma of most spellings."""
        words = {self._corpus.join_tokens(match.token_ids).lower() for match in matches}

        def get_lemmas(word: str) -> list[str]:
            if morphology := self._corpus.morphology:
                analyses = (analysis for analysis in morphology.analyze_word(word) if not analysis.is_guess)
                return [a.lemma for a in analyses if a.part_of_speech != "adjective" or term.is_adjective]
            word = word.capitalize() if self._rules.has_capitalized_nouns and text.istitle() else word
            return lemmatize_words([word], self._corpus.language) if self._lemmatizer.has_dictionary_entry(word) else []

        return self._is_dictionary_lemma(text) and 2 * sum(text in get_lemmas(word) for word in words) > len(words)

    def _is_citation_form(self, text: str, verbatim_matches: list[TranslationMatch], term: SourceTerm) -> bool:
        """Return whether the dictionary confirms `text`, which translators wrote."""
        rules, words = self._rules, text.split()
        exact_matches = [match for match in verbatim_matches if match.occurrence.use.match_type == "exact"]
        if exact_matches and text.casefold() == term.text.casefold():
            return True
        token_ids = verbatim_matches[0].token_ids
        # In a phrase, a stopword that translates a word of the term is a content word: nové heslo.
        min_weight = _MIN_CONTENT_WEIGHT if len(words) == len(term.text.split()) > 1 else inf
        function_words = {
            offset: self._corpus.texts[token_id].lower()
            for offset, token_id in enumerate(token_ids)
            if self._corpus.is_function_word[token_id]
            and fmean(m.occurrence.weights.get(m.first + offset, 0) for m in verbatim_matches) < min_weight
        }
        if 0 in function_words or len(token_ids) - 1 in function_words:
            return False
        if rules.term_links and not rules.particles.issuperset(function_words.values()):
            return False  # A pronoun or a negation indicates a clause.
        if isinstance(rules, UninflectedRules):
            return bool(exact_matches) or len(verbatim_matches) > 2
        if term.is_verb and rules.infinitive_pattern != NEVER_MATCHES:
            verb = words[-1 if rules.is_verb_final else 0]
            if rules.cites_imperatives and any(match.is_command for match in verbatim_matches):
                return self._lemmatizer.has_dictionary_entry(verb)
            return rules.is_infinitive(verb) and self._is_dictionary_lemma(verb)
        if term.is_verb and rules.is_verb_final:
            return False  # It may be the noun of a light verb: abone ol.
        if morphology := self._corpus.morphology:
            return any(
                head.is_nominative and not head.is_guess and (term.is_inflected or not head.is_plural)
                for head, _ in iter_noun_phrases(words, morphology)
            )
        # An adjective's ending depends on its article, and the dictionary lists many inflected ones as nouns.
        if rules.has_capitalized_nouns and any(word.islower() for word in words[:-1]):
            return False
        # The dictionary lacks most compounds, which inflect like their last part.
        last_part = self._corpus.texts[token_ids[-1]]
        if rules.has_noun_cases or rules.head_position == "last":
            return all(map(self._is_dictionary_lemma, words[:-1])) and (
                self._is_dictionary_lemma(words[-1]) or self._is_dictionary_lemma(last_part)
            )
        head = words[0].rpartition("-")[2]
        # Without noun cases, the translation of the uninflected, unmodified term is a citation form.
        is_unmodified = any(not any(match.occurrence.use.context_stems) for match in exact_matches)
        return self._is_dictionary_lemma(head) or (is_unmodified and self._lemmatizer.has_dictionary_entry(head))

    def _is_inflected(self, word: str) -> bool:
        return self._lemmatizer.has_dictionary_entry(word) and not self._is_dictionary_lemma(word)

    def _is_dictionary_lemma(self, word: str) -> bool:
        language = self._corpus.language
        if morphology := self._corpus.morphology:
            return any(analysis.lemma == word and not analysis.is_guess for analysis in morphology.analyze_word(word))
        spellings = (word, word.capitalize()) if self._rules.has_capitalized_nouns else (word.lower(),)
        return has_dictionary(language) and any(
            is_in_dictionary(spelling, language) and lemmatize_words([spelling], language) == [spelling]
            for spelling in spellings
        )
