"""The candidate translations of each term in one language, found by word alignment."""

from collections.abc import Mapping, Sequence

from termgate.languages.lemmas import lemmatize_words
from termgate.languages.markup import strip_markup
from termgate.languages.normalization import make_index_key
from termgate.languages.rules import get_rules
from termgate.languages.rules.english import ENGLISH_PLURALS
from termgate.languages.rules.romance import SPluralRules
from termgate.learning.aligned_occurrences import align_term_occurrences
from termgate.learning.citation_forms import CitationFormBuilder
from termgate.learning.parallel_corpus import StringPair
from termgate.learning.source_occurrences import SourceCorpus
from termgate.learning.tokenized_corpus import TokenizedCorpus
from termgate.learning.translation_candidates import find_existing_translations
from termgate.learning.translation_verification import SourceTerm
from termgate.model import MAX_TERM_LENGTH, TranslationUsage
from termgate.termbase.usage import MAX_TRANSLATIONS


class TranslationFinder:
    """`terms` maps the keys used by `sources` to preferred source terms."""

    def __init__(self, sources: SourceCorpus, terms: Mapping[str, str]) -> None:
        self._sources = sources
        self._terms = {
            key: SourceTerm(
                terms[key],
                _is_inflected(terms[key], sources.parts.language),
                key in sources.confirmed_verbs,
                key in sources.adjectives,
                key in sources.mass_nouns,
            )
            for key in sources.counts
        }

    def find_translations(self, pairs: Sequence[StringPair], language: str) -> dict[str, list[TranslationUsage]]:
        """Return each term's translations, most likely first and without counts."""
        distinct_pairs = dict.fromkeys((pair.source, pair.target) for pair in pairs)
        corpus = TokenizedCorpus(
            (strip_markup(target) for _, target in distinct_pairs), language, self._sources.parts.words
        )
        corpus.untranslated_indexes = {
            index for index, (source, target) in enumerate(distinct_pairs) if self._sources.strings[source] == target
        }
        citation_builder, translations = CitationFormBuilder(corpus), {}
        occurrences_by_key = align_term_occurrences(self._sources, [source for source, _ in distinct_pairs], corpus)
        for key, occurrences in occurrences_by_key.items():
            forms: dict[str, TranslationUsage] = {}
            has_mixed_word_class = key in self._sources.mixed_class_terms
            for form in find_existing_translations(occurrences, corpus, has_mixed_word_class=has_mixed_word_class):
                translation = citation_builder.build_translation(form, self._terms[key])
                if 0 < len(translation.text) <= MAX_TERM_LENGTH:
                    forms.setdefault(make_index_key(translation.text, language), translation)
            translations[key] = list(forms.values())[:MAX_TRANSLATIONS]
        return translations


def _is_inflected(term: str, language: str) -> bool:
    words = term.lower().split(" of ")[0].split()
    head = words[-1 if (rules := get_rules(language)).head_position == "last" else 0]
    if isinstance(rules, SPluralRules) and not head.endswith(("s", "x")):
        return False  # The dictionary also changes the gender: alta tensión.
    return lemmatize_words([head], language)[0].lower() != head or head in ENGLISH_PLURALS
