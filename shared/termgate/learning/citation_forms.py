"""Citation forms of existing translations: uninflected, and with mid-sentence capitalization.

An attested spelling is preferred to a dictionary lemma, since the dictionary ignores context and treats the noun
`política` as the adjective `político`.
"""

import re
from collections import Counter

from termgate.gate.usage_thresholds import MIN_STRING_COUNT
from termgate.languages.casing import has_capitalized_nouns
from termgate.languages.lemmas import has_dictionary, is_in_dictionary, lemmatize_words, to_display_lowercase
from termgate.languages.normalization import clean_text
from termgate.languages.rules import get_rules
from termgate.languages.rules.japanese import JAPANESE_PARTICLES
from termgate.languages.tokenization import is_unspaced_script
from termgate.languages.word_boundaries import KOREAN_ENDING
from termgate.learning.phrase_lemmatization import PhraseLemmatizer
from termgate.learning.tokenized_corpus import JOIN_SPACE, TokenizedCorpus
from termgate.learning.translation_matches import ObservedTranslation, TranslationMatch, is_on_word_boundaries
from termgate.learning.translation_verification import SourceTerm, TranslationVerifier
from termgate.model import TranslationUsage

_MAX_SPELLINGS = 5


class CitationFormBuilder:
    def __init__(self, corpus: TokenizedCorpus) -> None:
        self._corpus, self._language, self._rules = corpus, corpus.language, get_rules(corpus.language)
        self._lemmatizer = PhraseLemmatizer(corpus)
        self._verifier = TranslationVerifier(corpus, self._lemmatizer.word_lemmatizer)

    def build_translation(self, form: ObservedTranslation, term: SourceTerm) -> TranslationUsage:
        """Return the citation form of `form`, with any doubt about it. The result has no counts."""
        renderings = [self._trim_particles(r) for r in self._select_best_spelling(form, term)]
        if term.is_adjective:
            renderings = self._add_preposition(renderings)
        written = clean_text(self._restore_case(renderings, term.text))
        text = clean_text(self._build_citation_form(written, form, renderings, term))
        doubt = self._verifier.find_doubt(text, form, term)
        return TranslationUsage(text, 0, doubt=doubt, written=written if doubt and written != text else "")

    def _build_citation_form(
        self, written: str, form: ObservedTranslation, best_renderings: list[TranslationMatch], source_term: SourceTerm
    ) -> str:
        term, inflected, is_verb, is_adjective, is_mass_noun = source_term
        # A mass noun is cited with a prefixed article if the strings usually have it.
        article = self._rules.grammar.article
        has_generic_article = (
            is_mass_noun and len(best_renderings) >= MIN_STRING_COUNT and article and written.startswith(article)
        )
        if has_generic_article:
            return written
        text = self._lemmatizer.strip_clitics(written)
        text = text if inflected else text.removeprefix(f"{self._rules.plural_marker} ")
        whole_word_occurrences = [r.occurrence for r in best_renderings if is_on_word_boundaries(r, self._corpus)]
        exact_occurrences = [
            occurrence
            for occurrence in whole_word_occurrences
            if occurrence.use.match_type == "exact" and not occurrence.use.context_stems[1]
        ]
        is_label = any(occurrence.alone for occurrence in exact_occurrences)
        if is_verb and self._rules.cites_imperatives and all(r.is_command for r in best_renderings):
            return text
        if text.lower() == term.lower():
            return text
        if is_label and (inflected or not is_verb):
            return text if inflected else self._lemmatizer.strip_suffixed_article(text)
        if not inflected and (
            is_verb or sum(r.occurrence.use.word_class == "verb" for r in best_renderings) * 2 > len(best_renderings)
        ):
            return self._lemmatizer.lemmatize_verb_phrase(text, is_label=is_label)
        if not whole_word_occurrences:
            text = self._lemmatizer.strip_linking_element(text)
        if is_adjective or (not inflected and _is_adjective(form)):
            return self._lemmatizer.lemmatize_adjective(text)
        if self._rules.is_citation_form(text, term, len(exact_occurrences)):
            return text
        if inflected:
            return self._lemmatizer.normalize_plural(text)
        is_plural = all(r.occurrence.use.match_type in ("plural", "nested") for r in best_renderings)
        # Several plurals for a singular term show that the translation is used only in the plural.
        keep_number = len(exact_occurrences) >= MIN_STRING_COUNT and is_mass_noun
        return self._strip_english_plural(text, term) or self._lemmatizer.lemmatize_noun_phrase(
            text, is_plural=is_plural, keep_number=keep_number
        )

    def _strip_english_plural(self, text: str, term: str) -> str:
        """Strip the English plural of a loanword: Add-ons, scripts. The Catalan signatures, from signatura, is
        excluded.
        """
        singulars = (
            re.sub(plural, ending, text) for plural, ending in (("['’]?s$", ""), ("ies$", "y"), ("(?<=[hsx])es$", ""))
        )
        last = term.lower().split()[-1]
        if not (
            singular := next(
                (candidate for candidate in singulars if candidate != text and candidate.lower().endswith(last)), ""
            )
        ):
            return ""
        if self._corpus.morphology:
            return singular
        [lemma] = lemmatize_words([text], self._language)
        is_native_word = is_in_dictionary(text, self._language) and lemma.lower() not in (
            text.lower(),
            singular.lower(),
        )
        return "" if is_native_word and "-" not in text else singular

    def _select_best_spelling(self, form: ObservedTranslation, source_term: SourceTerm) -> list[TranslationMatch]:
        term, inflected = source_term.text, source_term.is_inflected and not source_term.is_adjective
        matches = [match for match in form.matches if match.exact]
        commands = [match for match in matches if match.is_command] if self._rules.cites_imperatives else []
        if cites_command := bool(commands and (source_term.is_verb or any(r.occurrence.alone for r in commands))):
            matches = commands
        renderings_by_token_ids: dict[tuple[int, ...], list[TranslationMatch]] = {}
        for rendering in matches:
            renderings_by_token_ids.setdefault(tuple(rendering.token_ids), []).append(rendering)
        spellings: dict[str, list[TranslationMatch]] = {}
        for token_ids, renderings in renderings_by_token_ids.items():
            spellings.setdefault(to_display_lowercase(self._corpus.join_tokens(token_ids), self._language), []).extend(
                renderings
            )
        if len(spellings) == 1 or cites_command:
            return max(spellings.values(), key=len)
        # If the article is a prefix, a second noun needs it.
        checked_word_count = 1 if self._rules.grammar.article else None
        lexicon = self._lemmatizer.word_lemmatizer
        totals = {
            text: sum(self._compute_vote_weight(r, form.key) for r in renderings)
            for text, renderings in spellings.items()
        }

        def count_inflected_words(text: str) -> int:
            return sum(not lexicon.is_lemma(word) for word in text.split()[:checked_word_count])

        def count_votes(text: str) -> float:
            if inflected:
                is_label = any(r.occurrence.alone for r in spellings[text])
                return totals[text] * (10 if is_label else 1 if count_inflected_words(text) else 0.3)
            if text == term.lower():  # The dictionary may confuse a loanword with another word.
                return totals[text]
            return totals[text] * 0.3 ** count_inflected_words(text)

        if self._rules.grammar.max_ending_length and not has_dictionary(self._language):
            # Without a dictionary, a spelling that others extend is their stem, unless it is a rare, different word.
            min_votes = max(totals.values()) / 10
            return spellings[
                max(totals, key=lambda a: (totals[a] >= min_votes) * sum(totals[b] for b in totals if b.startswith(a)))
            ]
        # Select the lemma by the combined votes of its inflections, then the best inflection of that lemma.
        spellings_by_lemma: dict[tuple[str, ...], list[str]] = {}
        for text in sorted(totals, key=totals.__getitem__, reverse=True)[:_MAX_SPELLINGS]:
            spellings_by_lemma.setdefault(tuple(map(lexicon.get_lemma, text.split())), []).append(text)
        best_spellings = max(
            spellings_by_lemma.values(),
            key=lambda texts: max(map(count_votes, texts)) + sum(map(totals.__getitem__, texts)),
        )
        best_text = max(best_spellings, key=count_votes)
        # One label does not outweigh a lemma that more strings have or, for a singular term, half as many.
        counts = {text: sum(r.occurrence.use.match_type == "exact" for r in spellings[text]) for text in spellings}
        min_count = counts[best_text] + 1
        min_count = min_count if inflected else min(min_count, max(MIN_STRING_COUNT, counts[best_text] // 2))
        rivals = [
            text
            for text, count in counts.items()
            if (text == term.lower() and count > counts[best_text])
            or (count >= min_count and count_inflected_words(text) == 0 < count_inflected_words(best_text))
        ]
        return spellings[max(rivals, key=counts.__getitem__, default=best_text)]

    def _trim_particles(self, rendering: TranslationMatch) -> TranslationMatch:
        """Remove a leading or trailing grammatical particle, or the light verb that verbalizes a noun."""
        words = [self._corpus.texts[token_id] for token_id in rendering.token_ids]
        markers = frozenset() if rendering.occurrence.alone else self._rules.case_markers
        if len(words) > 1 and (words[0] in JAPANESE_PARTICLES or words[0].lower() in markers):
            return self._trim_particles(rendering._replace(first=rendering.first + 1))
        if len(words) > 1 and words[-1] in markers:
            return rendering._replace(after=rendering.after - 1)
        last = words.pop()
        is_ending = last in ("する", "的") or (len(last) > 1 and last != "하기" and KOREAN_ENDING.fullmatch(last))
        return rendering._replace(after=rendering.after - 1) if is_ending and len("".join(words)) > 1 else rendering

    def _add_preposition(self, renderings: list[TranslationMatch]) -> list[TranslationMatch]:
        """Include the preposition that makes a noun phrase translate an adjective: à base d'alcool."""
        corpus = self._corpus
        token_ids = [r.occurrence.row[r.first - 1] for r in renderings if r.first and len(r.token_ids) > 1]
        has_preposition = (
            len(token_ids) == len(renderings) > 1
            and len({corpus.texts[token_id].lower() for token_id in token_ids}) == 1
            and corpus.is_function_word[token_ids[0]]
            and all(corpus.joins[r.token_ids[0]] == JOIN_SPACE for r in renderings)
            and not is_unspaced_script(corpus.texts[token_ids[0]])
        )
        return [r._replace(first=r.first - 1) for r in renderings] if has_preposition else renderings

    def _compute_vote_weight(self, rendering: TranslationMatch, key: str) -> float:
        occurrence = rendering.occurrence
        vote = (
            occurrence.vote_weight
            * (rendering.fit + 0.1)
            * (1 if is_on_word_boundaries(rendering, self._corpus) else 0.01)
        )
        if (
            occurrence.use.context_stems[1]
            and sum(len(self._corpus.keys[token_id]) for token_id in rendering.token_ids) > len(key) + 1
        ):
            vote *= 0.005  # The apparent ending may translate the next word: tree view, trädvy.
        # A word class marker, such as an article or modal verb, also causes inflection.
        if occurrence.use.word_class:
            vote *= 0.6
        if occurrence.use.match_type != "exact":
            return vote / 20
        return vote * (3 if occurrence.alone else 1.5 if rendering.first == 0 else 1)

    def _restore_case(self, renderings: list[TranslationMatch], term: str) -> str:
        """Determine case from non-initial occurrences, since a label is always capitalized."""
        corpus = self._corpus
        inner = [r for r in renderings if r.first and corpus.joins[r.token_ids[0]] == JOIN_SPACE]
        spellings = Counter(corpus.join_tokens(r.token_ids) for r in inner or renderings)
        if not has_capitalized_nouns(self._language):
            if inner and len(spellings) == 1 and all(word[0].isupper() for word in term.split()):
                return next(iter(spellings))
            text = max(spellings, key=lambda text: spellings[text] * (3 if text.islower() else 1))
            return re.sub(r"[^-/ ]+", lambda word: self._lowercase_common_word(word[0], term), text)
        [(text, _)] = spellings.most_common(1)
        first = text.split()[0]
        if inner and first == text:
            return text
        if not (first.isalpha() and first[1:].islower()):
            return text
        is_lowercase = self._lemmatizer.is_usually_lowercase(first) or (inner and first.islower())
        return (text[0].lower() if is_lowercase else text[0].upper()) + text[1:]

    def _lowercase_common_word(self, word: str, term: str) -> str:
        """Lowercase `word` unless it is an acronym or a name: one that occurs in `term`, or never occurs
        in lowercase.
        """
        lowercase_word, inner = to_display_lowercase(word, self._language), self._corpus.mid_sentence_counts
        is_name = word in term.replace("-", " ").split() or (
            inner[word] > 2 and not inner[lowercase_word] and any(map(str.istitle, term.split()))
        )
        return lowercase_word if len(word) > 1 and word[1:] == lowercase_word[1:] and not is_name else word


def _is_adjective(form: ObservedTranslation) -> bool:
    """Return True if the source term mostly modifies a following noun and never occurs as a noun."""
    uses = [rendering.occurrence.use for rendering in form.matches]
    is_noun = any(use.match_type == "plural" or (use.word_class and not use.context_stems[1]) for use in uses)
    return not is_noun and sum(bool(use.context_stems[1]) for use in uses) * 2 > len(uses)
